//! One combination of the axes, and the value of every name there.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Scenario;
use super::format::{
    Binding, Buffer, Contents, Definition, Formula, GPU, SEED, Text, WORKLOAD, Workload, count,
    stem,
};
use super::record::Status;
use crate::config::{Domain, GpuConfig, Key, SCALE, Setting};
use crate::data::{Element, Npy, Tolerance};
use crate::diagnostic::Diagnostic;
use crate::exec::Hazards;
use crate::expr::{Scope, Value};

pub const DEFAULT_SEED: u64 = 1;
const GPU_SCALE: &str = "gpu.scale";

/// The placeholder in `save` for the number of the point.
pub const POINT: &str = "point";

/// Names are evaluated when first asked for. The scenario was refused if any depends on itself.
pub struct Point<'s> {
    pub scenario: &'s Scenario,
    pub workload: &'s Workload,
    /// The index along each axis.
    pub indices: Vec<usize>,
    values: RefCell<HashMap<String, Result<Value, Diagnostic>>>,
}

impl<'s> Point<'s> {
    pub fn new(scenario: &'s Scenario, indices: Vec<usize>) -> Self {
        let workloads = &scenario.document.workloads;
        let values = RefCell::default();
        let mut point = Self { scenario, workload: &workloads[0], indices, values };
        if let Some(name) = point.definition(WORKLOAD) {
            point.workload = workloads.get(&name.shown().to_string()).unwrap_or(point.workload);
        }
        point
    }

    /// Its row in the results; `None` if `where` leaves it out.
    pub fn number(&self) -> Option<usize> {
        self.scenario.number_of(&self.indices)
    }

    pub fn definition(&self, name: &str) -> Option<Cow<'s, Definition>> {
        let document = &self.scenario.document;
        let mut axes = document.sweep.axes.iter().zip(&self.indices);
        let written = || document.definitions.get(name).or(self.workload.definitions.get(name));
        let overridden = document.overrides.get(name).map(Cow::Borrowed);
        overridden
            .or_else(|| axes.find_map(|(axis, &index)| axis.definition(index, name)))
            .or_else(|| written().map(Cow::Borrowed))
    }

    /// The params and strings that have a value here.
    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        let declared = self.scenario.document.sorts.declared.keys().map(String::as_str);
        declared.filter(|name| self.definition(name).is_some())
    }

    /// The cell of each axis.
    pub fn cells(&self) -> Vec<Value> {
        let axes = self.scenario.document.sweep.axes.iter().zip(&self.indices);
        let cell = |name: &str, shown: Value| match self.definition(name) {
            Some(own) if own.formula().is_some() => self.value(name).unwrap_or(shown),
            _ => shown,
        };
        axes.map(|(axis, &index)| cell(&axis.name.text, axis.shown(index))).collect()
    }

    /// The axes and their values, as in `threads=32, design=lrr`.
    pub fn describe(&self) -> String {
        let axes = self.scenario.document.sweep.axes.iter().zip(self.cells());
        let pairs: Vec<_> = axes.map(|(axis, cell)| format!("{}={cell}", axis.name.text)).collect();
        pairs.join(", ")
    }

    /// A line that says which point failed, and how.
    pub fn failure(&self, status: Status, error: &str) -> String {
        let number = self.number().unwrap_or_default();
        let mut error = error.to_owned();
        if self.scenario.overrides.sanitize {
            error = error.replace(Hazards::SEPARATOR, "\n    ");
        } else if status == Status::Mismatch {
            error += "; `--sanitize` looks for races and reads of unwritten memory";
        }
        match self.describe() {
            axes if axes.is_empty() => format!("point {number}: {status}: {error}"),
            axes => format!("point {number} ({axes}): {status}: {error}"),
        }
    }

    /// The value of a name that must be a whole number from 0 up, if it has one.
    pub fn count(&self, name: &str) -> Result<Option<u64>, Diagnostic> {
        let Some(definition) = self.definition(name) else { return Ok(None) };
        count(&self.value(name)?).map(Some).map_err(|error| definition.place.locate(error))
    }

    pub fn seed(&self) -> Result<u64, Diagnostic> {
        Ok(self.count(SEED)?.unwrap_or(DEFAULT_SEED))
    }

    /// The GPU before any key is overridden.
    pub fn preset(&self) -> Result<Arc<GpuConfig>, Diagnostic> {
        let definition = self.definition(GPU).ok_or_else(|| {
            let error = self.scenario.document.place.error("this scenario names no GPU");
            error.help("add gpu = \"a100\" above the first table; `warpsim gpus` lists the presets")
        })?;
        self.scenario.gpu(&definition)
    }

    /// Gives `key` of `config` its value at this point, if the scenario sets it.
    pub fn apply(&self, name: &str, key: &Key, config: &mut GpuConfig) -> Result<(), Diagnostic> {
        let Some(definition) = self.definition(name) else { return Ok(()) };
        let setting = setting(key, &self.value(name)?);
        config.set(key.name, setting).map_err(|error| definition.place.locate(error))
    }

    /// `text` with a value put in for each `{name}`.
    pub fn expand(&self, text: &Text) -> Result<String, Diagnostic> {
        text.placeholders().try_fold(text.text.clone(), |expanded, name| {
            let value = match (name, self.number()) {
                (POINT, Some(number)) if self.definition(POINT).is_none() => number.to_string(),
                _ => self.value(name).map_err(|error| text.place.locate(error))?.to_string(),
            };
            let value = if name == WORKLOAD { stem(&value) } else { &value };
            Ok(expanded.replace(&format!("{{{name}}}"), value))
        })
    }

    pub fn path(&self, text: &Text) -> Result<PathBuf, Diagnostic> {
        Ok(text.place.path(&self.expand(text)?))
    }

    /// Where `save` writes. Unless the name tells the points apart, the point's number is added.
    pub fn save_path(&self, save: &Text) -> Result<PathBuf, Diagnostic> {
        let path = self.path(save)?;
        let is_named = |name: &str| save.placeholders().any(|used| used == name);
        let mut axes = self.scenario.document.sweep.axes.iter();
        if is_named(POINT) || axes.all(|axis| axis.len() == 1 || is_named(&axis.name.text)) {
            return Ok(path);
        }
        Ok(path.with_extension(format!("{}.npy", self.number().unwrap_or_default())))
    }

    pub fn array(&self, file: &Text) -> Result<Npy, Diagnostic> {
        self.scenario.inputs.array(&self.path(file)?).map_err(|error| file.place.locate(error))
    }

    pub fn element(&self, buffer: &Buffer) -> Result<Element, Diagnostic> {
        match (buffer.element, buffer.init.as_ref().and_then(Contents::file)) {
            (Some(element), _) => Ok(element),
            (None, Some(file)) => Ok(self.array(file)?.element),
            (None, None) => unreachable!("a buffer with no file is refused without a type"),
        }
    }

    pub fn tolerance(&self, buffer: &Buffer) -> Result<Tolerance, Diagnostic> {
        let limit = |formula: &Formula| {
            let real = formula.expr.evaluate(self)?.real().filter(|&real| real >= 0.0);
            real.ok_or_else(|| formula.place.error("a tolerance is a number from 0 up"))
        };
        let [rtol, atol] =
            [&buffer.rtol, &buffer.atol].map(|own| own.as_ref().map(limit).transpose());
        Ok(Tolerance { rtol: rtol?, atol: atol? })
    }

    /// How many elements `contents` has, unless it is an expression.
    pub fn len_of(&self, contents: &Contents) -> Result<Option<u64>, Diagnostic> {
        Ok(match contents {
            Contents::Formula(_) => None,
            Contents::List(values) => Some(values.len() as u64),
            Contents::File(file) => Some(self.array(file)?.len),
        })
    }

    /// `None` for a `symbol` that takes its length from the kernel's file.
    pub fn len(&self, buffer: &Buffer) -> Result<Option<u64>, Diagnostic> {
        match (&buffer.len, &buffer.init) {
            (Some(len), _) => {
                let name = format!("len({})", buffer.name.text);
                count(&self.remember(&name, || len.count(self).map(Value::from))?).map(Some)
            }
            (None, Some(contents)) => self.len_of(contents),
            (None, None) => Ok(None),
        }
    }

    /// Whether a number written with a point has gone into `formula`, as it would make a C
    /// expression a floating-point one.
    pub fn is_written_real(&self, formula: &Formula) -> bool {
        let names = |formula: &Formula| -> Vec<String> {
            formula.expr.names().iter().map(|used| used.name.to_owned()).collect()
        };
        formula.has_real_literal() || names(formula).iter().any(|name| self.is_real_name(name))
    }

    pub fn is_real_name(&self, name: &str) -> bool {
        let is_real = || match self.definition(name).as_deref().map(|own| &own.binding) {
            Some(Binding::Fixed(value)) => matches!(value, Value::Real(_)),
            Some(Binding::Formula(formula)) if !name.contains('.') => self.is_written_real(formula),
            _ => false,
        };
        let answer = self.remember(&format!("real({name})"), || Ok(is_real().into()));
        answer.is_ok_and(|answer| answer.truth() == Some(true))
    }

    fn remember(
        &self,
        key: &str,
        evaluate: impl FnOnce() -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        if let Some(known) = self.values.borrow().get(key) {
            return known.clone();
        }
        let value = evaluate();
        self.values.borrow_mut().insert(key.to_owned(), value.clone());
        value
    }

    fn built_in(&self, name: &str) -> Result<Value, Diagnostic> {
        if name == SEED {
            return Ok(DEFAULT_SEED.into());
        }
        match name.strip_prefix("gpu.") {
            Some(key) if GpuConfig::follows_scale(key) && self.definition(GPU_SCALE).is_some() => {
                self.scaled(name, key)
            }
            _ => self.of_preset(name),
        }
    }

    /// What `gpu.scale` makes of a key that is not set by name.
    fn scaled(&self, name: &str, key: &str) -> Result<Value, Diagnostic> {
        let memo = format!("scaled({key})");
        self.remember(&memo, || {
            // Found by whatever asks again before this has an answer.
            let circle =
                Diagnostic::new(format!("`{GPU_SCALE}` and `{name}` depend on each other"))
                    .help(format!("write `{name}` in the expression of `{GPU_SCALE}` itself"));
            self.values.borrow_mut().insert(memo.clone(), Err(circle));
            let mut config = GpuConfig::clone(&*self.preset()?);
            self.apply(GPU_SCALE, &config.keys().find(SCALE)?, &mut config)?;
            config.get(key).map_or_else(|| self.of_preset(name), |scaled| Ok(value_of(scaled)))
        })
    }

    fn of_preset(&self, name: &str) -> Result<Value, Diagnostic> {
        let key = name.strip_prefix("gpu.").map(|key| self.preset().map(|gpu| gpu.get(key)));
        match key.transpose()?.flatten() {
            Some(setting) => Ok(value_of(setting)),
            None => Err(Diagnostic::new(format!("`{name}` has no value at this point"))),
        }
    }
}

impl Scope for Point<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        let Some(definition) = self.definition(name) else { return self.built_in(name) };
        match &definition.binding {
            Binding::Fixed(value) => Ok(value.clone()),
            Binding::Flag(flag) => Ok((*flag).into()),
            Binding::Formula(formula) => {
                self.remember(name, || formula.expr.evaluate(&Defining { point: self, name }))
            }
        }
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        let index = self.workload.buffer_index(buffer);
        let len = index.map(|index| self.len(&self.workload.buffers[index])).transpose()?;
        len.flatten().ok_or_else(|| {
            Diagnostic::new(format!("the length of `{buffer}` is not known here"))
                .help("give the buffer a `len`")
        })
    }
}

/// Inside the override of a GPU key, that key is the preset's: `"gpu.sms" = "gpu.sms / 2"`. So is
/// each key that follows the scale, inside that: `"gpu.scale" = "5 / gpu.sms"`.
struct Defining<'a> {
    point: &'a Point<'a>,
    name: &'a str,
}

impl Scope for Defining<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        match name.strip_prefix("gpu.") {
            Some(key) if self.name == GPU_SCALE && GpuConfig::follows_scale(key) => {
                self.point.of_preset(name)
            }
            _ if name == self.name => self.point.built_in(name),
            _ => self.point.value(name),
        }
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        self.point.length(buffer)
    }
}

pub fn value_of(setting: Setting) -> Value {
    match setting {
        Setting::Bool(flag) => flag.into(),
        Setting::Integer(integer) => Value::Int(integer.into()),
        Setting::Real(real) => real.into(),
        Setting::Text(text) => text.as_str().into(),
    }
}

/// `value` as the type that `key` takes, where it can be; the configuration refuses the rest.
pub fn setting(key: &Key, value: &Value) -> Setting {
    let integer = value.integer().and_then(|integer| i64::try_from(integer).ok());
    match (key.domain, integer, value.real()) {
        (Domain::Bool, Some(flag), _) => Setting::Bool(flag != 0),
        (Domain::Integer { .. }, Some(integer), _) => Setting::Integer(integer),
        (_, _, Some(real)) => Setting::Real(real),
        _ => Setting::Text(value.to_string()),
    }
}
