//! The metrics that plugins add.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::exec::{Failure, FailureKind};

/// What has been added to one metric.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub amount: f64,
    /// The denominator, if it is a ratio.
    pub out_of: Option<f64>,
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        self.amount += other.amount;
        if let Some(more) = other.out_of {
            *self.out_of.get_or_insert(0.0) += more;
        }
    }
}

/// By name.
pub type Sums = BTreeMap<String, Sum>;

/// The metrics that plugins add, for the running launch. Each becomes a column of the results.
/// Adding to a name that no plugin gave to `add_metric` fails the launch.
#[derive(Resource, Debug, Default)]
pub struct CustomMetrics {
    sums: Sums,
    /// The first name that was added to but never declared.
    unknown: Option<String>,
}

impl CustomMetrics {
    /// Adds to a total.
    pub fn add(&mut self, name: &str, amount: f64) {
        self.add_to(name, Sum { amount, out_of: None });
    }

    /// Adds to both sides of a ratio, which is worked out over all the launches of a point.
    pub fn add_ratio(&mut self, name: &str, amount: f64, out_of: f64) {
        self.add_to(name, Sum { amount, out_of: Some(out_of) });
    }

    fn add_to(&mut self, name: &str, more: Sum) {
        match self.sums.get_mut(name) {
            Some(sum) => sum.add(more),
            None => _ = self.unknown.get_or_insert_with(|| name.into()),
        }
    }

    pub(crate) fn declare(&mut self, name: &str) {
        self.sums.insert(name.into(), Sum::default());
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.sums.keys().cloned().collect()
    }

    pub(crate) fn reset(&mut self) {
        self.sums.values_mut().for_each(|sum| *sum = Sum::default());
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
