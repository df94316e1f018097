//! From a module's entry to a program that one GPU can run.

use std::sync::{Arc, OnceLock};

use super::launch_bounds::{max_registers, registers_for, traded_registers};
use super::refusal::refuse_missing;
use crate::config::{BlockNeeds, GpuConfig, Limiter, Occupancy};
use crate::diagnostic::Diagnostic;
use crate::exec::{Compiled, DivergenceModel, barriers_used};
use crate::program::{
    Architecture, Entry, Lowered, Module, Op, Program, Target, Usage, link, lower,
};
use crate::sm::mark_uniform_branches;

/// A kernel compiled for one GPU. It is cheap to clone.
#[derive(Clone)]
pub struct Kernel {
    pub(super) compiled: Arc<Compiled>,
    registers_are_estimated: bool,
}

impl Kernel {
    pub(super) fn compile(
        module: &Arc<Module>,
        name: &str,
        config: &GpuConfig,
        registers: Option<u32>,
        usage: Option<Usage>,
        model: &dyn DivergenceModel,
    ) -> Result<Self, Diagnostic> {
        let index = module.find_entry(name)?;
        let entry = module.entries[index].clone();
        let mut routine = module.decode(index)?;
        refuse_missing(
            module,
            routine.functions.iter().flat_map(|function| function.insts()),
            config,
        )?;
        let registers = registers.or(usage.map(|usage| usage.registers));
        let at_launch = max_registers(&entry, config);
        let traded = traded_registers(&mut routine, &entry);
        let registers = registers.or(traded.map(|_| at_launch));
        let target = Target {
            optimize: config.compiler_optimize,
            architecture: Architecture(config.compute_capability),
            fp32_load_on_multiplier: (config.alu_int_mul_on_fp32)
                .then(|| f64::from(config.alu_int_lanes) / f64::from(config.alu_fp32_lanes.max(1))),
            max_registers: at_launch.max(traded.unwrap_or(0)),
            registers: registers.max(traded),
            usage,
            free_registers: registers_for(config.max_warps(), config),
            predicate_limit: config.compiler_predicate_limit,
            predicate_load_limit: config.compiler_predicate_load_limit,
            unroll_limit: config.compiler_unroll_limit,
            has_free_spills: config.ideal_spills,
        };
        let lowered = lower(&mut routine, &target);
        for (index, function) in routine.functions.iter_mut().enumerate() {
            model.compile(function, index == 0);
            if config.compacts() {
                mark_uniform_branches(function, index == 0);
            }
        }
        let program = link(routine);
        // Lowering brings in hardware of its own: a division uses the special function unit.
        refuse_missing(module, program.insts.iter(), config)?;
        let compiled = Compiled {
            blocks_interact: OnceLock::new(),
            module: Arc::clone(module),
            entry,
            paths: model.paths(&program),
            program,
            registers: registers.unwrap_or(lowered.registers),
            lowered,
            provenance: Default::default(),
        };
        Ok(Self { compiled: Arc::new(compiled), registers_are_estimated: registers.is_none() })
    }

    /// The registers of each thread: as given, or else estimated.
    pub fn registers(&self) -> u32 {
        self.compiled.registers
    }

    /// What a block of it takes from an SM.
    pub(crate) fn needs(&self, config: &GpuConfig, threads: u32, dynamic_bytes: u64) -> BlockNeeds {
        let mut needs = BlockNeeds {
            threads,
            registers: self.registers(),
            shared_bytes: dynamic_bytes.saturating_add(self.entry().shared_bytes.into()),
            barriers: barriers_used(self.program()),
        };
        let fits = |needs| Occupancy::of(config, needs).allowed[Limiter::Registers as usize] > 0;
        if self.registers_are_estimated {
            // An estimate is not sure enough to refuse a launch by.
            let fitting =
                (1..=needs.registers).rfind(|&registers| fits(BlockNeeds { registers, ..needs }));
            needs.registers = fitting.unwrap_or(needs.registers);
        }
        needs
    }

    /// The most local memory that a thread can come to use.
    pub(crate) fn most_stack_bytes(&self, config: &GpuConfig) -> u64 {
        let can_grow = self.compiled.recurses()
            || self.program().insts.iter().any(|inst| matches!(inst.op, Op::StackAlloc { .. }));
        let growth = if can_grow { u64::from(config.sm_stack_kib) << 10 } else { 0 };
        self.compiled.frame_bytes() + growth
    }

    pub(crate) fn entry(&self) -> &Entry {
        &self.compiled.entry
    }

    pub(crate) fn module(&self) -> &Arc<Module> {
        &self.compiled.module
    }

    pub(crate) fn program(&self) -> &Program {
        &self.compiled.program
    }

    pub(crate) fn lowered(&self) -> &Lowered {
        &self.compiled.lowered
    }
}
