//! Instructions that only advise the caches.

use super::Decoded;
use super::decoder::Decoder;
use super::memory::{GLOBAL, L2_PRIORITIES, LOCAL, locate, space};
use crate::arith::AluKind;
use crate::arith::Type::{self, *};
use crate::program::{Access, Caching, Op, Operand};

/// `prefetch` and `prefetchu`.
pub fn prefetch(d: &mut Decoder) -> Decoded<()> {
    let named = space(d, &[GLOBAL, LOCAL]);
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
    let named = space(d, &[GLOBAL]);
    let discards = d.opcode == "discard";
    d.require_word(if discards { "L2" } else { "L2::evict_normal" })?;
    let base = locate(d, named, &mut Access::plain(B8, 1))?;
    d.constant(128)?;
    d.emit(Op::Overhead(if discards { "discard" } else { "applypriority" }), &[], &[base])
}

/// A policy is opaque and only ever a hint, so every one is 0.
pub fn create_policy(d: &mut Decoder) -> Decoded<()> {
    let form = ["range", "cvt", "fractional"].into_iter().find(|form| d.take(form));
    let named = space(d, &[GLOBAL]);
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
