//! The limits that lie in an SM: its pipes, its load/store unit and its issue slots.

use super::{Basis, Facts, Finding, Gain, SATURATED, WORTH_NAMING, memory, tensor};
use crate::engine::PipeKind;
use crate::program::{Inst, Op, Space};
use crate::report::explain::products::TENSOR_PIPE;
use crate::report::explain::profile::ratio;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::percent;
use crate::stats::Unit;

/// A kernel that keeps a floating-point pipe this busy has little else to gain.
const NEAR_PEAK: f64 = 0.8;
const KEEP_IN_REGISTERS: &str = "Make fewer accesses: keep values in registers.";

impl Facts<'_> {
    /// The busiest, if it is saturated while its SM has blocks. `is_sound` if no other cause was found.
    pub(super) fn saturated_unit(&self, is_sound: bool) -> Option<Finding> {
        let (unit, overall) =
            self.kernel.units().into_iter().find(|(unit, _)| !memory::UNITS.contains(unit))?;
        if self.load(unit) < SATURATED {
            return None;
        }
        let (verb, whose) = if unit == Unit::Issue { ("are", "their") } else { ("is", "its") };
        let (share, when) = match overall >= SATURATED {
            true => (overall, ""),
            false => (self.load(unit), " while an SM has blocks"),
        };
        let place = self.accesses.issues(|inst, _| self.runs_in(unit, inst));
        let place = place.map(|most| format!(", with most instructions at {}", most.place));
        let evidence = format!(
            "The {} {verb} at {} of {whose} peak{when}{}.",
            unit.name(),
            percent(share),
            place.unwrap_or_default()
        );
        let mut finding = self.unit_finding(unit, &evidence)?;
        let memory_need = self.saturated_memory().map_or(0.0, |memory| self.needed_share(memory));
        let is_proven = finding.gain.basis != Basis::Bound && finding.gain.speedup >= WORTH_NAMING;
        // Relieving a unit that is hardly busier than memory would gain little.
        if !is_proven && share < WORTH_NAMING * memory_need {
            return None;
        }
        use PipeKind::{Fp32, Fp64, Half, Tensor};
        if is_sound
            && overall >= NEAR_PEAK
            && matches!(unit, Unit::Pipe(Fp32 | Fp64 | Half | Tensor))
        {
            finding.headline = format!(
                "The kernel is near what its arithmetic allows: it is bound by {}.",
                finding.cause
            );
        }
        Some(finding)
    }

    fn runs_in(&self, unit: Unit, inst: &Inst) -> bool {
        let (pipe, ..) = PipeKind::running(inst.class, &self.kernel.config);
        match unit {
            Unit::Pipe(kind) => kind == pipe,
            Unit::LoadStore => pipe == PipeKind::LoadStore,
            _ => true,
        }
    }

    /// `None` for a unit outside the SMs.
    pub(super) fn unit_finding(&self, unit: Unit, evidence: &str) -> Option<Finding> {
        let advice = match unit {
            Unit::Dram | Unit::L2 | Unit::Interconnect => return None,
            Unit::LoadStore => {
                self.products.as_ref().map_or_else(|| self.fewer_accesses(), tensor::fewer_operands)
            }
            Unit::Issue => {
                "Issue fewer instructions: unroll loops, and give each thread more elements."
            }
            TENSOR_PIPE => &tensor::faster_products(self.products.as_ref()?),
            Unit::Pipe(kind) => kind.advice()?,
        };
        Some(Finding::new(&format!("the {}", unit.name()), evidence, self.relieving(unit), advice))
    }

    fn relieving(&self, unit: Unit) -> Gain {
        match unit {
            // The SM's other units lose work with it, so only memory bounds the gain.
            Unit::Issue | Unit::LoadStore | Unit::Pipe(PipeKind::Tma | PipeKind::Scalar) => {
                let memory = self.memory_load();
                Gain::at_most(1.0 / memory.max(0.5), "Halving that work")
            }
            _ => self.gain(WhatIf::TwiceTheAlus),
        }
    }

    /// The advice for what the load/store unit does most.
    pub(super) fn fewer_accesses(&self) -> &'static str {
        let counters = &self.kernel.stats.counters;
        let rereads = ratio(counters.l1_hit_sectors, counters.l1_read_sectors) >= 0.5;
        let advice_for = |op: &Op| match op {
            Op::Collective(_) => {
                "Use fewer shuffles: combine several values in each thread before the warp combines them."
            }
            Op::Atomic(..) => "Make fewer atomics: combine values in each thread or warp first.",
            Op::Load(access) if matches!(access.space, Space::Const | Space::Bank) => {
                "Unroll loops over constants: one at a fixed address is an operand, and needs no load."
            }
            Op::Load(access) | Op::Store(access) if access.space == Space::Shared => {
                "Use shared memory less often: give each thread several outputs or items, so that more of the work stays in registers."
            }
            Op::Load(_) | Op::Texture(_) if rereads => {
                "It loads the same data many times. Tile it, and give each thread several outputs, so that a value in a register feeds more arithmetic."
            }
            Op::Load(access) | Op::Store(access) if access.bytes() < 16 => {
                "Use fewer, wider accesses such as float4."
            }
            _ => KEEP_IN_REGISTERS,
        };
        let mut issues = indexmap::IndexMap::<&str, u64>::new();
        for (inst, figures) in self.kernel.instructions() {
            if self.runs_in(Unit::LoadStore, inst) {
                *issues.entry(advice_for(&inst.op)).or_default() += figures.issues;
            }
        }
        let most = issues.into_iter().max_by_key(|&(_, issues)| issues);
        most.map_or(KEEP_IN_REGISTERS, |(advice, _)| advice)
    }
}
