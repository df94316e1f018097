//! The description of a GPU: keys, presets, overrides and occupancy.
#![allow(unused_variables, missing_docs)]

use std::path::Path;

use crate::diagnostic::Diagnostic;

/// The value of a key.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(String),
}

/// The values that a key takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Bool,
    Integer { min: i64, max: i64 },
    Real { min: f64, max: f64 },
    Text,
}

/// A key of a GPU file. Its name has no `gpu.` in front.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: &'static str,
    pub domain: Domain,
}

impl Key {
    pub(crate) fn all() -> &'static [Key] {
        todo!()
    }
    /// The error suggests the nearest key.
    pub(crate) fn find(name: &str) -> Result<&'static Key, Diagnostic> {
        todo!()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GpuConfig {}

impl GpuConfig {
    /// A preset in any letter case, or a GPU file whose path is relative to `folder`.
    pub fn load(name: &str, folder: &Path) -> Result<Self, Diagnostic> {
        todo!()
    }
    /// Checks the type and range. Policy names are kept in lower case.
    pub fn set(&mut self, key: &str, value: impl Into<Setting>) -> Result<(), Diagnostic> {
        todo!()
    }
    pub fn get(&self, key: &str) -> Option<Setting> {
        todo!()
    }
}
