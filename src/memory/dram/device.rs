//! The memory behind a channel: a data bus, and banks that each have one row open.

use crate::config::GpuConfig;
use crate::engine::{Server, Ticks};
use crate::memory::line::SECTOR_BYTES;
use crate::memory::map::RowAddress;
use crate::memory::spread::scramble;

#[derive(Clone, Copy, Debug)]
pub struct Activation {
    pub row: u32,
    /// When the row is open.
    pub open: Ticks,
    /// The bus time that it has been charged, until a second request shows that a burst hides it.
    pub charged: Ticks,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bank {
    /// The row opened last.
    pub latest: Option<Activation>,
    /// The row before it, and when it closes.
    pub earlier: Option<(Activation, Ticks)>,
    /// When another row may be activated.
    pub free: Ticks,
    /// When its latest refresh ends.
    refreshed: Ticks,
    next_refresh: Ticks,
}

impl Bank {
    /// When `row` is open, if it needs no activation for a request at `now`.
    #[inline]
    pub fn opening_of(&self, row: u32, now: Ticks) -> Option<Ticks> {
        let latest = self.latest.filter(|latest| latest.row == row && now < self.next_refresh)?;
        Some(now.max(latest.open))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub sector: Ticks,
    pub latency: Ticks,
    pub activate: Ticks,
    row_cycle: Ticks,
    activate_interval: Ticks,
    pub refresh: Ticks,
    refresh_interval: Ticks,
    pub turnaround: Ticks,
    pub row_miss: Ticks,
}

#[derive(Debug, Default)]
pub struct Device {
    pub bus: Server,
    pub activations: Server,
    pub banks: Vec<Bank>,
    /// Whether the bus last carried a read.
    pub is_reading: bool,
    pub timing: Timing,
    /// How long the bus has worked in this launch.
    pub busy: Ticks,
    /// The requests of this launch that found their row open, and those that had to open it.
    pub row_hits: u64,
    pub row_misses: u64,
}

impl Device {
    pub fn new(config: &GpuConfig, channel: u32) -> Self {
        let ticks = |nanoseconds| Ticks::in_cycles(config.cycles_in(nanoseconds));
        let gbps = config.dram_sustained_gbps() / f64::from(config.dram_channels);
        let timing = Timing {
            // Rounded up, so that the peak is never passed.
            sector: ticks(f64::from(SECTOR_BYTES) / gbps) + Ticks::ONE,
            latency: ticks(config.dram_latency_ns),
            activate: ticks(config.dram_activate_ns),
            row_cycle: ticks(config.dram_row_cycle_ns),
            activate_interval: ticks(config.dram_activate_interval_ns),
            refresh: ticks(config.dram_refresh_ns),
            refresh_interval: ticks(config.dram_refresh_interval_ns),
            turnaround: ticks(config.dram_turnaround_ns),
            row_miss: ticks(config.dram_row_miss_ns),
        };
        // Banks take turns to refresh, in an order that a stream cannot fall into step with.
        let mut turns: Vec<u32> = (0..config.dram_banks).collect();
        turns.sort_by_key(|bank| scramble(channel * config.dram_banks + bank + 1));
        let bank = |turn| Bank {
            next_refresh: timing.refresh_interval * turn / config.dram_banks,
            ..Bank::default()
        };
        Self { banks: turns.into_iter().map(bank).collect(), timing, ..Self::default() }
    }

    /// A bank as it is at `now`, after any refresh that has fallen due.
    #[inline]
    pub fn bank_at(&mut self, now: Ticks, bank: u32) -> &Bank {
        let Timing { refresh, refresh_interval, .. } = self.timing;
        let bank = &mut self.banks[bank as usize];
        if now >= bank.next_refresh {
            let due = now - (now - bank.next_refresh) % refresh_interval;
            let free = bank.free.max(due) + refresh;
            *bank = Bank {
                latest: None,
                earlier: None,
                free,
                refreshed: free,
                next_refresh: due + refresh_interval,
            };
        }
        bank
    }

    /// Starts every refresh that has fallen due, and says when one next starts or ends.
    pub fn refresh_all(&mut self, now: Ticks) -> Ticks {
        let banks = self.banks.len() as u32;
        let next_change = |bank| {
            let bank = self.bank_at(now, bank);
            if bank.refreshed > now {
                bank.refreshed.min(bank.next_refresh)
            } else {
                bank.next_refresh
            }
        };
        (0..banks).map(next_change).min().unwrap_or(now)
    }

    pub fn is_refreshing(&self, bank: u32, now: Ticks) -> bool {
        self.banks[bank as usize].refreshed > now
    }

    /// Opens a row as soon after `now` as its bank allows, and says when it is open.
    #[inline]
    pub fn activate(&mut self, now: Ticks, address: RowAddress) -> Ticks {
        self.row_misses += 1;
        let bank = &mut self.banks[address.bank as usize];
        let start = self.activations.reserve(now, self.timing.activate_interval).max(bank.free);
        let open = start + self.timing.activate;
        // Under load a row stays open until the bus has carried its data.
        let closes = start.max(self.bus.free);
        bank.earlier = bank.latest.map(|latest| (latest, closes));
        bank.latest = Some(Activation { row: address.row, open, charged: self.timing.row_miss });
        bank.free = start + self.timing.row_cycle;
        open
    }

    /// The bus time lost in turning to write and back, if a write must turn it.
    #[inline]
    pub fn turn_to_write(&mut self) -> Ticks {
        let was_reading = std::mem::take(&mut self.is_reading);
        if was_reading { self.timing.turnaround } else { Ticks::ZERO }
    }

    /// Takes the bus, and says from when.
    #[inline]
    pub fn transfer(&mut self, ready: Ticks, duration: Ticks) -> Ticks {
        self.busy += duration;
        self.bus.reserve(ready, duration)
    }
}
