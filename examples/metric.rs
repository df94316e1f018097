//! A metric of your own, which becomes a column of the results:
//! `cargo run --release --example metric -- run scenarios/workloads/gcd.toml`

use warpsim::plugin::bevy_ecs::prelude::*;
use warpsim::plugin::{App, CustomMetrics, Extend, IssueLog, Stage, Step};

/// The share of instructions that issue for eight lanes or fewer.
fn count_sparse_issues(log: Res<IssueLog>, mut metrics: ResMut<CustomMetrics>) {
    let sparse = log.events().iter().filter(|event| event.lanes.count_ones() <= 8).count();
    metrics.add_ratio("sparse_issues", sparse as f64, log.events().len() as f64);
}

fn plugin(app: &mut App) {
    app.add_metric("sparse_issues").add_systems(Step, count_sparse_issues.in_set(Stage::Observe));
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
