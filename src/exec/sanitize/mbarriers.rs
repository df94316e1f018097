//! The order that mbarriers give: who sees a phase end comes after all that arrived in it.

use super::knowledge::{Knowledge, MbarrierId, Source, Time};
use super::memory::Access;
use super::order::Party;
use super::record::{Agent, Kind};
use super::runs::Run;
use super::{Map, Step, Watch};
use crate::exec::mbarrier::has_ended;
use crate::exec::{BlockState, LaneMask, lanes_of};
use crate::program::{MbarrierOp, Pointer, Space};

const WORD_BYTES: u32 = 8;

#[derive(Default)]
pub struct Mbarriers(Map<MbarrierId, Phases>);

#[derive(Default)]
struct Phases {
    is_odd: bool,
    /// The past of all that has arrived.
    arrived: Knowledge,
    /// The same, when the last phase ended.
    ended: Knowledge,
}

impl Mbarriers {
    /// Catches up with the phase that has ended since the last use, if one has.
    fn at(&mut self, block: &BlockState, offset: u32, now: Time) -> &mut Phases {
        let id = MbarrierId::new(block.rank, offset);
        let phases = self.0.entry(id).or_default();
        let is_odd = has_ended(block.mbarrier_word(offset), true, 0);
        if std::mem::replace(&mut phases.is_odd, is_odd) != is_odd {
            phases.ended.clone_from(&phases.arrived);
            phases.ended.add(Source::Mbarrier(id), LaneMask::MAX, now);
        }
        phases
    }
}

impl Watch<'_, '_> {
    /// What goes to another block's mbarrier is seen to as a message.
    pub(super) fn use_mbarrier(&mut self, step: &Step<'_>, op: MbarrierOp, at: Pointer) {
        let base = step.operation.inputs[0];
        let Some(addresses) = step.addresses(at, base, WORD_BYTES) else { return };
        for run in Run::of_lanes(addresses.as_flattened(), step.by.lanes, WORD_BYTES) {
            let Some((Space::Shared, rank, run)) = self.place(step.by, at.space, run) else {
                continue;
            };
            if rank != step.by.rank {
                continue;
            }
            let kind = match op {
                MbarrierOp::Invalidate => continue,
                MbarrierOp::Init => Kind::Write,
                MbarrierOp::Test { .. } => Kind::AtomicRead,
                _ => Kind::AtomicWrite,
            };
            // Lanes that set one up together give it the same count.
            let access = Access {
                repeats: &|_, fellow| fellow.is_some(),
                ..step.access(kind, Agent::Thread)
            };
            self.touch_shared(&access, rank, run);
            for start in run.span.bytes().step_by(WORD_BYTES as usize) {
                let by = Party { lanes: run.span.lanes_over(start..start + 1), ..step.by };
                self.signal(step, op, by, run.address_of(start) as u32);
            }
        }
    }

    fn signal(&mut self, step: &Step<'_>, op: MbarrierOp, by: Party, offset: u32) {
        let now = self.search.now;
        match op {
            MbarrierOp::Init => {
                // A phase that ended in its last life has ended for whoever sets it up again.
                self.cluster.mbarriers.at(step.block, offset, now).is_odd = false;
            }
            MbarrierOp::Test { by_parity, .. } => {
                let word = step.block.mbarrier_word(offset);
                let asked = |lane| step.warp.registers.get(step.operation.inputs[1], lane);
                let passing =
                    lanes_of(by.lanes).filter(|&lane| has_ended(word, by_parity, asked(lane)));
                let lanes = passing.map(|lane| 1 << lane).sum();
                if lanes != 0 {
                    let phases = self.cluster.mbarriers.at(step.block, offset, now);
                    self.cluster.order.learn(Party { lanes, ..by }, &phases.ended);
                }
            }
            MbarrierOp::ArriveAfterCopies { .. } => {
                self.arrive_at_mbarrier(by, step.block, offset);
                let phases = self.cluster.mbarriers.at(step.block, offset, now);
                phases.arrived.add(Source::Copies(by.warp), by.lanes, now);
            }
            _ => self.arrive_at_mbarrier(by, step.block, offset),
        }
    }

    /// Before the arrival, or the bytes of a copy, take effect in `block`.
    pub(super) fn arrive_at_mbarrier(&mut self, by: Party, block: &BlockState, offset: u32) {
        let past = self.cluster.order.past_of(by, self.search.now);
        self.cluster.mbarriers.at(block, offset, self.search.now).arrived.join(&past);
    }
}
