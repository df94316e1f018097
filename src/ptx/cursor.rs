//! A place in the tokens, with one token of look-ahead.

use std::sync::Arc;

use logos::{Lexer, Logos};

use super::token::Token;
use super::{MAX_NESTING, Number};
use crate::diagnostic::{Diagnostic, Source, Span};

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone)]
pub struct Cursor<'a> {
    source: &'a Arc<Source>,
    lexer: Lexer<'a, Token>,
    pub token: Token,
    pub text: &'a str,
    previous_end: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let lexer = Token::lexer(source.text());
        let mut cursor =
            Self { source, lexer, token: Token::End, text: "", previous_end: 0, depth: 0 };
        cursor.advance();
        cursor
    }

    /// Moves on, and gives the text that it passed.
    pub fn advance(&mut self) -> &'a str {
        self.previous_end = self.lexer.span().end;
        self.token = self.lexer.next().map_or(Token::End, |next| next.unwrap_or(Token::Unreadable));
        std::mem::replace(&mut self.text, self.lexer.slice())
    }

    pub fn span(&self) -> Span {
        self.lexer.span()
    }

    /// From `start` to the end of the last token passed.
    pub fn since(&self, start: usize) -> Span {
        start..self.previous_end
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        if self.token == Token::Name { Ok(self.advance()) } else { Err(self.expected("a name")) }
    }

    /// Takes a directive or modifier, without its dot.
    pub fn dotted(&mut self) -> Option<&'a str> {
        (self.token == Token::Dotted).then(|| &self.advance()[1..])
    }

    /// Takes a literal whole number.
    pub fn whole(&mut self) -> Parsed<u64> {
        let Some(Number::Whole { bits, .. }) = Number::parse(self.text) else {
            return Err(self.expected("a whole number"));
        };
        self.advance();
        Ok(bits)
    }

    /// Takes one or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    /// Takes any number of items, and then `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let items = if self.text == close { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Runs `statement`; if it fails, goes on from the end of the statement.
    pub fn recovering<T>(&mut self, statement: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let start = self.clone();
        statement(self).inspect_err(|_| {
            *self = start;
            self.skip_statement();
        })
    }

    /// Stops at the next `;`, or at the `}` that closes the scope.
    fn skip_statement(&mut self) {
        let mut open = 0usize;
        while self.token != Token::End && self.text != ";" && (open > 0 || self.text != "}") {
            match self.advance() {
                "{" => open += 1,
                "}" => open -= 1,
                _ => {}
            }
        }
    }

    /// Skips everything up to and including `close`.
    pub fn skip_past(&mut self, close: &str) -> Parsed<()> {
        while self.token != Token::End && self.text != close {
            self.advance();
        }
        self.expect(close)
    }

    pub fn error(&self, message: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span)
    }

    pub fn too_deep(&self) -> Diagnostic {
        self.error(format!("this nests deeper than the limit of {MAX_NESTING}"), self.span())
            .help("flatten it")
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let Span { start, end } = self.span();
        if self.token == Token::End {
            let last = self.previous_end.saturating_sub(1)..self.previous_end;
            return self
                .error(format!("expected {what}, but the file ends"), last)
                .help("check that the file is complete");
        }
        if self.text.starts_with("/*") {
            return self.error("this comment never ends", start..start + 2).help("add `*/`");
        }
        let found: String = self.text.chars().take(40).collect();
        let error = self.error(format!("expected {what}, found `{found}`"), start..end);
        match self.text {
            "#" => error.help("run the C preprocessor first, or name CUDA source `.cu`"),
            _ if !self.text.is_ascii() => {
                let code = found.chars().next().map_or(0, u32::from);
                error.help(format!("PTX is plain ASCII; replace the character U+{code:04X}"))
            }
            _ => error,
        }
    }
}
