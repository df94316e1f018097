//! Loads, stores and asynchronous copies.

use super::address::{Address, Named};
use super::decoder::Decoder;
use super::operands::Fit;
use super::types::WORDS;
use super::{Decoded, refuse};
use crate::arith::Type::*;
use crate::program::{Access, Caching, Op, Operand, Pointer, Scope, Space};
use crate::ptx::Value;

pub const GLOBAL: (&str, Named) = ("global", Named::Space(Space::Global));
pub const LOCAL: (&str, Named) = ("local", Named::Space(Space::Local));
/// A shared address says which block of the cluster it is in, so the two windows are one space.
const SPACES: [(&str, Named); 9] = [
    GLOBAL,
    ("shared", Named::Space(Space::Shared)),
    ("shared::cta", Named::Space(Space::Shared)),
    ("shared::cluster", Named::Space(Space::Shared)),
    LOCAL,
    ("param", Named::Parameter),
    ("param::func", Named::Parameter),
    ("param::entry", Named::Space(Space::Bank)),
    ("const", Named::Space(Space::Const)),
];
pub const ATOMIC_SPACES: &[(&str, Named)] = SPACES.split_at(4).0;
const WRITABLE_SPACES: &[(&str, Named)] = SPACES.split_at(7).0;

/// ptxas gives a cluster's scope the instructions of the GPU's.
pub const SCOPES: [(&str, Scope); 4] =
    [("cta", Scope::Block), ("cluster", Scope::Gpu), ("gpu", Scope::Gpu), ("sys", Scope::System)];
pub const VECTORS: [(&str, u8); 3] = [("v2", 2), ("v4", 4), ("v8", 8)];

const L1_PRIORITIES: [&str; 4] =
    ["L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last"];
pub const L2_PRIORITIES: [&str; 4] =
    ["L2::evict_normal", "L2::evict_unchanged", "L2::evict_first", "L2::evict_last"];
const PREFETCH_SIZES: [&str; 3] = ["L2::64B", "L2::128B", "L2::256B"];

/// One of the `allowed` state spaces, or else the generic one.
pub fn space(d: &mut Decoder, allowed: &[(&str, Named)]) -> Named {
    d.choose(allowed).unwrap_or(Named::Space(Space::Generic))
}

/// Reads the address operand into `access`, and gives its base.
pub fn locate(d: &mut Decoder, named: Named, access: &mut Access) -> Decoded<Operand> {
    let Address { space, base, offset } =
        d.operand(|body, value| body.address(value, named, access.bytes()))?;
    (access.space, access.offset) = (space, offset);
    let most = if space.may_be_global() { 32 } else { 16 };
    if access.bytes() > most {
        return refuse(format!("an access here has at most {most} bytes"), "use a shorter vector");
    }
    Ok(base)
}

/// Reads an address operand that stands for more than one access.
pub fn pointer(d: &mut Decoder, named: Named) -> Decoded<(Pointer, Operand)> {
    let Address { space, base, offset } = d.operand(|body, value| body.address(value, named, 1))?;
    Ok((Pointer { space, offset }, base))
}

/// Reads the operand that goes with `.L2::cache_hint`.
pub fn skip_policy(d: &mut Decoder, hinted: bool) -> Decoded<()> {
    if hinted && d.operands_left() > 0 {
        d.source(B64)?;
    }
    Ok(())
}

/// The modifiers that `ld` and `st` share. `order` is `acquire` or `release`.
fn transfer(d: &mut Decoder, order: &str, cache_operators: &[(&str, bool)]) -> Decoded<Access> {
    let mut access = match d.take("b128") {
        true => Access::plain(B64, 2),
        false => Access::plain(d.ty(&[WORDS, &[B8, U8, S8]])?, d.choose(&VECTORS).unwrap_or(1)),
    };
    d.take("mmio");
    let synchronises = d.take(order);
    let has_scope = synchronises || d.take("relaxed");
    let scope = if has_scope { Some(d.require(&SCOPES)?) } else { None };
    access.releases = scope.filter(|_| synchronises && order == "release");
    access.acquires = scope.filter(|_| synchronises && order == "acquire");
    let volatile = scope.is_none() && !d.take("weak") && d.take("volatile");
    access.is_volatile = volatile;
    access.ordered = volatile || scope.is_some();
    let skips_l1 = d.choose(cache_operators).unwrap_or(false) | d.take("L1::no_allocate");
    if skips_l1 || volatile || scope.is_some_and(|scope| scope != Scope::Block) {
        access.cache = Caching::L2Only;
    }
    d.skip(&L1_PRIORITIES);
    d.skip(&L2_PRIORITIES);
    Ok(access)
}

/// `ld` and `ldu`.
pub fn load(d: &mut Decoder) -> Decoded<()> {
    let named = space(d, &SPACES);
    let operators = [("ca", false), ("cs", false), ("lu", false), ("cg", true), ("cv", true)];
    let mut access = transfer(d, "acquire", &operators)?;
    let may_be_read_only = named == Named::Space(Space::Global) && !access.ordered;
    access.read_only = d.opcode == "ldu" || d.take_if(may_be_read_only, "nc");
    d.skip(&PREFETCH_SIZES);
    let hinted = d.take("L2::cache_hint");
    let results =
        d.operand(|body, value| body.results(value, access.elements, access.ty, Fit::Wider))?;
    let base = locate(d, named, &mut access)?;
    skip_policy(d, hinted)?;
    d.emit(Op::Load(access), &results, &[base])
}

pub fn store(d: &mut Decoder) -> Decoded<()> {
    let named = space(d, WRITABLE_SPACES);
    let operators = [("wb", false), ("cs", false), ("wt", false), ("cg", true)];
    let mut access = transfer(d, "release", &operators)?;
    let hinted = d.take("L2::cache_hint");
    let base = locate(d, named, &mut access)?;
    if matches!(access.space, Space::Bank | Space::Const) {
        return refuse("constants and a kernel's parameters are read-only", "store to a copy");
    }
    let mut sources =
        d.operand(|body, value| body.sources(value, access.elements, access.ty, Fit::Wider))?;
    sources.insert(0, base);
    skip_policy(d, hinted)?;
    d.emit(Op::Store(access), &[], &sources)
}

pub fn copy_async(d: &mut Decoder) -> Decoded<()> {
    if d.take("commit_group") {
        return d.emit(Op::AsyncCommit, &[], &[]);
    }
    if let Some(commit) = d.choose(&[("wait_all", true), ("wait_group", false)]) {
        let pending = if commit { 0 } else { d.constant(u32::MAX.into())? as u32 };
        return d.emit(Op::AsyncWait { pending, commit }, &[], &[]);
    }
    let cache = d.require(&[("ca", Caching::AllLevels), ("cg", Caching::L2Only)])?;
    let to_space = d.require(&SPACES[1..3])?;
    let from_space = d.require(&[GLOBAL])?;
    d.skip(&PREFETCH_SIZES);
    let hinted = d.take("L2::cache_hint");
    let to = d.operand(|body, value| body.address(value, to_space, 1))?;
    let from = d.operand(|body, value| body.address(value, from_space, 1))?;
    let bytes = d.constant(16)?;
    if bytes != 16 && (cache == Caching::L2Only || bytes != 4 && bytes != 8) {
        return refuse(format!("cannot copy {bytes} bytes"), "copy 16, or with `.ca` 4 or 8");
    }
    let third = d.peek(0).and_then(|value| d.body.held_value(value));
    let read = match third.map(|held| held.element.ty) {
        _ if d.operands_left() <= usize::from(hinted) => Operand::Imm(bytes),
        Some(Pred) => d.source(Pred)?,
        _ if matches!(d.peek(0), Some(Value::Not(_))) => d.source(Pred)?,
        _ => d.source(U32)?,
    };
    skip_policy(d, hinted)?;

    let op =
        Op::CopyAsync { bytes: bytes as u8, to_offset: to.offset, from_offset: from.offset, cache };
    d.emit(op, &[], &[to.base, from.base, read])
}
