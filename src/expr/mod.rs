//! The scenario's expression language. Numbers and precedence are Python's.

mod bounds;
mod chunked;
mod formula;
mod lanes;
mod lexer;
mod ops;
mod parser;
mod random;
#[cfg(test)]
mod tests;
mod tree;
mod value;

use std::sync::Arc;

pub use formula::{CHUNK, Chunk, Formula};
pub use lanes::{SMALL, every, small_to_integer, small_to_real};
pub use ops::number;
use tree::{Evaluator, Kind, Node};
pub use value::Value;

use crate::diagnostic::{Diagnostic, Source, Span};

/// What the names in an expression stand for. An error that has no place yet is given the name's.
pub trait Scope {
    /// The value of `name`, which may have dots (`gpu.sms`).
    fn value(&self, name: &str) -> Result<Value, Diagnostic>;

    /// `len(buffer)`.
    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        Err(Diagnostic::new(format!("the length of `{buffer}` is not known here")))
    }

    /// `buffer[index]`.
    fn element(&self, buffer: &str, _index: i128) -> Result<Value, Diagnostic> {
        Err(Diagnostic::new(format!("the elements of `{buffer}` cannot be read here")))
    }

    /// The value of `name` at the baseline point, for each name inside `baseline(...)`.
    fn baseline(&self, name: &str) -> Result<Value, Diagnostic> {
        Err(Diagnostic::new(format!("`baseline({name})` cannot be used here"))
            .help("use it in `[metrics]` or `study.assert`"))
    }
}

/// The scope of an expression that uses no names.
pub struct NoNames;

impl Scope for NoNames {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        Err(Diagnostic::new(format!("unknown name `{name}`")))
    }
}

/// How an expression uses a name: which method of [`Scope`] will be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    Length,
    Element,
    Baseline,
}

/// One use of a name in an expression.
#[derive(Clone, Debug)]
pub struct Name<'a> {
    pub name: &'a str,
    pub role: Role,
    /// Within the expression's text; see [`Expr::place`].
    pub span: Span,
}

/// A parsed expression; cheap to clone. Its errors point into the file that it came from.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    origin: Origin,
    root: Node,
}

#[derive(Debug)]
struct Origin {
    text: String,
    file: Option<(Arc<Source>, Span)>,
}

impl Origin {
    fn place(&self, error: Diagnostic, span: Span) -> Diagnostic {
        let Some((source, string)) = &self.file else {
            return error.at(&Source::new("expression", &self.text), span);
        };
        // A string with escapes does not hold the text as it is, and is marked as a whole.
        let written = source.text().get(string.clone()).and_then(|raw| raw.find(&self.text));
        let within = written.map(|at| string.start + at + span.start..string.start + at + span.end);
        error.at(source, within.unwrap_or(string.clone()))
    }
}

impl Expr {
    /// Parses text that is in no file. Errors quote the text.
    #[cfg(any(test, fuzzing))]
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Self::from_origin(Origin { text: text.into(), file: None })
    }

    /// Parses `text`, the content of the string (quotes and all) at `span` of `source`.
    pub fn parse_in(text: &str, source: &Arc<Source>, span: Span) -> Result<Self, Diagnostic> {
        Self::from_origin(Origin { text: text.into(), file: Some((Arc::clone(source), span)) })
    }

    fn from_origin(origin: Origin) -> Result<Self, Diagnostic> {
        let root =
            parser::parse(&origin.text).map_err(|(error, span)| origin.place(error, span))?;
        Ok(Self(Arc::new(Parsed { origin, root })))
    }

    /// A number that a file gave without quotes.
    pub fn constant(value: Value) -> Self {
        let text = value.to_string();
        let root = Node { kind: Kind::Constant(value), operands: vec![], span: 0..text.len() };
        Self(Arc::new(Parsed { origin: Origin { text, file: None }, root }))
    }

    pub fn text(&self) -> &str {
        &self.0.origin.text
    }

    fn root(&self) -> &Node {
        &self.0.root
    }

    /// Every use of a name, in order; `i` is among them.
    pub fn names(&self) -> Vec<Name<'_>> {
        let mut names = Vec::new();
        self.root().walk(&mut |node| {
            if let Kind::Name(name, role) = &node.kind {
                let span = node.span.start..node.span.start + name.len();
                names.push(Name { name, role: *role, span });
            }
        });
        names
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&str> {
        match &self.root().kind {
            Kind::Name(name, Role::Value) => Some(name),
            _ => None,
        }
    }

    /// Whether it calls `rand`, `randint` or `perm`.
    pub fn is_random(&self) -> bool {
        self.root().any(|kind| matches!(kind, Kind::Random(..)))
    }

    /// Each `buffer[index]` with an index that changes from one element to the next.
    pub fn gathered(&self) -> Vec<Name<'_>> {
        let varies = |kind: &Kind| match kind {
            Kind::Name(name, Role::Value) => name == "i",
            kind => matches!(kind, Kind::Random(..)),
        };
        let mut names = Vec::new();
        self.root().walk(&mut |node| {
            if let Kind::Name(name, Role::Element) = &node.kind
                && node.any(varies)
            {
                names.push(Name { name, role: Role::Element, span: node.span.clone() });
            }
        });
        names
    }

    /// Points `error` at `span` of this expression's text, unless it has a place already.
    pub fn place(&self, error: Diagnostic, span: Span) -> Diagnostic {
        match (&self.root().kind, &self.0.origin.file) {
            // Only the caller knows where a bare number was written.
            (Kind::Constant(_), None) => error,
            _ => self.0.origin.place(error, span),
        }
    }

    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, Diagnostic> {
        Evaluator { expr: self, scope, index: 0 }.value(self.root())
    }

    /// Fixes every name but `i`. Random numbers depend only on `seed`, `buffer` and `i`.
    pub fn bind(&self, scope: &dyn Scope, seed: u64, buffer: &str) -> Formula<'static> {
        Formula::bind(self, scope, seed, buffer)
    }
}
