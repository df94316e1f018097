//! Copy propagation: reads the original of a copy, a constant or a negated predicate.

use super::build::negate;
use super::definitions::Definitions;
use crate::program::{Guard, Inst, Op, Operand, RegFile};

/// Returns `false` if the guard turns out never to hold.
pub fn propagate(inst: &mut Inst, known: &Definitions) -> bool {
    let original = |operand: Operand| {
        let copied = known.of(operand.reg()?)?.as_copy()?;
        Some(if matches!(operand, Operand::Not(_)) { negate(copied) } else { copied })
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
