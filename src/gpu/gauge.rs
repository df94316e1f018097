//! How far the running launches have come, for whoever shows progress.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use slab::Slab;

use super::limits::Elapsed;
use crate::engine::locked;
use crate::exec::Code;
use crate::program::plain_name;

/// One launch, as last reported.
#[derive(Clone, Debug)]
pub struct Reading {
    pub kernel: String,
    pub activity: Activity,
    pub began: Instant,
    pub blocks: u64,
    pub finished_blocks: u64,
    pub simulated_ns: f64,
    /// Of its work, as far as that is known.
    pub share_done: Option<f64>,
    /// Whether it is timed whole only because no sample was asked for.
    pub can_be_sampled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Timing,
    /// Timing a part of it, until that is enough.
    Sampling,
    Values,
}

/// A reading for each launch that is running.
#[derive(Clone, Debug, Default)]
pub struct Gauges(Arc<Mutex<Slab<Reading>>>);

impl Gauges {
    /// That of the launch that has run longest.
    pub fn oldest(&self) -> Option<Reading> {
        locked(&self.0).iter().map(|(_, reading)| reading).min_by_key(|it| it.began).cloned()
    }
}

/// One launch's way to report. It is shown from its first report until it is dropped.
pub struct Gauge<'a> {
    gauges: Option<&'a Gauges>,
    key: Option<usize>,
    activity: Activity,
    began: Instant,
    blocks: u64,
    /// How many instructions the launch is thought to have.
    pub expected_instructions: Option<f64>,
    pub can_be_sampled: bool,
    last: Elapsed,
}

impl<'a> Gauge<'a> {
    pub fn new(gauges: Option<&'a Gauges>, activity: Activity, blocks: u64) -> Self {
        Self {
            gauges,
            key: None,
            activity,
            began: Instant::now(),
            blocks,
            expected_instructions: None,
            can_be_sampled: false,
            last: Elapsed::default(),
        }
    }

    pub fn is_watched(&self) -> bool {
        self.gauges.is_some()
    }

    /// Passes on one call in many, since all points share the lock.
    #[inline]
    pub fn report(&mut self, now: Elapsed, code: &Code) {
        const INSTRUCTIONS: u64 = 100_000;
        const CYCLES: u64 = 20_000;
        if now.instructions >= self.last.instructions + INSTRUCTIONS
            || now.cycles >= self.last.cycles + CYCLES
        {
            self.last = now;
            self.publish(code);
        }
    }

    fn publish(&mut self, code: &Code) {
        let Some(gauges) = self.gauges else { return };
        let Elapsed { cycles, instructions, finished_blocks, .. } = self.last;
        let by_blocks = (finished_blocks > 0).then(|| finished_blocks as f64 / self.blocks as f64);
        let by_instructions = self.expected_instructions.map(|all| instructions as f64 / all);
        let mut readings = locked(&gauges.0);
        let key = *self.key.get_or_insert_with(|| {
            readings.insert(Reading {
                kernel: plain_name(&code.kernel.entry.name),
                activity: self.activity,
                began: self.began,
                blocks: self.blocks,
                finished_blocks: 0,
                simulated_ns: 0.0,
                share_done: None,
                can_be_sampled: false,
            })
        });
        let reading = &mut readings[key];
        reading.finished_blocks = finished_blocks;
        reading.can_be_sampled = self.can_be_sampled;
        reading.simulated_ns = code.config.nanoseconds_in(cycles);
        reading.share_done = by_instructions.filter(|&share| share < 1.0).or(by_blocks);
    }
}

impl Drop for Gauge<'_> {
    fn drop(&mut self) {
        if let Some((gauges, key)) = self.gauges.zip(self.key) {
            locked(&gauges.0).remove(key);
        }
    }
}
