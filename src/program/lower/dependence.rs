//! The order that the instructions of a block must keep, and how long each waits for another.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::values::Value;
use crate::program::{Access, Class, Collective, Inst, MatrixOp, Op, Operand, Space};

/// The cycles from a compare until it can guard an instruction.
const GUARD_LATENCY: u32 = 13;
/// How many earlier accesses one is compared with. It keeps its place after older ones.
const MOST_COMPARED: usize = 64;

/// For each instruction, the later ones that depend on it.
pub type Dependents = Vec<SmallVec<[Dependent; 4]>>;

#[derive(Clone, Copy)]
pub struct Dependent {
    pub later: u32,
    /// How long it waits for the earlier one.
    pub cycles: u32,
}

/// What the compiler expects, whatever the card: the order matters more than the figures.
pub fn latency(inst: &Inst) -> u32 {
    match (inst.class, &inst.op) {
        (Class::Memory, Op::Load(access) | Op::Atomic(_, access))
            if !matches!(access.space, Space::Shared | Space::Const) =>
        {
            300
        }
        (_, Op::Texture(_)) => 300,
        (Class::Memory | Class::Tensor, _) => 24,
        (Class::Sfu | Class::Convert64 | Class::SpecialRegister, _) => 18,
        (Class::Fp64, _) => 8,
        _ => 4,
    }
}

/// Whether nothing may move past it.
pub fn is_boundary(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Prefetch(_) | Op::CopyAsync { .. } => {
            false
        }
        Op::Collective(collective) => collective == Collective::Sync,
        Op::Overhead(_) | Op::Texture(_) => false,
        Op::Matrix(ref op) => match **op {
            MatrixOp::Multiply(multiply) => multiply.is_asynchronous(),
            MatrixOp::Fence | MatrixOp::Commit | MatrixOp::Wait { .. } => true,
            _ => false,
        },
        _ => !inst.is_pure(),
    }
}

pub fn dependents(insts: &[Inst], values: &[Value]) -> Dependents {
    let mut dependents: Dependents = vec![SmallVec::new(); insts.len()];
    let mut order = |first: usize, second: usize, cycles: u32| {
        if first != second {
            dependents[first].push(Dependent { later: second as u32, cycles });
        }
    };
    let mut bases = vec![None; insts.len()];
    for (index, value) in values.iter().enumerate() {
        for &reader in &value.readers {
            if insts[reader].sources.first() == Some(&Operand::Reg(value.reg)) {
                bases[reader] = Some(index);
            }
            if let Some(writer) = value.writer {
                let guards = insts[reader].guard.is_some_and(|guard| guard.pred == value.reg);
                order(
                    writer,
                    reader,
                    latency(&insts[writer]).max(if guards { GUARD_LATENCY } else { 0 }),
                );
            }
        }
        if let Some(overwriter) = value.overwriter {
            value.readers.iter().chain(&value.writer).for_each(|&user| order(user, overwriter, 0));
        }
    }

    // Writes keep their order, so a read need only follow the last one that it may see.
    let mut writes: Vec<(usize, Footprint)> = Vec::new();
    let mut reads: VecDeque<(usize, Footprint)> = VecDeque::new();
    for (at, inst) in insts.iter().enumerate() {
        let Some(footprint) = Footprint::of(inst, bases[at]) else { continue };
        let mut earlier = writes.iter().rev().enumerate();
        let follows = earlier.find(|(age, (_, write))| {
            footprint.writes || *age == MOST_COMPARED || write.may_overlap(&footprint)
        });
        if let Some((_, &(write, _))) = follows {
            order(write, at, 0);
        }
        if !footprint.writes {
            reads.push_back((at, footprint));
            continue;
        }
        let too_old = reads.len().saturating_sub(MOST_COMPARED);
        reads.drain(..too_old).for_each(|(read, _)| order(read, at, 0));
        reads.retain(|(read, other)| {
            let overlaps = other.may_overlap(&footprint);
            if overlaps {
                order(*read, at, 0);
            }
            !overlaps
        });
        writes.push((at, footprint));
    }
    dependents
}

/// The memory that an instruction may touch, or that it orders.
#[derive(Clone, Copy)]
struct Footprint {
    writes: bool,
    /// A set of the kinds below.
    kinds: u8,
    exact: Option<Exact>,
}

#[derive(Clone, Copy)]
struct Exact {
    access: Access,
    base: Operand,
    /// Which value the base has, if it is a register.
    value: Option<usize>,
}

const GLOBAL: u8 = 1;
const SHARED: u8 = 2;
const LOCAL: u8 = 4;
const READ_ONLY: u8 = 8;
const WRITABLE: u8 = GLOBAL | SHARED | LOCAL;

impl Footprint {
    fn of(inst: &Inst, base: Option<usize>) -> Option<Self> {
        let orders = |kinds| Some(Self { writes: true, kinds, exact: None });
        match inst.op {
            Op::Atomic(..) => orders(WRITABLE | READ_ONLY),
            Op::Load(access) | Op::Store(access) if access.ordered => orders(WRITABLE | READ_ONLY),
            Op::Collective(_) | Op::CopyAsync { .. } => orders(WRITABLE),
            Op::Matrix(ref op) => match **op {
                MatrixOp::Load(_) => Some(Self { writes: false, kinds: SHARED, exact: None }),
                MatrixOp::Store(_) => orders(SHARED),
                MatrixOp::Meet => orders(WRITABLE),
                // Its lanes wait for each other, so it keeps its place among their signals.
                _ => Some(Self { writes: false, kinds: READ_ONLY, exact: None }),
            },
            Op::Load(access) | Op::Store(access) | Op::Prefetch(access) => {
                let writes = matches!(inst.op, Op::Store(_));
                let kinds = match access.space {
                    _ if access.read_only => READ_ONLY,
                    Space::Const | Space::Bank => READ_ONLY,
                    Space::Generic => WRITABLE,
                    Space::Global => GLOBAL,
                    Space::Shared => SHARED,
                    Space::Local | Space::Frame => LOCAL,
                };
                // Lanes that read their neighbours' shared words without a barrier are common.
                let exact = (kinds & SHARED == 0).then(|| Exact {
                    access,
                    base: inst.sources[0],
                    value: base,
                });
                Some(Self { writes, kinds, exact })
            }
            _ => None,
        }
    }

    fn may_overlap(&self, other: &Self) -> bool {
        match (self.exact, other.exact) {
            _ if self.kinds & other.kinds == 0 => false,
            (Some(a), Some(b))
                if (a.access.space, a.base, a.value) == (b.access.space, b.base, b.value) =>
            {
                // In 32 bits, which a narrow base wraps at.
                let distance = b.access.offset.wrapping_sub(a.access.offset) as i32;
                distance < a.access.bytes() as i32 && distance > -(b.access.bytes() as i32)
            }
            _ => true,
        }
    }
}
