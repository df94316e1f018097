//! Checks one run of an access against the shadow of its line, and leaves it there.

use super::Watch;
use super::findings::{Culprit, Spot};
use super::history::Judge;
use super::order::{Party, Unordered};
use super::record::{Agent, Kind, Record};
use super::runs::{Run, alike, byte_mask};
use super::taint::{Loaded, Owner};
use crate::exec::access::resolve;
use crate::exec::cluster::split_address;
use crate::exec::{Device, lanes_of};
use crate::program::{Op, Pc, Space};

/// What the runs of an instruction have in common.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub by: Party,
    pub pc: Pc,
    pub kind: Kind,
    pub agent: Agent,
    /// Whether to ask if what it reads is defined.
    pub takes_value: bool,
    /// See [`Judge::repeats`].
    pub repeats: &'a dyn Fn(usize, Option<usize>) -> bool,
    pub device: &'a Device,
}

impl<'a> Access<'a> {
    pub fn new(by: Party, pc: Pc, (kind, agent): (Kind, Agent), device: &'a Device) -> Self {
        Self { by, pc, kind, agent, takes_value: false, repeats: &|_, _| false, device }
    }
}

/// The first byte that the first lane of a race has in common with the earlier access.
fn first_byte(new: &Record, old: &Record, race: Unordered) -> u8 {
    let own = new.span.bytes_of(race.lanes.trailing_zeros() as usize);
    own.start.max(old.span.bytes_of(race.other_lane).start)
}

impl Watch<'_, '_> {
    /// The space of a run, the rank of its block, and its address there; `None` if it must fault.
    #[inline]
    pub(super) fn place(&self, by: Party, space: Space, run: Run) -> Option<(Space, u32, Run)> {
        let code = self.search.code;
        let (space, address) = resolve(space, run.address);
        if space != Space::Shared {
            return Some((space, by.rank, Run { address, ..run }));
        }
        let (rank, address) = match split_address(address) {
            (Some(rank), offset) if code.maps_addresses => (rank, offset.into()),
            _ => (by.rank, address),
        };
        let fits = address + run.span.bytes().len() as u64 <= code.shared_bytes.into();
        let exists = (rank as usize) < self.cluster.shared.len();
        (fits && exists).then_some((space, rank, Run { address, ..run }))
    }

    #[inline]
    fn record(&self, access: &Access<'_>, run: Run) -> Record {
        let Access { by, pc, kind, agent, .. } = *access;
        let warp = self.cluster.order.first_warp.wrapping_add(by.warp);
        Record { time: self.search.now, pc, warp, span: run.span, kind, agent, is_agreed: false }
    }

    #[inline]
    pub(super) fn touch_shared(&mut self, access: &Access<'_>, rank: u32, run: Run) {
        let new = self.record(access, run);
        let (order, search) = (&self.cluster.order, &mut *self.search);
        let shared = &mut self.cluster.shared[rank as usize];
        let written = shared.touch(run, access.kind.writes());
        let judge =
            Judge { order, published: &search.published, by: access.by, repeats: access.repeats };
        shared.history(run, new.agent, order).add(new, &judge, &mut |new, old, race| {
            let at = Spot::Shared(run.address_of(first_byte(new, old, race)));
            search.findings.race(new, old, race, at, access.device);
        });
        if self.cluster.taints.are_in_memory() {
            self.touch_taints(access, Owner::Block { rank }, run);
        }
        if access.takes_value && byte_mask(run.span.bytes()) & !written != 0 {
            self.read_unwritten(access, &new, !written, |byte| Spot::Shared(run.address_of(byte)));
        }
    }

    #[inline(never)]
    fn touch_taints(&mut self, access: &Access<'_>, owner: Owner, run: Run) {
        for lane in lanes_of(run.span.lanes()) {
            let bytes = run.span.bytes_of(lane);
            let bytes = run.address_of(bytes.start) as u32..run.address_of(bytes.end) as u32;
            if access.takes_value {
                self.cluster.taints.load(owner, bytes.clone(), lane);
            }
            if access.kind.writes() {
                self.cluster.taints.clear(owner, bytes);
            }
        }
    }

    #[inline]
    pub(super) fn touch_global(&mut self, access: &Access<'_>, run: Run) {
        let new = self.record(access, run);
        let bytes = run.address..run.address.saturating_add(run.span.bytes().len() as u64);
        if access.takes_value
            && let unwritten @ 1.. = self.search.sanitizer.fresh.unwritten(bytes.clone())
        {
            let at = |byte| Spot::Global(run.address_of(byte));
            self.read_unwritten(access, &new, unwritten << run.span.start, at);
        }
        let (order, search) = (&self.cluster.order, &mut *self.search);
        if access.kind.writes() {
            search.sanitizer.fresh.write(bytes);
        }
        if !search.global.keeps(run.address, access.kind.writes())
            || search.global.claim(run.address, &new)
        {
            return;
        }
        let Some(line) = search.global.line(run.address) else { return };
        if line.is_settled(
            &new,
            order.first_warp,
            !search.has_overlap && search.published.is_empty(),
        ) {
            return;
        }
        let judge =
            Judge { order, published: &search.published, by: access.by, repeats: access.repeats };
        line.history.add(new, &judge, &mut |new, old, race| {
            let at = Spot::Global(run.address_of(first_byte(new, old, race)));
            search.findings.race(new, old, race, at, access.device);
        });
    }

    /// `unwritten` has a bit for each such byte of the line.
    #[inline(never)]
    fn read_unwritten(
        &mut self,
        access: &Access<'_>,
        new: &Record,
        unwritten: u128,
        at: impl Fn(u8) -> Spot,
    ) {
        let of_lane = |lane: usize| {
            let bytes = new.span.bytes_of(lane);
            (unwritten & byte_mask(bytes.clone())) >> bytes.start
        };
        let is_load =
            matches!(self.search.code.kernel.program.insts[new.pc as usize].op, Op::Load(_));
        let all = byte_mask(0..new.span.bytes_of(new.span.first_lane()).len() as u8);
        for (lane, lanes) in alike(new.span.lanes(), of_lane) {
            // What is not followed may be a struct, whose padding is no fault.
            if of_lane(lane) == 0 || !is_load && of_lane(lane) != all {
                continue;
            }
            let first = new.span.bytes_of(lane).start + of_lane(lane).trailing_zeros() as u8;
            let culprit = Culprit { time: new.time, pc: new.pc, warp: new.warp, lanes };
            let origin = self.search.findings.unwritten(culprit, at(first), access.device);
            self.cluster.taints.loaded.push(Loaded::unwritten(lanes, of_lane(lane) as u32, origin));
        }
    }
}
