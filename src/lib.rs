//! A fast, cycle-approximate GPU model that runs real PTX.
#![allow(dead_code, unused_imports)]

mod arith;
mod cli;
mod config;
mod data;
mod diagnostic;
mod engine;
mod exec;
mod expr;
mod gpu;
mod memory;
mod program;
mod ptx;
mod report;
mod scenario;
mod sm;
mod stats;

pub use cli::main;
pub use diagnostic::Diagnostic;
pub use gpu::Simulator;
pub use scenario::{Outcome, Overrides, Scenario, Status};
pub use stats::Figure;
