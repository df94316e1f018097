//! PTX's tokens.

use logos::{FilterResult, Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\n\x0b\x0c]+")]
pub enum Token {
    #[regex(r"[a-zA-Z_$][a-zA-Z0-9_$]*|%[a-zA-Z0-9_$]+")]
    Name,
    /// A directive, modifier or selector.
    #[regex(r"\.[a-zA-Z0-9_]+(::[a-zA-Z0-9_]+)*|\.[0-9]+[eE][+-][0-9]+")]
    Dotted,
    #[regex(r"[0-9][0-9a-zA-Z]*|[0-9]+\.[0-9]*([eE][+-]?[0-9]+)?|[0-9]+[eE][+-][0-9]+")]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,
    #[regex(r"[-+*/%&|^~!<>=?:;,@(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Sign,
    #[token("//", skip_line)]
    #[token("@@DWARF", skip_line)]
    // What the C preprocessor leaves behind.
    #[regex(r"#(line)? +[0-9]", skip_line)]
    #[token("/*", skip_comment)]
    Unreadable,
    End,
}

fn skip_line(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    FilterResult::Skip
}

fn skip_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let rest = lexer.remainder();
    let end = rest.find("*/");
    lexer.bump(end.map_or(rest.len(), |end| end + 2));
    if end.is_some() { FilterResult::Skip } else { FilterResult::Emit(()) }
}
