//! A warp at its block's barriers. Each 32 lanes arrive on their own, as they would on NVIDIA.

use super::block::{
    Arrival, BARRIERS, CLUSTER_ARRIVE, CLUSTER_WAIT, REGISTER_POOL, Release, Tally,
};
use super::code::Operation;
use super::registers::{GROUP, Input, lanes_of_group};
use super::sync::{Wait, lanes_in, name_lanes};
use super::warp::Outcome;
use super::{Code, Context, LaneMask, Pause, Status, WarpState, lanes_of};
use crate::program::{BarrierKind, Op, Operand, Program};

/// As ptxas counts them: all up to the highest number, or all 16 if a register holds one.
pub fn barriers_used(program: &Program) -> u32 {
    let barriers = program.insts.iter().filter(|inst| matches!(inst.op, Op::Barrier(_)));
    let needed = barriers.map(|inst| match inst.sources[0] {
        Operand::Imm(number) if number < BARRIERS as u64 => number as u32 + 1,
        _ => BARRIERS as u32,
    });
    needed.max().unwrap_or(0)
}

impl WarpState<'_> {
    /// The barrier and thread count that `wait` names, unless it is at a warp-wide instruction.
    #[inline(always)]
    pub(super) fn barrier_of(&self, wait: Wait, code: &Code) -> Option<(BarrierKind, u32, u32)> {
        let (operation, lane) = (wait.operation(code), wait.lanes.trailing_zeros() as usize);
        let Op::Barrier(kind) = operation.op else {
            return self.warpgroup_barrier(&operation.op, code);
        };
        let input = |number: usize| self.registers.get(operation.inputs[number], lane) as u32;
        Some(match kind {
            BarrierKind::ClusterArrive => (kind, CLUSTER_ARRIVE as u32, 0),
            BarrierKind::ClusterWait => (kind, CLUSTER_WAIT as u32, 0),
            BarrierKind::Registers(wanted) => (kind, REGISTER_POOL as u32, wanted.into()),
            _ => (kind, input(0), input(1)),
        })
    }

    /// Does the usual `__syncthreads()`, by all of a warp of up to 32 at once, or else returns false.
    #[inline]
    pub(super) fn sync_whole_warp(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> bool {
        let control = &mut *self.control;
        let is_usual = matches!(operation.op, Op::Barrier(BarrierKind::Sync))
            && operation.inputs[..] == [Input::Value(0); 2]
            && (lanes, control.missed_barrier, cx.code.layout.groups) == (control.live, 0, 1)
            && control.waits.is_empty();
        if is_usual {
            control.waits.push(Wait { pc: control.path.pc, lanes, path: lanes, has_arrived: true });
            control.is_split = false;
            control.status = Status::AtBarrier;
            let (party, tally) = (control.number, Tally::default());
            cx.block.arrive(
                cx.code,
                &Arrival { barrier: 0, expected_threads: 0, party, waits: true, tally },
            );
        }
        is_usual
    }

    pub(super) fn come_to_barrier(&mut self, lanes: LaneMask, cx: &mut Context<'_>) -> Outcome {
        let pc = self.control.path.pc;
        for lanes in (0..2).map(|group| lanes & lanes_of_group(group)).filter(|&lanes| lanes != 0) {
            let wait = Wait { pc, lanes, path: self.control.path.lanes, has_arrived: false };
            self.check_barrier(wait, cx)?;
            self.control.waits.push(wait);
        }
        if !self.control.paths_take_turns {
            self.note_absent(lanes, cx)?;
        }
        self.control.is_split =
            self.control.paths_take_turns && self.control.path.lanes != self.control.live;
        if self.control.is_split {
            self.control.paths.pause(pc + 1, Pause::Blocked);
        }
        self.arrive_where_ready(cx);
        if self.control.is_split {
            return self.follow(cx);
        }
        if !self.control.waits.is_empty() {
            self.control.status = Status::AtBarrier;
        }
        self.advance(cx)
    }

    fn check_barrier(&self, wait: Wait, cx: &Context<'_>) -> Outcome {
        use BarrierKind::{And, Arrive, Or, Popc, Sync};
        let Some((Sync | Arrive | Popc | And | Or, barrier, threads)) =
            self.barrier_of(wait, cx.code)
        else {
            return Ok(());
        };
        if (barrier as usize >= BARRIERS || !threads.is_multiple_of(GROUP as u32))
            && matches!(wait.operation(cx.code).op, Op::Barrier(_))
        {
            let what = format!(
                "names barrier {barrier} and {threads} threads; barriers go from 0 to 15, and a thread \
                 count is a multiple of 32"
            );
            return Err(self.fault(cx, wait.lanes.trailing_zeros() as usize, &what));
        }
        Ok(())
    }

    /// The path stands for the lanes that are absent, which is right only if they just exit.
    fn note_absent(&mut self, lanes: LaneMask, cx: &Context<'_>) -> Outcome {
        self.check_not_late(lanes, self.control.missed_barrier, "come to the barrier", cx)?;
        let counted = |&wait: &Wait| match self.barrier_of(wait, cx.code) {
            Some((_, _, 0)) => LaneMask::MAX,
            _ => lanes_of_group(wait.lanes.trailing_zeros() as usize / GROUP),
        };
        self.control.missed_barrier =
            self.control.waits.iter().map(counted).fold(0, |all, more| all | more)
                & self.control.live
                & !lanes;
        Ok(())
    }

    /// Refuses an action by `lanes` that all `missed` a meeting that counted them in.
    pub(super) fn check_not_late(
        &self,
        lanes: LaneMask,
        missed: LaneMask,
        action: &str,
        cx: &Context<'_>,
    ) -> Outcome {
        if lanes & !missed != 0 {
            return Ok(());
        }
        Err(self.deadlock(cx, &format!(
            "{} {action} at {} apart from {}, which have passed a meeting point and cannot wait for \
             them under `{}`; take it out of the branch, or set `gpu.divergence = \"independent\"`",
            name_lanes(lanes),
            cx.code.kernel.place(self.control.path.pc),
            name_lanes(!missed & (LaneMask::MAX >> (LaneMask::BITS - cx.code.config.warp_size))),
            cx.code.config.divergence,
        )))
    }

    /// Each group of 32 whose lanes all wait at one barrier arrives there.
    pub(super) fn arrive_where_ready(&mut self, cx: &mut Context<'_>) {
        let (code, groups) = (cx.code, cx.code.layout.groups as usize);
        let present = lanes_in(&self.control.waits);
        let stands_alone = present as u32 == 0 || present >> GROUP == 0;
        for group in 0..groups {
            let lanes = lanes_of_group(group);
            let Some((mut arrival, present)) = self.arrival_of(group, code) else { continue };
            if self.control.paths_take_turns && self.control.live & lanes & !present != 0 {
                continue;
            }
            self.control
                .waits
                .iter_mut()
                .filter(|wait| wait.lanes & lanes != 0)
                .for_each(|wait| wait.has_arrived = true);
            let Arrival { party, waits, tally, .. } = arrival;
            cx.block.arrive(code, &arrival);
            let other = self.control.live & !lanes;
            let is_for_all = !self.control.paths_take_turns && arrival.expected_threads == 0;
            if is_for_all && other != 0 && stands_alone {
                (arrival.party, arrival.waits, arrival.tally) =
                    (arrival.party ^ 1, false, Tally::default());
                cx.block.arrive(code, &arrival);
            }
            if !waits {
                self.end_waits(code, Release::of(party, tally, code));
            }
        }
    }

    /// The arrival of a group whose waiting lanes are all at one barrier, and those lanes.
    fn arrival_of(&self, group: usize, code: &Code) -> Option<(Arrival, LaneMask)> {
        let (mut arrival, mut present) = (None::<Arrival>, 0);
        for &wait in
            self.control.waits.iter().filter(|wait| wait.lanes & lanes_of_group(group) != 0)
        {
            let (kind, barrier, expected_threads) =
                self.barrier_of(wait, code).filter(|_| !wait.has_arrived)?;
            let (barrier, party) =
                (barrier as usize, self.control.number * code.layout.groups + group as u32);
            let arrival = arrival.get_or_insert(Arrival {
                barrier,
                expected_threads,
                party,
                waits: false,
                tally: Tally::default(),
            });
            if arrival.barrier != barrier {
                return None;
            }
            arrival.waits |= !matches!(kind, BarrierKind::Arrive | BarrierKind::ClusterArrive);
            if let Some(&vote) = wait.operation(code).inputs.get(2) {
                arrival.tally.voters += wait.lanes.count_ones();
                arrival.tally.ayes += lanes_of(wait.lanes)
                    .filter(|&lane| self.registers.get(vote, lane) != 0)
                    .count() as u32;
            }
            present |= wait.lanes;
        }
        Some((arrival?, present))
    }

    /// Gives a group its results, and unblocks the paths that then wait for nothing.
    fn end_waits(&mut self, code: &Code, Release { group, tally, .. }: Release) {
        if let [wait] = self.control.waits[..]
            && !self.control.is_split
            && wait.lanes & lanes_of_group(group) != 0
            && wait.operation(code).results.is_empty()
        {
            return self.control.waits.clear();
        }
        let mut freed = 0;
        for wait in
            self.control.waits.extract_if(.., |wait| wait.lanes & lanes_of_group(group) != 0)
        {
            freed |= wait.path;
            let operation = wait.operation(code);
            let value = match operation.op {
                Op::Barrier(BarrierKind::Popc) => tally.ayes,
                Op::Barrier(BarrierKind::And) => (tally.ayes == tally.voters).into(),
                _ => (tally.ayes > 0).into(),
            };
            for &result in &operation.results {
                lanes_of(wait.lanes)
                    .for_each(|lane| self.registers.set(result, lane, value.into()));
            }
        }
        if self.control.is_split {
            self.control
                .paths
                .unblock(self.control.waits.iter().fold(freed, |freed, wait| freed & !wait.path));
        }
    }

    /// Takes a release from its block, and says whether the warp had stopped and can now go on.
    pub fn leave_barrier(&mut self, code: &Code, release: Release) -> Outcome<bool> {
        self.end_waits(code, release);
        if self.control.status != Status::AtBarrier {
            return Ok(false);
        }
        let goes_on = if self.control.is_split {
            self.control.take_next_path(code)?
        } else {
            self.control.waits.is_empty()
        };
        if goes_on {
            self.control.status = Status::Running;
        }
        Ok(goes_on)
    }
}
