//! Proves that blocks can never end. A copy of each block is run without timing. If it changes no
//! global memory, and comes back to a state it has been in, it will go round for ever. Registers
//! that steer nothing in the loop, such as a count of attempts, are left out of that state.

use std::collections::BTreeSet;

use super::registers::{Input, Place};
use super::sync::name_lanes;
use super::{
    BlockState, Code, Context, Device, Effect, Failure, FailureKind, Pause, Status, Touched,
    WarpValues,
};
use crate::program::{Callee, Op, Pc, Reg, Special};

/// How many groups of warps a message lists.
const MOST_LISTED: usize = 4;

/// The failure of `blocks`, which are all that can run, if none of them can ever end or change
/// what another sees. Each gets a trial of at most `budget` instructions.
pub fn find_deadlock<'a>(
    code: &Code,
    device: &mut Device,
    blocks: impl Iterator<Item = (&'a BlockState, Vec<WarpValues>)>,
    budget: u64,
) -> Option<Failure> {
    device.journal = Some(Vec::new());
    let stuck: Option<Vec<(u64, String)>> = blocks
        .filter(|(block, _)| !block.is_finished())
        .map(|(block, warps)| {
            let state = State { block: block.clone(), warps };
            Some((
                block.number,
                Trial { code, budget, visited: BTreeSet::new(), laps: Vec::new() }
                    .run(state, device)?,
            ))
        })
        .collect();
    device.undo();
    device.journal = None;
    let stuck = stuck?;
    let (_, first) = stuck.iter().min()?;
    let others = match stuck.len() - 1 {
        0 => String::new(),
        others => format!("; the {others} other resident blocks are stuck too"),
    };
    Some(Failure::new(
        FailureKind::Deadlock,
        format!("the kernel can never end: in {first}{others}"),
    ))
}

#[derive(Clone)]
struct State {
    block: BlockState,
    warps: Vec<WarpValues>,
}

impl State {
    fn repeats(&self, earlier: &Self, steering: &[Place], code: &Code) -> bool {
        let same_warp = |(a, b): (&WarpValues, &WarpValues)| {
            let same_register = |&place| {
                let read = |warp: &WarpValues, lane| warp.registers.get(Input::Reg(place), lane);
                (0..code.config.warp_size as usize).all(|lane| read(a, lane) == read(b, lane))
            };
            let same_registers = steering.iter().all(same_register);
            let (a, b) = (&a.control, &b.control);
            (a.path, a.status, &a.waits) == (b.path, b.status, &b.waits)
                && same_registers
                && (a.paths.parked(), &a.threads) == (b.paths.parked(), &b.threads)
        };
        self.warps.iter().zip(&earlier.warps).all(same_warp) && self.block == earlier.block
    }
}

struct Trial<'a> {
    code: &'a Code,
    budget: u64,
    /// The instructions run since the last checkpoint.
    visited: BTreeSet<Pc>,
    /// By warp, the backward branch that it last took.
    laps: Vec<Pc>,
}

impl Trial<'_> {
    /// Brent's cycle search. Describes the block if it is stuck.
    fn run(mut self, mut state: State, device: &mut Device) -> Option<String> {
        self.laps = state.warps.iter().map(|warp| warp.control.pc()).collect();
        for rounds in (0..u32::BITS).map(|power| 1u32 << power) {
            let checkpoint = state.clone();
            self.visited.clear();
            let (mut analysed, mut steering) = (0, Some(Vec::new()));
            for _ in 0..rounds {
                self.round(&mut state, device)?;
                if analysed != self.visited.len() {
                    (analysed, steering) = (self.visited.len(), self.steering());
                }
                if state.repeats(&checkpoint, steering.as_ref()?, self.code) {
                    return Some(self.describe(&mut state));
                }
            }
        }
        None
    }

    /// Runs each warp for one lap of a loop; `None` if the block makes progress or time is up.
    fn round(&mut self, state: &mut State, device: &mut Device) -> Option<()> {
        let (code, mut touched) = (self.code, Touched::default());
        for number in 0..state.warps.len() {
            while state.warps[number].control.status == Status::Running {
                let mut warp = state.warps[number].state();
                let block = &mut state.block;
                let pc = warp.control.pc();
                let op = &code.kernel.program.insts[pc as usize].op;
                if matches!(op, Op::Call(call) if call.callee == Callee::Printf) {
                    return None;
                }
                self.budget = self.budget.checked_sub(1)?;
                self.visited.insert(pc);
                let effect = warp
                    .step(&mut Context {
                        code,
                        device,
                        block,
                        touched: &mut touched,
                        ordered: None,
                        cycle: 0,
                    })
                    .ok()?;
                if device.undo() || block.is_finished() {
                    return None;
                }
                let is_branch = matches!(op, Op::Branch { .. } | Op::BranchIndexed(_));
                let gave_way = matches!(effect, Effect::Branch(branch) if branch.is_spinning());
                let lapped = is_branch
                    && (warp.control.pc() <= pc || gave_way)
                    && warp.control.status == Status::Running;
                if lapped && !gave_way {
                    warp.control.give_way(Pause::Spinning, code).ok()?;
                }
                for release in block.released.drain(..) {
                    state.warps[release.warp as usize].state().leave_barrier(code, release).ok()?;
                }
                if lapped {
                    self.laps[number] = pc;
                    break;
                }
            }
        }
        Some(())
    }

    /// The registers that can affect where the visited instructions go or what they write to
    /// memory; `None` if a clock can.
    fn steering(&self) -> Option<Vec<Place>> {
        let insts = || self.visited.iter().map(|&pc| &self.code.kernel.program.insts[pc as usize]);
        let mut steering = BTreeSet::<Reg>::new();
        loop {
            let known = steering.len();
            for inst in insts().rev() {
                let is_pure = matches!(inst.op, Op::Alu(_) | Op::Special(_));
                let matters =
                    !is_pure || inst.results.iter().any(|result| steering.contains(result));
                match inst.op {
                    _ if !matters => {}
                    Op::Overhead(_) | Op::Sleep | Op::SlowPath { .. } => {}
                    Op::Special(
                        Special::Clock
                        | Special::ClockHigh
                        | Special::GlobalTimer
                        | Special::GlobalTimerHigh,
                    ) => {
                        return None;
                    }
                    _ => steering.extend(inst.reads()),
                }
            }
            if steering.len() == known {
                return Some(steering.into_iter().map(|reg| self.code.layout.place(reg)).collect());
            }
        }
    }

    fn describe(&self, state: &mut State) -> String {
        let kernel = &self.code.kernel;
        let mut groups: Vec<(u32, u32, String)> = Vec::new();
        for (warp, &lap) in state.warps.iter_mut().map(WarpValues::state).zip(&self.laps) {
            let mut clauses = Vec::new();
            if warp.control.status == Status::Running {
                let lanes = name_lanes(warp.control.lanes());
                clauses.push(format!(
                    "{lanes} spin from {} to {}",
                    kernel.place(warp.control.pc()),
                    kernel.place(lap)
                ));
            }
            clauses.extend(
                (!warp.control.waits.is_empty())
                    .then(|| warp.describe_waits(self.code, &state.block)),
            );
            let waiting = super::sync::lanes_in(&warp.control.waits);
            for way in warp
                .control
                .paths
                .parked()
                .iter()
                .filter(|way| way.lanes & !waiting != 0)
                .take(MOST_LISTED)
            {
                clauses.push(format!(
                    "{} parked at {}",
                    name_lanes(way.lanes),
                    kernel.place(way.pc)
                ));
            }
            if warp.control.status == Status::Running
                && !warp.control.paths_take_turns
                && warp.control.lanes() != warp.control.live
            {
                clauses.push("which only `gpu.divergence = \"independent\"` would let run".into());
            }
            match (groups.last_mut(), clauses.join(", ")) {
                _ if warp.control.status == Status::Exited => {}
                (Some((_, last, same)), text)
                    if *same == text && *last + 1 == warp.control.number =>
                {
                    *last += 1
                }
                (_, text) => groups.push((warp.control.number, warp.control.number, text)),
            }
        }
        let listed =
            groups.iter().take(MOST_LISTED).map(|(first, last, text)| match last - first {
                0 => format!("warp {first}: {text}"),
                _ => format!("warps {first}-{last}: {text}"),
            });
        let more = if groups.len() > MOST_LISTED { "; ..." } else { "" };
        let [x, y, z] = state.block.index;
        format!("block ({x},{y},{z}), {}{more}", listed.collect::<Vec<_>>().join("; "))
    }
}
