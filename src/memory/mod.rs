//! The memory system: L1, the interconnect, L2 slices and DRAM channels. Only timing lives here.
//!
//! Requests reach L2 in order of (cycle, SM). Each then reserves its time on every resource that
//! it needs, so nothing here ticks, and its reply is known at once unless it joins a DRAM queue.

mod dram;
mod interconnect;
mod l1;
mod l2;
mod line;
mod map;
mod port;
mod replacement;
mod request;
mod spread;
mod tags;
mod ways;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use dram::{DramChannel, DramQueue, DramRequest, DramScheduler};
pub use interconnect::Traffic;
pub use l1::{CacheEvent, CacheOutcome, L1, L1Bypass, Mshrs, Prefetcher};
pub use l2::L2Slice;
pub use line::{LINE_BYTES, LOCAL_LINES, LineAccess, SECTOR_BYTES};
pub use map::MemorySystem;
pub use port::Port;
pub use replacement::{Lru, Remade, Replacement, ReplacementPolicy, add_replacement};
pub use request::{CacheAccess, Client, Request, RequestKind, Updates};
pub use tags::{Lookup, NoSuchWay, Tags};

use crate::engine::{Cycle, Machine, PartOf, Registry, Reset, Stage, Step, Ticks};
use crate::stats::Counters;
use dram::{Completions, serve_dram};
use interconnect::{deliver_replies, route_requests};
use l2::{Outstanding, look_up_l2, reply_from_l2};

pub type Components = (L1, Mshrs, Port, MemorySystem, L2Slice, DramChannel);

/// Fills [`Traffic`] with the requests that leave the SMs in this step.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routing;

/// The rest of `Stage::Memory`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Serving;

pub struct MemoryPlugin;

impl Plugin for MemoryPlugin {
    fn build(&self, app: &mut App) {
        replacement::register(app.world_mut());
        l1::register(app.world_mut());
        Registry::<dyn DramScheduler>::allow_absent(app.world_mut(), "reservation");
        let queues = (serve_dram, reply_from_l2).chain().run_if(resource_exists::<Completions>);
        let serving = (look_up_l2, queues, deliver_replies).chain().in_set(Serving);
        let systems = (route_requests.in_set(Routing), serving);
        app.init_resource::<Traffic>()
            .add_systems(Reset, start_launch)
            .add_systems(Step, systems.chain().in_set(Stage::Memory));
    }
}

/// Makes the memory system, with its L2 slices and DRAM channels.
pub fn spawn(world: &mut World) {
    let machine = world.resource::<Machine>();
    let config = &machine.config;
    let replacements = world.resource::<Registry<dyn ReplacementPolicy>>();
    let schedulers = world.resource::<Registry<dyn DramScheduler>>();
    let slice = |number| {
        let context = machine.policy_context(number);
        L2Slice::new(number, replacements.make(&config.l2_replacement, &context))
    };
    let channel = |number| {
        let context = machine.policy_context(number);
        DramChannel::new(number, schedulers.make_if_chosen(&config.dram_scheduler, &context))
    };
    let slices: Vec<_> = (0..config.l2_slices).map(slice).collect();
    let channels: Vec<_> = (0..config.dram_channels).map(channel).collect();
    let memory = MemorySystem::new(config);
    let owner = world.spawn(memory).id();
    world.spawn_batch(slices.into_iter().map(|slice| (slice, PartOf(owner))));
    world.spawn_batch(channels.into_iter().map(|channel| (channel, PartOf(owner))));
    start_cold(world);
}

/// Empties L2, and leaves nothing in flight below it.
pub fn start_cold(world: &mut World) {
    let config = world.resource::<Machine>().config.clone();
    for mut memory in world.query::<&mut MemorySystem>().iter_mut(world) {
        *memory = MemorySystem::new(&config);
    }
    for mut slice in world.query::<&mut L2Slice>().iter_mut(world) {
        slice.empty(&config);
    }
    let mut has_queues = false;
    for mut channel in world.query::<&mut DramChannel>().iter_mut(world) {
        channel.empty(&config);
        has_queues |= channel.has_queue();
    }
    world.insert_resource(Traffic::default());
    if has_queues {
        world.insert_resource(Outstanding::default());
        world.insert_resource(Completions::default());
    }
}

/// Whether replies may be waiting in L2 for DRAM to pick their requests.
pub fn has_dram_queues(world: &World) -> bool {
    world.contains_resource::<Outstanding>()
}

fn start_launch(mut slices: Query<&mut L2Slice>, mut channels: Query<&mut DramChannel>) {
    slices.iter_mut().for_each(|mut slice| slice.counters = Default::default());
    channels.iter_mut().for_each(|mut channel| channel.start_launch());
}

/// Leaves the writes that DRAM has not taken by `end` to the next launch.
pub fn end_launch(world: &mut World, end: Cycle) {
    for mut channel in world.query::<&mut DramChannel>().iter_mut(world) {
        channel.end_launch(Ticks::at(end));
    }
}

/// Adds what the L1s, ports, slices and channels have counted in this launch.
pub fn add_counters(world: &mut World, counters: &mut Counters) {
    for (l1, port) in world.query::<(&L1, &Port)>().iter(world) {
        l1.count_prefetches(counters);
        counters.interconnect_bytes += port.bytes();
    }
    let mut missed_sectors = 0;
    for slice in world.query::<&L2Slice>().iter(world) {
        counters.l2_read_sectors += slice.read_sectors();
        counters.l2_write_sectors += slice.written_sectors();
        missed_sectors += slice.missed_sectors();
    }
    counters.l2_hit_sectors = counters.l2_read_sectors - missed_sectors;
    for channel in world.query::<&DramChannel>().iter(world) {
        counters.dram_read_bytes += channel.read_bytes();
        counters.dram_write_bytes += channel.written_bytes();
        channel.count_rows(counters);
    }
    counters.dram_completing_bytes =
        counters.dram_read_bytes.saturating_sub(missed_sectors * u64::from(SECTOR_BYTES));
}

/// What has been written to L2, and not yet to DRAM.
pub fn dirty_bytes(world: &mut World) -> u64 {
    let in_slices: u64 =
        world.query::<&L2Slice>().iter(world).map(|slice| slice.dirty_sectors).sum();
    let evicted: u64 =
        world.query::<&DramChannel>().iter(world).map(|channel| channel.unwritten_sectors).sum();
    (in_slices + evicted) * u64::from(SECTOR_BYTES)
}
