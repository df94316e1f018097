//! What is kept beside a block's shared memory.

use super::history::History;
use super::knowledge::Time;
use super::order::Order;
use super::record::Agent;
use super::runs::LINE_BYTES;

#[derive(Default)]
pub struct SharedLine {
    pub history: History,
    /// A bit for each byte.
    pub written: u128,
    swept_at: Time,
}

/// Of one block. It is only as long as has been touched.
#[derive(Default)]
pub struct SharedShadow(Vec<SharedLine>);

impl SharedShadow {
    #[inline]
    pub fn line(&mut self, offset: u64) -> &mut SharedLine {
        let number = (offset / LINE_BYTES) as usize;
        if self.0.len() <= number {
            self.0.resize_with(number + 1, SharedLine::default);
        }
        &mut self.0[number]
    }

    /// For a new block. The lines keep their room.
    pub fn clear(&mut self) {
        for line in &mut self.0 {
            line.history.clear();
            line.written = 0;
        }
    }
}

impl SharedLine {
    /// Forgets what the last barrier of the only block that can reach it has put behind.
    #[inline]
    pub fn sweep(&mut self, order: &Order) {
        if self.swept_at < order.floor(0) {
            self.swept_at = order.floor(0);
            self.history.retain(|old| old.agent != Agent::Thread && !order.is_behind(0, old));
        }
    }
}
