//! What a kernel's memory instructions add up to, and on which lines.

use indexmap::IndexMap;

use super::lines::{Lines, cuda_line};
use super::profile::{KernelProfile, ratio};
use crate::program::{Inst, Op, Space};
use crate::stats::InstructionFigures;

pub const SECTOR_BYTES: u64 = crate::memory::SECTOR_BYTES as u64;

/// An amount, summed over the instructions.
pub struct Total {
    pub amount: u64,
    /// The line that adds most to it.
    pub place: String,
}

pub struct Accesses<'a> {
    pub kernel: &'a KernelProfile,
    pub lines: &'a Lines,
}

impl Accesses<'_> {
    /// `None` if it is zero.
    fn total(&self, amount: impl Fn(&Inst, &InstructionFigures) -> u64) -> Option<Total> {
        let mut by_place: IndexMap<String, u64> = IndexMap::new();
        for (inst, figures) in self.kernel.instructions() {
            if let amount @ 1.. = amount(inst, figures) {
                let place = self.lines.place(inst.origin.ptx_line, cuda_line(inst.origin));
                *by_place.entry(place).or_default() += amount;
            }
        }
        let amount = by_place.values().sum();
        let (place, _) = by_place.into_iter().max_by_key(|&(_, amount)| amount)?;
        Some(Total { amount, place })
    }

    /// The bank conflicts of atomics, or else those of loads and stores.
    pub fn conflicts(&self, of_atomics: bool) -> Option<Total> {
        self.total(|inst, figures| {
            figures.bank_conflicts * u64::from(matches!(inst.op, Op::Atomic(..)) == of_atomics)
        })
    }

    /// The updates that atomics send to L2.
    pub fn global_updates(&self) -> Option<Total> {
        self.total(|inst, figures| match inst.op {
            Op::Atomic(_, access) if access.space == Space::Shared => 0,
            Op::Atomic(_, access) if access.combined => figures.issues.min(figures.executed_lanes),
            Op::Atomic(..) => figures.executed_lanes,
            _ => 0,
        })
    }

    /// The sectors of global loads and stores.
    pub fn global_sectors(&self) -> u64 {
        let counters = &self.kernel.stats.counters;
        counters.global_load_sectors + counters.global_store_sectors
    }

    /// The bytes of local loads and stores, if they are more than those of global ones.
    pub fn heavy_local_bytes(&self) -> Option<Total> {
        let local = self.total(|inst, figures| match inst.op {
            Op::Load(access) | Op::Store(access) if access.space == Space::Local => {
                figures.executed_lanes * u64::from(access.bytes())
            }
            _ => 0,
        });
        local.filter(|local| local.amount > SECTOR_BYTES * self.global_sectors())
    }

    /// Sectors for each global request, if they are far more than a coalesced one needs.
    pub fn scatter(&self) -> Option<f64> {
        let (mut requests, mut sectors, mut fewest) = (0, 0, 0);
        for (inst, figures) in self.kernel.instructions() {
            let (Op::Load(access) | Op::Store(access)) = &inst.op else { continue };
            if figures.global_requests > 0 {
                requests += figures.global_requests;
                sectors += figures.global_sectors;
                fewest += (figures.executed_lanes * u64::from(access.bytes()) / SECTOR_BYTES)
                    .max(figures.global_requests);
            }
        }
        (ratio(sectors, fewest) >= 2.0).then(|| ratio(sectors, requests))
    }
}
