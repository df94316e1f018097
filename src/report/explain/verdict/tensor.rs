//! The rules for tensor cores, and for the pipelines of copies that feed them.

use super::{Facts, Finding, WORTH_NAMING};
use crate::config::{BlockNeeds, Occupancy};
use crate::program::Op;
use crate::report::explain::accesses::Total;
use crate::report::explain::copies::starts_copy;
use crate::report::explain::products::Products;
use crate::report::explain::profile::ratio;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::{percent, size};
use crate::stats::{Stall, Unit};

/// The least share of their time that warps wait for the copies of a shallow pipeline.
const COPY_WAIT: f64 = 0.1;
/// A loop with no more passes than this spends much of its time filling its pipeline.
const FEW_PASSES: f64 = 8.0;

/// For a kernel that saturates the tensor pipe.
pub(super) fn faster_products(products: &Products) -> String {
    match &products.faster_forms()[..] {
        [] => "Only fewer products will help: this GPU has no faster form of them.".into(),
        forms => format!(
            "Make fewer products, or use a form with a higher peak on this GPU: {}.",
            forms.join(", or ")
        ),
    }
}

/// For a kernel whose products wait for shared memory's bandwidth.
pub(super) fn fewer_operands(products: &Products) -> &'static str {
    match products.are_wgmma() {
        true => {
            "Read fewer operands from shared memory: make each wgmma wider in N, or keep A in registers."
        }
        false => {
            "Give each warp a larger tile, so that a fragment loaded from shared memory feeds more products."
        }
    }
}

impl Facts<'_> {
    /// For a kernel that saturates nothing, and whose warps mostly wait for the tensor pipe.
    pub(super) fn bursts_of_products(&self, evidence: &str) -> Option<Finding> {
        let (unit, share) = self.busiest;
        if unit == Unit::LoadStore && self.speedup(WhatIf::TwiceTheAlus) < WORTH_NAMING {
            let evidence = format!(
                "It is the busiest unit, at {} of its peak, and faster tensor cores would gain little.",
                percent(share)
            );
            return self.unit_finding(unit, &evidence);
        }
        let mut advice = "Keep it fed between bursts: load the next fragments, start copies and do other arithmetic among the products.".to_owned();
        if let Some(gain) = self.products.as_ref()?.wgmma_gain() {
            advice += &format!(" Or use wgmma, whose peak is {gain:.1} times that of mma.");
        }
        let gain = self.gain(WhatIf::TwiceTheAlus);
        Some(Finding::new("the tensor pipe, in bursts", evidence, gain, &advice))
    }

    pub(super) fn shallow_pipeline(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let gain = self.ending_memory_waits();
        let Total { amount, place, .. } = self.accesses.copy_waits()?;
        let share = ratio(amount, kernel.warp_cycles());
        // A wait for a load is the same stall, and stages would not shorten it.
        let loads = kernel.stall_share(Stall::LongScoreboard) - share;
        if share < COPY_WAIT.max(loads) || self.speedup(WhatIf::IdealMemory) < WORTH_NAMING {
            return None;
        }
        let evidence = format!(
            "Warps spend {} of their time waiting for asynchronous copies, most at {place}, and {}.",
            percent(share),
            self.nothing_is_busy()
        );
        let room = match self.spare_shared_bytes() {
            0 => "Make them smaller, or an SM will hold fewer blocks.".into(),
            spare => {
                format!("A block can take {} more of shared memory at this occupancy.", size(spare))
            }
        };
        let mut advice = format!(
            "Add stages: start the copies of later tiles before waiting for this one. {room}"
        );
        if self.copy_passes() <= FEW_PASSES {
            advice += " No stage hides the first copies, and the loop is short, so also give each block more tiles.";
        }
        let finding = Finding::new("a shallow pipeline of copies", &evidence, gain, &advice);
        Some(
            finding
                .of_warps(". Copies in flight hide latency as more would, and take no registers."),
        )
    }

    /// How often the most repeated copy runs: in a warp or, for a bulk copy, in a block.
    fn copy_passes(&self) -> f64 {
        let warps = self.kernel.stats.counters.warps_launched;
        let copies = self.kernel.instructions().filter(|(inst, _)| starts_copy(&inst.op));
        let passes = copies.map(|(inst, figures)| match inst.op {
            Op::Bulk(_) => ratio(
                figures.executed_lanes,
                warps / u64::from(self.kernel.occupancy().warps_per_block),
            ),
            _ => ratio(figures.issues, warps),
        });
        passes.fold(0.0, f64::max)
    }

    /// What a block could add, in whole KiB, before an SM held fewer of the grid's blocks.
    fn spare_shared_bytes(&self) -> u64 {
        let (kernel, needs) = (self.kernel, self.kernel.needs());
        let resident =
            kernel.blocks().div_ceil(kernel.config.sms.into()).min(kernel.blocks_per_sm().into());
        let fits = |&more: &u64| {
            let needs = BlockNeeds { shared_bytes: needs.shared_bytes + more, ..needs };
            u64::from(Occupancy::of(&kernel.config, needs).blocks_per_sm()) >= resident.max(1)
        };
        (1..).map(|kib| kib << 10).take_while(fits).last().unwrap_or(0)
    }
}
