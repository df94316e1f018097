//! `mov`, and conversions between address spaces.

use super::decoder::Decoder;
use super::operands::{Fit, Operands};
use super::types::{self, WORDS};
use super::{Decoded, refuse, special};
use crate::arith::AluKind;
use crate::arith::Type::{self, *};
use crate::program::address::*;
use crate::program::{ClusterOp, Op, Operand, Reg};
use crate::ptx::Value;

/// The window of each state space; `None` for the global one.
const WINDOWS: [(&str, Option<u64>); 8] = [
    ("global", None),
    ("shared", Some(SHARED_WINDOW)),
    ("local", Some(LOCAL_WINDOW)),
    ("const", Some(CONST_WINDOW)),
    ("param", Some(PARAM_WINDOW)),
    ("shared::cta", Some(SHARED_WINDOW)),
    ("shared::cluster", Some(SHARED_WINDOW)),
    ("param::entry", Some(PARAM_WINDOW)),
];

pub fn copy(d: &mut Decoder) -> Decoded<()> {
    if d.take("b128") {
        return copy_128(d);
    }
    let lanes = d.choose(&[("v2", 2), ("v4", 4)]);
    let ty = d.ty(&[WORDS, &[Pred]])?;
    if let Some(lanes) = lanes {
        let results = d.operand(|body, value| body.results(value, lanes, ty, Fit::Exact))?;
        let sources = d.operand(|body, value| match value.name() {
            // A special register such as `%tid` is read a lane at a time.
            Some(name) if lanes == 4 && special::named(name, Some("x")).is_some() => {
                let lane = |lane| Value::Name { name, selector: Some(lane), offset: 0 };
                body.sources(
                    &Value::Vector(["x", "y", "z", "w"].map(lane).into()),
                    4,
                    ty,
                    Fit::Exact,
                )
            }
            _ => body.sources(value, lanes, ty, Fit::Exact),
        })?;
        return copy_all(d, ty, &results, sources);
    }
    if let Some((count, part)) = parts(d, 0, ty.bits())? {
        let results = d.operand(|body, value| body.results(value, count, part, Fit::Exact))?;
        let source = d.source(ty)?;
        return d.emit(Op::alu(AluKind::Unpack(count), ty), &results, &[source]);
    }
    let result = d.operand(|body, value| body.results(value, 1, ty, Fit::Exact))?;
    if let Some((count, part)) = parts(d, 0, ty.bits())? {
        let sources = d.operand(|body, value| body.sources(value, count, part, Fit::Exact))?;
        return d.emit(Op::alu(AluKind::Pack(count), ty), &result, &sources);
    }
    let (op, sources) = d.operand(|body, value| match *value {
        Value::Name { name, offset, .. } if offset != 0 || body.held(name).is_none() => {
            body.moved(value, ty)
        }
        _ => Ok((Op::alu(AluKind::Mov, ty), vec![body.source(value, ty, Fit::Exact)?])),
    })?;
    d.emit(op, &result, &sources)
}

/// If an operand is a vector that makes up `bits`: how many parts it has, and their type.
fn parts(d: &mut Decoder, ahead: usize, bits: u32) -> Decoded<Option<(u8, Type)>> {
    let count = d.peek(ahead).map_or(1, |value| d.body.length(value));
    match (count, types::untyped(bits / count.max(1) as u32)) {
        (1, _) => Ok(None),
        (2 | 4, Some(part)) => Ok(Some((count as u8, part))),
        _ => refuse(format!("{count} parts do not make {bits} bits"), "use 2 or 4 equal parts"),
    }
}

/// Copies as if all at once: a source that an earlier copy would overwrite is saved first.
fn copy_all(d: &mut Decoder, ty: Type, results: &[Reg], mut sources: Operands) -> Decoded<()> {
    for (lane, source) in sources.iter_mut().enumerate() {
        if source.reg().is_some_and(|reg| results[..lane].contains(&reg)) {
            *source = d.body.computed(Op::alu(AluKind::Mov, ty), ty, &[*source]);
        }
    }
    (results.iter().zip(sources))
        .try_for_each(|(&result, source)| d.emit(Op::alu(AluKind::Mov, ty), &[result], &[source]))
}

/// A 128-bit register is two of 64 bits, and either side may be four of 32.
fn copy_128(d: &mut Decoder) -> Decoded<()> {
    let (to_count, to) = parts(d, 0, 128)?.unwrap_or((2, B64));
    let (from_count, from) = parts(d, 1, 128)?.unwrap_or((2, B64));
    let results = d.operand(|body, value| body.results(value, to_count, to, Fit::Exact))?;
    let sources = d.operand(|body, value| body.sources(value, from_count, from, Fit::Exact))?;
    if to == from {
        return copy_all(d, to, &results, sources);
    }
    let op = Op::alu(if to == B64 { AluKind::Pack(2) } else { AluKind::Unpack(2) }, B64);
    (results.chunks(results.len() / 2).zip(sources.chunks(sources.len() / 2)))
        .try_for_each(|(results, sources)| d.emit(op.clone(), results, sources))
}

pub fn convert_address(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.take("to") { AluKind::Sub } else { AluKind::Add };
    let window = d.require(&WINDOWS)?;
    let ty = d.ty(&[&[U64]])?;
    let result = d.result(ty)?;
    let source = d.source(ty)?;
    match window {
        Some(start) => d.emit(Op::alu(kind, ty), &[result], &[source, Operand::Imm(start)]),
        None => d.emit(Op::alu(AluKind::Mov, ty), &[result], &[source]),
    }
}

pub fn test_space(d: &mut Decoder) -> Decoded<()> {
    if d.body.symbols.maps_shared_addresses && d.skip(&["shared", "shared::cta"]) {
        return d.finish(Op::Cluster(ClusterOp::IsOwnShared.into()), Pred, &[U64]);
    }
    let (start, bytes) = match d.require(&WINDOWS)? {
        Some(start) => (start, WINDOW_BYTES),
        None => (GLOBAL_START, GLOBAL_START.wrapping_neg()),
    };
    let result = d.result(Pred)?;
    let sources = [d.source(U64)?, Operand::Imm(start), Operand::Imm(bytes)];
    d.emit(Op::alu(AluKind::InRange, U64), &[result], &sources)
}
