//! A key that a plugin declares, and the rules that one declaration must keep.

use std::ops::RangeInclusive;

use super::setting::Stored;
use super::{Domain, GpuConfig, Key, Setting};
use crate::diagnostic::Diagnostic;

/// A GPU file or a scenario reads these as something else at the start of a name.
const RESERVED_TABLES: [&str; 3] = ["extends", "format", "gpu"];

/// A scenario takes any table that has one of these for a range.
const RESERVED_WORDS: [&str; 2] = ["from", "to"];

/// A GPU key of a plugin's own. Once [`add_key`](crate::plugin::Extend::add_key) has declared it,
/// it is set and swept as a built-in key is, and [`GpuConfig::value`] reads it.
///
/// Its name is words of `a-z`, `0-9` and `_`, joined by dots, with no `gpu.` in front.
///
/// ```
/// use warpsim::Simulator;
/// use warpsim::plugin::{App, Extend, GpuKey};
///
/// const LIMIT: GpuKey<u32> = GpuKey::integer("throttle.misses", "misses", 1..=64, 8)
///     .meaning("The misses in flight at which a warp is held back");
///
/// let simulator = Simulator::new().with_plugin(|app: &mut App| _ = app.add_key(LIMIT));
/// let mut config = simulator.load_gpu("a100", ".".as_ref())?;
/// assert_eq!(config.value(LIMIT), 8);
/// config.set("throttle.misses", 16)?;
/// assert_eq!(config.value(LIMIT), 16);
/// # Ok::<(), warpsim::Diagnostic>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GpuKey<T> {
    key: Key,
    default: T,
    /// In place of a trait bound, which would have to be public.
    from_setting: fn(&Setting) -> Option<T>,
}

impl GpuKey<u32> {
    /// A whole number in `range`.
    pub const fn integer(
        name: &'static str,
        unit: &'static str,
        range: RangeInclusive<u32>,
        default: u32,
    ) -> Self {
        let domain = Domain::Integer { min: *range.start() as i64, max: *range.end() as i64 };
        let key = Key { name, unit, meaning: "", domain };
        Self { key, default, from_setting: u32::from_setting }
    }
}

impl GpuKey<f64> {
    /// A number in `range`, whose ends are finite.
    pub const fn real(
        name: &'static str,
        unit: &'static str,
        range: RangeInclusive<f64>,
        default: f64,
    ) -> Self {
        let domain = Domain::Real { min: *range.start(), max: *range.end() };
        let key = Key { name, unit, meaning: "", domain };
        Self { key, default, from_setting: f64::from_setting }
    }
}

impl GpuKey<bool> {
    /// `true` or `false`.
    pub const fn flag(name: &'static str, default: bool) -> Self {
        let key = Key { name, unit: "flag", meaning: "", domain: Domain::Bool };
        Self { key, default, from_setting: bool::from_setting }
    }
}

impl<T> GpuKey<T> {
    /// Says what the key does, in one line, for `warpsim gpus` and the schemas.
    #[must_use]
    pub const fn meaning(mut self, meaning: &'static str) -> Self {
        self.key.meaning = meaning;
        self
    }
}

impl GpuConfig {
    /// The value of a plugin's key, which is its default if nothing has set it.
    pub fn value<T>(&self, key: GpuKey<T>) -> T {
        let stored = self.plugin_values.get(key.key.name);
        let value = stored.and_then(|value| key.key.domain.admit(value));
        value.as_ref().and_then(key.from_setting).unwrap_or(key.default)
    }
}

/// A [`GpuKey`] of any type.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub key: Key,
    pub default: Setting,
}

impl Declaration {
    pub fn of<T: Into<Setting>>(key: GpuKey<T>) -> Self {
        Self { key: key.key, default: key.default.into() }
    }

    /// Refuses what is wrong whatever other keys there are.
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        self.check_name()?;
        self.check_description()?;
        self.check_values()
    }

    pub(super) fn refusal(&self, problem: &str) -> Diagnostic {
        Diagnostic::new(format!("a plugin's GPU key `{}` {problem}", self.key.name))
    }

    fn check_name(&self) -> Result<(), Diagnostic> {
        let words = || self.key.name.split('.');
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
        };
        if !words().all(is_word) {
            let help = "join words of `a-z`, `0-9` and `_` with dots, and start each with a letter";
            return Err(self.refusal("has a bad name").help(help));
        }
        let table = words().next().filter(|first| RESERVED_TABLES.contains(first));
        match table.or_else(|| words().find(|word| RESERVED_WORDS.contains(word))) {
            Some(word) => Err(self
                .refusal("has a bad name")
                .help(format!("`{word}` means something else there; name it without that word"))),
            None => Ok(()),
        }
    }

    fn check_description(&self) -> Result<(), Diagnostic> {
        let Key { unit, meaning, .. } = self.key;
        if unit.trim().is_empty() {
            return Err(self.refusal("has no unit").help("give one, such as `cycles` or `ratio`"));
        }
        // They are the comment on the key's line of a GPU file.
        if [unit, meaning].iter().any(|text| text.contains(char::is_control)) {
            let error = self.refusal("has a control character in its unit or meaning");
            return Err(error.help("write each on one line"));
        }
        Ok(())
    }

    fn check_values(&self) -> Result<(), Diagnostic> {
        let domain = self.key.domain;
        if let Some(range) = domain.range() {
            let (min, max) = (range.start(), range.end());
            // JSON has no infinity, for the schema or for `run.json`.
            if !(min.is_finite() && max.is_finite()) {
                let error = self.refusal(&format!("has the range {min}..={max}"));
                return Err(error.help("give it finite ends"));
            }
            if range.is_empty() {
                let error = self.refusal(&format!("has the empty range {min}..={max}"));
                return Err(error.help("put the lower end first"));
            }
        }
        if domain.admit(&self.default).is_none() {
            let error = self.refusal(&format!("cannot have the default `{}`", self.default));
            return Err(error.help(format!("it takes {domain}")));
        }
        Ok(())
    }
}
