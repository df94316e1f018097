//! The names that a scenario can set, and what each stands for.

use indexmap::IndexMap;

use super::node::Text;
use crate::config::{Domain, Key, KeyTable};
use crate::diagnostic::Diagnostic;

pub const GPU: &str = "gpu";
pub const SEED: &str = "seed";
pub const MAX_CYCLES: &str = "max_cycles";
pub const WORKLOAD: &str = "workload";

/// What a name stands for, which decides how its values are read.
#[derive(Clone, Copy, Debug)]
pub enum Sort {
    Number,
    String,
    Gpu,
    Key(Domain),
}

#[derive(Clone, Debug)]
pub struct Sorts {
    /// Every param, string and axis of named tables.
    pub declared: IndexMap<String, Sort>,
    pub gpu_keys: KeyTable,
}

impl Sorts {
    pub fn new(gpu_keys: &KeyTable) -> Self {
        Self { declared: IndexMap::new(), gpu_keys: gpu_keys.clone() }
    }

    /// The sort of a built-in or declared name; `None` for a name that nothing declares.
    pub fn of(&self, name: &Text) -> Result<Option<Sort>, Diagnostic> {
        if let Some(key) = name.text.strip_prefix("gpu.") {
            let key = self.gpu_keys.find(key).map_err(|error| name.place.locate(error))?;
            return Ok(Some(Sort::Key(key.domain)));
        }
        Ok(match name.text.as_str() {
            GPU => Some(Sort::Gpu),
            WORKLOAD => Some(Sort::String),
            SEED | MAX_CYCLES => Some(Sort::Number),
            other => self.declared.get(other).copied(),
        })
    }

    /// The GPU key that a name such as `gpu.sms` stands for.
    pub fn gpu_key(&self, name: &str) -> Option<Key> {
        self.gpu_keys.get(name.strip_prefix("gpu.")?)
    }

    /// Every GPU key as a scenario names it.
    pub fn gpu_key_names(&self) -> impl Iterator<Item = String> {
        self.gpu_keys.all().map(|key| format!("{GPU}.{}", key.name))
    }

    /// The error for a name that cannot be set.
    pub fn unknown_setting(&self, name: &Text) -> Diagnostic {
        let Text { text, place } = name;
        let error = place.error(format!("`{text}` is not a param, a string, an axis or a GPU key"));
        if self.gpu_keys.get(text).is_some() {
            return error.help(format!("did you mean `gpu.{text}`?"));
        }
        error.suggest(text, self.declared.keys().map(String::as_str).chain([GPU, SEED, MAX_CYCLES]))
    }
}
