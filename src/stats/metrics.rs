//! The built-in metrics.

use std::sync::LazyLock;

use super::custom::Sum;
use super::{Stall, Stats, Unit, Work};
use crate::engine::PipeKind;
use crate::expr::Value;

/// The value of a metric.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Figure {
    /// An exact count.
    Count(u64),
    /// A time, a rate or a ratio.
    Real(f64),
    /// A name.
    Text(String),
    /// The run did not model it, or it is a ratio of nothing.
    NotModelled,
}

impl Figure {
    /// Its value, if it is a number.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Count(count) => Some(count as f64),
            Self::Real(real) => Some(real),
            Self::Text(_) | Self::NotModelled => None,
        }
    }

    fn quotient(amount: f64, out_of: f64) -> Self {
        if out_of > 0.0 { Self::Real(amount / out_of) } else { Self::NotModelled }
    }

    fn ratio(count: u64, out_of: u64) -> Self {
        Self::quotient(count as f64, out_of as f64)
    }
}

impl From<Figure> for Value {
    fn from(figure: Figure) -> Self {
        match figure {
            Figure::Count(count) => count.into(),
            Figure::Real(real) => real.into(),
            Figure::Text(text) => text.as_str().into(),
            Figure::NotModelled => Self::Missing,
        }
    }
}

/// A built-in metric.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "a test holds the manual to the unit and meaning")
)]
pub struct Metric {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: &'static str,
    formula: Formula,
}

#[derive(Clone, Copy, Debug)]
enum Formula {
    /// Known without the timing model too.
    Always(fn(&Stats) -> Figure),
    Timed(fn(&Stats) -> Figure),
    Share(Stall),
    Use(Unit),
    Threads(Work),
}

#[rustfmt::skip]
static METRICS: LazyLock<Vec<Metric>> = LazyLock::new(|| {
    use Figure::{Count, Real};
    use Formula::{Always, Timed};
    let metric = |name, unit, meaning, formula| Metric { name, unit, meaning, formula };
    let mut metrics = vec![
        metric("cycles", "cycles", "From a kernel's first block being dispatched until its warps have retired and its atomics are done",
            Timed(|s| Count(s.timed.cycles))),
        metric("time_ns", "ns", "The same in time",
            Timed(|s| Real(s.timed.time_ns))),
        metric("launch_ns", "ns", "The fixed cost of the launches, start-up included",
            Timed(|s| Real(s.timed.launch_ns))),
        metric("copy_ns", "ns", "Copies over the host link",
            Timed(|s| Real(s.timed.copy_ns))),
        metric("total_ns", "ns", "Kernels, launches and copies, as the host sees them",
            Timed(|s| Real(s.timed.time_ns + s.timed.launch_ns + s.timed.copy_ns))),
        metric("warp_instructions", "instructions", "Instructions issued, after lowering",
            Always(|s| Count(s.counters.warp_instructions))),
        metric("thread_instructions", "instructions", "Their active lanes, summed; a false guard leaves a lane active",
            Always(|s| Count(s.counters.thread_instructions))),
        metric("simt_efficiency", "ratio", "Active lanes over the lanes of the instructions issued",
            Always(|s| Figure::ratio(s.counters.thread_instructions, s.lane_slots))),
        metric("ipc_per_sm", "instructions a cycle", "Warp instructions for each cycle and SM",
            Timed(|s| Figure::ratio(s.counters.warp_instructions, s.timed.sm_cycles))),
        metric("branches", "instructions", "Conditional branches issued; a guarded exit is one",
            Always(|s| Count(s.counters.branches))),
        metric("divergent_branches", "instructions", "Those that split their warp",
            Always(|s| Count(s.counters.divergent_branches))),
        metric("threads_launched", "threads", "Threads in all blocks",
            Always(|s| Count(s.counters.threads_launched))),
        metric("warps_launched", "warps", "Warps in all blocks, partial ones included",
            Always(|s| Count(s.counters.warps_launched))),
        metric("occupancy", "ratio", "Resident warps allowed over the most an SM holds; launches weigh by their time",
            Always(|s| Figure::quotient(s.occupancy.0, s.occupancy.1))),
        metric("achieved_occupancy", "ratio", "Resident warps over that most, averaged over the cycles in which an SM has any",
            Timed(|s| Figure::ratio(s.counters.stalls.iter().sum(), s.timed.warp_slot_cycles))),
        metric("occupancy_limiter", "text", "What limits the longest launch: `warps`, `registers`, `shared`, `blocks`, `barriers` or `cluster`, joined by `+`",
            Always(|s| s.limiter.clone().map_or(Figure::NotModelled, |(_, by)| Figure::Text(by)))),
        metric("global_load_requests", "requests", "Global loads in which at least one lane takes part",
            Timed(|s| Count(s.counters.global_load_requests))),
        metric("global_load_sectors", "sectors", "The distinct 32-byte sectors of each, summed",
            Timed(|s| Count(s.counters.global_load_sectors))),
        metric("global_store_requests", "requests", "The same for stores; atomics count as neither",
            Timed(|s| Count(s.counters.global_store_requests))),
        metric("global_store_sectors", "sectors", "The distinct sectors of each store, summed",
            Timed(|s| Count(s.counters.global_store_sectors))),
        metric("shared_bank_conflicts", "passes", "Passes beyond the fewest that the access width allows",
            Timed(|s| Count(s.counters.shared_bank_conflicts))),
        metric("l1_hit_rate", "ratio", "Sectors loaded that L1 held or had already asked for",
            Timed(|s| Figure::ratio(s.counters.l1_hit_sectors, s.counters.l1_read_sectors))),
        metric("l2_hit_rate", "ratio", "Sectors read from L2, by loads and atomics, that needed no DRAM read",
            Timed(|s| Figure::ratio(s.counters.l2_hit_sectors, s.counters.l2_read_sectors))),
        metric("dram_read_bytes", "bytes", "Read from DRAM",
            Timed(|s| Count(s.counters.dram_read_bytes))),
        metric("dram_write_bytes", "bytes", "Written back to DRAM; what is still dirty in L2 is not counted",
            Timed(|s| Count(s.counters.dram_write_bytes))),
        metric("dram_gbps", "GB/s", "Both, over `time_ns`",
            Timed(|s| {
                let bytes = s.counters.dram_read_bytes + s.counters.dram_write_bytes;
                Figure::quotient(bytes as f64, s.timed.time_ns)
            })),
        metric("printf_lost", "calls", "`printf` calls whose output was overwritten in a full buffer",
            Always(|s| Count(s.counters.printf_lost))),
    ];
    let share = |stall: Stall| metric(stall.metric_name(), "ratio", stall.meaning(), Formula::Share(stall));
    metrics.extend(Stall::ALL.map(share));
    metrics.extend([
        metric("l2_dirty_bytes", "bytes", "Written, and still in L2 at the end of the last launch",
            Timed(|s| Count(s.timed.l2_dirty_bytes.unwrap_or(0)))),
        metric("spill_bytes", "bytes", "Local memory that each thread's spilled registers take; the most of any launch",
            Always(|s| Count(s.spill_bytes))),
        metric("load_latency", "cycles", "The mean time from a global load's issue to its data, hits included",
            Timed(|s| Figure::ratio(s.counters.global_load_cycles, s.counters.global_load_requests))),
        metric("dram_row_hit_rate", "ratio", "DRAM's reads and writes that found their row open",
            Timed(|s| Figure::ratio(s.counters.dram_row_hits, s.counters.dram_row_hits + s.counters.dram_activations))),
        metric("prefetches", "lines", "Fetched by `gpu.prefetcher`",
            Timed(|s| Count(s.counters.prefetches))),
        metric("prefetch_accuracy", "ratio", "Those that a load used before they left L1",
            Timed(|s| Figure::ratio(s.counters.used_prefetches, s.counters.prefetches))),
    ]);
    metrics.extend(Unit::all().map(|unit| metric(unit.metric(), "ratio", unit.name(), Formula::Use(unit))));
    metrics.extend(Work::ALL.map(|(work, name, meaning)| metric(name, "instructions", meaning, Formula::Threads(work))));
    metrics.extend([
        metric("register_reads", "words", "32-bit operands that active lanes read; predicates do not count",
            Timed(|s| Count(s.counters.register_reads))),
        metric("register_writes", "words", "The same for results",
            Timed(|s| Count(s.counters.register_writes))),
        metric("shared_accesses", "passes", "Through the banks of shared memory, with up to 128 bytes each; conflicts included",
            Timed(|s| Count(s.counters.shared_passes))),
        metric("l1_read_sectors", "sectors", "Asked of L1 by global and local loads",
            Timed(|s| Count(s.counters.l1_read_sectors))),
        metric("l2_read_sectors", "sectors", "Asked of L2 by loads, prefetches and atomics",
            Timed(|s| Count(s.counters.l2_read_sectors))),
        metric("l2_write_sectors", "sectors", "Stored to L2",
            Timed(|s| Count(s.counters.l2_write_sectors))),
        metric("interconnect_bytes", "bytes", "Between the SMs and L2, both ways; a read request counts as 32",
            Timed(|s| Count(s.counters.interconnect_bytes))),
        metric("dram_activations", "rows", "Opened in DRAM",
            Timed(|s| Count(s.counters.dram_activations))),
        metric("tensor_fmas", "FMAs", "Multiply-adds done by the tensor cores, integer ones included",
            Timed(|s| Count(s.counters.tensor_fmas))),
        metric("tensor_tflops", "TFLOP/s", "Two operations for each, over `time_ns`",
            Timed(|s| Figure::quotient(s.tensor_operations(), 1000.0 * s.timed.time_ns))),
        metric("tensor_peak_tflops", "TFLOP/s", "The same if every tensor pipe were always busy with this mixture of products",
            Timed(|s| {
                let busy_ns = s.timed.time_ns * s.utilisation(Unit::Pipe(PipeKind::Tensor));
                Figure::quotient(s.tensor_operations(), 1000.0 * busy_ns)
            })),
        metric("sampled", "ratio", "The share of the warp instructions that were timed; 1 without `--sample`",
            Timed(|s| Real(s.timed_share()))),
        metric("sampling_error", "ratio", "An estimate of how far sampling may have put `cycles` out, as a share of them",
            Timed(|s| Real(s.sampling_error()))),
    ]);
    metrics
});

impl Metric {
    /// In the order of their columns.
    pub fn all() -> &'static [Metric] {
        &METRICS
    }

    /// The details are those after the stalls.
    pub fn main_and_details() -> (&'static [Metric], &'static [Metric]) {
        let last_stall = METRICS.iter().rposition(|it| matches!(it.formula, Formula::Share(_)));
        METRICS.split_at(last_stall.map_or(0, |at| at + 1))
    }
}

impl Stats {
    /// A built-in metric, or one that a plugin added; `NotModelled` for any other name.
    pub fn metric(&self, name: &str) -> Figure {
        // A plugin's own name hides a built-in one, so that a metric added later breaks nobody.
        if let Some(&Sum { amount, out_of }) = self.custom.get(name) {
            return out_of.map_or(Figure::Real(amount), |out_of| Figure::quotient(amount, out_of));
        }
        let Some(metric) = METRICS.iter().find(|metric| metric.name == name) else {
            return Figure::NotModelled;
        };
        let stalls = &self.counters.stalls;
        match metric.formula {
            Formula::Always(formula) => formula(self),
            _ if self.functional => Figure::NotModelled,
            Formula::Timed(formula) => formula(self),
            Formula::Share(stall) => Figure::ratio(stalls[stall as usize], stalls.iter().sum()),
            Formula::Use(_) if self.timed.cycles == 0 => Figure::NotModelled,
            Formula::Use(unit) => Figure::Real(self.utilisation(unit)),
            Formula::Threads(work) => Figure::Count(self.counters.work[work as usize]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_page_lists_every_metric() {
        let page = std::fs::read_to_string("docs/metrics.md").unwrap();
        for Metric { name, unit, meaning, .. } in Metric::all() {
            let row = format!("| `{name}` | {unit} | {meaning} |");
            assert!(page.contains(&row), "docs/metrics.md lacks\n{row}");
        }
    }
}
