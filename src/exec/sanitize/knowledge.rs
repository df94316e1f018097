//! What a thread knows to have happened before it: a sparse vector clock.

use smallvec::SmallVec;

use crate::exec::LaneMask;

/// Counts the instructions that the sanitizer has seen.
pub type Time = u64;

/// What makes accesses. Warps count through the blocks of their cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// Every thread of the block with this rank.
    Block(u32),
    Threads(u32),
    /// A warp's `cp.async` copies.
    Copies(u32),
    /// A warp's bulk copies out of shared memory.
    BulkStores(u32),
    /// The `wgmma` products of the warpgroup that starts at this warp.
    Products(u32),
    /// The copies whose bytes an mbarrier counts.
    Mbarrier(MbarrierId),
    /// As far as they have published their accesses.
    OtherClusters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(Rust, packed)]
pub struct MbarrierId {
    rank: u8,
    word: u16,
}

impl MbarrierId {
    pub fn new(rank: u32, offset: u32) -> Self {
        Self { rank: rank as u8, word: (offset / 8) as u16 }
    }
}

/// What these lanes of a source started before `until` is done.
#[derive(Clone, Copy, Debug)]
struct Fact {
    source: Source,
    lanes: LaneMask,
    until: Time,
}

/// In order of source. The facts of one source have no lane in common.
#[derive(Clone, Debug, Default)]
pub struct Knowledge(Vec<Fact>);

impl Knowledge {
    pub fn of(source: Source, lanes: LaneMask, until: Time) -> Self {
        Self(vec![Fact { source, lanes, until }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The lanes of `source` whose accesses at `time` are done.
    #[inline]
    pub fn done(&self, source: Source, time: Time) -> LaneMask {
        let first = self.0.partition_point(|fact| fact.source < source);
        let facts = self.0[first..].iter().take_while(|fact| fact.source == source);
        facts.filter(|fact| fact.until > time).fold(0, |lanes, fact| lanes | fact.lanes)
    }

    pub fn add(&mut self, source: Source, lanes: LaneMask, until: Time) {
        let news = lanes & !self.done(source, until.saturating_sub(1));
        if news == 0 {
            return;
        }
        let mut at = self.0.partition_point(|fact| fact.source < source);
        while let Some(fact) = self.0.get_mut(at).filter(|fact| fact.source == source) {
            if fact.lanes == news {
                fact.until = until;
                return;
            }
            fact.lanes &= !news;
            match fact.lanes {
                0 => _ = self.0.remove(at),
                _ => at += 1,
            }
        }
        self.0.insert(at, Fact { source, lanes: news, until });
    }

    pub fn join(&mut self, other: &Self) {
        if self.is_empty() {
            return self.0.clone_from(&other.0);
        }
        self.join_lanes(other, LaneMask::MAX);
    }

    /// Adds what `other` says of these lanes of its sources.
    pub fn join_lanes(&mut self, other: &Self, lanes: LaneMask) {
        other.0.iter().for_each(|fact| self.add(fact.source, fact.lanes & lanes, fact.until));
    }

    pub fn forget(&mut self, is_forgotten: impl Fn(Source) -> bool) {
        self.0.retain(|fact| !is_forgotten(fact.source));
    }
}

/// A warp's knowledge, for each set of lanes that know the same.
#[derive(Clone, Debug, Default)]
pub struct ByLane(SmallVec<[(LaneMask, Knowledge); 1]>);

static NOTHING: Knowledge = Knowledge(Vec::new());

impl ByLane {
    /// Those that know anything.
    pub fn lanes(&self) -> LaneMask {
        self.0.iter().fold(0, |all, (lanes, _)| all | lanes)
    }

    /// Divides `lanes` by what they know.
    #[inline]
    pub fn views(&self, lanes: LaneMask) -> impl Iterator<Item = (LaneMask, &Knowledge)> {
        let listed = self.0.iter().map(move |(own, known)| (own & lanes, known));
        listed.chain([(lanes & !self.lanes(), &NOTHING)]).filter(|(lanes, _)| *lanes != 0)
    }

    pub fn learn(&mut self, lanes: LaneMask, news: &Knowledge) {
        if news.is_empty() {
            return;
        }
        let unlisted = lanes & !self.lanes();
        for at in 0..self.0.len() {
            let (own, known) = &mut self.0[at];
            if *own & lanes == 0 {
                continue;
            }
            let rest = (*own & !lanes != 0).then(|| (*own & !lanes, known.clone()));
            *own &= lanes;
            known.join(news);
            self.0.extend(rest);
        }
        self.set(unlisted, news.clone());
    }

    /// All that any of `lanes` knew. They then know nothing.
    pub fn take(&mut self, lanes: LaneMask) -> Knowledge {
        let mut all = Knowledge::default();
        for (own, known) in self.0.iter_mut().filter(|(own, _)| own & lanes != 0) {
            *own &= !lanes;
            match *own == 0 && all.is_empty() {
                true => all = std::mem::take(known),
                false => all.join(known),
            }
        }
        self.0.retain(|(own, _)| *own != 0);
        all
    }

    /// For lanes that know nothing.
    pub fn set(&mut self, lanes: LaneMask, known: Knowledge) {
        if lanes != 0 {
            self.0.push((lanes, known));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn sparse_clocks_agree_with_a_clock_for_every_pair_of_lanes(
            lessons in prop::collection::vec((1..16u64, 0..2u32, 1..16u64, 1..9u64), 0..24),
        ) {
            let mut sparse = ByLane::default();
            let mut dense = [[[0; 4]; 2]; 4];
            for (pupils, warp, lanes, until) in lessons {
                sparse.learn(pupils, &Knowledge::of(Source::Threads(warp), lanes, until));
                for pupil in crate::exec::lanes_of(pupils) {
                    for lane in crate::exec::lanes_of(lanes) {
                        let known = &mut dense[pupil][warp as usize][lane];
                        *known = until.max(*known);
                    }
                }
            }
            for (pupil, by_warp) in dense.iter().enumerate() {
                let known = sparse.clone().take(1 << pupil);
                for (warp, time) in (0..2).flat_map(|warp| (0..9).map(move |time| (warp, time))) {
                    let done = (0..4).filter(|&lane| by_warp[warp as usize][lane] > time);
                    let done: LaneMask = done.map(|lane| 1 << lane).sum();
                    prop_assert_eq!(known.done(Source::Threads(warp), time), done);
                }
            }
        }
    }
}
