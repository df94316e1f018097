//! The top of the scenario: its title, GPU and options.

use std::collections::BTreeMap;
use std::io::Write;

use super::folder::Folder;
use super::text::{self, Keys, quoted};
use crate::config::{GpuConfig, PRESETS, Setting};
use crate::diagnostic::Diagnostic;
use crate::gpu::Options;

const SET: &str = "\n# A study that has this file as a `workload` ignores these keys.\n[set]\n";

pub struct Heading {
    title: String,
    /// In quotes. A GPU file has none until it has been copied.
    gpu: Option<String>,
    options: Keys,
    keys: BTreeMap<String, Setting>,
    /// As they are now.
    limits: BTreeMap<&'static str, u32>,
    /// The most that each has been at a launch, as a scenario has one value for all its steps.
    highest_limits: BTreeMap<&'static str, u32>,
}

impl Heading {
    pub fn new(name: &str, gpu: &str, keys: &[(String, Setting)], options: &Options) -> Self {
        let preset = PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(gpu.trim()));
        let max_cycles = options.max_cycles.map(|most| ("max_cycles", text::count(most)));
        Self {
            title: format!("Capture of {name}"),
            gpu: preset.map(|(preset, _)| quoted(preset)),
            options: [("seed", text::count(options.seed))].into_iter().chain(max_cycles).collect(),
            keys: keys.iter().cloned().collect(),
            limits: BTreeMap::new(),
            highest_limits: BTreeMap::new(),
        }
    }

    /// Writes out a GPU that is no preset, with every key, as its file may extend others.
    pub fn keep_gpu(&mut self, config: &GpuConfig, folder: &mut Folder) -> Result<(), Diagnostic> {
        if self.gpu.is_none() {
            let keys: String =
                config.settings().map(|(key, value)| line(key.name, &value)).collect();
            self.gpu =
                Some(folder.add("gpu.toml".into(), |mut file| file.write_all(keys.as_bytes()))?);
        }
        Ok(())
    }

    pub fn set_limit(&mut self, key: &'static str, value: u32) {
        self.limits.insert(key, value);
    }

    pub fn note_launch(&mut self) {
        for (&key, &value) in &self.limits {
            let highest = self.highest_limits.entry(key).or_default();
            *highest = value.max(*highest);
        }
    }

    pub fn text(&self) -> String {
        let gpu = self.gpu.clone().unwrap_or_default();
        let mut text =
            text::lines(&[("format", "1".into()), ("title", quoted(&self.title)), ("gpu", gpu)]);
        text += &text::lines(&self.options);
        let mut keys = self.keys.clone();
        keys.extend(self.highest_limits.iter().map(|(&key, &value)| (key.into(), value.into())));
        text.extend((!keys.is_empty()).then_some(SET));
        text.extend(keys.iter().map(|(key, value)| line(&format!("gpu.{key}"), value)));
        text
    }
}

fn line(key: &str, value: &Setting) -> String {
    let value = match value {
        Setting::Bool(flag) => toml::Value::from(*flag),
        Setting::Integer(integer) => (*integer).into(),
        Setting::Real(real) => (*real).into(),
        Setting::Text(text) => text.as_str().into(),
    };
    toml::Table::from_iter([(key.to_owned(), value)]).to_string()
}
