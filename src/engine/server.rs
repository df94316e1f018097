//! Finite bandwidth: a resource that serves its work in order.

use super::Ticks;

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
