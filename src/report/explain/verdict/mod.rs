//! Names the bottleneck. Each rule looks for one cause, and the causes rank by what they would gain.

mod estimate;
mod flaws;
mod gain;
mod idling;
mod memory;
mod tensor;
mod units;
mod waiting;

use serde::Serialize;

use super::accesses::Accesses;
use super::lines::Lines;
use super::products::{Products, TENSOR_PIPE};
use super::profile::KernelProfile;
use super::what_if::{Speedups, WhatIf};
use super::words::percent;
use crate::stats::Unit;
use gain::{Basis, Gain};

/// A unit this near its peak limits the kernel; ramp-up and the tail keep any from reaching 1.
const SATURATED: f64 = 0.7;
/// A cause that gains less than this is not worth naming.
const WORTH_NAMING: f64 = 1.15;
/// A what-if that gains this much leaves no doubt.
const CLEAR_GAIN: f64 = 1.25;
/// The verdict and those that follow it.
const MOST_FINDINGS: usize = 3;

#[derive(Serialize)]
pub struct Finding {
    /// What the kernel is bound by.
    pub cause: String,
    /// The sentence that says so, if it is the verdict.
    pub headline: String,
    pub evidence: String,
    pub advice: String,
    /// What follows "An SM has 8 warps on average", where the warps needed would mislead.
    #[serde(skip)]
    pub of_warps: Option<&'static str>,
    #[serde(skip)]
    gain: Gain,
}

impl Finding {
    fn new(cause: &str, evidence: &str, gain: Gain, advice: &str) -> Self {
        Self {
            cause: cause.into(),
            headline: format!("The kernel is bound by {cause}."),
            evidence: format!("{evidence} {}", gain.sentence()),
            advice: advice.into(),
            of_warps: None,
            gain,
        }
    }

    fn of_warps(self, remark: &'static str) -> Self {
        Self { of_warps: Some(remark), ..self }
    }
}

pub struct Verdict {
    /// The bottleneck comes first.
    pub findings: Vec<Finding>,
    /// Whether the kernel keeps its tensor cores busy with the warps that it has, however few.
    pub feeds_tensor_cores: bool,
}

impl Verdict {
    /// Without `speedups`, it is from counters alone.
    pub fn of(kernel: &KernelProfile, lines: &Lines, speedups: Option<&Speedups>) -> Self {
        let facts = Facts {
            kernel,
            accesses: Accesses { kernel, lines },
            products: Products::of(kernel),
            speedups,
            busiest: kernel.units().first().copied().unwrap_or((Unit::Issue, 0.0)),
        };
        Self { findings: facts.ranked(), feeds_tensor_cores: facts.feeds_tensor_cores() }
    }

    /// Whether it is worth saying how an SM could hold more.
    pub fn wants_more_warps(&self) -> bool {
        !self.feeds_tensor_cores && self.findings.first().is_none_or(|it| it.of_warps.is_none())
    }
}

struct Facts<'a> {
    kernel: &'a KernelProfile,
    accesses: Accesses<'a>,
    products: Option<Products<'a>>,
    speedups: Option<&'a Speedups>,
    busiest: (Unit, f64),
}

fn best_speedup<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> f64 {
    findings.into_iter().map(|finding| finding.gain.speedup).fold(1.0, f64::max)
}

impl Facts<'_> {
    /// A flaw also idles SMs and loads units. So those causes count only for what they would gain
    /// beyond the worst flaw, and a limit for what it would gain beyond any other cause.
    fn ranked(&self) -> Vec<Finding> {
        let mut flaws = self.flaws();
        flaws.retain(|flaw| flaw.gain.speedup >= WORTH_NAMING);
        let by_flaws = best_speedup(&flaws);
        let adds_to_flaws = |finding: &Finding| finding.gain.speedup / by_flaws >= WORTH_NAMING;
        let few_blocks = self.too_few_blocks();
        let mut idling = self.idling();
        idling.retain(adds_to_flaws);
        let by_all = best_speedup(flaws.iter().chain(&few_blocks).chain(&idling));

        let is_sound = by_all == 1.0;
        let mut limits = self.limits(is_sound);
        // A queue is only where a clear flaw shows.
        limits.retain(|limit| by_flaws < CLEAR_GAIN || limit.cause != memory::QUEUES);
        limits.sort_by(|a, b| b.gain.rank(1.0).total_cmp(&a.gain.rank(1.0)));
        let limits = limits.into_iter().enumerate();
        let limits = limits.filter(|(at, limit)| is_sound && *at == 0 || adds_to_flaws(limit));

        let mut ranked: Vec<(f64, Finding)> = Vec::new();
        ranked.extend(flaws.into_iter().chain(few_blocks).map(|it| (it.gain.rank(1.0), it)));
        ranked.extend(idling.into_iter().map(|it| (it.gain.rank(by_flaws), it)));
        ranked.extend(limits.map(|(_, it)| (it.gain.rank(by_all), it)));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().take(MOST_FINDINGS).map(|(_, finding)| finding).collect()
    }

    /// What the kernel runs into as it is: the units that are saturated, or else what it waits for.
    fn limits(&self, is_sound: bool) -> Vec<Finding> {
        let saturated = [self.bandwidth(is_sound), self.saturated_unit(is_sound)];
        if saturated.iter().any(Option::is_some) {
            return saturated.into_iter().flatten().collect();
        }
        let wait = self.shallow_pipeline().or_else(|| self.congestion()).or_else(|| self.waiting());
        wait.into_iter().collect()
    }

    fn gain(&self, what_if: WhatIf) -> Gain {
        let (speedup, basis) = match self.speedups.and_then(|run| run.outcome(what_if)) {
            Some(&Ok(speedup)) => (speedup, Basis::Simulated),
            _ if what_if.can_gain(self.kernel) => (self.estimate(what_if), Basis::Estimated),
            _ => (1.0, Basis::Estimated),
        };
        Gain { speedup, basis, remedy: what_if.remedy() }
    }

    fn speedup(&self, what_if: WhatIf) -> f64 {
        self.gain(what_if).speedup
    }

    /// Over the whole GPU and the whole kernel.
    fn is_saturated(&self) -> bool {
        self.busiest.1 >= SATURATED || self.saturated_memory().is_some()
    }

    fn feeds_tensor_cores(&self) -> bool {
        let share = self.kernel.use_while_active(TENSOR_PIPE);
        share >= SATURATED || share >= 0.5 && self.speedup(WhatIf::TwiceTheWarps) < CLEAR_GAIN
    }

    /// How near a unit comes to its peak: one of the SMs, while they hold a warp.
    fn load(&self, unit: Unit) -> f64 {
        match unit {
            _ if memory::UNITS.contains(&unit) => self.kernel.stats.utilisation(unit),
            _ => self.kernel.use_while_active(unit),
        }
    }

    /// The highest load among some of the units.
    fn highest_load(&self, is_wanted: impl Fn(Unit) -> bool) -> f64 {
        Unit::all().filter(|&unit| is_wanted(unit)).map(|unit| self.load(unit)).fold(0.0, f64::max)
    }

    /// The most that ending a wait can gain, if it takes `share` of the time.
    fn ending_wait(&self, share: f64, remedy: &'static str) -> Gain {
        Gain::at_most(1.0 / (1.0 - share).max(self.highest_load(|_| true)), remedy)
    }

    /// Such as "no unit averages above 12% of its peak".
    fn nothing_is_busy(&self) -> String {
        format!("no unit averages above {} of its peak", percent(self.busiest.1.max(0.01)))
    }
}
