//! A fast, cycle-approximate GPU model that runs real PTX.
//!
//! ```
//! use warpsim::{GpuConfig, Launch, Module, Options, Simulator};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ptx = ".version 8.0\n.target sm_80\n.address_size 64
//!     .entry count(.param .u64 total) {
//!         .reg .b64 %address;
//!         ld.param.u64 %address, [total];
//!         red.global.add.u32 [%address], 1;
//!         ret;
//!     }";
//! let (simulator, config) = (Simulator::new(), GpuConfig::load("a100", ".".as_ref())?);
//! let kernel = simulator.compile(&Module::from_text("count.ptx", ptx)?, "count", &config, None)?;
//! let mut gpu = simulator.gpu(&config, &Options::default())?;
//! let total = gpu.allocate("total", 4)?;
//! let launch = Launch::new([10, 1, 1], [128, 1, 1]).argument(gpu.address(total).to_le_bytes());
//! let stats = gpu.launch(&kernel, &launch)?;
//! assert_eq!(gpu.bytes(total), 1280u32.to_le_bytes());
//! println!("{:?} cycles", stats.metric("cycles").number());
//! # Ok(())
//! # }
//! ```

// Only `exec` uses some of the crate's own items, and it needs Linux.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

/// Has the tests compile the tutorial's program.
#[cfg(doctest)]
#[doc = include_str!("../docs/plugins.md")]
struct Tutorial;

// The published designs name the public API as a plugin does.
extern crate self as warpsim;

mod arith;
mod cli;
mod config;
#[cfg(target_os = "linux")]
mod cuda;
mod data;
mod diagnostic;
mod engine;
mod exec;
mod expr;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gpu;
mod memory;
mod program;
mod ptx;
mod report;
mod scenario;
mod sm;
mod stats;

pub use cli::main;
pub use config::{GpuConfig, Setting};
pub use diagnostic::Diagnostic;
pub use gpu::{BufferId, Failure, FailureKind, Gpu, Kernel, Launch, Options, Sample, Simulator};
pub use program::Module;
pub use scenario::{Outcome, Overrides, Scenario, Status};
pub use stats::{Figure, Stats};

/// What a researcher's own policies, components and metrics are made with. `docs/plugins.md` leads
/// through it, and the crate's `examples` folder has a design of each kind.
pub mod plugin {
    pub use bevy_app::{App, Startup};
    pub use {bevy_app, bevy_ecs};

    pub use crate::config::GpuKey;
    pub use crate::engine::{
        Clock, Cycle, LaunchEnd, LaunchStart, Machine, PartOf, Parts, PipeKind, PolicyContext,
        SmState, Stage, Step,
    };
    pub use crate::exec::{DivergenceModel, LaneMask, Path, Pause, WarpPaths, Way};
    pub use crate::gpu::{BlockScheduler, Extend, Placement, Vacancy, WaitingBlocks};
    pub use crate::memory::{
        CacheAccess, CacheEvent, CacheOutcome, Client, DramChannel, DramQueue, DramRequest,
        DramScheduler, L1, L1Bypass, L2Slice, MemorySystem, Prefetcher, Replacement,
        ReplacementPolicy, Request, RequestKind,
    };
    pub use crate::program::{Class, Function, Pc, Program};
    pub use crate::sm::{
        Block, BlockThrottle, Compactor, Divergence, KernelLaunch, MeetingWarp, Period, Pipe,
        Register, Registers, Scheduler, Scoreboard, SeatedWarp, Sm, Stalls, Warp, WarpEvent,
        WarpScheduler, Warps,
    };
    pub use crate::stats::{Counters, CustomMetrics, IssueEvent, IssueLog, Stall};
}
