//! The entities of an SM, made afresh for each launch. Blocks and warps are places that the
//! blocks of the grid pass through in turn.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::cost::{Cost, costs};
use super::pipe::PipeKind;
use super::scheduler::Scheduler;
use super::{LoadStoreUnit, Pipe, Warp, WarpScheduler};
use crate::engine::{
    Agenda, Cycle, Machine, NEVER, PolicyContext, Registry, Server, Siblings, despawn_all,
};
use crate::exec::{BlockState, Code, Device, Failure};
use crate::memory::{L1, Port, Replacement};

#[derive(Component)]
pub struct Sm {
    pub(super) number: u32,
    pub(super) schedulers: Siblings<Scheduler>,
    /// By [`PipeKind`].
    pub(super) pipes: Siblings<Pipe>,
    pub blocks: Siblings<Block>,
    /// Block by block. Warp `n` stays on scheduler `n % schedulers`.
    pub warps: Siblings<Warp>,
    /// Blocks on their way here: when each starts, its place, and its number in the grid.
    pub arrivals: VecDeque<(Cycle, u32, u64)>,
    pub(super) warp_starter: Server,
    pub(super) resident_blocks: u32,
    /// The cycles up to here have been counted as active or idle.
    pub(super) counted_until: Cycle,
}

#[derive(Component, Default)]
pub struct Block {
    pub state: BlockState,
    /// Its warps that have not retired.
    pub(super) resident_warps: u32,
    pub(super) last_retirement: Cycle,
}

impl Block {
    /// Whether its warps have all exited but not all retired.
    pub fn is_draining(&self) -> bool {
        self.state.is_finished() && self.resident_warps > 0
    }
}

/// The values in global memory, which SMs touch directly as they issue.
#[derive(Resource, Default)]
pub struct DeviceMemory(pub Device);

/// The kernel that the SMs are running.
#[derive(Resource)]
pub struct RunningKernel {
    pub code: Code,
    pub(super) costs: Vec<Cost>,
    /// The local memory of one warp.
    pub(super) local_bytes: u64,
    pub(super) warp_places: u32,
}

/// A block that has ended, which may be ahead of the clock.
#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub cycle: Cycle,
    pub sm: u32,
    pub place: u32,
}

/// What the SMs tell the rest of the GPU.
#[derive(Resource, Default)]
pub struct Progress {
    pub finished: Vec<Finished>,
    pub failure: Option<Failure>,
}

/// Replaces the SMs with as many as `code` needs, each with up to `blocks_per_sm` places.
pub fn build_sms(world: &mut World, code: Code, blocks_per_sm: u32, l1_bytes: u32) {
    despawn_all::<Sm>(world);
    despawn_all::<Scheduler>(world);
    despawn_all::<Pipe>(world);
    despawn_all::<Block>(world);
    despawn_all::<Warp>(world);

    let (config, seed) = (&code.config, world.resource::<Machine>().seed);
    let scheduling = world.resource::<Registry<dyn WarpScheduler>>().clone();
    let replacement = world.resource::<Registry<dyn Replacement>>().clone();
    let (blocks, per_block) = (code.geometry.blocks(), code.warps_per_block());
    let sms = (0..u64::from(config.sms).min(blocks) as u32).map(|number| {
        let places = (blocks - u64::from(number))
            .div_ceil(config.sms.into())
            .min(blocks_per_sm.into()) as u32;
        let warps = places * per_block;
        let context = |n: u32| PolicyContext::new(config, seed, (number * 1024 + n) as usize);
        let scheduler = |n: u32| {
            let seats = (warps - n).div_ceil(config.schedulers());
            Scheduler::new(
                scheduling.make(&config.scheduler, &context(n)),
                seats,
                config.warp_limit,
            )
        };
        let sm = Sm {
            number,
            schedulers: Siblings::spawn(world, (0..config.schedulers().min(warps)).map(scheduler)),
            pipes: Siblings::spawn(
                world,
                PipeKind::ALL.into_iter().map(|kind| Pipe::new(kind, config)),
            ),
            blocks: Siblings::spawn(world, (0..places).map(|_| Block::default())),
            warps: Siblings::spawn(world, (0..warps).map(|n| Warp::new(&code, n))),
            arrivals: VecDeque::new(),
            warp_starter: Server::default(),
            resident_blocks: 0,
            counted_until: 0,
        };
        let l1 = L1::new(config, l1_bytes, replacement.make(&config.l1_replacement, &context(0)));
        world.spawn((sm, LoadStoreUnit::new(config), l1, Port::new(config, number))).id()
    });
    let sms: Vec<Entity> = sms.collect();

    // Recursion has no bound to lay stacks out by; deeper frames alias a neighbour's in the caches.
    const RECURSION_BYTES: u64 = 1024;
    let recurses = code.kernel.program.functions.iter().any(|function| function.recursive);
    let thread_bytes =
        code.kernel.frame_bytes().next_multiple_of(4) + if recurses { RECURSION_BYTES } else { 0 };
    let local_bytes = thread_bytes * u64::from(config.warp_size);
    world.insert_resource(Agenda {
        wake: vec![NEVER; sms.len()],
        sms,
        awake: Vec::new(),
        next_dispatch: NEVER,
    });
    world.insert_resource(Progress::default());
    let warp_places = blocks_per_sm * per_block;
    world.insert_resource(RunningKernel { costs: costs(&code), local_bytes, warp_places, code });
}
