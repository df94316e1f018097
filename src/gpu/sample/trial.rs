//! Work on a launch that is undone afterwards, unless it turns out to be the launch itself.

use crate::gpu::ready::Ready;
use crate::gpu::{Failure, FailureKind};
use crate::stats::Stats;

/// How timing on trial has ended.
pub enum Trial {
    /// With figures for the whole launch.
    Extrapolated(Stats),
    /// The figures never settled, so it ran on to the end of the launch.
    RanWhole(Stats),
    NotWorthIt,
}

/// Whether the whole launch would fail as a part of it has.
pub fn stands(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Fault | FailureKind::Timeout)
}

/// Does `work`, and then undoes it if `is_undone`, or if it has failed for being only a part.
pub fn on_trial<'a, T>(
    ready: &mut Ready<'a>,
    work: impl FnOnce(&mut Ready<'a>) -> Result<T, Failure>,
    is_undone: impl FnOnce(&T) -> bool,
) -> Result<T, Failure> {
    ready.device().set_checkpoint();
    let outcome = work(ready);
    if outcome.as_ref().map_or_else(|failure| !stands(failure), is_undone) {
        ready.device().roll_back();
    } else {
        ready.device().drop_checkpoint();
    }
    outcome
}
