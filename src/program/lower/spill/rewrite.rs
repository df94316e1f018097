//! Moves registers into a function's frame.

use smallvec::SmallVec;

use super::slots::Slots;
use crate::program::lower::build::whole;
use crate::program::{Access, Block, Function, Inst, Op, Operand, Reg, RegFile, Space};

/// The alignment of the widest register.
const ALIGN: u32 = 8;

/// Keeps the registers of `slots` in local memory.
pub fn through_memory(function: &mut Function, slots: &Slots, is_kernel: bool) {
    if slots.offsets.is_empty() {
        return;
    }
    let offsets = grow_frame(function, slots);
    // A kernel's frame starts its stack.
    let pointer = (!is_kernel).then(|| function.new_register(RegFile::Narrow));
    let frame = Frame { offsets, base: pointer.map_or(Operand::Imm(0), Operand::Reg) };
    for index in 0..function.blocks.len() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[index].insts) {
            frame.surround(inst, function, &mut insts);
        }
        function.blocks[index].insts = insts;
    }
    if let Some(pointer) = pointer {
        let origin = function.insts().next().map(|inst| inst.origin).unwrap_or_default();
        let find = Inst::new(Op::FrameAddress(0), &[pointer], &[], origin);
        let label = function.new_label();
        function.blocks.insert(0, Block::new(label, vec![find]));
    }
}

/// Returns the offset in the frame of each register that is spilled.
fn grow_frame(function: &mut Function, slots: &Slots) -> Vec<Option<u32>> {
    let signature = &mut function.signature;
    let start = signature.frame_bytes.next_multiple_of(ALIGN);
    signature.frame_align = signature.frame_align.max(ALIGN);
    signature.frame_bytes = (start + slots.bytes).next_multiple_of(signature.frame_align);
    let mut offsets = vec![None; function.register_count as usize];
    for &(reg, offset) in &slots.offsets {
        offsets[reg.index as usize] = Some(start + offset);
    }
    offsets
}

struct Frame {
    /// For each register, where it is kept if it is spilled.
    offsets: Vec<Option<u32>>,
    base: Operand,
}

impl Frame {
    /// Adds `inst` to `insts`, between the loads of what it reads and the stores of what it writes.
    fn surround(&self, mut inst: Inst, function: &mut Function, insts: &mut Vec<Inst>) {
        let mut stand_ins: SmallVec<[(Reg, Access); 4]> = SmallVec::new();
        for reg in inst.registers_mut() {
            let Some(access) = self.access(*reg) else { continue };
            let known = stand_ins.iter().find(|(_, other)| *other == access).map(|&(reg, _)| reg);
            *reg = known.unwrap_or_else(|| function.new_register(reg.file));
            stand_ins.extend(known.is_none().then_some((*reg, access)));
        }
        // If the instruction changes its own guard, the old value is loaded and stored back.
        let guard = inst.guard.filter(|guard| !inst.results.contains(&guard.pred));
        let mut stores: SmallVec<[Inst; 1]> = SmallVec::new();
        for (reg, access) in stand_ins {
            if inst.reads().any(|read| read == reg) || guard != inst.guard {
                insts.push(Inst::new(Op::Load(access), &[reg], &[self.base], inst.origin));
            }
            if inst.results.contains(&reg) {
                let sources = [self.base, Operand::Reg(reg)];
                stores.push(Inst {
                    guard,
                    ..Inst::new(Op::Store(access), &[], &sources, inst.origin)
                });
            }
        }
        insts.push(inst);
        insts.extend(stores);
    }

    fn access(&self, reg: Reg) -> Option<Access> {
        let offset = self.offsets[reg.index as usize]?.into();
        Some(Access { space: Space::Local, offset, ..Access::plain(whole(reg.file), 1) })
    }
}
