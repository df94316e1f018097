//! Ends a timed kernel that can never end, or that has run too long.

use std::collections::{BTreeMap, VecDeque};

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::dispatch::Dispatcher;
use super::limits::{Elapsed, FIRST_BUDGET, Limits, Verdict};
use super::{Failure, FailureKind};
use crate::engine::{
    Agenda, Clock, Cycle, Halt, NEVER, Parts, Rearrangements, Stage, Step, advance_clock, tampering,
};
use crate::exec::{
    BlockValues, ClusterValues, Code, Device, Message, OrderedAccesses, WarpValues, find_deadlock,
};
use crate::memory::Mshrs;
use crate::sm::{
    Block, DeviceMemory, Divergence, Envelope, KernelLaunch, LoadStoreUnit, Progress, Registers,
    Scheduler, Scoreboard, Sm,
};

/// Policies may have this many cycles simulated, by asking to be woken, in which nothing issues.
const MOST_IDLE_CYCLES: Cycle = 1 << 20;

pub struct WatchdogPlugin;

impl Plugin for WatchdogPlugin {
    fn build(&self, app: &mut App) {
        // Not in `Observe`, where a plugin's system that reads the same state would need an order.
        app.add_systems(Step, watch.in_set(Stage::Advance).before(advance_clock));
    }
}

/// The blocks and warps on the SMs.
#[derive(SystemParam)]
struct Occupants<'w, 's> {
    launches: Query<'w, 's, &'static KernelLaunch>,
    dispatcher: Res<'w, Dispatcher>,
    agenda: Res<'w, Agenda>,
    sms: Query<'w, 's, (&'static Sm, &'static Parts, &'static LoadStoreUnit)>,
    mshrs: Query<'w, 's, &'static Mshrs>,
    schedulers: Query<'w, 's, &'static Scheduler>,
    blocks: Query<'w, 's, &'static Block>,
    scoreboards: Query<'w, 's, &'static Scoreboard>,
    warps: Query<'w, 's, (&'static Divergence, &'static Registers)>,
}

impl Occupants<'_, '_> {
    fn sms_in_order(&self) -> impl Iterator<Item = (&Sm, &Parts, &LoadStoreUnit)> {
        self.sms.iter_many(&self.agenda.sms).flatten()
    }

    fn warps_of<'a>(
        &'a self,
        parts: &'a Parts,
    ) -> impl Iterator<Item = (&'a Divergence, &'a Registers)> {
        self.warps.iter_many(parts.iter()).flatten()
    }

    /// Copies of an SM's warps, by slot, with the results of their `ordered` accesses.
    fn copy_warps(
        &self,
        parts: &Parts,
        lsu: &LoadStoreUnit,
        mut ordered: OrderedAccesses,
        code: &Code,
    ) -> Vec<WarpValues> {
        let copy = |(divergence, registers): (&Divergence, &Registers)| WarpValues {
            control: divergence.0.clone(),
            registers: registers.0.clone(),
        };
        let mut warps: Vec<_> = self.warps_of(parts).map(copy).collect();
        for (slot, number) in lsu.awaited_ordered_accesses() {
            ordered.land(number, &mut warps[slot].state(), code);
        }
        warps
    }

    fn deadlock(&self, launch: &KernelLaunch, device: &mut Device, budget: u64) -> Option<Failure> {
        let code = &launch.code;
        let sms = || self.sms_in_order();
        let ordered = sms().map(|(.., lsu)| lsu.ordered.without_progress(code, device));
        let ordered: Vec<_> = ordered.collect::<Option<_>>()?;
        if sms().any(|(sm, ..)| sm.bulk_copies_in_flight() > 0)
            || self.scoreboards.iter().any(Scoreboard::has_arrivals_to_come)
        {
            return None;
        }
        let size = code.geometry.blocks_per_cluster() as usize;
        let mut clusters = BTreeMap::<u64, (Vec<BlockValues>, VecDeque<Message>)>::new();
        for ((_, parts, lsu), ordered) in sms().zip(ordered) {
            let warps = self.copy_warps(parts, lsu, ordered, code);
            for block in self.blocks.iter_many(parts.iter()).flatten() {
                let Some((cluster, rank)) = block.number().map(|it| code.geometry.cluster_of(it))
                else {
                    continue;
                };
                let warp = |number| warps[launch.warp_slot(block.slot(), number)].clone();
                let warps = (0..launch.warps_per_block()).map(warp).collect();
                let (blocks, _) = clusters.entry(cluster).or_default();
                blocks.resize_with(size, BlockValues::default);
                blocks[rank as usize] = BlockValues { state: block.state.clone(), warps };
            }
        }
        let on_the_way = sms().flat_map(|(sm, ..)| &sm.asynchronous).flat_map(|it| it.envelopes());
        let mut envelopes: Vec<&Envelope> = on_the_way.collect();
        envelopes.sort_by_key(|envelope| envelope.postmark);
        for Envelope { to, message, .. } in envelopes {
            if let Some((_, messages)) = clusters.get_mut(&code.geometry.cluster_of(to.block).0) {
                messages.push_back(message.clone());
            }
        }
        let settled = clusters.into_values().map(|(blocks, messages)| {
            let mut cluster = ClusterValues(blocks);
            cluster.deliver(messages, code).ok().map(|()| cluster)
        });
        find_deadlock(code, device, settled, budget)
    }

    /// Whether a block has yet to start that the others may be waiting for.
    fn more_will_start(&self) -> bool {
        self.dispatcher.next_offer() != NEVER
            || self.dispatcher.waiting_blocks() > 0 && self.is_throttled()
            || self.sms.iter().any(|(sm, ..)| !sm.arrivals.is_empty())
            || self.blocks.iter().any(Block::is_draining) && self.dispatcher.waiting_blocks() > 0
    }

    fn is_throttled(&self) -> bool {
        let most = self.launches.single().map_or(0, KernelLaunch::blocks_per_sm);
        self.sms.iter().any(|(sm, ..)| sm.block_limit().is_some_and(|limit| limit < most))
    }

    fn has_accesses_in_flight(&self) -> bool {
        self.mshrs.iter().any(|mshrs| !mshrs.are_all_free())
    }

    /// Why nothing issues, if the kernel or a policy is to blame.
    fn standstill(&self, launch: &KernelLaunch, device: &mut Device) -> Option<Failure> {
        self.deadlock(launch, device, FIRST_BUDGET).or_else(|| self.refusal(launch))
    }

    /// The failure of a policy that leaves undone the only work there is.
    fn refusal(&self, launch: &KernelLaunch) -> Option<Failure> {
        let is_empty = |(sm, ..): (&Sm, _, _)| sm.resident_blocks() == 0 && sm.arrivals.is_empty();
        let waiting = self.dispatcher.waiting_blocks();
        let (key, what) = if self.schedulers.iter().any(Scheduler::has_ready_warps) {
            ("scheduler", "issues from none of the warps that are ready".into())
        } else if waiting > 0 && self.sms.iter().all(is_empty) {
            (
                "block_scheduler",
                format!("starts none of the {waiting} blocks that wait, though every SM is empty"),
            )
        } else {
            return None;
        };
        Some(Failure::new(
            FailureKind::Deadlock,
            format!("{} {what}", launch.code.config.name_policy(key)),
        ))
    }
}

/// The steps in a row in which nothing has issued.
#[derive(Default, Resource)]
struct Lull {
    instructions: u64,
    cycles: Cycle,
}

impl Lull {
    /// Counts a step, after which the launch has issued `instructions`. It then starts again.
    fn is_too_long(&mut self, instructions: u64, window: Cycle) -> bool {
        self.cycles += window;
        let is_too_long = instructions == self.instructions && self.cycles > MOST_IDLE_CYCLES;
        if is_too_long || instructions != self.instructions {
            *self = Self { instructions, cycles: 0 };
        }
        is_too_long
    }
}

fn watch(
    clock: Res<Clock>,
    progress: Res<Progress>,
    occupants: Occupants<'_, '_>,
    mut limits: ResMut<Limits>,
    mut lull: ResMut<Lull>,
    mut halt: ResMut<Halt>,
    mut device: ResMut<DeviceMemory>,
) {
    let Ok(launch) = occupants.launches.single() else { return };
    if occupants.dispatcher.finished == launch.blocks() || halt.0.is_some() {
        return;
    }
    let elapsed = Elapsed::timed(&clock, &progress, &occupants.dispatcher);
    let has_idled = lull.is_too_long(elapsed.instructions, clock.window);
    let is_held_up = has_idled && !occupants.has_accesses_in_flight();
    halt.0 = match limits.judge(elapsed) {
        Verdict::TimeOut => {
            let warps =
                occupants.sms_in_order().flat_map(|(_, parts, _)| occupants.warps_of(parts));
            let controls = warps.map(|(divergence, _)| &divergence.0);
            Some(limits.timeout(&launch.code, elapsed.cycles, controls))
        }
        _ if is_held_up => occupants.standstill(launch, &mut device.0),
        Verdict::Search(budget) if !occupants.more_will_start() => {
            occupants.deadlock(launch, &mut device.0, budget)
        }
        Verdict::Search(_) | Verdict::CarryOn => None,
    };
}

/// Starts to watch a launch.
pub fn arm_watchdog(world: &mut World, max_cycles: Option<Cycle>) {
    world.insert_resource(Limits::new(max_cycles));
    world.insert_resource(Lull::default());
}

/// Says how a launch ended, once nothing is left to simulate.
pub fn check_outcome(world: &mut World) -> Result<(), Failure> {
    let halted = world.resource_mut::<Halt>().0.take();
    world.resource::<Rearrangements>().check()?;
    let judged = || world.run_system_cached(judge_end).unwrap_or_else(|_| Some(tampering()));
    halted.or_else(judged).map_or(Ok(()), Err)
}

fn judge_end(
    clock: Res<Clock>,
    limits: Res<Limits>,
    occupants: Occupants<'_, '_>,
    mut device: ResMut<DeviceMemory>,
) -> Option<Failure> {
    let Ok(launch) = occupants.launches.single() else { return Some(tampering()) };
    if occupants.dispatcher.finished == launch.blocks() {
        // The last window may have run past the limit.
        let cycles = occupants.dispatcher.last_finish - clock.launched;
        return (cycles > limits.most_cycles())
            .then(|| limits.timeout(&launch.code, cycles, std::iter::empty()));
    }
    let unexplained =
        || Failure::new(FailureKind::Deadlock, "the kernel can never end: no warp can issue");
    Some(occupants.standstill(launch, &mut device.0).unwrap_or_else(unexplained))
}
