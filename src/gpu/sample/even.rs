//! A grid whose blocks are alike. It is timed from its start until its rates have settled, which can
//! be long before a block ends. A last wave that is not full has rates of its own.

use super::MANY_WAVES;
use super::probe::Probe;
use super::trial::{Trial, on_trial};
use crate::gpu::Failure;
use crate::gpu::ready::Ready;
use crate::gpu::survey::{Survey, Weighed};

/// How many standard deviations above the mean the fullest SM's share of a last wave is. Fitted to a
/// tiled matrix product on two cards.
const CROWDING: f64 = 1.9;
/// SMs that keep within this of each other free their slots in turn, and none is crowded. Fitted.
const IN_STEP: f64 = 0.005;
/// From here on a last wave takes nearly as long as a full one, whatever its own rates.
const VERY_CROWDED: f64 = 0.7;

/// Whether none does much more than the median, and few do less, as those at an edge may.
pub fn are_even(weighed: &[Weighed]) -> bool {
    let mut efforts: Vec<f64> = weighed.iter().map(|it| it.effort).collect();
    efforts.sort_by(f64::total_cmp);
    let median = efforts[efforts.len() / 2];
    let light = efforts.partition_point(|&effort| effort < 0.9 * median);
    efforts[efforts.len() - 1] <= 1.1 * median && light <= efforts.len().div_ceil(8)
}

pub fn time(survey: &Survey, ready: &mut Ready<'_>) -> Result<Trial, Failure> {
    let clusters = survey.clusters;
    let wave = ready.clusters_in_wave().min(clusters);
    let waves = clusters as f64 / wave as f64;
    let mut head = Probe::new(survey, 0..clusters, ready);
    let config = &ready.code.config.clone();
    let time_head = |ready: &mut Ready<'_>| {
        let part = head.run(ready)?;
        Ok((part, head.extrapolate(clusters, config)))
    };
    let (part, whole) = on_trial(ready, time_head, |(_, whole)| whole.is_some())?;
    let Some(mut stats) = whole else { return Ok(Trial::RanWhole(part)) };
    let mut timed_instructions = part.counters.warp_instructions;
    let last_wave = clusters % wave;
    if waves < MANY_WAVES && last_wave > 0 {
        let of_full_wave = stats.timed.cycles as f64 / waves;
        let slots = f64::from(ready.plan.occupancy.blocks_per_sm() * config.ideal_occupancy_factor);
        let crowding = if head.skew() > IN_STEP { crowding(waves.fract(), slots) } else { 0.0 };
        let crowding = crowding * (1.0 - stats.use_of_memory());
        let mut of_last_wave = of_full_wave * waves.fract();
        if crowding < VERY_CROWDED {
            let mut tail = Probe::new(survey, clusters - last_wave..clusters, ready);
            let part = on_trial(ready, |ready| tail.run(ready), |_| true)?;
            timed_instructions += part.counters.warp_instructions;
            let mut last = tail.extrapolate(last_wave, config).unwrap_or(part);
            last.timed.launch_ns = 0.0;
            of_last_wave = last.timed.cycles as f64;
            stats = head.extrapolate(clusters - last_wave, config).unwrap_or(stats);
            stats.add(&last);
        }
        let gap = (of_full_wave - of_last_wave).max(0.0);
        stats.set_cycles(stats.timed.cycles + (crowding * gap) as u64, config);
        stats.timed.error_cycles += gap * crowding.min(1.0 - crowding);
    }
    // How the last blocks drain is not seen.
    stats.timed.error_cycles += stats.timed.cycles as f64 * (0.4 / waves).min(0.04);
    stats.timed.untimed_instructions =
        stats.counters.warp_instructions.saturating_sub(timed_instructions);
    stats.scale_details_of(&part);
    Ok(Trial::Extrapolated(stats))
}

/// A last wave that is timed alone is spread evenly. After another, it takes the `filled` share of an
/// SM's `slots` that come free first, so some SM gets more. This is how near that SM is to full.
fn crowding(filled: f64, slots: f64) -> f64 {
    let mean = filled * slots;
    let fullest = (mean + CROWDING * (mean * (1.0 - filled)).sqrt()).min(slots);
    if fullest > mean.ceil() { (fullest - mean.ceil()) / (slots - mean.ceil()) } else { 0.0 }
}
