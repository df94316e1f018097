//! `warpsim plot`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::Out;
use super::{Outcome, terminal};
use crate::diagnostic::Diagnostic;
use crate::gpu::Simulator;
use crate::scenario;

/// Draw a scenario's plots again from its results, without simulating
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpsim plot study.toml --out results")]
pub struct Args {
    /// The scenario files, whose [[plot]] tables may have changed since they ran
    #[arg(value_name = "SCENARIO", required = true)]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    out: Out,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let mut failures = Vec::new();
    for path in &args.scenarios {
        let folder = args.out.folder(path);
        let drawn = scenario::redraw(simulator, path, &folder)?;
        drawn.warnings.iter().for_each(terminal::warn);
        drawn.files.iter().try_for_each(|name| terminal::print(folder.0.join(name).display()))?;
        failures.extend(drawn.failures);
    }
    Diagnostic::all(failures).map_or(Ok(ExitCode::SUCCESS), Err)
}
