//! Accesses that order threads across SMs: atomics, and volatile or scoped loads and stores.
//!
//! Under the timing model their addresses are checked at issue, but they take effect on their way to
//! L2, in order of cycle over all SMs, and their results land with the reply.

use std::collections::VecDeque;
use std::ops::Range;

use slab::Slab;

use super::transfer::{Elements, transfer};
use crate::exec::{Code, Device, LaneMask, WarpState, lanes_of};
use crate::program::{Access, Op, Pc};

/// The global lanes of one instruction.
#[derive(Clone, Debug)]
pub(super) struct OrderedAccess {
    pc: Pc,
    lanes: LaneMask,
    /// For each lane, its address and then its operands, which its results replace.
    records: Vec<u64>,
    values_per_lane: usize,
    extent: Range<u64>,
    has_taken_effect: bool,
}

const NOWHERE: Range<u64> = Range { start: u64::MAX, end: 0 };

fn hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl OrderedAccess {
    pub fn new(pc: Pc, lanes: LaneMask, values_per_lane: usize) -> Self {
        Self {
            pc,
            lanes: 0,
            records: Vec::with_capacity(lanes.count_ones() as usize * (1 + values_per_lane)),
            values_per_lane,
            extent: NOWHERE,
            has_taken_effect: false,
        }
    }

    pub fn add_lane(&mut self, lane: usize, bytes: Range<u64>, operands: &Elements) {
        self.lanes |= 1 << lane;
        self.records.push(bytes.start);
        self.records.extend(operands.iter().take(self.values_per_lane));
        self.extent = hull(&self.extent, &bytes);
    }

    pub fn lanes(&self) -> LaneMask {
        self.lanes
    }

    fn op<'a>(&self, code: &'a Code) -> (&'a Op, &'a Access) {
        match &code.kernel.program.insts[self.pc as usize].op {
            op @ (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) => (op, access),
            _ => unreachable!("only loads, stores and atomics are ordered"),
        }
    }

    fn take_effect(&mut self, code: &Code, device: &mut Device) {
        if std::mem::replace(&mut self.has_taken_effect, true) {
            return;
        }
        let (op, access) = self.op(code);
        for record in self.records.chunks_exact_mut(1 + self.values_per_lane) {
            let [address, values @ ..] = record else { continue };
            let length = access.bytes().into();
            device.note_write(*address, length);
            let operands = std::array::from_fn(|index| values.get(index).copied().unwrap_or(0));
            if let Some((bytes, _)) = device.span(*address, length) {
                let found = transfer(op, access, bytes, &operands, true);
                values.iter_mut().zip(found).for_each(|(value, found)| *value = found);
            }
        }
    }
}

/// One SM's ordered accesses, from their issue to their reply.
#[derive(Clone, Debug)]
pub struct OrderedAccesses {
    in_flight: Slab<OrderedAccess>,
    /// Those that have not left the SM, in order of issue.
    queued: VecDeque<usize>,
    /// Holds every byte on which those have yet to take effect.
    extent: Range<u64>,
}

impl Default for OrderedAccesses {
    fn default() -> Self {
        Self { in_flight: Slab::new(), queued: VecDeque::new(), extent: NOWHERE }
    }
}

impl OrderedAccesses {
    /// Gives the number that it is known by.
    pub(super) fn issue(&mut self, access: OrderedAccess) -> u32 {
        self.extent = hull(&self.extent, &access.extent);
        let number = self.in_flight.insert(access);
        self.queued.push_back(number);
        number as u32
    }

    #[inline]
    pub(super) fn are_settled(&self) -> bool {
        self.extent.is_empty()
    }

    /// A plain access to `bytes` takes effect at issue. What it would overtake there goes first.
    pub(super) fn settle(&mut self, bytes: &Range<u64>, code: &Code, device: &mut Device) {
        if !overlap(&self.extent, bytes) {
            return;
        }
        let is_overtaken = |&number: &usize| overlap(&self.in_flight[number].extent, bytes);
        let count = self.queued.iter().rposition(is_overtaken).map_or(0, |last| last + 1);
        for &number in self.queued.range(..count) {
            self.in_flight[number].take_effect(code, device);
        }
        if count == self.queued.len() {
            self.extent = NOWHERE;
        }
    }

    /// The oldest leaves the SM. With no results to land, that is the end of it.
    pub fn depart(&mut self, code: &Code, device: &mut Device) {
        if let Some(number) = self.queued.pop_front() {
            let access = &mut self.in_flight[number];
            access.take_effect(code, device);
            if code.kernel.program.insts[access.pc as usize].results.is_empty() {
                self.in_flight.remove(number);
            }
        }
        if self.queued.is_empty() {
            self.extent = NOWHERE;
        }
    }

    /// Gives an access's results to its warp.
    pub fn land(&mut self, number: u32, warp: &mut WarpState<'_>, code: &Code) {
        let landed = self.in_flight.remove(number as usize);
        let Some(operation) = code.operation(landed.pc) else { return };
        let (_, access) = landed.op(code);
        let records = landed.records.chunks_exact(1 + landed.values_per_lane);
        for (lane, record) in lanes_of(landed.lanes).zip(records) {
            warp.receive(operation, access, lane, record[0], &record[1..]);
        }
    }

    /// A copy in which all have taken effect; `None` if that would change memory.
    pub fn without_progress(&self, code: &Code, device: &mut Device) -> Option<Self> {
        let mut copy = self.clone();
        device.journal = Some(Vec::new());
        copy.settle(&(0..u64::MAX), code, device);
        let has_changed = device.undo();
        device.journal = None;
        (!has_changed).then_some(copy)
    }
}
