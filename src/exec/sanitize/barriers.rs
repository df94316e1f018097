//! The order that the barriers of warps, blocks and clusters give.

use super::knowledge::Knowledge;
use super::order::Party;
use super::{Map, Step, Watch};
use crate::exec::block::BARRIERS;
use crate::exec::registers::lanes_of_group;
use crate::exec::{BlockValues, LaneMask, WarpState, lanes_of};
use crate::program::{BarrierKind, Collective, Op};

#[derive(Default)]
pub struct Barriers {
    /// By rank and number, the past of the threads that have arrived and not waited.
    arrivals: Map<(u32, u32), Knowledge>,
    /// The past of the threads that came to the even and the odd phases of the cluster's barrier.
    cluster_phases: [Knowledge; 2],
    /// By warp.
    at_cluster: Map<u32, AtCluster>,
}

#[derive(Default)]
struct AtCluster {
    /// The lanes whose last arrival was in an even phase.
    is_even: LaneMask,
    /// The lanes that wait there, or did so last.
    waiting: LaneMask,
}

impl Watch<'_, '_> {
    /// At a barrier, a warp-wide instruction or an exit.
    pub(super) fn arrive(&mut self, step: &Step<'_>) {
        let by = step.by;
        let barriers = &mut self.cluster.barriers;
        match step.operation.op {
            Op::Collective(Collective::Sync) => self.sync_warp(step),
            Op::Barrier(BarrierKind::Arrive) => {
                let lane = by.lanes.trailing_zeros() as usize;
                let number = step.warp.registers.get(step.operation.inputs[0], lane) as u32;
                let past = self.cluster.order.past_of(by, self.search.now);
                barriers.arrivals.entry((by.rank, number)).or_default().join(&past);
            }
            Op::Barrier(BarrierKind::ClusterArrive) => self.arrive_at_cluster(by),
            Op::Exit if self.cluster.shared.len() > 1 => self.arrive_at_cluster(by),
            Op::Barrier(BarrierKind::ClusterWait) => {
                barriers.at_cluster.entry(by.warp).or_default().waiting |= by.lanes;
            }
            _ => {}
        }
    }

    /// Lanes that wait do nothing meanwhile, so those that come last order them all.
    fn sync_warp(&mut self, step: &Step<'_>) {
        let control = &*step.warp.control;
        let is_here = |op: &Op| matches!(op, Op::Collective(Collective::Sync));
        let waits =
            control.waits.iter().filter(|wait| is_here(&wait.operation(self.search.code).op));
        let present = waits.fold(step.by.lanes | !control.live, |all, wait| all | wait.lanes);
        let mut left = step.by.lanes;
        while let Some(lane) = lanes_of(left).next() {
            let lanes = step.warp.named_members(step.operation, lane) & present;
            self.cluster.order.meet_in_warp(Party { lanes, ..step.by }, self.search.now);
            left &= !lanes;
        }
    }

    fn arrive_at_cluster(&mut self, by: Party) {
        let Barriers { cluster_phases, at_cluster, .. } = &mut self.cluster.barriers;
        let own = at_cluster.entry(by.warp).or_default();
        own.is_even ^= by.lanes;
        for (phase, lanes) in cluster_phases.iter_mut().zip([own.is_even, !own.is_even]) {
            if by.lanes & lanes != 0 {
                let party = Party { lanes: by.lanes & lanes, ..by };
                phase.join(&self.cluster.order.past_of(party, self.search.now));
            }
        }
    }

    /// Lanes that run again after a wait there have seen its phase end.
    #[inline]
    pub(super) fn leave_cluster_barrier(&mut self, by: Party) {
        let Barriers { cluster_phases, at_cluster, .. } = &mut self.cluster.barriers;
        let Some(own) = at_cluster.get_mut(&by.warp).filter(|own| own.waiting & by.lanes != 0)
        else {
            return;
        };
        let left = own.waiting & by.lanes;
        own.waiting &= !left;
        for (phase, lanes) in cluster_phases.iter().zip([own.is_even, !own.is_even]) {
            self.cluster.order.learn(Party { lanes: left & lanes, ..by }, phase);
        }
    }

    /// Orders the threads that the numbered barriers of a block are about to let go.
    pub(super) fn release(&mut self, rank: u32, block: &mut BlockValues) {
        let (code, order) = (self.search.code, &mut self.cluster.order);
        let mut leaving: Vec<(u32, Party)> = Vec::new();
        for release in &block.state.released {
            let warp: WarpState<'_> = block.warps[release.warp as usize].state();
            let group = lanes_of_group(release.group);
            let wait = warp.control.waits.iter().find(|wait| wait.lanes & group != 0);
            let barrier = wait.and_then(|&wait| warp.barrier_of(wait, code));
            match barrier.filter(|&(_, number, _)| (number as usize) < BARRIERS) {
                Some((_, number, 0))
                    if !self.cluster.barriers.arrivals.contains_key(&(rank, number)) =>
                {
                    return order.meet_in_block(rank, self.search.now);
                }
                Some((_, number, _)) => {
                    leaving.push((number, order.party(rank, release.warp, group)))
                }
                None => {}
            }
        }
        let parties = code.geometry.threads_per_block().div_ceil(code.party_size()) as usize;
        leaving.sort_by_key(|&(number, _)| number);
        for leaving in leaving.chunk_by(|a, b| a.0 == b.0) {
            let arrivals = self.cluster.barriers.arrivals.remove(&(rank, leaving[0].0));
            if leaving.len() == parties {
                return order.meet_in_block(rank, self.search.now);
            }
            let mut past = arrivals.unwrap_or_default();
            leaving
                .iter()
                .for_each(|&(_, party)| past.join(&order.past_of(party, self.search.now)));
            leaving.iter().for_each(|&(_, party)| order.learn(party, &past));
        }
    }
}
