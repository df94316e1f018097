//! A memory controller with a real queue, from which a policy picks.
//!
//! The bus carries data in the order of the picks. The next is picked one activation ahead of the
//! bus coming free, so that opening a row in an idle bank costs the bus nothing.

use std::collections::VecDeque;

use super::device::{Bank, Device};
use crate::engine::{Cycle, Ticks};
use crate::memory::Request;
use crate::memory::line::count_sectors;
use crate::memory::map::RowAddress;

/// Picks the request that one DRAM channel serves next. Chosen by `gpu.dram.scheduler`.
pub trait DramScheduler: Send + Sync {
    /// Answers with an index into `queue.requests`, which is never empty.
    fn pick(&mut self, queue: &DramQueue<'_>) -> usize;

    /// A launch is about to start. Write-backs of the last may still be queued.
    fn launch_started(&mut self) {}
}

/// A read or a write-back of one line, waiting for its channel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DramRequest {
    /// Its bank in the channel.
    pub bank: u32,
    /// Its row in the bank.
    pub row: u32,
    /// How many sectors it moves.
    pub sectors: u32,
    /// Whether it writes a dirty line back.
    pub is_write: bool,
    /// The request that missed in L2, or evicted the line. Its cycle is when this one arrived.
    pub cause: Request,
    pub(super) transfer: TransferId,
}

impl DramRequest {
    pub(in crate::memory) fn read(address: RowAddress, sectors: u8, cause: &Request) -> Self {
        let RowAddress { bank, row } = address;
        Self {
            bank,
            row,
            sectors: count_sectors(sectors),
            is_write: false,
            cause: *cause,
            transfer: 0,
        }
    }

    pub(in crate::memory) fn write(address: RowAddress, sectors: u8, cause: &Request) -> Self {
        Self { is_write: true, ..Self::read(address, sectors, cause) }
    }

    fn arrival(&self) -> Ticks {
        Ticks::at(self.cause.cycle)
    }
}

/// One channel at the moment of a pick.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DramQueue<'a> {
    /// The cycle of the pick.
    pub cycle: Cycle,
    /// The channel's number.
    pub channel: u32,
    /// The oldest `gpu.dram.queue` requests, oldest first. The rest wait in L2.
    pub requests: &'a [DramRequest],
    now: Ticks,
    banks: &'a [Bank],
}

impl DramQueue<'_> {
    /// Whether the request's row is open, or opening.
    pub fn is_row_hit(&self, request: &DramRequest) -> bool {
        let bank = self.banks.get(request.bank as usize);
        bank.is_some_and(|bank| bank.opening_of(request.row, self.now).is_some())
    }

    /// Whether the request's bank could open another row now.
    pub fn is_bank_free(&self, request: &DramRequest) -> bool {
        self.banks.get(request.bank as usize).is_some_and(|bank| bank.free <= self.now)
    }
}

/// The number by which L2 knows a request that it has queued.
pub type TransferId = usize;

/// When a read's data are in L2, or the queue had room for a write.
#[derive(Clone, Copy, Debug)]
pub struct Completion {
    pub transfer: TransferId,
    pub time: Ticks,
}

#[derive(Debug, Default)]
pub struct Queue {
    /// What the policy sees.
    admitted: Vec<DramRequest>,
    capacity: usize,
    /// In order of arrival.
    pub waiting: VecDeque<DramRequest>,
    last_pick: Ticks,
}

impl Queue {
    pub fn new(capacity: u32) -> Self {
        Self { capacity: capacity as usize, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.admitted.len() + self.waiting.len()
    }

    /// When it next picks, if it has any request.
    pub fn next_pick(&self, device: &Device) -> Option<Ticks> {
        let oldest = self.admitted.first().or(self.waiting.front())?;
        let bus_needs_work = device.bus.free.saturating_sub(device.timing.activate);
        Some(bus_needs_work.max(self.last_pick).max(oldest.arrival()))
    }

    /// Makes every pick that falls before `end`. A bad answer ends it, with words for the message.
    pub fn serve_until(
        &mut self,
        end: Ticks,
        channel: u32,
        device: &mut Device,
        policy: &mut dyn DramScheduler,
        completions: &mut Vec<Completion>,
    ) -> Result<(), String> {
        while let Some(now) = self.next_pick(device) {
            self.admit(now, completions);
            if now >= end {
                break;
            }
            let requests = &self.admitted[..];
            // The policy must see the refreshes that have begun.
            requests.iter().for_each(|request| _ = device.bank_at(now, request.bank));
            let queue =
                DramQueue { cycle: now.cycle(), channel, requests, now, banks: &device.banks };
            let index = policy.pick(&queue);
            if index >= requests.len() {
                let last = requests.len() - 1;
                return Err(format!("picked request {index} of a queue that holds 0 to {last}"));
            }
            self.last_pick = now;
            let request = self.admitted.remove(index);
            let carried = serve(device, now, &request);
            if !request.is_write {
                let time = carried + device.timing.latency;
                completions.push(Completion { transfer: request.transfer, time });
            }
        }
        Ok(())
    }

    fn admit(&mut self, now: Ticks, completions: &mut Vec<Completion>) {
        while self.admitted.len() < self.capacity
            && let Some(request) = self.waiting.pop_front_if(|request| request.arrival() <= now)
        {
            if request.is_write {
                let time = request.arrival().max(self.last_pick);
                completions.push(Completion { transfer: request.transfer, time });
            }
            self.admitted.push(request);
        }
    }
}

/// Opens the request's row, and says when the bus starts to carry it.
fn serve(device: &mut Device, now: Ticks, request: &DramRequest) -> Ticks {
    let DramRequest { bank, row, sectors, is_write, .. } = *request;
    let opening = device.bank_at(now, bank).opening_of(row, now);
    let open = opening.unwrap_or_else(|| device.activate(now, RowAddress { bank, row }));
    let turn = if is_write { device.turn_to_write() } else { Ticks::ZERO };
    device.is_reading = !is_write;
    let carried = device.transfer(open, turn + device.timing.sector * sectors);
    // The row cannot close before its data have been read.
    let bank = &mut device.banks[bank as usize];
    bank.free = bank.free.max(carried);
    carried
}
