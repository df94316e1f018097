//! Reading and writing a GPU's keys by name.

use std::fmt;
use std::ops::RangeInclusive;

use super::keys::FIELDS;
use super::{GpuConfig, KeyTable};
use crate::diagnostic::Diagnostic;

/// The value of a GPU key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Setting {
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(String),
}

impl Setting {
    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(value) => (*value).into(),
            Self::Integer(value) => (*value).into(),
            Self::Real(value) => (*value).into(),
            Self::Text(value) => value.as_str().into(),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

macro_rules! setting_from {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for Setting {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
setting_from!(bool => Bool, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Real);
setting_from!(String => Text, &str => Text);

/// The values that a key takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Bool,
    Integer { min: i64, max: i64 },
    Real { min: f64, max: f64 },
    Text,
}

impl Domain {
    pub(super) fn range(self) -> Option<RangeInclusive<f64>> {
        match self {
            Self::Integer { min, max } => Some(min as f64..=max as f64),
            Self::Real { min, max } => Some(min..=max),
            Self::Bool | Self::Text => None,
        }
    }

    /// Its number that is nearest to `number`.
    pub(super) fn nearest(self, number: f64) -> Option<Setting> {
        let range = self.range()?;
        self.admit(&number.clamp(*range.start(), *range.end()).into())
    }

    /// `value` in the type of this domain, if it is one of its values.
    pub(super) fn admit(self, value: &Setting) -> Option<Setting> {
        if let Some(range) = self.range() {
            f64::from_setting(value).filter(|number| range.contains(number))?;
        }
        match self {
            Self::Bool => bool::from_setting(value).map(Into::into),
            Self::Integer { .. } => u32::from_setting(value).map(Into::into),
            Self::Real { .. } => f64::from_setting(value).map(Into::into),
            Self::Text => String::from_setting(value).map(Into::into),
        }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("true or false"),
            Self::Integer { min, max } => write!(f, "a whole number from {min} to {max}"),
            Self::Real { min, max } => write!(f, "a number from {min} to {max}"),
            Self::Text => f.write_str("text"),
        }
    }
}

/// A key of a GPU file. Its name has no `gpu.` in front.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: &'static str,
    pub domain: Domain,
}

/// A built-in key, and the field of [`GpuConfig`] that holds it.
pub(super) struct Field {
    pub key: Key,
    pub read: fn(&GpuConfig) -> Setting,
    /// Stores the value if it has the right type.
    pub write: fn(&mut GpuConfig, &Setting) -> Option<()>,
}

impl Field {
    fn named(name: &str) -> Option<&'static Self> {
        FIELDS.iter().find(|field| field.key.name == name)
    }
}

/// A type that a key is stored in.
pub(super) trait Stored: Sized {
    fn from_setting(setting: &Setting) -> Option<Self>;
}

impl Stored for f64 {
    fn from_setting(setting: &Setting) -> Option<Self> {
        match *setting {
            Setting::Integer(value) => Some(value as f64),
            Setting::Real(value) => Some(value),
            Setting::Text(ref text) => text.trim().parse().ok(),
            Setting::Bool(_) => None,
        }
    }
}

impl Stored for u32 {
    fn from_setting(setting: &Setting) -> Option<Self> {
        f64::from_setting(setting).filter(|value| value.fract() == 0.0).map(|value| value as u32)
    }
}

impl Stored for bool {
    fn from_setting(setting: &Setting) -> Option<Self> {
        match setting {
            Setting::Bool(value) => Some(*value),
            Setting::Integer(value @ (0 | 1)) => Some(*value == 1),
            Setting::Text(text) => text.to_lowercase().parse().ok(),
            _ => None,
        }
    }
}

impl Stored for String {
    fn from_setting(setting: &Setting) -> Option<Self> {
        match setting {
            Setting::Text(text) => Some(text.trim().to_owned()),
            _ => None,
        }
    }
}

impl GpuConfig {
    /// Sets a key, named as in a GPU file, after checking its type and range.
    pub fn set(&mut self, key: &str, value: impl Into<Setting>) -> Result<(), Diagnostic> {
        let key = self.key_table.find(key)?;
        let mut value = value.into();
        if let (Setting::Text(name), "policy") = (&mut value, key.unit) {
            name.make_ascii_lowercase();
        }
        let refusal = || Diagnostic::new(format!("`gpu.{}` cannot be `{value}`", key.name));
        let is_warp_size = matches!(key.name, "warp_size" | "sm.native_warp_size");
        if is_warp_size && !matches!(u32::from_setting(&value), Some(8 | 16 | 32 | 64)) {
            return Err(refusal().help("use 8, 16, 32 or 64"));
        }
        let out_of_range = || refusal().help(format!("it takes {}", key.domain));
        let admitted = key.domain.admit(&value).ok_or_else(out_of_range)?;
        self.keep_in_scale(key.name, &admitted)?;
        self.store(key.name, admitted).ok_or_else(out_of_range)
    }

    pub(super) fn store(&mut self, name: &str, value: Setting) -> Option<()> {
        match Field::named(name) {
            Some(field) => (field.write)(self, &value),
            None => self.plugin_values.get_mut(name).map(|stored| *stored = value),
        }
    }

    /// The value of a key, named as in a GPU file.
    pub fn get(&self, key: &str) -> Option<Setting> {
        let built_in = Field::named(key).map(|field| (field.read)(self));
        built_in.or_else(|| self.plugin_values.get(key).cloned())
    }

    /// The keys that it was loaded with.
    pub(crate) fn keys(&self) -> &KeyTable {
        &self.key_table
    }

    /// Every key and its value.
    pub(crate) fn settings(&self) -> impl Iterator<Item = (&Key, Setting)> {
        self.key_table.all().filter_map(|key| Some((key, self.get(key.name)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_page_lists_every_key() {
        let page = std::fs::read_to_string("docs/gpus.md").unwrap();
        for Key { name, unit, meaning, domain } in KeyTable::default().all() {
            let values = domain
                .to_string()
                .replace("a whole number from ", "")
                .replace("a number from ", "real, ");
            let row = format!("| `{name}` | {unit} | {values} | {meaning} |");
            assert!(page.contains(&row), "docs/gpus.md lacks\n{row}");
        }
    }
}
