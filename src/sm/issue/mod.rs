//! The issue system. It borrows each awake SM once, and runs it to the end of the window, going
//! from event to event. Values change at issue; timing is timestamps.

mod access;
mod instruction;
mod lifecycle;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use smallvec::SmallVec;

use super::coalesce::Coalescer;
use super::pipe::PipeKind;
use super::scheduler::Scheduler;
use super::{Block, LoadStoreUnit, Pipe, Progress, RunningKernel, Sm, Warp};
use crate::engine::{Agenda, Clock, Cycle, NEVER};
use crate::exec::{Device, Failure, Touched, lanes_of};
use crate::memory::{L1, Port};
use crate::stats::{Counters, IssueLog};

/// The entities that SMs are made of.
#[derive(SystemParam)]
pub(super) struct Parts<'w, 's> {
    sms: Query<
        'w,
        's,
        (&'static mut Sm, &'static mut LoadStoreUnit, &'static mut L1, &'static mut Port),
    >,
    schedulers: Query<'w, 's, &'static mut Scheduler>,
    pipes: Query<'w, 's, &'static mut Pipe>,
    blocks: Query<'w, 's, &'static mut Block>,
    warps: Query<'w, 's, &'static mut Warp>,
}

/// What issuing changes outside the SMs.
#[derive(SystemParam)]
pub(super) struct Effects<'w> {
    device: ResMut<'w, Device>,
    counters: ResMut<'w, Counters>,
    log: ResMut<'w, IssueLog>,
    progress: ResMut<'w, Progress>,
}

#[derive(Default)]
pub(super) struct Scratch {
    touched: Touched,
    coalescer: Coalescer,
}

/// One SM, borrowed for a window.
struct Core<'a, 'parts> {
    sm: &'a mut Sm,
    lsu: &'a mut LoadStoreUnit,
    l1: &'a mut L1,
    port: &'a mut Port,
    schedulers: &'a mut [&'parts mut Scheduler],
    pipes: &'a mut [&'parts mut Pipe],
    blocks: &'a mut [&'parts mut Block],
    warps: &'a mut [&'parts mut Warp],
    kernel: &'a RunningKernel,
    device: &'a mut Device,
    counters: &'a mut Counters,
    log: &'a mut IssueLog,
    progress: &'a mut Progress,
    scratch: &'a mut Scratch,
    launched: Cycle,
    /// The schedulers that an SM has, of which it may use fewer.
    stride: usize,
}

pub(super) fn issue_instructions(
    clock: Res<Clock>,
    kernel: Res<RunningKernel>,
    mut agenda: ResMut<Agenda>,
    mut parts: Parts<'_, '_>,
    mut effects: Effects<'_>,
    mut scratch: Local<Scratch>,
) {
    let Agenda { sms, wake, awake, .. } = &mut *agenda;
    awake.clear();
    effects.log.issued.clear();
    effects.log.retired.clear();
    for (number, wake) in wake.iter_mut().enumerate().filter(|(_, wake)| **wake < clock.end) {
        let Ok((sm, lsu, l1, port)) = parts.sms.get_mut(sms[number]) else { continue };
        macro_rules! borrow {
            ($part:ident, $usual:literal) => {{
                let borrowed = parts.$part.iter_many_unique_mut(&sm.$part).unwrapped();
                borrowed.map(Mut::into_inner).collect::<SmallVec<[_; $usual]>>()
            }};
        }
        let (mut schedulers, mut pipes) = (borrow!(schedulers, 4), borrow!(pipes, 8));
        let (mut blocks, mut warps) = (borrow!(blocks, 32), borrow!(warps, 64));
        let mut core = Core {
            sm: sm.into_inner(),
            lsu: lsu.into_inner(),
            l1: l1.into_inner(),
            port: port.into_inner(),
            schedulers: &mut schedulers,
            pipes: &mut pipes,
            blocks: &mut blocks,
            warps: &mut warps,
            kernel: &kernel,
            device: &mut effects.device,
            counters: &mut effects.counters,
            log: &mut effects.log,
            progress: &mut effects.progress,
            scratch: &mut scratch,
            launched: clock.launched,
            stride: kernel.code.config.schedulers() as usize,
        };
        awake.push(number as u32);
        match core.run_until(clock.end) {
            Ok(next) => *wake = next,
            Err(failure) => return effects.progress.failure = Some(*failure),
        }
    }
}

impl Core<'_, '_> {
    /// Runs up to `end`, and says when the SM next has something to do.
    fn run_until(&mut self, end: Cycle) -> Result<Cycle, Box<Failure>> {
        let mut next_reply = self.port.next_reply();
        let mut next_block = self.next_arrival();
        loop {
            let now =
                self.schedulers.iter().fold(next_reply.min(next_block), |now, s| now.min(s.next));
            if now >= end {
                return Ok(now);
            }
            while next_reply <= now {
                self.take_reply(now);
                next_reply = self.port.next_reply();
            }
            while next_block <= now {
                self.start_block(now);
                next_block = self.next_arrival();
            }
            for scheduler in 0..self.schedulers.len() {
                if self.schedulers[scheduler].next <= now
                    && let Some(seat) = self.select(scheduler, now)
                {
                    self.issue(scheduler, seat, now)?;
                }
            }
        }
    }

    fn next_arrival(&self) -> Cycle {
        self.sm.arrivals.front().map_or(NEVER, |&(cycle, ..)| cycle)
    }

    /// The cycles before `now` in which an instruction could not have entered `pipe`.
    #[inline]
    fn closed_before(
        &mut self,
        scheduler: usize,
        pipe: PipeKind,
        leaves_sm: bool,
        now: Cycle,
    ) -> Cycle {
        let gate = if leaves_sm { self.lsu.gate.closed_before(now) } else { 0 };
        self.pipes[pipe as usize].part(scheduler).closed_before(now).wrapping_add(gate)
    }

    /// The seat that a scheduler issues from in this cycle.
    #[inline]
    fn select(&mut self, number: usize, now: Cycle) -> Option<usize> {
        for seat in lanes_of(self.schedulers[number].wake_due(now)) {
            let scheduler = &self.schedulers[number];
            let closed = self.closed_before(
                number,
                scheduler.seats[seat].pipe,
                scheduler.leaving_sm >> seat & 1 != 0,
                now,
            );
            self.schedulers[number].seats[seat].closed_at_wake = closed;
        }
        let scheduler = &mut *self.schedulers[number];
        let mut issuable =
            scheduler.ready & if self.lsu.gate.is_closed() { !scheduler.leaving_sm } else { !0 };
        let (mut unchecked, mut retry) = (issuable, NEVER);
        while unchecked != 0 {
            let pipe = scheduler.seats[unchecked.trailing_zeros() as usize].pipe as usize;
            let free = self.pipes[pipe].part(number).free;
            unchecked &= !scheduler.wanting[pipe];
            if free > now {
                issuable &= !scheduler.wanting[pipe];
                retry = retry.min(free);
            }
        }
        scheduler.pick(issuable, now, retry)
    }
}
