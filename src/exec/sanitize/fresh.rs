//! Which bytes of a program's global memory have been written.

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

/// The buffers that began with no values, each with a bit for every byte written since.
#[derive(Default)]
pub struct FreshBuffers(BTreeMap<u64, FixedBitSet>);

impl FreshBuffers {
    pub fn add(&mut self, address: u64, bytes: u64) {
        self.0.insert(address, FixedBitSet::with_capacity(bytes as usize));
    }

    pub fn remove(&mut self, address: u64) {
        self.0.remove(&address);
    }

    /// The bits of a buffer that has all of `bytes`, and their places.
    #[inline]
    fn find(&mut self, bytes: Range<u64>) -> Option<(&mut FixedBitSet, Range<usize>)> {
        let (&start, written) = self.0.range_mut(..=bytes.start).next_back()?;
        let places = (bytes.start - start) as usize..bytes.end.checked_sub(start)? as usize;
        (places.end <= written.len()).then_some((written, places))
    }

    #[inline]
    pub fn write(&mut self, bytes: Range<u64>) {
        if let Some((written, places)) = self.find(bytes) {
            written.insert_range(places);
        }
    }

    /// A bit for each of at most 128 bytes that nothing wrote.
    #[inline]
    pub(super) fn unwritten(&mut self, bytes: Range<u64>) -> u128 {
        match self.find(bytes) {
            Some((written, places)) if !written.contains_all_in_range(places.clone()) => {
                places.rev().fold(0, |all, place| all << 1 | u128::from(!written.contains(place)))
            }
            _ => 0,
        }
    }

    /// The bytes from `to` on become as written as those that they are copied `from`.
    pub fn copy(&mut self, to: u64, from: Range<u64>) {
        let length = from.end - from.start;
        let gaps: Vec<usize> = match self.find(from) {
            Some((written, places)) if !written.contains_all_in_range(places.clone()) => places
                .enumerate()
                .filter(|&(_, place)| !written.contains(place))
                .map(|(byte, _)| byte)
                .collect(),
            _ => Vec::new(),
        };
        if let Some((written, places)) = self.find(to..to + length) {
            written.insert_range(places.clone());
            gaps.into_iter().for_each(|byte| written.remove(places.start + byte));
        }
    }
}
