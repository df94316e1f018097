//! The options with which a scenario is run.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gpu::Sample;

/// What a run changes of a scenario's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// Each as `KEY=VALUE`.
    pub(crate) sets: Vec<String>,
    pub(crate) functional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sample: Option<Sample>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) sanitize: bool,
}

impl Overrides {
    /// Sets a param, a string, an axis, `gpu`, `seed` or `gpu.KEY`, as `--set` does.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl fmt::Display) -> Self {
        self.sets.push(format!("{key}={value}"));
        self
    }

    /// Computes values without timing, as `--functional` does.
    #[must_use]
    pub fn functional(mut self) -> Self {
        self.functional = true;
        self
    }

    /// Times only part of each large launch, as `--sample` does.
    #[must_use]
    pub fn sample(mut self, sample: Sample) -> Self {
        self.sample = Some(sample);
        self
    }

    /// Looks for races and other hazards, as `--sanitize` does.
    #[must_use]
    pub fn sanitize(mut self) -> Self {
        self.sanitize = true;
        self
    }

    /// Whether the buffers may lack values, and so are not checked, read or saved.
    pub(crate) fn skips_values(&self) -> bool {
        self.sample == Some(Sample::Skip) && !self.functional
    }

    /// As options of the command line.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let sets = self.sets.iter().map(|set| format!("--set={set}"));
        let sample = self.sample.map(|sample| format!("--sample={sample}"));
        let flags = [(self.functional, "--functional"), (self.sanitize, "--sanitize")];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        sets.chain(flags).chain(sample).collect()
    }
}

impl fmt::Display for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arguments().join(" ") {
            options if options.is_empty() => f.write_str("no options"),
            options => write!(f, "`{options}`"),
        }
    }
}
