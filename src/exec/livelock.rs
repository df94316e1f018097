//! Proves that blocks can never end. A copy of each cluster is run without timing. If it changes no
//! global memory, and comes back to a state it has been in, it will go round for ever. Registers
//! that steer nothing in the loop, such as a count of attempts, are left out of that state.

use std::collections::BTreeSet;

use super::registers::{Input, Place};
use super::stuck::{Lap, describe};
use super::{
    BlockValues, ClusterValues, Code, Context, Device, DeviceView, Effect, Failure, FailureKind,
    Pause, Status, Touched, WarpValues,
};
use crate::program::{Callee, Op, Pc, Reg};

/// What the clock reads in a trial: later than in any launch.
const LATE: u64 = 1 << 46 | 1 << 30;

/// The failure of `clusters`, which are all that can run, if none of them can ever end or change
/// what another sees. Each of their blocks gets a trial of at most `budget` instructions.
pub fn find_deadlock(
    code: &Code,
    device: &mut Device,
    clusters: impl Iterator<Item = Option<ClusterValues>>,
    budget: u64,
) -> Option<Failure> {
    let budget = budget * u64::from(code.geometry.blocks_per_cluster());
    let (stuck, _) = device.try_out(|device| {
        clusters
            .map(|cluster| Trial::new(code, budget).run(cluster?, device))
            .collect::<Option<Vec<_>>>()
    });
    let stuck = stuck?;
    let first = stuck.iter().filter(|blocks| !blocks.is_empty()).min()?;
    // In a cluster, the block that holds up the others is often the second.
    let listed: Vec<&str> = first.iter().take(2).map(|(_, text)| text.as_str()).collect();
    let others = match stuck.iter().map(Vec::len).sum::<usize>() - listed.len() {
        0 => String::new(),
        others => format!("; the {others} other resident blocks are stuck too"),
    };
    let message = format!("the kernel can never end: in {}{others}", listed.join("; in "));
    Some(Failure::new(FailureKind::Deadlock, message))
}

/// What can affect where some instructions go, or what they write to memory.
#[derive(Default)]
struct Steering {
    registers: Vec<Place>,
    has_clock: bool,
}

impl Steering {
    fn of(visited: &BTreeSet<Pc>, code: &Code) -> Self {
        let insts = || visited.iter().map(|&pc| &code.kernel.program.insts[pc as usize]);
        let mut steering = BTreeSet::<Reg>::new();
        let mut has_clock = false;
        loop {
            let known = steering.len();
            for inst in insts().rev() {
                let is_pure = matches!(inst.op, Op::Alu(_) | Op::Special(_));
                let matters =
                    !is_pure || inst.results.iter().any(|result| steering.contains(result));
                match inst.op {
                    _ if !matters => {}
                    Op::Overhead(_) | Op::Sleep | Op::SlowPath { .. } => {}
                    Op::Special(special) if special.is_time() => has_clock = true,
                    _ => steering.extend(inst.reads()),
                }
            }
            if steering.len() == known {
                let registers = steering.into_iter().map(|reg| code.layout.place(reg)).collect();
                return Self { registers, has_clock };
            }
        }
    }

    fn sees_no_change(&self, now: &ClusterValues, earlier: &ClusterValues, code: &Code) -> bool {
        let same_warp = |(a, b): (&WarpValues, &WarpValues)| {
            let same_register = |&place| {
                let read = |warp: &WarpValues, lane| warp.registers.get(Input::Reg(place), lane);
                (0..code.config.warp_size as usize).all(|lane| read(a, lane) == read(b, lane))
            };
            let same_registers = self.registers.iter().all(same_register);
            let (a, b) = (&a.control, &b.control);
            (a.path, a.status, &a.waits) == (b.path, b.status, &b.waits)
                && same_registers
                && (a.paths.parked(), &a.threads) == (b.paths.parked(), &b.threads)
        };
        let same_block = |(a, b): (&BlockValues, &BlockValues)| {
            a.warps.iter().zip(&b.warps).all(same_warp) && a.state == b.state
        };
        now.0.iter().zip(&earlier.0).all(same_block)
    }
}

struct Trial<'a> {
    code: &'a Code,
    budget: u64,
    /// What the clock reads. It stands still.
    cycle: u64,
    /// The instructions run since the state that is compared with.
    visited: BTreeSet<Pc>,
    visited_earlier: BTreeSet<Pc>,
    /// By rank, then warp.
    laps: Vec<Vec<Lap>>,
}

impl<'a> Trial<'a> {
    fn new(code: &'a Code, budget: u64) -> Self {
        Self {
            code,
            budget,
            cycle: LATE,
            visited: BTreeSet::new(),
            visited_earlier: BTreeSet::new(),
            laps: Vec::new(),
        }
    }

    /// If the cluster is stuck, the number and the state of each block that has not exited.
    fn run(
        mut self,
        mut cluster: ClusterValues,
        device: &mut Device,
    ) -> Option<Vec<(u64, String)>> {
        let lap = |warp: &WarpValues| Lap { end: warp.control.pc(), polls: false, mbarrier: None };
        self.laps = cluster.0.iter().map(|block| block.warps.iter().map(lap).collect()).collect();
        if self.find_repeat(&mut cluster, device)?.has_clock {
            // A wait may read the clock to back off. One that gives up does so, or keeps count, when
            // the clock jumps. The first jumps leave their mark on registers that do not count.
            self.jump_clock(&mut cluster, device)?;
            let before = cluster.clone();
            self.jump_clock(&mut cluster, device)?;
            self.visited_earlier.append(&mut self.visited);
            let steering = Steering::of(&self.visited_earlier, self.code);
            while !steering.sees_no_change(&cluster, &before, self.code) {
                self.budget = self.budget.checked_sub(1)?;
                self.round(&mut cluster, device)?;
            }
        }
        let blocks = cluster.0.iter_mut().zip(&self.laps);
        let stuck = blocks.filter(|(block, _)| !block.state.is_finished());
        Some(
            stuck
                .map(|(block, laps)| (block.state.number, describe(block, laps, self.code)))
                .collect(),
        )
    }

    /// Moves the clock ahead in jumps and then back, and lets the cluster settle at each time. Some
    /// jump is long for any limit, in however few bits of the clock.
    fn jump_clock(&mut self, cluster: &mut ClusterValues, device: &mut Device) -> Option<()> {
        for ahead in (8..56).step_by(3).map(|power| 3 << power).chain([0]) {
            self.cycle = LATE + ahead;
            self.find_repeat(cluster, device)?;
        }
        Some(())
    }

    /// Brent's cycle search. A loop that the clock steers counts only if it polls.
    fn find_repeat(
        &mut self,
        cluster: &mut ClusterValues,
        device: &mut Device,
    ) -> Option<Steering> {
        for rounds in (0..u32::BITS).map(|power| 1u32 << power) {
            let earlier = cluster.clone();
            self.visited_earlier.append(&mut self.visited);
            for lap in self.laps.iter_mut().flatten() {
                lap.polls = false;
                lap.mbarrier = None;
            }
            let mut analysed = 0;
            let mut steering = Steering::default();
            for _ in 0..rounds {
                self.round(cluster, device)?;
                if analysed != self.visited.len() {
                    analysed = self.visited.len();
                    steering = Steering::of(&self.visited, self.code);
                }
                if steering.sees_no_change(cluster, &earlier, self.code) {
                    let warps = cluster.0.iter().flat_map(|block| &block.warps);
                    let is_timing = |(warp, lap): (&WarpValues, &Lap)| {
                        warp.control.status == Status::Running && !lap.polls
                    };
                    let may_end =
                        steering.has_clock && warps.zip(self.laps.iter().flatten()).any(is_timing);
                    return (!may_end).then_some(steering);
                }
            }
        }
        None
    }

    /// Runs each warp for one lap of a loop; `None` if the cluster makes progress or time is up.
    fn round(&mut self, cluster: &mut ClusterValues, device: &mut Device) -> Option<()> {
        for rank in 0..cluster.0.len() {
            for number in 0..cluster.0[rank].warps.len() {
                self.lap(cluster, rank, number, device)?;
            }
        }
        Some(())
    }

    fn lap(
        &mut self,
        cluster: &mut ClusterValues,
        rank: usize,
        number: usize,
        device: &mut Device,
    ) -> Option<()> {
        let code = self.code;
        let cycle = self.cycle;
        let touched = &mut Touched::default();
        while cluster.0[rank].warps[number].control.status == Status::Running {
            let BlockValues { state: block, warps } = &mut cluster.0[rank];
            let mut warp = warps[number].state();
            let pc = warp.control.pc();
            let op = &code.kernel.program.insts[pc as usize].op;
            let cannot_be_undone = [Callee::Printf, Callee::Malloc, Callee::Free];
            if matches!(op, Op::Call(call) if cannot_be_undone.contains(&call.callee)) {
                return None;
            }
            self.budget = self.budget.checked_sub(1)?;
            self.visited.insert(pc);
            let view = DeviceView::Whole(device);
            let mut cx = Context { code, device: view, block, touched, ordered: None, cycle };
            let effect = warp.step(&mut cx).ok()?;
            if device.undo() || block.is_finished() {
                return None;
            }
            let lap = &mut self.laps[rank][number];
            lap.polls |= matches!(op, Op::Load(access) | Op::Atomic(_, access) if access.ordered);
            if let Effect::Waits(waiting) = effect {
                lap.polls = true;
                lap.mbarrier = Some((pc, waiting.barrier()));
            }
            let is_branch = matches!(op, Op::Branch { .. } | Op::BranchIndexed(_));
            let gave_way = matches!(effect, Effect::Branch(branch) if branch.is_spinning());
            let lapped = is_branch
                && (warp.control.pc() <= pc || gave_way)
                && warp.control.status == Status::Running;
            if lapped && !gave_way {
                warp.control.give_way(Pause::Spinning, code).ok()?;
            }
            cluster.pass_on(rank, code).ok()?;
            if lapped {
                lap.end = pc;
                break;
            }
        }
        Some(())
    }
}
