//! Values as a scenario spells them.

use std::collections::HashSet;
use std::fmt::Display;

/// Keys and their values, in order.
pub type Keys = Vec<(&'static str, String)>;

/// The longest name that is made of a user's text, before any number that tells it from another.
const NAME_LETTERS: usize = 60;

pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// TOML's own integers end at 2^63.
pub fn count(count: u64) -> String {
    if i64::try_from(count).is_ok() { count.to_string() } else { format!("\"{count}\"") }
}

pub fn address(address: u64) -> String {
    if i64::try_from(address).is_ok() { format!("{address:#x}") } else { count(address) }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

pub fn inline_table(keys: &[(&str, String)]) -> String {
    let keys: Vec<_> = keys.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    format!("{{ {} }}", keys.join(", "))
}

pub fn lines(keys: &[(&str, String)]) -> String {
    keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
}

/// Gives out names that serve in an expression and on any file system.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn like(&mut self, text: &str) -> String {
        let tame = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let stem: String = text.chars().take(NAME_LETTERS).map(tame).collect();
        let mut name = stem.clone();
        // Counting from the number of names needs no search when many are alike.
        let mut number = self.0.len();
        while !self.0.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}
