//! A point made ready to run: its GPU, its kernels and the shapes of its buffers.

use std::fmt::Write;
use std::sync::Arc;

use super::Scenario;
use super::digest::Digest;
use super::format::{Action, Buffer, GPU, LaunchStep, MAX_CYCLES, Step, WORKLOAD};
use super::kernels::Variant;
use super::point::Point;
use super::record::Record;
use super::rehearsal::Rehearsal;
use super::{arguments, execute, host};
use crate::config::GpuConfig;
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::expr::Scope;
use crate::gpu::{Failure, FailureKind, Gpu, Kernel, Options};
use crate::program::Module;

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
    fn blame(self) -> impl Fn(Diagnostic) -> Problem {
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
}

pub struct Shape {
    pub element: Element,
    pub len: u64,
    /// The variable of a `symbol`, in each module that has it.
    pub variables: Vec<(Arc<Module>, usize)>,
}

impl Shape {
    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.element.bytes() as u64)
    }
}

impl Compiled {
    pub fn bytes(&self) -> u64 {
        self.buffers.iter().fold(0, |sum, shape| sum.saturating_add(shape.bytes()))
    }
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
        point.scenario.document.study.probes().for_each(|probe| add(&probe.expr.text()));
        Ok(text)
    }

    /// Whether the files that the point saves are as the run behind `record` left them.
    pub fn is_saved(&self, record: &Record) -> bool {
        let saves = self.point.workload.buffers.iter().filter_map(|buffer| buffer.save.as_ref());
        let digest =
            |save| Some(Digest::of_file(&self.point.save_path(save).ok()?).ok()?.to_string());
        saves.map(digest).eq(record.saved.iter().cloned().map(Some))
    }

    /// Compiles the kernels, sizes the buffers and tries their contents.
    pub fn compile(&self) -> Result<Compiled, Problem> {
        let point = &self.point;
        let mut kernels = vec![None; point.workload.launches];
        for (step, variant) in &self.launches {
            let registers = step.registers.as_ref().map(|count| count.count(point)).transpose()?;
            let name = step.kernel.as_ref().map(|name| point.expand(name)).transpose()?;
            let choice = (name.as_deref(), registers.map(arguments::saturate));
            let scenario = point.scenario;
            let kernel =
                scenario.kernels.compile(&scenario.simulator, variant, choice, &self.config);
            let kernel = kernel
                .map_err(|error| step.kernel.as_ref().unwrap_or(&step.files[0]).place.locate(error))
                .and_then(|kernel| arguments::check(step, kernel.entry(), point).map(|()| kernel));
            kernels[step.index] = Some(kernel.map_err(Input::Launch(step.index).blame())?);
        }
        let shapes = point.workload.buffers.iter().map(|buffer| self.shape(buffer));
        let compiled = Compiled { kernels, buffers: shapes.collect::<Result<_, _>>()? };
        let rehearsal = Rehearsal { point, compiled: &compiled };
        rehearsal.check_buffers(&unskipped_steps(point)).map_err(Input::Buffers.blame())?;
        Ok(compiled)
    }

    fn shape(&self, buffer: &Buffer) -> Result<Shape, Problem> {
        let point = &self.point;
        let (element, len) = (point.element(buffer)?, point.len(buffer)?);
        let variables = self.variables(buffer).map_err(Input::Buffers.blame())?;
        let sizes = variables.iter().map(|(module, index)| module.variables[*index].bytes);
        let room = sizes.min().map(|bytes| bytes / element.bytes() as u64);
        let len = len.or(room).unwrap_or(0);
        let misfit = |what: String| {
            let message = format!("`{}` has {len} elements, but {what}", buffer.name.text);
            let is_fixed = buffer.len.as_ref().is_none_or(|len| len.is_constant());
            let error = buffer.name.place.error(message);
            Err(Problem { error, input: is_fixed.then_some(Input::Buffers) })
        };
        if let Some(room) = room.filter(|&room| room < len) {
            return misfit(format!("its symbol holds {room}"));
        }
        for (contents, role) in [(&buffer.init, "initial"), (&buffer.expect, "expected")] {
            let given = contents.as_ref().map(|contents| point.len_of(contents)).transpose()?;
            if let Some(given) = given.flatten().filter(|&given| given != len) {
                return misfit(format!("{given} {role} values"));
            }
        }
        Ok(Shape { element, len, variables })
    }

    fn variables(&self, buffer: &Buffer) -> Result<Vec<(Arc<Module>, usize)>, Diagnostic> {
        let Some(symbol) = &buffer.symbol else { return Ok(Vec::new()) };
        let name = self.point.expand(symbol)?;
        let mut error = Diagnostic::new(format!("no kernel runs that could have `{name}`"));
        let mut found: Vec<(Arc<Module>, usize)> = Vec::new();
        for (_, variant) in &self.launches {
            let module = variant.module()?;
            match module.find_variable(&name) {
                Ok(_) if found.iter().any(|(other, _)| Arc::ptr_eq(other, &module)) => {}
                Ok(index) => found.push((module, index)),
                Err(missing) => error = missing,
            }
        }
        if found.is_empty() { Err(symbol.place.locate(error)) } else { Ok(found) }
    }

    /// The bytes of the buffers with initial contents. The others cost the host nothing until written.
    pub fn filled_bytes(&self, compiled: &Compiled) -> u64 {
        let buffers = self.point.workload.buffers.iter().zip(&compiled.buffers);
        buffers.filter(|(buffer, _)| buffer.init.is_some()).map(|(_, shape)| shape.bytes()).sum()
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
        Gpu::check_capacity(&self.config, compiled.bytes())?;
        host::check_memory(self.filled_bytes(compiled))?;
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

fn unskipped_steps<'s>(point: &Point<'s>) -> Vec<&'s Step> {
    point.workload.steps_where(&|step| repeats(step, point) != Some(0))
}

/// How often `step` runs, if that is known before the point does.
fn repeats(step: &Step, point: &Point<'_>) -> Option<u64> {
    step.repeat.as_ref().map_or(Some(1), |repeat| repeat.count(point).ok())
}
