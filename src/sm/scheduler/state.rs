//! One scheduler's view of its warps: who is ready, who wakes when, and who may compete.

use bevy_ecs::prelude::*;

use super::alarms::Alarms;
use super::{WarpScheduler, Warps};
use crate::engine::{Cycle, NEVER, prefetch};
use crate::exec::lanes_of;
use crate::sm::cost::Cost;
use crate::sm::pipe::{Entrance, Gate, PipeKind};

#[derive(Clone, Copy, Debug, Default)]
struct Seat {
    /// When its warp has its operands.
    wake: Cycle,
    /// When it is worth looking at: `wake`, or later if its pipe is known to be closed.
    due: Cycle,
    /// How long its way had been closed at `wake`, so that the wait since can be split.
    closed_at_wake: Cycle,
    pipe: PipeKind,
    leaves_sm: bool,
}

/// The warp that a scheduler has picked.
#[derive(Clone, Copy, Debug)]
pub struct Pick {
    pub seat: usize,
    /// The cycles since it had its operands in which its pipe or queue could not have taken it.
    pub throttled: Cycle,
}

/// Each mask has a bit for each seat.
#[derive(Component)]
pub struct Scheduler {
    /// The next cycle in which it may have something to do.
    pub next: Cycle,
    /// Warps that have their operands.
    ready: u64,
    /// Warps that are due at a known time.
    alarms: Alarms,
    /// Warps by the pipe of their next instruction.
    wanting: [u64; PipeKind::ALL.len()],
    /// Warps whose next instruction may need a miss entry.
    leaving_sm: u64,
    pub entrances: [Entrance; PipeKind::ALL.len()],
    seats: Box<[Seat]>,
    by_age: Vec<u8>,
    at_barrier: u64,
    allowed: u64,
    limit: usize,
    policy: Box<dyn WarpScheduler>,
}

impl Scheduler {
    pub fn new(policy: Box<dyn WarpScheduler>, seats: u32, limit: u32) -> Self {
        Self {
            next: NEVER,
            ready: 0,
            alarms: Alarms::default(),
            wanting: Default::default(),
            leaving_sm: 0,
            entrances: Default::default(),
            seats: vec![Seat::default(); seats as usize].into(),
            by_age: Vec::with_capacity(seats as usize),
            at_barrier: 0,
            allowed: u64::MAX,
            limit: limit as usize,
            policy,
        }
    }

    /// The warp in `seat` will be ready for an instruction of this cost at `wake`.
    #[inline(always)]
    pub fn wake_at(&mut self, seat: usize, wake: Cycle, cost: &Cost, now: Cycle) {
        let (pipe, leaves_sm) = (cost.pipe, cost.leaves_sm);
        let due = wake.max(self.entrances[pipe as usize].opens);
        self.seats[seat] = Seat { wake, due, closed_at_wake: 0, pipe, leaves_sm };
        self.alarms.set(seat, due, now);
        self.wanting[pipe as usize] |= 1 << seat;
        self.leaving_sm |= u64::from(leaves_sm) << seat;
        self.next = self.next.min(due);
    }

    #[inline(always)]
    fn wake_due(&mut self, now: Cycle, gate: &Gate) {
        let woken = self.alarms.ring(now, |seat| self.seats[seat].due);
        self.ready |= woken;
        for seat in lanes_of(woken) {
            let seat = &mut self.seats[seat];
            let at_gate = if seat.leaves_sm { gate.closed_before(now) } else { 0 };
            seat.closed_at_wake =
                self.entrances[seat.pipe as usize].closed_before(seat.wake).wrapping_add(at_gate);
        }
    }

    /// The ready warps whose way is open, and when a closed pipe next opens.
    #[inline(always)]
    fn issuable(&self, now: Cycle, gate: &Gate) -> (u64, Cycle) {
        let mut issuable =
            self.ready & self.allowed & if gate.is_closed() { !self.leaving_sm } else { !0 };
        let (mut unchecked, mut retry) = (issuable, NEVER);
        while unchecked != 0 {
            let pipe = self.seats[unchecked.trailing_zeros() as usize].pipe as usize;
            let (opens, wanting) = (self.entrances[pipe].opens, self.wanting[pipe]);
            unchecked &= !wanting;
            issuable &= if opens > now { !wanting } else { !0 };
            retry = retry.min(if opens > now { opens } else { NEVER });
        }
        (issuable, retry)
    }

    /// Asks the policy for a warp to issue in this cycle. With none, sleeps until that may change.
    #[inline(always)]
    pub fn pick(&mut self, now: Cycle, gate: &Gate) -> Option<Pick> {
        if now >= self.alarms.next {
            self.wake_due(now, gate);
        }
        let (ready, retry) = self.issuable(now, gate);
        let warps =
            Warps { ready, unblocked: self.unblocked() & self.allowed, by_age: &self.by_age };
        let picked = if ready == 0 { None } else { self.policy.pick(&warps) };
        let Some(seat) = picked.filter(|&seat| warps.is_ready(seat)) else {
            self.next = retry.min(self.alarms.next);
            return None;
        };
        let (others, Seat { wake, closed_at_wake, pipe, leaves_sm, .. }) =
            (!(1 << seat), self.seats[seat]);
        self.ready &= others;
        self.wanting[pipe as usize] &= others;
        self.leaving_sm &= others;
        self.next = if self.ready == 0 { self.alarms.next } else { now + 1 };
        let at_gate = if leaves_sm { gate.closed_before(now) } else { 0 };
        let closed = self.entrances[pipe as usize].closed_before(now).wrapping_add(at_gate);
        Some(Pick { seat, throttled: closed.wrapping_sub(closed_at_wake).min(now - wake) })
    }

    /// Closes a pipe after an issue, and sleeps through that if every ready warp wants it.
    #[inline(always)]
    pub fn close(&mut self, pipe: PipeKind, now: Cycle, opens: Cycle) {
        self.entrances[pipe as usize].close_until(now, opens);
        if self.ready & !self.wanting[pipe as usize] == 0 {
            self.next = self.next.max(opens).min(self.alarms.next);
        }
    }

    /// The warps that are ready, or will be at a known time.
    #[inline]
    pub fn unblocked(&self) -> u64 {
        self.ready | self.alarms.sleeping
    }

    /// The warps that may issue before anything reaches the SM.
    #[inline]
    pub fn lively(&self) -> u64 {
        if self.unblocked() == 0 { 0 } else { self.unblocked() | self.at_barrier }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.seats);
        prefetch(&*self.by_age);
        prefetch(&*self.policy);
    }

    pub fn gate_opened(&mut self, now: Cycle) {
        if self.ready & self.leaving_sm != 0 {
            self.next = now;
        }
    }

    pub fn arrive(&mut self, seat: usize) {
        self.by_age.push(seat as u8);
        self.apply_limit();
    }

    pub fn depart(&mut self, seat: usize) {
        self.by_age.retain(|&other| usize::from(other) != seat);
        self.apply_limit();
    }

    pub fn spinning(&mut self, seat: usize) {
        self.depart(seat);
        self.arrive(seat);
        self.policy.spinning(seat);
    }

    pub fn set_at_barrier(&mut self, seat: usize, waits: bool) {
        self.at_barrier = self.at_barrier & !(1 << seat) | u64::from(waits) << seat;
        self.apply_limit();
    }

    /// A warp at a barrier gives up its turn, or the rest of its block could never join it.
    fn apply_limit(&mut self) {
        if self.limit > 0 {
            let able =
                self.by_age.iter().map(|&seat| 1 << seat).filter(|bit| self.at_barrier & bit == 0);
            self.allowed = able.take(self.limit).fold(0, |allowed, bit| allowed | bit);
        }
    }
}
