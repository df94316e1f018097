//! Checks one run of an access against the shadow of its line, and leaves it there.

use super::Watch;
use super::findings::{Culprit, Spot};
use super::history::Judge;
use super::order::{Party, Unordered};
use super::record::{Agent, Kind, Record};
use super::runs::{Run, byte_mask};
use super::taint::Owner;
use crate::exec::access::resolve;
use crate::exec::cluster::split_address;
use crate::exec::{Device, lanes_of};
use crate::program::{Pc, Space};

/// What the runs of an instruction have in common.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub by: Party,
    pub pc: Pc,
    pub kind: Kind,
    pub agent: Agent,
    /// A read is of something unwritten if any so many bytes of it all are; `None` not to ask.
    pub value_bytes: Option<u8>,
    /// See [`Judge::repeats`].
    pub repeats: &'a dyn Fn(usize, Option<usize>) -> bool,
    pub device: &'a Device,
}

impl<'a> Access<'a> {
    pub fn new(by: Party, pc: Pc, (kind, agent): (Kind, Agent), device: &'a Device) -> Self {
        Self { by, pc, kind, agent, value_bytes: None, repeats: &|_, _| false, device }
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
        let is_alone = self.cluster.shared.len() == 1;
        let line = self.cluster.shared[rank as usize].line(run.address);
        if is_alone {
            line.sweep(order);
        }
        let (written, bytes) = (line.written, byte_mask(run.span.bytes()));
        if access.kind.writes() {
            line.written |= bytes;
        }
        let judge =
            Judge { order, published: &search.published, by: access.by, repeats: access.repeats };
        line.history.add(new, &judge, &mut |new, old, race| {
            let at = Spot::Shared(run.address_of(first_byte(new, old, race)));
            search.findings.race(new, old, race, at, access.device);
        });
        if self.cluster.taints.are_in_memory()
            && (access.kind.writes() || access.value_bytes.is_some())
        {
            for lane in lanes_of(run.span.lanes()) {
                let bytes = run.span.bytes_of(lane);
                let bytes = run.address_of(bytes.start) as u32..run.address_of(bytes.end) as u32;
                self.cluster.taints.touch(
                    Owner::Block { rank },
                    bytes,
                    lane,
                    access.value_bytes.is_some(),
                );
            }
        }
        if bytes & !written != 0 {
            self.find_unwritten(access, &new, |_, bytes| {
                let at = Spot::Shared(run.address_of(bytes.start));
                (written & byte_mask(bytes) == 0).then_some(at)
            });
        }
    }

    #[inline]
    pub(super) fn touch_global(&mut self, access: &Access<'_>, run: Run) {
        let new = self.record(access, run);
        let bytes = run.address..run.address.saturating_add(run.span.bytes().len() as u64);
        if access.value_bytes.is_some() && !self.search.sanitizer.fresh.has_all(bytes.clone()) {
            self.find_unwritten(access, &new, |watch, bytes| {
                let start = run.address_of(bytes.start);
                let has_any =
                    watch.search.sanitizer.fresh.has_any(start..start + bytes.len() as u64);
                (!has_any).then_some(Spot::Global(start))
            });
        }
        let (order, search) = (&self.cluster.order, &mut *self.search);
        if access.kind.writes() {
            search.sanitizer.fresh.write(bytes);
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

    /// `unwritten` gives the place of some bytes of the line, if none of them is written.
    #[inline(never)]
    fn find_unwritten(
        &mut self,
        access: &Access<'_>,
        new: &Record,
        unwritten: impl Fn(&mut Self, std::ops::Range<u8>) -> Option<Spot>,
    ) {
        let Some(size) = access.value_bytes else { return };
        for lane in lanes_of(new.span.lanes()) {
            let bytes = new.span.bytes_of(lane);
            for start in bytes.clone().step_by(size.into()) {
                let end = bytes.end.min(start + size);
                let Some(at) = unwritten(self, start..end) else { continue };
                let culprit =
                    Culprit { time: new.time, pc: new.pc, warp: new.warp, lanes: 1 << lane };
                let origin = self.search.findings.unwritten(culprit, at, access.device);
                self.cluster.taints.load(1 << lane, start - bytes.start..end - bytes.start, origin);
            }
        }
    }
}
