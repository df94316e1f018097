//! Offers block slots to the block scheduler as they come free, and sends its blocks to their SMs.

mod clusters;
mod policy;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::system::{ParamBuilder, SystemParam};

use clusters::ClusterSlots;
pub use policy::{BlockScheduler, Placement, Vacancy, WaitingBlocks};

use crate::engine::{
    Agenda, Clock, Cycle, Halt, Machine, NEVER, Registry, Reset, Server, SharedComponents, SmState,
    SmStates, Stage, Step, Ticks, check_wake_time,
};
use crate::exec::Failure;
use crate::sm::{Arrival, BlockLimit, FinishedBlock, Home, KernelLaunch, Progress, Resetting, Sm};

/// The block scheduler that gives a grid of *n* blocks the first *n* SMs.
pub const ROUND_ROBIN: &str = "round_robin";

/// Adds to `Reset`, `Stage::Dispatch` and `Stage::Retire`.
pub struct DispatchPlugin;

impl Plugin for DispatchPlugin {
    fn build(&self, app: &mut App) {
        Registry::<dyn BlockScheduler>::add(app.world_mut(), ROUND_ROBIN, |_| {
            Box::new(policy::RoundRobin)
        });
        app.add_systems(Reset, free_all_slots.after(Resetting))
            .add_systems(Step, retire_blocks.in_set(Stage::Retire));
    }

    /// The system borrows the components that plugins share, so it is built after every plugin.
    fn cleanup(&self, app: &mut App) {
        let parameters = (ParamBuilder, ParamBuilder, SharedComponents::query(app.world()));
        let system = parameters.build_state(app.world_mut()).build_system(dispatch_blocks);
        app.add_systems(Step, system.in_set(Stage::Dispatch));
    }
}

/// A block slot, and when it is to be offered. They sort in the order of their offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    cycle: Cycle,
    slot: u32,
    sm: u32,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    SlotIsFree,
    BlockEnded,
    /// No slot is free: the SM has a new limit, so its held slots are offered again.
    Limit(u32),
}

/// An SM, as the dispatcher knows it.
#[derive(Clone, Debug, Default)]
struct Load {
    resident_blocks: u32,
    block_limit: u32,
    held_slots: Vec<u32>,
}

#[derive(Resource)]
pub struct Dispatcher {
    policy: Box<dyn BlockScheduler>,
    waiting: WaitingBlocks,
    pub finished: u64,
    pub last_finish: Cycle,
    offers: BinaryHeap<Reverse<Offer>>,
    /// By SM.
    loads: Vec<Load>,
    /// In place of the policy, in a launch with clusters.
    clusters: Option<ClusterSlots>,
    server: Server,
    interval: Ticks,
    turnaround: Cycle,
}

impl FromWorld for Dispatcher {
    fn from_world(world: &mut World) -> Self {
        let machine = world.resource::<Machine>();
        let config = &machine.config;
        let policies = world.resource::<Registry<dyn BlockScheduler>>();
        Self {
            policy: policies.make(&config.block_scheduler, &machine.policy_context(0)),
            waiting: WaitingBlocks::all(0),
            finished: 0,
            last_finish: 0,
            offers: BinaryHeap::new(),
            loads: vec![Load::default(); config.sms as usize],
            clusters: None,
            server: Server::default(),
            interval: Ticks::in_cycles(config.dispatch_interval),
            turnaround: config.dispatch_turnaround.into(),
        }
    }
}

impl Dispatcher {
    pub fn waiting_blocks(&self) -> u64 {
        self.waiting.count()
    }

    /// When the next slot is offered, as far as is known.
    pub fn next_offer(&self) -> Cycle {
        let next = self.offers.peek().filter(|_| self.waiting_blocks() > 0);
        next.map_or(NEVER, |Reverse(offer)| self.server.free.cycle().max(offer.cycle))
    }

    /// Asks the policy about one slot, and gives the block that starts there, and when. A bad answer
    /// gives the words that follow the policy's name.
    fn offer(&mut self, offer: Offer, state: SmState<'_>) -> Result<Option<(u64, Cycle)>, String> {
        let cycle = self.server.free.cycle().max(offer.cycle);
        let again = |cycle, slot| Reverse(Offer { cycle, slot, cause: Cause::SlotIsFree, ..offer });
        let load = &mut self.loads[offer.sm as usize];
        if offer.cause != Cause::SlotIsFree {
            self.offers.extend(load.held_slots.drain(..).map(|slot| again(offer.cycle, slot)));
        }
        match offer.cause {
            Cause::SlotIsFree => {}
            Cause::BlockEnded => load.resident_blocks -= 1,
            Cause::Limit(blocks) => {
                load.block_limit = blocks;
                return Ok(None);
            }
        }
        let Load { resident_blocks, block_limit, .. } = *load;
        let waiting = &self.waiting;
        let mut vacancy =
            Vacancy { cycle, sm: offer.sm, resident_blocks, block_limit, waiting, state };
        match self.policy.place(&mut vacancy) {
            Placement::Start(block) => {
                self.waiting.take(block)?;
                load.resident_blocks += 1;
                let start = self.server.reserve(Ticks::at(offer.cycle), self.interval);
                return Ok(Some((block, start.cycle())));
            }
            Placement::Hold => load.held_slots.push(offer.slot),
            Placement::RetryAt(retry) => {
                self.offers.push(again(check_wake_time(retry, cycle)?, offer.slot))
            }
        }
        Ok(None)
    }

    /// Gives the cluster that this slot completes, whose blocks all start in one cycle.
    fn offer_to_cluster(
        &mut self,
        offer: Offer,
        launch: &KernelLaunch,
    ) -> Option<(Arc<[Home]>, Cycle)> {
        let homes = self.clusters.as_mut()?.offer(offer.sm, offer.slot, launch)?;
        let mut start = Ticks::ZERO;
        for _ in homes.iter() {
            self.waiting.take(self.waiting.first()).ok()?;
            start = self.server.reserve(Ticks::at(offer.cycle), self.interval);
        }
        Some((homes, start.cycle()))
    }
}

fn free_all_slots(
    launch: Single<&KernelLaunch>,
    clock: Res<Clock>,
    agenda: Res<Agenda>,
    mut dispatcher: ResMut<Dispatcher>,
    mut sms: Query<&mut Sm>,
) {
    let cycle = clock.launched;
    let of_every_sm = |slot| {
        (0..agenda.sms.len() as u32)
            .map(move |sm| Reverse(Offer { cycle, slot, sm, cause: Cause::SlotIsFree }))
    };
    dispatcher.offers = (0..launch.blocks_per_sm()).flat_map(of_every_sm).collect();
    dispatcher.waiting = WaitingBlocks::all(launch.blocks());
    dispatcher.finished = 0;
    dispatcher.last_finish = cycle;
    dispatcher.loads.fill(Load { block_limit: launch.blocks_per_sm(), ..Load::default() });
    dispatcher.server = Server::default();
    dispatcher.clusters = ClusterSlots::of(&launch.code);
    dispatcher.policy.launch_started(&launch);
    for (number, &sm) in agenda.sms.iter().enumerate() {
        if let Some(throttle) = dispatcher.policy.throttle(&launch)
            && let Ok(mut sm) = sms.get_mut(sm)
        {
            dispatcher.loads[number].block_limit = throttle.block_limit().get();
            sm.throttle_by(throttle);
        }
    }
}

#[derive(SystemParam)]
struct Outside<'w, 's> {
    clock: Res<'w, Clock>,
    launches: Query<'w, 's, (Entity, &'static KernelLaunch)>,
    sms: Query<'w, 's, &'static mut Sm>,
    agenda: ResMut<'w, Agenda>,
    halt: ResMut<'w, Halt>,
}

fn dispatch_blocks(
    mut dispatcher: ResMut<Dispatcher>,
    Outside { clock, launches, mut sms, mut agenda, mut halt }: Outside<'_, '_>,
    mut states: SmStates<'_, '_>,
) {
    while dispatcher.next_offer() < clock.end
        && let Some(Reverse(offer)) = dispatcher.offers.pop()
        && let Ok((launch, kernel)) = launches.single()
    {
        let offered = agenda.sms[offer.sm as usize];
        let mut start = |Home { block, sm, slot }, cycle, cluster| {
            if let Ok(mut sm) = sms.get_mut(agenda.sms[sm as usize]) {
                sm.arrivals.push_back(Arrival { cycle, slot, block, launch, cluster });
            }
            agenda.wake_by(sm, cycle);
        };
        if dispatcher.clusters.is_some() {
            if let Some((homes, cycle)) = dispatcher.offer_to_cluster(offer, kernel) {
                homes.iter().for_each(|&home| start(home, cycle, Some(Arc::clone(&homes))));
            }
            continue;
        }
        match dispatcher.offer(offer, SmState::of(offered, &mut states)) {
            Ok(None) => {}
            Ok(Some((block, cycle))) => {
                let block = kernel.number_in_grid(block);
                start(Home { block, sm: offer.sm, slot: offer.slot }, cycle, None)
            }
            Err(what) => {
                halt.with(*Failure::bad_answer(&kernel.code.config, "block_scheduler", &what));
                return;
            }
        }
    }
}

fn retire_blocks(
    mut progress: ResMut<Progress>,
    mut dispatcher: ResMut<Dispatcher>,
    mut agenda: ResMut<Agenda>,
) {
    let dispatcher = &mut *dispatcher;
    for FinishedBlock { cycle, sm, slot } in progress.finished.drain(..) {
        dispatcher.finished += 1;
        dispatcher.last_finish = dispatcher.last_finish.max(cycle);
        let cycle = cycle + dispatcher.turnaround;
        dispatcher.offers.push(Reverse(Offer { cycle, slot, sm, cause: Cause::BlockEnded }));
    }
    for BlockLimit { cycle, sm, blocks } in progress.limits.drain(..) {
        let cycle = cycle + dispatcher.turnaround;
        dispatcher.offers.push(Reverse(Offer { cycle, slot: 0, sm, cause: Cause::Limit(blocks) }));
    }
    agenda.next_dispatch = dispatcher.next_offer();
}
