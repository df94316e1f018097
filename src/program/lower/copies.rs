//! Copy propagation: reads the original of a copy, a constant or a negated predicate.

use super::definitions::Definitions;
use crate::program::{Guard, Inst, Op, Operand, Reg, RegFile};

/// Returns `false` if the guard turns out never to hold.
pub fn propagate(inst: &mut Inst, known: &Definitions) -> bool {
    let original = |operand: Operand| {
        let copied = copied_into(operand.reg()?, known)?;
        Some(if matches!(operand, Operand::Not(_)) { copied.negated() } else { copied })
    };
    if let Some(guard) = inst.guard {
        match original(guard.operand()) {
            Some(Operand::Imm(0)) => return false,
            Some(Operand::Imm(_)) => inst.guard = None,
            Some(Operand::Reg(pred)) => inst.guard = Some(Guard { pred, negated: false }),
            Some(Operand::Not(pred)) => inst.guard = Some(Guard { pred, negated: true }),
            _ => {}
        }
    }
    let (addresses, offset) = match &inst.op {
        Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::Prefetch(access) => {
            (1, Some(access.offset))
        }
        Op::CopyAsync { .. } => (2, None),
        Op::Matrix(op) => op.rows().map_or((0, None), |rows| (1, Some(rows.at.offset))),
        _ => (0, None),
    };
    for (place, source) in inst.sources.iter_mut().enumerate() {
        let (Some(reg), Some(original)) = (source.reg(), original(*source)) else { continue };
        // A constant has no register file to say that an address wraps at 32 bits, or that the
        // last source of an asynchronous copy is a predicate.
        let file_matters = match (reg.file, original) {
            (_, Operand::Reg(_) | Operand::Not(_)) | (RegFile::Wide, _) => false,
            (RegFile::Pred, _) => addresses == 2,
            (_, Operand::Imm(base)) if place < addresses => {
                offset.is_none_or(|offset| u32::try_from(base.wrapping_add_signed(offset)).is_err())
            }
            _ => place < addresses,
        };
        if !file_matters {
            *source = original;
        }
    }
    true
}

/// What `reg` is a copy of. Splitting a pair copies its halves, and so does joining them again.
fn copied_into(reg: Reg, known: &Definitions) -> Option<Operand> {
    let inst = known.of(reg)?;
    if let Some((whole, [low, _])) = inst.as_halves() {
        let half = known.of(whole.reg()?)?.as_pair()?[usize::from(reg != low)];
        return half.reg().map(Operand::Reg);
    }
    if let Some([Operand::Reg(low), Operand::Reg(high)]) = inst.as_pair() {
        let (whole, halves) = known.of(low)?.as_halves()?;
        let is_whole = halves == [low, high] && known.of(high)?.as_halves()? == (whole, halves);
        return whole.reg().filter(|_| is_whole).map(Operand::Reg);
    }
    inst.as_copy()
}
