//! Counters, the metrics made from them, and recordings. Nothing here changes the simulation.

mod counters;
mod events;
mod metrics;
mod recording;
mod stall;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use counters::{Counters, Stats, Timed, Unit};
pub use events::{IssueEvent, IssueLog, RetireEvent};
pub use metrics::{CustomMetrics, Figure, Metric};
pub use recording::{InstructionFigures, Record, Recorder, Recording};
pub use stall::Stall;

use crate::engine::{Stage, Step};

pub struct StatsPlugin;

impl Plugin for StatsPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Counters>()
            .init_resource::<IssueLog>()
            .init_resource::<CustomMetrics>()
            .init_resource::<Recorder>()
            .add_systems(Step, recording::record_issues.in_set(Stage::Observe));
    }
}
