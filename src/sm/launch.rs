//! The launch that the SMs are running, and what they tell the rest of the GPU about it.

use std::ops::Range;

use bevy_ecs::prelude::*;

use super::Envelope;
use super::compaction::{Mark, marks};
use super::cost::{Cost, costs};
use super::icache::InstructionCache;
use crate::engine::Cycle;
use crate::exec::{Code, Device};
use crate::program::{BarrierKind, Class, Inst, Op, Pc, plain_name};
use crate::stats::Stats;

/// One launch of a kernel. Its entity lasts from `LaunchStart` to `LaunchEnd`.
#[derive(Component)]
pub struct KernelLaunch {
    pub(crate) code: Code,
    pub(super) costs: Vec<Cost>,
    /// The local memory of one warp.
    pub(super) local_bytes: u64,
    pub(super) l1_bytes: u32,
    pub(super) outgrows_icache: bool,
    pub(super) compacts: bool,
    /// Whether it runs under `ideal.divergence`, which compaction overrides.
    pub(super) regroups: bool,
    /// By `Pc`, if it compacts or regroups.
    pub(super) marks: Vec<Mark>,
    /// Whether any of those must see every instruction.
    pub(super) is_watched: bool,
    /// Whether it has clusters, mbarriers or bulk copies.
    pub(super) is_asynchronous: bool,
    /// Whether an instruction may give its SM something to do sooner.
    pub(super) makes_events: bool,
    pub(super) has_ordered_accesses: bool,
    /// Whether those take effect as they leave their SM. Under some what-ifs they never do.
    pub(super) defers_ordered_accesses: bool,
    /// Whether an instruction may need the device to itself.
    pub(super) may_pause: bool,
    /// Whether a warp keeps count of its stores and reductions until L2 has answered them.
    pub(super) awaits_stores: bool,
    /// The clusters that it runs: all the grid's, unless it is a sample.
    stretches: Vec<Range<u64>>,
    blocks: u64,
    blocks_per_sm: u32,
    /// The greatest common divisor of the schedulers and a block's warps.
    turns: u32,
    pub(crate) figures: Option<Stats>,
}

impl KernelLaunch {
    pub(crate) fn new(
        code: Code,
        device: &Device,
        stretches: &[Range<u64>],
        blocks_per_sm: u32,
        l1_bytes: u32,
    ) -> Self {
        // Recursion has no bound to lay stacks out by; deeper frames alias a neighbour's in the caches.
        const RECURSION_BYTES: u64 = 1024;
        let config = &code.config;
        let deeper_frames = if code.kernel.recurses() { RECURSION_BYTES } else { 0 };
        let thread_bytes = code.kernel.frame_bytes().next_multiple_of(4) + deeper_frames;
        let costs = costs(&code);
        let divides_both = |&count: &u32| {
            config.schedulers().is_multiple_of(count)
                && code.warps_per_block().is_multiple_of(count)
        };
        let outgrows_icache = InstructionCache::is_outgrown_by(&code);
        let compacts = config.compacts();
        let regroups = config.ideal_divergence && !compacts;
        let sends = |inst: &Inst| {
            let waits_for_cluster = inst.op == Op::Barrier(BarrierKind::ClusterArrive);
            waits_for_cluster || matches!(inst.op, Op::Mbarrier(..) | Op::Bulk(_) | Op::Cluster(_))
        };
        let is_asynchronous =
            code.geometry.blocks_per_cluster() > 1 || code.kernel.program.insts.iter().any(sends);
        let clusters: u64 = stretches.iter().map(|stretch| stretch.end - stretch.start).sum();
        Self {
            is_asynchronous,
            makes_events: is_asynchronous || compacts,
            outgrows_icache,
            compacts,
            regroups,
            marks: if compacts || regroups {
                marks(&code.kernel.program, &costs)
            } else {
                Vec::new()
            },
            is_watched: outgrows_icache || compacts || regroups,
            defers_ordered_accesses: !config.ideal_memory && !config.ideal_global_atomics,
            has_ordered_accesses: costs.iter().any(|cost| cost.is_ordered),
            may_pause: code.may_need_whole_device(device),
            awaits_stores: config.dispatch_waits_for_stores || costs.iter().any(|cost| cost.drains),
            costs,
            local_bytes: thread_bytes * u64::from(config.warp_size),
            l1_bytes,
            stretches: stretches.to_vec(),
            blocks: clusters * u64::from(code.geometry.blocks_per_cluster()),
            blocks_per_sm: blocks_per_sm * config.ideal_occupancy_factor,
            turns: (1..=config.schedulers()).rfind(divides_both).unwrap_or(1),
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

    /// The blocks of a cluster along x, y and z.
    pub fn cluster(&self) -> [u32; 3] {
        self.code.geometry.cluster
    }

    /// How far an SM can run ahead without missing anything that the rest of the GPU tells it.
    pub(crate) fn window(&self) -> u32 {
        let config = &self.code.config;
        let has_neighbours = self.code.geometry.blocks_per_cluster() > 1;
        config.window().min(if has_neighbours { config.cluster_latency } else { u32::MAX })
    }

    /// How many blocks the grid has or, in a [`Sample`](crate::Sample), how many of them are offered.
    pub fn blocks(&self) -> u64 {
        self.blocks
    }

    /// The number in the grid of a cluster, or of a block that is in none, from its number among
    /// those that run.
    pub(crate) fn number_in_grid(&self, mut number: u64) -> u64 {
        for stretch in &self.stretches {
            match number.checked_sub(stretch.end - stretch.start) {
                Some(beyond) => number = beyond,
                None => return stretch.start + number,
            }
        }
        number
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
    pub(crate) fn warp_slots_of(&self, block_slot: u32) -> Range<usize> {
        let warps = self.warps_per_block() as usize;
        block_slot as usize * warps..(block_slot as usize + 1) * warps
    }

    /// The slot of warp `number` of that block. Blocks whose slots start on the same scheduler are
    /// turned against each other, so that an SM's first warps do not all share one.
    pub(crate) fn warp_slot(&self, block_slot: u32, number: u32) -> usize {
        let warps = self.warps_per_block();
        let turn = block_slot * self.turns / self.code.config.schedulers() % self.turns;
        self.warp_slots_of(block_slot).start + ((number + turn) % warps) as usize
    }
}

/// The values in global memory.
#[derive(Resource, Default)]
pub struct DeviceMemory(pub Device);

/// A block that has ended, which may be ahead of the clock.
#[derive(Clone, Copy, Debug)]
pub struct FinishedBlock {
    pub cycle: Cycle,
    pub sm: u32,
    pub slot: u32,
}

/// A new limit on an SM's running blocks, which may be ahead of the clock.
#[derive(Clone, Copy, Debug)]
pub struct BlockLimit {
    pub cycle: Cycle,
    pub sm: u32,
    pub blocks: u32,
}

#[derive(Resource, Default)]
pub struct Progress {
    /// In this step.
    pub finished: Vec<FinishedBlock>,
    pub limits: Vec<BlockLimit>,
    /// For the blocks of other SMs.
    pub envelopes: Vec<Envelope>,
    /// In this launch.
    pub instructions: u64,
    pub ordered_lanes: u64,
    /// In the latest step.
    pub last_instructions: u64,
}
