//! `warpsim compare`.

use std::convert::Infallible;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::options::Out;
use super::save::save;
use super::{Outcome, terminal};
use crate::diagnostic::{Diagnostic, Source};
use crate::gpu::Simulator;
use crate::report::{Comparison, Errors, Pairing, Table, file_stem};
use crate::scenario::{self, RESULTS, has_extension};

const MOST_ROWS_SHOWN: usize = 60;

/// Compare results with measurements of a real GPU
///
/// The measured file has a header row that names the scenario's axes and one or more metrics. Any
/// usual separator, decimal mark, letter case and title rows will do. Writes compare.csv and a
/// plot for each metric beside the results.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpsim compare saxpy.toml measured.csv
  warpsim compare results/saxpy/results.csv measured.csv --column 'gbps=Bandwidth'")]
pub struct Args {
    /// A scenario that has been run, its folder of results, or its results.csv
    results: PathBuf,
    /// The measurements, as CSV
    measured: PathBuf,
    #[command(flatten)]
    out: Out,
    /// An axis or a metric, and the header of its measured column if that differs
    #[arg(long, visible_alias = "metric", value_name = "NAME[=HEADER]", value_parser = pairing)]
    column: Vec<Pairing>,
    /// The decimal mark of the measurements, where their numbers leave it open
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal_mark: Option<String>,
    /// Exit with status 1 if a metric's mean error is above this
    #[arg(long, value_name = "PERCENT")]
    max_error: Option<f64>,
    /// Do not draw the plots
    #[arg(long)]
    no_plots: bool,
}

fn pairing(text: &str) -> Result<Pairing, Infallible> {
    let (column, header) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b.into())));
    Ok(Pairing { column: column.trim().into(), header })
}

impl Args {
    fn scenario(&self) -> Option<&Path> {
        has_extension(&self.results, "toml").then_some(&self.results)
    }

    fn results_file(&self) -> PathBuf {
        let given = &self.results;
        if self.scenario().is_some() {
            self.out.folder(given).0.join(RESULTS)
        } else if given.is_dir() {
            given.join(RESULTS)
        } else {
            given.clone()
        }
    }
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let file = args.results_file();
    let run_first = "give the results of `warpsim run` first, and then the measurements";
    let results = Table::read(&file, |_| true).map_err(|error| error.help(run_first))?;
    if results.column("status").is_err() {
        let message = format!("`{}` has no `status` column", file.display());
        return Err(Diagnostic::new(message).help(run_first));
    }
    let folder = file.parent().unwrap_or(&file);
    scenario::changed_since(simulator, args.scenario(), folder).iter().for_each(terminal::warn);
    let mark = args.decimal_mark.as_ref().and_then(|mark| mark.chars().next());
    let constants = scenario::constants_beside(&file);
    let measured = Source::read(&args.measured)?;
    let comparison = Comparison::new(&results, &constants, &measured, &args.column, mark)?;
    comparison.warnings.iter().for_each(terminal::warn);
    terminal::print(format!("{}\n", comparison.table.to_terminal(MOST_ROWS_SHOWN)))?;

    let write = |name: &str, content: &[u8]| {
        save_beside(&file.with_file_name(name), content, &args.measured)
    };
    write("compare.csv", &comparison.table.to_csv())?;
    let mut close_enough = true;
    for (metric, rows) in comparison.by_metric() {
        if let Some(Errors { points, mean, worst, bias }) = Errors::of(rows) {
            let errors = format!("mean error {mean:.1}%, worst {worst:.1}%, bias {bias:+.1}%");
            terminal::print(format!(
                "{metric}: {errors}, over {points} of {} points",
                results.rows.len()
            ))?;
            close_enough &= args.max_error.is_none_or(|limit| mean <= limit);
        }
        match (!args.no_plots).then(|| comparison.plot(&metric, rows)) {
            Some(Ok(picture)) => {
                picture.warnings.iter().for_each(terminal::warn);
                let stem = file_stem(&format!("compare_{metric}"));
                write(&format!("{stem}.svg"), picture.svg.as_bytes())?;
                write(&format!("{stem}.png"), &picture.png)?;
            }
            Some(Err(why)) => terminal::warn(&why),
            None => {}
        }
    }
    Ok(if close_enough { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn save_beside(path: &Path, content: &[u8], measured: &Path) -> Result<(), Diagnostic> {
    if path.canonicalize().is_ok_and(|path| measured.canonicalize().is_ok_and(|own| own == path)) {
        let message =
            format!("the comparison would replace the measurements in `{}`", path.display());
        return Err(Diagnostic::new(message).help("rename that file"));
    }
    save(path, |file| file.write_all(content))
}
