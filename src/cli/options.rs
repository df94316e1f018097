//! Options that several subcommands share.

use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::gpu::Simulator;
use crate::scenario::{Folder, Overrides, Scenario};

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
    pub fn overrides(&self, functional: bool) -> Overrides {
        Overrides { sets: self.sets.clone(), functional }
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
