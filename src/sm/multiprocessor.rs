//! An SM's own state: the blocks that it holds, and those on their way.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::icache::InstructionCache;
use crate::engine::{Cycle, NEVER, Server};

/// A block on its way to an SM.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub cycle: Cycle,
    pub slot: u32,
    /// Its number in the grid.
    pub block: u64,
    pub launch: Entity,
}

/// A streaming multiprocessor. Its schedulers, pipes, block slots and warp slots are its `Parts`.
#[derive(Component)]
pub struct Sm {
    pub(super) number: u32,
    pub(super) resident_blocks: u32,
    /// In order of time.
    pub(crate) arrivals: VecDeque<Arrival>,
    pub(super) warp_starter: Server,
    /// Counts the warps that come to any of its blocks' barriers.
    pub(super) barrier_unit: Server,
    /// Made when a kernel first needs it.
    pub(super) icache: Option<Box<InstructionCache>>,
    /// The cycles up to here have been counted as active or idle.
    pub(super) counted_until: Cycle,
}

impl Sm {
    pub(super) fn new(number: u32) -> Self {
        Self {
            number,
            resident_blocks: 0,
            arrivals: VecDeque::new(),
            warp_starter: Server::default(),
            barrier_unit: Server::default(),
            icache: None,
            counted_until: 0,
        }
    }

    /// Its number, which `%smid` reads.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The blocks that have started on it and not yet ended.
    pub fn resident_blocks(&self) -> u32 {
        self.resident_blocks
    }

    #[inline]
    pub(super) fn next_arrival(&self) -> Cycle {
        self.arrivals.front().map_or(NEVER, |arrival| arrival.cycle)
    }
}
