//! L2 holds other things in a whole launch than in a sample, which changes what DRAM has to do.

use crate::config::GpuConfig;
use crate::memory::SECTOR_BYTES;
use crate::stats::{Counters, Stats, Unit};

/// Writes that fill less of L2 than this share never need to be written back. Guessed.
const FEW_WRITES: f64 = 0.25;
/// Write-backs count if they would take DRAM this share of the time. Guessed.
const NOTABLE_WRITE_BACKS: f64 = 0.02;
/// They delay nothing if DRAM, even with them, is busy for less of the time than this. Guessed.
const BUSY_DRAM: f64 = 0.5;

/// What L2 holds of different lines. When it is split, each half may have its own copy.
pub fn l2_bytes(config: &GpuConfig) -> f64 {
    f64::from(config.l2_kib) * 1024.0 / f64::from(config.l2_halves)
}

/// How long DRAM takes over `bytes` at its best.
pub fn dram_cycles(bytes: f64, config: &GpuConfig) -> f64 {
    config.cycles_in(bytes / config.dram_sustained_gbps())
}

/// Whether time will pass differently once L2 is full, and writes back what these moments left there.
pub fn hides_write_backs(from: &Stats, to: &Stats, factor: f64, config: &GpuConfig) -> bool {
    let cycles = (to.timed.cycles - from.timed.cycles) as f64;
    let gathered = (to.timed.unwritten_bytes - from.timed.unwritten_bytes) as f64;
    let hidden = dram_cycles(gathered, config) / cycles;
    let busy = (to.busy_cycles(Unit::Dram) - from.busy_cycles(Unit::Dram)) / cycles;
    gathered * factor > FEW_WRITES * l2_bytes(config)
        && hidden > NOTABLE_WRITE_BACKS
        && busy + hidden > BUSY_DRAM
}

/// Corrects extrapolated figures, given the `work` of the whole launch.
pub fn account_for_writes(stats: &mut Stats, work: &Counters, config: &GpuConfig) {
    let Stats { counters, timed, .. } = stats;
    if counters.global_store_sectors == 0 {
        let bytes = work.global_store_sectors * u64::from(SECTOR_BYTES);
        counters.l2_write_sectors += work.global_store_sectors;
        counters.interconnect_bytes += bytes;
        timed.unwritten_bytes += bytes as i64;
    }
    // Written lines keep the share of L2 that they have of all the lines that pass through it.
    let moved = (counters.dram_read_bytes + counters.dram_write_bytes) as f64;
    let unwritten = timed.unwritten_bytes.max(0) as f64;
    let share = (unwritten + counters.dram_write_bytes as f64) / (moved + unwritten).max(1.0);
    let seen = timed.l2_dirty_bytes.unwrap_or(0) as f64;
    let kept = unwritten.min(seen.max(share * l2_bytes(config)));
    let written_back = unwritten - kept;
    // As many of them need their sectors completed as of those that were seen.
    let partial = counters.dram_completing_bytes as f64 / counters.dram_write_bytes.max(1) as f64;
    let completing = written_back * partial.min(1.0);
    counters.dram_completing_bytes += completing as u64;
    counters.dram_read_bytes += completing as u64;
    counters.dram_write_bytes += written_back as u64;
    timed.unwritten_bytes -= written_back as i64;
    timed.l2_dirty_bytes = Some(seen.max(kept) as u64);
    stats.add_busy_cycles(Unit::Dram, dram_cycles(written_back + completing, config));
    let lacking = (stats.memory_cycles() - stats.timed.cycles as f64).max(0.0);
    stats.set_cycles(stats.timed.cycles + lacking as u64, config);
    stats.timed.error_cycles += lacking / 2.0;
}

/// A span may hold more or less than its share of accesses. Where only loads and stores reach
/// L2, what they cause there follows their sectors in the whole launch's `work`.
pub fn account_for_sectors(counters: &mut Counters, work: &Counters) {
    let scale = |counts: &mut [&mut u64], sectors: u64, seen: u64| {
        let factor = if seen == 0 { 1.0 } else { sectors as f64 / seen as f64 };
        counts.iter_mut().for_each(|count| **count = (**count as f64 * factor).round() as u64);
    };
    let mut missed_bytes = missed_bytes(counters);
    let of_loads = &mut [
        &mut counters.l1_read_sectors,
        &mut counters.l1_hit_sectors,
        &mut counters.l2_read_sectors,
        &mut counters.l2_hit_sectors,
        &mut missed_bytes,
    ];
    scale(of_loads, work.global_load_sectors, counters.global_load_sectors);
    let of_stores = &mut [
        &mut counters.l2_write_sectors,
        &mut counters.dram_write_bytes,
        &mut counters.dram_completing_bytes,
    ];
    scale(of_stores, work.global_store_sectors, counters.global_store_sectors);
    counters.dram_read_bytes = missed_bytes + counters.dram_completing_bytes;
}

/// What DRAM read for the misses of L2.
fn missed_bytes(counters: &Counters) -> u64 {
    counters.dram_read_bytes.saturating_sub(counters.dram_completing_bytes)
}

/// Loads whose `footprint` fits L2 miss only once, however often they did while the sample warmed it.
pub fn account_for_reuse(stats: &mut Stats, footprint: u64, config: &GpuConfig) {
    let counters = &mut stats.counters;
    if footprint as f64 <= l2_bytes(config) {
        let spared = missed_bytes(counters).saturating_sub(footprint);
        counters.dram_read_bytes -= spared;
        counters.l2_hit_sectors += spared / u64::from(SECTOR_BYTES);
        stats.add_busy_cycles(Unit::Dram, -dram_cycles(spared as f64, config));
    }
}
