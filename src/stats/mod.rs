//! Counters, the metrics made from them, and recordings. Nothing here changes the simulation.

mod counters;
mod custom;
mod events;
mod extrapolate;
mod history;
mod metrics;
mod recording;
mod stall;
mod totals;
mod unit;
mod work;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use counters::Counters;
pub use custom::CustomMetrics;
pub use events::{IssueEvent, IssueLog, RetireEvent};
pub use history::{Excerpt, History};
pub use metrics::{Figure, Metric};
pub use recording::{InstructionFigures, Record, Recorder, Recording};
pub use stall::{Stall, Waits};
pub use totals::{Stats, Timed};
pub use unit::Unit;
pub use work::Work;

use crate::engine::{Stage, Step};

pub struct StatsPlugin;

impl Plugin for StatsPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<IssueLog>()
            .init_resource::<CustomMetrics>()
            .init_resource::<Recorder>()
            // Sums come to the same in any order.
            .allow_ambiguous_resource::<CustomMetrics>()
            // Not in `Observe`, where a plugin's exclusive system would need an order with it.
            .add_systems(Step, recording::record_issues.in_set(Stage::Advance));
    }
}
