//! `gpu.dram.scheduler = "reservation"`: each request books its time as it arrives, so its reply is
//! known at once.
//!
//! The bus and the banks are booked apart, so a request that waits for its bank holds up no other,
//! and one for a row that is still open joins it ahead of the row queued behind.

use super::device::Device;
use crate::config::GpuConfig;
use crate::engine::Ticks;
use crate::memory::line::{LINE_BYTES, SECTOR_BYTES};
use crate::memory::map::RowAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    address: RowAddress,
    sectors: u32,
}

#[derive(Debug, Default)]
pub struct Reservations {
    writes: Vec<Write>,
    write_batch: usize,
    /// When the bus has carried the last batch.
    batch_ends: Ticks,
    /// The writes that the bus carries in that turn, and the most that it may.
    writes_in_turn: usize,
    most_writes_in_turn: usize,
    /// When the last batch of writes has reached its banks.
    written: Ticks,
    /// The backlog that fills the queue.
    full_queue: Ticks,
}

impl Reservations {
    pub fn new(config: &GpuConfig, device: &Device) -> Self {
        Self {
            write_batch: config.dram_write_batch as usize,
            most_writes_in_turn: config.dram_queue as usize,
            full_queue: device.timing.sector * (config.dram_queue * (LINE_BYTES / SECTOR_BYTES)),
            ..Self::default()
        }
    }

    /// When the data of a read that arrives `now` are in L2.
    #[inline]
    pub fn read(device: &mut Device, now: Ticks, address: RowAddress, sectors: u32) -> Ticks {
        device.is_reading = true;
        let open = open_row(device, now, address);
        let carried = device.transfer(now, device.timing.sector * sectors);
        open.max(carried) + device.timing.latency
    }

    /// Buffers a write, and says when there was room for it.
    #[inline]
    pub fn write(
        &mut self,
        device: &mut Device,
        now: Ticks,
        address: RowAddress,
        sectors: u32,
    ) -> Ticks {
        let room = self.room(device);
        self.writes.push(Write { address, sectors });
        if self.writes.len() >= self.write_batch {
            self.writes.sort_unstable();
            let mut duration = self.turn_for_batch(device, now);
            for Write { address, sectors } in self.writes.drain(..) {
                let open = open_row(device, now, address);
                self.written = self.written.max(open.saturating_sub(device.timing.refresh));
                duration += device.timing.sector * sectors;
            }
            self.batch_ends = device.transfer(now, duration) + duration;
        }
        room
    }

    /// The bus time that the gathered writes lose. If the last batch is still waiting they join
    /// its turn, so a busy channel turns less often.
    fn turn_for_batch(&mut self, device: &mut Device, now: Ticks) -> Ticks {
        let turn = device.turn_to_write();
        self.writes_in_turn += self.writes.len();
        if now < self.batch_ends && self.writes_in_turn <= self.most_writes_in_turn {
            return Ticks::ZERO;
        }
        self.writes_in_turn = self.writes.len();
        turn
    }

    /// When the queue next has room.
    #[inline]
    pub fn room(&self, device: &Device) -> Ticks {
        let backlog_ends = device.bus.free.max(device.activations.free).max(self.written);
        backlog_ends.saturating_sub(self.full_queue)
    }
}

/// When the row is open for a request that arrives `now`.
#[inline]
fn open_row(device: &mut Device, now: Ticks, address: RowAddress) -> Ticks {
    let bank = device.bank_at(now, address.bank);
    match (bank.opening_of(address.row, now), bank.earlier) {
        (Some(open), _) => open,
        (_, Some((earlier, closes))) if earlier.row == address.row && now < closes => {
            now.max(earlier.open)
        }
        _ => device.activate(now, address),
    }
}
