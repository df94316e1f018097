//! Refuses names that are defined by themselves, or by too long a chain of others.

use std::collections::BTreeMap;

use super::format::{Contents, Document, Place, Workload};
use crate::diagnostic::Diagnostic;
use crate::expr::Role;

/// The longest chain of names in which each is defined by the next.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol<'a> {
    Value(&'a str),
    Length(&'a str),
    Metric(&'a str),
}

/// What each name may be computed from, at any point.
type Uses<'a> = BTreeMap<Symbol<'a>, Vec<(Symbol<'a>, &'a Place)>>;

pub fn check(document: &Document, workload: &Workload) -> Result<(), Diagnostic> {
    let study = &document.study;
    let definitions = document.shared_definitions().chain(&workload.definitions);
    let values = definitions.filter_map(|(name, own)| Some((Symbol::Value(name), own.formula()?)));
    let buffers = workload.buffers.iter();
    let lengths =
        buffers.filter_map(|own| Some((Symbol::Length(&own.name.text), own.len.as_ref()?)));
    let metrics =
        study.metrics.iter().map(|(name, own)| (Symbol::Metric(&name.text), &own.formula));
    let mut uses = Uses::new();
    for (symbol, formula) in values.chain(lengths).chain(metrics) {
        for used in formula.expr.names() {
            let target = match (symbol, used.role) {
                (_, Role::Length | Role::Element) => Symbol::Length(used.name),
                // In its own definition, a GPU key is the preset's and a metric the one it hides.
                (Symbol::Value(own), _) if own == used.name && own.starts_with("gpu.") => continue,
                (Symbol::Metric(own), _)
                    if own != used.name && study.metric_index(used.name).is_some() =>
                {
                    Symbol::Metric(used.name)
                }
                _ => Symbol::Value(used.name),
            };
            uses.entry(symbol).or_default().push((target, &formula.place));
        }
    }
    for buffer in &workload.buffers {
        for file in buffer.init.iter().filter_map(Contents::file) {
            let targets = file.placeholders().map(|name| (Symbol::Value(name), &file.place));
            uses.entry(Symbol::Length(&buffer.name.text)).or_default().extend(targets);
        }
    }
    let mut depths = BTreeMap::new();
    uses.keys().try_for_each(|&symbol| depth(&uses, &mut vec![symbol], &mut depths).map(|_| ()))
}

/// The longest chain from the last symbol of `path`.
fn depth<'a>(
    uses: &Uses<'a>,
    path: &mut Vec<Symbol<'a>>,
    depths: &mut BTreeMap<Symbol<'a>, usize>,
) -> Result<usize, Diagnostic> {
    let symbol = path[path.len() - 1];
    if let Some(&known) = depths.get(&symbol) {
        return Ok(known);
    }
    let mut longest = 0;
    for &(target, place) in uses.get(&symbol).into_iter().flatten() {
        if let Some(start) = path.iter().position(|&earlier| earlier == target) {
            let circle: Vec<String> = path[start..].iter().chain([&target]).map(spell).collect();
            let message = format!("`{}` is defined by itself: {}", circle[0], circle.join(" -> "));
            return Err(place.error(message).help("give one of them a number"));
        }
        if path.len() <= MAX_DEPTH {
            path.push(target);
            longest = longest.max(1 + depth(uses, path, depths)?);
            path.pop();
        }
        if path.len().max(longest) > MAX_DEPTH {
            return Err(place.error(format!("names are defined more than {MAX_DEPTH} deep here")));
        }
    }
    depths.insert(symbol, longest);
    Ok(longest)
}

fn spell(symbol: &Symbol<'_>) -> String {
    match *symbol {
        Symbol::Value(name) | Symbol::Metric(name) => name.to_owned(),
        Symbol::Length(buffer) => format!("len({buffer})"),
    }
}
