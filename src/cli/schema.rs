//! `warpsim schema`.

use std::process::ExitCode;

use super::{Outcome, terminal};
use crate::gpu::Simulator;
use crate::scenario::{gpu_schema, scenario_schema};

/// Print a JSON Schema, with which an editor completes and checks your files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim schema > scenario.schema.json\n  \
    warpsim schema gpu > gpu.schema.json\n\n\
    Then start a file with the line: #:schema ./scenario.schema.json")]
pub struct Args {
    /// The kind of file
    #[arg(value_enum, ignore_case = true, default_value_t = Kind::Scenario)]
    kind: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Scenario,
    Gpu,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let keys = simulator.keys()?;
    let schema = match args.kind {
        Kind::Scenario => scenario_schema(keys),
        Kind::Gpu => gpu_schema(keys),
    };
    terminal::print(format_args!("{schema:#}"))?;
    Ok(ExitCode::SUCCESS)
}
