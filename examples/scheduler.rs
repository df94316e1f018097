//! A warp scheduler of your own, with the whole command line:
//! `cargo run --release --example scheduler -- run scenarios/workloads/spmv.toml --set gpu.scheduler=least_recent`

use warpsim::plugin::{App, Extend, WarpScheduler, Warps};

/// Issues from the ready warp that has waited longest since its last instruction.
struct LeastRecent {
    issues: u64,
    last_issue: [u64; 64],
}

impl WarpScheduler for LeastRecent {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        let ready = warps.oldest_first().filter(|&seat| warps.is_ready(seat));
        let seat = ready.min_by_key(|&seat| self.last_issue[seat])?;
        self.issues += 1;
        self.last_issue[seat] = self.issues;
        Some(seat)
    }
}

fn plugin(app: &mut App) {
    app.add_scheduler("least_recent", |_| LeastRecent { issues: 0, last_issue: [0; 64] });
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
