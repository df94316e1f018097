//! `atom` and `red`.

use super::decoder::Decoder;
use super::memory::{self, ATOMIC_SPACES, SCOPES, VECTORS};
use super::operands::{Fit, Operands, Registers};
use super::types::HALVES;
use super::{Decoded, refuse};
use crate::arith::AtomicKind::{self, *};
use crate::arith::Type::{self, *};
use crate::program::{Access, Caching, Op, Scope, Space};

#[rustfmt::skip]
const KINDS: [(&str, AtomicKind); 10] = [
    ("add", Add), ("min", Min), ("max", Max), ("inc", Inc), ("dec", Dec), ("and", And), ("or", Or),
    ("xor", Xor), ("exch", Exch), ("cas", Cas),
];

/// Those that need no result.
pub const REDUCTIONS: &[(&str, AtomicKind)] = KINDS.split_at(8).0;
/// Whether each releases, and whether it acquires. The last two are for `atom` only.
const ORDERS: [(&str, [bool; 2]); 4] = [
    ("relaxed", [false, false]),
    ("release", [true, false]),
    ("acquire", [false, true]),
    ("acq_rel", [true, true]),
];

pub fn atomic(d: &mut Decoder) -> Decoded<()> {
    let returns = d.opcode == "atom";
    let named = memory::space(d, ATOMIC_SPACES);
    let order = d.choose(&ORDERS[..if returns { 4 } else { 2 }]);
    let [releases, acquires] = order.unwrap_or_default();
    let scope = d.choose(&SCOPES).unwrap_or(Scope::Gpu);
    let kind = d.require(if returns { &KINDS } else { REDUCTIONS })?;
    let mut access = Access {
        cache: Caching::L2Only,
        ordered: true,
        releases: releases.then_some(scope),
        acquires: acquires.then_some(scope),
        ..shape(d, kind)?
    };
    let Access { ty, elements, .. } = access;
    let hinted = d.take("L2::cache_hint");
    let results = match returns {
        true => d.operand(|body, value| body.results(value, elements, ty, Fit::Exact))?,
        false => Registers::new(),
    };
    let mut sources = Operands::from_elem(memory::locate(d, named, &mut access)?, 1);
    if !matches!(access.space, Space::Generic | Space::Global | Space::Shared) {
        return refuse("atomics need global or shared memory", "move the variable there");
    }
    for _ in 0..if kind == Cas { 2 } else { 1 } {
        sources.extend(d.operand(|body, value| body.sources(value, elements, ty, Fit::Exact))?);
    }
    memory::skip_policy(d, hinted)?;
    d.emit(Op::Atomic(kind, access), &results, &sources)
}

/// The type and the number of elements.
fn shape(d: &mut Decoder, kind: AtomicKind) -> Decoded<Access> {
    if d.take_if(matches!(kind, Exch | Cas), "b128") {
        return Ok(Access::plain(B64, 2));
    }
    let elements = if matches!(kind, Add | Min | Max) { d.choose(&VECTORS) } else { None };
    let types: &[&[Type]] = match (kind, elements) {
        (Add, Some(_)) => &[&[F32], HALVES],
        (_, Some(_)) => &[HALVES],
        (Add, _) => &[&[U32, S32, U64, F32, F64], HALVES],
        (Min | Max, _) => &[&[U32, S32, U64, S64]],
        (Inc | Dec, _) => &[&[U32]],
        (Cas, _) => &[&[B16, B32, B64]],
        _ => &[&[B32, B64]],
    };
    let access = Access::plain(d.ty(types)?, elements.unwrap_or(1));
    if HALVES.contains(&access.ty) {
        d.require_word("noftz")?;
    }
    if access.bytes() > 16 {
        return refuse("an atomic has at most 16 bytes", "use a shorter vector");
    }
    Ok(access)
}
