//! A block scheduler of your own:
//! `cargo run --release --example block_scheduler -- run scenarios/workloads/stencil.toml --set gpu.block_scheduler=strips`

use warpsim::plugin::{App, BlockScheduler, Extend, KernelLaunch, Placement, Vacancy};

/// Gives each SM a strip of consecutive blocks, whose data often overlap. An SM that has finished
/// its strip helps with what is left.
struct Strips {
    /// By SM, the next block of its strip.
    next: Vec<u64>,
}

impl BlockScheduler for Strips {
    fn launch_started(&mut self, launch: &KernelLaunch) {
        let length = launch.blocks().div_ceil(self.next.len() as u64);
        for (sm, next) in (0..).zip(&mut self.next) {
            *next = sm * length;
        }
    }

    fn place(&mut self, vacancy: &mut Vacancy<'_>) -> Placement {
        let next = &mut self.next[vacancy.sm as usize];
        let block = if vacancy.waiting.contains(*next) { *next } else { vacancy.waiting.first() };
        *next = block + 1;
        Placement::Start(block)
    }
}

fn plugin(app: &mut App) {
    app.add_block_scheduler("strips", |context| Strips { next: vec![0; context.sms() as usize] });
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
