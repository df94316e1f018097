//! `mbarrier`, and `cp.async.mbarrier.arrive`.

use super::Decoded;
use super::address::Named;
use super::decoder::Decoder;
use super::memory::{SCOPES, pointer};
use crate::arith::AluKind;
use crate::arith::Type::*;
use crate::program::{MbarrierOp, Op, Operand, Scope, Space};

/// The bits of an arrival's result that hold the count.
const PENDING_MASK: u64 = (1 << 20) - 1;

/// The space that an instruction names, if it may only name shared memory.
pub fn shared_or_generic(d: &mut Decoder) -> Named {
    let is_shared = d.skip(&["shared", "shared::cta", "shared::cluster"]);
    Named::Space(if is_shared { Space::Shared } else { Space::Generic })
}

pub fn mbarrier(d: &mut Decoder) -> Decoded<()> {
    if d.take("pending_count") {
        return pending_count(d);
    }
    let arrive = |drops| MbarrierOp::Arrive { drops, expects_bytes: false };
    let test = |suspends| MbarrierOp::Test { by_parity: false, suspends };
    let mut op = d.require(&[
        ("init", MbarrierOp::Init),
        ("inval", MbarrierOp::Invalidate),
        ("arrive", arrive(false)),
        ("arrive_drop", arrive(true)),
        ("expect_tx", MbarrierOp::ExpectBytes),
        ("complete_tx", MbarrierOp::CompleteBytes),
        ("test_wait", test(false)),
        ("try_wait", test(true)),
    ])?;
    let named = shared_or_generic(d);
    let is_relaxed = d.take("relaxed");
    let reaches_cluster = d.choose(&SCOPES[..2]) == Some(Scope::Gpu);
    d.ty(&[&[B64]])?;
    let result = match &mut op {
        MbarrierOp::Arrive { expects_bytes, .. } => {
            *expects_bytes = d.take("expect_tx");
            d.take("noComplete");
            d.take("release");
            if reaches_cluster && !is_relaxed {
                d.emit(Op::Fence(Scope::Gpu), &[], &[])?;
            }
            let is_discarded = d.peek(0).and_then(|value| value.name()) == Some("_");
            Some(d.result(B64)?).filter(|_| !is_discarded)
        }
        MbarrierOp::Test { by_parity, .. } => {
            *by_parity = d.take("parity");
            d.take("acquire");
            Some(d.result(Pred)?)
        }
        _ => None,
    };
    let (barrier, base) = pointer(d, named)?;
    let value = match op {
        MbarrierOp::Invalidate => Operand::Imm(0),
        MbarrierOp::Arrive { expects_bytes: false, .. } if d.operands_left() == 0 => {
            Operand::Imm(1)
        }
        MbarrierOp::Test { by_parity: false, .. } => d.source(B64)?,
        _ => d.source(U32)?,
    };
    let mut sources = vec![base, value];
    if matches!(op, MbarrierOp::Test { suspends: true, .. }) && d.operands_left() > 0 {
        sources.push(d.source(U32)?);
    }
    d.emit(Op::Mbarrier(op, barrier), result.as_slice(), &sources)
}

fn pending_count(d: &mut Decoder) -> Decoded<()> {
    d.ty(&[&[B64]])?;
    let result = d.result(U32)?;
    let state = d.source(B64)?;
    let low = d.body.computed(Op::alu(AluKind::Cvt { from: U64 }, U32), U32, &[state]);
    d.emit(Op::alu(AluKind::And, B32), &[result], &[low, Operand::Imm(PENDING_MASK)])
}

pub fn arrive_after_copies(d: &mut Decoder) -> Decoded<()> {
    d.require_word("arrive")?;
    let op = MbarrierOp::ArriveAfterCopies { is_expected: d.take("noinc") };
    let named = shared_or_generic(d);
    d.ty(&[&[B64]])?;
    let (barrier, base) = pointer(d, named)?;
    d.emit(Op::Mbarrier(op, barrier), &[], &[base, Operand::Imm(1)])
}
