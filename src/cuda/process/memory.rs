//! A program's allocations: where each lies, to kernels and to the caches.

use std::collections::{BTreeMap, VecDeque};

use super::Process;
use crate::config::GpuConfig;
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error};
use crate::exec::{Allocator, BufferId, HOST_PHYSICAL, Mapping, PHYSICAL_ALIGN, range_address};

/// Device memory starts in this range, beyond any address of the host's.
const FIRST_RANGE: usize = 255;
pub(super) const DEVICE_START: u64 = 1 << 48;
/// So many freed ranges stay empty, so that a use after `free` is a fault.
const DEAD_RANGES: usize = 1 << 14;
const MOST_ALLOCATIONS: usize = 1 << 20;
/// Shared memory is mapped from here on, where Linux puts nothing, so that its addresses repeat from run to run.
const SHARED_START: u64 = 1 << 45;
/// The largest that a host's may be.
const PAGE_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
    /// The program's own memory at this address.
    Registered(u64),
}

/// Who may free an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    Module,
    Array,
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub buffer: BufferId,
    pub address: u64,
    pub bytes: u64,
    physical: u64,
    pub kind: Kind,
    pub owner: Owner,
    pub context: Option<u64>,
    /// Of pinned memory, as the program gave them.
    pub flags: u32,
    /// Counted from 1.
    pub number: u64,
}

pub struct Memory {
    /// By address.
    allocations: BTreeMap<u64, Allocation>,
    dram: Allocator,
    host: Allocator,
    pub available: u64,
    /// How many there have been, and how many of them the program has asked for.
    made: u64,
    asked_for: u64,
    next_range: usize,
    /// Their addresses, the oldest first.
    dead_ranges: VecDeque<u64>,
    next_shared: u64,
}

impl Kind {
    /// Whether it is the card's memory, and not the host's.
    pub fn is_on_card(self) -> bool {
        matches!(self, Self::Device | Self::Managed)
    }
}

impl Memory {
    pub(super) fn new(config: &GpuConfig) -> Self {
        let capacity = config.dram_bytes() / PHYSICAL_ALIGN * PHYSICAL_ALIGN;
        Self {
            allocations: BTreeMap::new(),
            dram: Allocator::new(0, capacity),
            host: Allocator::new(HOST_PHYSICAL.start, HOST_PHYSICAL.end - HOST_PHYSICAL.start),
            available: capacity,
            made: 0,
            asked_for: 0,
            next_range: FIRST_RANGE,
            dead_ranges: VecDeque::new(),
            next_shared: SHARED_START,
        }
    }

    /// The one that has the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        let (_, &before) = self.allocations.range(..=address).next_back()?;
        (address - before.address < before.bytes.max(1)).then_some(before)
    }

    pub fn set_flags(&mut self, address: u64, flags: u32) {
        self.allocations.entry(address).and_modify(|allocation| allocation.flags = flags);
    }

    pub fn overlaps(&self, address: u64, bytes: u64) -> bool {
        self.find(address).is_some()
            || self.allocations.range(address..address.saturating_add(bytes)).next().is_some()
    }

    /// A physical address, at the same place in its page as memory that is registered.
    fn reserve(&mut self, kind: Kind, bytes: u64) -> Option<u64> {
        let lead = if let Kind::Registered(address) = kind { address % PHYSICAL_ALIGN } else { 0 };
        let padded = bytes.max(1).checked_add(lead)?.checked_next_multiple_of(PHYSICAL_ALIGN)?;
        if !kind.is_on_card() {
            return Some(self.host.allocate(padded, PHYSICAL_ALIGN)? + lead);
        }
        let physical = self.dram.allocate(padded, PHYSICAL_ALIGN)?;
        self.available -= padded;
        Some(physical)
    }

    fn release(&mut self, kind: Kind, physical: u64) {
        match kind.is_on_card() {
            true => self.available += self.dram.free(physical).unwrap_or(0),
            false => _ = self.host.free(physical - physical % PHYSICAL_ALIGN),
        }
    }

    fn device_address(&mut self) -> u64 {
        if self.dead_ranges.len() > DEAD_RANGES
            && let Some(address) = self.dead_ranges.pop_front()
        {
            return address;
        }
        self.next_range += 1;
        range_address(self.next_range - 1)
    }
}

/// With a page to spare, so that an overrun does not reach the next allocation.
fn mapped_bytes(bytes: u64) -> u64 {
    bytes.next_multiple_of(PAGE_BYTES) + PAGE_BYTES
}

impl Process {
    /// Memory that messages name after this call. Unless it is registered, it holds zeros.
    pub fn allocate(&mut self, kind: Kind, bytes: u64, owner: Owner) -> Answer<Allocation> {
        self.memory.asked_for += 1;
        let name = format!("{} #{}", self.call.name.trim_end_matches("_v2"), self.memory.asked_for);
        self.allocate_named(&name, kind, bytes, owner)
    }

    pub(super) fn allocate_named(
        &mut self,
        name: &str,
        kind: Kind,
        bytes: u64,
        owner: Owner,
    ) -> Answer<Allocation> {
        if self.memory.allocations.len() >= MOST_ALLOCATIONS {
            let why = format!("is beyond the limit of {MOST_ALLOCATIONS} allocations at once");
            return Err(self.refuse(Error::OutOfMemory, &why));
        }
        let physical = self.memory.reserve(kind, bytes).ok_or_else(|| {
            let why = match kind.is_on_card() {
                true => "finds no room on the card; `--set gpu.dram.gib=N` makes it larger",
                false => "is beyond the limit on pinned memory",
            };
            self.refuse(Error::OutOfMemory, why)
        })?;
        let placed = self.place(name, kind, bytes, physical);
        let (buffer, mapping) = placed.inspect_err(|_| self.memory.release(kind, physical))?;
        self.memory.made += 1;
        let allocation = Allocation {
            address: mapping.address,
            context: self.current_context().ok(),
            flags: 0,
            number: self.memory.made,
            buffer,
            bytes,
            physical,
            kind,
            owner,
        };
        self.memory.allocations.insert(mapping.address, allocation);
        // The host's writes to any other kind are not seen.
        if let (Some(sanitizer), Kind::Device, Owner::Program) =
            (&mut self.gpu.sanitizer, kind, owner)
        {
            sanitizer.fresh.add(mapping.address, bytes);
        }
        self.record(Event::Allocated { buffer, name, bytes, mapping });
        Ok(allocation)
    }

    fn place(
        &mut self,
        name: &str,
        kind: Kind,
        bytes: u64,
        physical: u64,
    ) -> Answer<(BufferId, Mapping)> {
        let address = match kind {
            Kind::Device => self.memory.device_address(),
            Kind::Registered(address) => address,
            Kind::Managed | Kind::Pinned => {
                let address = self.host.map(self.memory.next_shared, mapped_bytes(bytes));
                let why = "cannot map so much in the program; check `ulimit -v`, or ask for less";
                let address = address.map_err(|error| self.refuse(error, why))?;
                self.memory.next_shared += mapped_bytes(bytes);
                address
            }
        };
        let mapping = Mapping { address, physical };
        let buffer = self.gpu.device().allocate_at(name, bytes, mapping);
        let buffer =
            buffer.map_err(|why| self.refuse(Error::OutOfMemory, &format!("fails: {why}")))?;
        if kind != Kind::Device {
            self.gpu.device().mirror(buffer);
        }
        Ok((buffer, mapping))
    }

    pub fn free(&mut self, allocation: Allocation) -> Answer {
        let Allocation { buffer, address, bytes, physical, kind, .. } = allocation;
        self.record(Event::Freed(buffer));
        self.memory.allocations.remove(&address);
        self.memory.release(kind, physical);
        self.gpu.device().free(buffer);
        self.gpu.sanitizer.iter_mut().for_each(|sanitizer| sanitizer.fresh.remove(address));
        match kind {
            Kind::Device => self.memory.dead_ranges.push_back(address),
            Kind::Managed | Kind::Pinned => self.host.unmap(address, mapped_bytes(bytes))?,
            Kind::Registered(_) => {}
        }
        Ok(())
    }

    pub(super) fn free_where(&mut self, is_freed: impl Fn(&Allocation) -> bool) -> Answer {
        let freed: Vec<_> = self.memory.allocations.values().copied().filter(is_freed).collect();
        freed.into_iter().try_for_each(|allocation| self.free(allocation))
    }
}
