//! The streaming multiprocessor: blocks, warps, schedulers, pipes and the issue of instructions.

mod asynchronous;
mod banks;
mod block;
mod coalesce;
mod compaction;
mod cost;
mod divergence;
mod icache;
mod issue;
mod launch;
mod load_store;
mod multiprocessor;
mod ordering;
mod pipe;
mod scatter;
mod scheduler;
mod spawn;
mod tensor;
mod throttle;
mod warp;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use asynchronous::{Envelope, Home};
pub use block::Block;
pub use coalesce::Coalescer;
pub use compaction::{Compactor, MeetingWarp, mark_uniform_branches};
pub use cost::missing_hardware;
pub use issue::Desks;
pub use launch::{BlockLimit, DeviceMemory, FinishedBlock, KernelLaunch, Progress};
pub use load_store::LoadStoreUnit;
pub use multiprocessor::{Arrival, Sm};
pub use pipe::Pipe;
pub use scheduler::{Scheduler, SeatedWarp, WarpEvent, WarpScheduler, Warps};
pub use spawn::{SmStateMakers, spawn_all, spawn_for};
pub use tensor::tensor_rate;
pub use throttle::{BlockThrottle, Period};
pub use warp::{Divergence, Register, Registers, Scoreboard, Stalls, Warp};

use crate::engine::{Registry, Reset, Stage, Step};
use crate::memory::{Routing, Serving};
use crate::stats::Counters;

/// The components of an SM and its parts, bar those of `memory`.
pub type Components = (
    (Sm, LoadStoreUnit, Counters, Scheduler, Pipe, Block),
    (Warp, Registers, Divergence, Scoreboard, Stalls),
);

/// Readies the SMs for a launch.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resetting;

/// Adds to `Reset`, `Stage::Issue` and `Stage::Memory`.
pub struct SmPlugin;

impl Plugin for SmPlugin {
    fn build(&self, app: &mut App) {
        scheduler::register(app.world_mut());
        divergence::register(app.world_mut());
        Registry::<dyn Compactor>::allow_absent(app.world_mut(), "none");
        app.init_resource::<Progress>()
            .init_resource::<Desks>()
            .init_resource::<SmStateMakers>()
            .add_systems(
                Reset,
                (spawn::reset_sms, spawn::reset_schedulers_and_pipes, spawn::vacate_slots)
                    .in_set(Resetting),
            );
        let apply = ordering::apply_ordered_accesses.after(Routing).before(Serving);
        app.add_systems(Step, apply.in_set(Stage::Memory));
    }

    fn cleanup(&self, app: &mut App) {
        issue::add_system(app);
    }
}
