//! `warpsim merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::{Mode, Out, Sets};
use super::{Outcome, terminal, verdict};
use crate::gpu::Simulator;

/// Write the results of a sweep from its shards
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    warpsim run study.toml --shard 0/2\n  \
    warpsim run study.toml --shard 1/2\n  \
    warpsim merge study.toml\n\n\
    The shards' own --set, --functional, --sample and --sanitize apply, unless one is given here.")]
pub struct Args {
    /// The scenario file that the shards ran
    scenario: PathBuf,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    sets: Sets,
    /// Expect shards that computed values only
    #[arg(long, conflicts_with = "sample")]
    functional: bool,
    #[command(flatten)]
    mode: Mode,
    /// Draw no plots
    #[arg(long)]
    no_plots: bool,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let folder = args.out.folder(&args.scenario);
    let shards = folder.shards()?;
    let given = args.sets.overrides(args.functional, &args.mode);
    let overrides = if given.arguments().is_empty() { shards.overrides() } else { given };
    let scenario = shards.scenario(simulator, &args.scenario, overrides)?;
    scenario.warnings().iter().for_each(terminal::warn);
    let outcome = folder.merge(&scenario, &shards, !args.no_plots)?;
    let all_ok = verdict::show(&scenario, &folder, None, outcome);
    Ok(if all_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
