//! Which shared or local variable each access is meant for: the one that its pointer comes from.

use std::collections::BTreeMap;
use std::ops::Range;

use super::address::LOCAL_WINDOW;
use super::{Function, Inst, MatrixOp, Op, Operand, Space};
use crate::arith::AluKind;
use crate::arith::dot::LINE_BYTES;

/// The one array in which LLVM lays out all of a function's local variables.
const DEPOT: &str = "__local_depot";

/// The variable that stands for the shared memory which the driver sets aside.
pub(super) const RESERVED_SHARED: &str = "%reserved_smem";

/// A shared or local variable.
#[derive(Clone, Debug)]
pub struct Declared {
    /// A part of a depot has none.
    pub name: Option<String>,
    pub space: Space,
    /// The function whose frame has it; 0 for a shared one.
    pub function: usize,
    /// Its offsets. Dynamic shared memory has no end.
    pub bytes: Range<u32>,
}

/// An access, as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aim {
    /// `None` if its pointer is loaded, passed in, or may come from several.
    pub variable: Option<usize>,
    pub bytes: u32,
}

#[derive(Debug, Default)]
pub struct Provenance {
    pub variables: Vec<Declared>,
    /// By PTX line; `None` where a line has accesses that differ.
    aims: BTreeMap<u32, Option<Aim>>,
}

/// What a register holds, whichever of its writes it has.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Holds {
    Nothing,
    /// Anything that does not come from a variable's address.
    Number,
    /// The address of a depot, to which a constant is added to name each variable in it.
    Depot,
    Shared(usize),
    /// A pointer from the local variable at this offset.
    Local(u32),
    Unknown,
}

impl Holds {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, either) | (either, Self::Nothing) => either,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, _) | (_, Self::Nothing) => Self::Nothing,
            (Self::Depot, _) | (_, Self::Depot) => Self::Unknown,
            (Self::Number, either) | (either, Self::Number) => either,
            _ => Self::Unknown,
        }
    }
}

/// A variable's address, as an operand names it.
pub(super) enum Mention {
    /// Its place in [`Provenance::variables`].
    Shared(usize),
    /// An offset in the frame.
    Local(u32),
}

struct Tracer<'a> {
    locals: &'a [Declared],
    mention: &'a dyn Fn(Operand) -> Option<Mention>,
    registers: Vec<Holds>,
}

impl Declared {
    pub fn is_reserved(&self) -> bool {
        self.name.as_deref() == Some(RESERVED_SHARED)
    }

    fn is_depot(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.starts_with(DEPOT))
    }
}

impl Provenance {
    pub(super) fn of_shared(variables: Vec<Declared>) -> Self {
        Self { variables, ..Self::default() }
    }

    /// Adds a function that has not been lowered.
    pub(super) fn trace(
        &mut self,
        function: &Function,
        locals: &[Declared],
        mention: &dyn Fn(Operand) -> Option<Mention>,
    ) {
        let registers = vec![Holds::Nothing; function.register_count as usize];
        let mut tracer = Tracer { locals, mention, registers };
        while function.insts().fold(false, |changed, inst| tracer.follow(inst) | changed) {}

        let first_local = self.variables.len();
        self.variables.extend(locals.iter().flat_map(|local| tracer.parts_of(local, function)));
        for inst in function.insts() {
            let bytes = match &inst.op {
                Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => access.bytes(),
                Op::CopyAsync { bytes, .. } => (*bytes).into(),
                Op::Matrix(op) if matches!(**op, MatrixOp::Load(_) | MatrixOp::Store(_)) => {
                    LINE_BYTES as u32
                }
                _ => continue,
            };
            let variable = match tracer.held_by(inst.sources[0]) {
                Holds::Shared(variable) => Some(variable),
                Holds::Local(start) => (first_local..self.variables.len())
                    .find(|&variable| self.variables[variable].bytes.start == start),
                _ => None,
            };
            let aim = Some(Aim { variable, bytes });
            let known = self.aims.entry(inst.origin.ptx_line).or_insert(aim);
            *known = known.filter(|_| *known == aim);
        }
    }

    pub fn aim_of(&self, inst: &Inst) -> Option<Aim> {
        *self.aims.get(&inst.origin.ptx_line)?
    }

    pub fn variable_at(&self, space: Space, function: usize, offset: u32) -> Option<usize> {
        let has_it = |own: &Declared| {
            (own.space, own.function) == (space, function) && own.bytes.contains(&offset)
        };
        self.variables.iter().position(has_it)
    }

    pub fn locals_of(&self, function: usize) -> impl Iterator<Item = &Declared> {
        self.variables
            .iter()
            .filter(move |own| (own.space, own.function) == (Space::Local, function))
    }

    pub fn end_of_locals(&self, function: usize) -> u32 {
        self.locals_of(function).map(|own| own.bytes.end).max().unwrap_or(0)
    }
}

impl Tracer<'_> {
    fn local_at(&self, offset: u32) -> Holds {
        match self.locals.iter().find(|local| local.bytes.contains(&offset)) {
            Some(local) if !local.is_depot() => Holds::Local(local.bytes.start),
            Some(depot) if depot.bytes.start == offset => Holds::Depot,
            _ => Holds::Unknown,
        }
    }

    fn held_by(&self, operand: Operand) -> Holds {
        match ((self.mention)(operand), operand.reg()) {
            (Some(Mention::Shared(variable)), _) => Holds::Shared(variable),
            (Some(Mention::Local(offset)), _) => self.local_at(offset),
            (None, Some(reg)) => self.registers[reg.index as usize],
            (None, None) => Holds::Number,
        }
    }

    /// Where the variable starts that `inst` names, if it adds a constant to a depot.
    fn part_named_by(&self, inst: &Inst) -> Option<u32> {
        let (Op::Alu(op), &[base, Operand::Imm(offset)]) = (&inst.op, &inst.sources[..]) else {
            return None;
        };
        let depot = self.locals.iter().find(|local| local.is_depot())?;
        let is_part = op.kind == AluKind::Add && self.held_by(base) == Holds::Depot;
        (is_part && offset < depot.bytes.len() as u64).then(|| depot.bytes.start + offset as u32)
    }

    fn result_of(&self, inst: &Inst) -> Holds {
        let kind = match inst.op {
            Op::Alu(op) => op.kind,
            Op::FrameAddress(offset) => return self.local_at(offset as u32),
            Op::Cluster(_) | Op::Collective(_) => AluKind::Not,
            _ => return Holds::Number,
        };
        if let Some(start) = self.part_named_by(inst) {
            return Holds::Local(start);
        }
        let source = |place: usize| self.held_by(inst.sources[place]);
        let of_numbers =
            |places: Range<usize>| match places.map(source).fold(Holds::Number, Holds::plus) {
                holds @ (Holds::Nothing | Holds::Number) => holds,
                _ => Holds::Unknown,
            };
        match kind {
            AluKind::Mov | AluKind::Cvt { .. } => source(0),
            AluKind::Add | AluKind::Sub if inst.sources[1] == Operand::Imm(LOCAL_WINDOW) => {
                source(0)
            }
            // Compilers add with `or` where they know the low bits.
            AluKind::Add | AluKind::Or => source(0).plus(source(1)),
            AluKind::Sub => source(0).plus(of_numbers(1..2)),
            AluKind::Mad(_) => source(2).plus(of_numbers(0..2)),
            AluKind::Selp => source(0).or(source(1)),
            AluKind::Setp(..) => Holds::Number,
            _ => of_numbers(0..inst.sources.len()),
        }
    }

    /// Says whether a register has changed. Each can do so only twice.
    fn follow(&mut self, inst: &Inst) -> bool {
        let result = self.result_of(inst);
        let mut has_changed = false;
        for reg in &inst.results {
            let held = &mut self.registers[reg.index as usize];
            has_changed |= held.or(result) != *held;
            *held = held.or(result);
        }
        has_changed
    }

    /// A depot's variables each reach to the next.
    fn parts_of(&self, local: &Declared, function: &Function) -> Vec<Declared> {
        if !local.is_depot() {
            return vec![local.clone()];
        }
        let named = function.insts().filter_map(|inst| self.part_named_by(inst));
        let mut edges: Vec<u32> = named.chain([local.bytes.start, local.bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let part = |edges: &[u32]| Declared { name: None, bytes: edges[0]..edges[1], ..*local };
        edges.windows(2).map(part).collect()
    }
}
