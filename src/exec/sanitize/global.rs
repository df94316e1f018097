//! What is kept beside global memory during a launch.

use std::collections::BTreeSet;

use super::Map;
use super::history::History;
use super::knowledge::Time;
use super::record::{Kind, Record};
use super::runs::LINE_BYTES;
use super::sole_owners::{Log, OwnedLine};
use crate::exec::{LaneMask, lanes_of};
use crate::program::address::GLOBAL_START;

const PAGE_LINES: usize = u128::BITS as usize;
/// The most global memory whose races one launch looks for. That takes one to a few times as much again.
pub const MOST_WATCHED_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct GlobalLine {
    pub history: History,
    /// When a cluster that has published its accesses last wrote a flag here.
    pub signalled_at: Time,
    /// The first warp of the cluster that came last.
    visitor: Option<u32>,
    /// The words that clusters which have ended read, and updated atomically.
    settled: [u32; 2],
    has_part_words: bool,
}

impl GlobalLine {
    /// Whether `new` can be left out, as all that would race with it races with an ended cluster's.
    /// That holds while clusters run one at a time and publish nothing, which is `is_simple`.
    #[inline]
    pub fn is_settled(&mut self, new: &Record, visitor: u32, is_simple: bool) -> bool {
        if self.visitor.replace(visitor).is_some_and(|last| last != visitor) && !self.has_part_words
        {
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

/// Most of what a launch reads, it never writes. So it keeps only so many reads of such a buffer.
const READS_KEPT: u32 = 1 << 14;

#[derive(Default)]
struct BufferUse {
    reads: u32,
    first_write: Option<u64>,
}

/// Each list is empty until it is needed.
#[derive(Default)]
struct Page {
    /// A bit for each line that is kept in `lines`, and no longer in `owned`.
    has_history: u128,
    owned: Vec<OwnedLine>,
    lines: Vec<GlobalLine>,
}

#[derive(Default)]
pub struct GlobalShadow {
    places: Map<u64, usize>,
    pages: Vec<Page>,
    log: Log,
    /// By the range of addresses that each buffer has.
    uses: Map<u64, BufferUse>,
    /// Whether it has gone past [`MOST_WATCHED_BYTES`].
    pub is_partial: bool,
}

impl GlobalShadow {
    /// Whether an access is worth a record.
    #[inline]
    pub fn keeps(&mut self, address: u64, writes: bool) -> bool {
        let buffer = self.uses.entry(address / GLOBAL_START).or_default();
        if writes {
            buffer.first_write.get_or_insert(address);
        } else if buffer.first_write.is_none() {
            buffer.reads = buffer.reads.saturating_add(1);
            return buffer.reads <= READS_KEPT;
        }
        true
    }

    /// The first write to each buffer that had reads left out before it, in order.
    pub fn late_writes(&self) -> BTreeSet<u64> {
        let late = self.uses.values().filter(|buffer| buffer.reads > READS_KEPT);
        late.filter_map(|buffer| buffer.first_write).collect()
    }

    /// Overlaps the host's cache misses on the words of a scattered access.
    pub fn warm_host_cache(&self, addresses: &[u64], lanes: LaneMask) {
        let mark_at = |address: u64| {
            let line = address / LINE_BYTES;
            let page = &self.pages[*self.places.get(&(line / PAGE_LINES as u64))?];
            Some(page.owned.get(line as usize % PAGE_LINES)?.writer_of(address))
        };
        let marks = lanes_of(lanes).map_while(|lane| mark_at(addresses[lane]));
        std::hint::black_box(marks.fold(0, |all, mark| all | mark));
    }

    /// Says whether `new` is one thread's own affair, and is now kept.
    #[inline]
    pub fn claim(&mut self, address: u64, new: &Record) -> bool {
        let Some(mark) = self.log.mark(new) else { return false };
        let Some((place, line)) = self.locate(address) else { return false };
        let page = &mut self.pages[place];
        if page.has_history >> line & 1 != 0 {
            return false;
        }
        if page.owned.is_empty() {
            page.owned = vec![OwnedLine::default(); PAGE_LINES];
        }
        page.owned[line].claim(new, mark, &self.log)
    }

    #[inline]
    pub fn line(&mut self, address: u64) -> Option<&mut GlobalLine> {
        let (place, line) = self.locate(address)?;
        let page = &mut self.pages[place];
        if page.has_history >> line & 1 == 0 {
            page.has_history |= 1 << line;
            page.lines.resize_with(PAGE_LINES, GlobalLine::default);
            if let Some(owned) = page.owned.get(line) {
                owned.records(&self.log).for_each(|record| page.lines[line].history.push(record));
            }
        }
        Some(&mut page.lines[line])
    }

    /// The place of its page, and its line there.
    #[inline]
    fn locate(&mut self, address: u64) -> Option<(usize, usize)> {
        let line = address / LINE_BYTES;
        let page = line / PAGE_LINES as u64;
        let place = match self.places.get(&page) {
            Some(&place) => place,
            None => self.add_page(page)?,
        };
        Some((place, line as usize % PAGE_LINES))
    }

    fn add_page(&mut self, page: u64) -> Option<usize> {
        if (self.pages.len() * PAGE_LINES) as u64 * LINE_BYTES >= MOST_WATCHED_BYTES {
            self.is_partial = true;
            return None;
        }
        self.places.insert(page, self.pages.len());
        self.pages.push(Page::default());
        Some(self.pages.len() - 1)
    }
}
