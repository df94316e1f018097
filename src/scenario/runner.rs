//! Simulates points on several threads, and journals each as it ends.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::execute::Execution;
use super::host;
use super::job::{Job, Problem, invalid};
use super::journal::{Archive, Journal, Location};
use super::record::{Record, Status};
use super::shard::Shard;
use super::workforce::Shift;
use super::{Scenario, Workforce};
use crate::diagnostic::Diagnostic;
use crate::engine::{STACK_BYTES, locked};
use crate::report::Profile;

/// A point that has ended, or whose record an earlier run left.
#[derive(Clone, Copy)]
pub struct Progress {
    pub status: Status,
    pub reused: bool,
}

pub struct Settled {
    /// Where each point's record is; `None` for those of other shards.
    pub locations: Vec<Option<Location>>,
    /// How many an earlier run left.
    pub reused: usize,
}

pub struct Runner<'a> {
    pub scenario: &'a Scenario,
    pub shard: Shard,
    pub archive: &'a Archive,
    /// Whether the records in `archive` stand for their points.
    pub resume: bool,
    pub journal: &'a Mutex<Journal>,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

impl Runner<'_> {
    pub fn run(&self, workforce: &Workforce) -> io::Result<Settled> {
        // A scenario that ran before this one may have saved its data since it was loaded.
        self.scenario.inputs.data.forget();
        let count = self.shard.len(self.scenario.len());
        let shift = workforce.shift(count, &self.scenario.simulator);
        let locations = Mutex::new(vec![None; self.scenario.len()]);
        let next = AtomicUsize::new(0);
        let reused = AtomicUsize::new(0);
        let stopped = AtomicBool::new(false);
        let error = Mutex::new(None);
        let work = || {
            while let position = next.fetch_add(1, Ordering::Relaxed)
                && position < count
                && !stopped.load(Ordering::Relaxed)
            {
                let number = self.shard.point(position);
                match self.settle(number, &shift) {
                    Ok((location, progress)) => {
                        locked(&locations)[number] = Some(location);
                        reused.fetch_add(progress.reused.into(), Ordering::Relaxed);
                        (self.progress)(progress);
                    }
                    Err(failure) => {
                        stopped.store(true, Ordering::Relaxed);
                        *locked(&error) = Some(failure);
                    }
                }
            }
            shift.leave();
        };
        std::thread::scope(|scope| {
            for _ in 1..shift.jobs {
                // If the host gives fewer threads, the others take their points.
                let _ =
                    std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });
        let locations = std::mem::take(&mut *locked(&locations));
        locked(&error).take().map_or(Ok(Settled { locations, reused: reused.into_inner() }), Err)
    }

    fn settle(&self, number: usize, shift: &Shift) -> io::Result<(Location, Progress)> {
        let mut job = prepare(self.scenario, number);
        let key = Job::fingerprint(self.scenario, &mut job);
        let earlier = self.archive.find(key).and_then(|at| Some((at, self.archive.read(at).ok()?)));
        // An invalid point costs little, and its cause may be gone: a full disk, a line that moved.
        let stands = |record: &&Record| {
            record.status != Status::Invalid
                && (!record.status.ran_to_end()
                    || job.as_ref().is_ok_and(|job| job.is_saved(record)))
        };
        let kept =
            earlier.as_ref().map(|(_, record)| record).filter(|_| self.resume).filter(stands);
        let reused = kept.is_some();
        let record = kept.cloned().unwrap_or_else(|| simulate(job, shift, None));
        let record = Record { error: self.scenario.without_folders(&record.error), ..record };
        let mut journal = locked(self.journal);
        let location = match earlier {
            Some((at, earlier)) if journal.owns(at) && earlier == record => at,
            // What this host or this moment could not do must not hide a result.
            Some((_, earlier))
                if record.status == Status::Invalid && earlier.status != Status::Invalid =>
            {
                journal.append(!key, &record)?
            }
            _ => journal.append(key, &record)?,
        };
        Ok((location, Progress { status: record.status, reused }))
    }
}

pub fn prepare(scenario: &Scenario, number: usize) -> Result<Job<'_>, Problem> {
    guarded(|| Job::new(scenario.point(number)))?
}

pub fn simulate(
    job: Result<Job<'_>, Problem>,
    shift: &Shift,
    profile: Option<&mut Profile>,
) -> Record {
    let run = || {
        let mut job = job.map_err(|problem| invalid(&problem.error))?;
        let compiled = job.compile().map_err(|problem| invalid(&problem.error))?;
        job.check_limits(&compiled)?;
        let stacks = job.most_stack_bytes(&compiled);
        job.options.stack_room = host::stack_room(stacks, compiled.peak.filled_bytes);
        shift.equip(&mut job.options);
        let _lease = shift.budget.lease(compiled.peak.bytes.saturating_add(stacks));
        Ok(Execution::run(&job, &compiled, profile).record)
    };
    let outcome = guarded(run).unwrap_or_else(|panic| Err(invalid(&panic)));
    outcome.unwrap_or_else(Record::failed)
}

/// Turns a panic, in warpsim or in a plugin, into the error of one point.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Diagnostic::new(format!("the simulator or a plugin panicked: {text}"))
    })
}
