//! Branches and exits, and noticing a path that spins.

use smallvec::SmallVec;

use super::code::Operation;
use super::effect::Branching;
use super::registers::GROUP;
use super::warp::Outcome;
use super::{Context, Effect, LaneMask, Pause, WarpState, Way, lanes_of};
use crate::program::{Label, Pc};

/// Polling laps after which a path gives way even though what it reads keeps changing.
const POLLING_LAPS: u32 = 1 << 10;
/// The same for a loop that does not seem to poll.
const PLAIN_LAPS: u32 = 1 << 16;

/// Tells a loop that waits for another thread from one that works: it polls (with atomics,
/// volatile loads or sleeps), and sees the same in two laps running.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SpinWatch {
    this_lap: Option<u64>,
    last_lap: u64,
    patience_used: u32,
}

impl SpinWatch {
    pub fn polled(&mut self, seen: u64) {
        let so_far = self.this_lap.unwrap_or(1).rotate_left(23);
        self.this_lap = Some((so_far ^ seen).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }

    /// Ends a lap, and says whether others should get a turn.
    fn lap(&mut self) -> bool {
        let seen = self.this_lap.take();
        self.patience_used += if seen.is_some() { PLAIN_LAPS / POLLING_LAPS } else { 1 };
        let repeats = seen.is_some_and(|seen| std::mem::replace(&mut self.last_lap, seen) == seen);
        let spinning = repeats || self.patience_used >= PLAIN_LAPS;
        if spinning {
            self.patience_used = 0;
        }
        spinning
    }
}

/// Adds `lanes` to the way that leads to `pc`.
pub(super) fn send(ways: &mut SmallVec<[Way; 4]>, pc: Pc, lanes: LaneMask) {
    match ways.iter_mut().find(|way| way.pc == pc) {
        Some(way) => way.lanes |= lanes,
        None if lanes != 0 => ways.push(Way::new(pc, lanes)),
        None => {}
    }
}

impl WarpState<'_> {
    pub(super) fn branch(
        &mut self,
        operation: &Operation,
        target: Pc,
        taken: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let next = self.control.path.pc + 1;
        let both = [Way::new(next, self.control.path.lanes & !taken), Way::new(target, taken)];
        let whole = [Way::new(target, self.control.path.lanes)];
        let ways = match (both[0].lanes, taken) {
            (0, 0) => &[][..],
            (_, 0) => &both[..1],
            (0, _) => &whole,
            _ if target == next => &whole,
            _ => &both,
        };
        let conditional = cx.code.insts[self.control.path.pc as usize].guard.is_some();
        self.go(ways, operation.rejoin, conditional, cx)
    }

    pub(super) fn branch_indexed(
        &mut self,
        operation: &Operation,
        targets: &[Label],
        taken: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let mut ways = SmallVec::new();
        send(&mut ways, self.control.path.pc + 1, self.control.path.lanes & !taken);
        for lane in lanes_of(taken) {
            let index = self.registers.get(operation.inputs[0], lane) as u32;
            let Some(target) = targets.get(index as usize) else {
                let what = format!("branches to entry {index} of a table of {}", targets.len());
                return Err(self.fault(cx, lane, &what));
            };
            send(&mut ways, target.0, 1 << lane);
        }
        self.go(&ways, operation.rejoin, true, cx)
    }

    #[inline]
    fn go(
        &mut self,
        ways: &[Way],
        rejoin: Option<Pc>,
        conditional: bool,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let pc = self.control.path.pc;
        let spinning = matches!(ways, [way] if way.pc <= pc) && self.control.spin.lap();
        if spinning && self.control.paths_take_turns && self.control.path.lanes != self.control.live
        {
            self.control.paths.pause(ways[0].pc, Pause::Spinning);
        } else {
            if ways.len() > 1 && self.control.path.lanes == self.control.live {
                self.control.spin.patience_used = 0;
            }
            self.control.paths.branch(pc, ways, rejoin);
        }
        self.follow(cx)?;
        Ok(Effect::Branch(Branching::new(conditional, ways.len() > 1, spinning)))
    }

    /// The effect of an exit or return that `lanes` of the path take.
    pub(super) fn departure(&self, lanes: LaneMask, cx: &Context<'_>) -> Effect {
        let conditional = cx.code.insts[self.control.path.pc as usize].guard.is_some();
        let diverged = lanes != 0 && lanes != self.control.path.lanes;
        Effect::Branch(Branching::new(conditional, diverged, false))
    }

    pub(super) fn exit(&mut self, lanes: LaneMask, cx: &mut Context<'_>) -> Outcome<Effect> {
        let effect = self.departure(lanes, cx);
        self.control.live &= !lanes;
        self.control.paths.exit(lanes, self.control.path.pc + 1);
        if !self.control.waits.is_empty() {
            self.complete_collectives(cx.code);
            self.arrive_where_ready(cx);
        }
        for group in 0..cx.code.layout.groups {
            let of_group = |mask: LaneMask| (mask >> (group * GROUP as u32)) as u32;
            if of_group(lanes) != 0 && of_group(self.control.live) == 0 {
                cx.block.exit(cx.code, self.control.number * cx.code.layout.groups + group);
            }
        }
        self.follow(cx)?;
        Ok(effect)
    }
}
