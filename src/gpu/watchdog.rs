//! Ends a kernel that can never end, or that has run too long.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::system::{RunSystemOnce, SystemParam};

use super::dispatch::Dispatcher;
use super::{Failure, FailureKind};
use crate::engine::{Agenda, Clock, Cycle, NEVER, Stage, Step, advance_clock};
use crate::exec::{Code, Device, Status, WarpState, find_deadlock};
use crate::program::plain_name;
use crate::sm::{Block, DeviceMemory, Progress, RunningKernel, Sm, Warp};
use crate::stats::Counters;

/// Without `max_cycles`, a launch may take this many cycles,
const DEFAULT_MAX_CYCLES: Cycle = 1_000_000_000;
/// and issue this many instructions without finishing a block, which a full GPU reaches first.
const DEFAULT_MAX_INSTRUCTIONS: u64 = 500_000_000;
/// Timestamps have room for this many cycles and more.
const LONGEST_LAUNCH: Cycle = 1 << 40;

/// The instructions or cycles without a finished block after which a deadlock is first looked for.
const FIRST_SUSPICION: (u64, Cycle) = (2_000_000, 20_000_000);
/// A search may run this many instructions of each block, a small share of those simulated.
const FIRST_BUDGET: u64 = 40_000;

pub struct WatchdogPlugin;

impl Plugin for WatchdogPlugin {
    fn build(&self, app: &mut App) {
        // Not in `Observe`, where a plugin's system that reads the same state would need an order.
        app.add_systems(Step, watch.in_set(Stage::Advance).before(advance_clock));
    }
}

/// What a launch has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Elapsed {
    pub cycles: Cycle,
    pub instructions: u64,
    pub finished_blocks: u64,
}

/// What the watchdog wants done.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    CarryOn,
    /// Look for a deadlock, with this budget of instructions.
    Search(u64),
    TimeOut,
}

#[derive(Resource)]
pub struct Watchdog {
    max_cycles: Option<Cycle>,
    /// When a block last finished.
    progress: Elapsed,
    /// Grows with each search that finds nothing.
    patience: u64,
}

impl Watchdog {
    pub fn new(max_cycles: Option<Cycle>) -> Self {
        Self { max_cycles, progress: Elapsed::default(), patience: 1 }
    }

    fn limit(&self) -> Cycle {
        self.max_cycles.unwrap_or(DEFAULT_MAX_CYCLES).min(LONGEST_LAUNCH)
    }

    pub fn judge(&mut self, now: Elapsed) -> Verdict {
        if now.finished_blocks > self.progress.finished_blocks {
            self.progress = now;
        }
        let instructions = now.instructions - self.progress.instructions;
        if now.cycles > self.limit()
            || self.max_cycles.is_none() && instructions > DEFAULT_MAX_INSTRUCTIONS
        {
            return Verdict::TimeOut;
        }
        let cycles = now.cycles.saturating_sub(self.progress.cycles);
        if instructions < FIRST_SUSPICION.0 * self.patience
            && cycles < FIRST_SUSPICION.1 * self.patience
        {
            return Verdict::CarryOn;
        }
        self.patience *= 4;
        Verdict::Search(FIRST_BUDGET * self.patience / 4)
    }

    /// The failure of a launch that took too long; `warps` are those still resident.
    pub fn timeout<'a>(
        &self,
        code: &Code,
        cycles: Cycle,
        mut warps: impl Iterator<Item = &'a WarpState>,
    ) -> Failure {
        let running = warps.find(|warp| warp.status() == Status::Running);
        let place = running.map_or_else(String::new, |warp| {
            format!(", with a warp at {}", code.kernel.place(warp.pc()))
        });
        let reason = if cycles > self.limit() {
            format!("ran past its limit of {} cycles", self.limit())
        } else {
            format!("finished no block in {DEFAULT_MAX_INSTRUCTIONS} instructions")
        };
        let remedy =
            "if it is meant to run that long, raise `max_cycles` at the top of the scenario";
        Failure::new(
            FailureKind::Timeout,
            format!("`{}` {reason}{place}; {remedy}", plain_name(&code.kernel.entry.name)),
        )
    }
}

/// The blocks and warps on the SMs.
#[derive(SystemParam)]
struct Residents<'w, 's> {
    kernel: Res<'w, RunningKernel>,
    agenda: Res<'w, Agenda>,
    sms: Query<'w, 's, &'static Sm>,
    blocks: Query<'w, 's, &'static Block>,
    warps: Query<'w, 's, &'static Warp>,
}

impl Residents<'_, '_> {
    fn sms(&self) -> impl Iterator<Item = &Sm> {
        self.agenda.sms.iter().filter_map(|&sm| self.sms.get(sm).ok())
    }

    fn warps_of<'a>(&'a self, sm: &'a Sm) -> impl Iterator<Item = &'a WarpState> {
        sm.warps.of(&self.warps).iter().map(|warp| &warp.state)
    }

    fn deadlock(&self, device: &mut Device, budget: u64) -> Option<Failure> {
        let per_block = self.kernel.code.warps_per_block() as usize;
        let blocks = self.sms().flat_map(|sm| {
            let blocks = sm.blocks.of(&self.blocks).iter().enumerate();
            blocks.map(move |(place, block)| {
                (&block.state, self.warps_of(sm).skip(place * per_block).take(per_block).collect())
            })
        });
        find_deadlock(&self.kernel.code, device, blocks, budget)
    }
}

fn watch(
    (clock, counters, dispatcher): (Res<Clock>, Res<Counters>, Res<Dispatcher>),
    mut watchdog: ResMut<Watchdog>,
    mut progress: ResMut<Progress>,
    mut device: ResMut<DeviceMemory>,
    residents: Residents<'_, '_>,
) {
    if dispatcher.finished == dispatcher.blocks || progress.failure.is_some() {
        return;
    }
    let (cycles, instructions) = (clock.cycles().start, counters.warp_instructions);
    match watchdog.judge(Elapsed { cycles, instructions, finished_blocks: dispatcher.finished }) {
        Verdict::CarryOn => {}
        Verdict::Search(budget) => {
            // A block that has yet to start may be what the others wait for.
            let more_will_start = dispatcher.next_start() != NEVER
                || residents.sms().any(|sm| !sm.arrivals.is_empty())
                || residents.blocks.iter().any(Block::is_draining)
                    && dispatcher.has_waiting_blocks();
            if !more_will_start {
                progress.failure = residents.deadlock(&mut device.0, budget);
            }
        }
        Verdict::TimeOut => {
            let warps = residents.sms().flat_map(|sm| residents.warps_of(sm));
            progress.failure = Some(watchdog.timeout(&residents.kernel.code, cycles, warps));
        }
    }
}

/// Says how a launch ended, once nothing is left to simulate.
pub fn check_outcome(world: &mut World) -> Result<(), Failure> {
    if let Some(failure) = world.resource_mut::<Progress>().failure.take() {
        return Err(failure);
    }
    let (dispatcher, watchdog) = (world.resource::<Dispatcher>(), world.resource::<Watchdog>());
    let code = &world.resource::<RunningKernel>().code;
    if dispatcher.finished == dispatcher.blocks {
        // The last window may have run past the limit.
        let cycles = dispatcher.last_finish - world.resource::<Clock>().launched;
        return if cycles > watchdog.limit() {
            Err(watchdog.timeout(code, cycles, std::iter::empty()))
        } else {
            Ok(())
        };
    }
    let refusal = format!(
        "the scheduler `{}` issues from none of the warps that are ready",
        code.config.scheduler
    );
    let search = |residents: Residents<'_, '_>, mut device: ResMut<DeviceMemory>| {
        residents.deadlock(&mut device.0, FIRST_BUDGET)
    };
    Err(world
        .run_system_once(search)
        .ok()
        .flatten()
        .unwrap_or(Failure::new(FailureKind::Deadlock, refusal)))
}
