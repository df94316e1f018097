//! The machine instructions behind one PTX instruction, read from what ptxas 12.9 emits for sm_80.
//!
//! A recipe is a list of mnemonics. Each waits for the one before it, except that those marked `+`
//! are off the critical path and wait for nothing. The last one yields the result.

use super::Architecture;
use crate::arith::{AluKind, AluOp, Product, Type};
use crate::program::{Class, Inst, Op, Operand, Origin};

#[derive(Clone, Copy)]
pub struct Recipe {
    /// Steps that depend on the divisor alone, so that divisions by one number share them.
    pub reciprocal: &'static str,
    pub steps: &'static str,
    /// If there is a slow path, the steps from the result to the compare that decides on it. A count
    /// of the slow steps, the branch and [`REJOIN`] come on top.
    pub check: &'static str,
}

/// What follows a slow path, taken or not.
pub const REJOIN: &str = "BSYNC";

const RECIPROCAL: &str = "I2F MUFU IADD3 F2I +MOV +ISETP IADD3 IMAD IMAD";
const SIGNED_RECIPROCAL: &str = "IABS I2F MUFU IADD3 F2I +MOV +ISETP IADD3 IMAD IMAD";
const FIXED_RECIPROCAL: &str = "I2F MUFU IADD3 F2I +MOV IMAD IMAD";
const DIVIDE_64: &str = "+MOV +MOV +MOV +MOV +MOV +MOV +CALL I2F MUFU IADD3 F2I \
    IMAD IMAD +IADD3 IMAD IMAD +IMAD +MOV IMAD IMAD +IMAD IMAD IADD3 IMAD \
    IMAD +IADD3 IMAD IADD3 +IMAD IMAD +IADD3 +MOV IMAD +IMAD IMAD +IMAD IADD3 IMAD \
    IMAD +IADD3 IMAD +IMAD IMAD +IMAD IADD3 IMAD IMAD +IADD3 IMAD IADD3 +IMAD \
    ISETP +IMAD +IADD3 +IADD3 ISETP +IMAD +IADD3 +SEL +SEL +SEL SEL \
    ISETP +IADD3 ISETP +IADD3 +ISETP SEL +ISETP +SEL +RET SEL";

impl Recipe {
    /// For an instruction that only some architectures lack.
    pub fn on(architecture: Architecture, inst: &Inst) -> Option<Self> {
        let Op::Alu(op) = &inst.op else { return None };
        let is_minimum = matches!(op.kind, AluKind::Min | AluKind::Max) && !op.ty.is_float();
        (is_minimum && architecture.selects_minima()).then_some(Self {
            reciprocal: "",
            steps: "ISETP SEL",
            check: "",
        })
    }

    /// `None` for an instruction that the machine has.
    pub fn of(inst: &Inst) -> Option<Self> {
        use AluKind::{Div, Rem};
        let Op::Alu(op) = &inst.op else { return None };
        if let Some((steps, check)) = refined_steps(op) {
            return Some(Self { reciprocal: "", steps, check });
        }
        let is_fixed = matches!(inst.sources[..], [_, Operand::Imm(_)]);
        let (reciprocal, steps) = match (op.kind, op.ty.is_signed()) {
            _ if op.ty.is_float() => ("", float_steps(op).or_else(|| halves(op, &inst.sources))?),
            _ if op.ty.bits() == 64 => ("", wide_steps(op).or_else(|| halves(op, &inst.sources))?),
            // A constant divisor is known not to be zero, and its sign is known too.
            (Div, false) if is_fixed => {
                (FIXED_RECIPROCAL, "IMAD IMAD ISETP IADD3 +IADD3 ISETP IADD3")
            }
            (Rem, false) if is_fixed => (FIXED_RECIPROCAL, "IMAD IMAD ISETP IADD3 ISETP IADD3"),
            (Div | Rem, true) if is_fixed => {
                (FIXED_RECIPROCAL, "IABS +ISETP IMAD IMAD ISETP IADD3 ISETP IADD3 IADD3")
            }
            (Div, false) => (RECIPROCAL, "IMAD IADD3 IMAD ISETP IADD3 +IADD3 ISETP IADD3 LOP3"),
            (Rem, false) => (RECIPROCAL, "IMAD IADD3 IMAD ISETP IADD3 ISETP IADD3 LOP3"),
            (Div | Rem, true) => (
                SIGNED_RECIPROCAL,
                "IABS +LOP3 +ISETP +MOV IMAD IADD3 IMAD ISETP IADD3 +IADD3 ISETP IADD3 IADD3 LOP3",
            ),
            _ => ("", narrow_steps(op, &inst.sources)?),
        };
        Some(Self { reciprocal, steps, check: "" })
    }
}

/// How many machine instructions `inst` is.
pub fn cost(inst: &Inst) -> usize {
    /// The count of slow steps, the branch and the rejoin.
    const AROUND_CHECK: usize = 3;
    Recipe::of(inst).map_or(1, |Recipe { reciprocal, steps: main, check }| {
        let listed = [reciprocal, main, check].into_iter().flat_map(steps).count();
        listed + if check.is_empty() { 0 } else { AROUND_CHECK }
    })
}

pub struct Step {
    name: &'static str,
    pub class: Class,
    pub is_critical: bool,
}

impl Step {
    /// An instruction that waits for nothing.
    pub fn inst(&self, origin: Origin) -> Inst {
        Inst { class: self.class, ..Inst::new(Op::Overhead(self.name), &[], &[], origin) }
    }
}

pub fn steps(list: &'static str) -> impl DoubleEndedIterator<Item = Step> {
    list.split_ascii_whitespace().map(|word| {
        let name = word.trim_start_matches('+');
        let class = match name {
            "FFMA" | "FMUL" | "FADD" => Class::Fp32,
            "DFMA" | "DMUL" | "DSETP" => Class::Fp64,
            "IMAD" => Class::IntMul,
            "MUFU" | "I2F" | "F2I" | "POPC" | "FLO" | "BREV" => Class::Sfu,
            "S2R" => Class::SpecialRegister,
            "BRA" | "CALL" | "RET" | "BSYNC" => Class::Control,
            _ => Class::Int,
        };
        Step { name, class, is_critical: name == word }
    })
}

/// The steps and the check of a correctly rounded division, reciprocal or root.
fn refined_steps(op: &AluOp) -> Option<(&'static str, &'static str)> {
    use AluKind::{Div, Rcp, Sqrt};
    Some(match (op.ty, op.kind) {
        _ if op.flags.approx || op.flags.full => return None,
        (Type::F32, Div) => ("+BSSY +MOV MUFU FFMA FFMA FFMA FFMA FFMA", "ISETP"),
        (Type::F32, Rcp) => ("+BSSY +LOP3 MUFU FFMA FADD FFMA", "ISETP"),
        (Type::F32, Sqrt) => ("+BSSY MUFU FMUL +FMUL FFMA FFMA", "ISETP"),
        (Type::F64, Div) => {
            ("+BSSY +MOV MUFU DFMA DFMA DFMA DFMA DFMA DMUL DFMA DFMA", "FFMA FSETP")
        }
        (Type::F64, Rcp) => ("+BSSY MUFU DFMA DFMA DFMA DFMA DFMA", "FSETP"),
        (Type::F64, Sqrt) => {
            ("+BSSY +MOV +MOV MUFU DMUL DFMA DFMA +DMUL DFMA DMUL +IADD3 +MOV DFMA DFMA", "ISETP")
        }
        _ => return None,
    })
}

fn float_steps(op: &AluOp) -> Option<&'static str> {
    use AluKind::*;
    let (approx, ftz) = (op.flags.approx, op.flags.ftz);
    Some(match (op.ty, op.kind) {
        (Type::F32, Div) if approx && ftz => "MUFU FMUL",
        (Type::F32, Div) if approx => "FSETP FMUL +FMUL MUFU FMUL",
        (Type::F32, Div) if op.flags.full => "FSETP +FSETP FMUL +FMUL FMUL +FMUL MUFU FMUL",
        (Type::F32, Sin | Cos) => "FMUL MUFU",
        // Without `.ftz`, a subnormal is scaled into range and back.
        (Type::F32, Rcp) if !ftz => "FSETP +FSETP +MOV FSEL FSEL FMUL MUFU FMUL",
        (Type::F32, Sqrt | Rsqrt | Ex2 | Lg2) if !ftz => "FSETP FMUL MUFU FMUL",
        (Type::F64, Rcp | Rsqrt) if approx && ftz => "+MOV MUFU",
        (Type::F64, Rsqrt) => {
            "+BSSY +MOV +MOV MUFU +IADD3 +ISETP DMUL DFMA DFMA +DMUL +BRA +BSYNC DFMA"
        }
        (Type::Tf32, Cvt { .. }) => "+MOV FSETP IADD3 LOP3",
        (Type::F64, Min | Max) => "DSETP +SEL FSEL LOP3",
        _ => return None,
    })
}

/// 64-bit operations that treat the two halves of a value separately.
fn halves(op: &AluOp, sources: &[Operand]) -> Option<&'static str> {
    use AluKind::*;
    Some(match op.kind {
        _ if op.ty.bits() != 64 => return None,
        Mov if sources != [Operand::Imm(0)] => "+MOV MOV",
        Selp | Slct { .. } => "+SEL SEL",
        And | Or | Xor | Not => "+LOP3 LOP3",
        Shl | Shr => "+SHF SHF",
        Brev => "+BREV BREV",
        _ => return None,
    })
}

fn wide_steps(op: &AluOp) -> Option<&'static str> {
    use AluKind::*;
    Some(match op.kind {
        Add | Sub | Neg | AddCarry | SubCarry => "IADD3 IADD3",
        ShiftAdd => "LEA LEA",
        Setp(..) => "ISETP ISETP",
        Min | Max => "ISETP ISETP +SEL SEL",
        Abs | Sad => "IADD3 +ISETP IMAD +SEL SEL",
        Mul(Product::Low) | Mad(Product::Low) | MadCarry(Product::Low) => "IMAD +IMAD IMAD IADD3",
        Mul(_) | Mad(_) | MadCarry(_) if op.ty.is_signed() => {
            "IMAD +ISETP IMAD +IMAD IADD3 +MOV IADD3 IMAD IADD3 +SEL IMAD +IADD3 SEL +ISETP IADD3 \
             +SEL SEL"
        }
        Mul(_) | Mad(_) | MadCarry(_) => "IMAD IMAD +IMAD IADD3 +MOV IADD3 IMAD",
        Div | Rem => DIVIDE_64,
        Popc => "+POPC POPC IADD3",
        Clz | Bfind { .. } => "ISETP SEL FLO +IADD3 IADD3",
        Bfe | Bfi => "SHF +SHF +SHF +SHF IADD3 IADD3 +LOP3 LOP3",
        _ => return None,
    })
}

fn narrow_steps(op: &AluOp, sources: &[Operand]) -> Option<&'static str> {
    use AluKind::*;
    let field_is_fixed = matches!(sources, [.., Operand::Imm(_), Operand::Imm(_)]);
    Some(match op.kind {
        // A widening add.
        Mad(Product::Wide) if sources[1] == Operand::Imm(1) => "IADD3 IADD3",
        Clz => "FLO IADD3",
        // A whole byte is one `PRMT`.
        Bfe if matches!(sources, [_, Operand::Imm(0 | 8 | 16 | 24), Operand::Imm(8)]) => {
            return None;
        }
        Bfe | Bfi if field_is_fixed => "SHF LOP3",
        Bfe => "PRMT +PRMT +PRMT SHF SGXT",
        Bfi => "PRMT +PRMT +PRMT +SHF BMSK LOP3",
        Mul24(_) | Mad24(_) => "SGXT +SGXT IMAD",
        Set { .. } => "ISETP SEL",
        // A binary search in five rounds.
        Fns => {
            "+ISETP +BRA +ISETP +BRA SHF +MOV LOP3 PRMT POPC ISETP +IMAD SEL SHF PRMT POPC ISETP \
             +IMAD SHF SGXT POPC ISETP +IMAD SHF SGXT POPC ISETP +IMAD SHF SGXT SEL ISETP IADD3 \
             +IADD3 IADD3 +ISETP IADD3 SEL"
        }
        _ => return None,
    })
}
