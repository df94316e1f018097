//! Keeps the points that run at once within the host's memory.

use std::fs;
use std::path::Path;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use super::cache::locked;
use crate::gpu::{Failure, FailureKind};

/// A generous allowance for a simulated GPU, beyond its buffers.
const DEVICE_BYTES: u64 = 128 << 20;

/// What this process may use, as Linux and its control groups report it.
struct Memory {
    total: u64,
    available: u64,
}

fn memory() -> Option<&'static Memory> {
    static MEMORY: OnceLock<Option<Memory>> = OnceLock::new();
    let read = || {
        let table = fs::read_to_string("/proc/meminfo").ok()?;
        let field = |name: &str| {
            let line = table.lines().find_map(|line| line.strip_prefix(name))?;
            Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
        };
        let limit = group_limit().unwrap_or(u64::MAX);
        let total = (field("MemTotal:")? + field("SwapTotal:")?).min(limit);
        Some(Memory { total, available: field("MemAvailable:")?.min(limit) })
    };
    MEMORY.get_or_init(read).as_ref()
}

/// The tightest limit on this process's control groups, which is how Slurm and containers set one.
fn group_limit() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let paths = groups.lines().filter_map(|line| line.splitn(3, ':').nth(2));
    let files = paths.flat_map(|path| Path::new(path).ancestors()).flat_map(|group| {
        let group = group.display();
        [
            format!("/sys/fs/cgroup{group}/memory.max"),
            format!("/sys/fs/cgroup/memory{group}/memory.limit_in_bytes"),
        ]
    });
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

/// Refuses to fill more than the host can hold, which would end the whole sweep.
pub fn check_memory(filled_bytes: u64) -> Result<(), Failure> {
    if filled_bytes < DEVICE_BYTES || memory().is_none_or(|memory| filled_bytes < memory.total) {
        return Ok(());
    }
    let message = format!("{} MiB of buffers do not fit this host's memory", filled_bytes >> 20);
    Err(Failure { kind: FailureKind::Invalid, message })
}

/// Makes a point wait until others have freed the memory that it needs.
pub struct Budget {
    capacity: u64,
    in_use: Mutex<u64>,
    freed: Condvar,
}

/// Gives its memory back when dropped.
pub struct Lease<'a>(&'a Budget, u64);

impl Budget {
    pub fn for_jobs(jobs: usize) -> Self {
        let memory = if jobs > 1 { memory() } else { None };
        Self::new(memory.map_or(u64::MAX, |memory| memory.available / 10 * 8))
    }

    fn new(capacity: u64) -> Self {
        Self { capacity, in_use: Mutex::new(0), freed: Condvar::new() }
    }

    /// A point that needs more than the whole budget runs alone.
    pub fn lease(&self, buffer_bytes: u64) -> Lease<'_> {
        let bytes = buffer_bytes.saturating_add(DEVICE_BYTES).min(self.capacity);
        let waited =
            self.freed.wait_while(locked(&self.in_use), |used| bytes > self.capacity - *used);
        *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
        Lease(self, bytes)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        *locked(&self.0.in_use) -= self.1;
        self.0.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[test]
    fn points_in_parallel_never_hold_more_than_the_budget_and_a_huge_one_runs_alone() {
        let (budget, held) = (Budget::new(4 << 30), AtomicU64::new(0));
        std::thread::scope(|scope| {
            for gib in [1, 1, 1, 2, 2, 3, 9] {
                let (budget, held) = (&budget, &held);
                scope.spawn(move || {
                    for _ in 0..200 {
                        let _lease = budget.lease(gib << 30);
                        let others = held.fetch_add(gib, Ordering::SeqCst);
                        assert!(others == 0 || others + gib <= 4);
                        std::thread::yield_now();
                        held.fetch_sub(gib, Ordering::SeqCst);
                    }
                });
            }
        });
    }
}
