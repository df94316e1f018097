//! A TOML tree in which every key and value knows its place, so that any error can show its line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::Section;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::expr::{Expr, NoNames, Scope, Value};

/// Where a key or value was written.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    /// What paths written here are relative to.
    pub folder: Arc<Path>,
    pub span: Span,
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.locate(Diagnostic::new(message))
    }

    /// Points `error` here, unless it has a place already.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.source, self.span.clone())
    }

    /// A path that was written here. One written on Windows serves on other systems too.
    pub fn path(&self, written: &str) -> PathBuf {
        let path = self.folder.join(written);
        if written.contains('\\') && !path.exists() {
            return self.folder.join(written.replace('\\', "/"));
        }
        path
    }

    pub fn with_span(&self, span: Span) -> Self {
        Self { span, ..self.clone() }
    }
}

/// A key, or a string value.
#[derive(Clone, Debug)]
pub struct Text {
    pub text: String,
    pub place: Place,
}

impl Text {
    /// The names that stand in braces.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let inner = self.text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        inner.filter(|name| !name.is_empty() && name.chars().all(is_name_character))
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(Value),
    Flag(bool),
    Text(String),
    List(Vec<Node>),
    Table(Vec<(Text, Node)>),
}

impl Node {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if matches!(extension.to_str(), Some("cu" | "ptx" | "j2")) {
            let message = format!("`{}` holds kernels, but a scenario is needed", path.display());
            return Err(Diagnostic::new(message).help(
                "name it as the `file` of a [[step]] in a .toml file; `warpsim examples DIR` writes some",
            ));
        }
        let source = Source::read(path)?;
        let folder = path.parent().unwrap_or(Path::new("")).into();
        let file = Place { source, folder, span: 0..0 };
        let table = DeTable::parse(file.source.text()).map_err(|error| {
            let place = file.with_span(error.span().unwrap_or_default());
            let line = file.source.line_span(file.source.line_of(place.span.start));
            let remedy = syntax_remedy(error.message(), &file.source.text()[line]);
            place.error(format!("this is not valid TOML: {}", error.message())).help(remedy)
        })?;
        Ok(Self { kind: convert_table(table.get_ref(), &file)?, place: file })
    }

    fn convert(value: &Spanned<DeValue<'_>>, file: &Place) -> Result<Self, Diagnostic> {
        let place = file.with_span(value.span());
        let too_large = || place.error("this number is too large");
        let kind = match value.get_ref() {
            DeValue::String(text) => Kind::Text(text.to_string()),
            DeValue::Boolean(flag) => Kind::Flag(*flag),
            DeValue::Integer(digits) => {
                let integer = i128::from_str_radix(digits.as_str(), digits.radix());
                Kind::Number(Value::Int(integer.map_err(|_| too_large())?))
            }
            DeValue::Float(digits) => {
                Kind::Number(Value::Real(digits.as_str().parse().map_err(|_| too_large())?))
            }
            DeValue::Array(items) => {
                let items = items.iter().map(|item| Self::convert(item, file));
                Kind::List(items.collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => convert_table(table, file)?,
            DeValue::Datetime(_) => {
                return Err(place.error("no key takes a date").help("put it in quotes"));
            }
        };
        Ok(Self { kind, place })
    }

    /// The error for a value that is not `wanted`.
    pub fn expected(&self, wanted: &str) -> Diagnostic {
        let found = match &self.kind {
            Kind::Number(_) => "a number",
            Kind::Flag(_) => "a boolean",
            Kind::Text(_) => "text",
            Kind::List(_) => "a list",
            Kind::Table(_) => "a table",
        };
        self.place.error(format!("expected {wanted}, found {found}"))
    }

    pub fn text(&self) -> Result<Text, Diagnostic> {
        match &self.kind {
            Kind::Text(text) => Ok(Text { text: text.clone(), place: self.place.clone() }),
            _ => Err(self.expected("text in quotes")),
        }
    }

    /// One string, or a list of them.
    pub fn texts(&self) -> Result<Vec<Text>, Diagnostic> {
        self.items().iter().map(Self::text).collect()
    }

    /// The index in `choices` of this text, in any letter case.
    pub fn choice(&self, choices: &[&str]) -> Result<usize, Diagnostic> {
        let given = self.text()?.text;
        choices.iter().position(|choice| choice.eq_ignore_ascii_case(&given)).ok_or_else(|| {
            self.place.error(format!("`{given}` is not allowed here")).suggest(&given, choices)
        })
    }

    pub fn flag(&self) -> Result<bool, Diagnostic> {
        match &self.kind {
            Kind::Flag(flag) => Ok(*flag),
            Kind::Text(text) if text.eq_ignore_ascii_case("true") => Ok(true),
            Kind::Text(text) if text.eq_ignore_ascii_case("false") => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn formula(&self) -> Result<Formula, Diagnostic> {
        let expr = match &self.kind {
            Kind::Number(value) => Expr::constant(value.clone()),
            Kind::Text(text) => Expr::parse_in(text, &self.place.source, self.place.span.clone())?,
            _ => return Err(self.expected("a number or an expression in quotes")),
        };
        let is_real = matches!(self.kind, Kind::Number(Value::Real(_)));
        Ok(Formula { expr, place: self.place.clone(), is_real })
    }

    /// One formula, or a list of them.
    pub fn formulas(&self) -> Result<Vec<Formula>, Diagnostic> {
        self.items().iter().map(Self::formula).collect()
    }

    /// The items of a list; anything else stands for a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self) -> Result<&[(Text, Self)], Diagnostic> {
        match &self.kind {
            Kind::Table(entries) => Ok(entries),
            _ => Err(self.expected("a table")),
        }
    }

    /// The value under `key`, if this is a table that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Kind::Table(entries) = &self.kind else { return None };
        entries.iter().find(|(name, _)| name.text == key).map(|(_, node)| node)
    }

    /// The entries of the table under `key`; none if there is no such key.
    pub fn entries_of(&self, key: &str) -> Result<&[(Text, Self)], Diagnostic> {
        self.get(key).map_or(Ok(&[]), Self::entries)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.get(key).map(read).transpose()
    }

    /// The flag under `key`; off if there is no such key.
    pub fn is_on(&self, key: &str) -> Result<bool, Diagnostic> {
        self.get(key).map_or(Ok(false), Self::flag)
    }

    /// The value under `key`; the error for its absence says what the key is for.
    pub fn required(&self, key: &str, section: &Section) -> Result<&Self, Diagnostic> {
        self.get(key).ok_or_else(|| {
            let error = self.place.error(format!("{} needs `{key}`", section.noun));
            match section.fields.iter().find(|field| field.name == key) {
                Some(field) => error.help(format!("`{key}`: {}", field.meaning)),
                None => error,
            }
        })
    }

    /// Refuses anything but a table whose keys are all in `section`.
    pub fn check_keys(&self, section: &Section) -> Result<(), Diagnostic> {
        let known = || section.fields.iter().map(|field| field.name);
        let unknown = self.entries()?.iter().filter(|(key, _)| known().all(|k| k != key.text));
        let errors = unknown.take(10).map(|(Text { text, place }, _)| {
            place.error(format!("unknown key `{text}` in {}", section.noun)).suggest(text, known())
        });
        Diagnostic::all(errors).map_or(Ok(()), Err)
    }

    /// The values under `keys`, in a form that comments and layout do not change. Later builds
    /// compare stored digests of it, so it must not change either.
    pub fn canonical(&self, keys: &[&str]) -> String {
        let mut out = String::new();
        for (key, node) in keys.iter().filter_map(|key| Some((key, self.get(key)?))) {
            out += key;
            node.write_canonical(&mut out);
        }
        out
    }

    fn write_canonical(&self, out: &mut String) {
        match &self.kind {
            Kind::Number(Value::Real(real)) => *out += &format!("r{:x};", real.to_bits()),
            Kind::Number(whole) => *out += &format!("{whole};"),
            Kind::Flag(flag) => *out += &flag.to_string(),
            Kind::Text(text) => *out += &format!("{}'{text}", text.len()),
            Kind::List(items) => {
                out.push('[');
                items.iter().for_each(|item| item.write_canonical(out));
                out.push(']');
            }
            Kind::Table(entries) => {
                out.push('{');
                for (key, node) in entries {
                    *out += &format!("{}={}", key.text.len(), key.text);
                    node.write_canonical(out);
                }
                out.push('}');
            }
        }
    }
}

fn convert_table(table: &DeTable<'_>, file: &Place) -> Result<Kind, Diagnostic> {
    let entries = table.iter().map(|(key, value)| {
        let key = Text { text: key.get_ref().to_string(), place: file.with_span(key.span()) };
        Ok((key, Node::convert(value, file)?))
    });
    Ok(Kind::Table(entries.collect::<Result<_, Diagnostic>>()?))
}

fn syntax_remedy(message: &str, line: &str) -> &'static str {
    if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "replace the no-break space on this line with a plain one"
    } else if line.starts_with("```") {
        "remove the Markdown fences around the scenario"
    } else if line.starts_with("gpu.") {
        "put a GPU key in quotes, under [set] or [sweep]: \"gpu.sms\" = 4"
    } else if message.contains("escape") {
        "write paths with forward slashes, or in single quotes"
    } else if message.contains("duplicate") {
        "give each key once; several steps or plots take double brackets: [[step]]"
    } else {
        "a line is `key = value`, with text and expressions in quotes: len = \"2 * n\""
    }
}

/// A number or an expression, with its place.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    pub place: Place,
    is_real: bool,
}

impl Formula {
    /// Whether a number in it is written with a point, as `2.0` is.
    pub fn has_real_literal(&self) -> bool {
        let mut words = self.expr.text().split(|c: char| !is_name_character(c));
        self.is_real || words.any(|w| w.contains('.') && w.parse::<f64>().is_ok())
    }

    pub fn is_constant(&self) -> bool {
        self.expr.names().is_empty() && !self.expr.is_random()
    }

    /// The value of an expression that has no names.
    pub fn constant(&self) -> Result<Value, Diagnostic> {
        self.expr.evaluate(&NoNames)
    }

    /// Evaluates to a whole number from 0 up.
    pub fn count(&self, scope: &dyn Scope) -> Result<u64, Diagnostic> {
        count(&self.expr.evaluate(scope)?).map_err(|error| self.place.locate(error))
    }
}

/// [`Formula::count`] of a key that may be left out.
pub fn optional_count(
    formula: &Option<Formula>,
    scope: &dyn Scope,
) -> Result<Option<u64>, Diagnostic> {
    formula.as_ref().map(|formula| formula.count(scope)).transpose()
}

pub fn count(value: &Value) -> Result<u64, Diagnostic> {
    match value.integer().map(u64::try_from) {
        Some(Ok(count)) => Ok(count),
        Some(Err(_)) => Err(Diagnostic::new(format!("expected 0 to 2^64 - 1, found {value}"))),
        None => Err(Diagnostic::new(format!("expected a whole number, found {value}"))
            .help("round it with `ceil_div(a, b)`, `a // b` or `floor(x)`")),
    }
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}
