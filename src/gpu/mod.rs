//! The whole device: the plugin group, launches, block dispatch, the host link and the watchdog.

mod census;
mod clusters;
mod designs;
mod device;
mod dispatch;
mod extend;
mod figures;
mod functional;
mod gauge;
mod kernel;
mod launch;
mod launch_bounds;
mod limits;
mod ready;
mod refusal;
mod sample;
mod simulator;
mod survey;
mod texture;
mod timed;
mod watchdog;

pub use clusters::most_resident;
pub use device::{Gpu, Options};
pub use dispatch::{BlockScheduler, Placement, Vacancy, WaitingBlocks};
pub use extend::Extend;
pub use gauge::{Activity, Gauges, Reading};
pub use kernel::Kernel;
pub use launch::{Launch, MAX_BLOCK, MAX_GRID};
pub use sample::Sample;
pub use simulator::Simulator;

pub use crate::exec::{BufferId, Failure, FailureKind};
