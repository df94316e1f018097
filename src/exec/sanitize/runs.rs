//! Splits an access into runs of lanes within a line, so that the usual access is one or two of them.

use std::ops::Range;

use crate::exec::{LaneMask, lanes_of};

pub const LINE_BYTES: u64 = 128;

/// Neighbouring lanes, which touch neighbouring elements of a line or all the same one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u8,
    pub end: u8,
    first_lane: u8,
    lane_count: u8,
    /// The bytes of each lane.
    width: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// Of its first byte.
    pub address: u64,
    pub span: Span,
}

#[inline]
fn lane_mask(first: u8, count: u8) -> LaneMask {
    LaneMask::MAX >> (LaneMask::BITS - u32::from(count)) << first
}

/// A bit for each of these bytes of a line.
#[inline]
pub fn byte_mask(bytes: Range<u8>) -> u128 {
    u128::MAX >> (u128::BITS - u32::from(bytes.end - bytes.start)) << bytes.start
}

/// Divides `lanes` into the sets with one `key`, each after its first lane.
pub fn alike<K: PartialEq>(
    mut lanes: LaneMask,
    key: impl Fn(usize) -> K,
) -> impl Iterator<Item = (usize, LaneMask)> {
    std::iter::from_fn(move || {
        let first = lanes_of(lanes).next()?;
        let own = key(first);
        let set: LaneMask =
            lanes_of(lanes).filter(|&lane| key(lane) == own).map(|lane| 1 << lane).sum();
        lanes &= !set;
        Some((first, set))
    })
}

impl Span {
    #[inline]
    pub fn bytes(self) -> Range<u8> {
        self.start..self.end
    }

    #[inline]
    pub fn lanes(self) -> LaneMask {
        lane_mask(self.first_lane, self.lane_count)
    }

    pub fn first_lane(self) -> usize {
        self.first_lane.into()
    }

    /// A bit for each word of the line that it reaches into.
    #[inline]
    pub fn words(self) -> u32 {
        lane_mask(self.start / 4, self.end.div_ceil(4) - self.start / 4) as u32
    }

    #[inline]
    pub fn has_whole_words(self) -> bool {
        (self.start | self.end).is_multiple_of(4)
    }

    #[inline]
    fn has_one_element(self) -> bool {
        self.end - self.start == self.width
    }

    #[inline]
    pub fn is_broadcast(self) -> bool {
        self.has_one_element() && self.lane_count > 1
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn bytes_of(self, lane: usize) -> Range<u8> {
        let index = if self.has_one_element() { 0 } else { lane as u8 - self.first_lane };
        let start = self.start + index * self.width;
        start..start + self.width
    }

    /// All of it if none of its lanes is `left_out`, or else each other lane alone.
    pub fn without(self, left_out: LaneMask) -> impl Iterator<Item = Self> {
        let is_whole = self.lanes() & left_out == 0;
        let alone = move |lane: usize| {
            let Range { start, end } = self.bytes_of(lane);
            Self { start, end, first_lane: lane as u8, lane_count: 1, ..self }
        };
        let rest = if is_whole { 0 } else { self.lanes() & !left_out };
        is_whole.then_some(self).into_iter().chain(lanes_of(rest).map(alone))
    }

    /// The lanes that touch any of `bytes`.
    #[inline]
    pub fn lanes_over(self, bytes: Range<u8>) -> LaneMask {
        let shared = bytes.start.max(self.start)..bytes.end.min(self.end);
        if shared.is_empty() {
            return 0;
        }
        if self.has_one_element() {
            return self.lanes();
        }
        let index_of = |byte: u8| (byte - self.start) >> self.width.ilog2();
        let first = index_of(shared.start);
        lane_mask(self.first_lane + first, index_of(shared.end - 1) + 1 - first)
    }
}

impl Run {
    /// The address of a byte of its line.
    #[inline]
    pub fn address_of(self, byte: u8) -> u64 {
        self.address - u64::from(self.span.start) + u64::from(byte)
    }

    /// Those of an access whose lanes each take `width` bytes, at a multiple of that.
    #[inline]
    pub fn of_lanes(addresses: &[u64], lanes: LaneMask, width: u32) -> impl Iterator<Item = Self> {
        let mut left = lanes;
        std::iter::from_fn(move || {
            let first = (left != 0).then(|| left.trailing_zeros() as usize)?;
            let active = &addresses[first..][..(left >> first).trailing_ones() as usize];
            let address = active[0];
            let start = address % LINE_BYTES;
            let (count, bytes) = match active.iter().take_while(|&&own| own == address).count() {
                1 => {
                    let room = (LINE_BYTES - start) >> width.ilog2();
                    let expected = (0..room).map(|index| address + index * u64::from(width));
                    let in_step = active.iter().zip(expected).take_while(|(own, due)| *own == due);
                    let count = in_step.count();
                    (count, count as u32 * width)
                }
                same => (same, width),
            };
            let span = Span {
                start: start as u8,
                end: start as u8 + bytes as u8,
                first_lane: first as u8,
                lane_count: count as u8,
                width: width as u8,
            };
            left &= !span.lanes();
            Some(Self { address, span })
        })
    }

    /// Those of one lane's copy.
    pub fn of_range(bytes: Range<u64>, lane: usize) -> impl Iterator<Item = Self> {
        let next_line = |address: &u64| Some((address / LINE_BYTES + 1) * LINE_BYTES);
        let starts = std::iter::successors(Some(bytes.start), next_line);
        starts.take_while(move |&address| address < bytes.end).map(move |address| {
            let start = address % LINE_BYTES;
            let width = (LINE_BYTES - start).min(bytes.end - address) as u8;
            let start = start as u8;
            let span =
                Span { start, end: start + width, first_lane: lane as u8, lane_count: 1, width };
            Self { address, span }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn runs_give_every_lane_its_own_bytes_once(
            steps in prop::collection::vec(prop::sample::select(&[0u64, 1, 1, 1, 5][..]), 64),
            lanes in prop_oneof![Just(LaneMask::MAX), any::<LaneMask>()],
            width in prop::sample::select(&[1u32, 4, 16, 32][..]),
        ) {
            let element = |lane| steps[..=lane].iter().sum::<u64>() * u64::from(width);
            let addresses: Vec<u64> = (0..64).map(element).collect();
            let mut seen = 0;
            for run in Run::of_lanes(&addresses, lanes, width) {
                prop_assert_eq!(seen & run.span.lanes(), 0);
                seen |= run.span.lanes();
                for lane in lanes_of(run.span.lanes()) {
                    let bytes = run.span.bytes_of(lane);
                    prop_assert_eq!(run.address_of(bytes.start), addresses[lane]);
                    let alike = lanes_of(run.span.lanes()).filter(|&other| addresses[other] == addresses[lane]);
                    prop_assert_eq!(run.span.lanes_over(bytes), alike.map(|lane| 1 << lane).sum::<u64>());
                }
            }
            prop_assert_eq!(seen, lanes);
        }
    }
}
