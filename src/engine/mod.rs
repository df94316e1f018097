//! The clock, the step schedule and its sets, and the registry of policies.

mod clock;
mod prefetch;
mod registry;
mod server;
mod siblings;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel, SingleThreadedExecutor};

pub use clock::{Agenda, Clock, Cycle, NEVER, advance_clock};
pub use prefetch::prefetch;
pub use registry::{PolicyContext, Registry};
pub use server::{Server, Ticks, cycle_of, ticks_at, ticks_in};
pub use siblings::{Siblings, column, despawn_all};

use crate::config::GpuConfig;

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
    /// Finished blocks free their places.
    Retire,
    /// Timelines and plugins' systems look at what happened.
    Observe,
    /// The watchdog checks for progress, and the clock moves to the earliest wake time.
    Advance,
}

/// The GPU being simulated, and the seed of its random policies.
#[derive(Resource)]
pub struct Machine {
    pub config: GpuConfig,
    pub seed: u64,
}

pub struct EnginePlugin;

impl Plugin for EnginePlugin {
    fn build(&self, app: &mut App) {
        use Stage::*;
        let mut step = Schedule::new(Step);
        // Threads go across sweep points: a window is too short to share out.
        step.set_executor(SingleThreadedExecutor::new())
            .set_build_settings(ScheduleBuildSettings {
                ambiguity_detection: LogLevel::Error,
                ..Default::default()
            })
            .configure_sets((Dispatch, Issue, Memory, Retire, Observe, Advance).chain())
            .add_systems(clock::advance_clock.in_set(Advance));
        app.add_schedule(step).init_resource::<Clock>().init_resource::<Agenda>();
    }
}
