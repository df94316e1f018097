//! Divides the host's cores between points and the launches within them. It changes no result.

use std::sync::LazyLock;

use super::host::Budget;
use crate::engine::{Cores, Threads};
use crate::gpu::{Gauges, Options, Simulator};

/// Asked once, as the answer takes several reads of the control group's files.
static HOST_CORES: LazyLock<usize> = LazyLock::new(Cores::of_host);

/// What was asked for.
#[derive(Default)]
pub struct Workforce {
    pub jobs: Option<usize>,
    pub threads: Option<usize>,
    pub gauges: Option<Gauges>,
}

/// What the points of one run share.
pub struct Shift {
    /// How many run at once.
    pub jobs: usize,
    pub budget: Budget,
    threads: Threads,
    gauges: Option<Gauges>,
}

impl Workforce {
    /// For `points` that take turns.
    pub fn shift(&self, points: usize, simulator: &Simulator) -> Shift {
        let by_default = || *HOST_CORES / self.threads.unwrap_or(1);
        self.shift_of_all(self.jobs.unwrap_or_else(by_default).clamp(1, points.max(1)), simulator)
    }

    /// For points that all run at once.
    pub fn shift_of_all(&self, jobs: usize, simulator: &Simulator) -> Shift {
        let threads = match (self.threads, self.jobs) {
            (Some(threads), _) => Threads::Fixed(threads),
            // A plugin may share state between SMs in ways of its own, which threads would race on.
            _ if simulator.has_plugins() => Threads::Fixed(1),
            (None, Some(1)) => Threads::Fixed(1),
            (None, allowed) => {
                let cores = allowed.unwrap_or(usize::MAX).min(*HOST_CORES);
                Threads::ShareOf(Cores::shared_by(jobs, cores))
            }
        };
        Shift { jobs, budget: Budget::for_jobs(jobs), threads, gauges: self.gauges.clone() }
    }
}

impl Shift {
    pub fn equip(&self, options: &mut Options) {
        options.threads = self.threads.clone();
        options.gauges.clone_from(&self.gauges);
    }

    /// One of the jobs has no more to do.
    pub fn leave(&self) {
        if let Threads::ShareOf(cores) = &self.threads {
            cores.leave();
        }
    }
}
