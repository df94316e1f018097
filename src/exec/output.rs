//! `printf` in a kernel. Its buffer is circular, and formatted by the host after the launch.

use std::collections::VecDeque;

use super::printf::Record;
use super::{Context, Effect, LaneMask, Outcome, WarpState, lanes_of};
use crate::program::Call;

#[derive(Clone, Debug, Default)]
pub struct Output {
    records: VecDeque<Record>,
    bytes: u64,
    lost: u64,
}

impl Output {
    fn push(&mut self, record: Record, capacity: u64) {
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

impl WarpState<'_> {
    pub(super) fn print(
        &mut self,
        call: &Call,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let capacity = u64::from(cx.code.config.printf_buffer_kib) * 1024;
        for lane in lanes_of(lanes) {
            let [format, arguments] = [0, 1].map(|index| self.argument(call, index, lane, cx.code));
            let record =
                Record::capture(format, arguments, &mut |at| self.read_byte(at, lane, cx))?;
            let returned = record.as_ref().map_or(u32::MAX, Record::argument_count);
            if let Some(record) = record {
                cx.device.whole().output.push(record, capacity);
            }
            self.give_result(call, returned.into(), lane, cx.code);
        }
        self.advance(cx)?;
        Ok(Effect::Printed)
    }
}
