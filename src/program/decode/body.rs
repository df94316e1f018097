//! Decodes one function, statement by statement.

use std::borrow::Cow;
use std::collections::HashMap;

use super::blocks::Listing;
use super::header::parameter_layout;
use super::lines::fill_missing_lines;
use super::operands::Held;
use super::routine::Definition;
use super::scope::{Binding, Scopes};
use super::symbols::{Home, Symbol, Symbols, defined_twice, function_address, names_of};
use super::types::Layout;
use super::{Decoded, decoder, refuse};
use crate::arith::Type;
use crate::diagnostic::{Diagnostic, Span};
use crate::program::{Entry, Guard, Inst, Op, Operand, Origin, Reg, RegFile, Slot, plain_name};
use crate::ptx::{Declaration, Position, Statement};

/// A function's errors are listed up to this many.
const MAX_ERRORS: usize = 5000;

pub struct Body<'s, 'a> {
    pub symbols: &'s mut Symbols<'a>,
    pub definition: Definition,
    pub scopes: Scopes<'a>,
    pub listing: Listing,
    /// The size of a kernel's parameters.
    pub parameter_bytes: u32,
    /// The results that are declared as registers.
    pub result_registers: Vec<(Held, Slot)>,
    /// The guard and origin of whatever is emitted next.
    pub guard: Option<Guard>,
    origin: Origin,
    /// The line that each `.loc` so far is charged to.
    charged_to: HashMap<Position, (u32, u32)>,
    carry: Option<Reg>,
}

/// Decodes `symbols.functions[index]`, and describes it if it is a kernel.
pub fn define(
    symbols: &mut Symbols,
    index: usize,
    keep_rolled: bool,
) -> (Definition, Option<Entry>) {
    let written = symbols.functions[index];
    let mut definition = Definition { is_kernel: written.is_kernel, ..Definition::default() };
    if written.body.is_empty() {
        return (definition, None);
    }
    let mut body = Body {
        scopes: Scopes::new(&written.body, &mut definition.function),
        origin: Origin { ptx_line: symbols.source.line_of(written.span.start), source: None },
        symbols,
        definition,
        listing: Listing::default(),
        parameter_bytes: 0,
        result_registers: Vec::new(),
        guard: None,
        charged_to: HashMap::new(),
        carry: None,
    };
    let entry = written.is_kernel.then(|| body.kernel_header(written));
    if !written.is_kernel {
        body.function_header(written);
    }
    for statement in &written.body {
        if body.definition.errors.len() == MAX_ERRORS {
            let message = format!("the rest of `{}` is not checked", plain_name(written.name));
            body.record(refuse(message, format!("fix these {MAX_ERRORS} lines")), &written.span);
            break;
        }
        body.statement(statement);
    }
    if body.listing.falls_off_end() {
        body.leave_function();
    }
    let Body { mut definition, scopes, listing, .. } = body;
    let signature = &mut definition.function.signature;
    signature.name = written.name.to_owned();
    signature.address = function_address(index);
    signature.frame_align = scopes.frame.align.max(1);
    signature.frame_bytes = scopes.frame.bytes.next_multiple_of(signature.frame_align);
    listing.into_blocks(&mut definition.function, keep_rolled || written.keep_rolled);
    if definition.errors.is_empty() {
        fill_missing_lines(&mut definition.function);
    }
    (definition, entry)
}

impl<'a> Body<'_, 'a> {
    fn statement(&mut self, statement: &'a Statement<'a>) {
        match statement {
            Statement::Open => self.scopes.enter(),
            Statement::Close(span) => {
                self.origin.ptx_line = self.symbols.source.line_of(span.start);
                self.scopes.leave();
            }
            Statement::Declare(declaration) => {
                let outcome = self.declare(declaration);
                self.record(outcome, &declaration.span);
            }
            Statement::Label(name, span) => {
                if let Some(Binding::Label(label)) = self.scopes.find(name)
                    && self.listing.labels.insert(label, self.listing.insts.len()).is_some()
                {
                    self.record(Err(defined_twice(name)), span);
                }
            }
            Statement::Instruction(instruction) => {
                self.origin.ptx_line = self.symbols.source.line_of(instruction.span.start);
                let outcome = decoder::decode(self, instruction).map_err(|error| {
                    match self.origin.source_place(self.symbols.files) {
                        Some(place) => error.context(&place),
                        None => error,
                    }
                });
                self.record(outcome, &instruction.span);
                self.guard = None;
            }
            Statement::Location { at, inlined_at, .. } => self.locate(*at, *inlined_at),
            Statement::KeepRolled => _ = self.listing.keep_rolled.insert(self.listing.insts.len()),
            Statement::Targets(..) | Statement::Prototype(_) => {}
            Statement::Unreadable(error) => self.definition.errors.push(error.clone()),
        }
    }

    pub fn record(&mut self, outcome: Decoded<()>, span: &Span) {
        let error = outcome.err().map(|error| error.at(self.symbols.source, span.clone()));
        self.definition.errors.extend(error);
    }

    /// Code inlined from another file is charged to the line that called it, in the user's own.
    fn locate(&mut self, at: Position, inlined_at: Option<Position>) {
        let line_of = |[file, line, _]: Position| (file as u32, line as u32);
        let own = line_of(at);
        let caller = inlined_at.map(|site| *self.charged_to.get(&site).unwrap_or(&line_of(site)));
        let charged = caller.filter(|caller| caller.0 != own.0 || own.1 == 0).unwrap_or(own);
        self.charged_to.insert(at, charged);
        self.origin.source = Some(charged).filter(|&(_, line)| line != 0);
    }

    fn declare(&mut self, declaration: &Declaration<'a>) -> Decoded<()> {
        if declaration.space == "reg" {
            return self.scopes.add_registers(declaration);
        }
        names_of(declaration)?.into_iter().try_for_each(|name| self.add_variable(name, declaration))
    }

    fn add_variable(&mut self, name: Cow<'a, str>, declaration: &Declaration) -> Decoded<()> {
        match declaration.space {
            "local" | "param" if declaration.initial.is_some() => {
                refuse(format!("`{name}` cannot have an initial value"), "store it with `st`")
            }
            "local" => {
                let layout = Layout::of(declaration, 0)?;
                let slot = self.scopes.frame.keep(layout)?;
                self.definition.locals.push((name.to_string(), slot));
                self.bind_variable(name, Home::Local(slot), layout)
            }
            "param" => {
                let layout = parameter_layout(declaration)?;
                let nested = self.scopes.is_nested();
                let frame = &mut self.scopes.frame;
                let slot = if nested { frame.lend(layout) } else { frame.keep(layout) }?;
                self.bind_variable(name, Home::Frame(slot), layout)
            }
            _ if declaration.external && self.symbols.names.contains_key(&*name) => Ok(()),
            _ => {
                let symbol = self.symbols.add_inner(&name, declaration)?;
                // As in ptxas, it takes room even if nothing uses it.
                if let Symbol::Variable { home: Home::Shared(index), .. } = symbol {
                    self.definition.shared.insert(index);
                }
                self.scopes.bind(name, Binding::Symbol(symbol))
            }
        }
    }

    pub fn lookup(&self, name: &str) -> Option<Binding<'a>> {
        self.scopes
            .find(name)
            .or_else(|| self.symbols.names.get(name).cloned().map(Binding::Symbol))
    }

    pub fn find(&self, name: &str) -> Decoded<Binding<'a>> {
        match self.lookup(name) {
            Some(Binding::Symbol(Symbol::Unusable(error))) => Err(error),
            Some(binding) => Ok(binding),
            None => Err(self.undeclared(name)),
        }
    }

    fn undeclared(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::new(format!("`{name}` is not declared"));
        let error = error.help("declare it, or raise the count in its `.reg`");
        // A search of every name for each of thousands of errors would take too long.
        if self.definition.errors.len() > 8 {
            return error;
        }
        let mut names: Vec<&str> = self.symbols.names.keys().map(|name| &**name).collect();
        names.sort_unstable();
        names.extend(self.scopes.names());
        names.extend(super::special::COMMON_NAMES);
        match crate::diagnostic::closest(name, &names).filter(|nearest| *nearest != name) {
            Some(nearest) => error.help(format!("did you mean `{nearest}`?")),
            None => error,
        }
    }

    pub fn emit(&mut self, op: Op, results: &[Reg], sources: &[Operand]) {
        let inst = Inst::new(op, results, sources, self.origin);
        self.listing.insts.push(Inst { guard: self.guard, ..inst });
    }

    pub fn temporary(&mut self, ty: Type) -> Reg {
        self.definition.function.new_register(RegFile::of(ty))
    }

    /// Emits `op` with a new register as its result.
    pub fn computed(&mut self, op: Op, ty: Type, sources: &[Operand]) -> Operand {
        let result = self.temporary(ty);
        self.emit(op, &[result], sources);
        Operand::Reg(result)
    }

    /// The carry flag.
    pub fn carry(&mut self) -> Reg {
        let carry = self.carry.unwrap_or_else(|| self.temporary(Type::Pred));
        *self.carry.insert(carry)
    }
}
