//! What stands outside functions: directives, variables and functions' headers.

use std::sync::Arc;

use super::cursor::{Cursor, Parsed};
use super::token::Token;
use super::{DebugString, Declaration, Directive, File, Function, MAX_NESTING};
use crate::diagnostic::Source;

pub(super) const SPACES: [&str; 7] =
    [".reg", ".param", ".local", ".shared", ".global", ".const", ".tex"];

const DIRECTIVES: [&str; 17] = [
    ".version",
    ".target",
    ".address_size",
    ".file",
    ".section",
    ".pragma",
    ".alias",
    ".entry",
    ".func",
    ".visible",
    ".extern",
    ".weak",
    ".common",
    ".global",
    ".const",
    ".shared",
    ".loc",
];

pub fn parse(source: &Arc<Source>) -> Parsed<File<'_>> {
    let mut cursor = Cursor::new(source);
    let mut file = File::default();
    while cursor.token != Token::End {
        cursor.item(&mut file)?;
    }
    Ok(file)
}

impl<'a> Cursor<'a> {
    pub(super) fn item(&mut self, file: &mut File<'a>) -> Parsed<()> {
        let external = self.linkage();
        if SPACES.contains(&self.text) {
            file.variables.extend(self.declarations(external)?);
            return Ok(());
        }
        if !DIRECTIVES.contains(&self.text) && self.text != ";" {
            let error = self.expected("a directive such as `.entry`");
            return Err(match self.token {
                Token::Dotted => error.suggest(self.text, DIRECTIVES),
                Token::Name => error.help("this should be PTX, as `nvcc -ptx` writes it"),
                _ => error,
            });
        }
        let span = self.span();
        match self.advance() {
            ".version" if self.token != Token::Number => return Err(self.expected("a version")),
            ".version" => _ = self.advance(),
            ".target" => file.debug |= self.separated(Self::name)?.contains(&"debug"),
            ".address_size" if self.whole()? != 64 => {
                return Err(self
                    .error("only 64-bit addresses are supported", self.since(span.start))
                    .help("compile with `-m64`"));
            }
            ".file" => file.files.push(self.file_name()?),
            ".loc" => _ = self.location()?,
            ".section" if self.text == ".debug_str" => self.debug_strings(file)?,
            ".section" => self.skip_past("}")?,
            ".pragma" => file.keep_rolled |= self.pragma()?,
            ".alias" => {
                let alias = self.name()?;
                self.expect(",")?;
                file.aliases.push((alias, self.name()?));
            }
            kind @ (".entry" | ".func") => {
                let mut function = self.header(kind == ".entry")?;
                if self.text == "{" {
                    function.body = self.body(file)?;
                } else if !self.eat(";") && self.token != Token::Dotted {
                    return Err(self.expected("`{` or `;`"));
                }
                file.functions.push(function);
            }
            _ => {}
        }
        Ok(())
    }

    fn debug_strings(&mut self, file: &mut File<'a>) -> Parsed<()> {
        while self.token != Token::End && self.text != "}" {
            let start = self.span().start;
            let text = self.advance();
            if self.eat(":") {
                file.debug_strings.push(DebugString { label: text, start, bytes: Vec::new() });
            } else if let Some(string) = file.debug_strings.last_mut() {
                string.bytes.extend(text.parse::<u8>());
            }
        }
        self.expect("}")
    }

    /// Skips `.visible` and its kin, and says whether one was `.extern`.
    pub(super) fn linkage(&mut self) -> bool {
        let mut external = false;
        while matches!(self.text, ".visible" | ".extern" | ".weak" | ".common") {
            external |= self.advance() == ".extern";
        }
        external
    }

    fn quoted(&mut self) -> Parsed<&'a str> {
        if self.token != Token::Text {
            return Err(self.expected("text in quotes"));
        }
        let text = self.advance();
        Ok(&text[1..text.len() - 1])
    }

    /// `1 "name"`, or `1 "folder" "name"`, perhaps with a time stamp and a size.
    pub(super) fn file_name(&mut self) -> Parsed<(u32, String)> {
        let number = self.whole()? as u32;
        let mut path = self.quoted()?.to_owned();
        if self.token == Token::Text {
            path = format!("{path}/{}", self.quoted()?);
        }
        while self.eat(",") {
            self.whole()?;
        }
        Ok((number, path.replace("\\\\", "\\")))
    }

    /// Whether it says `nounroll`. Other pragmas are hints to ptxas.
    pub(super) fn pragma(&mut self) -> Parsed<bool> {
        let pragmas = self.separated(Self::quoted)?;
        self.expect(";")?;
        Ok(pragmas.contains(&"nounroll"))
    }

    /// Skips the name or number of a source language, which only tools read.
    fn language(&mut self) -> Parsed<()> {
        if self.token == Token::Number { self.whole().map(drop) } else { self.quoted().map(drop) }
    }

    /// Skips an `.attribute(...)`, if there is one, and says whether it has `.managed`.
    fn attribute(&mut self) -> Parsed<Option<bool>> {
        if !self.eat(".attribute") {
            return Ok(None);
        }
        self.expect("(")?;
        let are_managed = self.list(")", |cursor| {
            let is_managed = cursor.text == ".managed";
            cursor.dotted();
            if cursor.eat("(") {
                cursor.skip_past(")")?;
            }
            Ok(is_managed)
        })?;
        Ok(Some(are_managed.contains(&true)))
    }

    /// From a function's results to its last directive.
    pub(super) fn header(&mut self, is_kernel: bool) -> Parsed<Function<'a>> {
        self.attribute()?;
        let mut function = Function { is_kernel, results: self.parameters()?, ..<_>::default() };
        function.span = self.span();
        function.name = self.name()?;
        function.parameters = self.parameters()?;
        loop {
            if self.eat(".pragma") {
                function.keep_rolled |= self.pragma()?;
                continue;
            }
            if self.eat(".language") {
                self.separated(Self::language)?;
                continue;
            }
            if self.token != Token::Dotted || DIRECTIVES.contains(&self.text) {
                return Ok(function);
            }
            let span = self.span();
            let name = &self.advance()[1..];
            let has_numbers = self.token == Token::Number;
            let numbers = if has_numbers { self.separated(Self::whole)? } else { Vec::new() };
            function.directives.push(Directive { name, span, numbers });
        }
    }

    fn parameters(&mut self) -> Parsed<Vec<Declaration<'a>>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |cursor| {
            let shared_part = cursor.qualifiers()?;
            cursor.declarator(shared_part)
        })
    }

    /// A statement that declares one or more names.
    pub(super) fn declarations(&mut self, external: bool) -> Parsed<Vec<Declaration<'a>>> {
        let shared_part = Declaration { external, ..self.qualifiers()? };
        let declarations = self.separated(|cursor| {
            let mut declaration = cursor.declarator(shared_part.clone())?;
            declaration.initial = cursor.eat("=").then(|| cursor.recovering(Self::value));
            Ok(declaration)
        })?;
        self.expect(";")?;
        Ok(declarations)
    }

    /// The space, alignment and type.
    fn qualifiers(&mut self) -> Parsed<Declaration<'a>> {
        if !SPACES.contains(&self.text) {
            return Err(self.expected("a state space such as `.param`"));
        }
        let mut declaration =
            Declaration { space: &self.advance()[1..], lanes: 1, ..Declaration::default() };
        // What follows `.ptr` describes the memory pointed to, and is only a hint.
        let mut pointee = false;
        while self.token == Token::Dotted {
            if let Some(managed) = self.attribute()? {
                declaration.managed |= managed;
                continue;
            }
            match self.text {
                ".align" => {
                    self.advance();
                    let align = self.whole()?;
                    declaration.align = if pointee { declaration.align } else { Some(align) };
                    continue;
                }
                ".ptr" => pointee = true,
                ".v2" => declaration.lanes = 2,
                ".v4" => declaration.lanes = 4,
                ".v8" => declaration.lanes = 8,
                ty if declaration.ty.is_empty() => declaration.ty = &ty[1..],
                _ if pointee => {}
                _ => return Err(self.expected("a name")),
            }
            self.advance();
        }
        if declaration.ty.is_empty() { Err(self.expected("a type")) } else { Ok(declaration) }
    }

    /// The name, with its count or its sizes.
    fn declarator(&mut self, mut declaration: Declaration<'a>) -> Parsed<Declaration<'a>> {
        declaration.span = self.span();
        declaration.name = self.name()?;
        if self.eat("<") {
            declaration.count = Some(self.whole()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            if declaration.dimensions.len() == MAX_NESTING {
                return Err(self.too_deep());
            }
            let size = if self.text == "]" { None } else { Some(self.whole_value()?) };
            declaration.dimensions.push(size);
            self.expect("]")?;
        }
        Ok(declaration)
    }
}
