//! Which lines a set-associative cache holds.

use super::Replacement;
use super::spread::spread;
use crate::engine::prefetch;

pub const LINE_BYTES: u32 = 128;
pub const SECTOR_BYTES: u32 = 32;

/// What one instruction wants of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineAccess {
    pub line: u32,
    /// A bit for each 4-byte word that it touches.
    pub words: u32,
    /// Those of which it touches every byte.
    pub whole_words: u32,
    /// How many lanes go to this line.
    pub lanes: u32,
}

impl LineAccess {
    /// A bit for each sector that it touches.
    #[inline]
    pub fn sectors(&self) -> u8 {
        sectors_where(self.words, |words| words != 0)
    }

    #[inline]
    pub fn sector_count(&self) -> u32 {
        count_sectors(self.sectors())
    }
}

/// A table in one word, as baseline x86-64 has no instruction to count bits.
#[inline]
pub(super) fn count_sectors(sectors: u8) -> u32 {
    (0x4332_3221_3221_2110_u64 >> (4 * (sectors % 16))) as u32 % 16
}

/// A bit for each sector whose eight bits of `words` pass `test`.
#[inline]
pub(super) fn sectors_where(words: u32, test: impl Fn(u8) -> bool) -> u8 {
    let [a, b, c, d] = words.to_le_bytes().map(|sector| u8::from(test(sector)));
    a | b << 1 | c << 2 | d << 3
}

/// Where a line is in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Hit(usize),
    /// It has just been given this slot, at the cost of the line named, if any.
    Filled(usize, Option<u32>),
}

pub struct Tags {
    /// A line plus one; 0 is empty. Made on first use, as many caches of a short run see none.
    tags: Vec<u32>,
    sets: u32,
    ways: usize,
    policy: Box<dyn Replacement>,
}

impl Tags {
    /// At most `lines`, in whole sets.
    pub fn new(lines: u32, ways: u32, policy: Box<dyn Replacement>) -> Self {
        let ways = ways.min(lines).max(1);
        Self { tags: Vec::new(), sets: (lines / ways).max(1), ways: ways as usize, policy }
    }

    pub fn slots(&self) -> usize {
        self.sets as usize * self.ways
    }

    #[inline]
    fn way_of(&self, set: usize, tag: u32) -> Option<usize> {
        // Without an early exit this is a few vector compares, and no branch to mispredict.
        let ways = self.tags.get(set * self.ways..(set + 1) * self.ways)?;
        let found = ways
            .iter()
            .zip(1u32..)
            .fold(0, |found, (&held, way)| found | if held == tag { way } else { 0 });
        (found as usize).checked_sub(1)
    }

    /// The set for a line's number among those that this cache can hold.
    #[inline]
    pub fn set_of(&self, index: u32) -> u32 {
        spread(index, self.sets).0
    }

    /// Asks the host's cache for a set, and gives its slots.
    #[inline]
    pub fn prefetch(&self, set: u32) -> std::ops::Range<usize> {
        let slots = set as usize * self.ways..(set as usize + 1) * self.ways;
        if let Some(tags) = self.tags.get(slots.clone()) {
            prefetch(tags);
            self.policy.prefetch(set as usize..set as usize + 1);
        }
        slots
    }

    pub fn prefetch_all(&self) {
        if !self.tags.is_empty() {
            prefetch(&*self.tags);
            self.policy.prefetch(0..self.sets as usize);
        }
    }

    /// The slot of `line`, without counting as a use.
    #[inline]
    pub fn find(&self, line: u32, set: u32) -> Option<usize> {
        let set = set as usize;
        self.way_of(set, line + 1).map(|way| set * self.ways + way)
    }

    /// Finds `line` or makes room for it.
    #[inline]
    pub fn claim(&mut self, line: u32) -> Lookup {
        self.claim_in(line, self.set_of(line))
    }

    #[inline(always)]
    pub fn claim_in(&mut self, line: u32, set: u32) -> Lookup {
        let set = set as usize;
        if let Some(way) = self.way_of(set, line + 1) {
            self.policy.hit(set, way);
            return Lookup::Hit(set * self.ways + way);
        }
        if self.tags.is_empty() {
            self.tags = vec![0; self.slots()];
            self.policy.resize(self.sets as usize, self.ways);
        }
        // Ways fill in order and never empty, so the last tells whether any is free.
        let ways = &mut self.tags[set * self.ways..][..self.ways];
        let way = match ways[self.ways - 1] {
            0 => ways.iter().filter(|&&tag| tag != 0).count(),
            _ => self.policy.victim(set).min(self.ways - 1),
        };
        self.policy.fill(set, way);
        let evicted = std::mem::replace(&mut ways[way], line + 1).checked_sub(1);
        Lookup::Filled(set * self.ways + way, evicted)
    }
}
