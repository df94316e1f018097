//! Instructions whose result is a predicate. Negations, constants and logic all fold into one truth
//! table, so a few routines serve for every form.

use super::routine::{Body, Routine, compiled_for, routine};
use super::rows::{Constants, Operands, Single, look_up, predicate, set_predicate};
use crate::arith::{self, AluOp, Compare, Logic, Type};
use crate::exec::registers::{Input, Place, Registers};
use crate::program::RegFile;

/// The truth table of `function` of a, b and c.
fn table_of(function: impl Fn([bool; 3]) -> bool) -> u8 {
    (0..8).map(|row| u8::from(function([row & 4 != 0, row & 2 != 0, row & 1 != 0])) << row).sum()
}

/// The predicate that `input` reads; for a constant, `any`, which the table will ignore.
fn index_of(input: Input, any: u32) -> Option<u32> {
    match input {
        Input::Reg(Place::Pred(index)) | Input::Not(index) => Some(index),
        Input::Value(_) => Some(any),
        Input::Reg(_) => None,
    }
}

/// The value of `input` when its predicate holds `stored`.
fn value_of(input: Input, stored: bool) -> bool {
    match input {
        Input::Reg(_) => stored,
        Input::Not(_) => !stored,
        Input::Value(value) => value & 1 == 1,
    }
}

struct LookUp;

impl Body for LookUp {
    #[inline(always)]
    fn run(operands: &Operands, registers: &mut Registers, _: &Constants, group: usize, mask: u32) {
        let source = |place: usize| predicate(registers, operands.sources[place], group);
        let lanes = look_up(operands.table, source(0), source(1), source(2));
        set_predicate(registers, operands.result, group, mask, lanes);
    }
}

/// Any function of up to three predicates.
pub fn bind_logic(op: &AluOp, result: u32, inputs: &[Input]) -> Option<(Routine, Operands)> {
    let input = |place: usize| inputs.get(place).copied().unwrap_or(Input::Value(0));
    let index = |place| index_of(input(place), result);
    let sources = [index(0)?, index(1)?, index(2)?, 0];
    let table = table_of(|stored| {
        let value = |place: usize| value_of(input(place), stored[place]).into();
        arith::evaluate(op, [value(0), value(1), value(2), 0])[0] == 1
    });
    let routine =
        Routine { compiled_for: compiled_for::<LookUp>, result: RegFile::Pred, sources: &[] };
    Some((routine, Operands { result, sources, table }))
}

/// A `setp` with one result: its routine, its operands so far, and the two inputs to compare.
pub fn bind_comparison(
    op: &AluOp,
    compare: Compare,
    logic: Option<Logic>,
    result: u32,
    inputs: &[Input],
) -> Option<(Routine, Operands, Vec<Input>)> {
    let (basic, swapped, negated) = reduce(compare, op.ty.is_float());
    let other = inputs.get(2).copied().unwrap_or(Input::Value(0));
    let table = table_of(|[_, outcome, stored]| {
        let outcome = outcome != negated;
        logic.map_or(outcome, |logic| logic.apply(outcome, value_of(other, stored)))
    });
    let operands = Operands { result, sources: [0, 0, index_of(other, result)?, 0], table };
    let &[a, b, ..] = inputs else { return None };
    Some((comparison(op, basic)?, operands, if swapped { vec![b, a] } else { vec![a, b] }))
}

/// A comparison that has a routine, and whether to swap its sources and negate its outcome.
fn reduce(compare: Compare, is_float: bool) -> (Compare, bool, bool) {
    use Compare::*;
    match compare {
        Ne if !is_float => (Eq, false, true),
        Le if !is_float => (Lt, true, true),
        Ge if !is_float => (Lt, false, true),
        Eq | Ne | Lt | Le | Nan => (compare, false, false),
        Gt => (Lt, true, false),
        Ge => (Le, true, false),
        Equ => (Ne, false, true),
        Neu => (Eq, false, true),
        Ltu => (Le, true, true),
        Leu => (Lt, true, true),
        Gtu => (Le, false, true),
        Geu => (Lt, false, true),
        Num => (Nan, false, true),
    }
}

fn comparison(op: &AluOp, compare: Compare) -> Option<Routine> {
    macro_rules! floats {
        ($float:ty) => {
            match compare {
                Compare::Eq => routine!(|a: $float, b: $float| -> bool { a == b }),
                Compare::Lt => routine!(|a: $float, b: $float| -> bool { a < b }),
                Compare::Le => routine!(|a: $float, b: $float| -> bool { a <= b }),
                Compare::Ne => routine!(|a: $float, b: $float| -> bool { (a < b) | (a > b) }),
                _ => routine!(|a: $float, b: $float| -> bool { a.is_nan() | b.is_nan() }),
            }
        };
    }
    macro_rules! integers {
        ($unsigned:ty, $signed:ty) => {
            match (compare, op.ty.is_signed()) {
                (Compare::Eq, _) => routine!(|a: $unsigned, b: $unsigned| -> bool { a == b }),
                (Compare::Lt, false) => routine!(|a: $unsigned, b: $unsigned| -> bool { a < b }),
                (Compare::Lt, true) => routine!(|a: $signed, b: $signed| -> bool { a < b }),
                _ => return None,
            }
        };
    }
    Some(match op.ty {
        Type::F32 if op.flags.ftz => floats!(Single<true>),
        Type::F32 => floats!(Single<false>),
        Type::F64 if !op.flags.ftz => floats!(f64),
        Type::B16 | Type::U16 | Type::S16 => integers!(u16, i16),
        Type::B32 | Type::U32 | Type::S32 => integers!(u32, i32),
        Type::B64 | Type::U64 | Type::S64 => integers!(u64, i64),
        _ => return None,
    })
}
