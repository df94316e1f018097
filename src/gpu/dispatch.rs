//! Hands blocks to the places that SMs have for them, in the order that places come free.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

use crate::config::GpuConfig;
use crate::engine::{
    Agenda, Clock, Cycle, NEVER, Server, Stage, Step, Ticks, cycle_of, ticks_at, ticks_in,
};
use crate::sm::{Finished, Progress, Sm};

pub struct DispatchPlugin;

impl Plugin for DispatchPlugin {
    fn build(&self, app: &mut App) {
        app.add_systems(
            Step,
            (dispatch_blocks.in_set(Stage::Dispatch), retire_blocks.in_set(Stage::Retire)),
        );
    }
}

#[derive(Resource)]
pub struct Dispatcher {
    pub blocks: u64,
    started: u64,
    pub finished: u64,
    pub last_finish: Cycle,
    /// When a place can take a block, the place, and its SM.
    free: BinaryHeap<Reverse<(Cycle, u32, u32)>>,
    server: Server,
    interval: Ticks,
    turnaround: Cycle,
}

impl Dispatcher {
    pub fn new(config: &GpuConfig, blocks: u64, blocks_per_sm: u32, launched: Cycle) -> Self {
        let places = (0..blocks_per_sm)
            .flat_map(|place| (0..config.sms).map(move |sm| Reverse((launched, place, sm))));
        Self {
            blocks,
            started: 0,
            finished: 0,
            last_finish: launched,
            free: places.take(blocks as usize).collect(),
            server: Server::default(),
            interval: ticks_in(config.dispatch_interval),
            turnaround: config.dispatch_turnaround.into(),
        }
    }

    pub fn has_waiting_blocks(&self) -> bool {
        self.started < self.blocks
    }

    /// When the next block can start, as far as is known.
    pub fn next_start(&self) -> Cycle {
        let next = self.free.peek().filter(|_| self.has_waiting_blocks());
        next.map_or(NEVER, |Reverse((free, ..))| cycle_of(self.server.free).max(*free))
    }
}

fn dispatch_blocks(
    clock: Res<Clock>,
    mut dispatcher: ResMut<Dispatcher>,
    mut agenda: ResMut<Agenda>,
    mut sms: Query<&mut Sm>,
) {
    let dispatcher = &mut *dispatcher;
    while dispatcher.next_start() < clock.end
        && let Some(Reverse((free, place, number))) = dispatcher.free.pop()
    {
        let start = cycle_of(dispatcher.server.reserve(ticks_at(free), dispatcher.interval));
        if let Ok(mut sm) = sms.get_mut(agenda.sms[number as usize]) {
            sm.arrivals.push_back((start, place, dispatcher.started));
        }
        agenda.wake_by(number, start);
        dispatcher.started += 1;
    }
}

fn retire_blocks(
    mut progress: ResMut<Progress>,
    mut dispatcher: ResMut<Dispatcher>,
    mut agenda: ResMut<Agenda>,
) {
    let dispatcher = &mut *dispatcher;
    for Finished { cycle, sm, place } in progress.finished.drain(..) {
        dispatcher.finished += 1;
        dispatcher.last_finish = dispatcher.last_finish.max(cycle);
        dispatcher.free.push(Reverse((cycle + dispatcher.turnaround, place, sm)));
    }
    agenda.next_dispatch = dispatcher.next_start();
}
