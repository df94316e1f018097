//! DRAM channels. Each books a request as it arrives, or queues it for a policy to pick.

mod device;
mod queue;
mod reservation;

use bevy_ecs::prelude::*;

use device::Device;
use queue::Queue;
pub(super) use queue::{Completion, TransferId};
pub use queue::{DramQueue, DramRequest, DramScheduler};
use reservation::Reservations;

use super::line::SECTOR_BYTES;
use super::map::RowAddress;
use crate::config::GpuConfig;
use crate::engine::{Agenda, Clock, Halt, Machine, NEVER, Part, PartQuery, Ticks};
use crate::exec::Failure;
use crate::memory::MemorySystem;
use crate::stats::Counters;

/// A DRAM channel, part of the memory system: a controller, a bus and banks.
#[derive(Component)]
pub struct DramChannel {
    device: Device,
    reservations: Reservations,
    read_sectors: u64,
    written_sectors: u64,
    /// The writes that were still waiting when the last launch ended, which count in the next.
    pub(super) unwritten_sectors: u64,
    number: u32,
    policy: Option<Box<dyn DramScheduler>>,
    queue: Queue,
}

impl DramChannel {
    /// Its number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What L2 has asked it for in this launch.
    pub fn read_bytes(&self) -> u64 {
        self.read_sectors * u64::from(SECTOR_BYTES)
    }

    /// What L2 has written back to it in this launch.
    pub fn written_bytes(&self) -> u64 {
        self.written_sectors * u64::from(SECTOR_BYTES)
    }

    /// How long its bus has worked in this launch.
    pub fn busy_cycles(&self) -> f64 {
        self.device.busy.as_cycles()
    }

    /// The requests that its scheduler has yet to pick. Under `reservation` there are none.
    pub fn queued_requests(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn new(number: u32, policy: Option<Box<dyn DramScheduler>>) -> Self {
        Self {
            device: Device::default(),
            reservations: Reservations::default(),
            read_sectors: 0,
            written_sectors: 0,
            unwritten_sectors: 0,
            number,
            policy,
            queue: Queue::default(),
        }
    }

    pub(super) fn has_queue(&self) -> bool {
        self.policy.is_some()
    }

    pub(super) fn empty(&mut self, config: &GpuConfig) {
        self.device = Device::new(config, self.number);
        self.reservations = Reservations::new(config, &self.device);
        self.queue = Queue::new(config);
        self.unwritten_sectors = 0;
    }

    pub(super) fn start_launch(&mut self) {
        self.device.busy = Ticks::ZERO;
        self.device.row_hits = 0;
        self.device.row_misses = 0;
        self.read_sectors = 0;
        self.written_sectors = self.unwritten_sectors;
        self.policy.iter_mut().for_each(|policy| policy.launch_started());
    }

    pub(super) fn end_launch(&mut self, end: Ticks) {
        let booked = self.reservations.unwritten_sectors(end);
        self.unwritten_sectors = u64::from(booked) + self.queue.unwritten_sectors();
        self.written_sectors -= self.unwritten_sectors;
    }

    pub(super) fn count_rows(&self, counters: &mut Counters) {
        counters.dram_row_hits += self.device.row_hits;
        counters.dram_activations += self.device.row_misses;
    }

    /// When the data of a read that arrives `now` are in L2.
    #[inline]
    pub(super) fn book_read(&mut self, now: Ticks, address: RowAddress, sectors: u32) -> Ticks {
        self.read_sectors += u64::from(sectors);
        Reservations::read(&mut self.device, now, address, sectors)
    }

    /// When there was room for a write that arrives `now`.
    #[inline]
    pub(super) fn book_write(&mut self, now: Ticks, address: RowAddress, sectors: u32) -> Ticks {
        self.written_sectors += u64::from(sectors);
        self.reservations.write(&mut self.device, now, address, sectors)
    }

    /// Books the read of the sectors that a line to be written back holds only in part.
    pub(super) fn book_completing_read(&mut self, now: Ticks, address: RowAddress, sectors: u32) {
        self.read_sectors += u64::from(sectors);
        self.reservations.complete(&mut self.device, now, address, sectors);
    }

    pub(super) fn enqueue(&mut self, mut request: DramRequest, transfer: TransferId) {
        let total =
            if request.is_write { &mut self.written_sectors } else { &mut self.read_sectors };
        *total += u64::from(request.sectors);
        request.transfer = transfer;
        self.queue.waiting.push_back(request);
    }
}

impl Part for DramChannel {
    fn placeholder() -> Self {
        Self::new(0, None)
    }
}

/// What the channels' queues have served in this step. It is there only if they have queues.
#[derive(Resource, Default)]
pub(super) struct Completions(pub Vec<Completion>);

/// Runs each channel's queue to the end of the window.
pub(super) fn serve_dram(
    mut completions: ResMut<Completions>,
    clock: Res<Clock>,
    machine: Res<Machine>,
    memory: Query<Entity, With<MemorySystem>>,
    mut channels: PartQuery<DramChannel>,
    mut agenda: ResMut<Agenda>,
    mut halt: ResMut<Halt>,
) {
    let Ok(owner) = memory.single() else { return };
    let Some(mut channels) = channels.lend_of(owner) else { return };
    agenda.next_dram = NEVER;
    for DramChannel { device, number, policy, queue, .. } in channels.all() {
        let Some(policy) = policy.as_deref_mut() else { continue };
        let end = Ticks::at(clock.end);
        if let Err(what) = queue.serve_until(end, *number, device, policy, &mut completions.0) {
            halt.with(*Failure::bad_answer(&machine.config, "dram.scheduler", &what));
        }
        agenda.next_dram =
            agenda.next_dram.min(queue.next_pick(device).map_or(NEVER, Ticks::cycle));
    }
}
