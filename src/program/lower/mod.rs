//! Lowers PTX as ptxas does, in separate passes that keep source lines and values.

mod addresses;
mod alignment;
mod architecture;
mod atomics;
mod bank;
mod bases;
mod branches;
mod build;
mod coalesce;
mod common;
mod contract;
mod copies;
mod dead;
mod definitions;
mod dependence;
mod expand;
mod flow;
mod fold;
mod fuse;
mod invariants;
mod logic;
mod matrices;
mod modifiers;
mod pipes;
mod predicate;
mod pressure;
mod recipes;
mod rename;
mod schedule;
mod shared_accesses;
mod sink;
mod spill;
#[cfg(test)]
mod tests;
mod unroll;
mod unroll_plan;
mod values;

use serde::{Deserialize, Serialize};

pub use self::architecture::Architecture;
use self::contract::Form;
use super::{Function, Origin, Routine};
pub use build::words;

/// What the passes know of the machine and the kernel's limits.
#[derive(Clone, Debug)]
pub struct Target {
    /// `false` leaves the PTX as written.
    pub optimize: bool,
    pub architecture: Architecture,
    /// If integer multiplies share the FP32 pipe: how long an f32 operation holds it, against one
    /// of them.
    pub fp32_load_on_multiplier: Option<f64>,
    /// The most registers a thread may have.
    pub max_registers: u32,
    /// The registers that a thread has, when known: the scheduler's budget.
    pub registers: Option<u32>,
    /// What ptxas made of the kernel, when known.
    pub usage: Option<Usage>,
    /// The most registers that still let an SM fill up with threads: the budget otherwise.
    pub free_registers: u32,
    /// The longest arm, in instructions, that becomes predication; 0 keeps every branch.
    pub predicate_limit: u32,
    /// The same for an arm that starts with a global load.
    pub predicate_load_limit: u32,
    /// The most instructions that a loop is unrolled to; 0 for no unrolling.
    pub unroll_limit: u32,
    /// What would spill stays in registers, and the kernel is counted no more of them.
    pub has_free_spills: bool,
}

/// What ptxas reports of a kernel and the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Usage {
    pub registers: u32,
    /// The bytes that its spill stores and spill loads name, each instruction counted once.
    pub spill_traffic: u64,
    /// The bytes of its own stack frame.
    pub frame_bytes: u32,
}

/// What lowering found out.
#[derive(Clone, Debug, Default)]
pub struct Lowered {
    /// An estimate of the 32-bit registers that a thread needs.
    pub registers: u32,
    /// The bytes of local memory that a thread has for spills.
    pub spill_bytes: u32,
    /// Whether it was fitted to its registers at all.
    pub may_spill: bool,
    /// The branches that became predication.
    pub predicated_branches: Vec<Origin>,
}

/// Rewrites `routine` into what the machine would run.
pub fn lower(routine: &mut Routine, target: &Target) -> Lowered {
    for function in &mut routine.functions {
        matrices::select_products(function, target.architecture);
    }
    if !target.optimize {
        // How many registers a kernel takes does not depend on how it is simulated.
        let uncapped = Target { optimize: true, registers: None, ..target.clone() };
        let compiled = lower(&mut routine.clone(), &uncapped);
        for function in routine.functions.iter_mut().filter(|_| !routine.debug) {
            contract::multiplies(function, Form::AsWritten);
            pipes::select_conversions(function, target.architecture);
        }
        return Lowered { registers: compiled.registers, ..Lowered::default() };
    }
    let mut predicated_branches = Vec::new();
    for (index, function) in routine.functions.iter_mut().enumerate() {
        if !routine.debug {
            contract::multiplies(function, Form::ToOptimize);
            simplify_values(function, &routine.constants);
            reshape(function, index == 0, target, &mut predicated_branches);
            atomics::combine(function, index == 0, target.architecture);
            modifiers::absorb(function, target.architecture);
            dead::remove(function);
        }
        pipes::select_conversions(function, target.architecture);
        expand::into_machine_steps(function, index == 0, target.architecture);
    }
    let spill_bytes = if routine.debug { 0 } else { allocate(routine, target) };
    predicated_branches.sort_by_key(|origin| origin.ptx_line);
    Lowered {
        registers: pressure::estimate(routine).min(target.max_registers),
        spill_bytes,
        may_spill: !routine.debug,
        predicated_branches,
    }
}

/// Fits the routine in its registers and orders it. Returns the bytes that it spills to.
fn allocate(routine: &mut Routine, target: &Target) -> u32 {
    routine.functions.iter_mut().for_each(sink::fragments);
    let budget = pressure::budget(routine, target);
    routine.functions.iter_mut().for_each(|function| sink::crowded_blocks(function, budget));
    let spilled = spill::fit(routine, target);
    let budget = spilled.as_ref().map_or(budget, |spilled| spilled.budget.max(budget));
    for function in &mut routine.functions {
        schedule::reorder(function, budget);
        pipes::balance(function, target);
    }
    spilled.map_or(0, |spilled| spilled.bytes)
}

fn simplify_values(function: &mut Function, constants: &bank::Constants) {
    branches::tidy(function);
    bank::read_parameters(function);
    simplify(function);
    if bank::read_constants(function, constants) {
        simplify(function);
    }
    definitions::rewrite(function, |inst, known| {
        fuse::arithmetic(inst, known);
        logic::fuse(inst, known);
        true
    });
    dead::remove(function);
    coalesce::merge_copies(function);
}

fn reshape(
    function: &mut Function,
    is_kernel: bool,
    target: &Target,
    predicated_branches: &mut Vec<Origin>,
) {
    predicate::convert_short_arms(function, target, predicated_branches);
    invariants::hoist(function, target.registers.unwrap_or(target.max_registers));
    if unroll::small_loops(function, is_kernel, target.unroll_limit as usize) {
        branches::tidy(function);
        simplify(function);
        bases::share(function);
        dead::remove(function);
    }
    matrices::meet_once(function);
    matrices::delay_commits(function);
    shared_accesses::merge(function);
}

/// The passes that look at one instruction at a time share a walk, so that each sees what the
/// others made of the instructions before it.
fn simplify(function: &mut Function) {
    rename::split_values(function);
    let mut computed = common::Computed::new(function);
    definitions::rewrite(function, |inst, known| {
        let runs = copies::propagate(inst, known);
        if runs {
            fold::simplify(inst, known);
            matrices::forget_unused_sums(inst);
            addresses::absorb_offsets(inst, known);
            computed.reuse(inst, known);
        }
        runs
    });
    dead::remove(function);
    branches::tidy(function);
}
