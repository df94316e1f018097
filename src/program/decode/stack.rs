//! `alloca`, `stacksave` and `stackrestore`.

use super::decoder::Decoder;
use super::{Decoded, refuse};
use crate::arith::Type::{U32, U64};
use crate::program::Op;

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
            let result = d.result(ty)?;
            let size = d.source(ty)?;
            let align = if d.operands_left() > 0 { d.constant(MAX_ALIGN)? as u32 } else { 0 };
            if align != 0 && !align.is_power_of_two() {
                return refuse(format!("cannot align to {align}"), "use a power of two");
            }
            d.emit(Op::StackAlloc { align: align.max(8) }, &[result], &[size])
        }
    }
}
