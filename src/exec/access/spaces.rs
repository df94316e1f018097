//! From an address in a state space to the bytes behind it.

use crate::exec::registers::{Input, Place};
use crate::exec::{BlockState, Code, DeviceView, LaneMask, Touched};
use crate::program::Space;
use crate::program::address::{
    CONST_WINDOW, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW, WINDOW_BYTES,
};

/// The bits of `base + offset` that count: only global and generic addresses have 64.
#[inline]
pub(super) fn address_bits(space: Space, base: Input) -> u64 {
    let is_wide = space.may_be_global() && !matches!(base, Input::Reg(Place::Narrow(_)));
    if is_wide { u64::MAX } else { WINDOW_BYTES - 1 }
}

/// The space that a generic address points into, and the address there.
#[inline]
pub(in crate::exec) fn resolve(space: Space, address: u64) -> (Space, u64) {
    let offset = address % WINDOW_BYTES;
    match (space, address - offset) {
        (Space::Generic, SHARED_WINDOW) => (Space::Shared, offset),
        (Space::Generic, LOCAL_WINDOW) => (Space::Local, offset),
        (Space::Generic, CONST_WINDOW) => (Space::Const, offset),
        (Space::Generic, PARAM_WINDOW) => (Space::Bank, offset),
        (Space::Generic, _) => (Space::Global, address),
        _ => (space, address),
    }
}

/// The global address of the constant variable that holds `offset`, or that it strayed from.
pub(super) fn const_address(code: &Code, offset: u64) -> Option<u64> {
    let after = code.const_variables.partition_point(|&(start, _)| u64::from(start) <= offset);
    let &(start, address) = code.const_variables.get(after.checked_sub(1)?)?;
    Some(address + offset - u64::from(start))
}

/// Bytes that all the lanes of a warp can see, without pending stores, and their address as
/// [`Touched`] gives it.
#[inline]
pub(super) fn common_span<'a>(
    code: &Code,
    device: &'a mut DeviceView<'_>,
    block: &'a mut BlockState,
    (space, address): (Space, u64),
    length: u64,
) -> Option<(&'a [u8], u64)> {
    match space {
        Space::Global => device.committed(address, length),
        Space::Shared => Some((block.shared_span(code, address, length)?, address)),
        Space::Const => device.committed(const_address(code, address)?, length),
        Space::Bank => {
            Some((device.bank.get(address as usize..)?.get(..length as usize)?, address))
        }
        Space::Local | Space::Frame | Space::Generic => None,
    }
}

pub(super) fn is_read_only(space: Space) -> bool {
    matches!(space, Space::Const | Space::Bank)
}

impl Touched {
    #[inline]
    pub(super) fn mark(&mut self, space: Space, lanes: LaneMask) {
        match space {
            Space::Global => self.global |= lanes,
            Space::Shared => self.shared |= lanes,
            Space::Local => self.local |= lanes,
            Space::Const | Space::Bank => self.constant |= lanes,
            Space::Frame | Space::Generic => {}
        }
    }
}
