//! One GPU as the host sees it: buffers, launches and copies.

use std::sync::Arc;

use bevy_app::App;

use super::ready::{Ready, device_of};
use super::sample::Repeats;
use super::{BufferId, Failure, FailureKind, Gauges, Kernel, Launch, Sample, timed};
use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;
use crate::engine::{Crew, Machine, Threads};
use crate::exec::{Code, Device, Hazards, Sanitizer, StackRoom};
use crate::memory;
use crate::program::{Module, plain_name};
use crate::sm::DeviceMemory;
use crate::stats::{Record, Stats};

/// How a [`Gpu`] runs its kernels.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Values and instruction counts only, with no timing.
    pub functional: bool,
    /// For the random policies.
    pub seed: u64,
    /// The most cycles that a launch may take; `None` for a default that ends a runaway kernel.
    pub max_cycles: Option<u64>,
    /// Times only part of each large launch.
    pub sample: Option<Sample>,
    /// Looks for hazards in each launch.
    pub(crate) sanitize: bool,
    pub(crate) threads: Threads,
    /// Where launches report their progress.
    pub(crate) gauges: Option<Gauges>,
    /// Gives each launch's [`Stats`] a recording.
    pub(crate) record: Option<Record>,
    /// The most host memory, in bytes, for the local memory of a launch's threads.
    pub(crate) stack_room: Option<u64>,
}

impl Options {
    /// Lets a launch use this many of the host's threads, in place of one. It changes no result.
    pub fn set_threads(&mut self, threads: usize) {
        self.threads = Threads::Fixed(threads);
    }
}

/// A simulated device. Its memory, L2 and policies carry over from launch to launch, but a launch
/// that fails leaves L2 empty.
pub struct Gpu {
    app: App,
    options: Options,
    /// Each module loaded, and the buffers of its variables.
    modules: Vec<(Arc<Module>, Vec<BufferId>)>,
    launches: u64,
    repeats: Repeats,
    grid_workspace: Option<BufferId>,
    output: Vec<u8>,
    pub(crate) sanitizer: Option<Sanitizer>,
}

impl Gpu {
    pub(super) fn new(
        mut app: App,
        config: &GpuConfig,
        options: &Options,
        has_plugins: bool,
    ) -> Self {
        app.insert_resource(Machine {
            config: config.clone(),
            seed: options.seed,
            warps: Vec::new(),
        })
        .insert_resource(Crew::new(options.threads.clone()))
        .init_resource::<DeviceMemory>();
        if !options.functional {
            timed::build_hardware(app.world_mut(), has_plugins);
        }
        Self {
            app,
            options: options.clone(),
            modules: Vec::new(),
            launches: 0,
            repeats: Repeats::default(),
            grid_workspace: None,
            output: Vec::new(),
            sanitizer: options.sanitize.then(Sanitizer::default),
        }
    }

    pub(crate) fn config(&self) -> &GpuConfig {
        &self.app.world().resource::<Machine>().config
    }

    /// Changes a key that a launch reads anew, such as `heap.kib`. Others would be ignored in part.
    pub(crate) fn set_limit(&mut self, key: &str, value: u32) -> Result<(), Diagnostic> {
        self.app.world_mut().resource_mut::<Machine>().config.set(key, value)
    }

    pub(crate) fn device(&mut self) -> &mut Device {
        device_of(self.app.world_mut())
    }

    /// Whether the launch could start. It needs no device, so a dry run can ask.
    pub(crate) fn check_launch(
        config: &GpuConfig,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<(), Failure> {
        launch.plan(kernel, config).map(drop)
    }

    /// Whether buffers of this total size fit the card.
    pub(crate) fn check_capacity(config: &GpuConfig, bytes: u64) -> Result<(), Failure> {
        if bytes <= config.dram_bytes() {
            return Ok(());
        }
        let message = format!(
            "the buffers need at least {bytes} bytes, beyond the card's memory of {} GiB; make them smaller, or raise `gpu.dram.gib`",
            config.dram_gib
        );
        Err(Failure::new(FailureKind::Invalid, message))
    }

    /// A buffer of zeros. Faults call it by `name`.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<BufferId, Failure> {
        let total = self.device().used().saturating_add(bytes);
        Self::check_capacity(self.config(), total)?;
        self.device().allocate(name, bytes)
    }

    /// The buffer behind `module.variables[variable]`.
    pub(crate) fn variable(
        &mut self,
        module: &Arc<Module>,
        variable: usize,
    ) -> Result<BufferId, Failure> {
        Ok(self.load(module)?[variable])
    }

    /// Gives a module's variables their buffers and first values, once.
    fn load(&mut self, module: &Arc<Module>) -> Result<Vec<BufferId>, Failure> {
        if let Some((_, buffers)) =
            self.modules.iter().find(|(known, _)| Arc::ptr_eq(known, module))
        {
            return Ok(buffers.clone());
        }
        let buffers = module
            .variables
            .iter()
            .map(|variable| self.allocate(&plain_name(&variable.name), variable.bytes));
        let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
        self.load_into(module, buffers.clone());
        Ok(buffers)
    }

    /// Makes `buffers`, which hold zeros, the variables of `module`, and gives them their first values.
    pub(crate) fn load_into(&mut self, module: &Arc<Module>, buffers: Vec<BufferId>) {
        self.unload(module);
        for (variable, &buffer) in module.variables.iter().zip(&buffers) {
            let bytes = self.bytes_mut(buffer);
            bytes[..variable.initial.len()].copy_from_slice(&variable.initial);
            for relocation in &variable.relocations {
                let address = Device::address(buffers[relocation.variable as usize])
                    .wrapping_add_signed(relocation.addend);
                let part = &address.to_le_bytes()[relocation.address_bytes.clone()];
                bytes[relocation.at as usize..][..part.len()].copy_from_slice(part);
            }
        }
        self.modules.push((Arc::clone(module), buffers));
    }

    /// Forgets which buffers are the variables of `module`.
    pub(crate) fn unload(&mut self, module: &Arc<Module>) {
        self.modules.retain(|(known, _)| !Arc::ptr_eq(known, module));
    }

    /// What to pass to a kernel for a pointer to `buffer`.
    pub fn address(&self, buffer: BufferId) -> u64 {
        Device::address(buffer)
    }

    /// A buffer's contents. Reading them takes no simulated time.
    pub fn bytes(&self, buffer: BufferId) -> &[u8] {
        self.app.world().resource::<DeviceMemory>().0.bytes(buffer)
    }

    /// A buffer's contents. Writing them takes no simulated time, and leaves the caches alone.
    pub fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        self.device().bytes_mut(buffer)
    }

    /// Runs a kernel, compiled for this GPU's configuration, to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Stats, Failure> {
        let config = self.config().clone();
        let plan = launch.plan(kernel, &config)?;
        let variables = self.load(kernel.module())?;
        self.launches += 1;
        let grid_id = self.launches;
        let grid_workspace = if launch.cooperative { self.fresh_grid_workspace()? } else { 0 };
        let device = self.device();
        device.begin_launch(launch.bank(kernel));
        let mut code =
            Code::new(&kernel.compiled, plan.geometry, &config, &variables, device, grid_id);
        let room = self.options.stack_room.map(StackRoom::new);
        code.stack_room.clone_from(&room);
        code.grid_workspace = grid_workspace;

        let (world, options) = (self.app.world_mut(), &self.options);
        let mut ready = Ready { world, code, kernel, plan: &plan, options };
        let mut time = |ready: &mut Ready<'_>| match options.sample {
            Some(sample) => sample.run(ready, launch, &mut self.repeats),
            None => ready.time_whole(),
        };
        let outcome = match (&mut self.sanitizer, options.functional || launch.functional) {
            (None, true) => ready.run_for_values(None),
            (None, false) => time(&mut ready),
            (Some(sanitizer), true) => ready.sanitize(sanitizer),
            (Some(sanitizer), false) => {
                let cut_short = ready.sanitize_on_trial(sanitizer);
                time(&mut ready).inspect(|_| cut_short.iter().for_each(|why| sanitizer.hazards.remark(
                    format!("the search for hazards, which runs the warps in another order, ended early: {why}"),
                )))
            }
        };
        let mut output = std::mem::take(&mut self.output);
        let printf_lost = self.device().output.drain_into(&mut output);
        self.output = output;

        if room.is_some_and(|room| room.has_run_out()) {
            let message = format!(
                "the local memory of `{}` outgrows the {} MiB that this host has for it; lower \
                 `max_blocks_per_sm` or `gpu.sms`, or use a larger host",
                plain_name(&kernel.entry().name),
                self.options.stack_room.unwrap_or_default() >> 20
            );
            return Err(Failure::new(FailureKind::Invalid, message));
        }
        let mut stats = outcome?;
        stats.counters.printf_lost = printf_lost;
        Ok(stats)
    }

    /// The address of the zeros that `grid.sync()` counts in.
    fn fresh_grid_workspace(&mut self) -> Result<u64, Failure> {
        let buffer =
            self.grid_workspace.map_or_else(|| self.allocate("the grid's workspace", 8), Ok)?;
        self.grid_workspace = Some(buffer);
        self.bytes_mut(buffer).fill(0);
        Ok(Device::address(buffer))
    }

    /// The time of one copy over the host link, either way.
    pub fn copy(&mut self, bytes: u64) -> Stats {
        let mut stats = Stats { functional: self.options.functional, ..Stats::default() };
        stats.timed.copy_ns =
            self.config().host_latency_ns + bytes as f64 / self.config().host_gbps;
        stats
    }

    /// Empties L2, in no simulated time.
    pub fn flush_l2(&mut self) {
        self.repeats.note_flush();
        if !self.options.functional {
            memory::start_cold(self.app.world_mut());
        }
    }

    /// What the launches have been found to risk since this was last called.
    pub(crate) fn take_hazards(&mut self) -> Hazards {
        self.sanitizer.as_mut().map(|own| std::mem::take(&mut own.hazards)).unwrap_or_default()
    }

    /// What the kernels have printed since this was last called, one that failed included.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }
}
