//! Runs a scenario's first point for `warpsim explain`: once recorded, and once for each what-if.

use std::thread;

use super::format::GPU;
use super::job::{Job, Problem};
use super::record::{Record, Status};
use super::runner::simulate;
use super::workforce::Shift;
use super::{Scenario, Workforce};
use crate::diagnostic::Diagnostic;
use crate::engine::STACK_BYTES;
use crate::report::{KernelProfile, Profile, Speedups, WhatIf};
use crate::stats;

/// How the point went. Assertions are not checked, and no buffer is saved.
pub struct Profiled {
    /// `None` unless every step ran.
    pub profile: Option<Profile>,
    /// A line that says how it failed, if it did.
    pub failure: Option<String>,
    /// Why its figures may mislead.
    pub warnings: Vec<String>,
}

impl Scenario {
    /// The title and the first point's axes.
    pub(crate) fn first_title(&self) -> String {
        let title = if self.title().is_empty() {
            self.document.place.source.file_name()
        } else {
            self.title()
        };
        match self.point(0).describe() {
            axes if axes.is_empty() => title.into(),
            axes => format!("{title} ({axes})"),
        }
    }

    /// The first point's GPU, as the scenario names it, and what `kernel` found changed in it.
    pub(crate) fn first_gpu(&self, kernel: &KernelProfile) -> String {
        let point = self.point(0);
        let name = point.definition(GPU).map(|gpu| gpu.shown().to_string()).unwrap_or_default();
        match point.preset().map(|preset| kernel.config().changes_from(&preset)) {
            Ok(changes) if !changes.is_empty() => format!("{name} ({})", changes.join(", ")),
            _ => name,
        }
    }

    pub(crate) fn profile(
        &self,
        record: &stats::Record,
        workforce: &Workforce,
    ) -> Result<Profiled, Diagnostic> {
        let mut job = Job::new(self.point(0));
        if let Ok(Job { config, options, .. }) = &mut job {
            if record.sm >= config.sms {
                return Err(Diagnostic::new(format!("this GPU has no SM {}", record.sm))
                    .help(format!("choose one from 0 to {}", config.sms - 1)));
            }
            options.record = Some(record.clone());
        }
        let (Record { status, error, warnings, .. }, profile) =
            run(job, &workforce.shift(1, &self.simulator));
        Ok(Profiled {
            profile: status.ran_to_end().then_some(profile),
            failure: (status != Status::Ok).then(|| self.point(0).failure(status, &error)),
            warnings,
        })
    }

    /// The GPU is changed after the params are evaluated, so a problem that it sizes keeps its size.
    pub(crate) fn speedups(&self, kernel: &KernelProfile, workforce: &Workforce) -> Speedups {
        let what_ifs: Vec<WhatIf> =
            WhatIf::ALL.into_iter().filter(|what_if| what_if.can_gain(kernel)).collect();
        let shift = workforce.shift_of_all(what_ifs.len(), &self.simulator);
        let trial = |what_if: WhatIf| {
            let job = Job::new(self.point(0)).and_then(|mut job| {
                job.options.sanitize = false;
                what_if.apply(&mut job.config);
                self.simulator.check(&job.config)?;
                Ok(job)
            });
            let outcome = run(job, &shift);
            shift.leave();
            match outcome {
                (record, _) if !record.status.ran_to_end() => Err(record.error),
                (_, profile) => kernel.speedup_in(&profile).ok_or("the kernel did not run".into()),
            }
        };
        thread::scope(|scope| {
            let spawn = |what_if| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || trial(what_if))
                    .or(Err(what_if))
            };
            let spawned: Vec<_> = what_ifs.iter().copied().map(spawn).collect();
            let outcomes = spawned.into_iter().map(|spawned| match spawned {
                Ok(thread) => {
                    thread.join().unwrap_or(Err("the simulator or a plugin panicked".into()))
                }
                Err(what_if) => trial(what_if),
            });
            Speedups(what_ifs.iter().copied().zip(outcomes).collect())
        })
    }
}

fn run(job: Result<Job<'_>, Problem>, shift: &Shift) -> (Record, Profile) {
    let mut profile = Profile::default();
    (simulate(job, shift, Some(&mut profile)), profile)
}
