//! The calls through which each line of PTX was inlined, from its `.loc` directives.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::words::shortened;
use crate::diagnostic::Source;
use crate::program::plain_name;
use crate::ptx::{self, DebugString, Position, Statement};

/// Calls that nest deeper count for the last one within this.
const MAX_DEPTH: usize = 48;
const MAX_NAME_CHARS: usize = 80;

#[derive(Clone)]
pub struct Call {
    /// With its class or innermost namespace, and no template arguments.
    pub function: Arc<str>,
    /// The `.file` number and the line within that function.
    pub line: (u32, u32),
}

/// For each of the `wanted` PTX lines that was inlined, its calls, outermost first.
pub fn calls_by_line(source: &Arc<Source>, wanted: &BTreeSet<u32>) -> BTreeMap<u32, Vec<Call>> {
    let mut by_line = BTreeMap::new();
    let file = source.text().contains("inlined_at").then(|| ptx::parse(source));
    let Some(Ok(file)) = file else { return by_line };
    for function in &file.functions {
        let is_wanted = |statement: &Statement| match statement {
            Statement::Instruction(inst) => wanted.contains(&source.line_of(inst.span.start)),
            _ => false,
        };
        if !function.body.iter().any(is_wanted) {
            continue;
        }
        let mut names = Names::after(function.span.start, &file.debug_strings);
        let mut calls_at: HashMap<Position, Vec<Call>> = HashMap::new();
        let mut calls = Vec::new();
        for statement in &function.body {
            match *statement {
                // Compilers give line 0 to code that belongs to no one line.
                Statement::Location { at: [_, 0, _], inlined_at: None, .. } => {}
                Statement::Location { at, inlined_at, function } => {
                    calls = inlined_at
                        .and_then(|site| calls_at.get(&site))
                        .cloned()
                        .unwrap_or_default();
                    if let Some(name) = function.filter(|_| calls.len() < MAX_DEPTH) {
                        calls.push(Call {
                            function: names.of(name),
                            line: (at[0] as u32, at[1] as u32),
                        });
                    }
                    calls_at.insert(at, calls.clone());
                }
                Statement::Instruction(ref inst) if !calls.is_empty() && is_wanted(statement) => {
                    by_line.insert(source.line_of(inst.span.start), calls.clone());
                }
                _ => {}
            }
        }
    }
    by_line
}

/// The names that one function's directives refer to.
struct Names<'a> {
    strings: HashMap<&'a str, &'a [u8]>,
    known: HashMap<(&'a str, u64), Arc<str>>,
}

impl<'a> Names<'a> {
    /// A file's strings follow its functions, so of two with one label the next after `start` counts.
    fn after(start: usize, strings: &'a [DebugString<'a>]) -> Self {
        let (earlier, later) = strings.split_at(strings.partition_point(|it| it.start < start));
        let strings = earlier.iter().chain(later.iter().rev());
        Self {
            strings: strings.map(|it| (it.label, &it.bytes[..])).collect(),
            known: HashMap::new(),
        }
    }

    fn of(&mut self, name @ (label, offset): (&'a str, u64)) -> Arc<str> {
        let read = || {
            let bytes = self.strings.get(label)?.get(usize::try_from(offset).ok()?..)?;
            let mangled = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?);
            Some(brief(&plain_name(&mangled)))
        };
        let name = self.known.entry(name).or_insert_with(|| read().unwrap_or(label.into()).into());
        Arc::clone(name)
    }
}

/// `BlockReduce::Sum` for `cub::BlockReduce<float, 256>::Sum<4>`.
fn brief(name: &str) -> String {
    let mut bare = String::new();
    let mut depth = 0u32;
    for letter in name.chars() {
        let is_operator = bare.trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        match letter {
            '<' if !is_operator => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => bare.push(letter),
            _ => {}
        }
    }
    let mut scopes = bare.trim().rsplit("::");
    let function = scopes.next().unwrap_or_default();
    // Libraries hide their versions in namespaces such as `CUB_200802_SM_700` and `__4`.
    let is_version = |scope: &str| scope.starts_with("__") || scope.contains("_SM_");
    let named = match scopes.find(|scope| !is_version(scope)) {
        Some(scope) => format!("{scope}::{function}"),
        None => function.into(),
    };
    shortened(&named, MAX_NAME_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_class_and_its_operator_and_loses_its_arguments() {
        for (name, wanted) in [
            ("cub::BlockReduce<a::b<float>, 256>::Sum<4>", "BlockReduce::Sum"),
            ("cub::CUB_200802_SM_700::ShuffleDown<32>", "cub::ShuffleDown"),
            ("std::plus<void>::operator()<float>", "plus::operator()"),
            ("Key<int>::operator<", "Key::operator<"),
        ] {
            assert_eq!(brief(name), wanted);
        }
    }
}
