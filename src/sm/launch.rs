//! The launch that the SMs are running, and what they tell the rest of the GPU about it.

use bevy_ecs::prelude::*;

use super::cost::{Cost, costs};
use crate::config::Occupancy;
use crate::engine::Cycle;
use crate::exec::{Code, Device};
use crate::program::{Class, Pc, plain_name};
use crate::stats::Stats;

/// One launch of a kernel. Its entity lasts from `LaunchStart` to `LaunchEnd`.
#[derive(Component)]
pub struct KernelLaunch {
    pub(crate) code: Code,
    pub(super) costs: Vec<Cost>,
    /// The local memory of one warp.
    pub(super) local_bytes: u64,
    pub(super) l1_bytes: u32,
    blocks_per_sm: u32,
    pub(crate) figures: Option<Stats>,
}

impl KernelLaunch {
    pub(crate) fn new(code: Code, occupancy: &Occupancy) -> Self {
        // Recursion has no bound to lay stacks out by; deeper frames alias a neighbour's in the caches.
        const RECURSION_BYTES: u64 = 1024;
        let config = &code.config;
        let recurses = code.kernel.program.functions.iter().any(|function| function.recursive);
        let deeper_frames = if recurses { RECURSION_BYTES } else { 0 };
        let thread_bytes = code.kernel.frame_bytes().next_multiple_of(4) + deeper_frames;
        let shared_bytes = occupancy.shared_per_block * u64::from(occupancy.blocks_per_sm());
        Self {
            costs: costs(&code),
            local_bytes: thread_bytes * u64::from(config.warp_size),
            l1_bytes: config.l1_bytes(shared_bytes),
            blocks_per_sm: occupancy.blocks_per_sm() * config.ideal_occupancy_factor,
            figures: None,
            code,
        }
    }

    /// The kernel's name, without C++ mangling.
    pub fn name(&self) -> String {
        plain_name(&self.code.kernel.entry.name)
    }

    /// Blocks along x, y and z.
    pub fn grid(&self) -> [u32; 3] {
        self.code.geometry.grid
    }

    /// Threads along x, y and z.
    pub fn block(&self) -> [u32; 3] {
        self.code.geometry.block
    }

    /// How many blocks the grid has.
    pub fn blocks(&self) -> u64 {
        self.code.geometry.blocks()
    }

    /// How many warps a block has.
    pub fn warps_per_block(&self) -> u32 {
        self.code.warps_per_block()
    }

    /// How many blocks an SM has room for.
    pub fn blocks_per_sm(&self) -> u32 {
        self.blocks_per_sm
    }

    /// The hardware that runs an instruction of the lowered program; `None` beyond its end.
    pub fn class_at(&self, pc: Pc) -> Option<Class> {
        self.costs.get(pc as usize).map(|cost| cost.class)
    }

    /// Its built-in metrics. They are there in `LaunchEnd`, unless it failed.
    pub fn figures(&self) -> Option<&Stats> {
        self.figures.as_ref()
    }

    /// The warp slots of the block in `block_slot`.
    #[inline]
    pub(crate) fn warp_slots_of(&self, block_slot: u32) -> std::ops::Range<usize> {
        let warps = self.warps_per_block() as usize;
        block_slot as usize * warps..(block_slot as usize + 1) * warps
    }
}

/// The values in global memory, which SMs touch directly as they issue.
#[derive(Resource, Default)]
pub struct DeviceMemory(pub Device);

/// A block that has ended, which may be ahead of the clock.
#[derive(Clone, Copy, Debug)]
pub struct FinishedBlock {
    pub cycle: Cycle,
    pub sm: u32,
    pub slot: u32,
}

#[derive(Resource, Default)]
pub struct Progress {
    /// In this step.
    pub finished: Vec<FinishedBlock>,
    /// In this launch.
    pub instructions: u64,
}
