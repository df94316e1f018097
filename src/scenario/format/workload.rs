//! The part of a scenario that says what runs: its params, strings, buffers and steps.

use indexmap::{IndexMap, IndexSet};

use super::buffer::Buffer;
use super::definition::{Definition, Definitions, check_name};
use super::keys::{FORMAT, SCENARIO};
use super::node::{Formula, Node, Place, Text};
use super::sort::{GPU, MAX_CYCLES, SEED, Sort, Sorts, WORKLOAD};
use super::step::{Action, Step, StepReader};
use super::view::{MapView, TextureView, View};
use crate::diagnostic::Diagnostic;
use crate::scenario::digest::Digest;

const NEEDED_KEYS: [&str; 4] =
    ["gpu.heap.kib", "gpu.printf.buffer_kib", "gpu.slack_bytes", "gpu.sm.stack_kib"];

#[derive(Debug)]
pub struct Workload {
    pub definitions: Definitions,
    pub buffers: Vec<Buffer>,
    /// The names of `buffers`, in the same order.
    buffer_names: IndexSet<String>,
    pub tensor_maps: IndexMap<String, MapView>,
    pub textures: IndexMap<String, TextureView>,
    pub steps: Vec<Step>,
    /// The keys of its `[set]` that decide what its kernels compute, and not only how fast.
    pub needed_keys: Vec<Text>,
    /// How many launch steps there are, those in loops included.
    pub launches: usize,
    /// Of the buffers, their views and the steps, without comments or layout.
    pub canonical: Digest,
    /// The same, with its params and strings.
    pub(super) written: String,
    /// The start of its file.
    pub place: Place,
}

impl Workload {
    /// Reads a scenario's root table, and adds its params and strings to `sorts`.
    pub fn read(root: &Node, sorts: &mut Sorts) -> Result<Self, Diagnostic> {
        if let Some(format) = root.optional("format", Node::formula)?
            && format.constant()?.integer() != Some(FORMAT.into())
        {
            let error = format.place.error(format!("this warpsim reads only format {FORMAT}"));
            return Err(error.help("a later format needs a later warpsim"));
        }
        root.check_keys(&SCENARIO)?;
        let mut definitions = read_definitions(root, sorts)?;
        for name in [SEED, MAX_CYCLES] {
            if let Some(node) = root.get(name) {
                let definition = Definition::read(Sort::Number, node)?;
                definitions.entry(name.to_owned()).or_insert(definition);
            }
        }
        let buffers = root.entries_of("buffers")?.iter();
        let buffers: Vec<Buffer> =
            buffers.map(|(name, node)| Buffer::read(name, node)).collect::<Result<_, _>>()?;
        let buffer_names = buffers.iter().map(|buffer| buffer.name.text.clone()).collect();
        let tensor_maps =
            read_named(root, "tensor_maps", |name, node| MapView::read(name, node, &buffer_names))?;
        let textures = read_named(root, "textures", |name, node| {
            TextureView::read(name, node, &buffer_names)
        })?;
        let mut reader = StepReader { buffers: &buffer_names, launches: 0 };
        let steps = root.optional("step", |list| reader.read_all(list, ""))?.unwrap_or_default();
        let launches = reader.launches;
        let canonical = Digest::of(root.canonical(&["buffers", "tensor_maps", "textures", "step"]));
        let settings = root.canonical(&["params", "strings", SEED, MAX_CYCLES]);
        let set = super::flatten(root.entries_of("set")?).unwrap_or_default().into_iter();
        let needed_keys =
            set.map(|(name, _)| name).filter(|name| NEEDED_KEYS.contains(&&*name.text));
        let mut workload = Self {
            needed_keys: needed_keys.collect(),
            written: format!("{canonical} {settings}"),
            place: root.place.clone(),
            definitions,
            buffers,
            buffer_names,
            tensor_maps,
            textures,
            steps,
            launches,
            canonical,
        };
        workload.mark_transient_buffers();
        Ok(workload)
    }

    fn mark_transient_buffers(&mut self) {
        let mut buffers = std::mem::take(&mut self.buffers);
        for step in self.all_steps() {
            let (Action::Allocate(named) | Action::Free(named)) = &step.action else { continue };
            for &index in named {
                buffers[index].is_transient = true;
                buffers[index].is_late |= matches!(step.action, Action::Allocate(_));
            }
        }
        self.buffers = buffers;
    }

    /// The buffers that exist before the first step.
    pub fn first_buffers(&self) -> Vec<usize> {
        (0..self.buffers.len()).filter(|&index| !self.buffers[index].is_late).collect()
    }

    /// The `.npy` files that its buffers and `steps` read.
    pub fn arrays<'a>(&'a self, steps: Vec<&'a Step>) -> impl Iterator<Item = &'a Text> {
        self.buffers.iter().flat_map(Buffer::files).chain(steps.into_iter().filter_map(Step::array))
    }

    pub fn buffer_index(&self, name: &str) -> Option<usize> {
        self.buffer_names.get_index_of(name)
    }

    /// The tensor maps, then the textures.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        let maps = self.tensor_maps.values().map(|map| &map.view);
        maps.chain(self.textures.values().map(|texture| &texture.view))
    }

    /// The tensor map that `formula` names, if it is no more than a name.
    pub fn tensor_map(&self, formula: &Formula) -> Option<&MapView> {
        self.tensor_maps.get(formula.expr.as_name()?)
    }

    /// Every step in the order written, a loop before its body; those that `keep` refuses are
    /// left out along with their bodies.
    pub fn steps_where(&self, keep: &dyn Fn(&Step) -> bool) -> Vec<&Step> {
        let mut found = Vec::new();
        let mut pending: Vec<&Step> = self.steps.iter().rev().collect();
        while let Some(step) = pending.pop() {
            if keep(step) {
                found.push(step);
                if let Action::Loop { body, .. } = &step.action {
                    pending.extend(body.iter().rev());
                }
            }
        }
        found
    }

    pub fn all_steps(&self) -> Vec<&Step> {
        self.steps_where(&|_| true)
    }
}

fn read_named<T>(
    root: &Node,
    key: &str,
    read: impl Fn(&Text, &Node) -> Result<T, Diagnostic>,
) -> Result<IndexMap<String, T>, Diagnostic> {
    let entries = root.entries_of(key)?.iter();
    entries.map(|(name, node)| Ok((name.text.clone(), read(name, node)?))).collect()
}

fn read_definitions(root: &Node, sorts: &mut Sorts) -> Result<Definitions, Diagnostic> {
    let mut definitions = Definitions::new();
    for (section, sort) in [("params", Sort::Number), ("strings", Sort::String)] {
        for (name, node) in root.entries_of(section)? {
            if name.text.split('.').next() == Some(GPU) || name.text == WORKLOAD {
                let error = name.place.error(format!("`{}` cannot be in [{section}]", name.text));
                return Err(error.help("GPU keys go under [set], and workloads under [sweep]"));
            }
            check_name(name)?;
            let earlier = *sorts.declared.entry(name.text.clone()).or_insert(sort);
            if std::mem::discriminant(&earlier) != std::mem::discriminant(&sort) {
                return Err(name.place.error(format!("`{}` is a param and a string", name.text)));
            }
            definitions.insert(name.text.clone(), Definition::read(sort, node)?);
        }
    }
    Ok(definitions)
}
