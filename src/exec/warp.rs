//! A warp's values, and the execution of one instruction under its mask.

use super::code::{Action, Operation};
use super::geometry::coordinates;
use super::lanes::LaneOp;
use super::registers::{GROUP, Registers};
use super::{
    BlockState, Code, Control, DeviceView, Effect, Failure, FailureKind, LaneMask, OrderedAccesses,
    Path, Status, Touched, lanes_of,
};
use crate::program::{Collective, Op};

/// Failures are rare, and boxing them keeps every step's result small.
pub type Outcome<T = ()> = Result<T, Box<Failure>>;

/// Everything outside the warp that an instruction can read or change.
pub struct Context<'a> {
    pub code: &'a Code,
    pub device: DeviceView<'a>,
    pub block: &'a mut BlockState,
    /// Filled in by an instruction whose effect is [`Effect::Memory`].
    pub touched: &'a mut Touched,
    /// Where ordered accesses wait to take effect. Without it they do so at once.
    pub ordered: Option<&'a mut OrderedAccesses>,
    /// What `%clock` reads.
    pub cycle: u64,
}

/// A warp's values, where they have one owner.
#[derive(Clone)]
pub struct WarpValues {
    pub control: Control,
    pub registers: Registers,
}

impl WarpValues {
    /// Warp `number` of a block, yet to be started.
    pub fn new(code: &Code, number: u32) -> Self {
        Self { control: Control::new(code, number), registers: Registers::default() }
    }

    #[inline(always)]
    pub fn state(&mut self) -> WarpState<'_> {
        WarpState { control: &mut self.control, registers: &mut self.registers }
    }
}

/// A warp's values, borrowed to execute on.
pub struct WarpState<'a> {
    pub control: &'a mut Control,
    pub registers: &'a mut Registers,
}

impl WarpState<'_> {
    pub fn start(&mut self, code: &Code) -> Outcome {
        self.control.start(code)?;
        self.registers.reset(&code.layout);
        Ok(())
    }

    pub(super) fn first_thread(&self, code: &Code) -> u32 {
        self.control.number * code.config.warp_size
    }

    /// The active lanes for which the next instruction's guard holds.
    #[inline]
    pub fn guarded_lanes(&self, code: &Code) -> LaneMask {
        match code.insts[self.control.path.pc as usize].guard {
            Some((pred, flip)) => {
                self.control.path.lanes & (self.registers.preds[pred as usize] ^ flip)
            }
            None => self.control.path.lanes,
        }
    }

    /// Executes the next instruction. Afterwards the caller sees to the block's `released` and `outbox`.
    #[inline(always)]
    pub fn step(&mut self, cx: &mut Context<'_>) -> Outcome<Effect> {
        let lanes = self.guarded_lanes(cx.code);
        match &cx.code.insts[self.control.path.pc as usize].action {
            Action::Arithmetic(op) => op.execute(self.registers, &cx.code.constants, lanes),
            Action::Nothing => {}
            Action::Other(operation) => return self.perform(operation, lanes, cx),
        }
        self.advance(cx)?;
        Ok(Effect::Plain)
    }

    /// Executes the next instruction if it is arithmetic, or an access by no lane, and does not end
    /// the path. Says whether it did.
    #[inline(always)]
    pub fn step_arithmetic(&mut self, code: &Code) -> bool {
        let lanes = self.guarded_lanes(code);
        match &code.insts[self.control.path.pc as usize].action {
            _ if Some(self.control.path.pc + 1) == self.control.path.until => return false,
            Action::Arithmetic(op) if lanes != 0 => {
                op.execute(self.registers, &code.constants, lanes)
            }
            Action::Other(other)
                if lanes != 0
                    || !matches!(other.op, Op::Load(_) | Op::Store(_) | Op::SlowPath { .. }) =>
            {
                return false;
            }
            _ => {}
        }
        self.control.path.pc += 1;
        true
    }

    /// Runs the unguarded arithmetic that comes next, as [`Self::step_arithmetic`] would, and says how
    /// many instructions that was.
    #[inline(always)]
    pub fn run_arithmetic(&mut self, code: &Code) -> u32 {
        let Path { pc: first, lanes, until } = self.control.path;
        let end = until
            .filter(|&until| until > first)
            .map_or(code.insts.len(), |until| until as usize - 1);
        for inst in &code.insts[first as usize..end] {
            match (&inst.action, inst.guard) {
                (Action::Arithmetic(op), None) => {
                    op.execute(self.registers, &code.constants, lanes)
                }
                (Action::Nothing, _) => {}
                _ => break,
            }
            self.control.path.pc += 1;
        }
        self.control.path.pc - first
    }

    fn perform(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let mut effect = Effect::Plain;
        if !operation.modifiers.is_empty() {
            LaneOp::execute_all(&operation.modifiers, self.registers, &cx.code.constants, lanes);
        }
        match &operation.op {
            Op::Branch { target, .. } => return self.branch(operation, target.0, lanes, cx),
            Op::BranchIndexed(targets) => {
                return self.branch_indexed(operation, targets, lanes, cx);
            }
            Op::Exit => return self.exit(lanes, cx),
            Op::Return => return self.leave_function(lanes, cx),
            _ if lanes == 0 => {}
            Op::Call(call) => return self.call(operation, call, lanes, cx),
            Op::Collective(Collective::MatchAny(ty)) => {
                let keys = self.different_keys(operation, *ty, lanes);
                return self.meet(operation, lanes, cx).map(|_| Effect::Matched { keys });
            }
            Op::Barrier(_) | Op::Collective(_) => return self.meet(operation, lanes, cx),
            Op::Load(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::Prefetch(_)
            | Op::CopyAsync { .. } => {
                self.access(operation, lanes, cx)?;
                effect = Effect::Memory;
            }
            Op::Matrix(op) => return self.use_tensor_core(operation, op, lanes, cx),
            Op::Texture(op) => {
                self.read_texture(operation, *op, lanes, cx)?;
                effect = Effect::Memory;
            }
            Op::Mbarrier(op, at) => return self.use_mbarrier(operation, (*op, *at), lanes, cx),
            Op::Bulk(op) => self.use_tma(operation, op, lanes, cx)?,
            Op::Cluster(op) => self.use_cluster(operation, **op, lanes, cx)?,
            Op::Special(special) => self.read_special(*special, operation.results[0], lanes, cx),
            Op::FrameAddress(_) | Op::StackAlloc { .. } | Op::StackSave | Op::StackRestore => {
                self.use_stack(operation, lanes, cx)?;
            }
            Op::ActiveMask => {
                for lane in lanes_of(lanes) {
                    let of_group = lanes >> (lane / GROUP * GROUP);
                    self.registers.set(operation.results[0], lane, u64::from(of_group as u32));
                }
            }
            Op::Sleep => {
                let asked =
                    lanes_of(lanes).map(|lane| self.registers.get(operation.inputs[0], lane));
                // The PTX manual caps a sleep at a millisecond.
                let nanoseconds = asked.map(|ns| ns as u32).max().unwrap_or(0).min(1_000_000);
                self.control.spin.polled(0);
                effect = Effect::Sleep { nanoseconds: nanoseconds.into() };
            }
            Op::SlowPath { .. } => {
                let left =
                    lanes_of(lanes).map(|lane| self.registers.get(operation.inputs[0], lane));
                if let Some(left) = left.max().and_then(|left| left.checked_sub(1)) {
                    lanes_of(lanes)
                        .for_each(|lane| self.registers.set(operation.results[0], lane, left));
                    return Ok(effect);
                }
            }
            Op::Trap => {
                let what = format!("executed `trap`{}", cx.code.hint_at_cooperation());
                return Err(self.fault(cx, lanes.trailing_zeros() as usize, &what));
            }
            // Accesses keep their order without these, so they only take time.
            Op::AsyncCommit
            | Op::AsyncWait { .. }
            | Op::Fence(_)
            | Op::Alu(_)
            | Op::Overhead(_) => {}
        }
        self.advance(cx)?;
        Ok(effect)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, cx: &mut Context<'_>) -> Outcome {
        self.control.path.pc += 1;
        if Some(self.control.path.pc) == self.control.path.until {
            self.control.paths.reach(self.control.path.pc);
            return self.follow(cx);
        }
        Ok(())
    }

    /// Takes up the path that the divergence model has chosen.
    pub(super) fn follow(&mut self, cx: &mut Context<'_>) -> Outcome {
        if self.control.take_next_path(cx.code)? {
            return Ok(());
        }
        self.control.status = match &self.control.waits[..] {
            _ if self.control.live == 0 => Status::Exited,
            waits if waits.iter().any(|wait| wait.has_arrived) => Status::AtBarrier,
            [] => return Err(self.control.lost_lanes(cx.code)),
            _ => return Err(self.deadlock(cx, &self.describe_waits(cx.code, cx.block))),
        };
        Ok(())
    }

    /// A fault of one thread at the current instruction. `what` follows the thread's name.
    #[cold]
    pub(super) fn fault(&self, cx: &Context<'_>, lane: usize, what: &str) -> Box<Failure> {
        let thread = u64::from(self.first_thread(cx.code)) + lane as u64;
        let ([x, y, z], [i, j, k]) = (cx.block.index, coordinates(thread, cx.code.geometry.block));
        let place = cx.code.kernel.place(self.control.path.pc);
        let message = format!("{place}: block ({x},{y},{z}) thread ({i},{j},{k}) {what}");
        Box::new(Failure::new(FailureKind::Fault, message))
    }
}
