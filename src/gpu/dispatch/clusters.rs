//! Keeps the free block slots of each GPC until they are enough for a cluster.

use std::sync::Arc;

use crate::exec::Code;
use crate::gpu::clusters::{gpc_of, gpcs};
use crate::sm::{Home, KernelLaunch};

pub struct ClusterSlots {
    /// By GPC, each slot's SM and its number there.
    free: Vec<Vec<(u32, u32)>>,
    started: u64,
}

impl ClusterSlots {
    /// `None` unless the launch has clusters of several blocks.
    pub fn of(code: &Code) -> Option<Self> {
        let slots = || Self { free: vec![Vec::new(); gpcs(&code.config) as usize], started: 0 };
        (code.geometry.blocks_per_cluster() > 1).then(slots)
    }

    /// Gives the blocks of the next cluster, by rank, if this slot is the last that it needs.
    pub fn offer(&mut self, sm: u32, slot: u32, launch: &KernelLaunch) -> Option<Arc<[Home]>> {
        let code = &launch.code;
        let free = &mut self.free[gpc_of(sm, &code.config)];
        free.push((sm, slot));
        if free.len() < code.geometry.blocks_per_cluster() as usize {
            return None;
        }
        let cluster = launch.number_in_grid(self.started);
        self.started += 1;
        let home =
            |((sm, slot), rank)| Home { block: code.geometry.block_of(cluster, rank), sm, slot };
        Some(free.drain(..).zip(0..).map(home).collect())
    }
}
