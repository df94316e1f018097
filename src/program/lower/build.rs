//! Reading and making the instructions that the passes deal in.

use crate::arith::{AluKind, AluOp, Flags, Product, Type};
use crate::program::{Class, Inst, Op, Operand, Origin, Reg, RegFile};

/// The type that fills a register.
pub fn whole(file: RegFile) -> Type {
    match file {
        RegFile::Pred => Type::Pred,
        RegFile::Narrow => Type::B32,
        RegFile::Wide => Type::B64,
    }
}

/// The machine's 32-bit registers that `reg` takes.
pub fn words(reg: Reg) -> i32 {
    whole(reg.file).bits() as i32 / 32
}

/// The 32- or 64-bit integer type.
pub fn integer_type(bits: u32, signed: bool) -> Type {
    match (bits, signed) {
        (64, true) => Type::S64,
        (64, false) => Type::U64,
        (_, true) => Type::S32,
        (_, false) => Type::U32,
    }
}

/// The low `bits` of `value`, as a number with a sign.
pub fn signed(value: u64, bits: u32) -> i64 {
    integer_type(bits, true).extend(value) as i64
}

pub fn is_word(ty: Type) -> bool {
    matches!(ty, Type::B32 | Type::U32 | Type::S32 | Type::B64 | Type::U64 | Type::S64)
}

pub fn alu(kind: AluKind, ty: Type, result: Reg, sources: &[Operand], origin: Origin) -> Inst {
    Inst::new(Op::alu(kind, ty), &[result], sources, origin)
}

pub fn mov(result: Reg, source: Operand, origin: Origin) -> Inst {
    alu(AluKind::Mov, whole(result.file), result, &[source], origin)
}

/// 32- or 64-bit integer arithmetic without modifiers, whose result fills its register.
#[derive(Clone, Copy)]
pub struct Integer<'a> {
    pub kind: AluKind,
    pub ty: Type,
    /// The width of the result.
    pub bits: u32,
    pub sources: &'a [Operand],
}

impl Inst {
    pub(super) fn as_integer(&self) -> Option<Integer<'_>> {
        let (Op::Alu(AluOp { kind, ty, flags, .. }), [result]) = (&self.op, &self.results[..])
        else {
            return None;
        };
        let doubled = matches!(kind, AluKind::Mul(Product::Wide) | AluKind::Mad(Product::Wide));
        let bits = ty.bits() << u32::from(doubled);
        (is_word(*ty) && *flags == Flags::default() && bits == whole(result.file).bits())
            .then_some(Integer { kind: *kind, ty: *ty, bits, sources: &self.sources })
    }

    /// What it copies, unchanged, into its result.
    pub(super) fn as_copy(&self) -> Option<Operand> {
        let (Op::Alu(op), [result], &[source]) = (&self.op, &self.results[..], &self.sources[..])
        else {
            return None;
        };
        let fills = op.ty.bits() == whole(result.file).bits();
        match (op.kind, source) {
            (AluKind::Not, Operand::Reg(_) | Operand::Not(_)) if op.ty == Type::Pred => {
                Some(source.negated())
            }
            (AluKind::Mov, Operand::Reg(reg) | Operand::Not(reg)) => {
                (reg.file == result.file && RegFile::of(op.ty) == reg.file).then_some(source)
            }
            (AluKind::Mov, Operand::Imm(bits)) => {
                Some(Operand::Imm(whole(result.file).extend(op.ty.extend(bits))))
            }
            (AluKind::Mov, Operand::Bank { bytes, .. } | Operand::Const { bytes, .. }) => {
                (fills && u32::from(bytes) <= op.ty.bytes()).then_some(source)
            }
            (AluKind::Mov, Operand::Variable { .. }) => {
                (fills && result.file == RegFile::Wide).then_some(source)
            }
            _ => None,
        }
    }

    /// The 64-bit value that it splits, and its lower and upper halves.
    pub(super) fn as_halves(&self) -> Option<(Operand, [Reg; 2])> {
        match (&self.op, &self.sources[..], &self.results[..]) {
            (Op::Alu(AluOp { kind: AluKind::Unpack(2), ty, .. }), &[whole], &[low, high]) => {
                (ty.bits() == 64 && low != high).then_some((whole, [low, high]))
            }
            _ => None,
        }
    }

    /// The lower and upper halves of the 64-bit value that it makes.
    pub(super) fn as_pair(&self) -> Option<[Operand; 2]> {
        match (&self.op, &self.sources[..]) {
            (Op::Alu(AluOp { kind: AluKind::Pack(2), ty, .. }), &[low, high]) => {
                (ty.bits() == 64).then_some([low, high])
            }
            _ => None,
        }
    }

    /// Makes it compute its result another way.
    pub(super) fn recompute(&mut self, op: AluOp, sources: &[Operand]) {
        self.op = Op::Alu(op);
        self.class = Class::of(&self.op);
        self.sources = sources.into();
    }

    pub(super) fn become_copy(&mut self, source: Operand) {
        self.recompute(AluOp::new(AluKind::Mov, whole(self.results[0].file)), &[source]);
    }

    /// Whether its results depend on its sources alone, whenever it runs, and it does nothing else.
    pub(super) fn is_pure(&self) -> bool {
        matches!(self.op, Op::Alu(_) | Op::Special(_) | Op::FrameAddress(_)) && !self.reads_time()
    }

    pub(super) fn reads_time(&self) -> bool {
        matches!(self.op, Op::Special(special) if special.is_time())
    }

    /// Whether it matters to anything but this thread which lanes run it together.
    pub(super) fn needs_its_warp(&self) -> bool {
        matches!(self.op, Op::Barrier(_) | Op::Collective(_) | Op::ActiveMask | Op::Call(_))
            || matches!(self.op, Op::Sleep | Op::AsyncCommit | Op::AsyncWait { .. } | Op::Matrix(_))
            || matches!(self.op, Op::Bulk(_)) && self.class == Class::Control
    }
}
