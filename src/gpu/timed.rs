//! Builds a device's hardware, and runs one launch through the schedules.

use std::ops::ControlFlow;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::dispatch::{Dispatcher, ROUND_ROBIN};
use super::figures::{self, figures_at};
use super::limits::Elapsed;
use super::watchdog::{arm_watchdog, check_outcome};
use super::{Failure, Options};
use crate::engine::{
    Agenda, Clock, Cycle, Halt, LaunchEnd, LaunchStart, Machine, NEVER, Rearrangements, Reset,
    Step, protect, run_startup, watch_moves,
};
use crate::memory::{self, Mshrs};
use crate::sm::{self, KernelLaunch};
use crate::stats::{CustomMetrics, IssueLog, Recorder, Recording, Stats};

/// Unless a plugin could tell, the SMs are left until a launch says how many it needs.
pub fn build_hardware(world: &mut World, has_plugins: bool) {
    if has_plugins {
        protect::<(sm::Components, memory::Components)>(world);
        watch_moves(world);
    }
    memory::spawn(world);
    world.init_resource::<Dispatcher>();
    let config = &world.resource::<Machine>().config;
    if has_plugins || config.block_scheduler != ROUND_ROBIN {
        sm::spawn_all(world);
        run_startup(world);
    }
}

/// `complete` adds the figures that need no timing. If `watch` ends the launch early, the figures
/// are those so far.
pub fn run(
    world: &mut World,
    launch: KernelLaunch,
    options: &Options,
    complete: impl Fn(&mut Stats),
    watch: impl FnMut(&mut World) -> ControlFlow<()>,
) -> Result<Stats, Failure> {
    world.resource::<Rearrangements>().check()?;
    let entity = start(world, launch, options);
    let (simulated_until, flow) = step_to_the_end(world, watch);
    let ending = if flow.is_break() {
        world.resource_mut::<Dispatcher>().last_finish = simulated_until;
        Ok(())
    } else {
        wait_for_mshrs(world);
        check_outcome(world)
    };
    let mut outcome = ending.map(|()| final_figures(world));
    if let Ok(stats) = &mut outcome {
        complete(stats);
    }
    if let Some(mut launch) = world.get_mut::<KernelLaunch>(entity) {
        launch.figures = outcome.clone().ok();
    }
    world.run_schedule(LaunchEnd);
    _ = world.try_despawn(entity);
    world.clear_trackers();

    let config = &world.resource::<Machine>().config;
    let overhead = config.cycles_in(config.launch_overhead_ns) as Cycle;
    let mut ended = world.resource::<Dispatcher>().last_finish;
    if outcome.is_err() {
        ended = ended.max(simulated_until);
    }
    if outcome.is_err() || flow.is_break() && memory::has_dram_queues(world) {
        // What was in flight has nobody to go back to.
        memory::start_cold(world);
    }
    world.resource_mut::<Clock>().launched = ended + overhead;

    let custom = world.resource_mut::<CustomMetrics>().totals();
    let stats = outcome?;
    Ok(Stats { custom: custom?, ..stats })
}

fn start(world: &mut World, launch: KernelLaunch, options: &Options) -> Entity {
    let recorder = options.record.clone().map(|record| {
        let instructions = vec![Default::default(); launch.code.kernel.program.insts.len()];
        (record, Recording { instructions, ..Recording::default() })
    });
    world.resource_mut::<IssueLog>().enabled |= recorder.is_some();
    world.insert_resource(Recorder(recorder));
    figures::start_launch(world);
    world.resource_mut::<CustomMetrics>().reset();
    world.resource_mut::<Agenda>().clear();
    arm_watchdog(world, options.max_cycles);
    let mut clock = world.resource_mut::<Clock>();
    clock.window = launch.window().into();
    let launched = clock.launched;
    clock.open_window(launched);

    sm::spawn_for(world, &launch);
    let entity = world.spawn(launch).id();
    world.run_schedule(Reset);
    world.run_schedule(LaunchStart);
    entity
}

/// Says where the last step ended, and whether `watch` made it the last.
fn step_to_the_end(
    world: &mut World,
    mut watch: impl FnMut(&mut World) -> ControlFlow<()>,
) -> (Cycle, ControlFlow<()>) {
    world.schedule_scope(Step, |world, step| {
        loop {
            let end = world.resource::<Clock>().end;
            step.run(world);
            let is_over =
                world.resource::<Clock>().start == NEVER || world.resource::<Halt>().0.is_some();
            let flow = if is_over { ControlFlow::Continue(()) } else { watch(world) };
            if is_over || flow.is_break() {
                // `LaunchEnd` sees a window of no cycles at the end.
                let mut clock = world.resource_mut::<Clock>();
                clock.start = end;
                clock.end = end;
                return (end, flow);
            }
        }
    })
}

/// How far the running launch has come, between two steps.
pub fn elapsed(world: &World) -> Elapsed {
    Elapsed::timed(world.resource(), world.resource(), world.resource())
}

/// No warp waits for an atomic that returns nothing, or for a store to find an MSHR. The kernel does.
fn wait_for_mshrs(world: &mut World) {
    let last = world.query::<&Mshrs>().iter(world).map(|mshrs| mshrs.busy_until).max();
    let mut dispatcher = world.resource_mut::<Dispatcher>();
    dispatcher.last_finish = dispatcher.last_finish.max(last.unwrap_or(0));
}

fn final_figures(world: &mut World) -> Stats {
    let ended = world.resource::<Dispatcher>().last_finish;
    memory::end_launch(world, ended);
    let recording =
        world.resource_mut::<Recorder>().0.take().map(|(_, recording)| Arc::new(recording));
    Stats { recording, ..figures_at(ended, world) }
}
