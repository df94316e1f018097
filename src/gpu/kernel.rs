//! From a module's entry to a program that one GPU can run.

use std::cell::LazyCell;
use std::sync::Arc;

use super::launch_bounds::{max_registers, registers_for, traded_registers};
use crate::config::{BlockNeeds, GpuConfig, Limiter, Occupancy, PRESETS};
use crate::diagnostic::Diagnostic;
use crate::exec::{Compiled, DivergenceModel, barriers_used};
use crate::program::{
    Architecture, Entry, Inst, Lowered, Module, Op, Program, Target, Usage, link, lower,
};
use crate::sm::{mark_uniform_branches, missing_hardware};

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
        let (entry, mut routine) = (module.entries[index].clone(), module.decode(index)?);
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
            module: Arc::clone(module),
            entry,
            paths: model.paths(&program),
            program,
            registers: registers.unwrap_or(lowered.registers),
            lowered,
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
        let program = self.program();
        let can_grow = program.functions.iter().any(|function| function.recursive)
            || program.insts.iter().any(|inst| matches!(inst.op, Op::StackAlloc { .. }));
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

fn refuse_missing<'a>(
    module: &Module,
    insts: impl Iterator<Item = &'a Inst>,
    config: &GpuConfig,
) -> Result<(), Diagnostic> {
    let load = |&(name, _)| Some((name, GpuConfig::load(name, "".as_ref()).ok()?));
    let presets: LazyCell<Vec<_>, _> = LazyCell::new(|| PRESETS.iter().filter_map(load).collect());
    let refusal = |inst: &Inst| {
        let span = || module.source.line_span(inst.origin.ptx_line);
        let name = || {
            let mut words = module.source.text()[span()].split_whitespace();
            words
                .find(|word| !word.starts_with(['@', '{']))
                .unwrap_or_default()
                .trim_end_matches(';')
        };
        let error = if let Some(key) = missing_hardware(inst, config) {
            let able = presets.iter().find(|(_, preset)| missing_hardware(inst, preset).is_none());
            let example = able.map_or_else(String::new, |(name, _)| format!(", such as `{name}`"));
            Diagnostic::new(format!("`{}` cannot run, as `gpu.{key}` is 0", name()))
                .help(format!("set `gpu.{key}` above 0, or choose another GPU{example}"))
        } else if config.warp_size < 32
            && matches!(inst.op, Op::Collective(_) | Op::ActiveMask | Op::Matrix(_))
        {
            Diagnostic::new(format!(
                "`{}` spans 32 lanes, but `gpu.warp_size` is {}",
                name(),
                config.warp_size
            ))
            .help("use a warp size of 32 or 64 for this kernel")
        } else {
            return None;
        };
        Some((inst.origin.ptx_line, error.at(&module.source, span())))
    };
    let by_line: std::collections::BTreeMap<_, _> = insts.filter_map(refusal).collect();
    Diagnostic::all(by_line.into_values()).map_or(Ok(()), Err)
}
