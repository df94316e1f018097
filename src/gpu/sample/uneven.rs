//! A grid whose blocks differ. A few stretches of it run one after another, each long enough to
//! outlast its longest blocks. The last is the grid's real end, where those decide the time.

use std::ops::{ControlFlow, Range};

use super::LARGEST_SHARE;
use super::traffic::{dram_cycles, hides_write_backs, l2_bytes};
use super::trial::{Trial, on_trial};
use crate::gpu::dispatch::Dispatcher;
use crate::gpu::figures::figures_so_far;
use crate::gpu::gauge::Activity;
use crate::gpu::ready::Ready;
use crate::gpu::survey::{Survey, Weighed};
use crate::gpu::{Failure, timed};
use crate::memory::SECTOR_BYTES;
use crate::stats::Stats;

/// A grid with fewer cannot be sampled.
pub const FEWEST_WAVES: u64 = 5;
const MOST_STRETCHES: u64 = 4;
/// The parts of a grid within which blocks are compared.
const PARTS: usize = 8;
/// Parts of a grid have other work if it differs by this share. Guessed.
const OTHER_WORK: f64 = 0.1;
/// How far the extrapolated cycles may be out even if all stretches agree, as a share. Guessed.
const LEAST_ERROR: f64 = 0.03;

/// How the work lies along the grid.
struct Profile {
    /// By cluster.
    weighed: Vec<Weighed>,
    /// The share of all instructions that comes before each of those, and then 1.
    before: Vec<f64>,
}

impl Profile {
    fn new(survey: &Survey) -> Self {
        let mut weighed = survey.weighed.clone();
        weighed.sort_by_key(|it| it.cluster);
        let share = survey.weight() / survey.instructions();
        let mut before = vec![0.0];
        let mut sum = 0.0;
        for it in &weighed {
            sum += it.instructions * share;
            before.push(sum);
        }
        Self { weighed, before }
    }

    fn share_before(&self, cluster: u64) -> f64 {
        self.before[self.weighed.partition_point(|it| it.cluster < cluster)]
    }

    fn share_of(&self, stretch: &Range<u64>) -> f64 {
        self.share_before(stretch.end) - self.share_before(stretch.start)
    }

    /// The share of all instructions that each of its clusters has.
    fn density(&self, stretch: &Range<u64>) -> f64 {
        self.share_of(stretch) / (stretch.end - stretch.start).max(1) as f64
    }

    fn parts(&self) -> impl Iterator<Item = &[Weighed]> {
        self.weighed.chunks(self.weighed.len().div_ceil(PARTS))
    }

    /// About how many waves of its neighbours the longest block lasts.
    fn longest_life(&self) -> f64 {
        let longest = |part: &[Weighed]| part.iter().map(|it| it.longest).fold(0.0, f64::max);
        self.parts().map(|part| longest(part) / mean(part, |it| it.longest)).fold(1.0, f64::max)
    }

    /// Whether some parts have other work than the rest.
    fn has_trend(&self) -> bool {
        let overall = mean(&self.weighed, |it| it.effort);
        self.parts().any(|part| (mean(part, |it| it.effort) / overall - 1.0).abs() > OTHER_WORK)
    }
}

fn mean(weighed: &[Weighed], of: impl Fn(&Weighed) -> f64) -> f64 {
    weighed.iter().map(of).sum::<f64>() / weighed.len() as f64
}

/// Stretches of clusters, each of which is measured over its last `measured`.
struct Course {
    stretches: Vec<Range<u64>>,
    measured: u64,
    /// Of all instructions, that of the stretches.
    share: f64,
}

impl Course {
    fn plan(survey: &Survey, profile: &Profile, ready: &Ready<'_>) -> Option<Self> {
        let config = &ready.code.config;
        let life = profile.longest_life();
        let wave = ready.clusters_in_wave() as f64;
        let bytes = survey.sectors() * f64::from(SECTOR_BYTES);
        let issue_cycles = survey.instructions() / f64::from(config.sms * config.schedulers());
        let filling_l2 = match dram_cycles(bytes, config) > issue_cycles / 2.0 {
            true => 3.0 * l2_bytes(config) / bytes * survey.clusters as f64,
            false => 0.0,
        };
        let measured = ((life / 2.0).max(1.0) * wave) as u64;
        let length = measured + ((life + 0.5) * wave) as u64;
        let first = 0..length.max(measured + filling_l2 as u64);
        let rest = survey.clusters.checked_sub(first.end)?;
        let counts = if profile.has_trend() { 3..=MOST_STRETCHES } else { 1..=1 };
        counts.rev().find_map(|count| {
            let later = (1..count).map(|number| first.end + rest * number / (count - 1));
            let stretches: Vec<_> = match count {
                1 => std::iter::once(rest..survey.clusters).collect(),
                _ => {
                    [first.clone()].into_iter().chain(later.map(|end| end - length..end)).collect()
                }
            };
            let share: f64 = stretches.iter().map(|stretch| profile.share_of(stretch)).sum();
            let are_apart = stretches.array_windows().all(|[a, b]| a.end <= b.start);
            (are_apart && share <= LARGEST_SHARE).then_some(Self { stretches, measured, share })
        })
    }

    /// The clusters that have started at each end of each measurement.
    fn marks(&self) -> impl Iterator<Item = u64> + '_ {
        let ends = self.stretches.iter().scan(0, |started, stretch| {
            *started += stretch.end - stretch.start;
            Some(*started)
        });
        ends.flat_map(|end| [end - self.measured, end])
    }

    /// Gives the figures of all its stretches, and those at each of its marks.
    fn time(&self, survey: &Survey, ready: &mut Ready<'_>) -> Result<(Stats, Vec<Stats>), Failure> {
        let mut gauge = ready.gauge(Activity::Sampling);
        gauge.expected_instructions = Some(self.share * survey.instructions());
        let clusters = self.marks().last().unwrap_or(0);
        let mut due = self.marks().peekable();
        let mut marks = Vec::new();
        let part = ready.time(&self.stretches, |world, code| {
            gauge.report(timed::elapsed(world), code);
            let waiting = world.resource::<Dispatcher>().waiting_blocks();
            let started = clusters - waiting / u64::from(code.geometry.blocks_per_cluster());
            while due.next_if(|&due| due <= started).is_some() {
                marks.push(figures_so_far(world));
            }
            ControlFlow::Continue(())
        })?;
        Ok((part, marks))
    }

    /// The share of the untimed work that goes at each stretch's rates. A block in a gap is taken for
    /// the mixture of those on its two sides that has its instructions.
    fn weights(&self, profile: &Profile) -> Vec<f64> {
        let mut weights = vec![0.0; self.stretches.len()];
        weights[0] = profile.share_before(self.stretches[0].start);
        for (number, [before, after]) in self.stretches.array_windows().enumerate() {
            let gap = before.end..after.start;
            let [low, high] =
                [before, after].map(|it| profile.density(&(it.end - self.measured..it.end)));
            let along = match (high - low).abs() > OTHER_WORK * low {
                true => ((profile.density(&gap) - low) / (high - low)).clamp(0.0, 1.0),
                false => 0.5,
            };
            let of_after =
                along * high / (along * high + (1.0 - along) * low).max(f64::MIN_POSITIVE);
            weights[number] += profile.share_of(&gap) * (1.0 - of_after);
            weights[number + 1] += profile.share_of(&gap) * of_after;
        }
        let all: f64 = weights.iter().sum();
        weights.into_iter().map(|weight| weight / all).collect()
    }
}

pub fn time(survey: &Survey, ready: &mut Ready<'_>) -> Result<Trial, Failure> {
    let profile = Profile::new(survey);
    let Some(course) = Course::plan(survey, &profile, ready) else { return Ok(Trial::NotWorthIt) };
    let (part, marks) = on_trial(ready, |ready| course.time(survey, ready), |_| true)?;
    let spans = marks.as_chunks::<2>().0;
    let config = &ready.code.config;
    let misleads = |span: &[Stats; 2]| {
        let factor = survey.instructions() / instructions(span);
        instructions(span) == 0.0 || hides_write_backs(&span[0], &span[1], factor, config)
    };
    if spans.len() < course.stretches.len() || spans.iter().any(misleads) {
        return Ok(Trial::NotWorthIt);
    }

    let untimed = (survey.instructions() - part.counters.warp_instructions as f64).max(0.0);
    let weights = course.weights(&profile);
    let mut stats = part.clone();
    for (span, weight) in spans.iter().zip(&weights) {
        stats.extend(&span[0], &span[1], untimed * weight / instructions(span));
    }
    stats.set_cycles(stats.timed.cycles, config);
    let added = (stats.timed.cycles - part.timed.cycles) as f64;
    let slopes = spans
        .iter()
        .map(|span| (span[1].timed.cycles - span[0].timed.cycles) as f64 / instructions(span));
    let scatter: f64 =
        slopes.zip(weights).map(|(slope, weight)| weight * (slope * untimed - added).abs()).sum();
    stats.timed.error_cycles = LEAST_ERROR * added + scatter / 2.0;
    stats.timed.untimed_instructions = untimed as u64;
    stats.scale_details_of(&part);
    Ok(Trial::Extrapolated(stats))
}

fn instructions([from, to]: &[Stats; 2]) -> f64 {
    (to.counters.warp_instructions - from.counters.warp_instructions) as f64
}
