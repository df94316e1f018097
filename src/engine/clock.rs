//! Simulated time. Nothing ticks: each SM has a wake time, and the clock jumps to the earliest.

use bevy_ecs::prelude::*;

/// A time, in SM cycles since the device started.
pub type Cycle = u64;

/// The wake time of something that waits for an event.
pub const NEVER: Cycle = Cycle::MAX;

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
    pub fn cycles(&self) -> std::ops::Range<Cycle> {
        self.start - self.launched..self.end - self.launched
    }

    pub(crate) fn open_window(&mut self, start: Cycle) {
        (self.start, self.end) = (start, start.saturating_add(self.window));
    }
}

/// Who has work, and when. The wake times lie together so that a sleeping SM is never touched.
#[derive(Resource, Debug, Default)]
pub struct Agenda {
    /// The SMs that this launch uses, by number.
    pub sms: Vec<Entity>,
    pub wake: Vec<Cycle>,
    /// The SMs that ran in this step, in order.
    pub awake: Vec<u32>,
    pub next_dispatch: Cycle,
}

impl Agenda {
    pub fn wake_by(&mut self, sm: u32, cycle: Cycle) {
        let wake = &mut self.wake[sm as usize];
        *wake = cycle.min(*wake);
    }
}

pub fn advance_clock(mut clock: ResMut<Clock>, agenda: Res<Agenda>) {
    clock.open_window(agenda.wake.iter().copied().fold(agenda.next_dispatch, Cycle::min));
}
