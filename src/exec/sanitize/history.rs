//! The accesses to one line that later ones may race with.

use smallvec::SmallVec;

use super::order::{Order, Party, Published, Unordered};
use super::record::{Kind, Record};
use crate::exec::{LaneMask, lanes_of};

const WORDS: usize = 32;
/// A history of this many records is thinned before it grows.
const CROWDED: usize = 128;
/// Thinning keeps, for each word and kind, the latest accesses of so many warps, and two of each warp.
const WARPS_KEPT: u8 = 4;

/// For each kind, all ones at the kinds that it may race with.
const RIVALS: [[u32; Kind::ALL.len()]; Kind::ALL.len()] = {
    let mut rivals = [[0; Kind::ALL.len()]; Kind::ALL.len()];
    let mut pair = 0;
    while pair < Kind::ALL.len().pow(2) {
        let (kind, other) = (pair / Kind::ALL.len(), pair % Kind::ALL.len());
        rivals[kind][other] = if Kind::ALL[kind].may_race_with(Kind::ALL[other]) { !0 } else { 0 };
        pair += 1;
    }
    rivals
};

/// Decides whether an access races.
pub struct Judge<'a> {
    pub order: &'a Order,
    pub published: &'a Published,
    pub by: Party,
    /// Whether a lane stores what another lane of its instruction does, or else what memory holds.
    pub repeats: &'a dyn Fn(usize, Option<usize>) -> bool,
}

#[derive(Default)]
pub struct History {
    /// For each kind, the words that its records reach into, or once did.
    words: [u32; Kind::ALL.len()],
    records: SmallVec<[Record; 1]>,
}

impl Judge<'_> {
    #[inline]
    fn unordered(&self, new: &Record, old: &Record) -> Option<Unordered> {
        self.order.unordered(self.by, new, old, self.published)
    }
}

impl History {
    pub fn words(&self, kind: Kind) -> u32 {
        self.words[kind as usize]
    }

    #[inline]
    pub fn is_contested(&self, new: &Record) -> bool {
        let rivals = self.words.iter().zip(RIVALS[new.kind as usize]);
        rivals.fold(0, |all, (words, is_rival)| all | words & is_rival) & new.span.words() != 0
    }

    pub fn clear(&mut self) {
        self.words = Default::default();
        self.records.clear();
    }

    #[inline]
    pub fn retain(&mut self, is_kept: impl Fn(&Record) -> bool) {
        let words = &mut self.words;
        *words = Default::default();
        self.records.retain(|record| {
            let is_kept = is_kept(record);
            words[record.kind as usize] |= if is_kept { record.span.words() } else { 0 };
            is_kept
        });
    }

    /// Adds `new`, and reports each earlier access that it races with.
    #[inline]
    pub fn add(
        &mut self,
        mut new: Record,
        judge: &Judge<'_>,
        report: &mut impl FnMut(&Record, &Record, Unordered),
    ) {
        if new.kind.writes() && new.kind != Kind::AtomicWrite && new.span.is_broadcast() {
            let first = new.span.first_lane();
            let differs = |&lane: &usize| !(judge.repeats)(lane, Some(first));
            match lanes_of(new.span.lanes()).filter(differs).map(|lane| 1 << lane).sum() {
                0 => new.is_agreed = true,
                lanes => report(&new, &new, Unordered { lanes, other_lane: first }),
            }
        }
        if self.is_contested(&new) {
            self.check(&mut new, judge, report);
        }
        self.push(new);
    }

    #[inline]
    pub fn push(&mut self, new: Record) {
        if self.records.len() >= CROWDED && self.records.len() == self.records.capacity() {
            self.thin();
        }
        self.words[new.kind as usize] |= new.span.words();
        self.records.push(new);
    }

    fn check(
        &mut self,
        new: &mut Record,
        judge: &Judge<'_>,
        report: &mut impl FnMut(&Record, &Record, Unordered),
    ) {
        // Whatever comes after a store comes after what it covers, or that has been reported.
        let replaces =
            |new: &Record, old: &Record| new.kind == Kind::Write && new.span.covers(old.span);
        for at in (0..self.records.len()).rev() {
            let old = &self.records[at];
            if !new.conflicts_with(old) {
                continue;
            }
            if judge.unordered(new, old).is_some() {
                if self.report_races(new, judge, report) == 0 {
                    self.retain(|old| !replaces(new, old));
                }
                return;
            }
            if replaces(new, old) {
                self.records.swap_remove(at);
            }
        }
    }

    /// Gives the lanes that are excused, as stores agree.
    #[inline(never)]
    fn report_races(
        &mut self,
        new: &mut Record,
        judge: &Judge<'_>,
        report: &mut impl FnMut(&Record, &Record, Unordered),
    ) -> LaneMask {
        let harmless = match new.kind.writes() {
            true => self.repeating_lanes(new, judge),
            false => self.informed_lanes(new, judge),
        };
        let is_all_harmless = new.kind.writes() && harmless == new.span.lanes();
        let rivals = self.records.iter().filter(|old| !is_all_harmless && new.conflicts_with(old));
        for old in rivals {
            let excused = if new.kind.writes() || old.is_agreed { harmless } else { 0 };
            let mut rest = *new;
            for span in new.span.without(excused) {
                rest.span = span;
                judge.unordered(&rest, old).into_iter().for_each(|race| report(&rest, old, race));
            }
        }
        harmless
    }

    /// The lanes that store what a store beside them has, as when many threads raise one flag.
    fn repeating_lanes(&mut self, new: &mut Record, judge: &Judge<'_>) -> LaneMask {
        let mut repeating = 0;
        for old in self.records.iter_mut().rev().filter(|old| old.kind.writes()) {
            let race = new.conflicts_with(old).then(|| judge.unordered(new, old)).flatten();
            for lane in lanes_of(race.map_or(0, |race| race.lanes)) {
                let rivals = old.span.lanes_over(new.span.bytes_of(lane));
                let is_only_itself = old.warp == new.warp && rivals == 1 << lane;
                let fellow = (old.time == new.time).then(|| rivals.trailing_zeros() as usize);
                if !is_only_itself && (judge.repeats)(lane, fellow) {
                    repeating |= 1 << lane;
                    old.is_agreed = true;
                    new.is_agreed = true;
                }
            }
            if repeating == new.span.lanes() {
                break;
            }
        }
        repeating
    }

    /// The lanes that come after one of several stores that agree.
    fn informed_lanes(&self, new: &Record, judge: &Judge<'_>) -> LaneMask {
        let mut informed = 0;
        for old in self.records.iter().rev().filter(|old| old.is_agreed) {
            for lane in lanes_of(new.span.lanes_over(old.span.bytes()) & !informed) {
                let follows = judge.order.follows_any(judge.by, (new, lane), old, judge.published);
                informed |= LaneMask::from(follows) << lane;
            }
        }
        informed
    }

    /// Bounds what a line keeps. A race that is lost to this has a later one like it, as a rule.
    #[cold]
    fn thin(&mut self) {
        #[derive(Clone, Copy, Default)]
        struct Kept {
            warps: u8,
            last_warp: u32,
            /// `None` once two of its accesses are kept.
            last_lanes: Option<LaneMask>,
        }
        let mut kept = [[Kept::default(); WORDS]; Kind::ALL.len()];
        self.records.sort_by_key(|record| std::cmp::Reverse(record.time));
        self.records.retain(|record| {
            let mut is_needed = false;
            for word in lanes_of(record.span.words().into()) {
                let kept = &mut kept[record.kind as usize][word];
                let lanes = record.span.lanes();
                if kept.warps != 0 && kept.last_warp == record.warp {
                    is_needed |= kept.last_lanes.take_if(|last| *last != lanes).is_some();
                } else if kept.warps < WARPS_KEPT {
                    let warps = kept.warps + 1;
                    *kept = Kept { warps, last_warp: record.warp, last_lanes: Some(lanes) };
                    is_needed = true;
                }
            }
            is_needed
        });
        self.records.reverse();
        // Without room to spare, it would be thinned again at once.
        self.records.reserve(self.records.len());
    }
}
