//! The whole device: launches, block dispatch, the host link and the watchdog.
#![allow(unused_variables, missing_docs)]

use std::sync::Arc;

use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;
use crate::program::{Entry, Module};
use crate::stats::Stats;

/// The built-in model and a researcher's plugins. Cheap to clone; `Send + Sync`.
#[derive(Clone, Default)]
pub struct Simulator {}

impl Simulator {
    pub fn new() -> Self {
        Self {}
    }
    /// Refuses keys that contradict each other, and unknown policy names (with a suggestion).
    pub fn check(&self, config: &GpuConfig) -> Result<(), Diagnostic> {
        todo!()
    }
    /// The built-in metrics in column order, then the plugins'.
    pub fn metric_names(&self) -> Vec<String> {
        todo!()
    }
    /// Refuses instructions that are unsupported, or that this GPU cannot run. `registers` per thread, if known.
    pub fn compile(
        &self,
        module: &Arc<Module>,
        kernel: &str,
        config: &GpuConfig,
        registers: Option<u32>,
    ) -> Result<Kernel, Diagnostic> {
        todo!()
    }
    /// A new device with empty memory and cold caches. It stays on the thread that made it.
    pub fn gpu(&self, config: &GpuConfig, options: &Options) -> Result<Gpu, Diagnostic> {
        todo!()
    }
}

/// A kernel compiled for one configuration. Cheap to clone; `Send + Sync`.
#[derive(Clone)]
pub struct Kernel {}

impl Kernel {
    pub(crate) fn entry(&self) -> &Entry {
        todo!()
    }
    pub(crate) fn module(&self) -> &Arc<Module> {
        todo!()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub functional: bool,
    pub seed: u64,
    /// Per launch; `None` for the default.
    pub max_cycles: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    /// The little-endian bytes of each parameter.
    pub arguments: Vec<Vec<u8>>,
    pub shared_bytes: u64,
    pub max_blocks_per_sm: Option<u32>,
}

impl Launch {
    pub fn new(grid: [u64; 3], block: [u64; 3]) -> Self {
        Self { grid, block, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Invalid,
    Fault,
    Deadlock,
    Timeout,
}

/// The message is one line, and names files without their folders.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(u32);

pub struct Gpu {}

impl Gpu {
    /// Whether the launch could start; needs no device, so `--dry-run` can ask.
    pub(crate) fn check_launch(
        config: &GpuConfig,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<(), Failure> {
        todo!()
    }
    /// Whether buffers of this total size fit the card.
    pub(crate) fn check_capacity(config: &GpuConfig, bytes: u64) -> Result<(), Failure> {
        todo!()
    }
    /// Zeroed lazily, and aligned to 8 bytes on the host.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<BufferId, Failure> {
        todo!()
    }
    /// The buffer behind `module.variables[variable]`. A module is loaded once for each `Arc`.
    pub(crate) fn variable(
        &mut self,
        module: &Arc<Module>,
        variable: usize,
    ) -> Result<BufferId, Failure> {
        todo!()
    }
    pub fn address(&self, buffer: BufferId) -> u64 {
        todo!()
    }
    pub fn bytes(&self, buffer: BufferId) -> &[u8] {
        todo!()
    }
    pub fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        todo!()
    }
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Stats, Failure> {
        todo!()
    }
    /// The time of one copy over the host link, either way.
    pub fn copy(&mut self, bytes: u64) -> Stats {
        todo!()
    }
    pub fn flush_l2(&mut self) {
        todo!()
    }
    /// What the kernels have printed since the last call, a failed one included.
    pub fn take_output(&mut self) -> Vec<u8> {
        todo!()
    }
}
