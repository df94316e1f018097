//! The keys that a simulator knows: the built-in ones, and those of its plugins.

use std::sync::Arc;

use super::keys::FIELDS;
use super::{Declaration, Key, Setting};
use crate::diagnostic::Diagnostic;

/// Cheap to clone. The default has the built-in keys alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyTable {
    /// By name, so that no output depends on the order of the plugins.
    declarations: Arc<[Declaration]>,
}

impl KeyTable {
    /// Refuses the first declaration that is unsound, or that clashes with another key.
    pub fn new(declarations: &[Declaration]) -> Result<Self, Diagnostic> {
        let mut accepted: Vec<Declaration> = Vec::new();
        for declaration in declarations {
            if accepted.contains(declaration) {
                continue;
            }
            declaration.check()?;
            if built_in().any(|key| key.name == declaration.key.name) {
                return Err(declaration.refusal("is a built-in key").help("choose another name"));
            }
            for other in built_in().chain(accepted.iter().map(|other| &other.key)) {
                check_apart(declaration, other.name)?;
            }
            accepted.push(declaration.clone());
        }
        accepted.sort_by_key(|declaration| declaration.key.name);
        Ok(Self { declarations: accepted.into() })
    }

    /// Refuses a table that has other declarations for some of the same names.
    pub fn check_agrees(&self, other: &Self) -> Result<(), Diagnostic> {
        if self == other {
            return Ok(());
        }
        Self::new(&[self.declarations(), other.declarations()].concat()).map(drop)
    }

    /// The keys of the plugins.
    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations
    }

    /// The built-in keys, then those of the plugins.
    pub fn all(&self) -> impl Iterator<Item = &Key> {
        built_in().chain(self.declarations.iter().map(|declaration| &declaration.key))
    }

    pub fn get(&self, name: &str) -> Option<Key> {
        self.all().find(|key| key.name == name).copied()
    }

    /// A built-in key has none: every GPU file gives it.
    pub fn default_of(&self, name: &str) -> Option<&Setting> {
        self.declarations.iter().find(|own| own.key.name == name).map(|own| &own.default)
    }

    /// The error suggests the nearest key.
    pub fn find(&self, name: &str) -> Result<Key, Diagnostic> {
        self.get(name).ok_or_else(|| {
            Diagnostic::new(format!("unknown GPU key `{name}`"))
                .suggest(name, self.all().map(|key| key.name))
        })
    }
}

pub(super) fn built_in<'a>() -> impl Iterator<Item = &'a Key> {
    FIELDS.iter().map(|field| &field.key)
}

/// Refuses two names that a TOML file or the results could not tell apart.
fn check_apart(declaration: &Declaration, other: &str) -> Result<(), Diagnostic> {
    let name = declaration.key.name;
    let is_inside = |inner: &str, table: &str| inner.starts_with(&format!("{table}."));
    if name == other {
        let error = declaration.refusal("is declared twice, in different ways");
        return Err(error.help("share one declaration, or rename one of them"));
    }
    let reason = if is_inside(name, other) || is_inside(other, name) {
        "a name cannot be both a key and a table of keys"
    } else if name.replace('.', "_") == other.replace('.', "_") {
        "they would have the same column in the results"
    } else {
        return Ok(());
    };
    let error = declaration.refusal(&format!("conflicts with `{other}`"));
    Err(error.help(format!("{reason}; choose another name")))
}
