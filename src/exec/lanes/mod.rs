//! Arithmetic on all the lanes of a warp at once, in the host's widest vector instructions.
//!
//! Binding an instruction picks a routine, a plain loop over one row of lanes that is compiled for
//! each instruction set, and finds the rows that it reads. An instruction with no routine runs
//! lane by lane through `arith::evaluate`, which also defines what every routine must give.

mod convert;
mod float;
mod integer;
mod predicate;
mod rounded;
mod routine;
mod rows;
mod slow_path;
#[cfg(test)]
mod tests;

use self::routine::{Isa, Routine, Run};
pub use self::rows::Constants;
use self::rows::Operands;
use super::registers::{Input, LaneMask, Place, Registers, lanes_of};
use crate::arith::{self, AluKind, AluOp, Type};
use crate::program::RegFile;

/// An arithmetic instruction bound to its operands.
#[derive(Clone, Debug)]
pub struct LaneOp(Form);

#[derive(Clone, Debug)]
enum Form {
    Vector(Run, Operands),
    Other(Box<Other>),
}

#[derive(Clone, Debug)]
enum Other {
    LaneByLane(Unbound),
    InTurn(Vec<LaneOp>),
}

#[derive(Clone, Debug)]
struct Unbound {
    op: AluOp,
    results: Vec<Place>,
    inputs: Vec<Input>,
}

impl LaneOp {
    pub fn new(op: &AluOp, results: &[Place], inputs: &[Input], constants: &mut Constants) -> Self {
        Self::for_isa(Isa::of_host(), op, results, inputs, constants)
    }

    /// The same, once `earlier` have run.
    pub fn after(self, mut earlier: Vec<Self>) -> Self {
        if earlier.is_empty() {
            return self;
        }
        earlier.push(self);
        Self(Form::Other(Box::new(Other::InTurn(earlier))))
    }

    fn for_isa(
        isa: Isa,
        op: &AluOp,
        results: &[Place],
        inputs: &[Input],
        constants: &mut Constants,
    ) -> Self {
        let unbound = Unbound { op: *op, results: results.to_vec(), inputs: inputs.to_vec() };
        Self(match unbound.bind(constants) {
            Some((routine, operands)) => Form::Vector((routine.compiled_for)(isa), operands),
            None => Form::Other(Box::new(Other::LaneByLane(unbound))),
        })
    }

    /// Writes the results of the lanes in `mask`, and leaves the other lanes as they are.
    #[inline(always)]
    pub fn execute(&self, registers: &mut Registers, constants: &Constants, mask: LaneMask) {
        match &self.0 {
            Form::Vector(run, operands) => {
                run(operands, registers, constants, 0, mask as u32);
                if mask >> 32 != 0 {
                    run(operands, registers, constants, 1, (mask >> 32) as u32);
                }
            }
            Form::Other(other) => other.execute(registers, constants, mask),
        }
    }

    #[inline(never)]
    pub fn execute_all(
        ops: &[Self],
        registers: &mut Registers,
        constants: &Constants,
        mask: LaneMask,
    ) {
        ops.iter().for_each(|op| op.execute(registers, constants, mask));
    }
}

impl Other {
    #[inline(never)]
    fn execute(&self, registers: &mut Registers, constants: &Constants, mask: LaneMask) {
        match self {
            Self::LaneByLane(unbound) => unbound.execute(registers, mask),
            Self::InTurn(ops) => LaneOp::execute_all(ops, registers, constants, mask),
        }
    }
}

impl Unbound {
    fn execute(&self, registers: &mut Registers, mask: LaneMask) {
        for lane in lanes_of(mask) {
            let mut sources = [0; 4];
            for (source, &input) in sources.iter_mut().zip(&self.inputs) {
                *source = registers.get(input, lane);
            }
            for (&place, value) in self.results.iter().zip(arith::evaluate(&self.op, sources)) {
                registers.set(place, lane, value);
            }
        }
    }

    /// The routine for this instruction, if there is one and the registers are as wide as it needs.
    fn bind(&self, constants: &mut Constants) -> Option<(Routine, Operands)> {
        let op = &self.op;
        let (routine, mut operands, inputs) = match (op.kind, self.results.as_slice()) {
            (_, &[Place::Pred(result)]) if op.ty == Type::Pred => {
                return predicate::bind_logic(op, result, &self.inputs);
            }
            (AluKind::Setp(compare, logic), &[Place::Pred(result)]) => {
                predicate::bind_comparison(op, compare, logic, result, &self.inputs)?
            }
            (AluKind::Unpack(2), &[Place::Narrow(low), Place::Narrow(high)]) => {
                let operands = Operands { result: low, sources: [0, high, 0, 0], table: 0 };
                (integer::unpack(op.ty)?, operands, self.inputs.clone())
            }
            (kind, &[result]) => {
                let routine = routine_for(op)?;
                let table = if let AluKind::Lop3(table) = kind { table } else { 0 };
                let result = index_in(routine.result, result)?;
                let inputs = match (kind, self.inputs.as_slice()) {
                    (AluKind::Selp, &[a, b, Input::Not(c)]) => {
                        vec![b, a, Input::Reg(Place::Pred(c))]
                    }
                    _ => self.inputs.clone(),
                };
                (routine, Operands { result, sources: [0; 4], table }, inputs)
            }
            _ => return None,
        };
        for (place, &file) in routine.sources.iter().enumerate() {
            operands.sources[place] = match *inputs.get(place)? {
                Input::Reg(register) => index_in(file, register)?,
                Input::Value(value) if file != RegFile::Pred => constants.row_of(file, value),
                _ => return None,
            };
        }
        Some((routine, operands))
    }
}

fn routine_for(op: &AluOp) -> Option<Routine> {
    match op.kind {
        AluKind::Cvt { from } => convert::routine(op, from),
        AluKind::Setp(..) => None,
        AluKind::SlowSteps(of) => Some(slow_path::routine(of, op.ty)),
        AluKind::Mov | AluKind::Selp | AluKind::Pack(_) => integer::routine(op),
        _ if op.ty.is_float() => float::routine(op).or_else(|| rounded::routine(op)),
        _ => integer::routine(op),
    }
}

fn index_in(file: RegFile, place: Place) -> Option<u32> {
    match (file, place) {
        (RegFile::Pred, Place::Pred(index))
        | (RegFile::Narrow, Place::Narrow(index))
        | (RegFile::Wide, Place::Wide(index)) => Some(index),
        _ => None,
    }
}
