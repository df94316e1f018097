//! Gathers the lanes of one access into lines, and counts the passes that the banks need.
//! Shared memory and L1 are one array of 32 banks, each 4 bytes wide.

use std::ops::Range;

use crate::exec::{LaneMask, Touched, lanes_of};
use crate::memory::{LINE_BYTES, LOCAL_LINES, LineAccess};

const LINE: u64 = LINE_BYTES as u64;

/// A bit for each word from `first` up to `end`.
#[inline]
fn word_range(first: u64, end: u64) -> u32 {
    ((1u64 << end) - (1 << first.min(end))) as u32
}

#[inline]
pub fn lines_of(bytes: Range<u64>) -> impl Iterator<Item = LineAccess> {
    (bytes.start / LINE..bytes.end.div_ceil(LINE)).map(move |line| {
        let from = bytes.start.saturating_sub(line * LINE);
        let to = (bytes.end - line * LINE).min(LINE);
        let words = word_range(from / 4, to.div_ceil(4));
        let whole_words = word_range(from.div_ceil(4), to / 4);
        LineAccess { line: line as u32, words, whole_words, lanes: 1 }
    })
}

#[derive(Debug, Default)]
pub struct Coalescer {
    pub lines: Vec<LineAccess>,
    /// A bit for each hash of a line in `lines`, which spares scattered accesses the search.
    seen: [u64; 4],
}

impl Coalescer {
    #[inline]
    pub fn clear(&mut self) {
        self.lines.clear();
        self.seen = [0; 4];
    }

    /// Adds the accesses of `lanes`, which are all in one space.
    #[inline]
    pub fn add_lanes(&mut self, touched: &Touched, lanes: LaneMask) {
        match (touched.extent, touched.solid_halves(lanes)) {
            (Some((start, length)), _) if touched.solid => {
                self.lines.extend(lines_of(start..start + length))
            }
            // Narrower lanes cover no whole word alone, even if they do together.
            (_, Some(halves)) if touched.bytes >= 4 => {
                halves.into_iter().flat_map(lines_of).for_each(|access| self.merge(access))
            }
            _ => lanes_of(lanes).for_each(|lane| self.add(touched.address(lane), touched.bytes, 0)),
        }
    }

    /// Adds local accesses. The threads of a warp are interleaved word by word from `base`.
    pub fn add_local(&mut self, touched: &Touched, base: u64, warp_size: u32) {
        for lane in lanes_of(touched.local) {
            for word in (touched.address(lane) / 4..).take(touched.bytes.div_ceil(4) as usize) {
                let address = base + 4 * (word * u64::from(warp_size) + lane as u64);
                let wrapped = address % (LINE * LOCAL_LINES.len() as u64);
                self.add(wrapped, touched.bytes.min(4), LOCAL_LINES.start);
            }
        }
    }

    #[inline]
    pub fn add(&mut self, address: u64, bytes: u32, region: u32) {
        let line = (address / LINE) as u32 | region;
        let first = address % LINE / 4;
        let words = word_range(first, first + u64::from(bytes.div_ceil(4)));
        let whole_words = if bytes >= 4 { words } else { 0 };
        self.merge(LineAccess { line, words, whole_words, lanes: 1 });
    }

    #[inline]
    fn merge(&mut self, new: LineAccess) {
        let hash = new.line.wrapping_mul(0x9e37_79b1) >> 24;
        let (seen, bit) = (&mut self.seen[hash as usize / 64], 1 << (hash % 64));
        if *seen & bit != 0
            && let Some(access) = self.lines.iter_mut().rfind(|access| access.line == new.line)
        {
            access.words |= new.words;
            access.whole_words |= new.whole_words;
            access.lanes += 1;
        } else {
            *seen |= bit;
            self.lines.push(new);
        }
    }

    #[inline]
    pub fn sector_count(&self) -> u32 {
        self.lines.iter().map(LineAccess::sector_count).sum()
    }

    /// The most different words that any one bank must supply.
    #[inline]
    pub fn bank_passes(&self) -> u32 {
        if let [_] = self.lines[..] {
            return 1;
        }
        // A binary counter for each bank, one plane of bits for each digit.
        let mut planes = [0u32; 10];
        for access in &self.lines {
            let mut carry = access.words;
            for plane in &mut planes {
                (*plane, carry) = (*plane ^ carry, *plane & carry);
                if carry == 0 {
                    break;
                }
            }
        }
        let (mut leaders, mut most) = (u32::MAX, 0);
        for plane in planes.into_iter().rev() {
            most = 2 * most + u32::from(leaders & plane != 0);
            leaders = if leaders & plane != 0 { leaders & plane } else { leaders };
        }
        most
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn passes_and_sectors_are_those_of_a_plain_count(words in prop::collection::vec(0u64..600, 1..64)) {
            let mut coalescer = Coalescer::default();
            words.iter().for_each(|word| coalescer.add(4 * word, 4, 0));
            let distinct = |values: &mut dyn Iterator<Item = u64>| values.collect::<std::collections::BTreeSet<_>>().len() as u32;
            let in_bank = |bank| distinct(&mut words.iter().copied().filter(|word| word % 32 == bank));
            prop_assert_eq!(Some(coalescer.bank_passes()), (0..32).map(in_bank).max());
            let sectors: u32 = coalescer.lines.iter().map(|line| line.sectors().count_ones()).sum();
            prop_assert_eq!(sectors, distinct(&mut words.iter().map(|word| word / 8)));
        }
    }
}
