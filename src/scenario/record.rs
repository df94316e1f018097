//! What simulating one point gave, in the form in which the journal keeps it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::expr::Value;
use crate::gpu::{Failure, FailureKind};
use crate::stats::Stats;

/// How a point ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It ran to the end, and every check held.
    #[default]
    Ok,
    /// An `expect` or an `assert` failed.
    Mismatch,
    /// A kernel did something illegal.
    Fault,
    /// A kernel could never have finished.
    Deadlock,
    /// A kernel ran past `max_cycles`, or a loop past its `repeat`.
    Timeout,
    /// It could not be launched.
    Invalid,
    /// It ran to the end, but `--sanitize` found a mistake that may give wrong values on a card.
    Hazard,
}

impl Status {
    pub(crate) fn of(failure: FailureKind) -> Self {
        match failure {
            FailureKind::Invalid => Self::Invalid,
            FailureKind::Fault => Self::Fault,
            FailureKind::Deadlock => Self::Deadlock,
            FailureKind::Timeout => Self::Timeout,
        }
    }

    /// Whether every step ran, so that there are figures.
    pub(crate) fn ran_to_end(self) -> bool {
        matches!(self, Self::Ok | Self::Mismatch | Self::Hazard)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub status: Status,
    pub error: String,
    /// Why its figures may mislead.
    pub warnings: Vec<String>,
    /// The built-in metrics over the steps that count.
    pub totals: Packed,
    pub steps: Vec<StepRecord>,
    /// The final elements that metrics and assertions read: `x[3]` and its value, in turn.
    pub probes: Packed,
    /// What the kernels printed, a character for each byte.
    pub printed: String,
    /// The digest of each file that it saved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub saved: Vec<String>,
    /// How much of the GPU its fullest launch filled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filled_percent: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    pub label: String,
    pub iter: u64,
    pub verb: String,
    /// The kernel or the buffers.
    pub subject: String,
    pub warmup: bool,
    pub figures: Packed,
}

impl Record {
    pub fn fail(&mut self, failure: Failure) {
        self.error = failure.message;
        self.status = Status::of(failure.kind);
    }

    pub fn failed(failure: Failure) -> Self {
        let mut record = Self::default();
        record.fail(failure);
        record
    }

    pub fn printed_bytes(&self) -> Vec<u8> {
        self.printed.chars().map(|character| character as u8).collect()
    }
}

/// Values in one string, which is compact and gives every real back bit for bit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Packed(String);

impl Packed {
    pub fn new(values: impl IntoIterator<Item = Value>) -> Self {
        let word = |value| match value {
            Value::Real(real) => format!("{real:?};"),
            Value::Text(text) => format!("'{};", text.replace(';', "\n")),
            other => format!("{other};"),
        };
        Self(values.into_iter().map(word).collect())
    }

    pub fn metrics(stats: &Stats, names: &[String]) -> Self {
        Self::new(names.iter().map(|name| stats.metric(name).into()))
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.0.split_terminator(';').map(|word| match word.strip_prefix('\'') {
            Some(text) => text.replace('\n', ";").as_str().into(),
            None => word
                .parse()
                .map(Value::Int)
                .or(word.parse().map(Value::Real))
                .unwrap_or(Value::Missing),
        })
    }

    /// `count` values, missing ones past its end.
    pub fn padded(&self, count: usize) -> impl Iterator<Item = Value> {
        self.values().chain(std::iter::repeat(Value::Missing)).take(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn packed_values_come_back_exactly(integer: i128, real: f64, text in ".*") {
            let values = [Value::Missing, Value::Int(integer), real.into(), text.as_str().into()];
            prop_assert_eq!(Packed::new(values.clone()).values().collect::<Vec<_>>(), values);
        }
    }
}
