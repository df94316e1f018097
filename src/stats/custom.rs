//! The metrics that plugins add.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::exec::{Failure, FailureKind};

/// By name, the numerator and, for a ratio, the denominator.
type Sums = BTreeMap<String, (f64, Option<f64>)>;

/// The metrics that plugins add, for the running launch. Each becomes a column of the results.
/// Adding to a name that no plugin gave to `add_metric` fails the launch.
#[derive(Resource, Debug, Default)]
pub struct CustomMetrics {
    pub(crate) sums: Sums,
    /// The first name that was added to but never declared.
    unknown: Option<String>,
}

impl CustomMetrics {
    /// Adds to a total.
    pub fn add(&mut self, name: &str, amount: f64) {
        if let Some((sum, _)) = self.sum(name) {
            *sum += amount;
        }
    }

    /// Adds to both sides of a ratio, which is worked out over all the launches of a point.
    pub fn add_ratio(&mut self, name: &str, amount: f64, out_of: f64) {
        if let Some((numerator, denominator)) = self.sum(name) {
            *numerator += amount;
            *denominator.get_or_insert(0.0) += out_of;
        }
    }

    fn sum(&mut self, name: &str) -> Option<&mut (f64, Option<f64>)> {
        let sum = self.sums.get_mut(name);
        if sum.is_none() {
            self.unknown.get_or_insert_with(|| name.into());
        }
        sum
    }

    pub(crate) fn reset(&mut self) {
        self.sums.values_mut().for_each(|sum| *sum = (0.0, None));
    }

    /// The sums, unless an unknown name was added to since this was last asked.
    pub(crate) fn totals(&mut self) -> Result<Sums, Failure> {
        let Some(name) = self.unknown.take() else { return Ok(self.sums.clone()) };
        let message =
            format!("a plugin adds to the metric `{name}`, which no `add_metric` declares");
        let error = Diagnostic::new(message).suggest(&name, self.sums.keys());
        Err(Failure::new(FailureKind::Invalid, error.one_line()))
    }
}
