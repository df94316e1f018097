//! An access whose addresses are checked at issue, and which takes effect elsewhere and later.

use std::ops::Range;

use super::transfer::{Elements, transfer};
use crate::exec::extent::{NOWHERE, hull};
use crate::exec::{BlockState, Code, Device, LaneMask, WarpState, lanes_of};
use crate::program::{Access, Op, Pc};

/// The lanes of one instruction that go to L2, or to one other block of the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct DeferredAccess {
    pub pc: Pc,
    lanes: LaneMask,
    /// For each lane, its address and then its operands, which its results replace.
    records: Vec<u64>,
    values_per_lane: usize,
    pub(super) extent: Range<u64>,
    has_taken_effect: bool,
}

impl DeferredAccess {
    pub(super) fn new(pc: Pc, lanes: LaneMask, values_per_lane: usize) -> Self {
        Self {
            pc,
            lanes: 0,
            records: Vec::with_capacity(lanes.count_ones() as usize * (1 + values_per_lane)),
            values_per_lane,
            extent: NOWHERE,
            has_taken_effect: false,
        }
    }

    pub(super) fn add_lane(&mut self, lane: usize, bytes: Range<u64>, operands: &Elements) {
        self.lanes |= 1 << lane;
        self.records.push(bytes.start);
        self.records.extend(operands.iter().take(self.values_per_lane));
        self.extent = hull(&self.extent, &bytes);
    }

    pub fn lanes(&self) -> LaneMask {
        self.lanes
    }

    pub(in crate::exec) fn op<'a>(&self, code: &'a Code) -> (&'a Op, &'a Access) {
        match &code.kernel.program.insts[self.pc as usize].op {
            op @ (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) => (op, access),
            _ => unreachable!("only loads, stores and atomics are deferred"),
        }
    }

    /// Hands each lane's address and values to `apply`, which gives the lane's results.
    #[inline]
    fn exchange(&mut self, mut apply: impl FnMut(u64, &Elements) -> Option<Elements>) {
        for record in self.records.chunks_exact_mut(1 + self.values_per_lane) {
            let [address, values @ ..] = record else { continue };
            let operands = std::array::from_fn(|index| values.get(index).copied().unwrap_or(0));
            if let Some(found) = apply(*address, &operands) {
                values.iter_mut().zip(found).for_each(|(value, found)| *value = found);
            }
        }
    }

    /// In global memory, once.
    pub(super) fn take_effect(&mut self, code: &Code, device: &mut Device) {
        if std::mem::replace(&mut self.has_taken_effect, true) {
            return;
        }
        let (op, access) = self.op(code);
        self.exchange(|address, operands| {
            device.note_write(address, access.bytes().into());
            let (bytes, _) = device.span(address, access.bytes().into())?;
            Some(transfer(op, access, bytes, operands, true))
        });
    }

    pub(in crate::exec) fn take_effect_in(&mut self, code: &Code, block: &mut BlockState) {
        let (op, access) = self.op(code);
        self.exchange(|offset, operands| {
            let bytes = block.shared_span(code, offset, access.bytes().into())?;
            Some(transfer(op, access, bytes, operands, false))
        });
    }

    /// Gives the results to its warp.
    pub fn land(&self, warp: &mut WarpState<'_>, code: &Code) {
        let Some(operation) = code.operation(self.pc) else { return };
        let (_, access) = self.op(code);
        let records = self.records.chunks_exact(1 + self.values_per_lane);
        for (lane, record) in lanes_of(self.lanes).zip(records) {
            warp.receive(operation, access, lane, record[0], &record[1..]);
        }
    }
}
