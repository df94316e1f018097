//! When systems run: once for a device, around each launch, and for each window of cycles.

use bevy_app::{App, PostStartup, PreStartup, Startup};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{
    InternedScheduleLabel, LogLevel, ScheduleBuildSettings, ScheduleLabel, SingleThreadedExecutor,
};

use crate::diagnostic::Diagnostic;

/// The schedule that simulates one window of cycles. Systems whose order would matter must be
/// ordered: an ambiguity is an error.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step;

/// The parts of a [`Step`], in the order that they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Blocks go to SMs.
    Dispatch,
    /// Warps are picked, execute under their masks, split and rejoin.
    Issue,
    /// Requests cross the interconnect to L2 and DRAM, and replies come back.
    Memory,
    /// Finished blocks free their slots.
    Retire,
    /// Plugins' systems look at what happened. The model has none here.
    Observe,
    /// The watchdog checks for progress, and the clock moves to the earliest wake time.
    Advance,
}

/// The schedule before a launch's first [`Step`]. The launch's entity exists, and the hardware is
/// ready for it.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchStart;

/// The schedule after a launch's last [`Step`], also when it failed. Metrics can still be added to.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchEnd;

/// Readies the hardware for a launch. It is apart from [`LaunchStart`] so that a plugin's system
/// needs no order with it.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reset;

fn startups() -> [InternedScheduleLabel; 3] {
    [PreStartup.intern(), Startup.intern(), PostStartup.intern()]
}

fn strictly_ordered() -> [InternedScheduleLabel; 4] {
    [Reset.intern(), LaunchStart.intern(), Step.intern(), LaunchEnd.intern()]
}

pub(super) fn add_schedules(app: &mut App) {
    use Stage::*;
    for label in startups().into_iter().chain(strictly_ordered()) {
        let mut schedule = Schedule::new(label);
        // The systems form a chain. It is the SMs within one that are shared out.
        schedule.set_executor(SingleThreadedExecutor::new());
        if strictly_ordered().contains(&label) {
            let ambiguity_detection = LogLevel::Error;
            schedule.set_build_settings(ScheduleBuildSettings {
                ambiguity_detection,
                ..Default::default()
            });
        }
        app.add_schedule(schedule);
    }
    app.configure_sets(Step, (Dispatch, Issue, Memory, Retire, Observe, Advance).chain());
}

/// Puts each schedule's systems in order, or names those that cannot be.
pub fn order_systems(world: &mut World) -> Result<(), Diagnostic> {
    for label in startups().into_iter().chain(strictly_ordered()) {
        let order = |world: &mut World, schedule: &mut Schedule| {
            let error = schedule.initialize(world).err()?;
            Some(error.to_string(schedule.graph(), world))
        };
        if let Some(reason) = world.schedule_scope(label, order) {
            let words: Vec<_> = reason.split_whitespace().filter(|&word| word != "--").collect();
            let reason = words.join(" ");
            let remedy = "put each system of `Step` in a `Stage`, and order those that share data with `.chain()`, `.before()` or `.after()`";
            let message = format!("the systems of `{label:?}` cannot be put in order: {reason}");
            return Err(Diagnostic::new(message).help(remedy));
        }
    }
    Ok(())
}

pub fn run_startup(world: &mut World) {
    startups().into_iter().for_each(|label| world.run_schedule(label));
}
