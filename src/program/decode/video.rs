//! The scalar and SIMD video instructions.

use super::decoder::Decoder;
use super::operands::Fit;
use super::{Decoded, compare, refuse};
use crate::arith::Type::{S32, U32};
use crate::arith::VideoOperation::{self, *};
use crate::arith::{AluKind, AluOp, Parts, Term, Video};
use crate::program::{Op, Operand};
use crate::ptx::Value;

const FOLDS: [(&str, VideoOperation); 3] = [("add", Add), ("min", Min), ("max", Max)];

pub fn video(d: &mut Decoder) -> Decoded<()> {
    let stem = d.opcode.trim_end_matches(['2', '4']);
    let lanes: u8 = d.opcode[stem.len()..].parse().unwrap_or(1);
    let mut operation = operation(d, stem)?;
    let (sets, multiplies) = (stem == "vset", stem == "vmad");
    let signed = !sets && d.ty(&[&[U32, S32]])? == S32;
    let a_signed = d.ty(&[&[U32, S32]])? == S32;
    let b_signed =
        d.ty(&[if matches!(operation, Shift { .. }) { &[U32] } else { &[U32, S32] }])? == S32;
    let fold = d.choose(
        &FOLDS[..if multiplies {
            0
        } else if lanes == 1 {
            3
        } else {
            1
        }],
    );
    let saturates = d.take_if(!sets && (lanes == 1 || fold.is_none()), "sat");

    let (result, selector) = d.operand(|body, value| {
        let (register, selector) = split(value);
        Ok((body.result(&register, U32, Fit::Exact)?, selector))
    })?;
    let (bits, mask) = destination(selector, lanes, fold.is_some() || multiplies)?;
    let (a, a_parts, a_negated) = source(d, lanes, 0, a_signed, multiplies)?;
    let (b, b_parts, b_negated) = source(d, lanes, 1, b_signed, multiplies)?;
    let has_c = lanes > 1 || multiplies || fold.is_some() || selector.is_some();
    let (c, c_negated) = match has_c {
        true => d.operand(|body, value| {
            let (value, negated) = sign(value, multiplies);
            Ok((body.source(value, U32, Fit::Exact)?, negated))
        })?,
        false => (Operand::Imm(0), false),
    };

    let mut video = Video { operation, sources: [a_parts, b_parts], bits, signed, mask, fold };
    if let MultiplyAdd { term, .. } = &mut operation {
        *term = match (*term, a_negated != b_negated, c_negated) {
            (term, false, false) => term,
            (Term::Plain, true, false) => Term::NegatedProduct,
            (Term::Plain, false, true) => Term::NegatedAddend,
            _ => return refuse("too many of `-a * b`, `-c` and `.po`", "use only one of them"),
        };
        video.signed = a_signed || b_signed || a_negated != b_negated || c_negated;
        video.operation = operation;
    }
    let mut op = AluOp::new(AluKind::Video(video), U32);
    op.flags.sat = saturates;
    d.emit(Op::Alu(op), &[result], &[a, b, c])
}

fn operation(d: &mut Decoder, stem: &str) -> Decoded<VideoOperation> {
    Ok(match stem {
        "vadd" => Add,
        "vsub" => Sub,
        "vavrg" => Average,
        "vabsdiff" => AbsDiff,
        "vmin" => Min,
        "vmax" => Max,
        "vset" => Set(d.require(&compare::COMPARES[compare::ORDERED])?),
        "vmad" => MultiplyAdd {
            term: if d.take("po") { Term::PlusOne } else { Term::Plain },
            shift: d.choose(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0),
        },
        _ => Shift { left: stem == "vshl", clamp: d.require(&super::bits::CLAMPS)? },
    })
}

fn split<'a>(value: &Value<'a>) -> (Value<'a>, Option<&'a str>) {
    match *value {
        Value::Name { name, selector, offset } => {
            (Value::Name { name, selector: None, offset }, selector)
        }
        _ => (value.clone(), None),
    }
}

fn sign<'v, 'a>(value: &'v Value<'a>, may_negate: bool) -> (&'v Value<'a>, bool) {
    match value {
        Value::Negated(inner) if may_negate => (inner, true),
        _ => (value, false),
    }
}

/// For `.b3210` or `.h1`: the size of a part, and the digits from the last. Each must be below
/// the number of parts in `words` words.
fn selected(selector: &str, lanes: u8, words: u8) -> Decoded<(u8, Vec<u8>)> {
    let bits = match (selector.as_bytes().first(), lanes) {
        (Some(b'b'), 1 | 4) => 8,
        (Some(b'h'), 1 | 2) => 16,
        _ => return bad_selector(selector),
    };
    let digits: Vec<u8> = selector.bytes().skip(1).rev().map(|d| d.wrapping_sub(b'0')).collect();
    let fits = digits.iter().all(|&digit| digit < words * 32 / bits);
    if fits && (1..=lanes.into()).contains(&digits.len()) {
        Ok((bits, digits))
    } else {
        bad_selector(selector)
    }
}

fn bad_selector<T>(selector: &str) -> Decoded<T> {
    refuse(format!("`.{selector}` cannot be selected here"), "the PTX manual lists the selectors")
}

/// The size of a part of the result, and the mask of those computed.
fn destination(selector: Option<&str>, lanes: u8, has_secondary: bool) -> Decoded<(u8, u8)> {
    let Some(selector) = selector else { return Ok((32 / lanes, (1 << lanes) - 1)) };
    if lanes == 1 && has_secondary {
        return bad_selector(selector);
    }
    let (bits, digits) = selected(selector, lanes, 1)?;
    Ok((bits, digits.iter().fold(0, |mask, digit| mask | 1 << digit)))
}

/// Reads a (`word` 0) or b, and says whether it is negated.
fn source(
    d: &mut Decoder,
    lanes: u8,
    word: u8,
    signed: bool,
    may_negate: bool,
) -> Decoded<(Operand, Parts, bool)> {
    d.operand(|body, value| {
        let (value, negated) = sign(value, may_negate);
        let (register, selector) = split(value);
        let (bits, digits) = match selector {
            Some(selector) => selected(selector, lanes, lanes.min(2))?,
            None if lanes == 1 => (32, vec![0]),
            None => (32 / lanes, (word * lanes..).take(lanes.into()).collect()),
        };
        if digits.len() != usize::from(lanes) {
            return bad_selector(selector.unwrap_or_default());
        }
        // A scalar selector counts within its own word, a SIMD one within both.
        let first = if lanes == 1 { word * 32 / bits } else { 0 };
        let indices = std::array::from_fn(|part| first + digits[part % digits.len()]);
        Ok((body.source(&register, U32, Fit::Exact)?, Parts { bits, signed, indices }, negated))
    })
}
