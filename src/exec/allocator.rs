//! Hands out parts of a range of addresses. Its books are kept outside that range.

use std::collections::{BTreeMap, BTreeSet};

/// Blocks start and end on multiples of this.
pub(super) const GRAIN: u64 = 16;
/// How many holes are tried that fit a block only if they happen to be aligned.
const MOST_TRIED: usize = 64;

/// A best-fit allocator. Each of its steps takes logarithmic time.
#[derive(Clone)]
pub struct Allocator {
    start: u64,
    /// The bytes of each block in use, by its address.
    blocks: BTreeMap<u64, u64>,
    /// The same of each hole. No two are neighbours.
    holes: BTreeMap<u64, u64>,
    /// The bytes and the address of each hole.
    holes_by_size: BTreeSet<(u64, u64)>,
}

impl Allocator {
    pub fn new(address: u64, bytes: u64) -> Self {
        let mut allocator = Self {
            start: address,
            blocks: BTreeMap::new(),
            holes: BTreeMap::new(),
            holes_by_size: BTreeSet::new(),
        };
        allocator.add_hole(address, address + bytes);
        allocator
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    /// `align` is a power of two.
    pub fn allocate(&mut self, bytes: u64, align: u64) -> Option<u64> {
        let bytes = bytes.max(1).checked_next_multiple_of(GRAIN)?;
        let place = |&(size, start): &(u64, u64)| {
            let address = start.checked_next_multiple_of(align)?;
            (address - start <= size - bytes).then_some((start, address))
        };
        let from = |size| self.holes_by_size.range((size, 0)..);
        let roomy = from(bytes.saturating_add(align.saturating_sub(GRAIN))).take(1);
        let (start, address) = from(bytes).take(MOST_TRIED).chain(roomy).find_map(place)?;
        let end = self.take_hole(start)?;
        self.add_hole(start, address);
        self.add_hole(address + bytes, end);
        self.blocks.insert(address, bytes);
        Some(address)
    }

    /// Gives the block's bytes, or says why there is none at `address`.
    pub fn free(&mut self, address: u64) -> Result<u64, &'static str> {
        let Some(bytes) = self.blocks.remove(&address) else {
            let holds = |spans: &BTreeMap<u64, u64>| {
                let before = spans.range(..=address).next_back();
                before.is_some_and(|(start, bytes)| address - start < *bytes)
            };
            return Err(match (holds(&self.blocks), holds(&self.holes)) {
                (true, _) => "it is inside a block, and not its start",
                (_, true) => "it has been freed already, or `malloc` never gave it",
                _ => NOT_OF_HEAP,
            });
        };
        let before = self.holes.range(..address).next_back();
        let start = before.filter(|&(start, size)| start + size == address);
        let start = start.map_or(address, |(&start, _)| start);
        self.take_hole(start);
        let end = self.take_hole(address + bytes).unwrap_or(address + bytes);
        self.add_hole(start, end);
        Ok(bytes)
    }

    fn add_hole(&mut self, start: u64, end: u64) {
        if start < end {
            self.holes.insert(start, end - start);
            self.holes_by_size.insert((end - start, start));
        }
    }

    /// Removes the hole at `start`, if there is one, and gives its end.
    fn take_hole(&mut self, start: u64) -> Option<u64> {
        let bytes = self.holes.remove(&start)?;
        self.holes_by_size.remove(&(bytes, start));
        Some(start + bytes)
    }
}

pub(super) const NOT_OF_HEAP: &str = "`malloc` did not give it";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START: u64 = 1 << 40;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn blocks_are_aligned_never_overlap_and_are_refused_only_when_none_fits(
            steps in prop::collection::vec((0u64..400, 0u32..9, any::<Option<usize>>()), 1..150),
        ) {
            const END: u64 = START + 2048;
            let mut heap = Allocator::new(START, END - START);
            let mut held: Vec<(u64, u64)> = Vec::new();
            for (bytes, shift, freed) in steps {
                let (align, length) = (GRAIN.max(1 << shift), bytes.max(1));
                let fits = |at: u64| {
                    at + length <= END && held.iter().all(|&(from, to)| to <= at || at + length <= from)
                };
                match heap.allocate(bytes, 1 << shift) {
                    Some(at) => {
                        prop_assert!(at >= START && at % align == 0 && fits(at));
                        held.push((at, at + length));
                    }
                    None => prop_assert!(!(START..END).step_by(align as usize).any(fits)),
                }
                if let Some(choice) = freed.filter(|_| !held.is_empty()) {
                    let (at, _) = held.swap_remove(choice % held.len());
                    prop_assert!(heap.free(at).is_ok() && heap.free(at).is_err());
                }
            }
            prop_assert!(held.iter().all(|&(at, _)| heap.free(at).is_ok()));
            prop_assert_eq!(heap.allocate(END - START, GRAIN), Some(START));
        }
    }

    #[test]
    fn no_size_or_alignment_overflows() {
        let mut heap = Allocator::new(START, 1024);
        for (bytes, align) in [(u64::MAX, 16), (u64::MAX - 15, 1 << 63), (16, 1 << 63)] {
            assert_eq!(heap.allocate(bytes, align), None);
        }
    }
}
