//! A DRAM channel: a data bus, and banks that each have one row open.
//!
//! The bus and the banks are reserved apart, so a request that waits for its bank holds up no
//! other, and one for a row that is still open joins it ahead of the row queued behind.

use bevy_ecs::prelude::*;

use super::LINE_BYTES;
use super::spread::{scramble, spread};
use super::tags::SECTOR_BYTES;
use crate::config::GpuConfig;
use crate::engine::{Server, Ticks, ticks_in};

/// A row of a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    bank: u32,
    row: u32,
}

pub(super) struct DramMap {
    interleave: u32,
    channels: u32,
    row_lines: u32,
    banks: u32,
}

impl DramMap {
    pub fn new(config: &GpuConfig) -> Self {
        Self {
            interleave: config.dram_interleave_lines,
            channels: config.dram_channels,
            row_lines: config.dram_row_lines,
            banks: config.dram_banks,
        }
    }

    #[inline]
    pub fn channel(&self, line: u32) -> u32 {
        spread(line / self.interleave, self.channels).0
    }

    #[inline]
    pub fn locate(&self, line: u32) -> (u32, Place) {
        let (channel, chunk) = spread(line / self.interleave, self.channels);
        let (bank, row) =
            spread((chunk * self.interleave + line % self.interleave) / self.row_lines, self.banks);
        (channel, Place { bank, row })
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Bank {
    /// The row opened last, and when it is open.
    row: Option<(u32, Ticks)>,
    /// The row before it, when it was open, and when it closes.
    earlier: Option<(u32, Ticks, Ticks)>,
    /// When another row may be activated.
    free: Ticks,
    next_refresh: Ticks,
}

#[derive(Component)]
pub(super) struct DramChannel {
    bus: Server,
    activations: Server,
    banks: Vec<Bank>,
    writes: Vec<(Place, u32)>,
    /// Whether the bus last carried a read.
    reading: bool,
    /// When the last batch of writes has reached its banks.
    written: Ticks,
    write_batch: usize,
    sector: Ticks,
    latency: Ticks,
    activate: Ticks,
    row_cycle: Ticks,
    activate_interval: Ticks,
    refresh: Ticks,
    refresh_interval: Ticks,
    turnaround: Ticks,
    /// The backlog that fills the queue.
    queue: Ticks,
    pub busy: Ticks,
}

impl DramChannel {
    pub fn new(config: &GpuConfig, number: u32) -> Self {
        let ticks = |nanoseconds| ticks_in(config.cycles_in(nanoseconds));
        let gbps = config.dram_gbps * config.dram_efficiency / f64::from(config.dram_channels);
        // Rounded up, so that the peak is never passed.
        let sector = ticks(f64::from(SECTOR_BYTES) / gbps) + 1;
        let refresh_interval = ticks(config.dram_refresh_interval_ns);
        // Banks take turns to refresh, in an order that a stream cannot fall into step with.
        let mut order: Vec<u32> = (0..config.dram_banks).collect();
        order.sort_by_key(|bank| scramble(number * config.dram_banks + bank + 1));
        let bank = |turn: u32| Bank {
            next_refresh: refresh_interval * Ticks::from(turn) / Ticks::from(config.dram_banks),
            ..Bank::default()
        };
        Self {
            bus: Server::default(),
            activations: Server::default(),
            banks: order.into_iter().map(bank).collect(),
            writes: Vec::new(),
            reading: false,
            written: 0,
            write_batch: config.dram_write_batch as usize,
            sector,
            latency: ticks(config.dram_latency_ns),
            activate: ticks(config.dram_activate_ns),
            row_cycle: ticks(config.dram_row_cycle_ns),
            activate_interval: ticks(config.dram_activate_interval_ns),
            refresh: ticks(config.dram_refresh_ns),
            refresh_interval,
            turnaround: ticks(config.dram_turnaround_ns),
            queue: sector * Ticks::from(config.dram_queue * (LINE_BYTES / SECTOR_BYTES)),
            busy: 0,
        }
    }

    /// When the data of a read that arrives `now` are in L2.
    #[inline]
    pub fn read(&mut self, now: Ticks, place: Place, sectors: u32) -> Ticks {
        self.reading = true;
        let open = self.open(now, place);
        open.max(self.transfer(now, self.sector * Ticks::from(sectors))) + self.latency
    }

    /// Buffers a write, and says when there was room for it.
    #[inline]
    pub fn write(&mut self, now: Ticks, place: Place, sectors: u32) -> Ticks {
        let room = self.room();
        self.writes.push((place, sectors));
        if self.writes.len() >= self.write_batch {
            let mut writes = std::mem::take(&mut self.writes);
            writes.sort_unstable();
            let mut duration = if std::mem::take(&mut self.reading) { self.turnaround } else { 0 };
            for (place, sectors) in writes.drain(..) {
                self.written = self.written.max(self.open(now, place).saturating_sub(self.refresh));
                duration += self.sector * Ticks::from(sectors);
            }
            self.transfer(now, duration);
            self.writes = writes;
        }
        room
    }

    /// When the queue next has room.
    #[inline]
    pub fn room(&self) -> Ticks {
        self.bus.free.max(self.activations.free).max(self.written).saturating_sub(self.queue)
    }

    #[inline]
    fn transfer(&mut self, now: Ticks, duration: Ticks) -> Ticks {
        self.busy += duration;
        self.bus.reserve(now, duration)
    }

    /// When the row is open for a request that arrives `now`.
    #[inline]
    fn open(&mut self, now: Ticks, place: Place) -> Ticks {
        let bank = &mut self.banks[place.bank as usize];
        if now >= bank.next_refresh {
            let due = now - (now - bank.next_refresh) % self.refresh_interval;
            let free = bank.free.max(due) + self.refresh;
            *bank =
                Bank { row: None, earlier: None, free, next_refresh: due + self.refresh_interval };
        }
        match (bank.row, bank.earlier) {
            (Some((row, open)), _) if row == place.row => return now.max(open),
            (_, Some((row, open, closes))) if row == place.row && now < closes => {
                return now.max(open);
            }
            _ => {}
        }
        let start = self.activations.reserve(now, self.activate_interval).max(bank.free);
        // Under load a row stays open until the bus has carried its data.
        let closes = start.max(self.bus.free);
        bank.earlier = bank.row.map(|(row, open)| (row, open, closes));
        (bank.row, bank.free) = (Some((place.row, start + self.activate)), start + self.row_cycle);
        start + self.activate
    }
}
