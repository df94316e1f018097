//! A point made ready to run: its GPU, its kernels and the shapes of its buffers.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use super::Scenario;
use super::digest::Digest;
use super::format::{Action, Buffer, Formula, GPU, LaunchStep, MAX_CYCLES, Report, Step, WORKLOAD};
use super::kernels::{Choice, Variant};
use super::lifetimes::{self, Peak};
use super::point::Point;
use super::record::Record;
use super::rehearsal::Rehearsal;
use super::shapes::{self, Shape};
use super::symbols::Symbols;
use super::{arguments, execute, host};
use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;
use crate::expr::Scope;
use crate::gpu::{Failure, FailureKind, Gpu, Kernel, Options};
use crate::program::Usage;

/// The most steps that one point executes, each repeat counted.
pub const MAX_STEPS: u64 = 100_000;

/// Why a point cannot run.
pub struct Problem {
    pub error: Diagnostic,
    /// The input at fault, if it is one that is refused when no point can use it.
    pub input: Option<Input>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Gpu,
    Buffers,
    /// By [`LaunchStep::index`].
    Launch(usize),
}

impl Input {
    pub fn blame(self) -> impl Fn(Diagnostic) -> Problem {
        move |error| Problem { error, input: Some(self) }
    }
}

impl From<Diagnostic> for Problem {
    fn from(error: Diagnostic) -> Self {
        Self { error, input: None }
    }
}

pub struct Job<'s> {
    pub point: Point<'s>,
    pub config: GpuConfig,
    pub options: Options,
    /// The launch steps that `repeat` does not skip, with their PTX.
    pub launches: Vec<(&'s LaunchStep, Arc<Variant>)>,
}

/// What a job needs of its kernels' files.
pub struct Compiled {
    /// By [`LaunchStep::index`]; `None` for a step that is skipped.
    pub kernels: Vec<Option<Kernel>>,
    pub buffers: Vec<Shape>,
    pub symbols: Symbols,
    pub peak: Peak,
}

impl<'s> Job<'s> {
    /// Evaluates the params, and reads the GPU and the kernels' files.
    pub fn new(point: Point<'s>) -> Result<Self, Problem> {
        let scenario = point.scenario;
        let mut config = GpuConfig::clone(&*point.preset().map_err(Input::Gpu.blame())?);
        for file in point.workload.buffers.iter().flat_map(Buffer::files) {
            point.array(file).map_err(Input::Buffers.blame())?;
        }
        point.names().try_for_each(|name| point.value(name).map(|_| ()))?;
        if let Some(filter) = &scenario.document.study.filter {
            execute::holds(filter, &point)?;
        }
        for (name, key) in &scenario.set_keys {
            let is_computed = point
                .definition(name)
                .is_some_and(|own| own.formula().is_some_and(|formula| !formula.is_constant()));
            let input = (!is_computed).then_some(Input::Gpu);
            point.apply(name, key, &mut config).map_err(|error| Problem { error, input })?;
        }
        scenario.simulator.check(&config).map_err(Input::Gpu.blame())?;
        let options = Options {
            functional: scenario.overrides.functional,
            sample: scenario.overrides.sample,
            sanitize: scenario.overrides.sanitize,
            seed: point.seed().map_err(Input::Gpu.blame())?,
            max_cycles: point.count(MAX_CYCLES).map_err(Input::Gpu.blame())?,
            ..Options::default()
        };
        let steps = unskipped_steps(&point).into_iter().filter_map(Step::launch);
        let steps: Vec<&LaunchStep> = steps.collect();
        let variants = scenario.kernels.variants(&point, &steps, &config);
        let variants =
            variants.map_err(|(step, error)| Input::Launch(step.index).blame()(error))?;
        let launches = steps.into_iter().zip(variants).collect();
        Ok(Self { point, config, options, launches })
    }

    /// A digest of all that the point's record depends on. Metrics, plots and comments may change
    /// without changing it. A job that cannot be described cannot run either.
    pub fn fingerprint(scenario: &Scenario, job: &mut Result<Self, Problem>) -> u128 {
        let description = job.as_ref().map_err(|problem| problem.error.clone());
        let description = description.and_then(Self::describe).unwrap_or_else(|error| {
            let line = scenario.without_folders(&error.one_line());
            *job = Err(error.into());
            line
        });
        Digest::of(format!("{} {description}", scenario.build)).short()
    }

    fn describe(&self) -> Result<String, Diagnostic> {
        let (point, Options { functional, seed, max_cycles, .. }) = (&self.point, &self.options);
        let mut text = format!("{functional} {seed} {max_cycles:?} {}", point.workload.canonical);
        let mut add = |part: &dyn std::fmt::Debug| write!(text, " {part:?}").unwrap_or_default();
        self.options.sample.iter().for_each(|sample| add(sample));
        if self.options.sanitize {
            add(&"sanitize");
        }
        self.config.settings().for_each(|(key, value)| add(&(key.name, value)));
        for name in point.names() {
            add(&(name, point.value(name)?, point.is_real_name(name)));
        }
        add(&[GPU, WORKLOAD].map(|name| point.value(name).ok()));
        self.launches.iter().for_each(|(_, variant)| add(&variant.digest.short()));
        for buffer in &point.workload.buffers {
            for file in buffer.files() {
                add(&point.scenario.inputs.data.digest(&point.path(file)?)?.short());
            }
            if let Some(save) = &buffer.save {
                add(&point.save_path(save)?.file_name());
            }
        }
        for file in unskipped_steps(point).into_iter().filter_map(Step::array) {
            let digest = point.scenario.inputs.data.digest(&point.path(file)?);
            add(&digest.map_err(|error| file.place.locate(error))?.short());
        }
        point.scenario.document.study.probes().for_each(|probe| add(&probe.expr.text()));
        Ok(text)
    }

    /// Whether the files that the point saves are as the run behind `record` left them.
    pub fn is_saved(&self, record: &Record) -> bool {
        let saves = self.point.workload.buffers.iter().filter_map(|buffer| buffer.save.as_ref());
        let saves = saves.filter(|_| !self.point.scenario.overrides.skips_values());
        let digest =
            |save| Some(Digest::of_file(&self.point.save_path(save).ok()?).ok()?.to_string());
        saves.map(digest).eq(record.saved.iter().cloned().map(Some))
    }

    /// Compiles the kernels, sizes the buffers and tries their contents.
    pub fn compile(&self) -> Result<Compiled, Problem> {
        let point = &self.point;
        let (kernels, buffers) = (self.kernels()?, shapes::of_buffers(self)?);
        let symbols = Symbols::new(point.workload, &buffers).map_err(Input::Buffers.blame())?;
        let mut compiled = Compiled { kernels, buffers, symbols, peak: Peak::default() };
        let rehearsal = Rehearsal { point, compiled: &compiled };
        rehearsal.check_buffers(&unskipped_steps(point)).map_err(Input::Buffers.blame())?;
        compiled.peak = lifetimes::check(point, &compiled).map_err(Input::Buffers.blame())?;
        Ok(compiled)
    }

    fn kernels(&self) -> Result<Vec<Option<Kernel>>, Problem> {
        let (point, scenario) = (&self.point, self.point.scenario);
        let (mut kernels, mut known) = (vec![None; point.workload.launches], HashMap::new());
        for (step, variant) in &self.launches {
            let choice = choice(step, point)?;
            let kernel = known.entry((variant.digest, choice.clone())).or_insert_with(|| {
                scenario.kernels.compile(&scenario.simulator, variant, choice, &self.config)
            });
            let kernel = (kernel.clone())
                .map_err(|error| step.kernel.as_ref().unwrap_or(&step.files[0]).place.locate(error))
                .and_then(|kernel| arguments::check(step, kernel.entry(), point).map(|()| kernel));
            kernels[step.index] = Some(kernel.map_err(Input::Launch(step.index).blame())?);
        }
        Ok(kernels)
    }

    /// The most host memory that the local memory of one launch can take.
    pub fn most_stack_bytes(&self, compiled: &Compiled) -> u64 {
        let config = &self.config;
        let warps = [config.sms, config.max_warps(), config.ideal_occupancy_factor];
        let resident =
            warps.into_iter().map(u64::from).product::<u64>() * u64::from(config.warp_size);
        let bytes = |(step, _): &(&LaunchStep, _)| {
            let threads = step.threads(&self.point).unwrap_or(resident).min(resident);
            Some(threads * compiled.kernels[step.index].as_ref()?.most_stack_bytes(config))
        };
        // A stack doubles as it grows.
        2 * self.launches.iter().filter_map(bytes).max().unwrap_or(0)
    }

    /// Finds, with nothing allocated, the limits that the buffers and the launches would break.
    pub fn check_limits(&self, compiled: &Compiled) -> Result<(), Failure> {
        let point = &self.point;
        Gpu::check_capacity(&self.config, shapes::card_bytes(&compiled.buffers))?;
        host::check_memory(compiled.peak.filled_bytes)?;
        let rehearsal = Rehearsal { point, compiled };
        let is_certain = |step: &Step| repeats(step, point).is_some_and(|count| count > 0);
        for step in point.workload.steps_where(&is_certain) {
            if !matches!(step.action, Action::Loop { until: Some(_), .. })
                && repeats(step, point) > Some(MAX_STEPS)
            {
                let message = format!("a point may execute {MAX_STEPS} steps at most");
                return Err(invalid(&step.place.error(message).help("lower `repeat`")));
            }
            if let Action::Launch(launch) = &step.action
                && let Some(kernel) = &compiled.kernels[launch.index]
                && launch.formulas().all(|formula| Rehearsal::can_evaluate(&formula.expr))
            {
                let launch = arguments::launch(launch, kernel.entry(), point, &rehearsal);
                Gpu::check_launch(&self.config, kernel, &launch.map_err(|e| invalid(&e))?)?;
            }
        }
        Ok(())
    }
}

pub fn invalid(error: &Diagnostic) -> Failure {
    Failure::new(FailureKind::Invalid, error.one_line())
}

fn choice(step: &LaunchStep, point: &Point<'_>) -> Result<Choice, Diagnostic> {
    let count = |formula: &Formula| formula.count(point).map(arguments::saturate);
    let or_zero = |formula: &Option<Formula>| formula.as_ref().map_or(Ok(0), count);
    let usage = |report: &Report| {
        Ok::<_, Diagnostic>(Usage {
            registers: count(&report.registers)?,
            spill_traffic: or_zero(&report.spill_bytes)?.into(),
            frame_bytes: or_zero(&report.frame_bytes)?,
        })
    };
    Ok(Choice {
        registers: step.registers.as_ref().map(count).transpose()?,
        name: step.kernel.as_ref().map(|name| point.expand(name)).transpose()?,
        usage: step.ptxas.as_ref().map(usage).transpose()?,
    })
}

fn unskipped_steps<'s>(point: &Point<'s>) -> Vec<&'s Step> {
    point.workload.steps_where(&|step| repeats(step, point) != Some(0))
}

/// How often `step` runs, if that is known before the point does.
pub fn repeats(step: &Step, point: &Point<'_>) -> Option<u64> {
    step.repeat.as_ref().map_or(Some(1), |repeat| repeat.count(point).ok())
}
