//! Which lines a set-associative cache holds. A frame is one way of one set.

use std::ops::Range;

use super::spread::spread_in_fours;
use super::ways::with_usual_counts;
use super::{CacheAccess, ReplacementPolicy, Request};
use crate::config::GpuConfig;
use crate::engine::{SmState, warm_host_cache};
use crate::exec::Failure;

/// Where a line is in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Hit { frame: usize },
    Filled { frame: usize, evicted: Option<u32> },
}

/// A replacement policy's answer that is beyond its set.
#[derive(Clone, Copy, Debug)]
pub struct NoSuchWay {
    way: usize,
    ways: usize,
}

impl NoSuchWay {
    #[cold]
    pub fn blame(self, config: &GpuConfig, key: &str) -> Box<Failure> {
        let what = format!("chose way {} of a set whose ways are 0 to {}", self.way, self.ways - 1);
        Failure::bad_answer(config, key, &what)
    }
}

pub struct Tags {
    /// A line plus one; 0 is empty. Made on first use, as many caches of a short run see none.
    tags: Vec<u32>,
    sets: u32,
    ways: usize,
    policy: Box<dyn ReplacementPolicy>,
}

impl Tags {
    /// Of one line, until it is emptied.
    pub fn new(policy: Box<dyn ReplacementPolicy>) -> Self {
        Self { tags: Vec::new(), sets: 1, ways: 1, policy }
    }

    /// Forgets every line, and makes room for at most `lines`, in whole sets.
    pub fn empty(&mut self, lines: u32, ways: u32) {
        let ways = ways.min(lines).max(1);
        self.tags = Vec::new();
        self.sets = (lines / ways).max(1);
        self.ways = ways as usize;
    }

    pub fn frames(&self) -> usize {
        self.sets as usize * self.ways
    }

    /// The lines that it holds.
    pub fn lines(&self) -> impl Iterator<Item = u64> + '_ {
        self.by_frame().flatten().map(u64::from)
    }

    /// The line in each frame.
    pub fn by_frame(&self) -> impl Iterator<Item = Option<u32>> + '_ {
        self.tags.iter().map(|tag| tag.checked_sub(1))
    }

    #[inline(always)]
    fn way_of(&self, set: usize, tag: u32) -> Option<usize> {
        // Without an early exit this is a few vector compares, and no branch to mispredict.
        with_usual_counts(
            self.ways,
            #[inline(always)]
            |count| {
                let ways = self.tags.get(set * count..)?.get(..count)?;
                let found = ways
                    .iter()
                    .zip(1u32..)
                    .fold(0, |found, (&held, way)| found | if held == tag { way } else { 0 });
                (found as usize).checked_sub(1)
            },
        )
    }

    /// The set for a line's number among those that this cache can hold.
    #[inline]
    pub fn set_of(&self, index: u32) -> u32 {
        spread_in_fours(index, self.sets)
    }

    /// Asks the host's cache for a set, and gives its frames.
    #[inline]
    pub fn warm_set(&self, set: u32) -> Range<usize> {
        let set = set as usize;
        let frames = set * self.ways..(set + 1) * self.ways;
        if let Some(tags) = self.tags.get(frames.clone()) {
            warm_host_cache(tags);
            self.policy.warm_host_cache(set..set + 1);
        }
        frames
    }

    pub fn warm_all_sets(&self) {
        if !self.tags.is_empty() {
            warm_host_cache(&*self.tags);
            self.policy.warm_host_cache(0..self.sets as usize);
        }
    }

    /// The frame of `line`, without counting as a use.
    #[inline]
    pub fn find(&self, line: u32, set: u32) -> Option<usize> {
        let set = set as usize;
        self.way_of(set, line + 1).map(|way| set * self.ways + way)
    }

    /// Uses `line` for no client, in the set that its low bits name.
    pub fn touch(&mut self, line: u32) -> Result<Lookup, NoSuchWay> {
        let request = Request { line, ..Request::default() };
        self.claim(&request, line % self.sets, SmState::default())
    }

    /// Finds the request's line in `set`, or makes room for it.
    #[inline(always)]
    pub fn claim<'a>(
        &mut self,
        request: &'a Request,
        set: u32,
        state: SmState<'a>,
    ) -> Result<Lookup, NoSuchWay> {
        let set = set as usize;
        let tag = request.line + 1;
        let access = &mut CacheAccess { request, set, would_stall: false, state };
        if let Some(way) = self.way_of(set, tag) {
            self.policy.hit(access, way);
            return Ok(Lookup::Hit { frame: set * self.ways + way });
        }
        if self.tags.is_empty() {
            self.tags = vec![0; self.frames()];
            self.policy.emptied(self.sets as usize, self.ways);
        }
        // Ways fill in order and never empty, so the last tells whether any is free.
        let ways = &mut self.tags[set * self.ways..][..self.ways];
        let way = match ways[self.ways - 1] {
            0 => with_usual_counts(
                self.ways,
                #[inline(always)]
                |count| ways[..count].iter().map(|&tag| u32::from(tag != 0)).sum::<u32>() as usize,
            ),
            _ => self.policy.victim(access),
        };
        let held = ways.get_mut(way).ok_or(NoSuchWay { way, ways: self.ways })?;
        self.policy.fill(access, way);
        let evicted = std::mem::replace(held, tag).checked_sub(1);
        Ok(Lookup::Filled { frame: set * self.ways + way, evicted })
    }
}
