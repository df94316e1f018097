//! The contract of a divergence model: which lanes of a warp run next, and where.

use super::LaneMask;
use crate::program::{Function, Pc, Program};

/// Lanes that go to one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Way {
    /// Their next instruction.
    pub pc: Pc,
    /// The lanes.
    pub lanes: LaneMask,
}

impl Way {
    /// `lanes` at `pc`.
    pub fn new(pc: Pc, lanes: LaneMask) -> Self {
        Self { pc, lanes }
    }
}

/// The lanes that run now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Path {
    /// The next instruction.
    pub pc: Pc,
    /// The active lanes. With none, instructions issue and change nothing.
    pub lanes: LaneMask,
    /// Running straight on to this instruction calls [`WarpPaths::reach`].
    pub until: Option<Pc>,
}

impl Path {
    /// `lanes` running from `pc`, to be reported when they get to `until`.
    pub fn new(pc: Pc, lanes: LaneMask, until: Option<Pc>) -> Self {
        Self { pc, lanes, until }
    }
}

/// Why the running path would give way to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pause {
    /// It waits for other lanes at a barrier or a warp-wide instruction, and must not run again
    /// before [`WarpPaths::unblock`].
    Blocked,
    /// It loops without progress, so other lanes must get a turn, even those waiting to rejoin.
    Spinning,
    /// It waits for memory.
    Stalled,
}

/// A way of handling branches, chosen by `gpu.divergence`.
pub trait DivergenceModel: Send + Sync {
    /// Changes a function after lowering, without changing its values: reorders its blocks, or
    /// adds the mechanism's own instructions. The first function of a kernel is the kernel.
    fn compile(&self, _function: &mut Function, _is_kernel: bool) {}

    /// The state of one warp, which is duplicated for each.
    fn paths(&self, program: &Program) -> Box<dyn WarpPaths>;
}

/// Where the lanes of one warp are. Each method but the last few reports what the running path
/// did, and is followed by [`Self::next_path`]. Every lane must go exactly where it is sent, and
/// stay in some path until it exits.
pub trait WarpPaths: Send + Sync {
    /// A new warp starts with `lanes` at instruction 0.
    fn start(&mut self, lanes: LaneMask);

    /// The path has run straight on to `pc`.
    fn reach(&mut self, pc: Pc);

    /// The branch at `pc` sends the path's lanes these ways, none of them empty. They are sure to
    /// meet again at `rejoin`; with `None`, only by leaving the function.
    fn branch(&mut self, pc: Pc, ways: &[Way], rejoin: Option<Pc>);

    /// Some or all lanes enter functions. They and the rest go on at `next`.
    fn call(&mut self, ways: &[Way], next: Pc);

    /// `lanes` return from the function; the rest of the path goes on at `next`.
    fn leave(&mut self, lanes: LaneMask, next: Pc);

    /// `lanes` end; the rest of the path goes on at `next`.
    fn exit(&mut self, lanes: LaneMask, next: Pc);

    /// What runs now; `None` when every lane has exited or is blocked.
    fn next_path(&mut self) -> Option<Path>;

    /// The lanes that are not running, and where they will go on.
    fn parked(&self) -> Vec<Way>;

    /// A copy of this state.
    fn duplicate(&self) -> Box<dyn WarpPaths>;

    /// Whether taking up a path that was set aside costs `gpu.branch.switch_latency`, as it does when
    /// each path has a program counter of its own.
    fn pays_for_switches(&self) -> bool {
        false
    }

    /// Whether one path can run while another waits. Only then are [`Self::pause`] and
    /// [`Self::unblock`] called; otherwise a path stands for its whole warp at a barrier.
    fn paths_take_turns(&self) -> bool {
        false
    }

    /// The path gives way, to go on later at `pc`.
    fn pause(&mut self, _pc: Pc, _why: Pause) {}

    /// The blocked paths that hold `lanes` may run again.
    fn unblock(&mut self, _lanes: LaneMask) {}
}
