//! Times some like clusters until the forecast of their end has settled.

use std::ops::{ControlFlow, Range, RangeInclusive};

use bevy_ecs::world::World;

use super::mix::Mix;
use super::traffic::{dram_cycles, hides_write_backs};
use super::{LARGEST_SHARE, MANY_WAVES, Sample};
use crate::config::GpuConfig;
use crate::engine::Agenda;
use crate::gpu::figures::figures_so_far;
use crate::gpu::gauge::Activity;
use crate::gpu::ready::Ready;
use crate::gpu::survey::Survey;
use crate::gpu::{Failure, timed};
use crate::memory::SECTOR_BYTES;
use crate::sm::{Desks, Sm};
use crate::stats::{Counters, Stats};

/// The forecasts in a row that must agree, and how nearly.
const AGREEING: usize = 3;
const AGREEMENT: f64 = 0.015;
/// How far rates that have settled may still drift. Fitted to twenty launches.
const DRIFT: f64 = 0.02;
/// How much further, if memory is at its peak and only the first wave has been seen. Fitted.
const DRIFT_OF_FIRST_WAVE: f64 = 0.06;
/// A wave of fewer instructions than this is worth seeing whole.
const SHORT_WAVE: f64 = 2e6;
/// The share of a launch that is worth timing, and the most instructions. Guessed.
const EFFORT: (f64, f64) = (0.03, 8e6);
/// The same, if the rest runs for its values: that takes so long that a larger sample costs little.
const EFFORT_WITH_VALUES: (f64, f64) = (0.15, 50e6);
/// Memory sets the pace if it is busy for this share of the time. Guessed.
const MEMORY_SETS_PACE: f64 = 0.8;
/// The share of all that has been timed which a typical span holds. Guessed.
const TYPICAL_SPAN: RangeInclusive<f64> = 0.3..=0.7;
/// Accesses matter if their sectors take this share of a span's time. Guessed.
const ACCESSES_MATTER: f64 = 0.03;
/// How far the sectors of a typical span may be from its share of the launch's. Guessed.
const SECTOR_TOLERANCE: f64 = 0.2;

/// The blocks that an SM holds, and the instructions that it has issued.
#[derive(Clone, Copy, Default)]
struct SmWork {
    blocks: u32,
    instructions: f64,
}

/// A moment of a probe.
struct Mark {
    stats: Stats,
    lanes_at: Vec<u64>,
    /// By number.
    sms: Vec<SmWork>,
}

impl Mark {
    fn of(world: &mut World) -> Self {
        let mut sms = vec![SmWork::default(); world.resource::<Agenda>().sms.len()];
        for (sm, counters) in world.query::<(&Sm, &Counters)>().iter(world) {
            let instructions = counters.warp_instructions as f64;
            sms[sm.number() as usize] = SmWork { blocks: sm.resident_blocks(), instructions };
        }
        let lanes_at = world.resource::<Desks>().lanes_at();
        Self { stats: figures_so_far(world), lanes_at, sms }
    }

    /// How many instructions a block has had, on the SMs that have the most blocks.
    fn pace(&self) -> f64 {
        let most = self.sms.iter().map(|sm| sm.blocks).max().unwrap_or(0);
        let fullest = || self.sms.iter().filter(|sm| sm.blocks == most);
        let instructions: f64 = fullest().map(|sm| sm.instructions).sum();
        instructions / (fullest().count() as f64 * f64::from(most.max(1)))
    }

    /// The cycles since an `earlier` mark or, if they are more, those of the work that L2 or DRAM has
    /// taken on. A queue that grows hides that work for a while.
    fn cycles_since(&self, earlier: &Self) -> f64 {
        self.memory_cycles_since(earlier).max(self.cycles() - earlier.cycles())
    }

    fn memory_cycles_since(&self, earlier: &Self) -> f64 {
        self.stats.memory_cycles() - earlier.stats.memory_cycles()
    }

    fn instructions(&self) -> f64 {
        self.stats.counters.warp_instructions as f64
    }

    fn sectors(&self) -> f64 {
        self.stats.counters.global_sectors() as f64
    }

    fn cycles(&self) -> f64 {
        self.stats.timed.cycles as f64
    }
}

/// When the clusters will have ended, going by the span from the mark `base` to a later one.
struct Forecast {
    base: usize,
    cycles: f64,
}

pub struct Probe {
    clusters: Range<u64>,
    mix: Mix,
    /// These four are in instructions.
    least: f64,
    of_block: f64,
    of_cluster: f64,
    of_wave: f64,
    sectors_an_instruction: f64,
    /// What DRAM takes over one.
    sector_cycles: f64,
    marks: Vec<Mark>,
    /// The latest in a row.
    forecasts: Vec<Forecast>,
}

impl Probe {
    pub fn new(survey: &Survey, clusters: Range<u64>, ready: &Ready<'_>) -> Self {
        let config = &ready.code.config;
        let of_cluster = survey.instructions() / survey.clusters as f64;
        let (share, most_effort) = match ready.options.sample {
            Some(Sample::Values) => EFFORT_WITH_VALUES,
            _ => EFFORT,
        };
        let count = (clusters.end - clusters.start) as f64;
        Self {
            least: of_cluster * count * f64::min(share, most_effort / survey.effort()),
            mix: Mix::new(&ready.kernel.program().insts, survey.lanes_at()),
            of_block: of_cluster / f64::from(ready.code.geometry.blocks_per_cluster()),
            of_cluster,
            of_wave: of_cluster
                * ready.clusters_in_wave().min(clusters.end - clusters.start) as f64,
            sectors_an_instruction: survey.sectors() / survey.instructions(),
            sector_cycles: dram_cycles(SECTOR_BYTES.into(), config),
            marks: Vec::new(),
            forecasts: Vec::new(),
            clusters,
        }
    }

    fn of_all(&self) -> f64 {
        self.of_cluster * (self.clusters.end - self.clusters.start) as f64
    }

    /// Gives the figures of what was timed, which is all if they never settle.
    pub fn run(&mut self, ready: &mut Ready<'_>) -> Result<Stats, Failure> {
        let mut gauge = ready.gauge(Activity::Sampling);
        gauge.expected_instructions = Some(self.of_all());
        let spacing = (self.of_wave / 10.0).clamp(4e3, 7e4);
        let mut next_mark = spacing;
        let clusters = self.clusters.clone();
        ready.time(&[clusters], |world, code| {
            let elapsed = timed::elapsed(world);
            gauge.report(elapsed, code);
            let instructions = elapsed.instructions as f64;
            if instructions < next_mark || instructions > LARGEST_SHARE * self.of_all() {
                return ControlFlow::Continue(());
            }
            next_mark = instructions + spacing.max(instructions / 16.0);
            self.add(Mark::of(world), &code.config);
            if self.has_settled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn add(&mut self, mark: Mark, config: &GpuConfig) {
        match self.marks.iter().position(|from| self.is_typical(from, &mark, config)) {
            Some(base) => {
                let from = &self.marks[base];
                let left = self.factor(from, &mark, self.of_all()) * mark.cycles_since(from);
                self.forecasts.push(Forecast { base, cycles: mark.cycles() + left });
            }
            None => self.forecasts.clear(),
        }
        self.marks.push(mark);
    }

    fn has_settled(&self) -> bool {
        let is_enough = self.marks.last().is_some_and(|mark| mark.instructions() >= self.least);
        is_enough && self.forecasts.len() >= AGREEING && self.spread() <= AGREEMENT
    }

    /// Of the latest forecasts, as a share of the least.
    fn spread(&self) -> f64 {
        let latest = || self.forecasts.iter().rev().take(AGREEING).map(|it| it.cycles);
        latest().fold(0.0, f64::max) / latest().fold(f64::INFINITY, f64::min) - 1.0
    }

    /// How many times the work between two marks is left of that of `instructions`. Where memory sets
    /// the pace, instructions come in bursts, and sectors are the steadier measure.
    fn factor(&self, from: &Mark, to: &Mark, instructions: f64) -> f64 {
        let is_of_memory = to.memory_cycles_since(from) > MEMORY_SETS_PACE * to.cycles_since(from);
        let (from, to, all) = match is_of_memory && to.sectors() > from.sectors() {
            true => (from.sectors(), to.sectors(), instructions * self.sectors_an_instruction),
            false => (from.instructions(), to.instructions(), instructions),
        };
        (all - to).max(0.0) / (to - from)
    }

    /// How much faster the fastest tenth of the SMs has been than the slowest.
    pub fn skew(&self) -> f64 {
        let Some((from, to)) = self.typical_span() else { return 0.0 };
        let sms = from.sms.iter().zip(&to.sms);
        let mut rates: Vec<f64> =
            sms.map(|(from, to)| to.instructions - from.instructions).collect();
        rates.sort_by(f64::total_cmp);
        let tenth = rates.len() / 10;
        rates[rates.len() - 1 - tenth] / rates[tenth] - 1.0
    }

    fn typical_span(&self) -> Option<(&Mark, &Mark)> {
        let &Forecast { base, .. } = self.forecasts.last().filter(|_| self.has_settled())?;
        Some((&self.marks[base], self.marks.last()?))
    }

    /// Whether the rest of the launch can be expected to go as it did between two marks.
    fn is_typical(&self, from: &Mark, to: &Mark, config: &GpuConfig) -> bool {
        let span = to.instructions() - from.instructions();
        let has_short_waves =
            self.of_wave < SHORT_WAVE && self.of_all() >= MANY_WAVES * self.of_wave;
        let least = if has_short_waves { 0.5 * self.of_wave } else { 0.0 };
        let is_long_enough = TYPICAL_SPAN.contains(&(span / to.instructions()))
            && span.min(from.instructions()) >= least;

        let usual_sectors = span * self.sectors_an_instruction;
        let sectors = to.sectors() - from.sectors();
        let accesses_matter = usual_sectors.max(sectors) * self.sector_cycles
            > ACCESSES_MATTER * (to.cycles() - from.cycles());
        is_long_enough
            && (!accesses_matter || (sectors / usual_sectors - 1.0).abs() <= SECTOR_TOLERANCE)
            && !hides_write_backs(&from.stats, &to.stats, self.of_all() / span, config)
            && self.mix.is_matched_between(&from.lanes_at, &to.lanes_at, accesses_matter)
    }

    /// The figures of its first `clusters`; `None` unless it has settled.
    pub fn extrapolate(&self, clusters: u64, config: &GpuConfig) -> Option<Stats> {
        let (from, to) = self.typical_span()?;
        let factor = self.factor(from, to, self.of_cluster * clusters as f64);
        let mut stats = to.stats.clone();
        stats.extend(&from.stats, &to.stats, factor);
        let mut cycles = to.cycles() + factor * to.cycles_since(from);
        let is_first_wave = to.instructions() < self.of_wave;
        let unseen =
            if is_first_wave { DRIFT_OF_FIRST_WAVE * to.stats.use_of_memory() } else { 0.0 };
        stats.timed.error_cycles = (self.spread() + DRIFT + unseen) * (cycles - to.cycles());
        if self.of_all() <= self.of_wave && to.pace() > from.pace() {
            // The SMs with a block more than the others end last, unless all wait for the same memory.
            let factor = (self.of_block - to.pace()) / (to.pace() - from.pace());
            let later = (to.cycles() + factor * (to.cycles() - from.cycles()) - cycles).max(0.0);
            let shared = stats.use_of_memory();
            cycles += later * (1.0 - shared);
            stats.timed.error_cycles += later * shared.min(1.0 - shared);
        }
        stats.set_cycles(cycles as u64, config);
        Some(stats)
    }
}
