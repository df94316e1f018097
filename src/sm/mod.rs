//! The streaming multiprocessor: blocks, warps, schedulers, pipes and the issue of instructions.

mod coalesce;
mod cost;
mod divergence;
mod issue;
mod load_store;
mod parts;
mod pipe;
mod scheduler;
mod warp;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use cost::missing_hardware;
pub use load_store::LoadStoreUnit;
pub use parts::{Block, DeviceMemory, Finished, Progress, RunningKernel, Sm, build_sms};
pub use pipe::Pipe;
pub use scheduler::{WarpScheduler, Warps};
pub use warp::Warp;

use crate::engine::{Stage, Step};

pub struct SmPlugin;

impl Plugin for SmPlugin {
    fn build(&self, app: &mut App) {
        scheduler::register(app.world_mut());
        divergence::register(app.world_mut());
        app.init_resource::<Progress>()
            .add_systems(Step, issue::issue_instructions.in_set(Stage::Issue));
    }
}
