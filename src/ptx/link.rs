//! Joins files that were compiled apart into the text of one, as a linker would their code.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::File;
use super::cursor::{Cursor, Parsed};
use super::token::Token;
use crate::diagnostic::{Source, Span};

#[derive(Clone, Copy, PartialEq)]
enum Linkage {
    /// Only its own file sees it.
    Internal,
    /// Several files may define it, and one definition is kept.
    Weak,
    Strong,
}

/// A function or variable at the top of a file.
struct Symbol<'a> {
    name: &'a str,
    linkage: Linkage,
    is_defined: bool,
    span: Span,
}

struct Unit<'a> {
    source: &'a Arc<Source>,
    symbols: Vec<Symbol<'a>>,
    /// One more than its highest `.file` number.
    files: u64,
}

/// Two strong definitions of one name both stay, for the reader of the result to refuse.
pub fn link(sources: &[Arc<Source>]) -> Parsed<String> {
    let units: Vec<Unit<'_>> = sources.iter().map(Unit::read).collect::<Parsed<_>>()?;
    let symbols = || units.iter().flat_map(|unit| &unit.symbols);
    let strong = symbols().filter(|own| own.is_defined && own.linkage == Linkage::Strong);
    let mut defined: HashSet<&str> = strong.map(|symbol| symbol.name).collect();
    let shared = symbols().filter(|symbol| symbol.linkage != Linkage::Internal);
    let mut taken: HashSet<&str> = shared.map(|symbol| symbol.name).collect();
    let mut text = String::new();
    let mut first_file = 0;
    for (number, unit) in units.iter().enumerate() {
        let of = |linkage| {
            unit.symbols.iter().filter(move |own| own.is_defined && own.linkage == linkage)
        };
        let repeated = of(Linkage::Weak).filter(|symbol| !defined.insert(symbol.name));
        let dropped = repeated.map(|symbol| (symbol.span.start, symbol.span.end)).collect();
        let clashing = of(Linkage::Internal).filter(|symbol| !taken.insert(symbol.name));
        let renamed = clashing.map(|own| (own.name, format!("{}${number}", own.name))).collect();
        unit.write(&mut text, &dropped, &renamed, first_file);
        first_file += unit.files;
    }
    Ok(text)
}

impl<'a> Unit<'a> {
    fn read(source: &'a Arc<Source>) -> Parsed<Self> {
        let mut cursor = Cursor::new(source);
        let mut symbols = Vec::new();
        let mut files = 0;
        while cursor.token != Token::End {
            let linkage = match cursor.text {
                ".weak" | ".common" => Linkage::Weak,
                ".visible" | ".extern" => Linkage::Strong,
                _ => Linkage::Internal,
            };
            let start = cursor.span().start;
            let mut item = File::default();
            cursor.item(&mut item)?;
            let functions = item.functions.iter().map(|own| (own.name, !own.body.is_empty()));
            let variables = item.variables.iter().map(|own| (own.name, !own.external));
            for (name, is_defined) in functions.chain(variables) {
                symbols.push(Symbol { name, linkage, is_defined, span: cursor.since(start) });
            }
            files = item.files.iter().fold(files, |most, (own, _)| most.max(u64::from(*own) + 1));
        }
        Ok(Self { source, symbols, files })
    }

    /// `dropped` has the end of each statement that is left out, by its start.
    fn write(
        &self,
        out: &mut String,
        dropped: &HashMap<usize, usize>,
        renamed: &HashMap<&str, String>,
        first_file: u64,
    ) {
        let text = self.source.text();
        let mut cursor = Cursor::new(self.source);
        let mut copied = 0;
        let mut previous = "";
        while cursor.token != Token::End {
            let Span { start, end } = cursor.span();
            let is_opcode = text[end..].starts_with('.');
            let edit = match (dropped.get(&start), previous, cursor.text.parse::<u32>()) {
                _ if start < copied => None,
                (Some(&end), ..) => Some((end, String::new())),
                (_, ".file" | ".loc" | "inlined_at", Ok(file)) => {
                    Some((end, (first_file + u64::from(file)).to_string()))
                }
                _ => renamed.get(cursor.text).filter(|_| !is_opcode).map(|new| (end, new.clone())),
            };
            if let Some((end, replacement)) = edit {
                out.extend([&text[copied..start], &replacement]);
                copied = end;
            }
            previous = cursor.advance();
        }
        out.extend([&text[copied..], "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_keep_their_own_names_and_lines_and_share_one_weak_definition() {
        let unit = |rest: &str| {
            let text = format!(
                ".global .u32 own; .func f() {{ .loc 1 2 3 call g, (own); }} {rest} .file 1 \"x\""
            );
            Source::new("k.ptx", &text)
        };
        let units = [".weak .func g() { exit; }", ".visible .func g() { ret; }"].map(unit);
        let linked = link(&units).unwrap();
        let lines: Vec<&str> = linked.lines().collect();
        assert_eq!(
            lines,
            [
                ".global .u32 own; .func f() { .loc 1 2 3 call g, (own); }  .file 1 \"x\"",
                ".global .u32 own$1; .func f$1() { .loc 3 2 3 call g, (own$1); } \
                 .visible .func g() { ret; } .file 3 \"x\"",
            ]
        );
    }
}
