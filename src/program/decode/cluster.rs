//! A cluster's barrier, the addresses of its shared memory, and asynchronous stores to that.

use super::Decoded;
use super::atomic::REDUCTIONS;
use super::bulk::ON_MBARRIER;
use super::decoder::Decoder;
use super::mbarrier::shared_or_generic;
use super::memory::{self, VECTORS};
use super::operands::{Fit, Operands};
use crate::arith::Type::*;
use crate::program::{Access, BarrierKind, ClusterOp, Op, Operand, Scope};

pub fn barrier(d: &mut Decoder) -> Decoded<()> {
    let kind =
        d.require(&[("arrive", BarrierKind::ClusterArrive), ("wait", BarrierKind::ClusterWait)])?;
    d.take("aligned");
    if kind == BarrierKind::ClusterWait {
        d.take("acquire");
    } else if d.take("release") || !d.take("relaxed") {
        d.emit(Op::Fence(Scope::Gpu), &[], &[])?;
    }
    d.emit(Op::Barrier(kind), &[], &[Operand::Imm(0); 2])
}

/// `mapa` and `getctarank`.
pub fn address(d: &mut Decoder) -> Decoded<()> {
    d.take("shared::cluster");
    let ty = d.ty(&[&[U32, U64]])?;
    match d.opcode {
        "mapa" => d.finish(Op::Cluster(ClusterOp::MapAddress.into()), ty, &[ty, U32]),
        _ => d.finish(Op::Cluster(ClusterOp::RankOf.into()), U32, &[ty]),
    }
}

/// `st.async` and `red.async`.
pub fn store_async(d: &mut Decoder) -> Decoded<()> {
    d.require_word(ON_MBARRIER)?;
    let named = shared_or_generic(d);
    d.skip(&["weak", "relaxed"]);
    d.take("cluster");
    let (reduction, mut access) = if d.opcode == "red" {
        let kind = d.require(REDUCTIONS)?;
        (Some(kind), Access::plain(d.ty(&[&[B32, U32, S32, U64]])?, 1))
    } else {
        let ty = d.ty(&[&[B32, U32, S32, F32, B64, U64, S64, F64]])?;
        let vectors = &VECTORS[..if ty.bits() == 32 { 2 } else { 1 }];
        (None, Access::plain(ty, d.choose(vectors).unwrap_or(1)))
    };
    let base = memory::locate(d, named, &mut access)?;
    let values =
        d.operand(|body, value| body.sources(value, access.elements, access.ty, Fit::Exact))?;
    let (barrier, barrier_base) = memory::pointer(d, named)?;
    let sources: Operands = [base, barrier_base].into_iter().chain(values).collect();
    d.emit(Op::Cluster(ClusterOp::StoreAsync { access, reduction, barrier }.into()), &[], &sources)
}
