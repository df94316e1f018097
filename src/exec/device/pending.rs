//! Stores that wait for the end of their window. Until then, only the SM that made them sees them.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Device;
use crate::exec::extent::{NOWHERE, hull, overlap};

const PATCH_BYTES: usize = u128::BITS as usize;
const PATCH: u64 = PATCH_BYTES as u64;

/// What one SM has written to an aligned piece of memory.
struct Patch {
    address: u64,
    /// A bit for each byte.
    written: u128,
    bytes: [u8; PATCH_BYTES],
}

impl Patch {
    /// The unbroken runs of written bytes.
    fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut left = self.written;
        std::iter::from_fn(move || {
            let start = (left != 0).then(|| left.trailing_zeros())?;
            let end = start + (left >> start).trailing_ones();
            left &= u128::MAX.unbounded_shl(end);
            Some(start as usize..end as usize)
        })
    }
}

/// The stores of the SMs that one host thread has run, one SM after another.
pub struct PendingStores {
    patches: Vec<Patch>,
    /// Those of the running SM, by address.
    index: HashMap<u64, usize, FixedState>,
    /// Holds every byte that it has written.
    extent: Range<u64>,
}

impl Default for PendingStores {
    fn default() -> Self {
        Self { patches: Vec::new(), index: HashMap::default(), extent: NOWHERE }
    }
}

/// The address of each patch that `bytes` touch.
#[inline]
fn patches_of(bytes: &Range<u64>) -> impl Iterator<Item = u64> + use<> {
    (bytes.start / PATCH..bytes.end.div_ceil(PATCH)).map(|number| number * PATCH)
}

impl PendingStores {
    #[inline]
    pub(in crate::exec) fn write(&mut self, address: u64, mut bytes: &[u8]) {
        let extent = address..address + bytes.len() as u64;
        self.extent = hull(&self.extent, &extent);
        for start in patches_of(&extent) {
            let offset = address.saturating_sub(start) as usize;
            let (here, rest) = bytes.split_at(bytes.len().min(PATCH_BYTES - offset));
            let patch = self.patch_at(start);
            patch.bytes[offset..][..here.len()].copy_from_slice(here);
            patch.written |= !u128::MAX.unbounded_shl(here.len() as u32) << offset;
            bytes = rest;
        }
    }

    #[inline]
    fn patch_at(&mut self, address: u64) -> &mut Patch {
        let number = *self.index.entry(address).or_insert_with(|| {
            self.patches.push(Patch { address, written: 0, bytes: [0; PATCH_BYTES] });
            self.patches.len() - 1
        });
        &mut self.patches[number]
    }

    /// Whether the running SM may have written any of `bytes`. A wide range is not searched.
    #[inline]
    pub(in crate::exec) fn may_cover(&self, bytes: &Range<u64>) -> bool {
        overlap(&self.extent, bytes)
            && (bytes.end - bytes.start > 4 * PATCH
                || patches_of(bytes).any(|start| self.index.contains_key(&start)))
    }

    /// Puts what the running SM has written over `bytes`, which were read at `address`.
    pub(in crate::exec) fn overlay(&self, address: u64, bytes: &mut [u8]) {
        let extent = address..address + bytes.len() as u64;
        for &number in patches_of(&extent).filter_map(|start| self.index.get(&start)) {
            let patch = &self.patches[number];
            for at in extent.start.max(patch.address)..extent.end.min(patch.address + PATCH) {
                let offset = (at - patch.address) as usize;
                if patch.written >> offset & 1 != 0 {
                    bytes[(at - address) as usize] = patch.bytes[offset];
                }
            }
        }
    }

    /// Ends the running SM's turn, and gives what [`Self::commit`] knows its stores by.
    #[inline]
    pub fn seal(&mut self) -> Range<usize> {
        let own = self.patches.len() - self.index.len()..self.patches.len();
        self.index.clear();
        self.extent = NOWHERE;
        own
    }

    pub fn commit(&self, sealed: Range<usize>, device: &mut Device) {
        for patch in &self.patches[sealed] {
            for run in patch.runs() {
                let address = patch.address + run.start as u64;
                let bytes = &patch.bytes[run];
                if device.write(address, bytes).is_none() {
                    // The host's buffers can lie end to end.
                    (address..).zip(bytes).for_each(|(at, &byte)| _ = device.write(at, &[byte]));
                }
            }
        }
    }

    pub fn clear(&mut self) {
        self.seal();
        self.patches.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pending_stores_read_and_commit_as_plain_ones_would(
            stores in prop::collection::vec((0usize..700, prop::collection::vec(1u8.., 1..300)), 0..12),
        ) {
            let (mut device, mut pending) = (Device::default(), PendingStores::default());
            let buffer = device.allocate("b", 1000).unwrap();
            let start = Device::address(buffer);
            let mut plain = [0; 1000];
            for (offset, bytes) in &stores {
                plain[*offset..][..bytes.len()].copy_from_slice(bytes);
                pending.write(start + *offset as u64, bytes);
            }
            for (address, wanted) in (start..).step_by(10).zip(plain.chunks(10)) {
                let mut seen = [0; 10];
                if pending.may_cover(&(address..address + 10)) {
                    pending.overlay(address, &mut seen);
                }
                prop_assert_eq!(&seen, wanted);
            }
            let sealed = pending.seal();
            pending.commit(sealed, &mut device);
            prop_assert_eq!(device.bytes(buffer), plain);
        }
    }
}
