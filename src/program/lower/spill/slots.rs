//! Where in a frame spilled registers go. Those that are never live at once share a place.

use fixedbitset::FixedBitSet;

use super::choose::Candidate;
use crate::program::lower::build::whole;
use crate::program::{Reg, RegFile};

/// The spill space of one function.
#[derive(Default)]
pub struct Slots {
    /// Each register, and its offset in the space.
    pub offsets: Vec<(Reg, u32)>,
    pub bytes: u32,
}

impl Slots {
    /// Wide registers come first, which aligns them.
    pub fn of(spilled: &[&Candidate]) -> Self {
        let points = spilled.iter().flat_map(|one| &one.spans).map(|span| span.end).max();
        let mut slots = Self::default();
        for file in [RegFile::Wide, RegFile::Narrow] {
            // For each slot, the points where it is in use.
            let mut uses: Vec<FixedBitSet> = Vec::new();
            for Candidate { reg, spans, .. } in spilled.iter().filter(|one| one.reg.file == file) {
                let is_free = |used: &FixedBitSet| {
                    !spans.iter().any(|span| used.contains_any_in_range(span.clone()))
                };
                let slot = uses.iter().position(is_free).unwrap_or_else(|| {
                    uses.push(FixedBitSet::with_capacity(points.unwrap_or(0)));
                    uses.len() - 1
                });
                spans.iter().for_each(|span| uses[slot].insert_range(span.clone()));
                slots.offsets.push((*reg, slots.bytes + slot as u32 * whole(file).bytes()));
            }
            slots.bytes += uses.len() as u32 * whole(file).bytes();
        }
        slots
    }
}
