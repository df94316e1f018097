//! Gathers the figures of a timed launch from its hardware.

use bevy_ecs::prelude::*;

use crate::config::GpuConfig;
use crate::engine::{Clock, Cycle, Machine};
use crate::memory::{self, DramChannel, L2Slice, Port};
use crate::sm::{Desks, KernelLaunch, LoadStoreUnit, Pipe, Sm};
use crate::stats::{Counters, Stats, Timed, Unit};

/// What was dirty in L2 when the running launch began.
#[derive(Resource)]
struct DirtyBefore(u64);

pub fn start_launch(world: &mut World) {
    let dirty_before = DirtyBefore(memory::dirty_bytes(world));
    world.insert_resource(dirty_before);
}

/// Those of the running launch, between two steps.
pub fn figures_so_far(world: &mut World) -> Stats {
    figures_at(world.resource::<Clock>().start, world)
}

pub fn figures_at(ended: Cycle, world: &mut World) -> Stats {
    let config = world.resource::<Machine>().config.clone();
    let mut counters = Counters::default();
    for (sm, of_sm) in world.query::<(&Sm, &Counters)>().iter(world) {
        counters.add(of_sm);
        counters.active_sm_cycles += sm.uncounted_cycles(ended);
    }
    memory::add_counters(world, &mut counters);
    for launch in world.query::<&KernelLaunch>().iter(world) {
        let lanes_at = world.resource::<Desks>().lanes_at();
        counters.count_work(&launch.code.kernel.program.insts, &lanes_at);
    }
    let dirty_bytes = memory::dirty_bytes(world);
    let timed = Timed {
        launch_ns: config.launch_overhead_ns,
        warp_slot_cycles: counters.active_sm_cycles * u64::from(config.warp_slots()),
        unwritten_bytes: dirty_bytes as i64 - world.resource::<DirtyBefore>().0 as i64,
        l2_dirty_bytes: Some(dirty_bytes),
        busy_cycles: Unit::all().map(|unit| busy_cycles(unit, world, &config, &counters)).collect(),
        ..Timed::default()
    };
    let mut stats = Stats { counters, timed, ..Stats::default() };
    stats.set_cycles(ended - world.resource::<Clock>().launched, &config);
    stats
}

/// How long a unit's average instance worked.
fn busy_cycles(unit: Unit, world: &mut World, config: &GpuConfig, counters: &Counters) -> f64 {
    let total = match unit {
        Unit::Issue => counters.warp_instructions as f64 / f64::from(config.schedulers()),
        Unit::Pipe(kind) => {
            sum(world, |pipe: &Pipe| if pipe.kind() == kind { pipe.busy_cycles() } else { 0.0 })
        }
        Unit::LoadStore => sum(world, |lsu: &LoadStoreUnit| lsu.busy().as_cycles()),
        Unit::Interconnect => sum(world, Port::busy_cycles),
        Unit::L2 => sum(world, L2Slice::busy_cycles),
        Unit::Dram => sum(world, DramChannel::busy_cycles),
    };
    let instances = match unit {
        Unit::L2 => config.l2_slices,
        Unit::Dram => config.dram_channels,
        _ => config.sms,
    };
    total / f64::from(instances)
}

/// Of times in whole ticks, so it is exact in any order.
fn sum<T: Component>(world: &mut World, cycles_of: impl Fn(&T) -> f64) -> f64 {
    world.query::<&T>().iter(world).map(cycles_of).sum()
}
