//! The device's `printf` buffer: circular, and formatted by the host after the kernel.

use std::collections::VecDeque;

use super::printf::Record;

#[derive(Clone, Debug, Default)]
pub struct Output {
    records: VecDeque<Record>,
    bytes: u64,
    lost: u64,
}

impl Output {
    pub(super) fn push(&mut self, record: Record, capacity: u64) {
        self.bytes += record.bytes();
        self.records.push_back(record);
        while self.bytes > capacity
            && let Some(oldest) = self.records.pop_front()
        {
            self.bytes -= oldest.bytes();
            self.lost += 1;
        }
    }

    /// Empties the buffer into `text`, and says how many calls were overwritten.
    pub fn drain_into(&mut self, text: &mut Vec<u8>) -> u64 {
        let Self { records, lost, .. } = std::mem::take(self);
        records.iter().for_each(|record| record.format_into(text));
        lost
    }
}
