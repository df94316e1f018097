//! Lowers PTX as ptxas does, in separate passes that keep source lines and values.

mod pressure;

use super::Routine;

/// What the passes know of the machine and the kernel's limits.
#[derive(Clone, Debug)]
pub struct Target {
    /// `false` leaves the PTX as written.
    pub optimize: bool,
    /// The most registers a thread may have.
    pub max_registers: u32,
    /// The registers that the real compiler used, when known: the scheduler's budget.
    pub registers: Option<u32>,
    /// The longest arm, in instructions, that becomes predication; 0 keeps every branch.
    pub predicate_limit: u32,
    /// The same for an arm that starts with a global load.
    pub predicate_load_limit: u32,
    /// The most instructions that a loop is unrolled to; 0 for no unrolling.
    pub unroll_limit: u32,
}

/// What lowering found out.
#[derive(Clone, Debug, Default)]
pub struct Lowered {
    /// An estimate of the 32-bit registers that a thread needs.
    pub registers: u32,
    /// The branches that became predication.
    pub predicated_branches: Vec<super::Origin>,
}

pub fn lower(routine: &mut Routine, target: &Target) -> Lowered {
    let registers = pressure::estimate(routine).min(target.max_registers);
    Lowered { registers, predicated_branches: Vec::new() }
}
