//! Lanes that wait for one another, at barriers and warp-wide instructions.

use super::block::{Arrival, BARRIERS, Tally};
use super::code::Operation;
use super::registers::GROUP;
use super::warp::Outcome;
use super::{
    Code, Context, Effect, Failure, FailureKind, LaneMask, Pause, Status, WarpState, lanes_of,
};
use crate::program::{BarrierKind, Op, Pc};

/// Lanes of one path that have come to a barrier or a warp-wide instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wait {
    pub pc: Pc,
    pub lanes: LaneMask,
}

impl Wait {
    pub fn operation(self, code: &Code) -> &Operation {
        code.operation(self.pc).expect("only barriers and collectives are waited at")
    }
}

pub(super) fn lanes_in(waits: &[Wait]) -> LaneMask {
    waits.iter().fold(0, |lanes, wait| lanes | wait.lanes)
}

/// A mask as ranges of lanes, such as "lanes 0-3, 7".
pub(super) fn name_lanes(lanes: LaneMask) -> String {
    let (firsts, lasts) = (lanes_of(lanes & !(lanes << 1)), lanes_of(lanes & !(lanes >> 1)));
    let name = |(a, b)| if a == b { format!("{a}") } else { format!("{a}-{b}") };
    let ranges: Vec<String> = firsts.zip(lasts).map(name).collect();
    format!("{} {}", if lanes.count_ones() == 1 { "lane" } else { "lanes" }, ranges.join(", "))
}

impl WarpState {
    pub(super) fn meet(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let wait = Wait { pc: self.path.pc, lanes };
        let is_barrier = matches!(operation.op, Op::Barrier(_));
        if self.paths_take_turns && self.path.lanes != self.live {
            self.waits.push(wait);
            if self.complete_collectives(cx.code) & lanes == 0 {
                self.paths.pause(wait.pc + 1, Pause::Blocked);
            } else {
                self.paths.reach(wait.pc + 1);
            }
            self.follow(cx)?;
        } else if is_barrier {
            self.waits.push(wait);
            self.check_arrival_is_whole(cx)?;
            self.arrive_at_barrier(cx)?;
            self.advance(cx)?;
        } else {
            self.run_collective(&[wait], cx.code);
            self.advance(cx)?;
        }
        Ok(Effect::Plain)
    }

    /// A path stands for its whole warp at a barrier. That is right if the other lanes only exit,
    /// and would give wrong values in silence if they come to the barrier later.
    fn check_arrival_is_whole(&mut self, cx: &Context<'_>) -> Outcome {
        let earlier = std::mem::replace(&mut self.last_at_barrier, self.path.lanes);
        if self.paths_take_turns || earlier & self.path.lanes != 0 {
            return Ok(());
        }
        let (here, earlier) = (name_lanes(self.path.lanes), name_lanes(earlier));
        Err(self.deadlock(cx, &format!(
            "{here} come to the barrier at {} apart from {earlier}, which cannot wait for them under \
             `{}`; take the barrier out of the branch, or set `gpu.divergence = \"independent\"`",
            cx.code.kernel.place(self.path.pc),
            cx.code.config.divergence,
        )))
    }

    /// The lanes that must come to a warp-wide instruction before `lane` can go on.
    pub(super) fn members(&self, operation: &Operation, lane: usize) -> LaneMask {
        let named =
            operation.inputs.last().map_or(!0, |&mask| self.registers.get(mask, lane) as u32);
        (LaneMask::from(named) << (lane / GROUP * GROUP) | 1 << lane) & self.live
    }

    /// Runs the warp-wide instructions whose members have all come, and says which lanes go on.
    pub(super) fn complete_collectives(&mut self, code: &Code) -> LaneMask {
        let mut freed = 0;
        for first in self.waits.clone() {
            let op = &first.operation(code).op;
            if first.lanes & freed != 0 || !matches!(op, Op::Collective(_)) {
                continue;
            }
            let mut party = self.waits.clone();
            party.retain(|wait| wait.operation(code).op == *op);
            while let Some(unready) =
                party.iter().position(|&wait| !self.is_met(wait, &party, code))
            {
                party.remove(unready);
            }
            self.run_collective(&party, code);
            freed |= lanes_in(&party);
            self.waits.retain(|wait| wait.lanes & freed == 0);
        }
        if freed != 0 {
            self.paths.unblock(freed);
        }
        freed
    }

    /// Whether every member that `wait` needs is in `party`, and names the same members.
    fn is_met(&self, wait: Wait, party: &[Wait], code: &Code) -> bool {
        lanes_of(wait.lanes).all(|lane| {
            let members = self.members(wait.operation(code), lane);
            let agrees = |other: &Wait| {
                let fellow = lanes_of(other.lanes & members & !wait.lanes).next();
                fellow.is_none_or(|fellow| self.members(other.operation(code), fellow) == members)
            };
            members & !lanes_in(party) == 0 && party.iter().all(agrees)
        })
    }

    /// The barrier and thread count that `wait` names, unless it is at a warp-wide instruction.
    pub(super) fn barrier_of(&self, wait: Wait, code: &Code) -> Option<(BarrierKind, u32, u32)> {
        let (operation, lane) = (wait.operation(code), wait.lanes.trailing_zeros() as usize);
        let Op::Barrier(kind) = operation.op else { return None };
        let [barrier, threads] =
            [0, 1].map(|i| self.registers.get(operation.inputs[i], lane) as u32);
        Some((kind, barrier, threads))
    }

    /// No lane can run: all must be at the same barrier, where the warp now arrives as one.
    pub(super) fn arrive_at_barrier(&mut self, cx: &mut Context<'_>) -> Outcome {
        let code = cx.code;
        let mut named = self.waits.iter().map(|&wait| self.barrier_of(wait, code));
        let first = named.next().flatten();
        let same =
            |first: &(_, u32, _)| named.all(|other| other.is_some_and(|other| other.1 == first.1));
        let Some((kind, barrier, expected_threads)) = first.filter(same) else {
            return Err(self.deadlock(cx, &self.describe_waits(code, cx.block)));
        };
        let lanes = lanes_in(&self.waits);
        if barrier as usize >= BARRIERS || !expected_threads.is_multiple_of(GROUP as u32) {
            let what = format!(
                "names barrier {barrier} and {expected_threads} threads; barriers go from 0 to 15, \
                 and a thread count is a multiple of 32"
            );
            self.path.pc = self.waits[0].pc;
            return Err(self.fault(cx, lanes.trailing_zeros() as usize, &what));
        }
        let mut tally = Tally { voters: lanes.count_ones(), ayes: 0 };
        for wait in &self.waits {
            if let Some(&vote) = wait.operation(code).inputs.get(2) {
                tally.ayes += lanes_of(wait.lanes)
                    .filter(|&lane| self.registers.get(vote, lane) != 0)
                    .count() as u32;
            }
        }
        let groups = u32::from(lanes as u32 != 0) + u32::from(lanes >> GROUP != 0);
        let threads = groups * code.config.warp_size.min(GROUP as u32);
        let waiter = (kind != BarrierKind::Arrive).then_some(self.number);
        cx.block.arrive(
            code,
            &Arrival { barrier: barrier as usize, expected_threads, threads, waiter, tally },
        );
        self.status = Status::AtBarrier;
        if waiter.is_none() {
            self.leave_barrier(code, tally);
        }
        Ok(())
    }

    /// Goes on from the barrier that its block has released it from.
    pub fn leave_barrier(&mut self, code: &Code, tally: Tally) {
        let lanes = lanes_in(&self.waits);
        for wait in self.waits.drain(..) {
            let operation = wait.operation(code);
            let value = match operation.op {
                Op::Barrier(BarrierKind::Popc) => tally.ayes,
                Op::Barrier(BarrierKind::And) => (tally.ayes == tally.voters).into(),
                Op::Barrier(BarrierKind::Or) => (tally.ayes > 0).into(),
                _ => continue,
            };
            for &result in &operation.results {
                lanes_of(wait.lanes)
                    .for_each(|lane| self.registers.set(result, lane, value.into()));
            }
        }
        self.status = Status::Running;
        if self.paths_take_turns && self.path.lanes != self.live {
            self.paths.unblock(lanes);
            self.path = self.paths.next_path().unwrap_or(self.path);
        }
    }

    /// Where the blocked lanes wait, and for what.
    pub(super) fn describe_waits(&self, code: &Code, block: &super::BlockState) -> String {
        let describe = |&wait: &Wait| {
            let reason = match self.barrier_of(wait, code) {
                Some((_, number, _)) => match block.barriers.get(number as usize) {
                    Some(barrier) if barrier.arrived_threads > 0 => {
                        let wanted = match barrier.expected_threads {
                            0 => "the whole block".to_owned(),
                            threads => threads.to_string(),
                        };
                        format!(
                            "barrier {number}, which has {} threads of {wanted}",
                            barrier.arrived_threads
                        )
                    }
                    _ => format!("barrier {number}"),
                },
                None => {
                    let needed = lanes_of(wait.lanes)
                        .fold(0, |all, lane| all | self.members(wait.operation(code), lane));
                    format!("{} to do the same", name_lanes(needed & !wait.lanes))
                }
            };
            format!(
                "{} wait at {} for {reason}",
                name_lanes(wait.lanes),
                code.kernel.place(wait.pc)
            )
        };
        self.waits.iter().map(describe).collect::<Vec<_>>().join(", and ")
    }

    fn deadlock(&self, cx: &Context<'_>, what: &str) -> Box<Failure> {
        let [x, y, z] = cx.block.index;
        let message = format!("block ({x},{y},{z}) warp {}: {what}", self.number);
        Box::new(Failure::new(FailureKind::Deadlock, message))
    }
}
