//! Arithmetic on all the lanes of a warp at once, in the host's widest vector instructions.

use super::registers::{Input, LaneMask, Place, Registers};
use crate::arith::AluOp;

/// What the instructions of one launch share, such as rows of constants.
#[derive(Clone, Debug, Default)]
pub struct Constants {}

/// An arithmetic instruction bound to its operands.
#[derive(Clone, Debug)]
pub struct LaneOp {}

impl LaneOp {
    pub fn new(op: &AluOp, results: &[Place], inputs: &[Input], constants: &mut Constants) -> Self {
        todo!("{op:?} {results:?} {inputs:?} {constants:?}")
    }

    /// Writes the results of the lanes in `mask`, and leaves the other lanes as they are.
    pub fn execute(&self, registers: &mut Registers, constants: &Constants, mask: LaneMask) {
        todo!("{registers:?} {constants:?} {mask}")
    }
}
