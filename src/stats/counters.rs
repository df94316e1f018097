//! What is counted during a launch.

use bevy_ecs::prelude::*;

use super::{Stall, Waits, Work};
use crate::program::{Inst, words};

macro_rules! counters {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// What an SM has done in this launch, a component of its entity.
        #[derive(Component, Clone, Debug, Default, PartialEq)]
        pub struct Counters {
            $($(#[$doc])* pub(crate) $field: u64,)*
            /// Warp-cycles, by [`Stall`].
            pub(crate) stalls: [u64; Stall::COUNT],
            /// `thread_instructions`, by [`Work`].
            pub(crate) work: [u64; Work::COUNT],
        }

        impl Counters {
            pub(crate) fn add(&mut self, other: &Self) {
                *self = self.combine(other, |sum, more| sum + more);
            }

            pub(crate) fn combine(&self, other: &Self, of: impl Fn(u64, u64) -> u64) -> Self {
                Self {
                    $($field: of(self.$field, other.$field),)*
                    stalls: std::array::from_fn(|at| of(self.stalls[at], other.stalls[at])),
                    work: std::array::from_fn(|at| of(self.work[at], other.work[at])),
                }
            }
        }
    };
}

counters! {
    warp_instructions,
    thread_instructions,
    branches,
    divergent_branches,
    threads_launched,
    warps_launched,
    global_load_requests,
    global_load_sectors,
    global_store_requests,
    global_store_sectors,
    /// From issue to use, of the global loads.
    global_load_cycles,
    shared_requests,
    shared_passes,
    shared_bank_conflicts,
    /// Sectors that loads asked L1 for.
    l1_read_sectors,
    l1_hit_sectors,
    l2_read_sectors,
    l2_hit_sectors,
    l2_write_sectors,
    dram_read_bytes,
    /// Of those, what write-backs read to complete the sectors that were written in part.
    dram_completing_bytes,
    dram_write_bytes,
    dram_activations,
    dram_row_hits,
    interconnect_bytes,
    prefetches,
    used_prefetches,
    /// In words of 32 bits, of active lanes.
    register_reads,
    register_writes,
    /// Loads that left an SM, and their cycles from issue to use.
    missed_loads,
    missed_load_cycles,
    /// Cycles in which an SM held a warp, summed over SMs.
    active_sm_cycles,
    /// `printf` calls whose output the buffer lost.
    printf_lost,
    /// Multiply-adds done by the tensor cores.
    tensor_fmas,
}

impl Counters {
    /// Adds what the threads have done, from the active lanes that each instruction has had.
    pub(crate) fn count_work(&mut self, insts: &[Inst], lanes_at: &[u64]) {
        for (inst, lanes) in insts.iter().zip(lanes_at) {
            let read: i32 = inst.reads().map(words).sum();
            let written: i32 = inst.results.iter().copied().map(words).sum();
            self.work[Work::of(inst.class) as usize] += lanes;
            self.register_reads += lanes * read as u64;
            self.register_writes += lanes * written as u64;
        }
        self.thread_instructions = self.work.iter().sum();
    }

    /// The instructions that its warps have issued.
    pub fn warp_instructions(&self) -> u64 {
        self.warp_instructions
    }

    /// The warp-cycles spent in a stall. A wait is counted when its warp next issues, or retires.
    pub fn stall_cycles(&self, stall: Stall) -> u64 {
        self.stalls[stall as usize]
    }

    /// The sectors that loads have asked L1 for.
    pub fn l1_read_sectors(&self) -> u64 {
        self.l1_read_sectors
    }

    /// Those of them that were there, or on their way.
    pub fn l1_hit_sectors(&self) -> u64 {
        self.l1_hit_sectors
    }

    #[inline(always)]
    pub(crate) fn count_issue(&mut self, waits: Waits) {
        self.stalls[Stall::Selected as usize] += 1;
        self.charge(waits);
        self.warp_instructions += 1;
    }

    /// Counts a global store, or else a global load.
    #[inline]
    pub(crate) fn count_request(&mut self, is_store: bool, sectors: u32) {
        if is_store {
            self.global_store_requests += 1;
            self.global_store_sectors += u64::from(sectors);
        } else {
            self.global_load_requests += 1;
            self.global_load_sectors += u64::from(sectors);
        }
    }

    /// For an instruction that another warp issued, with this one's threads packed in.
    pub(crate) fn count_following(&mut self, waits: Waits) {
        self.stalls[Stall::Wait as usize] += 1;
        self.charge(waits);
    }

    #[inline(always)]
    fn charge(&mut self, waits: Waits) {
        for (stall, cycles) in waits {
            self.stalls[stall as usize] += cycles;
        }
    }
}
