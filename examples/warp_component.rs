//! A component of your own on each warp, and systems that fill and read it:
//! `cargo run --release --example warp_component -- run scenarios/workloads/gcd.toml`

use warpsim::plugin::bevy_ecs::{self, prelude::*};
use warpsim::plugin::{
    App, CustomMetrics, Extend, IssueLog, LaunchEnd, Machine, Stage, Startup, Step, Warp,
};

/// The instructions that the warps in one slot have issued in this launch.
#[derive(Component, Default)]
struct Work(u64);

fn equip_warps(warps: Query<Entity, With<Warp>>, mut commands: Commands) {
    for warp in &warps {
        commands.entity(warp).insert(Work::default());
    }
}

fn count_work(log: Res<IssueLog>, machine: Res<Machine>, mut slots: Query<&mut Work>) {
    for event in log.events() {
        if let Some(warp) = machine.warp(event.sm, event.slot)
            && let Ok(mut work) = slots.get_mut(warp)
        {
            work.0 += 1;
        }
    }
}

/// The work of the busiest slot over that of the average one in use.
fn report_imbalance(mut slots: Query<&mut Work>, mut metrics: ResMut<CustomMetrics>) {
    let used: Vec<u64> = slots.iter().map(|work| work.0).filter(|&work| work > 0).collect();
    let most = used.iter().max().unwrap_or(&0) * used.len() as u64;
    metrics.add_ratio("slot_imbalance", most as f64, used.iter().sum::<u64>() as f64);
    slots.iter_mut().for_each(|mut work| work.0 = 0);
}

fn plugin(app: &mut App) {
    app.add_metric("slot_imbalance")
        .add_systems(Startup, equip_warps)
        .add_systems(Step, count_work.in_set(Stage::Observe))
        .add_systems(LaunchEnd, report_imbalance);
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
