//! A warp's values as components. `exec` knows nothing of Bevy, so these wrap its parts.

use bevy_ecs::prelude::*;

use crate::engine::Part;
use crate::exec::{self, Control, LaneMask, Status, Way};
use crate::program::{Pc, Reg, RegFile};

/// A register of the lowered program, as its listing names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Register {
    /// `p0` and so on.
    Predicate(u32),
    /// `r0`: up to 32 bits.
    Narrow(u32),
    /// `rd0`: 64 bits.
    Wide(u32),
}

impl Register {
    /// `None` unless a program with this `storage` has it.
    pub(super) fn within(self, storage: [u32; 3]) -> Option<Reg> {
        let (file, index) = match self {
            Self::Predicate(index) => (RegFile::Pred, index),
            Self::Narrow(index) => (RegFile::Narrow, index),
            Self::Wide(index) => (RegFile::Wide, index),
        };
        (index < storage[file as usize]).then_some(Reg { file, index })
    }
}

/// A warp's registers. Values change at issue, or for an ordered access with its reply; its
/// `Scoreboard` says when the hardware has them.
#[derive(Component)]
#[repr(align(64))]
pub struct Registers(pub(crate) exec::Registers);

impl Registers {
    /// One lane's bits, extended with zeros; `None` if there is no such register or lane.
    pub fn value(&self, register: Register, lane: usize) -> Option<u64> {
        self.0.read(register.within(self.0.layout.storage)?, lane)
    }
}

impl Part for Registers {
    fn placeholder() -> Self {
        Self(exec::Registers::default())
    }
}

/// Where a warp's lanes are: its PC, its active mask, and the paths that wait.
#[derive(Component)]
pub struct Divergence(pub(crate) Control);

impl Divergence {
    /// The index in the lowered program of its next instruction.
    pub fn pc(&self) -> Pc {
        self.0.pc()
    }

    /// The lanes that run that instruction: none, once the warp has exited.
    pub fn active_lanes(&self) -> LaneMask {
        if self.0.status() == Status::Exited { 0 } else { self.0.lanes() }
    }

    /// The lanes that have not exited.
    pub fn live_lanes(&self) -> LaneMask {
        self.0.live_lanes()
    }

    /// Where its divergence model has set the other lanes aside.
    pub fn parked(&self) -> Vec<Way> {
        self.0.paths().parked()
    }
}

impl Part for Divergence {
    fn placeholder() -> Self {
        Self(Control::default())
    }
}
