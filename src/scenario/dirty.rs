//! A kernel ends with its last writes still in L2, so a short one can seem faster than its DRAM.

use crate::config::GpuConfig;
use crate::stats::Stats;

/// How many times its length a run must need at DRAM's peak to be worth a warning.
const FLATTERY: f64 = 1.25;

/// Warns if DRAM could not have taken all that the timed launches wrote in the time that they took.
pub fn warning(totals: &Stats, config: &GpuConfig) -> Option<String> {
    let left_behind =
        u64::try_from(totals.timed.unwritten_bytes).ok().filter(|&bytes| bytes > 0)?;
    let bytes = totals.counters.dram_read_bytes + totals.counters.dram_write_bytes + left_behind;
    let needed_ns = bytes as f64 / config.dram_sustained_gbps();
    (needed_ns > FLATTERY * totals.timed.time_ns).then(|| {
        "the kernels leave so much unwritten in L2 (`l2_dirty_bytes`) that they seem faster than \
         DRAM allows; for a sustained rate, use larger buffers or a `warmup` launch"
            .into()
    })
}
