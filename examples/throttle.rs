//! A warp scheduler that listens to L1, with a GPU key of its own:
//! `cargo run --release --example throttle -- run scenarios/workloads/kmeans.toml --set gpu.scheduler=throttle --set gpu.throttle.patience=500`

use warpsim::plugin::{
    App, CacheEvent, CacheOutcome, Cycle, Extend, GpuKey, KernelLaunch, Stall, WarpScheduler, Warps,
};

const PATIENCE: GpuKey<u32> = GpuKey::integer("throttle.patience", "cycles", 1..=1_000_000, 1000)
    .meaning("How long L1 must go without thrashing before one more warp may run");

const VICTIM_TAGS: usize = 4096;
const ALL_WARPS: usize = 64;

/// Lets fewer warps run while they miss on lines that L1 has lately evicted, after the
/// cache-conscious scheduling of Rogers et al. (MICRO 2012).
struct Throttle {
    patience: Cycle,
    victim_tags: Vec<Option<u64>>,
    /// How many of the oldest warps may run.
    limit: usize,
    /// When the limit next rises.
    relents_at: Cycle,
}

impl Throttle {
    fn new(patience: Cycle) -> Self {
        Self { patience, victim_tags: vec![None; VICTIM_TAGS], limit: ALL_WARPS, relents_at: 0 }
    }
}

impl WarpScheduler for Throttle {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        *self = Self::new(self.patience);
    }

    fn cache_event(&mut self, event: &mut CacheEvent<'_>, seat: Option<usize>) {
        let tag = &mut self.victim_tags[event.line as usize % VICTIM_TAGS];
        match event.outcome {
            CacheOutcome::Eviction => *tag = Some(event.line),
            CacheOutcome::Miss if seat.is_some() && *tag == Some(event.line) => {
                *tag = None;
                self.limit = (self.limit - 1).max(1);
                self.relents_at = event.request.cycle() + self.patience;
            }
            _ => {}
        }
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        if warps.cycle >= self.relents_at {
            self.limit = (self.limit + 1).min(ALL_WARPS);
            self.relents_at = warps.cycle + self.patience;
        }
        // A warp at a barrier must not keep out those that it waits for.
        let is_at_barrier =
            |seat| warps.warp(seat).is_some_and(|warp| warp.waits_for == Some(Stall::Barrier));
        let mut allowed =
            warps.oldest_first().filter(|&seat| !is_at_barrier(seat)).take(self.limit);
        allowed.find(|&seat| warps.is_ready(seat))
    }

    fn wake_at(&mut self, _warps: &Warps<'_>) -> Option<Cycle> {
        Some(self.relents_at)
    }
}

fn plugin(app: &mut App) {
    app.add_key(PATIENCE);
    app.add_scheduler("throttle", |context| Throttle::new(context.config.value(PATIENCE).into()));
}

fn main() -> std::process::ExitCode {
    warpsim::main(warpsim::Simulator::new().with_plugin(plugin))
}
