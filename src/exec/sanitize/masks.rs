//! Holds the mask of each shuffle, vote and warp barrier to the lanes that run it.

use super::findings::{Culprit, FindingId, Findings, Mismatch};
use crate::exec::code::Operation;
use crate::exec::registers::{GROUP, Input};
use crate::exec::{Control, LaneMask, WarpState, lanes_of};
use crate::program::{Collective, Op, Pc};

/// Lanes that a mask names, and that were elsewhere when it was given.
#[derive(Clone)]
struct Appointment {
    by: Culprit,
    mask: u32,
    absent: LaneMask,
}

/// Of one warp.
#[derive(Clone, Default)]
pub struct Appointments {
    open: Vec<Appointment>,
    /// The shuffles that wait for the lanes that they read: the reader, its mask and that lane.
    readers: Vec<(Culprit, u32, usize)>,
    /// For the caller to taint: the shuffles that have read a lane that takes no part.
    pub undefined: Vec<(Culprit, FindingId)>,
    /// The stores that lanes have made since they parted from the rest.
    apart: Vec<(Pc, LaneMask)>,
    /// With lanes that had exited. They went on without it if its own lanes come to their stores.
    too_late: Vec<Appointment>,
}

impl Appointment {
    fn add_to(self, list: &mut Vec<Self>) {
        let key = |own: &Self| (own.by.pc, own.mask, own.absent);
        match list.iter_mut().find(|old| key(old) == key(&self)) {
            Some(old) => {
                old.by.lanes |= self.by.lanes;
            }
            None => list.push(self),
        }
    }
}

impl Appointments {
    /// `by` comes to a warp-wide instruction.
    pub fn come(
        &mut self,
        by: Culprit,
        (kind, operation): (Collective, &Operation),
        warp: &WarpState<'_>,
        findings: &mut Findings<'_>,
    ) {
        let Some(&mask) = operation.inputs.last() else { return };
        let names_all = matches!(mask, Input::Value(mask) if mask as u32 == u32::MAX);
        if names_all && by.lanes == LaneMask::from(u32::MAX) && self.open.is_empty() {
            return;
        }
        let mut waiting = 0;
        for lane in lanes_of(by.lanes) {
            let named = warp.named_members(operation, lane);
            for earlier in self.open.iter_mut().filter(|earlier| earlier.by.lanes & named != 0) {
                waiting |= earlier.by.lanes;
                earlier.absent &= !(1 << lane);
            }
        }
        self.open.retain(|earlier| earlier.absent != 0);
        self.readers.retain(|(reader, _, source)| (reader.lanes | 1 << source) & by.lanes == 0);

        let departed =
            self.apart.iter().fold(0, |all, (_, lanes)| all | lanes) & !warp.control.live;
        for lane in lanes_of(by.lanes) {
            let mask = warp.registers.get(mask, lane) as u32;
            let members = warp.members(operation, lane);
            let source =
                kind.is_shuffle().then(|| warp.shuffled_lane(kind, operation, lane)).flatten();
            let culprit = Culprit { lanes: 1 << lane, ..by };
            if mask >> (lane % GROUP) & 1 == 0 {
                findings.mask(culprit, mask, Mismatch::LeavesItselfOut);
                continue;
            }
            let absent = members & !by.lanes & !waiting;
            let may_come = if warp.control.paths_take_turns { absent } else { 0 };
            match source.filter(|source| (members & !absent) >> source & 1 == 0) {
                Some(source) if may_come >> source & 1 != 0 => {
                    self.readers.push((culprit, mask, source))
                }
                Some(source) => self.read_outsider(culprit, mask, source, findings),
                None => {}
            }
            if absent != 0 {
                Appointment { by: culprit, mask, absent }.add_to(&mut self.open);
            } else if let absent @ 1.. = warp.named_members(operation, lane) & departed {
                Appointment { by: culprit, mask, absent }.add_to(&mut self.too_late);
            }
        }
    }

    fn read_outsider(
        &mut self,
        by: Culprit,
        mask: u32,
        source: usize,
        findings: &mut Findings<'_>,
    ) {
        self.undefined.push((by, findings.mask(by, mask, Mismatch::ReadsOutsider(source % GROUP))));
    }

    /// The lanes of a path are about to run an instruction other than arithmetic.
    #[inline]
    pub fn pass(&mut self, by: Culprit, op: &Op, control: &Control, findings: &mut Findings<'_>) {
        if control.lanes() == control.live && !self.apart.is_empty() {
            self.apart.retain(|&(_, lanes)| lanes & !control.live != 0);
        }
        if !matches!(op, Op::Store(_) | Op::Atomic(..)) {
            return;
        }
        let ahead = self.apart.iter().filter(|&&(pc, _)| pc == by.pc);
        let ahead = ahead.fold(control.lanes(), |all, (_, lanes)| all | lanes);
        let has_missed =
            |old: &mut Appointment| old.absent & ahead != 0 && old.by.lanes & control.lanes() != 0;
        for list in [&mut self.open, &mut self.too_late] {
            for Appointment { by, mask, absent } in list.extract_if(.., has_missed) {
                findings.mask(by, mask, Mismatch::NamesAbsent(absent));
            }
        }
        if control.lanes() != control.live {
            match self
                .apart
                .iter_mut()
                .find(|(pc, lanes)| *pc == by.pc && lanes & control.live != 0)
            {
                Some((_, lanes)) => *lanes |= control.lanes(),
                None => self.apart.push((by.pc, control.lanes())),
            }
        }
    }

    /// Lanes that a mask names may exit, as after an early `return`.
    pub fn exit(&mut self, lanes: LaneMask, findings: &mut Findings<'_>) {
        let let_down: Vec<_> =
            self.readers.extract_if(.., |(_, _, source)| lanes >> *source & 1 != 0).collect();
        for (reader, mask, source) in let_down {
            self.read_outsider(reader, mask, source, findings);
        }
        for appointment in self.open.iter_mut().filter(|own| own.absent & lanes != 0) {
            Appointment { absent: appointment.absent & lanes, ..*appointment }
                .add_to(&mut self.too_late);
            appointment.absent &= !lanes;
        }
        self.open.retain(|appointment| appointment.absent != 0);
    }
}
