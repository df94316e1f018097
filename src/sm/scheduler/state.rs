//! One scheduler's view of its warps: who is ready, who wakes when, and who may compete.

use bevy_ecs::prelude::*;

use super::{WarpScheduler, Warps};
use crate::engine::{Cycle, NEVER};
use crate::exec::lanes_of;
use crate::sm::cost::Cost;
use crate::sm::pipe::PipeKind;

#[derive(Clone, Copy, Debug, Default)]
pub struct Seat {
    wake: Cycle,
    /// How long its pipe had been closed when it woke, so that the wait since can be split.
    pub closed_at_wake: Cycle,
    pub pipe: PipeKind,
}

/// Each mask has a bit for each seat.
#[derive(Component)]
pub struct Scheduler {
    /// The next cycle in which it may have something to do.
    pub next: Cycle,
    /// Warps that have their operands.
    pub ready: u64,
    /// Warps that will have them at a known time, the first at `next_wake`.
    sleeping: u64,
    next_wake: Cycle,
    /// Warps by the pipe of their next instruction.
    pub wanting: [u64; PipeKind::ALL.len()],
    /// Warps whose next instruction may need a miss entry.
    pub leaving_sm: u64,
    pub seats: Box<[Seat]>,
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
            sleeping: 0,
            next_wake: NEVER,
            wanting: Default::default(),
            leaving_sm: 0,
            seats: vec![Seat::default(); seats as usize].into(),
            by_age: Vec::with_capacity(seats as usize),
            at_barrier: 0,
            allowed: u64::MAX,
            limit: limit as usize,
            policy,
        }
    }

    /// The warp in `seat` will be ready for an instruction of this cost at `wake`.
    #[inline]
    pub fn wake_at(&mut self, seat: usize, wake: Cycle, cost: &Cost) {
        (self.seats[seat].wake, self.seats[seat].pipe) = (wake, cost.pipe);
        self.sleeping |= 1 << seat;
        self.wanting[cost.pipe as usize] |= 1 << seat;
        self.leaving_sm |= u64::from(cost.leaves_sm) << seat;
        self.next_wake = self.next_wake.min(wake);
        self.next = self.next.min(wake);
    }

    /// Makes ready the warps whose time has come, and says which.
    #[inline]
    pub fn wake_due(&mut self, now: Cycle) -> u64 {
        if now < self.next_wake {
            return 0;
        }
        let (mut woken, mut next_wake) = (0, NEVER);
        for seat in lanes_of(self.sleeping) {
            let wake = self.seats[seat].wake;
            woken |= u64::from(wake <= now) << seat;
            next_wake = next_wake.min(if wake <= now { NEVER } else { wake });
        }
        (self.sleeping, self.ready, self.next_wake) =
            (self.sleeping & !woken, self.ready | woken, next_wake);
        woken
    }

    /// Asks the policy for one of `issuable`. With none, sleeps until `retry` or the next wake.
    #[inline]
    pub fn pick(&mut self, issuable: u64, now: Cycle, retry: Cycle) -> Option<usize> {
        let ready = issuable & self.allowed;
        let warps = Warps {
            ready,
            unblocked: (self.ready | self.sleeping) & self.allowed,
            by_age: &self.by_age,
        };
        let picked = if ready == 0 { None } else { self.policy.pick(&warps) };
        let Some(seat) = picked.filter(|&seat| warps.is_ready(seat)) else {
            self.next = retry.min(self.next_wake);
            return None;
        };
        let others = !(1 << seat);
        self.ready &= others;
        self.wanting[self.seats[seat].pipe as usize] &= others;
        self.leaving_sm &= others;
        self.next = if self.ready == 0 { self.next_wake } else { now + 1 };
        Some(seat)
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
