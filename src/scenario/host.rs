//! Keeps the points that run at once within the host's memory.

use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::engine::locked;
use crate::gpu::{Failure, FailureKind};

/// A generous allowance for a simulated GPU, beyond its buffers and local memory.
const DEVICE_BYTES: u64 = 128 << 20;

/// What this process may use.
struct Memory {
    total: u64,
    available: u64,
}

static MEMORY: LazyLock<Memory> = LazyLock::new(|| {
    let Ok(mut system) = System::new() else {
        return Memory { total: u64::MAX, available: u64::MAX };
    };
    system.refresh_memory();
    let limit = [group_limit(&mut system), address_room()].into_iter().flatten();
    let limit = limit.min().unwrap_or(u64::MAX);
    Memory {
        total: (system.total_memory() + system.total_swap()).min(limit),
        available: system.available_memory().min(limit),
    }
});

/// The tightest limit on this process's control groups, which is how Slurm and containers set one.
fn group_limit(system: &mut System) -> Option<u64> {
    let own = sysinfo::get_current_pid().ok()?;
    let only = ProcessesToUpdate::Some(&[own]);
    let nothing = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(only, false, nothing.without_tasks());
    Some(system.process(own)?.cgroup_limits()?.total_memory)
}

/// What `ulimit -v` and `-d` leave. They count what the allocator reserves and never fills, which
/// is taken to be half.
#[cfg(unix)]
fn address_room() -> Option<u64> {
    let limits = [rlimit::Resource::AS, rlimit::Resource::DATA].map(|limit| limit.get_soft().ok());
    Some(limits.into_iter().flatten().min()? / 2)
}

#[cfg(not(unix))]
fn address_room() -> Option<u64> {
    None
}

/// Refuses to fill more than the host can hold, which would end the whole sweep.
pub fn check_memory(filled_bytes: u64) -> Result<(), Failure> {
    if filled_bytes < DEVICE_BYTES || filled_bytes < MEMORY.total {
        return Ok(());
    }
    let message = format!("{} MiB of buffers do not fit this host's memory", filled_bytes >> 20);
    Err(Failure::new(FailureKind::Invalid, message))
}

/// What is left for local memory beside the buffers; `None` if it needs too little to matter.
pub fn stack_room(most_stack_bytes: u64, filled_bytes: u64) -> Option<u64> {
    (most_stack_bytes >= DEVICE_BYTES)
        .then(|| usable(MEMORY.available).saturating_sub(filled_bytes + DEVICE_BYTES))
}

/// Leaves some to the allocator and to other programs.
fn usable(bytes: u64) -> u64 {
    bytes / 10 * 8
}

/// Makes a point wait until others have freed the memory that it needs.
pub struct Budget {
    capacity: u64,
    in_use: Mutex<u64>,
    freed: Condvar,
}

/// Gives its memory back when dropped.
pub struct Lease<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn for_jobs(jobs: usize) -> Self {
        Self::new(if jobs > 1 { usable(MEMORY.available) } else { u64::MAX })
    }

    fn new(capacity: u64) -> Self {
        Self { capacity, in_use: Mutex::new(0), freed: Condvar::new() }
    }

    /// A point that needs more than the whole budget runs alone.
    pub fn lease(&self, bytes: u64) -> Lease<'_> {
        let bytes = bytes.saturating_add(DEVICE_BYTES).min(self.capacity);
        let waited =
            self.freed.wait_while(locked(&self.in_use), |used| bytes > self.capacity - *used);
        *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
        Lease { budget: self, bytes }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        *locked(&self.budget.in_use) -= self.bytes;
        self.budget.freed.notify_all();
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
