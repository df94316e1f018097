//! Execution pipes. An instruction holds its pipe for its lanes over the pipe's lanes.

use bevy_ecs::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks, cycle_of, ticks_at};
use crate::stats::Unit;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[rustfmt::skip]
pub enum PipeKind { #[default] Fp32, Int, Fp64, Sfu, Half, Scalar, LoadStore, Branch }

impl PipeKind {
    pub const ALL: [Self; 8] = [
        Self::Fp32,
        Self::Int,
        Self::Fp64,
        Self::Sfu,
        Self::Half,
        Self::Scalar,
        Self::LoadStore,
        Self::Branch,
    ];

    /// How many parts an SM's pipe has: one for each scheduler, unless it has too few lanes.
    pub fn parts(self, config: &GpuConfig) -> u32 {
        let is_shared = self == Self::Fp64 && config.alu_fp64_lanes < config.schedulers();
        if is_shared { 1 } else { config.schedulers() }
    }
}

#[derive(Component, Debug)]
pub struct Pipe {
    kind: PipeKind,
    /// When each part is next free. Schedulers that share one take it in the order that they ask.
    parts: SmallVec<[Server; 4]>,
    busy: Ticks,
}

impl Pipe {
    pub(super) fn new(kind: PipeKind, config: &GpuConfig) -> Self {
        Self { kind, parts: smallvec![Server::default(); kind.parts(config) as usize], busy: 0 }
    }

    /// Takes an instruction. Gives the cycle in which it starts, and the first in which the same
    /// scheduler may send another.
    #[inline(always)]
    pub(super) fn occupy(
        &mut self,
        scheduler: usize,
        now: Cycle,
        duration: Ticks,
    ) -> (Cycle, Cycle) {
        self.busy += duration;
        let parts = &mut self.parts[..];
        let start = parts[scheduler.min(parts.len() - 1)].reserve(ticks_at(now), duration);
        (cycle_of(start), cycle_of(start + duration))
    }

    /// How long its average part has worked, if it does arithmetic.
    pub fn busy_ticks(&self) -> Option<(Unit, f64)> {
        let units = [Unit::Fp32, Unit::Int, Unit::Fp64, Unit::Sfu, Unit::Half, Unit::Scalar];
        Some((*units.get(self.kind as usize)?, self.busy as f64 / self.parts.len() as f64))
    }
}

/// A scheduler's way into a pipe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entrance {
    /// The first cycle in which it takes another instruction.
    pub opens: Cycle,
    /// The cycles before `opens` in which it could take none.
    closed_cycles: Cycle,
}

impl Entrance {
    /// The cycles before `cycle`, which is after its last instruction, in which it was closed.
    #[inline(always)]
    pub fn closed_before(&self, cycle: Cycle) -> Cycle {
        self.closed_cycles.wrapping_sub(self.opens.saturating_sub(cycle))
    }

    #[inline(always)]
    pub fn close_until(&mut self, now: Cycle, opens: Cycle) {
        self.closed_cycles += opens.saturating_sub(now + 1);
        self.opens = opens;
    }
}

/// Something that all schedulers find open or closed, and for how long it has been closed in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    closed_since: Option<Cycle>,
    closed_cycles: Cycle,
}

impl Gate {
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed_since.is_some()
    }

    #[inline]
    pub fn closed_before(&self, now: Cycle) -> Cycle {
        self.closed_cycles + self.closed_since.map_or(0, |since| now - since)
    }

    #[inline]
    pub fn set(&mut self, closed: bool, now: Cycle) {
        *self =
            Self { closed_cycles: self.closed_before(now), closed_since: closed.then_some(now) };
    }
}
