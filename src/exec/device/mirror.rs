//! Buffers that stand for the host's memory. A launch fetches each page as it first touches it,
//! so the cost follows what a kernel uses and not what the program has allocated.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{BufferId, Device};

const PAGE_BYTES: usize = 64 << 10;

/// The memory of the program that drives the device.
pub trait HostMemory: Send + Sync {
    /// `None` if the program has gone.
    fn fetch(&self, address: u64, bytes: &mut [u8]) -> Option<()>;
}

/// A page as the host had it when a launch began.
pub struct FetchedPage {
    pub buffer: BufferId,
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// Whether the device's own copy was different.
    pub is_news: bool,
}

#[derive(Default)]
pub(super) struct Mirror {
    host: Option<Arc<dyn HostMemory>>,
    /// Which pages this launch has fetched, by the buffer's address.
    current: HashMap<u64, FixedBitSet>,
    fetched: Vec<FetchedPage>,
}

fn pages_of(bytes: Range<u64>) -> Range<usize> {
    bytes.start as usize / PAGE_BYTES..(bytes.end as usize).div_ceil(PAGE_BYTES)
}

impl Mirror {
    pub fn has_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn forget(&mut self, start: u64) {
        self.current.remove(&start);
    }

    /// Whether the `wanted` bytes of the buffer at `start` need no fetch.
    pub fn is_current(&self, start: u64, wanted: Range<u64>) -> bool {
        let current = self.current.get(&start).filter(|_| self.has_host());
        current.is_none_or(|current| current.contains_all_in_range(pages_of(wanted)))
    }

    /// Brings the `wanted` bytes of the buffer at `start` up to date, if it is the host's.
    pub fn fetch(&mut self, start: u64, contents: &mut [u8], wanted: Range<u64>) -> Option<()> {
        let (Some(host), Some(current)) = (&self.host, self.current.get_mut(&start)) else {
            return Some(());
        };
        let pages = pages_of(wanted);
        if current.contains_all_in_range(pages.clone()) {
            return Some(());
        }
        for page in pages.filter(|&page| !current.put(page)) {
            let offset = page * PAGE_BYTES;
            let end = contents.len().min(offset + PAGE_BYTES);
            let mut bytes = vec![0; end - offset];
            host.fetch(start + offset as u64, &mut bytes)?;
            let is_news = contents[offset..end] != bytes;
            contents[offset..end].copy_from_slice(&bytes);
            self.fetched.push(FetchedPage { buffer: BufferId(start), offset, bytes, is_news });
        }
        Some(())
    }
}

impl Device {
    /// From now on, kernels find in `buffer` what the host has at its address.
    pub fn mirror(&mut self, buffer: BufferId) {
        let pages = self.bytes(buffer).len().div_ceil(PAGE_BYTES);
        self.mirror.current.insert(buffer.0, FixedBitSet::with_capacity(pages));
    }

    pub fn mirrors_host(&self) -> bool {
        !self.mirror.current.is_empty()
    }

    pub fn fetch_from(&mut self, host: Arc<dyn HostMemory>) {
        self.mirror.host = Some(host);
    }

    /// The pages that the last launch fetched. The next fetches them again.
    pub fn take_fetched(&mut self) -> Vec<FetchedPage> {
        let Mirror { current, fetched, .. } = &mut self.mirror;
        for page in fetched.iter() {
            if let Some(current) = current.get_mut(&page.buffer.0) {
                current.remove(page.offset / PAGE_BYTES);
            }
        }
        std::mem::take(fetched)
    }
}
