//! Merges loads of neighbouring shared words into 64- and 128-bit ones, where the address is known
//! to be aligned.

use std::collections::BTreeMap;

use super::build::{Integer, whole};
use super::definitions::Census;
use crate::arith::{AluKind, Product};
use crate::program::{Access, Function, Inst, Op, Operand, Reg, Space};

/// No load needs more than 16 bytes of alignment.
const MOST_ZEROS: u32 = 4;
/// Alignments that have not settled after this many rounds are taken to be unknown.
const MOST_ROUNDS: usize = 16;

/// The loads that may merge: by base register and element size, then by offset, their places.
type Neighbours = BTreeMap<(Option<Reg>, u32), BTreeMap<i64, usize>>;

pub fn merge(function: &mut Function) {
    if function.insts().filter(|inst| plain_shared_load(inst).is_some()).count() < 2 {
        return;
    }
    let Some(zeros) = trailing_zeros(function) else { return };
    let census = Census::new(function);
    for block in &mut function.blocks {
        let mut neighbours = Neighbours::new();
        for at in 0..block.insts.len() {
            let inst = &block.insts[at];
            let moves_base = |reg: &Reg| {
                neighbours.range((Some(*reg), 0)..=(Some(*reg), u32::MAX)).next().is_some()
            };
            let keeps_memory = match inst.op {
                Op::Load(access) => !access.ordered,
                Op::Store(access) => access.space == Space::Global && !access.ordered,
                _ => inst.is_pure(),
            };
            if !keeps_memory || inst.results.iter().any(moves_base) {
                merge_all(&mut block.insts, std::mem::take(&mut neighbours), &zeros);
            } else if let Some((base, offset, access)) = plain_shared_load(inst)
                && inst.results.iter().all(|&reg| census.is_stable(reg))
            {
                neighbours
                    .entry((base, access.ty.bytes()))
                    .or_default()
                    .entry(offset)
                    .or_insert(at);
            }
        }
        merge_all(&mut block.insts, neighbours, &zeros);
        block.insts.retain(|inst| !(matches!(inst.op, Op::Load(_)) && inst.results.is_empty()));
    }
}

/// The base register, offset and access of an unguarded load that fills its registers.
fn plain_shared_load(inst: &Inst) -> Option<(Option<Reg>, i64, Access)> {
    let Op::Load(access @ Access { space: Space::Shared, ordered: false, .. }) = inst.op else {
        return None;
    };
    let fills = inst.results.iter().all(|reg| whole(reg.file).bits() == access.ty.bits());
    match inst.sources[..] {
        _ if inst.guard.is_some() || !fills => None,
        [Operand::Reg(base)] => Some((Some(base), access.offset, access)),
        [Operand::Imm(base)] => Some((None, access.offset.wrapping_add(base as i64), access)),
        _ => None,
    }
}

/// The first load of each run takes the results of the others, which are left with none.
fn merge_all(insts: &mut [Inst], neighbours: Neighbours, zeros: &[u32]) {
    for ((base, element_bytes), mut loads) in neighbours {
        let alignment = 1 << base.map_or(MOST_ZEROS, |reg| zeros[reg.index as usize]);
        for bytes in [16, 8].into_iter().filter(|&bytes| bytes <= alignment) {
            let starts: Vec<i64> = loads.keys().copied().filter(|at| at % bytes == 0).collect();
            for start in starts {
                let (mut run, mut filled) = (Vec::new(), 0);
                while let Some(&at) =
                    loads.get(&start.wrapping_add(filled)).filter(|_| filled < bytes)
                {
                    run.push(at);
                    filled += insts[at].results.len() as i64 * i64::from(element_bytes);
                }
                let (Some(&first), true) = (run.iter().min(), filled == bytes) else { continue };
                (0..bytes).for_each(|byte| _ = loads.remove(&start.wrapping_add(byte)));
                let results = run.iter().flat_map(|&at| std::mem::take(&mut insts[at].results));
                insts[first].results = results.collect();
                let merged = &mut insts[first];
                merged.sources[0] = base.map_or(Operand::Imm(0), Operand::Reg);
                if let Op::Load(access) = &mut merged.op {
                    (access.offset, access.elements) = (start, merged.results.len() as u8);
                }
            }
        }
    }
}

/// For each register, how many of its low bits are always zero.
fn trailing_zeros(function: &Function) -> Option<Vec<u32>> {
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
