//! `warpsim explain`.

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::options::{self, Mode, Out, Sets, Threads};
use super::progress::Display;
use super::save::save;
use super::{Outcome, terminal};
use crate::diagnostic::{Diagnostic, unwritable};
use crate::gpu::Simulator;
use crate::report::{self, KernelProfile, PAGE_EVENTS, Profile, SideBySide, Summary};
use crate::scenario::{Overrides, Profiled, Scenario};
use crate::stats::Record;

/// The most issues in a trace; it then has some tens of megabytes.
const TRACE_EVENTS: usize = 200_000;
/// Where the files of a second point go, within the folder of the first.
const SECOND_FOLDER: &str = "versus";

/// Say why a kernel is slow, in the terminal and on a page
///
/// Runs the scenario's first point, or the one that --set picks, and again for each what-if.
/// Writes report.html and lines.csv. A second scenario, --versus or a second --kernel sets two
/// points side by side.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim explain saxpy.toml\n  \
    warpsim explain saxpy.toml --set threads=64 --trace --sm 3 --cycles 1000..5000\n  \
    warpsim explain saxpy.toml --set threads=64 --versus threads=256\n  \
    warpsim explain before.toml after.toml")]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    /// A second scenario, to explain beside it
    other: Option<PathBuf>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    sets: Sets,
    /// Explain a second point beside the first, with this set as well
    #[arg(long, value_name = "KEY=VALUE")]
    versus: Vec<String>,
    /// The kernel to explain; twice for two side by side [default: the one that takes most cycles]
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// Show the time of all that is inlined in a line, such as sort.cu:12, or in a function
    #[arg(long, value_name = "NAME", conflicts_with_all = ["other", "versus"])]
    open: Option<String>,
    #[command(flatten)]
    mode: Mode,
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

/// A point, and the kernel to explain in it.
struct Subject<'a> {
    path: &'a Path,
    overrides: Overrides,
    kernel: Option<&'a str>,
}

struct Explained<'a> {
    path: &'a Path,
    profile: Profile,
    focus: usize,
    summary: Summary,
    failure: Option<String>,
    warnings: Vec<String>,
}

impl Args {
    /// One, or two to set side by side.
    fn subjects(&self) -> Result<Vec<Subject<'_>>, Diagnostic> {
        if self.kernel.len() > 2 {
            return Err(Diagnostic::new("two kernels at most can be set side by side")
                .help("give --kernel once or twice"));
        }
        if self.kernel.len() == 2 && self.open.is_some() {
            return Err(Diagnostic::new("--open shows the lines of one kernel")
                .help("give --kernel once, or find the same tree in each report.html"));
        }
        let overrides = self.sets.overrides(false, &self.mode);
        let kernel = self.kernel.first().map(String::as_str);
        let mut subjects =
            vec![Subject { path: &self.scenario, overrides: overrides.clone(), kernel }];
        if self.other.is_some() || !self.versus.is_empty() || self.kernel.len() == 2 {
            let mut overrides = overrides;
            let key = |set: &str| set.split('=').next().map(|key| key.trim().to_owned());
            overrides.sets.retain(|set| self.versus.iter().all(|other| key(other) != key(set)));
            overrides.sets.extend_from_slice(&self.versus);
            let path = self.other.as_ref().unwrap_or(&self.scenario);
            subjects.push(Subject {
                path,
                overrides,
                kernel: self.kernel.last().map(String::as_str),
            });
        }
        Ok(subjects)
    }
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let subjects = args.subjects()?;
    let load =
        |subject: &Subject| options::load(simulator, subject.path, subject.overrides.clone());
    let scenarios = subjects.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let first_folder = args.out.folder(&args.scenario).0;
    let folders = [first_folder.clone(), first_folder.join(SECOND_FOLDER)];
    for folder in &folders[..subjects.len()] {
        fs::create_dir_all(folder)
            .map_err(|error| unwritable(folder, &error).help("choose another --out"))?;
    }
    let max_events = if args.trace { TRACE_EVENTS } else { PAGE_EVENTS };
    let record = Record { sm: args.sm, cycles: args.cycles.clone(), max_events };

    let mut points = Vec::new();
    for (subject, scenario) in subjects.iter().zip(&scenarios) {
        let Some(point) = explain(args, subject, scenario, &record)? else {
            return Ok(ExitCode::FAILURE);
        };
        points.push(point);
    }
    match &mut points[..] {
        [first, second] => {
            let comparison =
                SideBySide::of([&*first, &*second].map(|it| (&it.summary, it.kernel())));
            terminal::print(&comparison)?;
            first.summary.show_beside(comparison.clone());
            second.summary.show_beside(comparison);
        }
        _ => terminal::print(&points[0].summary)?,
    }
    for (point, folder) in points.iter().zip(&folders) {
        point.save(folder, &record, args.trace)?;
        point.warnings.iter().for_each(|warning| terminal::warn(&Diagnostic::new(warning)));
        point.failure.iter().for_each(terminal::note);
    }
    let has_failed = points.iter().any(|point| point.failure.is_some());
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// `None`, once it has said why, if the point did not run to its end.
fn explain<'a>(
    args: &Args,
    subject: &Subject<'a>,
    scenario: &Scenario,
    record: &Record,
) -> Result<Option<Explained<'a>>, Diagnostic> {
    let display = Display::start(1);
    let workforce = args.threads.workforce(None, &display);
    let Profiled { profile, failure, warnings } = scenario.profile(record, &workforce)?;
    let Some(profile) = profile else {
        drop(display);
        failure.iter().for_each(terminal::note);
        return Ok(None);
    };
    let focus = profile.focus(subject.kernel)?;
    let kernel = &profile.kernels[focus];
    let speedups = (!args.no_what_ifs).then(|| scenario.speedups(kernel, &workforce));
    drop(display);

    let path = subject.path;
    let title = scenario.first_title();
    let gpu = scenario.first_gpu(kernel);
    let mut summary = Summary::new(&title, &gpu, &profile, focus, speedups.as_ref(), sources(path));
    args.open.iter().try_for_each(|name| summary.open(name))?;
    warnings.iter().for_each(|warning| summary.warn("Take care", warning));
    let doubt =
        if args.mode.sanitize { "The results may be wrong" } else { "The results are wrong" };
    failure.iter().for_each(|failure| summary.warn(doubt, failure));
    Ok(Some(Explained { path, profile, focus, summary, failure, warnings }))
}

/// Where a scenario's CUDA source may be.
fn sources(scenario: &Path) -> &Path {
    scenario.parent().unwrap_or(Path::new(""))
}

impl Explained<'_> {
    fn kernel(&self) -> &KernelProfile {
        &self.profile.kernels[self.focus]
    }

    fn save(&self, folder: &Path, record: &Record, has_trace: bool) -> Result<(), Diagnostic> {
        let page = report::page(&self.summary, self.kernel(), record)?;
        save(&folder.join("report.html"), |file| file.write_all(page.as_bytes()))?;
        let lines = report::lines_table(&self.profile, sources(self.path));
        save(&folder.join("lines.csv"), |file| file.write_all(&lines.to_csv()))?;
        if has_trace {
            save(&folder.join("trace.json"), |file| {
                report::write_trace(file, &self.summary, self.kernel(), record)
            })?;
            self.kernel().trace_gap(record).iter().for_each(terminal::warn);
        }
        Ok(())
    }
}
