//! How far the values of registers are known to be aligned.

use super::build::Integer;
use crate::arith::{AluKind, Product};
use crate::program::{Function, Operand};

/// No access needs more than 16 bytes of alignment.
pub const MOST_ZEROS: u32 = 4;
/// Alignments that have not settled after this many rounds are taken to be unknown.
const MOST_ROUNDS: usize = 16;

/// For each register, how many of its low bits are always zero.
pub fn trailing_zeros(function: &Function) -> Option<Vec<u32>> {
    let mut zeros = vec![MOST_ZEROS; function.register_count as usize];
    for _ in 0..MOST_ROUNDS {
        let mut settled = true;
        for inst in function.insts() {
            let found = inst.as_integer().map_or(0, |integer| zeros_of(integer, &zeros));
            for reg in &inst.results {
                let known = &mut zeros[reg.index as usize];
                settled &= *known <= found;
                *known = found.min(*known);
            }
        }
        if settled {
            return Some(zeros);
        }
    }
    None
}

fn zeros_of(op: Integer, zeros: &[u32]) -> u32 {
    use AluKind::*;
    let of = |place: usize| match op.sources[place] {
        Operand::Reg(reg) => zeros[reg.index as usize],
        Operand::Imm(bits) => bits.trailing_zeros(),
        _ => 0,
    };
    let shifted = || match op.sources[1] {
        Operand::Imm(shift) => of(0).saturating_add(shift as u32),
        _ => of(0),
    };
    match op.kind {
        Mov | Neg => of(0),
        Cvt { from } if !from.is_float() => of(0),
        Add | Sub | Or | Xor | Selp | Min | Max => of(0).min(of(1)),
        Add3 => of(0).min(of(1)).min(of(2)),
        And => of(0).max(of(1)),
        // A bit is zero if the table gives zero for all that the sources may hold there.
        Lop3(table) => {
            let is_zero = |bit: &u32| {
                let may_be = |row: &u32| {
                    (0..3).all(|place| row >> (2 - place) & 1 == 0 || of(place) <= *bit)
                };
                (0..8).filter(may_be).all(|row| table >> row & 1 == 0)
            };
            (0..MOST_ZEROS).take_while(is_zero).count() as u32
        }
        Shl => shifted(),
        ShiftAdd => shifted().min(of(2)),
        Mul(Product::Low | Product::Wide) => of(0) + of(1),
        Mad(Product::Low | Product::Wide) => (of(0) + of(1)).min(of(2)),
        _ => 0,
    }
}
