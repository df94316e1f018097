//! A function's statements.

use super::cursor::{Cursor, Parsed};
use super::file::SPACES;
use super::token::Token;
use super::{File, Function, Instruction, MAX_NESTING, Position, Statement, Value};
use crate::diagnostic::Span;

/// The most labels in a `.branchtargets` list.
const MAX_TARGETS: u64 = 4096;

impl<'a> Cursor<'a> {
    pub(super) fn body(&mut self, file: &mut File<'a>) -> Parsed<Vec<Statement<'a>>> {
        let mut body = Vec::new();
        let mut depth = 0;
        loop {
            match self.text {
                "{" if depth == MAX_NESTING => return Err(self.too_deep()),
                "{" => {
                    depth += 1;
                    body.push(Statement::Open);
                }
                "}" => {
                    depth -= 1;
                    body.push(Statement::Close(self.span()));
                }
                ";" => {}
                _ if self.token == Token::End || self.text.starts_with("/*") => {
                    return Err(self.expected("`}`"));
                }
                _ => {
                    if let Err(error) = self.recovering(|cursor| cursor.statement(&mut body, file))
                    {
                        body.push(Statement::Unreadable(error));
                    }
                    continue;
                }
            }
            self.advance();
            if depth == 0 {
                return Ok(body);
            }
        }
    }

    fn statement(&mut self, body: &mut Vec<Statement<'a>>, file: &mut File<'a>) -> Parsed<()> {
        if self.token != Token::Dotted {
            body.push(self.label_or_instruction()?);
            return Ok(());
        }
        let external = self.linkage();
        if SPACES.contains(&self.text) {
            let declarations = self.declarations(external)?;
            body.extend(declarations.into_iter().map(Box::new).map(Statement::Declare));
        } else if self.eat(".loc") {
            body.push(self.location()?);
        } else if self.eat(".file") {
            file.files.push(self.file_name()?);
        } else if self.eat(".pragma") {
            body.extend(self.pragma()?.then_some(Statement::KeepRolled));
        } else {
            return Err(self
                .expected("an instruction or a declaration")
                .suggest(self.text, SPACES));
        }
        Ok(())
    }

    pub(super) fn location(&mut self) -> Parsed<Statement<'a>> {
        let at = self.position()?;
        let mut inlined_at = None;
        let mut function = None;
        while self.eat(",") {
            if self.eat("inlined_at") {
                inlined_at = Some(self.position()?);
                continue;
            }
            self.expect("function_name")?;
            let label = self.advance();
            function = Some((label, if self.eat("+") { self.whole()? } else { 0 }));
        }
        Ok(Statement::Location { at, inlined_at, function })
    }

    fn position(&mut self) -> Parsed<Position> {
        Ok([self.whole()?, self.whole()?, self.whole()?])
    }

    fn label_or_instruction(&mut self) -> Parsed<Statement<'a>> {
        let guard = if self.eat("@") { Some(self.guard()?) } else { None };
        if self.token != Token::Name {
            return Err(self.expected("an instruction"));
        }
        let span = self.span();
        let opcode = self.advance();
        if guard.is_none() && self.eat(":") {
            return self.labelled(opcode, span);
        }
        let modifiers = std::iter::from_fn(|| self.dotted()).collect();
        let span = self.since(span.start);
        let operands = self.recovering(|cursor| cursor.operands(opcode == "call"));
        Ok(Statement::Instruction(Instruction { guard, opcode, modifiers, span, operands }))
    }

    fn guard(&mut self) -> Parsed<Value<'a>> {
        let negated = self.eat("!");
        let predicate = Value::Name { name: self.name()?, selector: None, offset: 0 };
        Ok(if negated { Value::Not(Box::new(predicate)) } else { predicate })
    }

    fn operands(&mut self, has_lists: bool) -> Parsed<Vec<(Value<'a>, Span)>> {
        self.list(";", |cursor| {
            let start = cursor.span().start;
            let value = if has_lists && cursor.eat("(") {
                Value::List(cursor.list(")", Self::value)?)
            } else {
                cursor.value()?
            };
            Ok((value, cursor.since(start)))
        })
    }

    fn labelled(&mut self, name: &'a str, span: Span) -> Parsed<Statement<'a>> {
        if self.eat(".callprototype") {
            let prototype = Function { name, ..self.header(false)? };
            self.expect(";")?;
            return Ok(Statement::Prototype(Box::new(prototype)));
        }
        if !self.eat(".branchtargets") && !self.eat(".calltargets") {
            return Ok(Statement::Label(name, span));
        }
        let mut targets = Vec::new();
        self.list(";", |cursor| {
            let target = cursor.name()?;
            let count = if cursor.eat("<") { Some(cursor.whole()?) } else { None };
            if count.unwrap_or(1) > MAX_TARGETS - targets.len() as u64 {
                let message = format!("this list has more than the limit of {MAX_TARGETS} targets");
                return Err(cursor.error(message, span.clone()).help("split it"));
            }
            let Some(count) = count else {
                targets.push(target.to_owned());
                return Ok(());
            };
            targets.extend((0..count).map(|index| format!("{target}{index}")));
            cursor.expect(">")
        })?;
        Ok(Statement::Targets(name, targets))
    }
}
