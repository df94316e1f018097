//! Lanes that wait for one another, at warp-wide instructions above all.

use super::code::Operation;
use super::matrix::{gathers_warpgroup, group_of};
use super::registers::GROUP;
use super::warp::Outcome;
use super::{
    Code, Context, Effect, Failure, FailureKind, LaneMask, Pause, WarpState, Way, lanes_of,
};
use crate::program::{Op, Pc};

/// Lanes of one path that have come to a barrier or a warp-wide instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wait {
    pub pc: Pc,
    pub lanes: LaneMask,
    /// All the lanes of their path.
    pub path: LaneMask,
    /// Whether the block has counted them at its barrier.
    pub has_arrived: bool,
}

impl Wait {
    #[inline]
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

/// What makes a verb agree with [`name_lanes`].
pub(super) fn verb_ending(lanes: LaneMask) -> &'static str {
    if lanes.count_ones() == 1 { "s" } else { "" }
}

impl WarpState<'_> {
    pub(super) fn meet(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        if self.sync_whole_warp(operation, lanes, cx) {
            return self.advance(cx).map(|()| Effect::Plain);
        }
        let pc = self.control.path.pc;
        let wait = Wait { pc, lanes, path: self.control.path.lanes, has_arrived: false };
        let together = if self.control.paths_take_turns {
            self.lanes_that_wait_alike(wait, cx.code)
        } else {
            self.control.path.lanes
        };
        if together != self.control.path.lanes {
            let rest = self.control.path.lanes & !together;
            let ways = [
                Way::new(pc, together),
                Way::new(if together == lanes { pc + 1 } else { pc }, rest),
            ];
            self.control.paths.branch(pc, &ways, Some(pc + 1));
            self.follow(cx)?;
        } else if matches!(operation.op, Op::Barrier(_)) || gathers_warpgroup(&operation.op) {
            self.come_to_barrier(lanes, cx)?;
        } else if self.control.paths_take_turns && lanes != self.control.live {
            self.control.waits.push(wait);
            if self.complete_collectives(cx.code) & lanes == 0 {
                self.control.paths.pause(pc + 1, Pause::Blocked);
            } else {
                self.control.paths.reach(pc + 1);
            }
            self.follow(cx)?;
        } else {
            if lanes != self.control.live || self.control.missed_collective != 0 {
                let named =
                    lanes_of(lanes).fold(0, |all, lane| all | self.named_members(operation, lane));
                if named & !lanes != 0 {
                    self.check_not_late(
                        lanes,
                        self.control.missed_collective,
                        "come to the warp-wide instruction",
                        cx,
                    )?;
                }
                self.control.missed_collective = named & self.control.live & !lanes;
            }
            self.run_collective(&[wait], cx.code);
            self.advance(cx)?;
        }
        Ok(Effect::Plain)
    }

    /// The lanes that need not hold up others by waiting with them: not those whose guard is false,
    /// nor the half of a wide warp that names another barrier.
    fn lanes_that_wait_alike(&self, wait: Wait, code: &Code) -> LaneMask {
        let low = wait.lanes & LaneMask::from(u32::MAX);
        let barrier = |lanes| self.barrier_of(Wait { lanes, ..wait }, code);
        if low != 0 && low != wait.lanes && barrier(low) != barrier(wait.lanes & !low) {
            low
        } else {
            wait.lanes
        }
    }

    pub(super) fn named_members(&self, operation: &Operation, lane: usize) -> LaneMask {
        let named =
            operation.inputs.last().map_or(!0, |&mask| self.registers.get(mask, lane) as u32);
        LaneMask::from(named) << (lane / GROUP * GROUP) | 1 << lane
    }

    fn all_members(&self, wait: Wait, code: &Code) -> LaneMask {
        lanes_of(wait.lanes).fold(0, |all, lane| all | self.members(wait.operation(code), lane))
    }

    /// The lanes that must come to a warp-wide instruction before `lane` can go on.
    pub(super) fn members(&self, operation: &Operation, lane: usize) -> LaneMask {
        self.named_members(operation, lane) & self.control.live
    }

    /// Runs the warp-wide instructions whose members have all come, and says which lanes go on.
    pub(super) fn complete_collectives(&mut self, code: &Code) -> LaneMask {
        let mut freed = 0;
        for first in self.control.waits.clone() {
            let op = &first.operation(code).op;
            if first.lanes & freed != 0 || !matches!(op, Op::Collective(_)) {
                continue;
            }
            let mut party = self.control.waits.clone();
            party.retain(|wait| wait.operation(code).op == *op);
            while let Some(unready) =
                party.iter().position(|&wait| !self.is_met(wait, &party, code))
            {
                party.remove(unready);
            }
            self.run_collective(&party, code);
            freed |= lanes_in(&party);
            self.control.waits.retain(|wait| wait.lanes & freed == 0);
        }
        if freed != 0 {
            self.control.paths.unblock(freed);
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

    /// Where the blocked lanes wait, and for what.
    pub(super) fn describe_waits(&self, code: &Code, block: &super::BlockState) -> String {
        let describe = |&wait: &Wait| {
            let reason = match self.barrier_of(wait, code) {
                _ if gathers_warpgroup(&wait.operation(code).op) => "their warpgroup".into(),
                Some((_, number, _)) => block.describe_barrier(code, number as usize),
                None => {
                    let needed = match wait.operation(code).op {
                        Op::Matrix(_) => group_of(wait.lanes.trailing_zeros() as usize),
                        _ => self.all_members(wait, code),
                    };
                    format!("{} to do the same", name_lanes(needed & !wait.lanes))
                }
            };
            format!(
                "{} wait{} at {} for {reason}",
                name_lanes(wait.lanes),
                verb_ending(wait.lanes),
                code.kernel.place(wait.pc)
            )
        };
        self.control.waits.iter().map(describe).collect::<Vec<_>>().join(", and ")
    }

    pub(super) fn deadlock(&self, cx: &Context<'_>, what: &str) -> Box<Failure> {
        let [x, y, z] = cx.block.index;
        let message = format!("block ({x},{y},{z}) warp {}: {what}", self.control.number);
        Box::new(Failure::new(FailureKind::Deadlock, message))
    }
}
