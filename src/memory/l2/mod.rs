//! The sliced, write-back L2. When it is split, each line has a home half, next to its DRAM
//! channel, where writes and atomics go; the other half keeps copies of what its SMs read.

mod look_up;
mod outstanding;

use bevy_ecs::prelude::*;
use bytemuck::Zeroable;

pub(super) use look_up::look_up_l2;
pub(super) use outstanding::{Outstanding, reply_from_l2};

use super::{LINE_BYTES, Lru, Remade, ReplacementPolicy, Tags};
use crate::config::GpuConfig;
use crate::engine::{Part, Server, Ticks};

#[derive(Clone, Copy, Debug, Zeroable)]
struct Line {
    /// When the sectors last asked for arrive.
    ready: Ticks,
    /// A bit for each word written. A sector that is wholly written needs no read from DRAM.
    written: u32,
    valid: u8,
    dirty: u8,
}

/// One way of one set of one slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Frame {
    slice: usize,
    index: usize,
}

/// What a slice has done in a launch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SliceCounters {
    pub busy: Ticks,
    pub read_sectors: u64,
    pub written_sectors: u64,
    pub missed_sectors: u64,
}

/// A slice of L2, part of the memory system. Its lines carry over from launch to launch.
#[derive(Component)]
pub struct L2Slice {
    tags: Tags,
    /// By frame.
    lines: Vec<Line>,
    server: Server,
    pub(super) counters: SliceCounters,
    pub(super) dirty_sectors: u64,
    number: u32,
}

impl L2Slice {
    /// Its number. When L2 is split, the first half has the lower ones.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The lines that it holds, or has asked for.
    pub fn lines(&self) -> impl Iterator<Item = u64> + '_ {
        self.tags.lines()
    }

    /// The sectors that SMs have asked it for in this launch, by loads and atomics.
    pub fn read_sectors(&self) -> u64 {
        self.counters.read_sectors
    }

    /// The sectors that SMs have stored to it in this launch.
    pub fn written_sectors(&self) -> u64 {
        self.counters.written_sectors
    }

    /// The sectors that loads and atomics have made it read from DRAM in this launch.
    pub fn missed_sectors(&self) -> u64 {
        self.counters.missed_sectors
    }

    /// How long it has worked in this launch.
    pub fn busy_cycles(&self) -> f64 {
        self.counters.busy.as_cycles()
    }

    pub(super) fn new(number: u32, policy: Box<dyn ReplacementPolicy>) -> Self {
        Self {
            tags: Tags::new(policy),
            lines: Vec::new(),
            server: Server::default(),
            counters: SliceCounters::default(),
            dirty_sectors: 0,
            number,
        }
    }

    pub(super) fn empty(&mut self, config: &GpuConfig) {
        self.tags.empty(config.l2_kib * (1024 / LINE_BYTES) / config.l2_slices, config.l2_ways);
        self.lines = Vec::new();
        self.dirty_sectors = 0;
        self.server = Server::default();
    }
}

impl Part for L2Slice {
    fn placeholder() -> Self {
        Self::new(0, Remade::by(Lru::default))
    }
}
