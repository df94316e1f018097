//! One instruction and its operands.

use smallvec::SmallVec;

use super::{Change, Class, Label, Modifier, Op};
use crate::arith::Type;

/// The three register files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegFile {
    Pred,
    /// 8 to 32 bits. Bits above the type that reads it mean nothing.
    Narrow,
    Wide,
}

impl RegFile {
    /// The file that holds a value of this type.
    pub(super) fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Pred,
            64 => Self::Wide,
            _ => Self::Narrow,
        }
    }
}

/// A register. Before linking it is virtual, and `index` is unique within its function across
/// all files; afterwards `index` is its storage in `file`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    pub file: RegFile,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    /// The negation of a predicate.
    Not(Reg),
    /// Bits, in the format of the type that reads them.
    Imm(u64),
    /// Bytes of the launch's constant bank, extended with zeros. Only lowering makes these.
    Bank {
        offset: u32,
        bytes: u8,
    },
    /// The same, of the constant variable `Module::variables[index]`.
    Const {
        index: u32,
        offset: u32,
        bytes: u8,
    },
    /// The address of `Module::variables[index]`, a global one, plus `offset`.
    Variable {
        index: u32,
        offset: i64,
    },
}

impl Operand {
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) | Self::Not(reg) => Some(reg),
            _ => None,
        }
    }

    /// The negation of a predicate.
    pub(super) fn negated(self) -> Self {
        match self {
            Self::Reg(reg) => Self::Not(reg),
            Self::Not(reg) => Self::Reg(reg),
            Self::Imm(bits) => Self::Imm(!bits & 1),
            other => other,
        }
    }
}

/// `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub pred: Reg,
    pub negated: bool,
}

impl Guard {
    /// The same condition, as a source.
    pub(crate) fn operand(self) -> Operand {
        if self.negated { Operand::Not(self.pred) } else { Operand::Reg(self.pred) }
    }
}

impl std::ops::Not for Guard {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The line of the PTX file, counted from 1.
    pub ptx_line: u32,
    /// The `.file` number and line of the CUDA source, when the PTX has them.
    pub source: Option<(u32, u32)>,
}

impl Origin {
    /// The CUDA line as `file:line`, given the module's `.file` directives.
    pub fn source_place(self, files: &[(u32, String)]) -> Option<String> {
        let (file, line) = self.source.filter(|&(_, line)| line > 0)?;
        let (_, path) = files.iter().find(|(number, _)| *number == file)?;
        Some(format!("{}:{line}", path.rsplit(['/', '\\']).next()?))
    }
}

/// An instruction. Every register that it reads or writes is in `guard`, `sources` or `results`.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub(crate) op: Op,
    pub(crate) guard: Option<Guard>,
    pub(crate) results: SmallVec<[Reg; 2]>,
    pub(crate) sources: SmallVec<[Operand; 4]>,
    pub(crate) modifiers: Vec<Modifier>,
    /// Which hardware runs it.
    pub(crate) class: Class,
    pub(crate) origin: Origin,
}

impl Inst {
    pub(crate) fn new(op: Op, results: &[Reg], sources: &[Operand], origin: Origin) -> Self {
        let class = Class::of(&op);
        let (results, sources) = (results.into(), sources.into());
        Self { op, guard: None, results, sources, modifiers: Vec::new(), class, origin }
    }

    /// An unguarded branch.
    pub(crate) fn jump(target: Label, origin: Origin) -> Self {
        Self::new(Op::Branch { target, uniform: true }, &[], &[], origin)
    }

    /// Whether control may go on to the next instruction.
    pub(super) fn falls_through(&self) -> bool {
        self.guard.is_some() || !self.op.leaves() && self.op.targets().is_empty()
    }

    /// Every register that it names.
    pub(crate) fn registers_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        let sources = self.sources.iter_mut().filter_map(|source| match source {
            Operand::Reg(reg) | Operand::Not(reg) => Some(reg),
            _ => None,
        });
        sources.chain(self.guard.as_mut().map(|guard| &mut guard.pred)).chain(&mut self.results)
    }

    /// The places, in order, of the sources that are only the upper halves of others.
    pub(crate) fn upper_halves(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.modifiers.iter().filter_map(|modifier| match modifier.change {
            Change::Pair { high } => Some(high.into()),
            _ => None,
        })
    }

    /// The registers that it reads, the guard included.
    pub(crate) fn reads(&self) -> impl Iterator<Item = Reg> + '_ {
        self.sources.iter().filter_map(|source| source.reg()).chain(self.guard.map(|g| g.pred))
    }
}
