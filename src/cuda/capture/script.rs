//! The buffers, textures and steps of the launches that have ended, within a scenario's limits.

use super::modules::{Modules, VariableId};
use super::text::{self, Keys, quoted};
use crate::diagnostic::{Diagnostic, MAX_TEXT_BYTES};
use crate::exec::{HOST_PHYSICAL, Mapping, range_address};
use crate::scenario::MAX_STEPS;

/// Room for the heading, and for a sweep that the user adds.
const SPARE_BYTES: usize = 1 << 20;
/// What stands around a step: its header and a `repeat`.
const STEP_BYTES: usize = 32;
/// The keys of a symbol but for its name, with a path of two file names.
const SYMBOL_BYTES: usize = 640;

/// A buffer of the scenario.
pub struct Definition {
    pub name: String,
    pub keys: Keys,
    pub variable: Option<VariableId>,
}

/// What the next launch needs that the scenario lacks.
#[derive(Default)]
pub struct Draft {
    pub buffers: Vec<Definition>,
    /// A line for each.
    pub textures: Vec<String>,
    /// The lines of each.
    pub steps: Vec<String>,
}

#[derive(Default)]
pub struct Script {
    buffers: Vec<Definition>,
    textures: Vec<String>,
    /// Each with its `repeat`.
    steps: Vec<(String, u64)>,
    launches: u64,
    /// The steps that a point executes, and the bytes of the text. Neither is too low.
    executed: u64,
    bytes: usize,
}

impl Definition {
    pub fn new(name: &str, bytes: u64, Mapping { address, physical }: Mapping) -> Self {
        let keys = vec![
            ("type", quoted("u8")),
            ("len", text::count(bytes)),
            ("address", text::address(address)),
            ("physical", text::address(physical)),
        ];
        Self { name: name.to_owned(), keys, variable: None }
    }

    fn line(&self, symbol: Keys) -> String {
        format!("{} = {}\n", self.name, text::inline_table(&[self.keys.clone(), symbol].concat()))
    }
}

impl Draft {
    pub fn flush_l2(&mut self) {
        let step = text::lines(&[("flush", quoted("l2"))]);
        if self.steps.last() != Some(&step) {
            self.steps.push(step);
        }
    }

    fn most_bytes(&self, modules: &Modules) -> usize {
        let symbol = |variable| modules.variable_name(variable).len() + SYMBOL_BYTES;
        let buffers = self
            .buffers
            .iter()
            .map(|own| own.line(Keys::new()).len() + own.variable.map_or(0, symbol));
        let steps = self.steps.iter().map(|step| step.len() + STEP_BYTES);
        buffers.chain(steps).chain(self.textures.iter().map(String::len)).sum()
    }
}

impl Script {
    pub fn launches(&self) -> u64 {
        self.launches
    }

    /// Adds a launch and what leads up to it, or else nothing.
    pub fn add(
        &mut self,
        mut draft: Draft,
        launch: String,
        modules: &Modules,
    ) -> Result<(), Diagnostic> {
        let executed = self.executed + draft.steps.len() as u64 + 1;
        let repeated =
            self.steps.last_mut().filter(|(last, _)| draft.steps.is_empty() && *last == launch);
        draft.steps.extend(repeated.is_none().then_some(launch));
        let bytes = self.bytes + draft.most_bytes(modules);
        if executed > MAX_STEPS {
            return Err(over_limit(format!("a scenario executes {MAX_STEPS} steps at most")));
        }
        if (bytes + SPARE_BYTES) as u64 > MAX_TEXT_BYTES {
            return Err(over_limit(format!(
                "a scenario has {} MiB of text at most",
                MAX_TEXT_BYTES >> 20
            )));
        }
        if let Some((_, repeat)) = repeated {
            *repeat += 1;
        }
        self.executed = executed;
        self.bytes = bytes;
        self.launches += 1;
        self.buffers.extend(draft.buffers);
        self.textures.extend(draft.textures);
        self.steps.extend(draft.steps.into_iter().map(|step| (step, 1)));
        Ok(())
    }

    pub fn text(&self, modules: &Modules) -> String {
        let mut text = "\n[buffers]\n".to_owned();
        let symbol =
            |own: &Definition| own.variable.map(|own| modules.symbol(own)).unwrap_or_default();
        text.extend(self.buffers.iter().map(|own| own.line(symbol(own))));
        if self.buffers.is_empty() {
            let mapping = Mapping { address: range_address(255), physical: HOST_PHYSICAL.start };
            text += "# Beside a buffer with an address, the heap lies where the program had it.\n";
            text += &Definition::new("nothing", 0, mapping).line(Keys::new());
        }
        text.extend((!self.textures.is_empty()).then_some("\n[textures]\n"));
        text.extend(self.textures.iter().map(String::as_str));
        for (step, repeat) in &self.steps {
            text.extend(["\n[[step]]\n", step]);
            text.extend((*repeat > 1).then(|| format!("repeat = {repeat}\n")));
        }
        text
    }
}

fn over_limit(limit: String) -> Diagnostic {
    Diagnostic::new(limit)
        .help("the launches so far are kept; to capture all, give the program less to do")
}
