//! Loads, stores, asynchronous copies, cache hints and the stack.

use super::address::{Address, Named};
use super::decoder::Decoder;
use super::operands::Fit;
use super::types::WORDS;
use super::{Decoded, refuse};
use crate::arith::AluKind;
use crate::arith::Type::{self, *};
use crate::program::{Access, Caching, Op, Operand, Pointer, Scope, Space};
use crate::ptx::Value;

/// A shared address says which block of the cluster it is in, so the two windows are one space.
const SPACES: [(&str, Named); 9] = [
    ("global", Named::Space(Space::Global)),
    ("shared", Named::Space(Space::Shared)),
    ("shared::cta", Named::Space(Space::Shared)),
    ("shared::cluster", Named::Space(Space::Shared)),
    ("local", Named::Space(Space::Local)),
    ("param", Named::Parameter),
    ("param::func", Named::Parameter),
    ("param::entry", Named::Space(Space::Bank)),
    ("const", Named::Space(Space::Const)),
];
pub const ATOMIC_SPACES: usize = 4;
const WRITABLE_SPACES: usize = 7;

/// ptxas gives a cluster's scope the instructions of the GPU's.
pub const SCOPES: [(&str, Scope); 4] =
    [("cta", Scope::Block), ("cluster", Scope::Gpu), ("gpu", Scope::Gpu), ("sys", Scope::System)];
pub const VECTORS: [(&str, u8); 3] = [("v2", 2), ("v4", 4), ("v8", 8)];

const L1_PRIORITIES: [&str; 4] =
    ["L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last"];
const L2_PRIORITIES: [&str; 4] =
    ["L2::evict_normal", "L2::evict_unchanged", "L2::evict_first", "L2::evict_last"];
const PREFETCH_SIZES: [&str; 3] = ["L2::64B", "L2::128B", "L2::256B"];

/// One of the first `count` state spaces, or else the generic one.
pub fn space(d: &mut Decoder, count: usize) -> Named {
    d.choose(&SPACES[..count]).unwrap_or(Named::Space(Space::Generic))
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
    access.acquires = synchronises && order == "acquire" && scope != Some(Scope::Block);
    let volatile = scope.is_none() && !d.take("weak") && d.take("volatile");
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
    let named = space(d, SPACES.len());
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
    let (to_space, from_space) = (d.require(&SPACES[1..3])?, d.require(&SPACES[..1])?);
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
    let (to_offset, from_offset) = (to.offset, from.offset);
    let op = Op::CopyAsync { bytes: bytes as u8, to_offset, from_offset, cache };
    d.emit(op, &[], &[to.base, from.base, read])
}

/// `prefetch` and `prefetchu`.
pub fn prefetch(d: &mut Decoder) -> Decoded<()> {
    let named = d.choose(&[SPACES[0], SPACES[4]]).unwrap_or(Named::Space(Space::Generic));
    let cache = match d.skip(&L2_PRIORITIES) {
        true => Caching::L2Only,
        false => d.require(&[("L1", Caching::AllLevels), ("L2", Caching::L2Only)])?,
    };
    let mut access = Access { cache, ..Access::plain(B8, 1) };
    let base = locate(d, named, &mut access)?;
    d.emit(Op::Prefetch(access), &[], &[base])
}

/// `applypriority` and `discard`, which leaves the data undefined and so may leave it alone.
pub fn cache_hint(d: &mut Decoder) -> Decoded<()> {
    let named = space(d, 1);
    let discards = d.opcode == "discard";
    d.require_word(if discards { "L2" } else { "L2::evict_normal" })?;
    let base = locate(d, named, &mut Access::plain(B8, 1))?;
    d.constant(128)?;
    d.emit(Op::Overhead(if discards { "discard" } else { "applypriority" }), &[], &[base])
}

/// A policy is opaque and only ever a hint, so every one is 0.
pub fn create_policy(d: &mut Decoder) -> Decoded<()> {
    let form = ["range", "cvt", "fractional"].into_iter().find(|form| d.take(form));
    let named = space(d, 1);
    d.take_if(form == Some("cvt"), "L2");
    d.skip(&L2_PRIORITIES);
    d.skip(&L2_PRIORITIES);
    d.ty(&[&[B64]])?;
    let result = d.result(B64)?;
    let sources: &[Type] = match form {
        Some("range") => {
            locate(d, named, &mut Access::plain(B8, 1))?;
            &[U32, U32]
        }
        Some("cvt") => &[B64],
        _ if d.operands_left() > 0 => &[F32],
        _ => &[],
    };
    d.sources(sources)?;
    d.emit(Op::alu(AluKind::Mov, B64), &[result], &[Operand::Imm(0)])
}

/// `alloca`, `stacksave` and `stackrestore`.
pub fn stack(d: &mut Decoder) -> Decoded<()> {
    const MAX_ALIGN: u64 = 1 << 23;
    let ty = d.ty(&[&[U32, U64]])?;
    match d.opcode {
        "stacksave" => d.finish(Op::StackSave, ty, &[]),
        "stackrestore" => {
            let pointer = d.source(ty)?;
            d.emit(Op::StackRestore, &[], &[pointer])
        }
        _ => {
            let (result, size) = (d.result(ty)?, d.source(ty)?);
            let align = if d.operands_left() > 0 { d.constant(MAX_ALIGN)? as u32 } else { 0 };
            if align != 0 && !align.is_power_of_two() {
                return refuse(format!("cannot align to {align}"), "use a power of two");
            }
            d.emit(Op::StackAlloc { align: align.max(8) }, &[result], &[size])
        }
    }
}
