//! Loads, stores and atomics. Most accesses stay within one buffer and move a row at a time;
//! the rest, and every fault, go lane by lane.

mod by_lane;
mod by_row;
mod copy_async;
mod deferred;
mod matrix_row;
mod ordered;
mod pattern;
mod pointers;
mod spaces;
mod stray;
mod transfer;

use std::ops::Range;

pub(super) use by_lane::{Intent, Request};
pub use deferred::DeferredAccess;
pub use ordered::OrderedAccesses;
pub(super) use pattern::survey;
use pattern::{HALF, Pattern};
pub(super) use spaces::resolve;

use super::code::Operation;
use super::extent::extent_of;
use super::registers::{GROUP, Input};
use super::texture::Footprint;
use super::warp::Outcome;
use super::{Code, Context, Device, LaneMask, WarpState, lanes_of};
use crate::program::{Access, Caching, Op, Space};

/// The widest access: eight 32-bit elements, or four of 64.
const WIDEST: usize = 32;

/// Where the lanes of one instruction went.
#[derive(Debug)]
pub struct Touched {
    /// For each lane.
    pub bytes: u32,
    pub global: LaneMask,
    pub shared: LaneMask,
    pub local: LaneMask,
    pub constant: LaneMask,
    /// The lowest address and the length up to the last byte, if all lie in one piece of memory.
    pub extent: Option<(u64, u64)>,
    /// Whether every byte of `extent` was touched.
    pub solid: bool,
    /// Of an ordered access that has yet to take effect, its number among its SM's.
    pub ordered: Option<u32>,
    /// Where in shared memory the lanes of a copy wrote. [`Self::address`] is where they read.
    pub copy_targets: [u32; 2 * GROUP],
    /// The lanes for which an instruction of the tensor cores ran; none while some wait for the rest.
    pub met: LaneMask,
    /// Of a texture fetch, in place of all the rest.
    pub footprint: Footprint,
    addresses: [[u64; GROUP]; 2],
    rebase: u64,
    pattern: Pattern,
}

impl Default for Touched {
    fn default() -> Self {
        Self {
            bytes: 0,
            global: 0,
            shared: 0,
            local: 0,
            constant: 0,
            extent: None,
            solid: false,
            pattern: Pattern::Other,
            ordered: None,
            copy_targets: [0; 2 * GROUP],
            met: 0,
            footprint: Footprint::default(),
            addresses: [[0; GROUP]; 2],
            rebase: 0,
        }
    }
}

impl Touched {
    /// A physical address for global and constant memory; otherwise an offset in its space.
    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        self.addresses.as_flattened()[lane].wrapping_add(self.rebase)
    }

    /// Whether it is known that each 16 lanes have one address.
    #[inline]
    pub fn broadcasts(&self) -> bool {
        self.pattern == Pattern::Same
    }

    /// The bytes of each half of a row of `lanes`, if it is known that neither leaves a gap.
    #[inline]
    pub fn solid_halves(&self, lanes: LaneMask) -> Option<[Range<u64>; 2]> {
        let of_half =
            |first| self.address(first)..self.address(first + HALF - 1) + u64::from(self.bytes);
        (self.pattern != Pattern::Other && lanes == LaneMask::from(u32::MAX))
            .then(|| [0, HALF].map(of_half))
    }

    pub(super) fn begin(&mut self, bytes: u32) {
        (self.global, self.shared, self.local, self.constant) = (0, 0, 0, 0);
        (self.bytes, self.extent, self.solid, self.rebase) = (bytes, None, false, 0);
        self.ordered = None;
        self.pattern = Pattern::Other;
    }
}

/// The value of up to eight bytes.
#[inline]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

#[inline]
pub(super) fn put_little_endian(bytes: &mut [u8], value: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        8 => bytes.copy_from_slice(&value.to_le_bytes()),
        length => bytes.copy_from_slice(&value.to_le_bytes()[..length]),
    }
}

impl WarpState<'_> {
    /// The global memory that the next instruction touches and its physical address, on the guess
    /// that the lanes take neighbouring elements.
    #[inline]
    pub fn likely_span<'a>(&self, code: &Code, device: &'a Device) -> Option<(&'a [u8], u64)> {
        let operation = code.operation(self.control.path.pc)?;
        let (Op::Load(access) | Op::Store(access)) = &operation.op else { return None };
        let base =
            self.registers.get(operation.inputs[0], lanes_of(self.control.path.lanes).next()?);
        let bytes = access.bytes().min(8) * code.config.warp_size;
        device.peek(base.wrapping_add_signed(access.offset), bytes.into())
    }

    pub(super) fn access(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::Prefetch(access)) =
            &operation.op
        else {
            return self.copy_async(operation, lanes, cx);
        };
        cx.touched.begin(access.bytes());
        if access.ordered {
            self.access_in_order(operation, access, lanes, cx)?;
        } else {
            self.settle_ahead_of(access.space, operation.inputs[0], access.offset, lanes, cx);
            if !self.access_by_row(operation, access, lanes, cx) {
                self.access_by_lane(operation, access, lanes, None, cx)?;
            }
        }
        if self.control.missed_barrier != 0
            && cx.touched.shared != 0
            && !matches!(operation.op, Op::Load(_))
        {
            self.check_not_late(lanes, self.control.missed_barrier, "write shared memory", cx)?;
        }
        Ok(())
    }

    fn access_in_order(
        &mut self,
        operation: &Operation,
        access: &Access,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        if is_deferred(access, cx) {
            let values = operation.results.len().max(operation.inputs.len() - 1);
            let mut deferred = DeferredAccess::new(self.control.pc(), lanes, values);
            self.access_by_lane(operation, access, lanes, Some(&mut deferred), cx)?;
            let ordered = cx.ordered.as_mut().filter(|_| deferred.lanes() != 0);
            cx.touched.ordered = ordered.map(|ordered| ordered.issue(deferred));
            return Ok(());
        }
        self.settle_ahead_of(access.space, operation.inputs[0], access.offset, lanes, cx);
        if !self.access_by_row(operation, access, lanes, cx) {
            return self.access_by_lane(operation, access, lanes, None, cx);
        }
        if let Some(&result) = operation.results.first() {
            for lane in lanes_of(lanes) {
                let value = self.registers.get(Input::Reg(result), lane);
                self.control.spin.polled(value ^ cx.touched.address(lane).rotate_left(32));
            }
        }
        Ok(())
    }

    /// Keeps an access that takes effect at issue from overtaking its SM's ordered ones.
    #[inline]
    fn settle_ahead_of(
        &self,
        space: Space,
        base: Input,
        offset: i64,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) {
        if let Some(ordered) = &mut cx.ordered
            && !ordered.are_settled()
            && space.may_be_global()
        {
            let addresses = lanes_of(lanes).map(|lane| self.address(space, base, offset, lane));
            ordered.settle(&extent_of(addresses, cx.touched.bytes), cx.code, &mut cx.device);
        }
    }
}

/// Whether its global lanes take effect at L2, and not at issue.
pub(super) fn is_deferred(access: &Access, cx: &Context<'_>) -> bool {
    let goes_to_l2 = access.cache == Caching::L2Only && access.space.may_be_global();
    access.ordered && goes_to_l2 && cx.ordered.is_some()
}
