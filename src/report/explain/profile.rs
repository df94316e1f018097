//! The launches of one point, gathered by kernel.

use std::sync::Arc;

use super::copies::charge_waits_to_their_groups;
use super::words::listed;
use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;
use crate::gpu::{Kernel, Launch};
use crate::program::{Callee, Inst, Op, is_called, plain_name};
use crate::stats::{InstructionFigures, Recording, Stats};

#[derive(Default)]
pub struct Profile {
    /// In the order of their first launches.
    pub kernels: Vec<KernelProfile>,
}

/// All the launches of one kernel.
pub struct KernelProfile {
    pub(super) kernel: Kernel,
    pub(super) config: GpuConfig,
    pub(super) launches: u64,
    pub(super) stats: Stats,
    /// By index in the lowered program.
    pub(super) figures: Vec<InstructionFigures>,
    pub(super) longest: Longest,
}

/// The launch that took the most cycles.
pub struct Longest {
    /// Counted from 1 among its kernel's launches.
    pub number: u64,
    pub launch: Launch,
    pub cycles: u64,
    pub recording: Arc<Recording>,
}

impl Profile {
    pub fn add(&mut self, config: &GpuConfig, kernel: &Kernel, launch: &Launch, stats: &Stats) {
        let recording = stats.recording.clone().unwrap_or_default();
        let cycles = stats.timed.cycles;
        let longest = |number| Longest {
            number,
            launch: launch.clone(),
            cycles,
            recording: recording.clone(),
        };
        let at = self.kernels.iter().position(|known| known.is_of(kernel)).unwrap_or_else(|| {
            self.kernels.push(KernelProfile {
                kernel: kernel.clone(),
                config: config.clone(),
                launches: 0,
                stats: Stats::default(),
                figures: vec![InstructionFigures::default(); recording.instructions.len()],
                longest: longest(1),
            });
            self.kernels.len() - 1
        });
        let profile = &mut self.kernels[at];
        profile.launches += 1;
        profile.stats.add(stats);
        profile
            .figures
            .iter_mut()
            .zip(&recording.instructions)
            .for_each(|(sum, more)| sum.add(more));
        charge_waits_to_their_groups(&kernel.program().insts, &mut profile.figures);
        if cycles > profile.longest.cycles {
            profile.longest = longest(profile.launches);
        }
    }

    /// The index of the kernel that took longest, among those called `name` if one is given.
    pub fn focus(&self, name: Option<&str>) -> Result<usize, Diagnostic> {
        let is_named = |kernel: &KernelProfile, name| is_called(&kernel.kernel.entry().name, name);
        let named = (0..self.kernels.len())
            .filter(|&at| name.is_none_or(|name| is_named(&self.kernels[at], name)));
        named.rev().max_by_key(|&at| self.kernels[at].cycles()).ok_or_else(|| match name {
            Some(name) => Diagnostic::new(format!("this point launches no kernel `{name}`"))
                .suggest(name, self.kernels.iter().map(KernelProfile::name)),
            None => Diagnostic::new("this point launches no kernel, other than to warm up")
                .help("add a step with `kernel`, or choose another point with --set"),
        })
    }
}

pub fn ratio(count: u64, out_of: u64) -> f64 {
    count as f64 / out_of.max(1) as f64
}

impl KernelProfile {
    /// As the CUDA source has it.
    pub(super) fn name(&self) -> String {
        plain_name(&self.kernel.entry().name)
    }

    /// Each step compiles its kernel apart, and so does each what-if.
    fn is_of(&self, other: &Kernel) -> bool {
        let (own, theirs) = (self.kernel.module(), other.module());
        self.kernel.entry().name == other.entry().name
            && self.kernel.registers() == other.registers()
            && (Arc::ptr_eq(own, theirs) || own.source.text() == theirs.source.text())
    }

    /// How many times as fast this kernel is in another run of the point.
    pub fn speedup_in(&self, other: &Profile) -> Option<f64> {
        let namesakes = other
            .kernels
            .iter()
            .filter(|known| known.kernel.entry().name == self.kernel.entry().name);
        // The estimate of its registers may change when it does not spill.
        let other = namesakes.min_by_key(|known| !known.is_of(&self.kernel))?;
        Some(ratio(self.cycles(), other.cycles()))
    }

    pub fn config(&self) -> &GpuConfig {
        &self.config
    }

    pub fn cycles(&self) -> u64 {
        self.stats.timed.cycles
    }

    /// The instructions that were issued.
    pub(super) fn instructions(&self) -> impl Iterator<Item = (&Inst, &InstructionFigures)> {
        self.kernel
            .program()
            .insts
            .iter()
            .zip(&self.figures)
            .filter(|(_, figures)| figures.issues > 0)
    }

    /// Whether it issued such an instruction.
    pub(super) fn issues(&self, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.instructions().any(|(inst, _)| is_wanted(&inst.op))
    }

    /// The functions behind the stall `misc` that it calls, such as "malloc and free".
    pub(super) fn slow_calls(&self) -> String {
        let known =
            [(Callee::Printf, "printf"), (Callee::Malloc, "malloc"), (Callee::Free, "free")];
        let calls =
            |callee| self.issues(|op| matches!(op, Op::Call(call) if call.callee == callee));
        let called = known.into_iter().filter(|&(callee, _)| calls(callee));
        listed(called.map(|(_, name)| name.into()).collect())
    }
}
