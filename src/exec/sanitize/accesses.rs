//! Where loads, stores and atomics go, and what they may not do there.

use std::ops::Range;

use super::findings::Spot;
use super::memory::Access;
use super::order::Party;
use super::quiet::Plain;
use super::record::{Agent, Kind};
use super::runs::Run;
use super::{Step, Watch};
use crate::exec::access::{put_little_endian, resolve, survey};
use crate::exec::lanes_of;
use crate::exec::registers::{GROUP, Input};
use crate::program::{self, Aim, Caching, Op, Pointer, Space};

/// Of each lane of the widest warp.
pub type Addresses = [[u64; GROUP]; 2];

impl Step<'_> {
    /// `None` if one is misaligned, which is about to be a fault.
    #[inline]
    pub fn addresses(&self, at: Pointer, base: Input, bytes: u32) -> Option<Addresses> {
        let mut addresses = Addresses::default();
        let all = survey(self.warp.registers, (at, base), bytes, self.by.lanes, &mut addresses);
        all.bits.is_multiple_of(bytes.into()).then_some(addresses)
    }

    pub fn access(&self, kind: Kind, agent: Agent) -> Access<'_> {
        Access::new(self.by, self.pc, (kind, agent), self.device)
    }

    /// What global memory, or the block's own shared memory, holds now.
    pub fn held(&self, space: Space, address: u64, bytes: u32) -> Option<&[u8]> {
        match resolve(space, address) {
            (Space::Shared, offset) => {
                self.block.shared.get(offset as usize..)?.get(..bytes as usize)
            }
            (_, address) => self.device.peek(address, bytes.into()).map(|(held, _)| held),
        }
    }

    fn stored(&self, access: &program::Access, lane: usize) -> [u8; 32] {
        let mut bytes = [0; 32];
        let elements = bytes.chunks_mut(access.ty.bytes() as usize);
        for (element, &input) in elements.zip(&self.operation.inputs[1..]) {
            put_little_endian(element, self.warp.registers.get(input, lane));
        }
        bytes
    }
}

impl Watch<'_, '_> {
    pub(super) fn access(&mut self, step: &Step<'_>, access: &program::Access) {
        if matches!(access.space, Space::Bank | Space::Const) {
            return;
        }
        if let Some(scope) = access.releases {
            self.fence(step.by, scope);
        }
        let (op, width) = (&step.operation.op, access.bytes());
        let at = access.pointer();
        let mut addresses = Addresses::default();
        let pointer = (at, step.operation.inputs[0]);
        let all = survey(step.warp.registers, pointer, width, step.by.lanes, &mut addresses);
        if !all.bits.is_multiple_of(width.into()) {
            return;
        }
        let addresses = addresses.as_flattened();
        match resolve(at.space, all.lowest).0 {
            Space::Shared
                if self.access_quietly(step, access, addresses, all.lowest..all.highest) =>
            {
                return;
            }
            Space::Global if !all.dense => {
                self.search.global.warm_host_cache(addresses, step.by.lanes)
            }
            _ => {}
        }
        let repeats = |lane: usize, fellow: Option<usize>| {
            let stored = step.stored(access, lane);
            matches!(op, Op::Store(_))
                && match fellow {
                    Some(fellow) => stored == step.stored(access, fellow),
                    None => {
                        step.held(at.space, addresses[lane], width)
                            == Some(&stored[..width as usize])
                    }
                }
        };
        let aim = self.search.aims[step.pc as usize];
        let [reads, writes] = [!matches!(op, Op::Store(_)), !matches!(op, Op::Load(_))];
        let plain = if writes { Kind::Write } else { Kind::Read };
        let mut each =
            Access { takes_value: reads, repeats: &repeats, ..step.access(plain, Agent::Thread) };
        let synchronises = self.search.synchronises[step.pc as usize];

        for run in Run::of_lanes(addresses, step.by.lanes, width) {
            let Some((space, rank, run)) = self.place(step.by, at.space, run) else { continue };
            // What passes L1 by is how older code reads and writes a flag in global memory.
            let is_flag = access.ordered
                || synchronises
                || space == Space::Global && access.cache == Caching::L2Only;
            let spot = match space {
                Space::Shared => Spot::Shared,
                Space::Global => Spot::Global,
                Space::Local | Space::Frame => {
                    self.touch_local(step, &each, aim, space, run);
                    continue;
                }
                _ => continue,
            };
            if is_flag {
                let has_fenced = || self.cluster.fences.lanes(step.by) & run.span.lanes() != 0;
                let is_volatile = access.is_volatile && space == Space::Shared && !synchronises;
                each.kind = match writes {
                    true if is_volatile && !has_fenced() => Kind::VolatileWrite,
                    true => Kind::AtomicWrite,
                    false if is_volatile => Kind::VolatileRead,
                    false => Kind::AtomicRead,
                };
            }
            match space {
                Space::Shared => {
                    self.check_shared_bounds(step, aim, run);
                    self.touch_shared(&each, rank, run);
                }
                _ => self.touch_global(&each, run),
            }
            if access.ordered || is_flag && !self.search.published.is_empty() {
                for start in run.span.bytes().step_by(width as usize) {
                    let by = Party { lanes: run.span.lanes_over(start..start + 1), ..step.by };
                    self.use_flag(by, (rank, spot(run.address_of(start))), access, [reads, writes]);
                }
            }
        }
    }

    /// Does all for the usual access to shared memory and returns true, or else leaves it to be checked.
    /// `starts` reaches from its lowest address to its highest.
    #[inline]
    fn access_quietly(
        &mut self,
        step: &Step<'_>,
        access: &program::Access,
        addresses: &[u64],
        starts: Range<u64>,
    ) -> bool {
        let (code, width) = (self.search.code, access.bytes());
        let first = resolve(access.space, starts.start).1;
        let end = (starts.end - starts.start).saturating_add(first + u64::from(width));
        let meant = self.meant(self.search.aims[step.pc as usize], Space::Shared);
        let is_inside = end <= code.shared_bytes.into()
            && meant.is_none_or(|(_, own)| own.start <= first as i64 && end as i64 <= own.end);
        let is_plain = width >= 4 && !access.ordered && !self.search.synchronises[step.pc as usize];
        let warp = self.culprit(step, 0).warp;
        let cluster = &mut *self.cluster;
        let shared = &mut cluster.shared[step.by.rank as usize];
        if !(is_inside && is_plain && shared.is_quiet(&cluster.order))
            || cluster.taints.are_in_memory()
        {
            return false;
        }
        let lanes = code.config.warp_size as usize;
        let mut offsets = [0; 2 * GROUP];
        offsets
            .iter_mut()
            .zip(&addresses[..lanes])
            .for_each(|(offset, &address)| *offset = address as u32);
        let writes = matches!(step.operation.op, Op::Store(_));
        let plain =
            Plain { time: self.search.now, pc: step.pc, warp, lanes: step.by.lanes, width, writes };
        shared.add_quietly(plain, step.warp.first_thread(code), &offsets[..lanes], end as u32)
    }

    /// The variable that the access is meant for, if it is in `space`, and its bytes.
    #[inline]
    pub(super) fn meant(&self, aim: Option<Aim>, space: Space) -> Option<(usize, Range<i64>)> {
        let variable = aim?.variable?;
        let own = &self.search.provenance.variables[variable];
        (own.space == space).then(|| (variable, own.bytes.start.into()..own.bytes.end.into()))
    }

    #[inline]
    pub(super) fn check_shared_bounds(&mut self, step: &Step<'_>, aim: Option<Aim>, run: Run) {
        let Some((variable, own)) = self.meant(aim, Space::Shared) else { return };
        let is_inside = |bytes: Range<u8>| {
            let start = run.address_of(bytes.start) as i64;
            own.start <= start && start + bytes.len() as i64 <= own.end
        };
        // Lowering merges the accesses of neighbouring variables at fixed addresses.
        let is_merged = || {
            aim.is_some_and(|aim| {
                usize::try_from(aim.bytes) != Ok(run.span.bytes_of(run.span.first_lane()).len())
            })
        };
        if is_inside(run.span.bytes())
            || matches!(step.operation.inputs[0], Input::Value(_)) && is_merged()
        {
            return;
        }
        for lane in lanes_of(run.span.lanes()).filter(|&lane| !is_inside(run.span.bytes_of(lane))) {
            let start = run.address_of(run.span.bytes_of(lane).start) as i64;
            let outside = if own.contains(&start) { own.end } else { start };
            let culprit = self.culprit(step, 1 << lane);
            self.search.findings.overrun(
                culprit,
                variable,
                Spot::Shared(outside as u64),
                step.device,
            );
        }
    }
}
