//! Reads a scenario file, and the workloads that it names. Nothing here depends on a point.

mod buffer;
mod definition;
mod keys;
mod launch;
mod node;
mod plot;
mod print;
mod range;
mod schema;
mod sensitivity;
mod sort;
mod step;
mod study;
mod summary;
mod sweep;
mod view;
mod workload;

use std::path::Path;

use indexmap::IndexMap;

pub use buffer::{Buffer, Contents};
pub use definition::{Binding, Definition};
use definition::{Definitions, flatten, read_override};
pub use keys::FORMAT;
pub use launch::{Argument, LaunchStep, Report, hint_at_inner_quotes};
use node::Node;
pub use node::{Formula, Place, Text, count, optional_count};
pub use plot::{Plot, names_column};
pub use schema::{gpu_schema, scenario_schema};
pub use sort::{GPU, MAX_CYCLES, SEED, WORKLOAD};
use sort::{Sort, Sorts};
pub use step::{Action, Fill, Step};
pub use study::{Derived, PARETO, Study};
pub use summary::{Mean, Objective, Reduction, has_interval};
pub use sweep::{MAX_POINTS, Sweep, stem};
pub use view::{MapView, TextureView, View};
pub use workload::Workload;

use super::digest::Digest;
use crate::config::KeyTable;
use crate::diagnostic::Diagnostic;

/// A scenario file with its `--set` values.
#[derive(Debug)]
pub struct Document {
    pub title: String,
    /// From `--set`. They win over the axes, which win over `definitions` and then a workload's.
    pub overrides: Definitions,
    pub sweep: Sweep,
    /// The GPU, `[set]`, and a study's own params and strings.
    pub definitions: Definitions,
    /// By the name that the sweep gives them; or else the scenario's own, with an empty name.
    pub workloads: IndexMap<String, Workload>,
    pub sorts: Sorts,
    pub study: Study,
    pub plots: Vec<Plot>,
    /// Of all that is written of the points and their workloads, without comments or layout.
    pub digest: Digest,
    /// The start of the file.
    pub place: Place,
}

impl Document {
    pub fn read(path: &Path, overrides: &[String], keys: &KeyTable) -> Result<Self, Diagnostic> {
        let root = Node::read(path)?;
        let overrides = overrides.iter().map(|argument| read_override(argument));
        let overrides: Vec<(Text, Node)> = overrides.collect::<Result<_, _>>()?;
        let mut sorts = Sorts::new(keys);
        let own = Workload::read(&root, &mut sorts)?;
        let mut definitions = read_gpu(&root, &sorts)?;
        let mut workloads = read_workloads(&root, &overrides, &mut sorts)?;
        if workloads.is_empty() {
            workloads.insert(String::new(), own);
        } else if let Some(node) = root.get("step").or(root.get("buffers")) {
            let error = node.place.error("a study of workloads has no buffers or steps of its own");
            return Err(error.help("move them into a workload's file"));
        } else {
            definitions.extend(own.definitions);
        }
        if let Some(idle) = workloads.values().find(|workload| workload.steps.is_empty()) {
            let error = idle.place.error("this scenario has no steps");
            return Err(error.help("add a [[step]] with `file`, `grid`, `block` and `args`"));
        }
        let mut axes = root.entries_of("sweep")?.to_vec();
        axes.extend(sensitivity::axis(&root, &sorts)?);
        let sweep = Sweep::read(&axes, &mut sorts)?;
        let title = root.optional("title", Node::text)?.map(|title| title.text).unwrap_or_default();
        let mut document = Self {
            digest: digest(&root, &workloads),
            study: Study::read(&root, &sweep, &sorts)?,
            plots: root
                .optional("plot", |l| Plot::read_all(l, &title, &sweep))?
                .unwrap_or_default(),
            overrides: Definitions::new(),
            place: root.place.clone(),
            title,
            sweep,
            definitions,
            workloads,
            sorts,
        };
        document.apply(&overrides)?;
        Ok(document)
    }

    fn apply(&mut self, overrides: &[(Text, Node)]) -> Result<(), Diagnostic> {
        for (name, node) in overrides {
            let sort = self.sorts.of(name)?.ok_or_else(|| self.sorts.unknown_setting(name))?;
            self.overrides.insert(name.text.clone(), Definition::read(sort, node)?);
        }
        if let Some(moved) = self.study.moved {
            let moved = &self.sweep.axes[moved];
            sensitivity::settle_baseline(moved, &mut self.overrides, &mut self.definitions)?;
        }
        for axis in &mut self.sweep.axes {
            if let Some(value) = self.overrides.shift_remove(&axis.name.text) {
                axis.pin(value)?;
            }
        }
        Ok(())
    }

    /// The name of the column of `study.pareto`, which gives way to the scenario's own names.
    pub fn pareto_column(&self) -> String {
        let mut name = PARETO.to_owned();
        while self.sorts.declared.contains_key(&name) || self.study.metric_index(&name).is_some() {
            name.push('_');
        }
        name
    }

    /// Its own file, and those of its workloads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let places = self.workloads.values().map(|workload| &workload.place).chain([&self.place]);
        places.map(|place| Path::new(place.source.name()))
    }

    /// Every definition that is not a workload's own.
    pub fn shared_definitions(&self) -> impl Iterator<Item = (&String, &Definition)> {
        let swept = self.sweep.axes.iter().flat_map(|axis| axis.definitions());
        self.overrides.iter().chain(swept).chain(&self.definitions)
    }

    /// Whether every point of `workload`, or at least some, has a value for `name`.
    pub fn defines(&self, workload: &Workload, name: &str) -> bool {
        let maps = [&self.overrides, &self.definitions, &workload.definitions];
        maps.iter().any(|map| map.contains_key(name))
            || self.sweep.axes.iter().any(|axis| axis.sets(name))
    }
}

fn digest(root: &Node, workloads: &IndexMap<String, Workload>) -> Digest {
    let mut text = root.canonical(&[GPU, "set", "params", "strings", SEED, MAX_CYCLES, "sweep"]);
    let study = root.get("study");
    text.extend(study.map(|study| study.canonical(&["where", "sample", "sensitivity"])));
    // Only in a sample do the means and the baselines decide which points there are.
    if let Some(study) = study.filter(|study| study.get("sample").is_some()) {
        text += &study.canonical(&["summary", "baseline"]);
        let metrics = root.entries_of("metrics").unwrap_or_default();
        text.extend(metrics.iter().map(|(_, metric)| metric.canonical(&["baseline"])));
    }
    text.extend(workloads.values().map(|workload| workload.written.as_str()));
    Digest::of(text)
}

/// Reads `gpu` and `[set]`.
fn read_gpu(root: &Node, sorts: &Sorts) -> Result<Definitions, Diagnostic> {
    let mut definitions = Definitions::new();
    if let Some(node) = root.get(GPU) {
        definitions.insert(GPU.to_owned(), Definition::read(Sort::Gpu, node)?);
    }
    for (name, node) in flatten(root.entries_of("set")?)? {
        let Some(sort @ Sort::Key(_)) = sorts.of(&name)? else {
            let error = name.place.error(format!("[set] takes GPU keys, not `{}`", name.text));
            return Err(error.suggest(&format!("gpu.{}", name.text), sorts.gpu_key_names()));
        };
        definitions.insert(name.text, Definition::read(sort, node)?);
    }
    Ok(definitions)
}

/// Reads the files of the `workload` axis, of `workload` keys in named tables, and of `--set`.
fn read_workloads(
    root: &Node,
    overrides: &[(Text, Node)],
    sorts: &mut Sorts,
) -> Result<IndexMap<String, Workload>, Diagnostic> {
    let mut files = Vec::new();
    for (axis, values) in root.entries_of("sweep")? {
        for value in values.items() {
            let is_file = axis.text == WORKLOAD && value.entries().is_err();
            files.extend(if is_file { Some(value.text()?) } else { None });
            files.extend(value.optional(WORKLOAD, Node::text)?);
        }
    }
    let is_axis = root.get("sweep").is_some_and(|sweep| sweep.get(WORKLOAD).is_some());
    for (_, node) in overrides.iter().filter(|(name, _)| name.text == WORKLOAD) {
        let given = node.text()?;
        if !is_axis || files.iter().all(|file| stem(&file.text) != stem(&given.text)) {
            files.push(given);
        }
    }
    let mut workloads = IndexMap::new();
    for Text { text, place } in files {
        let root = Node::read(&place.path(&text)).map_err(|error| place.locate(error))?;
        workloads.insert(text, Workload::read(&root, sorts)?);
    }
    Ok(workloads)
}
