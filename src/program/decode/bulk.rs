//! Bulk copies and reductions, plain and tiled, and their tensor maps.

use super::address::{Address, Named};
use super::atomic::REDUCTIONS;
use super::decoder::Decoder;
use super::memory::{self, SCOPES, pointer};
use super::operands::{Fit, Operands};
use super::{Decoded, refuse};
use crate::arith::AtomicKind;
use crate::arith::Type::{self, *};
use crate::program::{BulkCopy, BulkOp, MapField, Op, Operand, Pointer, Route, Space};
use crate::ptx::Value;

pub const ON_MBARRIER: &str = "mbarrier::complete_tx::bytes";

const SPACES: [(&str, Space); 4] = [
    ("global", Space::Global),
    ("shared::cta", Space::Shared),
    ("shared::cluster", Space::Shared),
    ("shared", Space::Shared),
];
const DIMENSIONS: [(&str, u8); 5] = [("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)];
const ABSENT: (Pointer, Operand) = (Pointer { space: Space::Shared, offset: 0 }, Operand::Imm(0));

fn emit(d: &mut Decoder, op: BulkOp, sources: &[Operand]) -> Decoded<()> {
    d.emit(Op::Bulk(op.into()), &[], sources)
}

/// `cp.async.bulk` and `cp.reduce.async.bulk`.
pub fn bulk(d: &mut Decoder) -> Decoded<()> {
    if d.take("commit_group") {
        return emit(d, BulkOp::Commit, &[]);
    }
    if d.take("wait_group") {
        let for_reads = d.take("read");
        let pending = d.constant(u32::MAX.into())? as u32;
        return emit(d, BulkOp::Wait { pending, for_reads }, &[]);
    }
    let dimensions = if d.take("tensor") { Some(d.require(&DIMENSIONS)?) } else { None };
    let is_tiled = dimensions.is_some();
    d.take_if(is_tiled, "tile");
    let reduces = d.take("reduce");
    let route = route(d, is_tiled, reduces)?;
    let reduction = reduces.then(|| reduction(d, is_tiled)).transpose()?;
    let multicasts = d.take_if(route == Route::Load, "multicast::cluster");
    d.take_if(is_tiled, "cta_group::1");
    let hinted = d.take("L2::cache_hint");

    let mut extent = Operands::new();
    let mut global = |d: &mut Decoder| match dimensions {
        Some(count) => map_and_coordinates(d, count, &mut extent),
        None => pointer(d, Named::Space(Space::Global)),
    };
    let shared = |d: &mut Decoder| pointer(d, Named::Space(Space::Shared));
    let ((to, to_base), (from, from_base)) = match route {
        Route::Load => (shared(d)?, global(d)?),
        Route::Store => (global(d)?, shared(d)?),
        Route::Across => (shared(d)?, shared(d)?),
        Route::Prefetch => (ABSENT, global(d)?),
    };
    if !is_tiled {
        extent.push(d.source(U32)?);
    }
    let (barrier, barrier_base) =
        if matches!(route, Route::Load | Route::Across) { shared(d)? } else { ABSENT };
    let blocks = if multicasts { d.source(B16)? } else { Operand::Imm(0) };
    memory::skip_policy(d, hinted)?;
    let sources: Operands =
        [to_base, from_base, barrier_base, blocks].into_iter().chain(extent).collect();
    let copy = BulkCopy { route, to, from, barrier, is_tiled, multicasts, reduction };
    emit(d, BulkOp::Copy(copy), &sources)
}

fn route(d: &mut Decoder, is_tiled: bool, reduces: bool) -> Decoded<Route> {
    if d.take_if(!reduces, "prefetch") {
        d.require_word("L2")?;
        d.require_word("global")?;
        return Ok(Route::Prefetch);
    }
    let route = match (d.require(&SPACES)?, d.require(&SPACES)?) {
        (Space::Shared, Space::Global) if !reduces => Route::Load,
        (Space::Global, Space::Shared) => Route::Store,
        (Space::Shared, Space::Shared) if !is_tiled => Route::Across,
        _ => {
            return refuse(
                "no bulk copy of this kind goes that way",
                "name the target's space first",
            );
        }
    };
    d.require_word(if route == Route::Store { "bulk_group" } else { ON_MBARRIER })?;
    Ok(route)
}

fn reduction(d: &mut Decoder, is_tiled: bool) -> Decoded<(AtomicKind, Option<Type>)> {
    use AtomicKind::{Add, Dec, Inc, Max, Min};
    let kind = d.require(REDUCTIONS)?;
    if is_tiled {
        return Ok((kind, None));
    }
    d.take_if(kind == Add, "noftz");
    let ty = d.ty(match kind {
        Add => &[&[U32, S32, U64, F16, Bf16, F32, F64]],
        Min | Max => &[&[U32, S32, U64, S64, F16, Bf16]],
        Inc | Dec => &[&[U32]],
        _ => &[&[B32, B64, U32, S32, U64]],
    })?;
    Ok((kind, Some(ty)))
}

/// `[map, {x, y}]`.
fn map_and_coordinates(
    d: &mut Decoder,
    count: u8,
    coordinates: &mut Operands,
) -> Decoded<(Pointer, Operand)> {
    d.operand(|body, value| {
        let Value::Indexed(parts) = value else { return not_a_tile() };
        let [map, corner] = &parts[..] else { return not_a_tile() };
        *coordinates = body.sources(corner, count, S32, Fit::Exact)?;
        let map = Value::Address(Box::new(map.clone()));
        let Address { space, base, offset } =
            body.address(&map, Named::Space(Space::Generic), 1)?;
        Ok((Pointer { space, offset }, base))
    })
}

fn not_a_tile<T>() -> Decoded<T> {
    refuse("this is not a tile of a tensor", "write `[map, {x, y}]`")
}

/// No cache holds tensor maps here.
pub fn prefetch_map(d: &mut Decoder) -> Decoded<()> {
    let spaces = [("const", Space::Const), ("param", Space::Bank)];
    let space = d.choose(&spaces).unwrap_or(Space::Generic);
    let (_, base) = pointer(d, Named::Space(space))?;
    d.emit(Op::Overhead("prefetch.tensormap"), &[], &[base])
}

/// `tensormap.replace` and `tensormap.cp_fenceproxy`.
pub fn tensor_map(d: &mut Decoder) -> Decoded<()> {
    if d.require(&[("replace", true), ("cp_fenceproxy", false)])? {
        return replace(d);
    }
    let words = ["global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"];
    words.into_iter().try_for_each(|word| d.require_word(word))?;
    let scope = d.require(&SCOPES)?;
    let (to, to_base) = pointer(d, Named::Space(Space::Global))?;
    let (from, from_base) = pointer(d, Named::Space(Space::Shared))?;
    d.constant(128)?;
    emit(d, BulkOp::CopyMap { to, from }, &[to_base, from_base])?;
    d.emit(Op::Fence(scope), &[], &[])
}

fn replace(d: &mut Decoder) -> Decoded<()> {
    use MapField::*;
    d.require_word("tile")?;
    d.require_word("b1024")?;
    let mut field = d.require(&[
        ("global_address", Address),
        ("rank", Rank),
        ("box_dim", Tile(0)),
        ("global_dim", Shape(0)),
        ("global_stride", Stride(0)),
        ("element_stride", Step(0)),
        ("elemtype", Element),
        ("interleave_layout", Interleave),
        ("swizzle_mode", Swizzle),
        ("swizzle_atomicity", Atomicity),
        ("fill_mode", Fill),
    ])?;
    let space = d.choose(&SPACES[..2]).unwrap_or(Space::Generic);
    let ty = d.ty(&[&[if matches!(field, Address | Stride(_)) { B64 } else { B32 }]])?;
    let (map, base) = pointer(d, Named::Space(space))?;
    match &mut field {
        Tile(dimension) | Shape(dimension) | Step(dimension) => *dimension = d.constant(4)? as u8,
        Stride(dimension) => *dimension = d.constant(3)? as u8,
        _ => {}
    }
    let value = d.source(ty)?;
    emit(d, BulkOp::Replace { map, field }, &[base, value])
}
