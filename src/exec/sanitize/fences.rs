//! The order that a flag gives: a fence and a store or atomic on one side, and a load or atomic and a
//! fence on the other.

use super::findings::Spot;
use super::knowledge::{ByLane, Knowledge, Source};
use super::order::Party;
use super::{Map, Watch};
use crate::exec::LaneMask;
use crate::program::{Access, Scope};

#[derive(Default)]
pub struct Fences {
    /// By warp.
    warps: Map<u32, Fenced>,
    /// What the cluster's threads have released at each flag, by its block's rank and its address.
    flags: Map<(Option<u32>, u64), Knowledge>,
}

#[derive(Default)]
struct Fenced {
    /// The past of each lane at its last fence.
    released: ByLane,
    /// What it has read from flags, and will know after its next.
    pending: ByLane,
}

impl Fences {
    /// The lanes that have passed one.
    pub fn lanes(&self, by: Party) -> LaneMask {
        self.warps.get(&by.warp).map_or(0, |fenced| fenced.released.lanes())
    }
}

impl Watch<'_, '_> {
    pub(super) fn fence(&mut self, by: Party, scope: Scope) {
        let order = &mut self.cluster.order;
        let Fenced { released, pending } = self.cluster.fences.warps.entry(by.warp).or_default();
        for (lanes, news) in pending.views(by.lanes) {
            order.learn(Party { lanes, ..by }, news);
        }
        pending.take(by.lanes);
        let past = order.past_of(by, self.search.now);
        if scope != Scope::Block {
            self.search.published.entry(order.first_warp).or_default().join(&past);
        }
        released.take(by.lanes);
        released.set(by.lanes, past);
    }

    /// `by` reads a flag, writes it, or both. `rank` is that of the block that has a shared one.
    pub(super) fn use_flag(
        &mut self,
        by: Party,
        (rank, at): (u32, Spot),
        access: &Access,
        [reads, writes]: [bool; 2],
    ) {
        if let Spot::Global(address) = at
            && !self.search.published.is_empty()
        {
            self.use_global_flag(by, address, [reads, writes]);
        }
        let Fences { warps, flags } = &mut self.cluster.fences;
        if warps.is_empty() {
            return;
        }
        let flag = match at {
            Spot::Shared(offset) => (Some(rank), offset),
            Spot::Global(address) => (None, address),
            Spot::Local { .. } => return,
        };
        let Fenced { released, pending } = warps.entry(by.warp).or_default();
        match flags.get(&flag).filter(|_| reads) {
            Some(news) if access.acquires.is_some() => self.cluster.order.learn(by, news),
            Some(news) => pending.learn(by.lanes, news),
            None => {}
        }
        for (_, past) in released.views(by.lanes).filter(|(_, past)| writes && !past.is_empty()) {
            flags.entry(flag).or_default().join(past);
        }
    }

    /// Between clusters a flag carries only a time: all that was published by then is taken as seen.
    /// A clock with a place for every block would make a chain of them take quadratic time.
    fn use_global_flag(&mut self, by: Party, address: u64, [reads, writes]: [bool; 2]) {
        let Some(line) = self.search.global.line(address) else { return };
        if reads && line.signalled_at != 0 {
            let news = Knowledge::of(Source::OtherClusters, LaneMask::MAX, line.signalled_at);
            self.search.has_heard |= self.search.has_overlap && !writes;
            self.cluster.order.learn(by, &news);
        }
        if writes {
            line.signalled_at = self.search.now + 1;
        }
    }
}
