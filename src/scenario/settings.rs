//! What `--set` says where there is no scenario: a GPU, its keys, the seed and the limit on cycles.

use std::path::Path;

use super::format::{GPU, MAX_CYCLES, SEED, count};
use super::host;
use super::point::{DEFAULT_SEED, setting, value_of};
use crate::config::{GpuConfig, Setting};
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::{Expr, Scope, Value};
use crate::gpu::{Options, Simulator};

pub struct Settings {
    /// A preset, or the path of a file.
    pub gpu: String,
    /// Those that were set, without `gpu.`.
    pub keys: Vec<(String, Setting)>,
    pub config: GpuConfig,
    pub options: Options,
}

/// Expressions see the GPU's keys, as set so far.
struct Keys<'a>(&'a GpuConfig);

impl Settings {
    /// Each of `sets` is `KEY=VALUE`.
    pub fn new(
        simulator: &Simulator,
        gpu: &str,
        sets: &[String],
        options: Options,
    ) -> Result<Self, Diagnostic> {
        let sets = sets.iter().map(|set| {
            let (name, value) = set.split_once('=').ok_or_else(|| {
                Diagnostic::new(format!("`--set {set}` has no value")).help("write it as KEY=VALUE")
            })?;
            Ok((name.trim(), value.trim()))
        });
        let sets: Vec<(&str, &str)> = sets.collect::<Result<_, Diagnostic>>()?;
        let gpu = sets.iter().rfind(|(name, _)| *name == GPU).map_or(gpu, |(_, value)| value);
        let stack_room = host::stack_room(u64::MAX, 0);
        let mut settings = Self {
            config: simulator.load_gpu(gpu, Path::new(""))?,
            gpu: gpu.to_owned(),
            keys: Vec::new(),
            options: Options { seed: DEFAULT_SEED, stack_room, ..options },
        };
        sets.into_iter().try_for_each(|(name, value)| settings.set(name, value))?;
        simulator.check(&settings.config)?;
        Ok(settings)
    }

    fn set(&mut self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let number = || {
            let source = Source::new(format!("--set {name}"), text);
            Expr::parse_in(text, &source, 0..text.len())?.evaluate(&Keys(&self.config))
        };
        match (name, name.strip_prefix("gpu.")) {
            (GPU, _) => {}
            (SEED, _) => self.options.seed = count(&number()?)?,
            (MAX_CYCLES, _) => self.options.max_cycles = Some(count(&number()?)?),
            (_, Some(key)) => {
                let key = self.config.keys().find(key)?;
                let is_text = matches!(self.config.get(key.name), Some(Setting::Text(_)));
                let value = setting(&key, &if is_text { text.into() } else { number()? });
                self.config.set(key.name, value.clone())?;
                self.keys.retain(|(earlier, _)| earlier != key.name);
                self.keys.push((key.name.to_owned(), value));
            }
            _ => {
                let keys = self.config.keys().all().map(|key| format!("gpu.{}", key.name));
                let known = [GPU, SEED, MAX_CYCLES].map(String::from).into_iter().chain(keys);
                return Err(Diagnostic::new(format!("`{name}` cannot be set")).suggest(name, known));
            }
        }
        Ok(())
    }
}

impl Scope for Keys<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        let setting = name.strip_prefix("gpu.").and_then(|key| self.0.get(key));
        setting.map(value_of).ok_or_else(|| Diagnostic::new(format!("unknown name `{name}`")))
    }
}
