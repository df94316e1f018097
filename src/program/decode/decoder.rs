//! One instruction, as its modifiers and then its operands are used up. Any left are errors.

use smallvec::SmallVec;

use super::body::Body;
use super::operands::{Fit, Operands, Registers};
use super::{Decoded, opcodes, refuse};
use crate::arith::{AluOp, Rounding, Type};
use crate::diagnostic::{Diagnostic, Span};
use crate::program::{Guard, Op, Operand, Reg};
use crate::ptx::{Instruction, Value};

pub struct Decoder<'d, 's, 'a> {
    pub body: &'d mut Body<'s, 'a>,
    pub opcode: &'a str,
    written: &'a Instruction<'a>,
    modifiers: SmallVec<[&'a str; 4]>,
    operands: &'a [(Value<'a>, Span)],
}

pub const ROUNDINGS: [(&str, Rounding); 4] = [
    ("rn", Rounding::NearestEven),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

pub fn decode<'a>(body: &mut Body<'_, 'a>, written: &'a Instruction<'a>) -> Decoded<()> {
    let family = opcodes::family(written)?;
    let operands = written.operands.as_ref().map_err(Clone::clone)?;
    if let Some(guard) = &written.guard {
        let guard = body.source(guard, Type::Pred, Fit::Exact)?;
        let negated = matches!(guard, Operand::Not(_));
        let Some(pred) = guard.reg() else {
            return refuse("a guard is a predicate register", "`mov` it to one");
        };
        body.guard = Some(Guard { pred, negated });
    }
    let modifiers = SmallVec::from_slice(&written.modifiers);
    let mut decoder = Decoder { body, opcode: written.opcode, written, modifiers, operands };
    family(&mut decoder)?;
    decoder.no_more_modifiers()?;
    match decoder.operands.first() {
        None => Ok(()),
        Some((_, span)) => {
            Err(decoder.miscounted("many").at(decoder.body.symbols.source, span.clone()))
        }
    }
}

impl<'a> Decoder<'_, '_, 'a> {
    fn name(&self) -> &str {
        &self.body.symbols.source.text()[self.written.span.clone()]
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.choose(&[(modifier, ())]).is_some()
    }

    /// Takes `modifier` if it is `allowed`; otherwise it is left to be refused.
    pub fn take_if(&mut self, allowed: bool, modifier: &str) -> bool {
        allowed && self.take(modifier)
    }

    /// Takes one of `hints`, which change no value and are not modelled.
    pub fn skip(&mut self, hints: &[&str]) -> bool {
        hints.iter().any(|hint| self.take(hint))
    }

    /// Takes the first modifier that is one of `choices`.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_first(|modifier| choices.iter().find(|c| c.0 == modifier).map(|c| c.1))
    }

    fn take_first<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut meanings = self.modifiers.iter().enumerate();
        let (at, value) = meanings.find_map(|(at, modifier)| Some((at, meaning(modifier)?)))?;
        self.modifiers.remove(at);
        Some(value)
    }

    pub fn require<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choose(choices).ok_or_else(|| self.lacks(choices.iter().map(|choice| choice.0)))
    }

    pub fn require_word(&mut self, modifier: &str) -> Decoded<()> {
        self.require(&[(modifier, ())])
    }

    pub fn lacks<'n>(&self, choices: impl Iterator<Item = &'n str>) -> Diagnostic {
        let choices: Vec<String> = choices.map(|choice| format!("`.{choice}`")).collect();
        let which = if choices.len() == 1 { "" } else { "one of " };
        Diagnostic::new(format!("`{}` is not supported in this form", self.name()))
            .help(format!("it needs {which}{}", choices.join(", ")))
    }

    /// The next type, which stays to be taken.
    pub fn peek_type(&self) -> Option<Type> {
        self.modifiers.iter().find_map(|modifier| Type::named(modifier))
    }

    /// Takes the next type, which must be in one of the `allowed` groups.
    pub fn ty(&mut self, allowed: &[&[Type]]) -> Decoded<Type> {
        let mut allowed = allowed.iter().copied().flatten();
        let all = allowed.clone();
        let ty = self.take_first(Type::named).filter(|ty| allowed.any(|other| other == ty));
        ty.ok_or_else(|| self.lacks(all.map(|ty| ty.ptx_name())))
    }

    fn no_more_modifiers(&self) -> Decoded<()> {
        let Some(modifier) = self.modifiers.first() else { return Ok(()) };
        refuse(
            format!("`.{modifier}` is not supported in `{}`", self.name()),
            "check its spelling, and that it goes with this type and the other modifiers",
        )
    }

    fn miscounted(&self, how: &str) -> Diagnostic {
        Diagnostic::new(format!("too {how} operands for `{}`", self.name()))
            .help("the PTX manual gives each instruction's operands")
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    /// The operand that comes `ahead` places after the next.
    pub fn peek(&self, ahead: usize) -> Option<&'a Value<'a>> {
        self.operands.get(ahead).map(|operand| &operand.0)
    }

    /// Reads the next operand with `read`, whose errors will point at it.
    pub fn operand<T>(
        &mut self,
        read: impl FnOnce(&mut Body<'_, 'a>, &'a Value<'a>) -> Decoded<T>,
    ) -> Decoded<T> {
        self.no_more_modifiers()?;
        let ((value, span), rest) =
            self.operands.split_first().ok_or_else(|| self.miscounted("few"))?;
        self.operands = rest;
        read(self.body, value).map_err(|error| error.at(self.body.symbols.source, span.clone()))
    }

    pub fn result(&mut self, ty: Type) -> Decoded<Reg> {
        self.operand(|body, value| body.result(value, ty, Fit::Exact))
    }

    /// `d` or `d|p`.
    pub fn result_and_predicate(&mut self, ty: Type) -> Decoded<Registers> {
        self.operand(|body, value| match value {
            Value::Pair(pair) => (pair.iter().zip([ty, Type::Pred]))
                .map(|(value, ty)| body.result(value, ty, Fit::Exact))
                .collect(),
            _ => Ok([body.result(value, ty, Fit::Exact)?].into_iter().collect()),
        })
    }

    pub fn source(&mut self, ty: Type) -> Decoded<Operand> {
        self.operand(|body, value| body.source(value, ty, Fit::Exact))
    }

    pub fn sources(&mut self, types: &[Type]) -> Decoded<Operands> {
        types.iter().map(|&ty| self.source(ty)).collect()
    }

    /// An operand that must be a whole constant, up to `most`.
    pub fn constant(&mut self, most: u64) -> Decoded<u64> {
        self.operand(|_, value| match value.whole() {
            Some(number) if number <= most => Ok(number),
            _ => refuse("this must be a constant", format!("give a number from 0 to {most}")),
        })
    }

    /// Reads one result and the sources, and emits `op`.
    pub fn finish(&mut self, op: Op, result: Type, sources: &[Type]) -> Decoded<()> {
        let result = self.result(result)?;
        let sources = self.sources(sources)?;
        self.emit(op, &[result], &sources)
    }

    /// As `finish`, where the result and all `count` sources have the instruction's type.
    pub fn finish_uniform(&mut self, op: AluOp, count: usize) -> Decoded<()> {
        self.finish(Op::Alu(op), op.ty, &[op.ty; 3][..count])
    }

    /// Emits `op`. It cannot fail, and is typed to end a family's function.
    pub fn emit(&mut self, op: Op, results: &[Reg], sources: &[Operand]) -> Decoded<()> {
        self.body.emit(op, results, sources);
        Ok(())
    }
}
