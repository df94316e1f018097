//! Holds the mask of each shuffle, vote and warp barrier to the lanes that run it.

use super::findings::{Culprit, Findings, Mismatch};
use crate::exec::code::Operation;
use crate::exec::collective::shuffle_source;
use crate::exec::registers::{GROUP, Input};
use crate::exec::{LaneMask, WarpState, lanes_of};
use crate::program::Collective::{self, ShuffleButterfly, ShuffleDown, ShuffleIndex, ShuffleUp};

/// Lanes that a mask names, and that were elsewhere when it was given.
#[derive(Clone)]
struct Appointment {
    by: Culprit,
    mask: u32,
    absent: LaneMask,
    /// Those that must come. The others may just exit, as after an early `return`.
    owed: LaneMask,
}

/// Of one warp.
#[derive(Clone, Default)]
pub struct Appointments(Vec<Appointment>);

impl Appointments {
    /// `by` comes to a warp-wide instruction.
    pub fn come(
        &mut self,
        by: Culprit,
        (kind, operation): (Collective, &Operation),
        warp: &WarpState<'_>,
        findings: &mut Findings<'_>,
    ) {
        let Some(&mask) = operation.inputs.last() else { return };
        let names_all = matches!(mask, Input::Value(mask) if mask as u32 == u32::MAX);
        if names_all && by.lanes == LaneMask::from(u32::MAX) && self.0.is_empty() {
            return;
        }
        let mut waiting = 0;
        for lane in lanes_of(by.lanes) {
            let named = warp.named_members(operation, lane);
            for earlier in self.0.iter_mut().filter(|earlier| earlier.by.lanes & named != 0) {
                waiting |= earlier.by.lanes;
                earlier.absent &= !(1 << lane);
            }
        }
        self.0.retain(|earlier| earlier.absent != 0);

        let is_shuffle = matches!(kind, ShuffleUp | ShuffleDown | ShuffleButterfly | ShuffleIndex);
        for lane in lanes_of(by.lanes) {
            let input = |number: usize| warp.registers.get(operation.inputs[number], lane) as usize;
            let mask = warp.registers.get(mask, lane) as u32;
            let members = warp.members(operation, lane);
            let source = is_shuffle.then(|| shuffle_source(kind, lane % GROUP, input(1), input(2)));
            let source = source.flatten().map(|source| lane - lane % GROUP + source);
            let culprit = Culprit { lanes: 1 << lane, ..by };
            if mask >> (lane % GROUP) & 1 == 0 {
                findings.mask(culprit, mask, Mismatch::LeavesItselfOut);
            } else if let Some(source) = source.filter(|source| members >> source & 1 == 0) {
                findings.mask(culprit, mask, Mismatch::ReadsOutsider(source % GROUP));
            } else if let absent @ 1.. = members & !by.lanes & !waiting {
                let owed = source.map_or(0, |source| absent & 1 << source);
                self.add(Appointment { by: culprit, mask, absent, owed });
            }
        }
    }

    fn add(&mut self, new: Appointment) {
        let is_alike = |old: &&mut Appointment| {
            (old.by.pc, old.mask, old.absent) == (new.by.pc, new.mask, new.absent)
        };
        match self.0.iter_mut().find(is_alike) {
            Some(old) => {
                old.by.lanes |= new.by.lanes;
                old.owed |= new.owed;
            }
            None => self.0.push(new),
        }
    }

    /// `lanes` do something that an early `return` would not.
    #[inline]
    pub fn carry_on(&mut self, lanes: LaneMask) {
        self.0.iter_mut().for_each(|appointment| appointment.owed |= lanes);
    }

    pub fn exit(&mut self, lanes: LaneMask, findings: &mut Findings<'_>) {
        for Appointment { by, mask, absent, owed } in &mut self.0 {
            if *absent & *owed & lanes != 0 {
                findings.mask(*by, *mask, Mismatch::NamesAbsent(*absent));
                *absent = 0;
            }
            *absent &= !lanes;
        }
        self.0.retain(|appointment| appointment.absent != 0);
    }
}
