//! Times parts of a launch, and extrapolates. `docs/sampling.md` gives the method.
//!
//! A survey says how much work the grid has. Parts of it are then timed on trial, and undone.

mod even;
mod mix;
mod probe;
mod repeats;
mod traffic;
mod trial;
mod uneven;

use std::fmt;

pub use repeats::Repeats;
use serde::{Deserialize, Serialize};
use trial::{Trial, on_trial, stands};

use super::census::Census;
use super::ready::{Ready, device_of};
use super::survey::{Budget, Survey, can_be_sampled};
use super::{Failure, FailureKind, Launch};
use crate::program::analysis::Conduct;
use crate::program::{Callee, Op};
use crate::stats::{Counters, Stats};

/// What becomes of the part of a launch that is not timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sample {
    /// It runs for its values, which are those of a run without timing.
    Values,
    /// It is left out, and a launch that is sampled leaves memory as it was.
    Skip,
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A launch with fewer instructions and sectors than this takes the host about half a second.
const SMALL: f64 = 3e6;
/// A sample that has more of the work than this saves too little.
const LARGEST_SHARE: f64 = 0.5;
/// From this many waves on, the last is taken to be like the others, and one is a small sample.
const MANY_WAVES: f64 = 16.0;

/// Counts of threads' operands then still fit 64 bits.
const MOST_INSTRUCTIONS: f64 = (1u64 << 52) as f64;

const GLANCE: Budget = Budget { clusters: 4, instructions: 4_000_000 };
/// For a grid whose blocks differ, or may. It takes the host several seconds.
const THOROUGH: Budget = Budget { clusters: 1 << 21, instructions: 250_000_000 };

impl Sample {
    pub(super) fn run(
        self,
        ready: &mut Ready<'_>,
        launch: &Launch,
        repeats: &mut Repeats,
    ) -> Result<Stats, Failure> {
        let history = repeats.history_of(ready.kernel, launch);
        if !can_be_sampled(&ready.code) {
            return ready.time_whole();
        }
        if let Some(earlier) = history.next_repeat()
            && let Some(stats) = Self::repeat(earlier, ready)?
        {
            return Ok(stats);
        }
        let stats = match survey(ready)? {
            Some(survey) => self.estimate(&survey, ready)?,
            None => ready.time_whole()?,
        };
        history.remember(&stats);
        Ok(stats)
    }

    /// The figures of an `earlier` launch, if this one does the same work.
    fn repeat(mut earlier: Stats, ready: &mut Ready<'_>) -> Result<Option<Stats>, Failure> {
        let work = if earlier.lacks_values {
            survey(ready)?.map(|survey| survey.work(&ready.code))
        } else {
            let is_new = |work: &Counters| !repeats::is_same_work(work, &earlier.counters);
            Some(on_trial(ready, count_all_work, is_new)?)
        };
        let Some(work) = work.filter(|work| repeats::is_same_work(work, &earlier.counters)) else {
            return Ok(None);
        };
        earlier.counters.take_work_of(&work);
        earlier.timed.untimed_instructions = work.warp_instructions;
        ready.complete(&mut earlier);
        Ok(Some(earlier))
    }

    fn estimate(self, survey: &Survey, ready: &mut Ready<'_>) -> Result<Stats, Failure> {
        if survey.instructions() > MOST_INSTRUCTIONS {
            let message =
                "the launch has over 2^52 instructions, too many to count; make it smaller";
            return Err(Failure::new(FailureKind::Invalid, message));
        }
        if survey.has_run(&ready.code, holds_its_warp) {
            return ready.time_whole();
        }
        let trial = match even::are_even(&survey.weighed) {
            true => even::time(survey, ready),
            false => uneven::time(survey, ready),
        };
        let mut stats = match trial {
            Ok(Trial::Extrapolated(stats)) => stats,
            Ok(Trial::RanWhole(stats)) => return Ok(stats),
            Err(failure) if stands(&failure) => return Err(failure),
            Ok(Trial::NotWorthIt) | Err(_) => return ready.time_whole(),
        };
        let timed_instructions =
            stats.counters.warp_instructions.saturating_sub(stats.timed.untimed_instructions);
        let work = match self {
            Self::Values => count_all_work(ready)?,
            Self::Skip => survey.work(&ready.code),
        };
        // Blocks that the survey missed may have done more or less than it led to expect.
        let surprise = work.warp_instructions as f64 / survey.instructions();
        if (surprise - 1.0).abs() > 1e-6 {
            stats.scale(surprise, &ready.code.config);
        }
        let doubt = if self == Self::Skip { survey.error() } else { (surprise - 1.0).abs() };
        stats.timed.error_cycles += doubt * stats.timed.cycles as f64;
        if let Some(footprint) = survey.footprint(&ready.code) {
            traffic::account_for_sectors(&mut stats.counters, &work);
            traffic::account_for_reuse(&mut stats, footprint, &ready.code.config);
        }
        traffic::account_for_writes(&mut stats, &work, &ready.code.config);
        stats.counters.take_work_of(&work);
        stats.timed.untimed_instructions =
            work.warp_instructions.saturating_sub(timed_instructions);
        stats.lacks_values = self == Self::Skip;
        ready.complete(&mut stats);
        Ok(stats)
    }
}

/// Whether it takes far longer than its instructions tell.
fn holds_its_warp(op: &Op) -> bool {
    matches!(op, Op::Sleep) || matches!(op, Op::Call(call) if call.callee == Callee::Printf)
}

/// Runs the whole launch for its values.
fn count_all_work(ready: &mut Ready<'_>) -> Result<Counters, Failure> {
    let mut census = Census::new(&ready.code);
    let mut counters = ready.run_for_values(Some(&mut census))?.counters;
    counters.count_work(&ready.kernel.program().insts, &census.lanes_at());
    Ok(counters)
}

/// `None` if the launch is small or short, or a cluster of it cannot end alone.
fn survey(ready: &mut Ready<'_>) -> Result<Option<Survey>, Failure> {
    let mut survey = Survey::new(&ready.code);
    let wave = ready.clusters_in_wave();
    let look = |ready: &mut Ready<'_>| {
        let mut extend = |survey: &mut Survey, budget| {
            survey.extend(budget, &ready.code, device_of(ready.world)).map_err(|failure| *failure)
        };
        if !extend(&mut survey, GLANCE)? || survey.effort() < SMALL / 10.0 {
            return Ok(false);
        }
        let sparse = Budget { clusters: (survey.clusters / 64).clamp(16, 256), ..GLANCE };
        if !extend(&mut survey, sparse)? {
            return Ok(false);
        }
        let is_even = even::are_even(&survey.weighed);
        if !is_even && survey.clusters < uneven::FEWEST_WAVES * wave {
            return Ok(false);
        }
        let lanes_at = survey.lanes_at();
        let conduct = Conduct::of(ready.kernel.program());
        let is_enough = is_even && !conduct.may_hide_work(|pc| lanes_at[pc] != 0);
        Ok((is_enough || extend(&mut survey, THOROUGH)?) && survey.effort() >= SMALL)
    };
    match on_trial(ready, look, |_| true) {
        Err(failure) if stands(&failure) => Err(failure),
        is_large => Ok(is_large.unwrap_or(false).then_some(survey)),
    }
}
