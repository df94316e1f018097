//! Starts the program, and says how it went. Stdout is the program's, so all of this goes to stderr.

use std::process::ExitCode;

use super::Args;
use crate::cli::options::Mode;
use crate::cli::progress::Display;
use crate::cli::{Outcome, terminal};
use crate::cuda::{Finished, Program, Selection};
use crate::diagnostic::{Diagnostic, Severity};
use crate::exec::USUAL_SLACK;
use crate::expr::Value;
use crate::gpu::{Options, Simulator};
use crate::report::Table;
use crate::scenario::Settings;

const MOST_KERNELS_SHOWN: usize = 20;
/// Templates make names of hundreds.
const LONGEST_NAME_SHOWN: usize = 40;
#[rustfmt::skip]
const COLUMNS_SHOWN: [&str; 11] = [
    "kernel", "module", "launches", "timed", "failed", "time_ns", "time_share",
    "warp_instructions", "ipc_per_sm", "dram_gbps", "sampling_error",
];

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let slack = args.allow_stray_loads.then(|| format!("gpu.slack_bytes={USUAL_SLACK}"));
    let sets: Vec<String> = slack.into_iter().chain(args.sets.iter().cloned()).collect();
    let nvcc_flags = shlex::split(&args.nvcc.join(" "))
        .ok_or_else(|| Diagnostic::new("a quote is not closed in `--nvcc`"))?;
    let display = Display::beside_program();
    let Mode { sample, sanitize } = args.mode;
    let mut options =
        Options { functional: args.functional, sample, sanitize, ..Options::default() };
    args.threads.workforce(None, &display).shift(1, simulator).equip(&mut options);
    let program = Program {
        path: args.command[0].clone().into(),
        arguments: args.command[1..].to_vec(),
        nvcc_flags,
        is_forced: args.force,
        settings: Settings::new(simulator, &args.gpu, &sets, options)?,
        selection: Selection {
            kernels: args.time_kernel.clone(),
            launches: args.time_launches.clone(),
            first: args.time_first,
        },
        out: args.out.clone(),
        capture: args.capture.clone(),
    };
    let finished = program.run(simulator, |message, severity| match severity {
        Severity::Error => terminal::error(message),
        Severity::Warning => terminal::warn(message),
    })?;
    drop(display);
    let are_written = report(&finished).inspect_err(terminal::error).is_ok();
    let is_sound = are_written && finished.hazards.errors().next().is_none();
    Ok(ExitCode::from(if is_sound { finished.status } else { finished.status.max(1) }))
}

fn report(finished: &Finished) -> Result<(), Diagnostic> {
    let Finished { folder, kernels, scenario, hazards, .. } = finished.clone();
    let message = |hazard| Diagnostic::new(ToString::to_string(hazard)).context("warpsim");
    hazards.errors().for_each(|hazard| terminal::error(&message(hazard)));
    hazards.warnings().for_each(|hazard| terminal::warn(&message(hazard)));
    match kernels? {
        kernels if kernels.rows.is_empty() => {
            terminal::note("warpsim: there are no launches to report")
        }
        kernels => {
            terminal::note(format_args!("\n{}", summary(&kernels).to_terminal(MOST_KERNELS_SHOWN)));
            terminal::note(format_args!(
                "wrote launches.csv and kernels.csv in {}",
                folder.display()
            ));
        }
    }
    if let Some(scenario) = scenario? {
        terminal::note(format_args!("wrote {}", scenario.display()));
    }
    Ok(())
}

/// The main columns, without those that say nothing.
fn summary(kernels: &Table) -> Table {
    let says_something = |&column: &usize| {
        kernels
            .rows
            .iter()
            .any(|row| ![Value::Missing, Value::Int(0), Value::Real(0.0)].contains(&row[column]))
    };
    let columns = COLUMNS_SHOWN.iter().filter_map(|name| kernels.column(name).ok());
    let mut table = kernels.select(&columns.filter(says_something).collect::<Vec<_>>());
    for row in &mut table.rows {
        row[0] = shortened(&row[0].to_string()).as_str().into();
    }
    table
}

fn shortened(name: &str) -> String {
    if name.len() <= LONGEST_NAME_SHOWN {
        return name.to_owned();
    }
    let (path, arguments) = name.split_once('<').map_or((name, ""), |(path, _)| (path, "<...>"));
    format!("{}{arguments}", path.rsplit("::").next().unwrap_or(path))
}
