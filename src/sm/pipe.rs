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

/// The share of a pipe that one scheduler issues to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    server: Server,
    /// The first cycle in which it takes another instruction.
    pub free: Cycle,
    /// The cycles before `free` in which it could take none.
    closed_cycles: Cycle,
}

impl Part {
    /// The cycles before `now` in which it could take no instruction.
    #[inline]
    pub fn closed_before(&self, now: Cycle) -> Cycle {
        self.closed_cycles.wrapping_sub(self.free.saturating_sub(now))
    }

    #[inline]
    pub fn close_until(&mut self, now: Cycle, free: Cycle) {
        self.closed_cycles += free.saturating_sub(now + 1);
        self.free = free;
    }
}

#[derive(Component, Debug)]
pub struct Pipe {
    kind: PipeKind,
    parts: SmallVec<[Part; 4]>,
    busy: Ticks,
}

impl Pipe {
    pub(super) fn new(kind: PipeKind, config: &GpuConfig) -> Self {
        Self { kind, parts: smallvec![Part::default(); kind.parts(config) as usize], busy: 0 }
    }

    #[inline]
    pub(super) fn part(&mut self, scheduler: usize) -> &mut Part {
        let parts = &mut self.parts[..];
        &mut parts[scheduler.min(parts.len() - 1)]
    }

    #[inline]
    pub(super) fn occupy(&mut self, scheduler: usize, now: Cycle, duration: Ticks) {
        self.busy += duration;
        let part = self.part(scheduler);
        part.server.reserve(ticks_at(now), duration);
        part.close_until(now, cycle_of(part.server.free));
    }

    /// How long its average part has worked, if it does arithmetic.
    pub fn busy_ticks(&self) -> Option<(Unit, f64)> {
        let units = [Unit::Fp32, Unit::Int, Unit::Fp64, Unit::Sfu, Unit::Half, Unit::Scalar];
        Some((*units.get(self.kind as usize)?, self.busy as f64 / self.parts.len() as f64))
    }
}
