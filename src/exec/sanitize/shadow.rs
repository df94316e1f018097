//! What is kept beside shared and global memory: each line's history, and which bytes are written.

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::Map;
use super::history::History;
use super::knowledge::Time;
use super::order::Order;
use super::record::{Agent, Kind, Record};
use super::runs::LINE_BYTES;

const PAGE_LINES: usize = 128;
/// The most global memory whose races one launch looks for. Its histories take about as much again.
pub const MOST_WATCHED_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct SharedLine {
    pub history: History,
    /// A bit for each byte.
    pub written: u128,
    swept_at: Time,
}

/// Of one block. It is only as long as has been touched.
#[derive(Default)]
pub struct SharedShadow(Vec<SharedLine>);

impl SharedShadow {
    #[inline]
    pub fn line(&mut self, offset: u64) -> &mut SharedLine {
        let number = (offset / LINE_BYTES) as usize;
        if self.0.len() <= number {
            self.0.resize_with(number + 1, SharedLine::default);
        }
        &mut self.0[number]
    }

    /// For a new block. The lines keep their room.
    pub fn clear(&mut self) {
        for line in &mut self.0 {
            line.history.clear();
            line.written = 0;
        }
    }
}

impl SharedLine {
    /// Forgets what the last barrier of the only block that can reach it has put behind.
    #[inline]
    pub fn sweep(&mut self, order: &Order) {
        if self.swept_at < order.floor(0) {
            self.swept_at = order.floor(0);
            self.history.retain(|old| old.agent != Agent::Thread && !order.is_behind(0, old));
        }
    }
}

#[derive(Default)]
pub struct GlobalLine {
    pub history: History,
    /// When a cluster that has published its accesses last wrote a flag here.
    pub signalled_at: Time,
    /// The first warp of the cluster that came last.
    visitor: u32,
    /// The words that clusters which have ended read, and updated atomically.
    settled: [u32; 2],
    has_part_words: bool,
}

impl GlobalLine {
    /// Whether `new` can be left out, as all that would race with it races with an ended cluster's.
    /// That holds while clusters run one at a time and publish nothing, which is `is_simple`.
    #[inline]
    pub fn is_settled(&mut self, new: &Record, visitor: u32, is_simple: bool) -> bool {
        if std::mem::replace(&mut self.visitor, visitor) != visitor && !self.has_part_words {
            self.settled = [Kind::Read, Kind::AtomicWrite].map(|kind| self.history.words(kind));
        }
        self.has_part_words |= !new.span.has_whole_words();
        let settled = match new.kind {
            Kind::Read => self.settled[0],
            Kind::AtomicWrite => self.settled[1],
            _ => 0,
        };
        is_simple && new.span.words() & !settled == 0 && !self.history.is_contested(new)
    }
}

#[derive(Default)]
pub struct GlobalShadow {
    places: Map<u64, usize>,
    pages: Vec<Box<[GlobalLine]>>,
    last: Option<(u64, usize)>,
    /// Whether it has gone past [`MOST_WATCHED_BYTES`].
    pub is_partial: bool,
}

impl GlobalShadow {
    #[inline]
    pub fn line(&mut self, address: u64) -> Option<&mut GlobalLine> {
        let line = address / LINE_BYTES;
        let page = line / PAGE_LINES as u64;
        let place = match self.last {
            Some((last, place)) if last == page => place,
            _ => self.place_of(page)?,
        };
        self.last = Some((page, place));
        Some(&mut self.pages[place][line as usize % PAGE_LINES])
    }

    fn place_of(&mut self, page: u64) -> Option<usize> {
        if let Some(&place) = self.places.get(&page) {
            return Some(place);
        }
        if (self.pages.len() * PAGE_LINES) as u64 * LINE_BYTES >= MOST_WATCHED_BYTES {
            self.is_partial = true;
            return None;
        }
        self.places.insert(page, self.pages.len());
        self.pages.push(std::iter::repeat_with(GlobalLine::default).take(PAGE_LINES).collect());
        Some(self.pages.len() - 1)
    }
}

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
