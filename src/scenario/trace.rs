//! Runs one point, perhaps on a changed GPU, and keeps every launch.

use super::Scenario;
use super::execute::{Execution, Launched};
use super::job::Job;
use super::record::{Record, Status};
use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;
use crate::gpu::Options;
use crate::stats::Stats;

/// One run of one point. Assertions are not checked, and no buffer is saved.
pub struct Trace {
    pub config: GpuConfig,
    pub status: Status,
    pub error: String,
    /// Over the steps that are not warm-up.
    pub totals: Stats,
    /// Those that finished, in order.
    pub launches: Vec<Launched>,
}

impl Scenario {
    /// Runs point `number`. `change` sees the GPU and the options once the params have been
    /// evaluated, so a problem that is sized by `gpu.sms` keeps its size.
    pub(crate) fn trace(
        &self,
        number: usize,
        change: impl FnOnce(&mut GpuConfig, &mut Options) -> Result<(), Diagnostic>,
    ) -> Result<Trace, Diagnostic> {
        let mut job = Job::new(self.point(number)).map_err(|problem| problem.error)?;
        change(&mut job.config, &mut job.options)?;
        self.simulator.check(&job.config)?;
        let compiled = job.compile().map_err(|problem| problem.error)?;
        let (record, totals, launches) = match job.check_limits(&compiled) {
            Ok(()) => {
                let Execution { record, totals, launches, .. } =
                    Execution::run(&job, &compiled, true);
                (record, totals, launches.unwrap_or_default())
            }
            Err(failure) => (Record::failed(failure), Stats::default(), Vec::new()),
        };
        Ok(Trace {
            config: job.config,
            status: record.status,
            error: record.error,
            totals,
            launches,
        })
    }

    /// The axes of point `number`, as in `threads=32, design=lrr`; empty if there is no sweep.
    pub(crate) fn describe(&self, number: usize) -> String {
        self.point(number).describe()
    }
}
