//! Source files, and errors that show the line at fault and what to do about it.

mod source;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub use source::{MAX_TEXT_BYTES, Source, unreadable, unwritable};

/// A range of bytes in a [`Source`].
pub type Span = Range<usize>;

/// Why an input was refused. `Display` shows the lines at fault and the remedy.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    place: Option<(Arc<Source>, Span)>,
    help: Option<String>,
    more: Vec<Diagnostic>,
}

impl Diagnostic {
    /// An error with no place yet. The message starts in lower case and has no full stop.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), place: None, help: None, more: vec![] }))
    }

    /// Points at `span` of `source`, unless the error already has a place.
    #[must_use]
    pub(crate) fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        self.0.place.get_or_insert_with(|| (Arc::clone(source), source.clamp(span)));
        self
    }

    /// Puts the circumstances before the message.
    #[must_use]
    pub(crate) fn context(mut self, circumstances: &str) -> Self {
        self.0.message = format!("{circumstances}: {}", self.0.message);
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, remedy: impl Into<String>) -> Self {
        self.0.help = Some(remedy.into());
        self
    }

    /// Adds a line to what [`Self::help`] says.
    #[must_use]
    pub(crate) fn more_help(mut self, remedy: &str) -> Self {
        let earlier = self.0.help.take().map(|help| help + "\n").unwrap_or_default();
        self.help(earlier + remedy)
    }

    /// Suggests the name in `known` that is closest to `given`, or else lists a few.
    #[must_use]
    pub(crate) fn suggest<S: AsRef<str>>(
        self,
        given: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<S> = known.into_iter().collect();
        let mut names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        if let Some(name) = closest(given, &names) {
            return self.help(format!("did you mean `{name}`?"));
        }
        if names.is_empty() {
            return self;
        }
        let rest = if names.len() > MOST_LISTED { ", ..." } else { "" };
        names.truncate(MOST_LISTED);
        self.help(format!("expected one of: {}{rest}", names.join(", ")))
    }

    /// Several errors as one that shows them all; `None` when there are none.
    pub(crate) fn all(errors: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut errors = errors.into_iter();
        let mut first = errors.next()?;
        first.0.more.extend(errors);
        Some(first)
    }

    /// The errors that [`Self::all`] joined.
    pub(crate) fn each(mut self) -> Vec<Self> {
        let more = std::mem::take(&mut self.0.more);
        std::iter::once(self).chain(more.into_iter().flat_map(Self::each)).collect()
    }

    /// What is wrong, without the place or the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The first error on one line, with its place and remedy. It names the file but not its
    /// folder, so results do not depend on where a study is kept.
    pub fn one_line(&self) -> String {
        let mut line = String::new();
        if let Some((source, span)) = &self.0.place {
            line = format!("{}:{}: ", source.file_name(), source.line_of(span.start));
        }
        line += &self.0.message;
        if let Some(help) = &self.0.help {
            line = format!("{line}; {help}");
        }
        line
    }

    /// The whole report, as an error or a warning, with ANSI colours if `styled`.
    pub(crate) fn render(&self, severity: Severity, styled: bool) -> String {
        let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(inert(&self.0.message)));
        if let Some((source, span)) = &self.0.place {
            // Only the lines at fault, so that many errors in a large file are quick to show.
            let text = source.text();
            let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[span.end..].find('\n').map_or(text.len(), |rest| span.end + rest);
            let line = source.line_of(start) as usize;
            // A question mark for each byte keeps the span in place.
            let shown = text[start..end].split_inclusive(is_command).map(|piece| {
                let plain = piece.trim_end_matches(is_command);
                plain.to_owned() + &"?".repeat(piece.len() - plain.len())
            });
            let snippet = Snippet::source(shown.collect::<String>());
            let snippet = snippet.line_start(line).path(inert(source.name()));
            let marked = AnnotationKind::Primary.span(span.start - start..span.end - start);
            group = group.element(snippet.annotation(marked));
        }
        if let Some(help) = &self.0.help {
            group = group.element(Level::HELP.message(inert(help)));
        }
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        let mut text = renderer.render(&[group]);
        for other in &self.0.more {
            text += &format!("\n{}", other.render(severity, styled));
        }
        text
    }
}

/// Whether a [`Diagnostic`] stops the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Severity::Error, false))
    }
}

impl std::error::Error for Diagnostic {}

/// Users' text with nothing in it that a terminal would obey.
pub fn inert(text: &str) -> String {
    text.replace(is_command, "?")
}

fn is_command(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

/// The name that `given` is most likely a misspelling of.
pub fn closest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    const LONGEST_NAME: usize = 200;
    if given.len() > LONGEST_NAME {
        return None;
    }
    let given = given.to_lowercase();
    let likeness =
        |name: &str| strsim::normalized_damerau_levenshtein(&given, &name.to_lowercase());
    let best = known.iter().rev().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    if likeness(best) >= 0.6 {
        return Some(best);
    }
    known.iter().copied().find(|name| given.len() >= 3 && name.to_lowercase().contains(&given))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_its_line_and_the_nearest_name() {
        let source = Source::new("study/a.toml", "title = 'x'\ngird = 4\n");
        let error =
            Diagnostic::new("unknown key").at(&source, 12..16).suggest("gird", ["block", "grid"]);
        assert_eq!(error.one_line(), "a.toml:2: unknown key; did you mean `grid`?");
        assert!(error.to_string().contains("2 | gird = 4"));
    }

    #[test]
    fn a_span_outside_the_text_or_inside_a_character_still_renders() {
        let source = Source::new("a", "é");
        for span in [1..2, 5..9, 0..1] {
            assert!(Diagnostic::new("bad").at(&source, span).to_string().contains("bad"));
        }
    }
}
