//! Reading and writing a GPU's keys by name.

use std::fmt;

use super::GpuConfig;
use super::keys::KEYS;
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
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub unit: &'static str,
    pub meaning: &'static str,
    pub domain: Domain,
    pub(super) read: fn(&GpuConfig) -> Setting,
    /// Stores the value if it has the right type.
    pub(super) write: fn(&mut GpuConfig, &Setting) -> Option<()>,
}

impl Key {
    pub fn all() -> &'static [Key] {
        KEYS
    }

    /// The error suggests the nearest key.
    pub fn find(name: &str) -> Result<&'static Key, Diagnostic> {
        KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
            Diagnostic::new(format!("unknown GPU key `{name}`"))
                .suggest(name, KEYS.iter().map(|key| key.name))
        })
    }

    fn in_range(&self, value: &Setting) -> bool {
        let range = match self.domain {
            Domain::Integer { min, max } => min as f64..=max as f64,
            Domain::Real { min, max } => min..=max,
            Domain::Bool | Domain::Text => return true,
        };
        f64::from_setting(value).is_some_and(|value| range.contains(&value))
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
            _ => None,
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
        let (key, mut value) = (Key::find(key)?, value.into());
        if let (Setting::Text(name), "policy") = (&mut value, key.unit) {
            name.make_ascii_lowercase();
        }
        let refusal = Diagnostic::new(format!("`gpu.{}` cannot be `{value}`", key.name));
        let is_warp_size = key.name.ends_with("warp_size");
        if is_warp_size && !matches!(u32::from_setting(&value), Some(8 | 16 | 32 | 64)) {
            return Err(refusal.help("use 8, 16, 32 or 64"));
        }
        if key.in_range(&value) && (key.write)(self, &value).is_some() {
            return Ok(());
        }
        Err(refusal.help(format!("it takes {}", key.domain)))
    }

    /// The value of a key, named as in a GPU file.
    pub fn get(&self, key: &str) -> Option<Setting> {
        KEYS.iter().find(|known| known.name == key).map(|key| (key.read)(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_page_lists_every_key() {
        let page = std::fs::read_to_string("docs/gpus.md").unwrap();
        for Key { name, unit, meaning, domain, .. } in KEYS {
            let values = domain
                .to_string()
                .replace("a whole number from ", "")
                .replace("a number from ", "real, ");
            let row = format!("| `{name}` | {unit} | {values} | {meaning} |");
            assert!(page.contains(&row), "docs/gpus.md lacks\n{row}");
        }
    }
}
