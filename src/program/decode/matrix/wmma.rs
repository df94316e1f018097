//! `wmma`. Its fragments have the layouts of `mma`, as they do from sm_80 on.

use super::fragments::{Fragment, Matrix, Memory};
use super::{A_LAYOUTS, B_LAYOUTS, element, op, product, register_type, results, shape, sources};
use crate::arith::dot::Element::{self, *};
use crate::arith::{AluKind, Type};
use crate::program::decode::Decoded;
use crate::program::decode::address::Named;
use crate::program::decode::decoder::Decoder;
use crate::program::decode::memory::pointer;
use crate::program::{Form, MatrixOp, Op, Operand, Pointer, Space};

const FACTORS: [Element; 6] = [F16, Bf16, Tf32, F64, S8, U8];
const SUMS: [Element; 4] = [F16, F32, F64, S32];
/// An f16 fragment of A or B always names this many registers, and repeats itself to fill them.
const F16_REGISTERS: usize = 8;

fn shapes(element: Element) -> impl Iterator<Item = [usize; 3]> {
    const SHAPES: [[usize; 3]; 5] =
        [[16, 16, 16], [32, 8, 16], [8, 32, 16], [16, 16, 8], [8, 8, 4]];
    let allowed = match element {
        F32 => 0..4,
        Tf32 => 3..4,
        F64 => 4..5,
        _ => 0..3,
    };
    SHAPES[allowed].iter().copied()
}

pub fn wmma(d: &mut Decoder) -> Decoded<()> {
    match d.require(&["load", "store", "mma"].map(|form| (form, form)))? {
        "load" => load(d),
        "store" => store(d),
        _ => multiply(d),
    }
}

fn multiply(d: &mut Decoder) -> Decoded<()> {
    // They must be those of the loads, which have put the elements in their places.
    d.require(&A_LAYOUTS)?;
    d.require(&B_LAYOUTS)?;
    let sum = element(d, &SUMS)?;
    let second = match sum {
        F16 => element(d, &[F16, F32])?,
        F32 => element(d, &[F16, F32, Bf16, Tf32])?,
        F64 => element(d, &[F64])?,
        _ => element(d, &[S8, U8])?,
    };
    let (factor, c) = match second {
        F16 | F32 => (F16, second),
        _ => (element(d, &[second])?, element(d, &[sum])?),
    };
    let shape = shape(d, shapes(factor))?;
    let multiply = product(d, shape, Form::Warp, [sum, factor, factor, c])?;
    let results = results(d, sum, multiply.sum_registers(sum))?;
    let mut operands = Vec::new();
    for count in multiply.factor_sources() {
        let named = if factor == F16 { F16_REGISTERS } else { count };
        operands.extend(&sources(d, factor, named)?[..count]);
    }
    operands.extend(sources(d, c, multiply.sum_registers(c))?);
    d.emit(op(MatrixOp::Multiply(multiply)), &results, &operands)
}

/// Takes the modifiers of a load or a store.
fn fragment(d: &mut Decoder, matrix: Matrix) -> Decoded<(Fragment, Named)> {
    let element = element(d, if matrix == Matrix::Sums { &SUMS } else { &FACTORS })?;
    let shape = shape(d, shapes(element))?;
    let major = d.require(if matrix == Matrix::B { &B_LAYOUTS } else { &A_LAYOUTS })?;
    let spaces =
        [("global", Space::Global), ("shared", Space::Shared), ("shared::cta", Space::Shared)];
    let named = Named::Space(d.choose(&spaces).unwrap_or(Space::Generic));
    Ok((Fragment { matrix, shape, element, major }, named))
}

/// Reads the stride, if there is one.
fn memory(d: &mut Decoder, fragment: Fragment, (at, base): (Pointer, Operand)) -> Decoded<Memory> {
    let stride = match d.operands_left() {
        0 => Operand::Imm(fragment.dense_stride() as u64),
        _ => d.source(Type::U32)?,
    };
    Ok(Memory { at, base, stride })
}

fn load(d: &mut Decoder) -> Decoded<()> {
    let matrix = d.require(&[("a", Matrix::A), ("b", Matrix::B), ("c", Matrix::Sums)])?;
    let (fragment, named) = fragment(d, matrix)?;
    let count = fragment.registers();
    let repeats = fragment.element == F16 && matrix != Matrix::Sums;
    let results = results(d, fragment.element, if repeats { F16_REGISTERS } else { count })?;
    let place = pointer(d, named)?;
    let memory = memory(d, fragment, place)?;
    fragment.load(d.body, memory, &results[..count]);
    let copy = Op::alu(AluKind::Mov, register_type(fragment.element));
    for (&result, &original) in results[count..].iter().zip(results[..count].iter().cycle()) {
        d.body.emit(copy.clone(), &[result], &[Operand::Reg(original)]);
    }
    Ok(())
}

fn store(d: &mut Decoder) -> Decoded<()> {
    d.require_word("d")?;
    let (fragment, named) = fragment(d, Matrix::Sums)?;
    let place = pointer(d, named)?;
    let values = sources(d, fragment.element, fragment.registers())?;
    let memory = memory(d, fragment, place)?;
    fragment.store(d.body, memory, &values);
    Ok(())
}
