//! Which accesses happen before which, as the threads of one cluster know.

use std::ops::Range;

use super::Map;
use super::knowledge::{ByLane, Knowledge, Source, Time};
use super::record::{Agent, Kind, Record};
use crate::exec::matrix::warpgroup_of;
use crate::exec::{Code, LaneMask, lanes_of};

/// What each cluster has fenced for the whole GPU, by its first warp.
pub type Published = Map<u32, Knowledge>;

/// Some lanes of a warp, which counts through the blocks of its cluster.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub rank: u32,
    pub warp: u32,
    pub lanes: LaneMask,
}

/// Two accesses with no order between them.
#[derive(Clone, Copy, Debug)]
pub struct Unordered {
    /// Of the later access.
    pub lanes: LaneMask,
    /// The lane of the earlier access that the first of those meets.
    pub other_lane: usize,
}

#[derive(Clone, Default)]
struct BlockOrder {
    /// When all its threads last met.
    floor: Time,
    /// What they all know.
    common: Knowledge,
}

pub struct Order {
    /// Its number in the launch.
    pub first_warp: u32,
    warps_per_block: u32,
    warp_size: u32,
    blocks: Vec<BlockOrder>,
    /// What each warp's lanes know besides.
    warps: Vec<ByLane>,
    /// By warp, the copies that each lane has waited for, which only that lane knows of at first.
    own_copies: Vec<Knowledge>,
}

impl Order {
    pub fn new(code: &Code, cluster: u64) -> Self {
        let (blocks, warps_per_block) =
            (code.geometry.blocks_per_cluster(), code.warps_per_block());
        let warps = blocks * warps_per_block;
        Self {
            first_warp: (cluster as u32).wrapping_mul(warps),
            warps_per_block,
            warp_size: code.config.warp_size,
            blocks: vec![BlockOrder::default(); blocks as usize],
            warps: vec![ByLane::default(); warps as usize],
            own_copies: vec![Knowledge::default(); warps as usize],
        }
    }

    pub fn party(&self, rank: u32, warp_of_block: u32, lanes: LaneMask) -> Party {
        Party { rank, warp: rank * self.warps_per_block + warp_of_block, lanes }
    }

    pub fn warps_of(&self, rank: u32) -> Range<u32> {
        rank * self.warps_per_block..(rank + 1) * self.warps_per_block
    }

    /// The first warp of a warp's warpgroup.
    pub fn warpgroup(&self, warp: u32) -> u32 {
        let of_block = warp % self.warps_per_block;
        warp - of_block + warpgroup_of(of_block, self.warp_size)
    }

    pub fn floor(&self, rank: u32) -> Time {
        self.blocks[rank as usize].floor
    }

    /// All that the lanes know, and all that they have done before `now`.
    pub fn past_of(&self, party: Party, now: Time) -> Knowledge {
        let mut past = self.blocks[party.rank as usize].common.clone();
        let views = self.warps[party.warp as usize].views(party.lanes);
        views.for_each(|(_, known)| past.join(known));
        past.join_lanes(&self.own_copies[party.warp as usize], party.lanes);
        past.add(Source::Threads(party.warp), party.lanes, now);
        past
    }

    pub fn learn(&mut self, party: Party, news: &Knowledge) {
        self.warps[party.warp as usize].learn(party.lanes, news);
    }

    /// Each lane has waited for the copies that it made before `until`.
    pub fn finish_own(&mut self, party: Party, copies: Source, until: Time) {
        self.own_copies[party.warp as usize].add(copies, party.lanes, until);
    }

    /// The lanes of `by` that made `old`, and know that it is done.
    #[inline]
    fn own_lanes(&self, by: Party, new: &Record, old: &Record) -> LaneMask {
        match old.agent {
            _ if old.warp != new.warp => 0,
            Agent::Thread => LaneMask::MAX,
            _ => self.done_lanes(&self.own_copies[by.warp as usize], by.warp, old),
        }
    }

    pub fn meet_in_warp(&mut self, party: Party, now: Time) {
        let views = &mut self.warps[party.warp as usize];
        let mut known = views.take(party.lanes);
        known.join_lanes(&self.own_copies[party.warp as usize], party.lanes);
        known.add(Source::Threads(party.warp), party.lanes, now);
        views.set(party.lanes, known);
    }

    pub fn meet_in_block(&mut self, rank: u32, now: Time) {
        let warps = self.warps_of(rank);
        let BlockOrder { floor, common } = &mut self.blocks[rank as usize];
        for warp in warps.clone() {
            common.join(&self.warps[warp as usize].take(LaneMask::MAX));
            common.join(&self.own_copies[warp as usize]);
        }
        common.forget(|source| matches!(source, Source::Threads(warp) if warps.contains(&warp)));
        common.add(Source::Block(rank), LaneMask::MAX, now);
        *floor = now;
    }

    /// Whether every thread of a block knows that an access of this cluster is done.
    pub fn is_behind(&self, rank: u32, old: &Record) -> bool {
        let warp = old.warp.wrapping_sub(self.first_warp);
        old.span.lanes() & !self.done_lanes(&self.blocks[rank as usize].common, warp, old) == 0
    }

    /// The lanes of `old`, which `warp` of its cluster made, that `known` covers.
    #[inline]
    fn done_lanes(&self, known: &Knowledge, warp: u32, old: &Record) -> LaneMask {
        if known.is_empty() {
            return 0;
        }
        let done = |source| known.done(source, old.time);
        match old.agent {
            Agent::Thread => {
                done(Source::Threads(warp)) | done(Source::Block(warp / self.warps_per_block))
            }
            Agent::Copy => done(Source::Copies(warp)),
            Agent::BulkStore => done(Source::BulkStores(warp)),
            Agent::Product => done(Source::Products(self.warpgroup(warp))),
            Agent::CountedBy(mbarrier) => done(Source::Mbarrier(mbarrier)),
        }
    }

    /// The lanes of `old` that may still be at work, to a thread of block `rank` that knows `own`.
    #[inline]
    fn hidden(&self, rank: u32, own: &Knowledge, old: &Record, published: &Published) -> LaneMask {
        let common = &self.blocks[rank as usize].common;
        let warps = self.warps.len() as u32;
        let mut hidden = old.span.lanes();
        let warp = old.warp.wrapping_sub(self.first_warp);
        if warp < warps {
            hidden &= !(self.done_lanes(common, warp, old) | self.done_lanes(own, warp, old));
        }
        let has_heard = |known: &Knowledge| known.done(Source::OtherClusters, old.time) != 0;
        if hidden != 0 && !published.is_empty() && (has_heard(common) || has_heard(own)) {
            // A flag's own updates come in order with no fence.
            if old.kind == Kind::AtomicWrite {
                return 0;
            }
            let warp = old.warp % warps;
            let fenced = published.get(&(old.warp - warp));
            hidden &= !fenced.map_or(0, |fenced| self.done_lanes(fenced, warp, old));
        }
        hidden
    }

    /// The lanes of `new`, which `by` makes, that nothing orders after `old`.
    #[inline]
    pub fn unordered(
        &self,
        by: Party,
        new: &Record,
        old: &Record,
        published: &Published,
    ) -> Option<Unordered> {
        let own = self.own_lanes(by, new, old);
        if old.span.lanes() & !own == 0 && old.span == new.span && !old.span.is_broadcast() {
            return None;
        }
        let mut found: Option<Unordered> = None;
        let meeting = new.span.lanes_over(old.span.bytes());
        for (lanes, known) in self.warps[by.warp as usize].views(meeting) {
            let hidden = self.hidden(by.rank, known, old, published);
            if hidden == 0 {
                continue;
            }
            let rivals = |lane: usize| {
                let itself = own & 1 << lane;
                old.span.lanes_over(new.span.bytes_of(lane)) & hidden & !itself
            };
            let lanes = match own != 0 || hidden != old.span.lanes() {
                true => {
                    lanes_of(lanes).filter(|&lane| rivals(lane) != 0).map(|lane| 1 << lane).sum()
                }
                false => lanes,
            };
            let Some(first) = lanes_of(lanes).next() else { continue };
            let other_lane = rivals(first).trailing_zeros() as usize;
            found = Some(match found {
                Some(other) if other.lanes.trailing_zeros() < first as u32 => {
                    Unordered { lanes: lanes | other.lanes, ..other }
                }
                _ => Unordered { lanes: lanes | found.map_or(0, |other| other.lanes), other_lane },
            });
        }
        found
    }

    /// Whether a lane of `new` comes after any of the stores in `old` to its bytes.
    pub fn follows_any(
        &self,
        by: Party,
        (new, lane): (&Record, usize),
        old: &Record,
        published: &Published,
    ) -> bool {
        let writers = old.span.lanes_over(new.span.bytes_of(lane));
        let itself = self.own_lanes(by, new, old) & 1 << lane;
        let mut views = self.warps[by.warp as usize].views(1 << lane);
        views.any(|(_, known)| {
            writers & (itself | !self.hidden(by.rank, known, old, published)) != 0
        })
    }
}
