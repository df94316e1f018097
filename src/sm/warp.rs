//! A warp's place in an SM: its values, its scoreboard, and what it is waiting for.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::cost::Cost;
use crate::engine::{Cycle, prefetch};
use crate::exec::{Code, LaneMask, Pause, WarpState};
use crate::stats::Stall;

/// Of more rows of registers than this, a window is unlikely to use most.
const FEW_ROWS: usize = 20;

/// A cycle, and the stall of waiting for it. Packed, so that one `max` finds the last of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(u64);

impl Ready {
    const STALL_BITS: u32 = 4;

    #[inline]
    pub fn new(cycle: Cycle, stall: Stall) -> Self {
        const { assert!(Stall::COUNT <= 1 << Self::STALL_BITS) };
        Self(cycle << Self::STALL_BITS | stall as u64)
    }

    #[inline]
    pub fn later_by(self, cycles: Cycle) -> Self {
        Self(self.0 + (cycles << Self::STALL_BITS))
    }

    #[inline]
    pub fn cycle(self) -> Cycle {
        self.0 >> Self::STALL_BITS
    }

    #[inline]
    pub fn stall(self) -> Stall {
        Stall::ALL[(self.0 % (1 << Self::STALL_BITS)) as usize]
    }
}

/// One register of the scoreboard.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Score {
    pub ready: Ready,
    /// The lanes for which a load has had no reply yet, so that its time is not known.
    pub pending: LaneMask,
}

/// The asynchronous copies between two commits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CopyGroup {
    pub in_flight: u32,
    pub ready: Cycle,
}

#[derive(Debug, Default)]
pub(super) struct Copies {
    /// Oldest first, ending with the group that is not yet committed.
    groups: VecDeque<CopyGroup>,
    /// How many groups have left `groups`.
    retired: u32,
    /// The warp is held until at most this many committed groups are in flight.
    pub awaited: Option<u32>,
}

impl Copies {
    /// The number of the group that is not yet committed.
    pub fn open(&mut self) -> u32 {
        if self.groups.is_empty() {
            self.groups.push_back(CopyGroup::default());
        }
        self.retired.wrapping_add(self.groups.len() as u32 - 1)
    }

    pub fn group(&mut self, number: u32) -> &mut CopyGroup {
        &mut self.groups[number.wrapping_sub(self.retired) as usize]
    }

    pub fn commit(&mut self, now: Cycle) {
        self.open();
        while self.groups.len() > 1 && self.groups[0].in_flight == 0 && self.groups[0].ready <= now
        {
            self.retire_oldest();
        }
        self.groups.push_back(CopyGroup::default());
    }

    fn retire_oldest(&mut self) {
        self.groups.pop_front();
        self.retired = self.retired.wrapping_add(1);
    }

    /// When the awaited groups have landed; `None` while that is not known.
    fn landed(&mut self) -> Option<Cycle> {
        let Some(allowed) = self.awaited else { return Some(0) };
        let due = self.groups.len().saturating_sub(allowed as usize + 1);
        let landed = |last: Cycle, group: &CopyGroup| {
            (group.in_flight == 0).then_some(last.max(group.ready))
        };
        self.groups.iter().take(due).try_fold(0, landed)
    }
}

/// What a warp that has no wake time is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Awaiting {
    Nothing,
    Reply,
    Drain,
}

#[derive(Component)]
pub struct Warp {
    pub state: WarpState,
    pub(super) scoreboard: Box<[Score]>,
    /// Its block's place in the SM, its scheduler, and its seat there.
    pub(super) block: u32,
    pub(super) scheduler: u16,
    pub(super) seat: u16,
    /// Its cycles before this one have been charged to a stall.
    pub(super) charged_until: Cycle,
    /// When its last instruction lets it go on.
    pub(super) held: Ready,
    /// When its next instruction has its operands, if that is later.
    pub(super) operands: Ready,
    pub(super) awaiting: Awaiting,
    /// Its instructions that wait for replies.
    pub(super) in_flight: u32,
    /// When all that it has sent will have left the SM.
    pub(super) drained: Cycle,
    pub(super) has_stored: bool,
    pub(super) copies: Option<Box<Copies>>,
}

impl Warp {
    /// The warp at `place` of its SM.
    pub(super) fn new(code: &Code, place: u32) -> Self {
        let registers: u32 = code.kernel.program.storage.iter().sum();
        Self {
            state: WarpState::new(code, place % code.warps_per_block()),
            scoreboard: vec![Score::default(); registers as usize + 1].into(),
            block: place / code.warps_per_block(),
            scheduler: (place % code.config.schedulers()) as u16,
            seat: (place / code.config.schedulers()) as u16,
            charged_until: 0,
            held: Ready::default(),
            operands: Ready::default(),
            awaiting: Awaiting::Nothing,
            in_flight: 0,
            drained: 0,
            has_stored: false,
            copies: None,
        }
    }

    /// Finds a path whose next instruction waits for no unanswered load: the running one or, if
    /// it `switches`, any. Says when the copies that it awaits have landed.
    pub(super) fn find_answered_path(&mut self, costs: &[Cost], switches: bool) -> Option<Ready> {
        let landed = self.copies.as_mut().map_or(Some(0), |copies| copies.landed())?;
        let first_path = self.state.lanes();
        loop {
            let cost = &costs[self.state.pc() as usize];
            let pending_of = |entries: &[u32]| {
                entries
                    .iter()
                    .fold(0, |lanes, &entry| lanes | self.scoreboard[entry as usize].pending)
            };
            let pending =
                pending_of(&cost.reads) | pending_of(&cost.more_reads) | pending_of(&cost.writes);
            // A warp has one scoreboard, unless its paths are to overlap their loads.
            if pending & if switches { self.state.lanes() } else { LaneMask::MAX } == 0 {
                return Some(Ready::new(landed, Stall::LongScoreboard));
            }
            if switches {
                self.state.give_way(Pause::Stalled);
            }
            if !switches || self.state.lanes() & first_path != 0 {
                return None;
            }
        }
    }

    /// When an instruction has the operands whose times are known.
    #[inline(always)]
    pub(super) fn operands_ready(&self, cost: &Cost, guard_latency: Cycle) -> Ready {
        let of = |entry: u32| self.scoreboard[entry as usize].ready;
        let [a, b, c] = cost.reads;
        let guard = of(cost.guard).later_by(if cost.guard == 0 { 0 } else { guard_latency });
        cost.more_reads
            .iter()
            .fold(of(a).max(of(b)).max(of(c).max(guard)), |ready, &entry| ready.max(of(entry)))
    }

    #[inline(always)]
    pub(super) fn produce(&mut self, cost: &Cost, ready: Ready) {
        for &written in &cost.writes {
            let score = &mut self.scoreboard[written as usize];
            score.ready = score.ready.max(ready);
        }
    }

    /// Splits the cycles since it last issued among the stalls, in order of time.
    #[inline(always)]
    pub(super) fn charge_wait(
        &mut self,
        cost: &Cost,
        throttled: Cycle,
        now: Cycle,
    ) -> [(Stall, Cycle); 4] {
        let (held, woke) = (self.held.cycle(), self.operands.cycle());
        [
            (self.held.stall(), held - std::mem::replace(&mut self.charged_until, now + 1)),
            (self.operands.stall(), woke - held),
            (cost.throttle, throttled),
            (Stall::NotSelected, now - woke - throttled),
        ]
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch(&*self.scoreboard);
        let (rows, predicates, paths) = self.state.storage();
        prefetch(predicates);
        prefetch(paths);
        if rows.len() <= FEW_ROWS {
            prefetch(rows);
        }
    }

    /// Asks for the registers of one instruction, if [`Self::prefetch`] has not asked for all.
    #[inline(always)]
    pub(super) fn prefetch_operands(&self, cost: &Cost) {
        let (rows, ..) = self.state.storage();
        if rows.len() > FEW_ROWS {
            cost.rows.iter().for_each(|&row| prefetch(&rows[row as usize]));
        }
    }
}
