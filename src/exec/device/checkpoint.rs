//! Lets blocks run on trial: memory is copied a page at a time as they first write it, and put back.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use foldhash::fast::FixedState;

use super::strays::StrayLoads;
use super::{BufferId, Device};
use crate::exec::allocator::Allocator;
use crate::exec::output::Output;

const PAGE_BYTES: usize = 4096;

/// The device as it was.
pub(super) struct Checkpoint {
    /// Which of each buffer's pages have been copied.
    copied: HashMap<BufferId, FixedBitSet, FixedState>,
    /// The address of each, and what it held.
    pages: Vec<(u64, Box<[u8]>)>,
    output: Output,
    stray_loads: StrayLoads,
    heap: Option<Box<Allocator>>,
}

impl Device {
    /// It must be ended by [`Self::roll_back`] or [`Self::drop_checkpoint`] before another is set.
    pub fn set_checkpoint(&mut self) {
        debug_assert!(self.checkpoint.is_none(), "trials do not nest");
        self.checkpoint = Some(Box::new(Checkpoint {
            copied: HashMap::default(),
            pages: Vec::new(),
            output: self.output.clone(),
            stray_loads: self.stray_loads.clone(),
            heap: self.heap.clone(),
        }));
    }

    pub fn roll_back(&mut self) {
        let Some(checkpoint) = self.checkpoint.take() else { return };
        for (address, old) in checkpoint.pages {
            if let Some((bytes, _)) = self.span(address, old.len() as u64) {
                bytes.copy_from_slice(&old);
            }
        }
        self.output = checkpoint.output;
        self.stray_loads = checkpoint.stray_loads;
        // A heap that was made since stays, empty, where the next `malloc` would make it.
        let start = self.heap.as_ref().map(|heap| heap.start());
        let empty = |start| Allocator::new(start, self.bytes(BufferId(start)).len() as u64).into();
        self.heap = checkpoint.heap.or_else(|| start.map(empty));
    }

    /// Keeps what has happened since.
    pub fn drop_checkpoint(&mut self) {
        self.checkpoint = None;
    }

    /// Copies the pages of some bytes that are about to be written.
    pub(super) fn save_pages(&mut self, address: u64, length: u64) {
        let Some(buffer) = self.span(address, length).map(drop).and_then(|()| self.holder(address))
        else {
            return;
        };
        let Some(mut checkpoint) = self.checkpoint.take() else { return };
        let contents = self.bytes(buffer);
        let all_pages = || FixedBitSet::with_capacity(contents.len().div_ceil(PAGE_BYTES));
        let copied = checkpoint.copied.entry(buffer).or_insert_with(all_pages);
        let offset = (address - buffer.0) as usize;
        let pages = offset / PAGE_BYTES..(offset + length as usize).div_ceil(PAGE_BYTES);
        if !copied.contains_all_in_range(pages.clone()) {
            for start in pages.filter(|&page| !copied.put(page)).map(|page| page * PAGE_BYTES) {
                let page = &contents[start..contents.len().min(start + PAGE_BYTES)];
                checkpoint.pages.push((buffer.0 + start as u64, page.into()));
            }
        }
        self.checkpoint = Some(checkpoint);
    }
}
