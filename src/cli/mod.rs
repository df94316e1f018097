//! The command line. Each subcommand is a file with its `Args` and a `run` function.

mod check;
mod compare;
mod completions;
mod examples;
mod exec;
mod explain;
mod gpus;
mod merge;
mod occupancy;
mod options;
mod plot;
mod progress;
mod run;
mod save;
mod schema;
mod submit;
mod terminal;
#[cfg(test)]
mod tests;
mod verdict;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::Diagnostic;
use crate::gpu::Simulator;

/// The exit status when the input was refused and nothing was simulated.
const REFUSED: u8 = 2;

/// How a subcommand ended. An error is a refusal of its input.
type Outcome = Result<ExitCode, Diagnostic>;

/// A fast, cycle-approximate GPU model that runs real PTX.
#[derive(Parser)]
#[command(name = "warpsim", version, max_term_width = 100)]
#[command(after_help = "Example:\n  warpsim examples demo\n  warpsim run demo/latency_hiding.toml")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Explain(explain::Args),
    Exec(exec::Args),
    Plot(plot::Args),
    Check(check::Args),
    Compare(compare::Args),
    Submit(submit::Args),
    Merge(merge::Args),
    Schema(schema::Args),
    Occupancy(occupancy::Args),
    Gpus(gpus::Args),
    Examples(examples::Args),
    Completions(completions::Args),
}

/// Runs the whole `warpsim` command line on `simulator`, with whatever plugins it has.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     warpsim::main(warpsim::Simulator::new())
/// }
/// ```
pub fn main(simulator: Simulator) -> ExitCode {
    dispatch(CommandLine::parse().command, &simulator).unwrap_or_else(|refusal| {
        terminal::error(&refusal);
        ExitCode::from(REFUSED)
    })
}

fn dispatch(command: Command, simulator: &Simulator) -> Outcome {
    match command {
        Command::Run(args) => run::run(&args, simulator),
        Command::Explain(args) => explain::run(&args, simulator),
        Command::Exec(args) => exec::run(&args, simulator),
        Command::Plot(args) => plot::run(&args, simulator),
        Command::Check(args) => check::run(&args, simulator),
        Command::Compare(args) => compare::run(&args, simulator),
        Command::Submit(args) => submit::run(&args, simulator),
        Command::Merge(args) => merge::run(&args, simulator),
        Command::Schema(args) => schema::run(&args, simulator),
        Command::Occupancy(args) => occupancy::run(&args, simulator),
        Command::Gpus(args) => gpus::run(&args, simulator),
        Command::Examples(args) => examples::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}
