//! The issue system. It borrows each awake SM once, and runs it to the end of the window, going
//! from event to event. Values change at issue; timing is timestamps.

mod access;
mod instruction;
mod lifecycle;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use multiversion::multiversion;

use super::coalesce::Coalescer;
use super::scheduler::Scheduler;
use super::{Block, DeviceMemory, LoadStoreUnit, Pipe, Progress, RunningKernel, Sm, Warp};
use crate::engine::{Agenda, Clock, Cycle, NEVER, column, prefetch};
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
    device: ResMut<'w, DeviceMemory>,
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
struct Core<'a> {
    sm: &'a mut Sm,
    lsu: &'a mut LoadStoreUnit,
    l1: &'a mut L1,
    port: &'a mut Port,
    schedulers: &'a mut [Scheduler],
    pipes: &'a mut [Pipe],
    blocks: &'a mut [Block],
    warps: &'a mut [Warp],
    kernel: &'a RunningKernel,
    device: &'a mut Device,
    counters: &'a mut Counters,
    log: &'a mut IssueLog,
    progress: &'a mut Progress,
    scratch: &'a mut Scratch,
    launched: Cycle,
    /// Whether other SMs have pushed it out of the host's cache since it last ran.
    is_cold: bool,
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
    /// The SMs whose state fits the host's cache together.
    const WARM_SMS: usize = 4;
    let is_cold = awake.len() > WARM_SMS;
    awake.clear();
    effects.log.issued.clear();
    effects.log.retired.clear();
    let (schedulers, pipes) = (column(&mut parts.schedulers), column(&mut parts.pipes));
    let (blocks, warps) = (column(&mut parts.blocks), column(&mut parts.warps));
    for (number, wake) in wake.iter_mut().enumerate().filter(|(_, wake)| **wake < clock.end) {
        let Ok((sm, lsu, l1, port)) = parts.sms.get_mut(sms[number]) else { continue };
        prefetch(&*sm);
        prefetch(&*lsu);
        prefetch(&*l1);
        prefetch(&*port);
        let (schedulers, pipes) = (sm.schedulers.of_mut(schedulers), sm.pipes.of_mut(pipes));
        let (blocks, warps) = (sm.blocks.of_mut(blocks), sm.warps.of_mut(warps));
        if is_cold {
            prefetch(&*schedulers);
            prefetch(&*pipes);
        }
        let mut core = Core {
            sm: sm.into_inner(),
            lsu: lsu.into_inner(),
            l1: l1.into_inner(),
            port: port.into_inner(),
            schedulers,
            pipes,
            blocks,
            warps,
            kernel: &kernel,
            device: &mut effects.device.0,
            counters: &mut effects.counters,
            log: &mut effects.log,
            progress: &mut effects.progress,
            scratch: &mut scratch,
            launched: clock.launched,
            is_cold,
            stride: kernel.code.config.schedulers() as usize,
        };
        awake.push(number as u32);
        match run_until(&mut core, clock.end) {
            Ok(next) => *wake = next,
            Err(failure) => return effects.progress.failure = Some(*failure),
        }
    }
}

/// The schedulers work on masks, and baseline x86-64 lacks the instructions for that.
#[multiversion(targets("x86_64+bmi1+bmi2+lzcnt+popcnt"))]
fn run_until(core: &mut Core<'_>, end: Cycle) -> Result<Cycle, Box<Failure>> {
    core.run_until(end)
}

impl Core<'_> {
    /// Runs up to `end`, and says when the SM next has something to do.
    #[inline(always)]
    fn run_until(&mut self, end: Cycle) -> Result<Cycle, Box<Failure>> {
        self.port.open_window(end);
        if self.is_cold {
            self.prefetch(end);
        }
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
                    && let Some(pick) = self.schedulers[scheduler].pick(now, &self.lsu.gate)
                {
                    self.issue(scheduler, pick, now)?;
                }
            }
        }
    }

    fn next_arrival(&self) -> Cycle {
        self.sm.arrivals.front().map_or(NEVER, |&(cycle, ..)| cycle)
    }

    /// Asks the host's cache for what this window will touch, a level of pointers at a time.
    fn prefetch(&self, end: Cycle) {
        self.schedulers.iter().for_each(|scheduler| scheduler.prefetch());
        self.lsu.prefetch();
        let tickets = || {
            self.l1
                .tickets_due(self.port)
                .filter_map(|ticket| self.lsu.tickets.get(ticket as usize))
        };
        self.l1.prefetch(self.port);
        tickets().for_each(prefetch);
        let mut places = tickets().fold(0u64, |places, ticket| places | 1 << (ticket.warp % 64));
        for (number, scheduler) in self.schedulers.iter().enumerate() {
            lanes_of(scheduler.lively())
                .for_each(|seat| places |= 1 << ((seat * self.stride + number) % 64));
        }
        let per_block = self.kernel.code.warps_per_block();
        for &(_, block, _) in self.sm.arrivals.iter().take_while(|&&(cycle, ..)| cycle < end) {
            (block * per_block..(block + 1) * per_block)
                .for_each(|place| places |= 1 << (place % 64));
        }
        lanes_of(places).for_each(|place| prefetch(&self.warps[place]));
        lanes_of(places).for_each(|place| self.warps[place].prefetch());
    }
}
