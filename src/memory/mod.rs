//! The memory system: L1, the interconnect, L2 slices and DRAM channels.
//!
//! Requests reach L2 in order of (cycle, SM). Each then reserves its time on every resource that
//! it needs, so its reply is known at once and nothing here ticks. Only timing lives here.

mod dram;
mod interconnect;
mod l1;
mod l2;
mod replacement;
mod spread;
mod tags;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use interconnect::{Kind, Port};
pub use l1::L1;
pub use replacement::{Lru, Replacement};
pub use tags::{LINE_BYTES, LineAccess, Lookup, SECTOR_BYTES, Tags};

use crate::engine::{Machine, PolicyContext, Registry, Stage, Step, Ticks, despawn_all};

pub struct MemoryPlugin;

impl Plugin for MemoryPlugin {
    fn build(&self, app: &mut App) {
        replacement::register(app.world_mut());
        let systems =
            (interconnect::route_requests, l2::serve_requests, interconnect::deliver_replies);
        app.init_resource::<interconnect::Traffic>()
            .add_systems(Step, systems.chain().in_set(Stage::Memory));
    }
}

/// Makes the L2 slices and DRAM channels, empty, in place of any earlier ones.
pub fn start_cold(world: &mut World) {
    despawn_all::<l2::L2Slice>(world);
    despawn_all::<dram::DramChannel>(world);
    let (Machine { config, seed }, policies) =
        (world.resource(), world.resource::<Registry<dyn Replacement>>());
    let policy =
        |slice| policies.make(&config.l2_replacement, &PolicyContext::new(config, *seed, slice));
    let slices: Vec<_> =
        (0..config.l2_slices as usize).map(|n| l2::L2Slice::new(config, policy(n))).collect();
    let channels: Vec<_> =
        (0..config.dram_channels).map(|n| dram::DramChannel::new(config, n)).collect();
    let map = l2::MemoryMap::new(config);
    world.spawn_batch(slices);
    world.spawn_batch(channels);
    world.insert_resource(map);
}

/// How long the average L2 slice and DRAM channel have worked since this was last asked.
pub fn take_busy_ticks(world: &mut World) -> (f64, f64) {
    let slices: Ticks = world
        .query::<&mut l2::L2Slice>()
        .iter_mut(world)
        .map(|mut s| std::mem::take(&mut s.busy))
        .sum();
    let channels: Ticks = world
        .query::<&mut dram::DramChannel>()
        .iter_mut(world)
        .map(|mut c| std::mem::take(&mut c.busy))
        .sum();
    let config = &world.resource::<Machine>().config;
    (slices as f64 / f64::from(config.l2_slices), channels as f64 / f64::from(config.dram_channels))
}
