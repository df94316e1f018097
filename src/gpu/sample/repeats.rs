//! Remembers launches that come again, so that not all of them need be timed.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use crate::exec::Compiled;
use crate::gpu::{Kernel, Launch};
use crate::stats::{Counters, Stats};

/// Beyond this many different launches, all are forgotten.
const MOST_REMEMBERED: usize = 4096;
/// Repeats are timed until they have had this many instructions together.
const FEW_INSTRUCTIONS: u64 = 1_000_000;
/// How far the work of a repeat may be from that of the one whose figures it gets.
const TOLERANCE: f64 = 0.01;

#[derive(Default)]
pub struct Repeats {
    /// By the digests of the launch before, which has left L2 as it is, and of the launch itself.
    histories: HashMap<(Option<u64>, u64), History>,
    previous: Option<u64>,
}

pub struct History {
    /// Keeps its address from being another kernel's.
    _kernel: Arc<Compiled>,
    launches: u64,
    timed_instructions: u64,
    /// Of the last that was timed.
    latest: Option<Stats>,
    /// How far its cycles were from those of the one before.
    drift: Option<u64>,
}

impl Repeats {
    pub fn note_flush(&mut self) {
        self.previous = None;
    }

    pub fn history_of(&mut self, kernel: &Kernel, launch: &Launch) -> &mut History {
        let digest = FixedState::default().hash_one((Arc::as_ptr(&kernel.compiled), launch));
        let key = (self.previous.replace(digest), digest);
        if self.histories.len() >= MOST_REMEMBERED && !self.histories.contains_key(&key) {
            self.histories.clear();
        }
        self.histories.entry(key).or_insert_with(|| History {
            _kernel: Arc::clone(&kernel.compiled),
            launches: 0,
            timed_instructions: 0,
            latest: None,
            drift: None,
        })
    }
}

impl History {
    /// Counts a launch, and gives the figures that may stand for it. The 1st, 2nd, 4th and so on
    /// have none.
    pub fn next_repeat(&mut self) -> Option<Stats> {
        self.launches += 1;
        if self.launches.is_power_of_two() || self.timed_instructions < FEW_INSTRUCTIONS {
            return None;
        }
        let mut stats = self.latest.clone()?;
        stats.timed.error_cycles += self.drift? as f64;
        Some(stats)
    }

    pub fn remember(&mut self, stats: &Stats) {
        self.timed_instructions += stats.counters.warp_instructions;
        let alike = self.latest.take().filter(|it| is_same_work(&it.counters, &stats.counters));
        self.drift = alike.map(|earlier| earlier.timed.cycles.abs_diff(stats.timed.cycles));
        self.latest = Some(stats.clone());
    }
}

pub fn is_same_work(a: &Counters, b: &Counters) -> bool {
    let is_near = |a: u64, b: u64| a.abs_diff(b) as f64 <= TOLERANCE * a as f64;
    is_near(a.warp_instructions, b.warp_instructions)
        && is_near(a.thread_instructions, b.thread_instructions)
        && is_near(a.global_sectors(), b.global_sectors())
}
