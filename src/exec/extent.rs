//! Ranges of addresses that hold all the bytes of some accesses, and perhaps others.

use std::ops::Range;

/// What no access has widened yet.
pub const NOWHERE: Range<u64> = Range { start: u64::MAX, end: 0 };

#[inline]
pub fn hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

#[inline]
pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// That of accesses of `bytes` each.
#[inline]
pub fn extent_of(addresses: impl Iterator<Item = u64>, bytes: u32) -> Range<u64> {
    addresses.fold(NOWHERE, |all, at| hull(&all, &(at..at.saturating_add(bytes.into()))))
}
