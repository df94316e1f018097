//! `warpsim explain`.

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::options::{self, Out, Sampling, Sets, Threads};
use super::progress::Display;
use super::save::save;
use super::{Outcome, terminal};
use crate::diagnostic::{Diagnostic, unwritable};
use crate::gpu::Simulator;
use crate::report::{self, PAGE_EVENTS, Summary};
use crate::scenario::Profiled;
use crate::stats::Record;

/// The most issues in a trace; it then has some tens of megabytes.
const TRACE_EVENTS: usize = 200_000;

/// Say why a kernel is slow, in the terminal and on a page
///
/// Runs the scenario's first point, or the one that --set picks, and again for each what-if.
/// Writes report.html and lines.csv.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim explain saxpy.toml\n  \
    warpsim explain saxpy.toml --set threads=64 --trace --sm 3 --cycles 1000..5000")]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    sets: Sets,
    /// The kernel to explain [default: the one that takes most cycles]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    threads: Threads,
    /// Run the point only once, without the what-ifs
    #[arg(long)]
    no_what_ifs: bool,
    /// Also write trace.json, for Perfetto or chrome://tracing
    #[arg(long)]
    trace: bool,
    /// The SM of the timeline and the trace
    #[arg(long, value_name = "N", default_value_t = 0)]
    sm: u32,
    /// Their span, counted from the kernel's start; either end may be left out
    #[arg(long, value_name = "FROM..TO", value_parser = span, default_value = "0..")]
    cycles: Range<u64>,
}

fn span(text: &str) -> Result<Range<u64>, &'static str> {
    let end = |text: &str, open| {
        if text.is_empty() { Some(open) } else { text.replace('_', "").parse().ok() }
    };
    let ends = text.split_once("..").or_else(|| text.split_once([':', '-']));
    let span = ends.and_then(|(from, to)| Some(end(from, 0)?..end(to, u64::MAX)?));
    span.filter(|span| !span.is_empty())
        .ok_or("write a first cycle and a later one, as in 1000..5000")
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let scenario =
        options::load(simulator, &args.scenario, args.sets.overrides(false, &args.sampling))?;
    let folder = args.out.folder(&args.scenario).0;
    fs::create_dir_all(&folder)
        .map_err(|error| unwritable(&folder, &error).help("choose another --out"))?;
    let max_events = if args.trace { TRACE_EVENTS } else { PAGE_EVENTS };
    let record = Record { sm: args.sm, cycles: args.cycles.clone(), max_events };

    let display = Display::start(1);
    let workforce = args.threads.workforce(None, &display);
    let Profiled { profile, failure, warnings } = scenario.profile(&record, &workforce)?;
    let Some(profile) = profile else {
        drop(display);
        failure.iter().for_each(terminal::note);
        return Ok(ExitCode::FAILURE);
    };
    let focus = profile.focus(args.kernel.as_deref())?;
    let kernel = &profile.kernels[focus];
    let speedups = (!args.no_what_ifs).then(|| scenario.speedups(kernel, &workforce));
    drop(display);

    let sources = args.scenario.parent().unwrap_or(Path::new(""));
    let (title, gpu) = (scenario.first_title(), scenario.first_gpu());
    let mut summary = Summary::new(&title, &gpu, &profile, focus, speedups.as_ref(), sources);
    warnings.iter().for_each(|warning| summary.warn("Take care", warning));
    failure.iter().for_each(|failure| summary.warn("The results are wrong", failure));
    terminal::print(&summary)?;
    let (page, lines) =
        (report::page(&summary, kernel, &record)?, report::lines_table(&profile, sources));
    save(&folder.join("report.html"), |file| file.write_all(page.as_bytes()))?;
    save(&folder.join("lines.csv"), |file| file.write_all(&lines.to_csv()))?;
    if args.trace {
        save(&folder.join("trace.json"), |file| {
            report::write_trace(file, &summary, kernel, &record)
        })?;
        kernel.trace_gap(&record).iter().for_each(terminal::warn);
    }
    warnings.iter().for_each(|warning| terminal::warn(&Diagnostic::new(warning)));
    failure.iter().for_each(terminal::note);
    Ok(if failure.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
