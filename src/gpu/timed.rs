//! Runs one launch through the step schedule, and gathers its figures.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::dispatch::Dispatcher;
use super::watchdog::Watchdog;
use super::{Failure, Options};
use crate::config::{GpuConfig, Occupancy};
use crate::engine::{Clock, Cycle, NEVER, Step, ticks_at};
use crate::exec::Code;
use crate::memory::{self, Port};
use crate::sm::{LoadStoreUnit, Pipe, Progress, build_sms};
use crate::stats::{Counters, CustomMetrics, IssueLog, Recorder, Recording, Stats, Timed, Unit};

pub fn run(
    world: &mut World,
    code: Code,
    occupancy: &Occupancy,
    options: &Options,
) -> Result<Stats, Failure> {
    let (config, blocks) = (code.config.clone(), code.geometry.blocks());
    let instructions = vec![Default::default(); code.kernel.program.insts.len()];
    let recording = options
        .record
        .clone()
        .map(|record| (record, Recording { instructions, ..Recording::default() }));
    world.resource_mut::<IssueLog>().enabled |= recording.is_some();
    world.insert_resource(Recorder(recording));
    world.insert_resource(Counters::default());
    world.resource_mut::<CustomMetrics>().0.values_mut().for_each(|sum| *sum = (0.0, None));

    let blocks_per_sm = occupancy.blocks_per_sm() * config.ideal_occupancy_factor;
    let l1_bytes =
        config.l1_bytes(occupancy.shared_per_block * u64::from(occupancy.blocks_per_sm()));
    build_sms(world, code, blocks_per_sm, l1_bytes);
    let launched = world.resource::<Clock>().launched;
    let mut clock = Clock { launched, window: config.window().into(), ..Clock::default() };
    clock.open_window(launched);
    world.insert_resource(clock);
    world.insert_resource(Dispatcher::new(&config, blocks, blocks_per_sm, launched));
    world.insert_resource(Watchdog::new(options.max_cycles));

    world.schedule_scope(Step, |world, step| {
        while world.resource::<Clock>().start != NEVER
            && world.resource::<Progress>().failure.is_none()
        {
            step.run(world);
        }
    });
    super::watchdog::check_outcome(world)?;

    let ended = world.resource::<Dispatcher>().last_finish;
    world.resource_mut::<Clock>().launched =
        ended + config.cycles_in(config.launch_overhead_ns) as Cycle;
    let counters = world.resource::<Counters>().clone();
    let cycles = ended - launched;
    let timed = Timed {
        cycles,
        time_ns: config.nanoseconds_in(cycles),
        launch_ns: config.launch_overhead_ns,
        copy_ns: 0.0,
        sm_cycles: cycles * u64::from(config.sms),
        warp_slot_cycles: counters.active_sm_cycles
            * u64::from(config.max_warps() * config.ideal_occupancy_factor),
        busy_cycles: busy_cycles(world, &config, &counters),
    };
    let recording =
        world.resource_mut::<Recorder>().0.take().map(|(_, recording)| Arc::new(recording));
    let custom = world.resource::<CustomMetrics>().0.clone();
    Ok(Stats { counters, timed, custom, recording, ..Stats::default() })
}

/// By [`Unit`], how long its average instance worked.
fn busy_cycles(
    world: &mut World,
    config: &GpuConfig,
    counters: &Counters,
) -> [f64; Unit::ALL.len()] {
    let mut ticks = [0.0; Unit::ALL.len()];
    ticks[Unit::Issue as usize] =
        ticks_at(counters.warp_instructions) as f64 / f64::from(config.schedulers());
    for (unit, busy) in world.query::<&Pipe>().iter(world).filter_map(Pipe::busy_ticks) {
        ticks[unit as usize] += busy.round();
    }
    for (lsu, port) in world.query::<(&LoadStoreUnit, &Port)>().iter(world) {
        ticks[Unit::LoadStore as usize] += lsu.busy as f64;
        ticks[Unit::Interconnect as usize] += port.busy[0].max(port.busy[1]) as f64;
    }
    ticks = ticks.map(|total| total / f64::from(config.sms));
    (ticks[Unit::L2 as usize], ticks[Unit::Dram as usize]) = memory::take_busy_ticks(world);
    ticks.map(|ticks| ticks / ticks_at(1) as f64)
}
