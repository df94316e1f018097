//! Options that several subcommands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::progress::Display;
use crate::diagnostic::Diagnostic;
use crate::gpu::{Sample, Simulator};
use crate::scenario::{Folder, Overrides, Scenario, Workforce};

#[derive(clap::Args)]
pub struct Out {
    /// The folder of results; a scenario's are in DIR/NAME, named after its file
    #[arg(long = "out", value_name = "DIR", default_value = "results")]
    pub root: PathBuf,
}

impl Out {
    pub fn folder(&self, scenario: &Path) -> Folder {
        Folder::new(&self.root, scenario)
    }
}

#[derive(clap::Args)]
pub struct Sets {
    /// Set a param, a string, gpu, seed or gpu.KEY; this wins over the file, and pins an axis
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
}

impl Sets {
    pub fn overrides(&self, functional: bool, mode: &Mode) -> Overrides {
        let Mode { sample, sanitize } = *mode;
        Overrides { sets: self.sets.clone(), functional, sample, sanitize }
    }
}

#[derive(clap::Args)]
pub struct Mode {
    /// Time part of each large launch, and run the rest for its values, or skip it
    #[arg(long, value_name = "REST", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["values", "skip"]).map(sample_named))]
    pub sample: Option<Sample>,
    /// Look for races, reads of unwritten memory, overruns and wrong masks
    #[arg(long)]
    pub sanitize: bool,
}

fn sample_named(name: String) -> Sample {
    if name.eq_ignore_ascii_case("skip") { Sample::Skip } else { Sample::Values }
}

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads work on one launch; it changes no result [default: the idle cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn workforce(&self, jobs: Option<NonZeroUsize>, display: &Display) -> Workforce {
        Workforce {
            jobs: jobs.map(usize::from),
            threads: self.threads.map(usize::from),
            gauges: Some(display.gauges()),
        }
    }
}

/// Loads a scenario and shows its warnings.
pub fn load(
    simulator: &Simulator,
    path: &Path,
    overrides: Overrides,
) -> Result<Scenario, Diagnostic> {
    let scenario = Scenario::load(simulator, path, overrides)?;
    scenario.warnings().iter().for_each(super::terminal::warn);
    Ok(scenario)
}
