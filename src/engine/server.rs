//! Finite bandwidth: a resource that serves its work in order.

use super::Cycle;

/// Time in 1/1024 of a cycle, so that rates need not be whole numbers.
pub type Ticks = u64;

const TICK_BITS: u32 = 10;

/// The start of `cycle`.
pub fn ticks_at(cycle: Cycle) -> Ticks {
    cycle << TICK_BITS
}

pub fn ticks_in(cycles: f64) -> Ticks {
    (cycles * f64::from(1 << TICK_BITS)).round() as Ticks
}

/// The cycle in which `ticks` falls.
pub fn cycle_of(ticks: Ticks) -> Cycle {
    ticks >> TICK_BITS
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Server {
    /// When it will have finished all that it has accepted.
    pub free: Ticks,
}

impl Server {
    /// Queues work that arrives at `arrival` and takes `duration`, and says when it starts.
    #[inline]
    pub fn reserve(&mut self, arrival: Ticks, duration: Ticks) -> Ticks {
        let start = self.free.max(arrival);
        self.free = start + duration;
        start
    }
}
