//! Scenarios: from a TOML file to the rows, files and plots of a sweep.
//!
//! [`format`] reads the file. Each combination of its axes is a [`Point`], which becomes a
//! [`job::Job`], is executed into a [`record::Record`] and appended to the [`journal`]. Every
//! result is then computed from the journal, so one job, many jobs, shards and a resumed run
//! cannot differ.

mod arguments;
mod cache;
mod circles;
mod digest;
mod dirty;
mod emptiness;
mod execute;
mod first_release;
mod format;
mod host;
mod hypercube;
mod inputs;
mod job;
mod journal;
mod kernels;
mod library;
mod lifetimes;
mod memory;
mod merge;
mod names;
mod overrides;
mod point;
mod preflight;
mod profile;
mod record;
mod rehearsal;
mod results;
mod runner;
mod saves;
mod selection;
mod session;
mod settings;
mod shapes;
mod shard;
mod skipped;
mod slips;
mod spills;
mod symbols;
mod versions;
mod views;
mod workforce;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use self::format::{Definition, Document};
pub use self::format::{gpu_schema, scenario_schema};
pub use self::inputs::has_extension;
use self::inputs::{GpuKeys, Inputs};
use self::job::Job;
pub use self::job::MAX_STEPS;
pub use self::job::invalid;
use self::kernels::Kernels;
pub use self::kernels::{Variant, is_cuda, program_build};
pub use self::library::Outcome;
pub use self::overrides::Overrides;
use self::point::Point;
pub use self::profile::Profiled;
pub use self::record::Status;
use self::results::Columns;
pub use self::results::{Drawn, RESULTS, Tally, changed_since, constants_beside};
pub use self::runner::Progress;
use self::selection::Selection;
pub use self::session::{Earlier, Folder, Session};
pub use self::settings::Settings;
pub use self::shard::Shard;
pub use self::workforce::Workforce;
use crate::config::{GpuConfig, Key};
use crate::diagnostic::{Diagnostic, unreadable, unwritable};
use crate::gpu::Simulator;

/// What another build knew when it ran the shards that this one merges.
struct Origin {
    build: String,
    metrics: Vec<String>,
    inputs: BTreeMap<String, String>,
    gpus: GpuKeys,
}

/// A scenario file that has been read and checked.
pub struct Scenario {
    document: Document,
    overrides: Overrides,
    simulator: Simulator,
    /// Tells the build of the simulator that gives the figures from others.
    build: String,
    origin: Option<Origin>,
    points: Selection,
    /// The GPU keys that anything sets, each with its `gpu.` name.
    set_keys: Vec<(String, Key)>,
    /// The names of the simulator's metrics.
    built_in: Vec<String>,
    columns: Columns,
    inputs: Inputs,
    kernels: Kernels,
    warnings: Vec<Diagnostic>,
}

impl Scenario {
    /// Reads the file and all that it names, and refuses whatever no point could run with.
    pub fn load(
        simulator: &Simulator,
        path: impl AsRef<Path>,
        overrides: Overrides,
    ) -> Result<Self, Diagnostic> {
        Self::load_from(None, simulator, path.as_ref(), overrides)
    }

    fn load_from(
        origin: Option<Origin>,
        simulator: &Simulator,
        path: &Path,
        overrides: Overrides,
    ) -> Result<Self, Diagnostic> {
        let document = Document::read(path, &overrides.sets, simulator.keys()?)?;
        let (build, built_in, gpus) = match &origin {
            Some(Origin { build, metrics, gpus, .. }) => {
                (build.clone(), metrics.clone(), gpus.clone())
            }
            None => {
                (digest::build(simulator.has_plugins()), simulator.metric_names(), GpuKeys::new())
            }
        };
        let inputs = Inputs::with_keys(gpus);
        for file in document.files() {
            // One that came through a pipe is left out of the results' inputs.
            let _ = inputs.texts.digest(file);
        }
        let used = names::check(&document, &built_in)?;
        let axes = document.sweep.axes.iter().map(|axis| &axis.name.text);
        let set: BTreeSet<&String> =
            document.shared_definitions().map(|(name, _)| name).chain(axes).collect();
        let key = |name: &String| Some((name.clone(), document.sorts.gpu_key(name)?));
        let mut scenario = Self {
            set_keys: set.into_iter().filter_map(key).collect(),
            columns: Columns::new(&document, &built_in)?,
            simulator: simulator.clone(),
            points: Selection::Sample(Vec::new()),
            kernels: Kernels::default(),
            warnings: Vec::new(),
            document,
            overrides,
            build,
            origin,
            built_in,
            inputs,
        };
        let (points, shortfall) = Selection::new(&scenario)?;
        scenario.points = points;
        saves::check(&scenario)?;
        scenario.warnings = preflight::check(&scenario, used)?;
        scenario.warnings.extend(shortfall);
        scenario.warnings.extend(slips::warnings(&scenario.document));
        Ok(scenario)
    }

    /// The scenario's `title`; empty if it has none.
    pub fn title(&self) -> &str {
        &self.document.title
    }

    /// What looks like a mistake but does not stop a run, such as a param that nothing uses.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many points there are; at least one.
    pub(crate) fn len(&self) -> usize {
        self.points.len()
    }

    fn indices(&self, number: usize) -> Vec<usize> {
        self.points.indices(number, &self.document.sweep)
    }

    fn point(&self, number: usize) -> Point<'_> {
        Point::new(self, self.indices(number))
    }

    /// The preset or GPU file that a definition of `gpu` names.
    fn gpu(&self, definition: &Definition) -> Result<Arc<GpuConfig>, Diagnostic> {
        self.inputs.gpu(&self.simulator, &definition.shown().to_string(), &definition.place)
    }

    /// The digests of the GPU files, kernels and data behind the figures, by their paths from the
    /// scenario's folder.
    fn input_digests(&self) -> BTreeMap<String, String> {
        if let Some(origin) = &self.origin {
            return origin.inputs.clone();
        }
        let scenarios: BTreeSet<&Path> = self.document.files().collect();
        let inputs = self.inputs.digests().filter(|(path, _)| !scenarios.contains(&**path));
        let listed = inputs.filter_map(|(path, digest)| {
            // What `--set` names lies under the working directory, not under the scenario's.
            let within = path.strip_prefix(&self.document.place.folder).map(Path::to_owned);
            let path = within.or_else(|_| std::path::absolute(&path)).ok()?;
            Some((path.display().to_string(), digest.to_string()))
        });
        listed.collect()
    }

    fn number_of(&self, indices: &[usize]) -> Option<usize> {
        self.points.number_of(indices, &self.document.sweep)
    }

    /// `message` with its paths as the scenario gives them, so that results do not depend on
    /// where a study is kept or run from.
    fn without_folders(&self, message: &str) -> String {
        match self.document.place.folder.join("").to_string_lossy() {
            folder if folder.is_empty() => message.to_owned(),
            folder => message.replace(&format!("`{folder}"), "`"),
        }
    }

    /// Says why point `number` cannot launch, if that can be known without simulating it.
    pub(crate) fn rehearse(&self, number: usize) -> Result<(), String> {
        let job = Job::new(self.point(number)).and_then(|job| Ok((job.compile()?, job)));
        let job = job.map_err(|problem| invalid(&problem.error));
        job.and_then(|(compiled, job)| job.check_limits(&compiled))
            .map_err(|failure| self.point(number).failure(Status::Invalid, &failure.message))
    }
}

/// Draws the plots of the scenario at `path` from the results in `folder`. It needs none of the
/// kernels or data.
pub fn redraw(simulator: &Simulator, path: &Path, folder: &Folder) -> Result<Drawn, Diagnostic> {
    let document = Document::read(path, &[], simulator.keys()?)?;
    Columns::new(&document, &simulator.metric_names())?;
    if document.plots.is_empty() {
        let error = document.place.error("this scenario has no plots");
        return Err(error.help("add a [[plot]] with `x` and `y`"));
    }
    let results = folder.0.join(RESULTS);
    results.metadata().map_err(|error| {
        unreadable(&results, &error).help("run or merge the scenario first, with the same --out")
    })?;
    let mut drawn = results::redraw(&document, &folder.0).map_err(|e| unwritable(&folder.0, &e))?;
    drawn.warnings.extend(changed_since(simulator, Some(path), &folder.0));
    Ok(drawn)
}
