//! Borrows the SMs that are awake from the world, and shares them out over the host's threads.

use bevy_app::App;
use bevy_ecs::entity::EntityIndexSet;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{ParamBuilder, SystemParam};

use super::Desks;
use super::borrows::Residents;
use super::turn::{Turn, Window};
use crate::engine::{
    Agenda, Clock, Crew, Halt, PartQuery, SharedComponents, SmState, SmStates, Stage, Step,
    tampering,
};
use crate::exec::{Device, Outcome};
use crate::memory::{L1, Mshrs, Port, Traffic};
use crate::sm::warp::WarpSlots;
use crate::sm::{
    Block, DeviceMemory, Divergence, KernelLaunch, LoadStoreUnit, Pipe, Progress, Registers,
    Scheduler, Scoreboard, Sm, Stalls, Warp,
};
use crate::stats::{Counters, IssueLog};

/// The SMs whose state fits the host's cache together.
const WARM_SMS: usize = 4;
/// With fewer instructions and requests than this in a window, a thread costs more to wake than it saves.
const LEAST_WORK_OF_THREAD: u64 = 200;

type SmComponents = (
    &'static mut Sm,
    &'static mut LoadStoreUnit,
    &'static mut L1,
    &'static mut Mshrs,
    &'static mut Port,
    &'static mut Counters,
);

/// The entities that SMs are made of.
#[derive(SystemParam)]
struct Hardware<'w, 's> {
    sms: Query<'w, 's, SmComponents>,
    schedulers: PartQuery<'w, 's, Scheduler>,
    pipes: PartQuery<'w, 's, Pipe>,
    blocks: PartQuery<'w, 's, Block>,
    warps: PartQuery<'w, 's, Warp>,
    registers: PartQuery<'w, 's, Registers>,
    divergence: PartQuery<'w, 's, Divergence>,
    scoreboards: PartQuery<'w, 's, Scoreboard>,
    stalls: PartQuery<'w, 's, Stalls>,
}

/// What the SMs use that is not theirs.
#[derive(SystemParam)]
struct Outside<'w, 's> {
    clock: Res<'w, Clock>,
    launches: Query<'w, 's, &'static KernelLaunch>,
    agenda: ResMut<'w, Agenda>,
    device: ResMut<'w, DeviceMemory>,
    log: ResMut<'w, IssueLog>,
    progress: ResMut<'w, Progress>,
    crew: ResMut<'w, Crew>,
    desks: ResMut<'w, Desks>,
    traffic: Res<'w, Traffic>,
    awake_sms: Local<'s, EntityIndexSet>,
}

/// The system borrows the components that plugins share, so it is built after every plugin.
pub fn add_system(app: &mut App) {
    let parameters =
        (ParamBuilder, SharedComponents::query(app.world()), ParamBuilder, ParamBuilder);
    let system = parameters.build_state(app.world_mut()).build_system(issue_instructions);
    app.add_systems(Step, system.in_set(Stage::Issue));
}

fn issue_instructions(
    mut hardware: Hardware<'_, '_>,
    mut states: SmStates<'_, '_>,
    mut outside: Outside<'_, '_>,
    mut halt: ResMut<Halt>,
) {
    match run_awake_sms(&mut hardware, &mut states, &mut outside) {
        Some(Ok(())) => {}
        Some(Err(failure)) => halt.with(*failure),
        None => halt.with(tampering()),
    }
}

/// `None` if some hardware is gone.
fn run_awake_sms(
    hardware: &mut Hardware<'_, '_>,
    states: &mut SmStates<'_, '_>,
    outside: &mut Outside<'_, '_>,
) -> Option<Outcome> {
    let Outside { clock, launches, agenda, device, log, progress, crew, desks, traffic, awake_sms } =
        outside;
    let Agenda { sms, wake, awake, .. } = &mut **agenda;
    let is_cold = awake.len() > WARM_SMS;
    awake.clear();
    awake.extend((0..).zip(&*wake).filter(|&(_, &wake)| wake < clock.end).map(|(sm, _)| sm));
    awake_sms.clear();
    awake_sms.extend(awake.iter().map(|&sm| sms[sm as usize]));

    let launch = launches.single().ok()?;
    let mut schedulers = hardware.schedulers.lend(sms, awake)?;
    let mut pipes = hardware.pipes.lend(sms, awake)?;
    let mut blocks = hardware.blocks.lend(sms, awake)?;
    let mut warps = hardware.warps.lend(sms, awake)?;
    let mut registers = hardware.registers.lend(sms, awake)?;
    let mut divergence = hardware.divergence.lend(sms, awake)?;
    let mut scoreboards = hardware.scoreboards.lend(sms, awake)?;
    let mut stalls = hardware.stalls.lend(sms, awake)?;
    let mut schedulers = schedulers.by_owner();
    let mut pipes = pipes.by_owner();
    let mut blocks = blocks.by_owner();
    let mut warps = warps.by_owner();
    let mut registers = registers.by_owner();
    let mut divergence = divergence.by_owner();
    let mut scoreboards = scoreboards.by_owner();
    let mut stalls = stalls.by_owner();
    let mut states = states.iter_many_unique_mut(&**awake_sms);
    let mut turns = Vec::with_capacity(awake.len());
    for components in hardware.sms.iter_many_unique_mut(&**awake_sms) {
        let (sm, lsu, l1, mshrs, port, counters) = components.ok()?;
        let residents = Residents {
            sm: sm.into_inner(),
            blocks: blocks.next()?,
            slots: WarpSlots {
                warps: warps.next()?,
                registers: registers.next()?,
                divergence: divergence.next()?,
                scoreboards: scoreboards.next()?,
                stalls: stalls.next()?,
            },
            schedulers: schedulers.next()?,
            state: SmState::new(states.next()?.ok()),
            is_cold,
            cold_accesses: 0,
        };
        turns.push(Turn {
            residents,
            pipes: pipes.next()?,
            lsu: lsu.into_inner(),
            l1: l1.into_inner(),
            mshrs: mshrs.into_inner(),
            port: port.into_inner(),
            counters: counters.into_inner(),
            ending: None,
            event: None,
            stores: Default::default(),
        });
    }

    let work = progress.last_instructions + traffic.len() as u64;
    let threads = crew.muster(turns.len().min((work / LEAST_WORK_OF_THREAD) as usize));
    desks.open_window(threads, launch, log);
    let window = Window { end: clock.end, launched: clock.launched, launch };
    if turns.len() > 1 {
        run_side_by_side(&mut turns, window, crew, threads, desks, &mut device.0);
        // What an SM did before it paused must stay ahead of what it does at the first desk.
        desks.hand_in(log, progress);
    }
    let outcome = turns.iter_mut().zip(&*awake).try_for_each(|(turn, &sm)| {
        wake[sm as usize] = turn.finish(window, &mut desks.0[0], &mut device.0)?;
        Ok(())
    });
    desks.hand_in(log, progress);
    desks.close_window(log, progress);
    Some(outcome)
}

/// No SM sees another's stores until all have stopped, so it does not matter which thread runs
/// which, or when.
fn run_side_by_side(
    turns: &mut [Turn<'_>],
    window: Window<'_>,
    crew: &Crew,
    threads: usize,
    desks: &mut Desks,
    device: &mut Device,
) {
    crew.share_out(&mut desks.0[..threads], turns, |desk, turn| turn.begin(window, desk, device));
    for Turn { stores, .. } in turns {
        desks.0[stores.desk].stores.commit(stores.patches.clone(), device);
    }
}
