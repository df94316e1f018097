//! A warp's values, and the execution of one instruction under its mask.

use super::call::Thread;
use super::code::{Action, Operation, coordinates};
use super::flow::SpinWatch;
use super::registers::{GROUP, Registers, Row};
use super::sync::Wait;
use super::{
    BlockState, Code, Device, Failure, FailureKind, LaneMask, Path, Touched, WarpPaths, lanes_of,
};
use crate::program::{Op, Pc};

/// Failures are rare, and boxing them keeps every step's result small.
pub(super) type Outcome<T = ()> = Result<T, Box<Failure>>;

/// Everything outside the warp that an instruction can read or change.
pub struct Context<'a> {
    pub code: &'a Code,
    pub device: &'a mut Device,
    pub block: &'a mut BlockState,
    /// Filled in by an instruction whose effect is [`Effect::Memory`].
    pub touched: &'a mut Touched,
    /// What `%clock` reads.
    pub cycle: u64,
}

/// What an instruction did that bears on its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A word for the tag keeps it from being written in bytes and read back whole, which stalls.
#[repr(u64)]
pub enum Effect {
    Plain,
    Memory,
    /// A branch or an exit. `spinning`: a loop that waits for another thread went round again.
    Branch {
        conditional: bool,
        diverged: bool,
        spinning: bool,
    },
    Sleep {
        nanoseconds: u32,
    },
    Printed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Until its block releases it.
    AtBarrier,
    Exited,
}

pub struct WarpState {
    pub(super) path: Path,
    pub(super) status: Status,
    pub(super) registers: Registers,
    pub(super) paths: Box<dyn WarpPaths>,
    pub(super) paths_take_turns: bool,
    /// Its number in the block.
    pub(super) number: u32,
    /// The lanes that have not exited.
    pub(super) live: LaneMask,
    /// Unless paths take turns, the lanes that the last barrier and warp-wide instruction did without.
    pub(super) missed_barrier: LaneMask,
    pub(super) missed_collective: LaneMask,
    /// Whether its paths came to their barriers one by one, and so are blocked in the model.
    pub(super) is_split: bool,
    pub(super) waits: Vec<Wait>,
    /// Stacks, made when first used.
    pub(super) threads: Vec<Thread>,
    pub(super) spin: SpinWatch,
}

impl Clone for WarpState {
    fn clone(&self) -> Self {
        Self {
            registers: self.registers.clone(),
            paths: self.paths.duplicate(),
            waits: self.waits.clone(),
            threads: self.threads.clone(),
            ..*self
        }
    }
}

impl WarpState {
    /// Warp `number` of a block, yet to be started.
    pub fn new(code: &Code, number: u32) -> Self {
        Self {
            path: Path::new(0, 0, None),
            status: Status::Exited,
            registers: Registers::default(),
            paths: code.kernel.paths.duplicate(),
            paths_take_turns: code.kernel.paths.paths_take_turns(),
            number,
            live: 0,
            missed_barrier: 0,
            missed_collective: 0,
            is_split: false,
            waits: Vec::new(),
            threads: Vec::new(),
            spin: SpinWatch::default(),
        }
    }

    pub fn start(&mut self, code: &Code) {
        let threads = code.geometry.threads_per_block() - self.first_thread(code);
        self.live = LaneMask::MAX >> (LaneMask::BITS - threads.min(code.config.warp_size));
        (self.missed_barrier, self.missed_collective) = (0, 0);
        self.status = Status::Running;
        self.registers.reset(&code.layout);
        self.threads.clear();
        self.spin = SpinWatch::default();
        self.paths.start(self.live);
        self.path = self.paths.next_path().unwrap_or(Path::new(0, self.live, None));
    }

    pub fn pc(&self) -> Pc {
        self.path.pc
    }

    pub fn lanes(&self) -> LaneMask {
        self.path.lanes
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// What it keeps on the heap, for a caller that wants it in the host's cache.
    pub fn storage(&self) -> (&[Row], &[LaneMask], &dyn WarpPaths) {
        (&self.registers.rows, &self.registers.preds, &*self.paths)
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub(super) fn first_thread(&self, code: &Code) -> u32 {
        self.number * code.config.warp_size
    }

    /// The active lanes for which the next instruction's guard holds.
    #[inline]
    pub fn guarded_lanes(&self, code: &Code) -> LaneMask {
        match code.insts[self.path.pc as usize].guard {
            Some((pred, flip)) => self.path.lanes & (self.registers.preds[pred as usize] ^ flip),
            None => self.path.lanes,
        }
    }

    /// Executes the next instruction. Afterwards the caller resumes `cx.block.released`.
    #[inline(always)]
    pub fn step(&mut self, cx: &mut Context<'_>) -> Outcome<Effect> {
        let lanes = self.guarded_lanes(cx.code);
        match &cx.code.insts[self.path.pc as usize].action {
            Action::Arithmetic(op) => op.execute(&mut self.registers, &cx.code.constants, lanes),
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
        match &code.insts[self.path.pc as usize].action {
            _ if Some(self.path.pc + 1) == self.path.until => return false,
            Action::Arithmetic(op) if lanes != 0 => {
                op.execute(&mut self.registers, &code.constants, lanes)
            }
            Action::Other(other)
                if lanes != 0 || !matches!(other.op, Op::Load(_) | Op::Store(_)) =>
            {
                return false;
            }
            _ => {}
        }
        self.path.pc += 1;
        true
    }

    /// Runs the unguarded arithmetic that comes next, as [`Self::step_arithmetic`] would, and says how
    /// many instructions that was.
    #[inline(always)]
    pub fn run_arithmetic(&mut self, code: &Code) -> u32 {
        let Path { pc: first, lanes, until } = self.path;
        let end = until
            .filter(|&until| until > first)
            .map_or(code.insts.len(), |until| until as usize - 1);
        for inst in &code.insts[first as usize..end] {
            match (&inst.action, inst.guard) {
                (Action::Arithmetic(op), None) => {
                    op.execute(&mut self.registers, &code.constants, lanes)
                }
                (Action::Nothing, _) => {}
                _ => break,
            }
            self.path.pc += 1;
        }
        self.path.pc - first
    }

    fn perform(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let mut effect = Effect::Plain;
        match &operation.op {
            Op::Branch { target, .. } => return self.branch(operation, target.0, lanes, cx),
            Op::BranchIndexed(targets) => {
                return self.branch_indexed(operation, targets, lanes, cx);
            }
            Op::Exit => return self.exit(lanes, cx),
            Op::Return => return self.leave_function(lanes, cx),
            _ if lanes == 0 => {}
            Op::Call(call) => return self.call(operation, call, lanes, cx),
            Op::Barrier(_) | Op::Collective(_) => return self.meet(operation, lanes, cx),
            Op::Load(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::Prefetch(_)
            | Op::CopyAsync { .. } => {
                self.access(operation, lanes, cx)?;
                effect = Effect::Memory;
            }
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
                self.spin.polled(0);
                effect = Effect::Sleep { nanoseconds };
            }
            Op::Trap => {
                return Err(self.fault(cx, lanes.trailing_zeros() as usize, "executed `trap`"));
            }
            // Values change at issue and in order, so these only take time.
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
        self.path.pc += 1;
        if Some(self.path.pc) == self.path.until {
            self.paths.reach(self.path.pc);
            return self.follow(cx);
        }
        Ok(())
    }

    /// Takes up the path that the divergence model has chosen.
    pub(super) fn follow(&mut self, cx: &mut Context<'_>) -> Outcome {
        match self.paths.next_path() {
            Some(path) if self.live != 0 => self.path = path,
            _ if self.live == 0 => self.status = Status::Exited,
            _ if self.waits.iter().any(|wait| wait.has_arrived) => self.status = Status::AtBarrier,
            _ => return Err(self.deadlock(cx, &self.describe_waits(cx.code, cx.block))),
        }
        Ok(())
    }

    /// A fault of one thread at the current instruction. `what` follows the thread's name.
    #[cold]
    pub(super) fn fault(&self, cx: &Context<'_>, lane: usize, what: &str) -> Box<Failure> {
        let thread = u64::from(self.first_thread(cx.code)) + lane as u64;
        let ([x, y, z], [i, j, k]) = (cx.block.index, coordinates(thread, cx.code.geometry.block));
        let place = cx.code.kernel.place(self.path.pc);
        let message = format!("{place}: block ({x},{y},{z}) thread ({i},{j},{k}) {what}");
        Box::new(Failure::new(FailureKind::Fault, message))
    }
}
