//! Runs the steps of one point.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::format::{Action, Formula, Step};
use super::job::{Compiled, Job, MAX_STEPS, invalid};
use super::memory::Memory;
use super::record::{Packed, Record, Status, StepRecord};
use super::skipped::Skipped;
use super::{arguments, dirty, emptiness, spills};
use crate::diagnostic::Diagnostic;
use crate::exec::Hazards;
use crate::expr::{Scope, Value};
use crate::gpu::{Failure, FailureKind};
use crate::program::plain_name;
use crate::report::Profile;
use crate::stats::Stats;

/// The most of its kernels' output that a point keeps.
const MAX_PRINTED_BYTES: usize = 64 << 20;

pub struct Execution<'a> {
    job: &'a Job<'a>,
    compiled: &'a Compiled,
    pub record: Record,
    totals: Stats,
    profile: Option<&'a mut Profile>,
    /// The passes of all loops together, which may execute no step at all.
    passes: u64,
    /// The lines whose stray loads have been warned of.
    stray_lines: BTreeSet<String>,
    skipped: Skipped,
    hazards: Hazards,
}

/// What a step inherits from the loops around it.
#[derive(Clone, Copy, Default)]
struct Context {
    warmup: bool,
    iter: Option<u64>,
}

impl<'a> Execution<'a> {
    /// With a `profile`, the launches that count are added to it and no buffer is saved.
    pub fn run(job: &'a Job<'a>, compiled: &'a Compiled, profile: Option<&'a mut Profile>) -> Self {
        let of_nvcc: BTreeSet<_> = job.launches.iter().flat_map(|(_, own)| &own.warning).collect();
        let warnings = of_nvcc.into_iter().cloned().chain(spills::warnings(job, compiled));
        let record = Record { warnings: warnings.collect(), ..Record::default() };
        let totals = Stats::default();
        let (stray_lines, skipped, hazards) = Default::default();
        let mut execution = Self {
            job,
            compiled,
            record,
            totals,
            profile,
            passes: 0,
            stray_lines,
            skipped,
            hazards,
        };
        if let Err(failure) = execution.run_to_end() {
            execution.record.fail(failure);
        }
        execution.report_hazards();
        execution
    }

    /// A hazard is the likely cause of a mismatch, and so goes before it. A failure keeps its status.
    fn report_hazards(&mut self) {
        let Record { status, error, warnings, .. } = &mut self.record;
        warnings.extend(self.hazards.warnings().map(ToString::to_string));
        let Some(hazards) = self.hazards.summary() else { return };
        *error = match status {
            Status::Ok => hazards,
            Status::Mismatch => format!("{hazards}{}{error}", Hazards::SEPARATOR),
            _ => format!("{error}{}{hazards}", Hazards::SEPARATOR),
        };
        if status.ran_to_end() {
            *status = Status::Hazard;
        }
    }

    fn run_to_end(&mut self) -> Result<(), Failure> {
        let Job { point, config, options, .. } = self.job;
        let gpu = point.scenario.simulator.gpu(config, options).map_err(|e| invalid(&e))?;
        let mut memory = Memory::new(gpu, point, self.compiled, options.seed)?;
        for step in &point.workload.steps {
            self.step(step, Context::default(), &mut memory)?;
        }
        if !point.scenario.overrides.skips_values() {
            self.read_outputs(&memory).map_err(|error| invalid(&error))?;
        }
        self.record.warnings.extend(dirty::warning(&self.totals, config));
        self.record.totals = Packed::metrics(&self.totals, &point.scenario.built_in);
        Ok(())
    }

    /// Saves and checks the buffers, and keeps the elements that the results will need.
    fn read_outputs(&mut self, memory: &Memory<'_>) -> Result<(), Diagnostic> {
        if self.profile.is_none() {
            self.record.saved = memory.save()?;
        }
        let mismatches = memory.mismatches()?;
        if !mismatches.is_empty() {
            (self.record.status, self.record.error) = (Status::Mismatch, mismatches.join("; "));
        }
        let probe = Probe { memory, read: RefCell::default() };
        for formula in self.job.point.scenario.document.study.probes() {
            // Any error comes up again when the metric itself is evaluated.
            let _ = formula.expr.evaluate(&probe);
        }
        self.record.probes = Packed::new(probe.read.take());
        Ok(())
    }

    fn step(
        &mut self,
        step: &Step,
        outer: Context,
        memory: &mut Memory<'_>,
    ) -> Result<(), Failure> {
        memory.iter = outer.iter.unwrap_or(0);
        let repeat = step.repeat.as_ref().map_or(Ok(1), |repeat| repeat.count(memory));
        let repeat = repeat.map_err(|error| invalid(&error))?;
        let is_untimed = step.launch().is_some_and(|launch| launch.functional);
        let warmup = outer.warmup || step.warmup || is_untimed;
        for pass in 0..repeat {
            if self.record.steps.len() as u64 >= MAX_STEPS || self.passes > 10 * MAX_STEPS {
                return Err(timeout(
                    step,
                    &format!("a point may execute {MAX_STEPS} steps at most"),
                ));
            }
            let Action::Loop { body, until } = &step.action else {
                memory.iter = outer.iter.unwrap_or(pass);
                self.act(step, warmup, memory)?;
                continue;
            };
            self.passes += 1;
            for inner in body {
                self.step(inner, Context { warmup, iter: Some(pass) }, memory)?;
            }
            memory.iter = pass + 1;
            self.record
                .warnings
                .extend(until.as_ref().and_then(|_| self.skipped.warning_for(step)));
            match until {
                Some(until) if holds(until, memory).map_err(|error| invalid(&error))? => break,
                Some(until) if pass + 1 == repeat => {
                    let until = until.expr.text();
                    let message =
                        format!("`{until}` is false after {repeat} passes; raise `repeat`");
                    return Err(timeout(step, &message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Does the action of a step that is no loop, once.
    fn act(&mut self, step: &Step, warmup: bool, memory: &mut Memory<'_>) -> Result<(), Failure> {
        let point = &self.job.point;
        let names = |indices: &[usize]| {
            let names = indices.iter().map(|&index| &point.workload.buffers[index].name.text[..]);
            names.collect::<Vec<_>>().join(" ")
        };
        let refused = |error| invalid(&step.place.locate(error));
        let (subject, stats) = match &step.action {
            Action::Launch(launch) => {
                let kernel = self.compiled.kernels[launch.index].as_ref();
                let kernel = kernel.expect("only a step that never runs has no kernel");
                let name = launch.kernel.as_ref().map(|name| point.expand(name)).transpose();
                let name =
                    name.map_err(refused)?.unwrap_or_else(|| plain_name(&kernel.entry().name));
                let launch = arguments::launch(launch, kernel.entry(), point, memory);
                let launch = launch.map_err(refused)?;
                memory.check_variables(kernel).map_err(refused)?;
                self.record.warnings.extend(self.skipped.warning_for(step));
                let stats = memory.gpu.launch(kernel, &launch);
                self.keep_output(&memory.gpu.take_output());
                self.warn_of_strays(memory.gpu.device().take_stray_loads());
                self.hazards.merge(memory.gpu.take_hazards());
                let stats = stats?;
                self.skipped.note(step, &stats);
                if !warmup {
                    let blocks = launch.grid.iter().product();
                    let filled = emptiness::filled_percent(blocks, &stats, &self.job.config);
                    self.record.filled_percent = filled.max(self.record.filled_percent);
                }
                if let Some(profile) = self.profile.as_mut().filter(|_| !warmup) {
                    profile.add(&self.job.config, kernel, &launch, &stats);
                }
                (name, Some(stats))
            }
            Action::Copy(buffers) => {
                let mut stats = Stats::default();
                for &buffer in buffers {
                    let bytes = memory.bytes(buffer).map_err(refused)?.len() as u64;
                    stats.add(&memory.gpu.copy(bytes));
                }
                (names(buffers), Some(stats))
            }
            Action::Fill(fill) => {
                memory.fill(fill).map_err(refused)?;
                (names(&[fill.buffer]), None)
            }
            Action::Allocate(buffers) => {
                memory.allocate(buffers).map_err(refused)?;
                (names(buffers), None)
            }
            Action::Free(buffers) => {
                buffers.iter().try_for_each(|&buffer| memory.free(buffer)).map_err(refused)?;
                (names(buffers), None)
            }
            Action::Swap(first, second) => {
                memory.swap(*first, *second).map_err(refused)?;
                (names(&[*first, *second]), None)
            }
            Action::Flush => {
                memory.gpu.flush_l2();
                ("l2".to_owned(), None)
            }
            Action::Loop { .. } => unreachable!("a loop is run as the steps of its body"),
        };
        if let Some(stats) = stats.as_ref().filter(|_| !warmup) {
            self.totals.add(stats);
        }
        let figures = stats.map(|stats| Packed::metrics(&stats, &point.scenario.built_in));
        self.record.steps.push(StepRecord {
            label: step.label.clone(),
            iter: memory.iter,
            verb: step.verb.to_owned(),
            subject,
            warmup,
            figures: figures.unwrap_or_default(),
        });
        Ok(())
    }

    /// Each message starts with its file and line.
    fn warn_of_strays(&mut self, messages: impl Iterator<Item = String>) {
        for message in messages {
            let line = message.split(": ").next().unwrap_or_default();
            if self.stray_lines.insert(line.to_owned()) {
                self.record.warnings.push(self.job.point.scenario.without_folders(&message));
            }
        }
    }

    fn keep_output(&mut self, output: &[u8]) {
        let printed = &mut self.record.printed;
        if printed.len() < MAX_PRINTED_BYTES {
            printed.extend(output.iter().map(|&byte| char::from(byte)));
            if printed.len() >= MAX_PRINTED_BYTES {
                *printed +=
                    &format!("\n[output beyond {} MiB is dropped]\n", MAX_PRINTED_BYTES >> 20);
            }
        }
    }
}

pub fn holds(condition: &Formula, scope: &dyn Scope) -> Result<bool, Diagnostic> {
    let truth = condition.expr.evaluate(scope)?.truth();
    truth.ok_or_else(|| condition.place.error("a condition must give a number"))
}

fn timeout(step: &Step, message: &str) -> Failure {
    Failure::new(FailureKind::Timeout, format!("step {}: {message}", step.label))
}

/// Notes the elements that an expression over the results will read, while there are buffers.
struct Probe<'a> {
    memory: &'a Memory<'a>,
    read: RefCell<Vec<Value>>,
}

impl Scope for Probe<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        Ok(self.memory.value(name).unwrap_or(Value::Missing))
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        self.memory.length(buffer)
    }

    fn element(&self, buffer: &str, index: i128) -> Result<Value, Diagnostic> {
        let value = self.memory.element(buffer, index)?;
        self.read
            .borrow_mut()
            .extend([format!("{buffer}[{index}]").as_str().into(), value.clone()]);
        Ok(value)
    }

    fn baseline(&self, _: &str) -> Result<Value, Diagnostic> {
        Ok(Value::Missing)
    }
}
