//! Names and what they are set to, whether by `[params]`, `[set]`, an axis or `--set`.

use std::path::Path;

use indexmap::IndexMap;

use super::node::{Formula, Kind, Node, Place, Text};
use super::sort::{GPU, Sort};
use crate::config::Domain;
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::Value;

#[derive(Clone, Debug)]
pub enum Binding {
    Fixed(Value),
    /// Evaluated anew at each point.
    Formula(Box<Formula>),
    Flag(bool),
}

/// A value for a name.
#[derive(Clone, Debug)]
pub struct Definition {
    pub binding: Binding,
    pub place: Place,
}

pub type Definitions = IndexMap<String, Definition>;

impl Definition {
    pub fn read(sort: Sort, node: &Node) -> Result<Self, Diagnostic> {
        let text = |text: String| Binding::Fixed(Value::Text(text.into()));
        let binding = match sort {
            Sort::String => text(node.text()?.text),
            Sort::Gpu => {
                let name = node.text()?.text;
                let is_path = name.contains(['.', '/', '\\']) || node.place.path(&name).is_file();
                text(if is_path { name } else { name.to_lowercase() })
            }
            Sort::Key(Domain::Text) => text(node.text()?.text.to_lowercase()),
            Sort::Key(Domain::Bool) => Binding::Flag(node.flag()?),
            Sort::Number | Sort::Key(_) => match &node.kind {
                Kind::Number(value) => Binding::Fixed(value.clone()),
                _ if matches!(sort, Sort::Number) && node.flag().is_ok() => {
                    Binding::Flag(node.flag()?)
                }
                _ => Binding::Formula(Box::new(node.formula()?)),
            },
        };
        if let Binding::Formula(formula) = &binding
            && formula.expr.names().is_empty()
        {
            formula.constant()?;
        }
        Ok(Self { binding, place: node.place.clone() })
    }

    pub fn formula(&self) -> Option<&Formula> {
        match &self.binding {
            Binding::Formula(formula) => Some(formula),
            _ => None,
        }
    }

    /// The value as far as it is known without a point: an expression of other names is its text.
    pub fn shown(&self) -> Value {
        match &self.binding {
            Binding::Fixed(value) => value.clone(),
            Binding::Flag(flag) => Value::Text(flag.to_string().into()),
            Binding::Formula(formula) => {
                formula.constant().unwrap_or_else(|_| Value::Text(formula.expr.text().into()))
            }
        }
    }
}

/// Refuses a name that an expression could not spell.
pub fn check_name(name: &Text) -> Result<(), Diagnostic> {
    let is_word = name.text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && name.text.starts_with(|c: char| !c.is_ascii_digit()) {
        return Ok(());
    }
    let error = name.place.error(format!("`{}` cannot be a name", name.text));
    Err(error.help("use letters, digits and `_`, and do not start with a digit"))
}

/// The entries of a table in the order written, with `gpu.sms` alike whether quoted or not.
pub fn flatten(entries: &[(Text, Node)]) -> Result<Vec<(Text, &Node)>, Diagnostic> {
    fn add<'a>(name: Text, node: &'a Node, flat: &mut Vec<(Text, &'a Node)>) {
        let is_range = node.get("from").is_some() || node.get("to").is_some();
        match &node.kind {
            Kind::Table(inner) if name.text.split('.').next() == Some(GPU) && !is_range => {
                for (key, node) in inner {
                    let text = format!("{}.{}", name.text, key.text);
                    add(Text { text, place: key.place.clone() }, node, flat);
                }
            }
            _ => flat.push((name, node)),
        }
    }
    let mut flat = Vec::new();
    entries.iter().for_each(|(name, node)| add(name.clone(), node, &mut flat));
    flat.sort_by_key(|(name, _)| name.place.span.start);
    let mut seen = std::collections::HashSet::new();
    match flat.iter().find(|(name, _)| !seen.insert(name.text.clone())) {
        Some((name, _)) => Err(name.place.error(format!("`{}` is given twice", name.text))),
        None => Ok(flat),
    }
}

/// Reads a `--set KEY=VALUE`. A path in it is relative to the working directory.
pub fn read_override(argument: &str) -> Result<(Text, Node), Diagnostic> {
    let source = Source::new("--set", argument);
    let argument = source.text().to_owned();
    let whole = Place { source, folder: Path::new("").into(), span: 0..argument.len() };
    let Some((name, value)) = argument.split_once('=') else {
        return Err(whole.error("expected KEY=VALUE").help("for example: --set gpu.sms=4"));
    };
    let bare = |text: &str| {
        let text = text.trim();
        let unquoted = ['"', '\''].iter().find_map(|&quote| {
            text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
        });
        unquoted.unwrap_or(text).to_owned()
    };
    let key = Text { text: bare(name), place: whole.with_span(0..name.len()) };
    let kind = Kind::Text(bare(value));
    Ok((key, Node { kind, place: whole.with_span(name.len() + 1..argument.len()) }))
}
