//! Simulated time. Nothing ticks: hardware has wake times, and the clock jumps to the earliest.

use std::ops::Range;

use bevy_ecs::prelude::*;

/// A time, in SM cycles since the device started.
pub type Cycle = u64;

/// The wake time of something that waits for an event.
pub const NEVER: Cycle = Cycle::MAX;

/// Timestamps have room for this many cycles and more.
pub const LONGEST_LAUNCH: Cycle = 1 << 40;

/// The window of cycles that the current [`Step`](super::Step) simulates.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct Clock {
    pub(crate) start: Cycle,
    pub(crate) end: Cycle,
    /// When the running kernel was launched.
    pub(crate) launched: Cycle,
    pub(crate) window: Cycle,
}

impl Clock {
    /// The cycles of this step, counted from the start of the running kernel.
    pub fn cycles(&self) -> Range<Cycle> {
        self.start - self.launched..self.end - self.launched
    }

    /// The same since the device started, as components and policies count them.
    pub fn device_cycles(&self) -> Range<Cycle> {
        self.start..self.end
    }

    pub(crate) fn open_window(&mut self, start: Cycle) {
        self.start = start;
        self.end = start.saturating_add(self.window);
    }
}

/// Who has work, and when. The wake times lie together so that a sleeping SM is never touched.
#[derive(Resource, Debug, Default)]
pub struct Agenda {
    /// By number.
    pub sms: Vec<Entity>,
    /// By SM, up to the last that this launch has used.
    pub wake: Vec<Cycle>,
    /// The SMs that ran in this step, in order.
    pub awake: Vec<u32>,
    pub next_dispatch: Cycle,
    /// When a DRAM channel next serves its queue.
    pub next_dram: Cycle,
}

impl Agenda {
    pub fn clear(&mut self) {
        self.wake.clear();
        self.awake.clear();
        self.next_dispatch = NEVER;
        self.next_dram = NEVER;
    }

    #[inline]
    pub fn wake_by(&mut self, sm: u32, cycle: Cycle) {
        if self.wake.len() <= sm as usize {
            self.wake.resize(sm as usize + 1, NEVER);
        }
        let wake = &mut self.wake[sm as usize];
        *wake = cycle.min(*wake);
    }

    /// When anything next has work.
    pub fn earliest(&self) -> Cycle {
        self.wake.iter().copied().fold(self.next_dispatch.min(self.next_dram), Cycle::min)
    }
}

/// With nothing left to do, it moves to `NEVER`, which ends the launch.
pub fn advance_clock(mut clock: ResMut<Clock>, agenda: Res<Agenda>) {
    clock.open_window(agenda.earliest());
}

/// Refuses a time that a policy asks to be woken at, with the words that follow the policy's name.
pub fn check_wake_time(wake: Cycle, now: Cycle) -> Result<Cycle, String> {
    match wake.saturating_sub(now) {
        1..=LONGEST_LAUNCH => Ok(wake),
        _ => Err(format!(
            "asked in cycle {now} to be woken in cycle {wake}, which must be from 1 to 2^40 cycles later"
        )),
    }
}
