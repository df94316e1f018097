//! Changes to the GPU whose effect is simulated.

use super::accesses::{has_local_arrays, is_global_atomic, is_local, is_shared_atomic};
use super::profile::KernelProfile;
use crate::config::GpuConfig;
use crate::stats::InstructionFigures;

/// Divergence that idles less of the lanes than this is not worth a run.
const FEW_IDLE_LANES: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhatIf {
    IdealMemory,
    Coalescing,
    NoBankConflicts,
    NoDivergence,
    NoSpills,
    ArraysInRegisters,
    ConstantBroadcast,
    FreeGlobalAtomics,
    FreeSharedAtomics,
    TwiceTheWarps,
    TwiceTheAlus,
    TwiceTheDram,
}

/// For each what-if that was run, the kernel's cycles over those with the change; or why it failed.
pub struct Speedups(pub Vec<(WhatIf, Result<f64, String>)>);

impl Speedups {
    /// `None` if it was not run.
    pub fn outcome(&self, what_if: WhatIf) -> Option<&Result<f64, String>> {
        self.0.iter().find(|(run, _)| *run == what_if).map(|(_, outcome)| outcome)
    }
}

impl WhatIf {
    pub const ALL: [Self; 12] = [
        Self::IdealMemory,
        Self::Coalescing,
        Self::NoBankConflicts,
        Self::NoDivergence,
        Self::NoSpills,
        Self::ArraysInRegisters,
        Self::ConstantBroadcast,
        Self::FreeGlobalAtomics,
        Self::FreeSharedAtomics,
        Self::TwiceTheWarps,
        Self::TwiceTheAlus,
        Self::TwiceTheDram,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::IdealMemory => "ideal memory",
            Self::Coalescing => "coalesced accesses",
            Self::NoBankConflicts => "no bank conflicts",
            Self::NoDivergence => "no divergence",
            Self::NoSpills => "no spills",
            Self::ArraysInRegisters => "no local memory",
            Self::ConstantBroadcast => "uniform constant loads",
            Self::FreeGlobalAtomics => "free atomics in L2",
            Self::FreeSharedAtomics => "one-pass shared atomics",
            Self::TwiceTheWarps => "twice the resident warps",
            Self::TwiceTheAlus => "twice the ALUs",
            Self::TwiceTheDram => "twice the DRAM bandwidth",
        }
    }

    /// As the subject of "makes it twice as fast".
    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::IdealMemory => "Ending every wait for memory",
            Self::Coalescing => "Coalescing",
            Self::NoBankConflicts => "Removing the conflicts",
            Self::NoDivergence => "Regrouping threads into full warps",
            Self::NoSpills => "Not spilling, at the same occupancy,",
            Self::ArraysInRegisters => "Keeping all that in registers",
            Self::ConstantBroadcast => "One address for each warp",
            Self::FreeGlobalAtomics => "Removing their cost",
            Self::FreeSharedAtomics => "One pass for each",
            Self::TwiceTheWarps => "Doubling the resident warps",
            Self::TwiceTheAlus => "Doubling the ALUs",
            Self::TwiceTheDram => "Doubling DRAM's bandwidth",
        }
    }

    /// Whether the counters show anything for it to change.
    pub fn can_gain(self, kernel: &KernelProfile) -> bool {
        let counters = &kernel.stats.counters;
        let any =
            |count: fn(&InstructionFigures) -> u64| kernel.figures.iter().any(|it| count(it) > 0);
        let mut executed = kernel.instructions().filter(|(_, figures)| figures.executed_lanes > 0);
        match self {
            Self::IdealMemory => counters.interconnect_bytes > 0,
            Self::Coalescing => any(|figures| figures.excess_sectors),
            Self::NoBankConflicts => counters.shared_bank_conflicts > 0,
            Self::NoDivergence => {
                kernel.lane_share() < 1.0 - FEW_IDLE_LANES && !kernel.config.compacts()
            }
            Self::NoSpills => kernel.stats.spill_bytes > 0,
            Self::ArraysInRegisters => {
                has_local_arrays(kernel) && executed.any(|(inst, _)| is_local(&inst.op))
            }
            Self::ConstantBroadcast => any(|figures| figures.constant_replays),
            Self::FreeGlobalAtomics => executed.any(|(inst, it)| is_global_atomic(&inst.op, it)),
            Self::FreeSharedAtomics => executed.any(|(inst, it)| is_shared_atomic(&inst.op, it)),
            Self::TwiceTheWarps => !kernel.fits_at_once(),
            Self::TwiceTheAlus => true,
            Self::TwiceTheDram => kernel.dram_bytes() > 0,
        }
    }

    /// Why it cannot gain; `None` for one that few kernels need hear of.
    pub(super) fn why_not_run(self, kernel: &KernelProfile) -> Option<&'static str> {
        match self {
            Self::Coalescing => Some("already so"),
            Self::NoDivergence if kernel.config.compacts() => None,
            Self::NoDivergence if kernel.lane_share() < 1.0 => Some("has very little"),
            Self::NoBankConflicts | Self::NoDivergence | Self::NoSpills => Some("has none"),
            Self::TwiceTheWarps => Some("no more blocks"),
            Self::IdealMemory | Self::TwiceTheDram => Some("no traffic"),
            _ => None,
        }
    }

    pub fn apply(self, config: &mut GpuConfig) {
        match self {
            Self::IdealMemory => config.ideal_memory = true,
            Self::Coalescing => config.ideal_coalescing = true,
            Self::NoBankConflicts => config.ideal_shared_banks = true,
            Self::NoDivergence => config.ideal_divergence = true,
            Self::NoSpills => config.ideal_spills = true,
            Self::ArraysInRegisters => config.ideal_local_memory = true,
            Self::ConstantBroadcast => config.ideal_constant_broadcast = true,
            Self::FreeGlobalAtomics => config.ideal_global_atomics = true,
            Self::FreeSharedAtomics => config.ideal_shared_atomics = true,
            Self::TwiceTheWarps => config.ideal_occupancy_factor *= 2,
            Self::TwiceTheAlus => {
                config.alu_fp32_lanes *= 2;
                config.alu_int_lanes *= 2;
                config.alu_half_lanes *= 2;
                config.alu_fp64_lanes *= 2;
                config.alu_convert64_lanes *= 2;
                config.alu_sfu_lanes *= 2;
                config.tensor_fp16_fmas *= 2;
                config.tensor_bf16_fmas *= 2;
                config.tensor_tf32_fmas *= 2;
                config.tensor_fp8_fmas *= 2;
                config.tensor_int8_fmas *= 2;
                config.tensor_fp64_fmas *= 2;
            }
            Self::TwiceTheDram => config.dram_gbps *= 2.0,
        }
    }
}
