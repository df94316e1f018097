//! The bars of a summary: its units, its stalls and its what-ifs.

use serde::Serialize;

use super::products::Products;
use super::profile::KernelProfile;
use super::what_if::{Speedups, WhatIf};
use super::words::percent;
use crate::stats::Stall;

pub const UNITS_TITLE: &str = "How near each unit is to its peak";
pub const WHAT_IFS_TITLE: &str = "What if, simulated: the speed-up with";

/// A labelled bar.
#[derive(Serialize)]
pub struct Gauge {
    pub name: String,
    pub share: f64,
    pub figure: String,
    pub note: String,
}

impl Gauge {
    fn new(name: &str, share: f64, note: &str) -> Self {
        Self { name: name.into(), share, figure: percent(share), note: note.into() }
    }
}

pub fn units(kernel: &KernelProfile) -> Vec<Gauge> {
    kernel.units().into_iter().map(|(unit, share)| Gauge::new(unit.name(), share, "")).collect()
}

pub fn stalls(kernel: &KernelProfile) -> Vec<Gauge> {
    let gauge = |(stall, share): (Stall, f64)| {
        let meaning = match stall {
            Stall::Misc => format!("It was in {}", kernel.slow_calls()),
            _ => stall.meaning().replace('`', ""),
        };
        Gauge::new(stall.name(), share, &meaning)
    };
    kernel.stalls().into_iter().map(gauge).collect()
}

/// The speed-up that fills a what-if's bar.
pub fn full_bar(speedups: Option<&Speedups>) -> f64 {
    let outcomes = speedups.iter().flat_map(|speedups| &speedups.0);
    outcomes.flat_map(|(_, outcome)| outcome).copied().fold(2.0, f64::max)
}

/// Those that gain most come first, and those that were not run last.
pub fn what_ifs(kernel: &KernelProfile, speedups: &Speedups) -> Vec<Gauge> {
    let most = full_bar(Some(speedups));
    let gauge = |what_if: WhatIf| {
        let (share, figure, note) = match speedups.outcome(what_if) {
            Some(Ok(speedup)) => {
                let has_products =
                    what_if == WhatIf::TwiceTheAlus && Products::of(kernel).is_some();
                (
                    speedup / most,
                    format!("{speedup:.2}×"),
                    if has_products { "tensor cores too" } else { "" },
                )
            }
            Some(Err(why)) => (0.0, "failed".into(), why.as_str()),
            None => (0.0, "–".into(), what_if.why_not_run(kernel)?),
        };
        Some(Gauge { figure, ..Gauge::new(what_if.name(), share, note) })
    };
    let mut gauges: Vec<Gauge> = WhatIf::ALL.into_iter().filter_map(gauge).collect();
    gauges.sort_by(|a, b| b.share.total_cmp(&a.share));
    gauges
}
