//! What reaches memory apart from its thread: asynchronous copies, and the tensor cores' operands.

use std::collections::VecDeque;
use std::ops::Range;

use super::knowledge::{Knowledge, MbarrierId, Source, Time};
use super::memory::Access;
use super::order::Party;
use super::record::{Agent, Kind};
use super::runs::Run;
use super::{Map, Step, Watch};
use crate::arith::dot::LINE_BYTES as ROW_BYTES;
use crate::exec::bulk::swizzled_chunks;
use crate::exec::matrix::naming_lanes;
use crate::exec::message::Content;
use crate::exec::{
    BlockValues, ClusterValues, Device, LaneMask, Message, Outgoing, Transfer, lanes_of,
};
use crate::program::{BulkOp, MatrixOp, Op, Pointer, Route, Rows, Space};

/// More groups than a wait can leave pending on any GPU.
const MOST_GROUPS: usize = 256;

/// The latest commits of each source of asynchronous work, the oldest first.
#[derive(Default)]
pub struct Groups(Map<Source, VecDeque<(LaneMask, Time)>>);

impl Groups {
    fn commit(&mut self, source: Source, lanes: LaneMask, now: Time) {
        let commits = self.0.entry(source).or_default();
        if commits.len() == MOST_GROUPS {
            commits.pop_front();
        }
        commits.push_back((lanes, now));
    }

    /// For each set of `lanes` that has committed alike, when it committed the last group that is done.
    fn wait(&self, source: Source, lanes: LaneMask, pending: u32) -> Vec<(LaneMask, Time)> {
        let mut skipped = [0; LaneMask::BITS as usize];
        let (mut left, mut done) = (lanes, Vec::new());
        let commits = self.0.get(&source).into_iter().flatten().rev();
        for &(committed, time) in commits {
            let mut found = 0;
            for lane in lanes_of(committed & left) {
                found |= LaneMask::from(skipped[lane] == pending) << lane;
                skipped[lane] += 1;
            }
            done.extend((found != 0).then_some((found, time)));
            left &= !found;
            if left == 0 {
                break;
            }
        }
        done
    }
}

impl Watch<'_, '_> {
    pub(super) fn copy_async(&mut self, step: &Step<'_>) {
        let (&Op::CopyAsync { bytes, to_offset, from_offset, .. }, &[to, from, length, ..]) =
            (&step.operation.op, &step.operation.inputs[..])
        else {
            return;
        };
        let bytes = u32::from(bytes);
        let targets =
            step.addresses(Pointer { space: Space::Shared, offset: to_offset }, to, bytes);
        let sources =
            step.addresses(Pointer { space: Space::Global, offset: from_offset }, from, 1);
        let (Some(targets), Some(sources)) = (targets, sources) else { return };
        let (targets, sources) = (targets.as_flattened(), sources.as_flattened());
        let wanted = |lane| step.warp.bytes_to_copy(length, bytes as usize, lane);

        let read = step.access(Kind::Read, Agent::Thread);
        let read = Access { takes_value: true, ..read };
        let is_whole = |&lane: &usize| {
            wanted(lane) == bytes as usize && sources[lane].is_multiple_of(bytes.into())
        };
        let whole = lanes_of(step.by.lanes).filter(is_whole).map(|lane| 1 << lane).sum();
        Run::of_lanes(sources, whole, bytes).for_each(|run| self.touch_global(&read, run));

        let copied = |lane: usize| {
            let mut copied = [0; 16];
            let source = step.held(Space::Global, sources[lane], wanted(lane) as u32);
            copied.iter_mut().zip(source.unwrap_or_default()).for_each(|(to, from)| *to = *from);
            copied
        };
        let repeats = |lane: usize, fellow: Option<usize>| match fellow {
            Some(fellow) => copied(lane) == copied(fellow),
            None => {
                step.held(Space::Shared, targets[lane], bytes)
                    == Some(&copied(lane)[..bytes as usize])
            }
        };
        let write = Access { repeats: &repeats, ..step.access(Kind::Write, Agent::Copy) };
        self.touch_rows(step, &write, Space::Shared, Run::of_lanes(targets, step.by.lanes, bytes));
    }

    /// Of an instruction that only reaches shared memory.
    fn touch_rows(
        &mut self,
        step: &Step<'_>,
        access: &Access<'_>,
        space: Space,
        runs: impl Iterator<Item = Run>,
    ) {
        let aim = self.search.aims[step.pc as usize];
        for run in runs {
            if let Some((Space::Shared, rank, run)) = self.place(step.by, space, run) {
                self.check_shared_bounds(step, aim, run);
                self.touch_shared(access, rank, run);
            }
        }
    }

    /// A commit of copies, or a wait for them.
    pub(super) fn group_copies(&mut self, by: Party, op: &Op) {
        let (source, commits, pending) = match op {
            Op::AsyncCommit => (Source::Copies(by.warp), true, None),
            &Op::AsyncWait { pending, commit } => (Source::Copies(by.warp), commit, Some(pending)),
            Op::Bulk(op) => match **op {
                BulkOp::Commit => (Source::BulkStores(by.warp), true, None),
                BulkOp::Wait { pending, .. } => (Source::BulkStores(by.warp), false, Some(pending)),
                _ => return,
            },
            _ => return,
        };
        let groups = &mut self.cluster.groups;
        if commits {
            groups.commit(source, by.lanes, self.search.now);
        }
        let Some(pending) = pending else { return };
        for (lanes, time) in groups.wait(source, by.lanes, pending) {
            self.cluster.order.finish_own(Party { lanes, ..by }, source, time);
        }
    }

    /// All the lanes of a warp run these together.
    pub(super) fn use_tensor_core(&mut self, step: &Step<'_>, op: &MatrixOp) {
        let waits = step.warp.control.waits.iter().filter(|wait| wait.pc == step.pc);
        let together =
            Party { lanes: waits.fold(step.by.lanes, |all, wait| all | wait.lanes), ..step.by };
        self.cluster.order.meet_in_warp(together, self.search.now);
        let products = Source::Products(self.cluster.order.warpgroup(step.by.warp));
        match op {
            MatrixOp::Load(rows) => self.move_rows(step, rows, Kind::Read),
            MatrixOp::Store(rows) => self.move_rows(step, rows, Kind::Write),
            MatrixOp::Multiply(multiply) if multiply.is_asynchronous() => {
                let read = Access { takes_value: true, ..step.access(Kind::Read, Agent::Product) };
                let lane = step.by.lanes.trailing_zeros() as usize;
                let mut rows =
                    step.warp.described_rows(step.operation, multiply, lane, self.search.code);
                rows.sort_unstable();
                let spans = rows.chunk_by(|a, b| a + ROW_BYTES as u64 >= *b);
                let spans = spans.map(|rows| rows[0]..rows[rows.len() - 1] + ROW_BYTES as u64);
                for run in spans.flat_map(|span| Run::of_range(span, lane)) {
                    if let Some((_, rank, run)) = self.place(step.by, Space::Shared, run) {
                        self.touch_shared(&read, rank, run);
                    }
                }
            }
            &MatrixOp::Wait { pending } => {
                for (_, time) in
                    self.cluster.groups.wait(Source::Products(step.by.warp), LaneMask::MAX, pending)
                {
                    self.cluster
                        .order
                        .learn(step.by, &Knowledge::of(products, LaneMask::MAX, time));
                }
            }
            _ => {}
        }
    }

    fn move_rows(&mut self, step: &Step<'_>, rows: &Rows, kind: Kind) {
        let naming = (0..2).flat_map(|group| naming_lanes(rows, group));
        let lanes = step.by.lanes & naming.map(|lane| 1 << lane).sum::<LaneMask>();
        if lanes == 0 {
            return;
        }
        let step = &Step { by: Party { lanes, ..step.by }, ..*step };
        let Some(addresses) = step.addresses(rows.at, step.operation.inputs[0], ROW_BYTES as u32)
        else {
            return;
        };
        let access = Access { takes_value: kind == Kind::Read, ..step.access(kind, Agent::Thread) };
        let runs = Run::of_lanes(addresses.as_flattened(), lanes, ROW_BYTES as u32);
        self.touch_rows(step, &access, rows.at.space, runs);
    }

    /// Sees to what the last instruction of the block with this rank has left for
    /// [`ClusterValues::pass_on`].
    pub fn pass_on(&mut self, cluster: &mut ClusterValues, rank: usize, device: &Device) {
        self.search.now += 1;
        let block = &mut cluster.0[rank];
        if !block.state.released.is_empty() {
            self.commit_products(rank as u32, block);
            self.release(rank as u32, block);
        }
        for outgoing in &cluster.0[rank].state.outbox {
            match outgoing {
                Outgoing::Now(message) => {
                    self.deliver(self.cluster.sender, message, cluster, device)
                }
                Outgoing::Transfer(transfer) => self.transfer(transfer, cluster, device),
                Outgoing::AfterCopies(_) => {}
            }
        }
    }

    /// A warpgroup leaves a commit together, so its group then has the products of all its warps.
    fn commit_products(&mut self, rank: u32, block: &BlockValues) {
        let released = block.state.released.iter();
        for release in released.filter(|release| release.is_for_products && release.group == 0) {
            let party = self.cluster.order.party(rank, release.warp, LaneMask::MAX);
            self.cluster.groups.commit(Source::Products(party.warp), party.lanes, self.search.now);
        }
    }

    fn transfer(&mut self, transfer: &Transfer, cluster: &ClusterValues, device: &Device) {
        let by = Party { lanes: 1 << transfer.lane, ..self.cluster.sender };
        let access = |kind, agent| Access::new(by, transfer.pc, (kind, agent), device);
        let in_global = match (transfer.route, transfer.reduces) {
            (Route::Prefetch, _) => return,
            (Route::Store, None) => access(Kind::Write, Agent::Thread),
            (Route::Store, Some(_)) => access(Kind::AtomicWrite, Agent::Thread),
            _ => access(Kind::Read, Agent::Thread),
        };
        for run in transfer.global_rows().flat_map(|row| Run::of_range(row, transfer.lane)) {
            self.touch_global(&in_global, run);
        }
        if let Some(offset) = transfer.shared_source {
            let agent =
                if transfer.route == Route::Store { Agent::BulkStore } else { Agent::Thread };
            let bytes = u64::from(offset)..u64::from(offset) + transfer.bytes;
            self.touch_range(&access(Kind::Read, agent), by.rank, bytes);
        }
        transfer.messages.iter().for_each(|message| self.deliver(by, message, cluster, device));
    }

    fn deliver(&mut self, by: Party, message: &Message, cluster: &ClusterValues, device: &Device) {
        let block = &cluster.0[message.to as usize].state;
        match &message.content {
            &Content::Signal { barrier, .. } => self.arrive_at_mbarrier(by, block, barrier),
            Content::Data(delivery) => {
                self.arrive_at_mbarrier(by, block, delivery.barrier);
                let kind =
                    if delivery.reduction.is_some() { Kind::AtomicWrite } else { Kind::Write };
                let agent = Agent::CountedBy(MbarrierId::new(message.to, delivery.barrier));
                let access = Access::new(by, message.pc, (kind, agent), device);
                let chunks =
                    swizzled_chunks(delivery.offset, delivery.bytes.len(), delivery.swizzle_bytes);
                let mut chunks: Vec<_> =
                    chunks.map(|(at, chunk)| at..at + chunk.len() as u64).collect();
                chunks.sort_unstable_by_key(|chunk| chunk.start);
                for chunks in chunks.chunk_by(|a, b| a.end == b.start) {
                    self.touch_range(
                        &access,
                        message.to,
                        chunks[0].start..chunks[chunks.len() - 1].end,
                    );
                }
            }
            _ => {}
        }
    }

    fn touch_range(&mut self, access: &Access<'_>, rank: u32, bytes: Range<u64>) {
        for run in Run::of_range(bytes, access.by.lanes.trailing_zeros() as usize) {
            self.touch_shared(access, rank, run);
        }
    }
}
