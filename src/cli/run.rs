//! `warpsim run`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::options::{self, Mode, Out, Sets, Threads};
use super::progress::Display;
use super::{Outcome, terminal, verdict};
use crate::diagnostic::Diagnostic;
use crate::gpu::Simulator;
use crate::scenario::{Earlier, Folder, Scenario, Session, Shard};

/// Simulate every point of a scenario, and write tables and plots
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim run saxpy.toml\n  \
    warpsim run saxpy.toml --set n=4096 --set gpu=h100 --set gpu.scheduler=lrr\n  \
    warpsim run gemm.toml --set n=4096 --sample skip\n  \
    warpsim run study.toml --resume\n\n\
    Exit status: 0 if every point is ok, 1 if one is not, 2 if the input is refused.")]
pub struct Args {
    /// The scenario files
    #[arg(value_name = "SCENARIO", required = true)]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    sets: Sets,
    /// How many cores to use, each for a point if there are enough [default: all]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    threads: Threads,
    /// Draw no plots
    #[arg(long)]
    no_plots: bool,
    /// Compute values only, without timing
    #[arg(long, conflicts_with = "sample")]
    functional: bool,
    #[command(flatten)]
    mode: Mode,
    /// Check and count the points, and simulate none
    #[arg(long)]
    dry_run: bool,
    /// Simulate only the points that are missing, or whose inputs have changed
    #[arg(long)]
    resume: bool,
    /// When the run is complete, drop the records of other runs that --resume could have used
    #[arg(long)]
    prune: bool,
    /// Run part K of N, counted from 0; `warpsim merge` then writes the whole
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let mut runs: Vec<(Scenario, Folder)> = Vec::new();
    for path in &args.scenarios {
        let folder = args.out.folder(path);
        if runs.iter().any(|(_, other)| *other == folder) {
            return Err(Diagnostic::new(format!(
                "two scenarios would write `{}`",
                folder.0.display()
            ))
            .help("rename one, or run them apart with different --out"));
        }
        runs.push((
            options::load(simulator, path, args.sets.overrides(args.functional, &args.mode))?,
            folder,
        ));
    }
    let mut all_ok = true;
    if args.dry_run {
        for ((scenario, _), path) in runs.iter().zip(&args.scenarios) {
            all_ok &= dry_run(scenario, path, args.shard.unwrap_or(Shard::WHOLE))?;
        }
    } else {
        let earlier = Earlier { resume: args.resume, prune: args.prune };
        let sessions: Result<Vec<Session<'_>>, Diagnostic> = runs
            .iter()
            .map(|(scenario, folder)| Session::open(scenario, folder, args.shard, earlier))
            .collect();
        for (session, (scenario, folder)) in sessions?.into_iter().zip(&runs) {
            all_ok &= simulate(args, session, scenario, folder);
        }
    }
    Ok(if all_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Counts the points and those that cannot launch, and says whether all can.
pub fn dry_run(scenario: &Scenario, path: &Path, shard: Shard) -> Result<bool, Diagnostic> {
    const MOST_SHOWN: usize = 20;
    let points = shard.len(scenario.len());
    let failures =
        (0..points).filter_map(|position| scenario.rehearse(shard.point(position)).err());
    let shown = failures.enumerate().inspect(|(earlier, failure)| {
        if *earlier < MOST_SHOWN {
            terminal::note(failure);
        }
    });
    let (points, invalid) = (verdict::points(points), shown.count());
    terminal::print(format_args!("{}: {points}, {invalid} invalid", path.display()))?;
    Ok(invalid == 0)
}

/// Returns whether every point is ok.
fn simulate(args: &Args, session: Session<'_>, scenario: &Scenario, folder: &Folder) -> bool {
    let points = args.shard.unwrap_or(Shard::WHOLE).len(scenario.len());
    let display = Display::start(points);
    let workforce = args.threads.workforce(args.jobs, &display);
    let outcome = session.run(&workforce, !args.no_plots, &|point| display.count(point));
    drop(display);
    if let Ok((_, reused @ 1..)) = outcome {
        terminal::note(format_args!("kept {} of an earlier run", verdict::points(reused)));
    }
    verdict::show(scenario, folder, args.shard, outcome.map(|(tally, _)| tally))
}
