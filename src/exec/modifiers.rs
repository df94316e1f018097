//! Binds the modifiers of an instruction's sources, as arithmetic that runs just before it.

use smallvec::SmallVec;

use super::lanes::{Constants, LaneOp};
use super::registers::{Input, Layout};
use crate::program::{Change, Inst, Modifier, Program};

/// Returns the arithmetic, and points `inputs` at the scratch registers that it writes.
pub fn bind(
    inst: &Inst,
    inputs: &mut SmallVec<[Input; 3]>,
    program: &Program,
    layout: Layout,
    constants: &mut Constants,
) -> Vec<LaneOp> {
    let bind = |&Modifier { place, change }: &Modifier| {
        let place = usize::from(place);
        let (op, file) = change.operation();
        let [own, spare] =
            [place, place + 1].map(|place| layout.place(program.scratch(file, place)));
        let source = std::mem::replace(&mut inputs[place], Input::Reg(own));
        let (results, sources): (&[_], &[_]) = match change {
            Change::Sign(_) => (&[own], &[source]),
            Change::Half { high: false } => (&[own, spare], &[source]),
            Change::Half { high: true } => (&[spare, own], &[source]),
            Change::Pair { high } => (&[own], &[source, inputs[usize::from(high)]]),
            Change::Scale(scale) => (&[own], &[source, Input::Value(scale.into())]),
        };
        LaneOp::new(&op, results, sources, constants)
    };
    let arithmetic = inst.modifiers.iter().map(bind).collect();
    inst.upper_halves().rev().for_each(|high| _ = inputs.remove(high));
    arithmetic
}
