//! Counters and the metrics made from them.
#![allow(unused_variables, missing_docs)]

/// A built-in metric.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: &'static str,
}

impl Metric {
    pub(crate) fn all() -> &'static [Metric] {
        todo!()
    }
}

/// The value of a metric.
#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    Count(u64),
    Real(f64),
    Text(String),
    NotModelled,
}

/// What one step, or several added together, did.
#[derive(Clone, Debug, Default)]
pub struct Stats {}

impl Stats {
    pub fn add(&mut self, other: &Self) {
        todo!()
    }
    /// A built-in metric or one that a plugin added; `NotModelled` for any other name.
    pub fn metric(&self, name: &str) -> Figure {
        todo!()
    }
}
