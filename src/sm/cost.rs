//! What each instruction of a program costs on this GPU, worked out once for a launch.

use smallvec::SmallVec;

use super::pipe::PipeKind;
use super::warp::Ready;
use crate::config::GpuConfig;
use crate::engine::{Ticks, ticks_at, ticks_in};
use crate::exec::Code;
use crate::program::{Caching, Class, Inst, Op, Operand, Reg, RegFile, Scope, Space};
use crate::stats::Stall;

/// What an instruction does beyond using a pipe and producing results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Load(Caching),
    Store,
    Atomic,
    Prefetch,
    Copy(Caching),
    CommitCopies,
    AwaitCopies { pending: u32, commit: bool },
    Fence,
}

#[derive(Clone, Debug)]
pub struct Cost {
    pub class: Class,
    pub pipe: PipeKind,
    pub role: Role,
    /// Whether it may need a miss entry.
    pub leaves_sm: bool,
    /// Whether its lanes make one atomic update between them.
    pub is_combined: bool,
    /// The stall of a warp that waits for its pipe.
    pub throttle: Stall,
    /// How long it holds the pipe.
    pub duration: Ticks,
    /// When its results are ready, counted from its issue.
    pub latency: Ready,
    /// How long its warp then waits, and why.
    pub hold: Ready,
    /// Entries of the scoreboard. Entry 0 is always ready, and stands in for what is missing.
    pub reads: [u32; 3],
    pub more_reads: Box<[u32]>,
    pub writes: Box<[u32]>,
    pub guard: u32,
    /// The rows that hold its operands.
    pub rows: Box<[u32]>,
}

/// The key that leaves this GPU without the hardware for `class`.
pub fn missing_hardware(class: Class, config: &GpuConfig) -> Option<&'static str> {
    match class {
        Class::Fp64 if config.alu_fp64_lanes == 0 => Some("alu.fp64_lanes"),
        Class::Half if config.alu_half_lanes == 0 => Some("alu.half_lanes"),
        Class::Sfu if config.alu_sfu_lanes == 0 => Some("alu.sfu_lanes"),
        _ => None,
    }
}

pub fn costs(code: &Code) -> Vec<Cost> {
    let program = &code.kernel.program;
    let [preds, narrow, _] = program.storage;
    let entry = |reg: Reg| 1 + reg.index + [0, preds, preds + narrow][reg.file as usize];
    let before = std::iter::once(None).chain(program.insts.iter().map(Some));
    let cost = |(inst, before): (&Inst, Option<&Inst>)| {
        let config = &code.config;
        let (pipe, duration, latency) = pipe_and_latency(inst, config);
        let mut reads = inst.sources.iter().filter_map(|source| source.reg()).map(entry);
        let leaves_sm = match &inst.op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::Prefetch(access) => {
                matches!(access.space, Space::Global | Space::Generic | Space::Local)
            }
            op => matches!(op, Op::CopyAsync { .. }),
        };
        Cost {
            class: inst.class,
            pipe,
            role: role(inst),
            leaves_sm,
            is_combined: matches!(inst.op, Op::Atomic(_, access) if access.combined),
            throttle: match pipe {
                PipeKind::LoadStore if leaves_sm => Stall::LgThrottle,
                PipeKind::LoadStore => Stall::MioThrottle,
                _ => Stall::MathPipeThrottle,
            },
            duration: duration.max(operand_ticks(inst, before, config)),
            latency,
            hold: hold(inst, config),
            reads: [(); 3].map(|()| reads.next().unwrap_or(0)),
            more_reads: reads.collect(),
            writes: inst.results.iter().copied().map(entry).collect(),
            guard: inst.guard.map_or(0, |guard| entry(guard.pred)),
            rows: inst
                .reads()
                .chain(inst.results.iter().copied())
                .flat_map(|reg| code.rows_of(reg))
                .collect(),
        }
    };
    program.insts.iter().zip(before).map(cost).collect()
}

fn pipe_and_latency(inst: &Inst, config: &GpuConfig) -> (PipeKind, Ticks, Ready) {
    let on = |pipe: PipeKind, lanes: u32, latency| {
        let cycles = f64::from(config.warp_size * pipe.parts(config)) / f64::from(lanes.max(1));
        (pipe, ticks_in(cycles), latency)
    };
    let fixed = |cycles: u32| Ready::new(cycles.into(), Stall::Wait);
    let variable = |cycles: u32| Ready::new(cycles.into(), Stall::ShortScoreboard);
    let integer = |latency| on(PipeKind::Int, config.alu_int_lanes, latency);
    // A constant at a fixed address is an operand of its user on real hardware.
    let is_operand = matches!((&inst.op, &inst.sources[..]), (Op::Load(a), [Operand::Imm(_)]) if a.space == Space::Const);
    match inst.class {
        Class::Fp32 => on(PipeKind::Fp32, config.alu_fp32_lanes, fixed(config.alu_fp32_latency)),
        Class::Int => integer(fixed(config.alu_int_latency)),
        Class::IntMul => {
            let pipe = if config.alu_int_mul_on_fp32 { PipeKind::Fp32 } else { PipeKind::Int };
            on(pipe, config.alu_int_lanes, fixed(config.alu_int_mul_latency))
        }
        Class::Half => on(PipeKind::Half, config.alu_half_lanes, fixed(config.alu_half_latency)),
        Class::Fp64 => on(PipeKind::Fp64, config.alu_fp64_lanes, fixed(config.alu_fp64_latency)),
        Class::Sfu => on(PipeKind::Sfu, config.alu_sfu_lanes, variable(config.alu_sfu_latency)),
        Class::Convert64 => {
            let latency = config.alu_sfu_latency.max(config.alu_fp64_latency);
            on(PipeKind::Fp64, config.alu_convert64_lanes, variable(latency))
        }
        Class::SpecialRegister if is_clock(&inst.op) => integer(fixed(config.alu_int_latency)),
        Class::SpecialRegister => integer(variable(config.alu_special_latency)),
        Class::Memory if is_operand => integer(fixed(config.alu_int_latency)),
        Class::Memory => (PipeKind::LoadStore, 0, variable(config.lsu_shuffle_latency)),
        Class::Control => (PipeKind::Branch, 0, fixed(1)),
        Class::Scalar => (
            PipeKind::Scalar,
            ticks_at(config.alu_scalar_interval.into()),
            fixed(config.alu_scalar_latency),
        ),
    }
}

fn is_clock(op: &Op) -> bool {
    use crate::program::Special::{Clock, ClockHigh};
    matches!(op, Op::Special(Clock | ClockHigh))
}

/// The time to read the sources from the register banks, which the compiler is taken to have
/// balanced. The reuse cache supplies those that the instruction before also read, and the bypass
/// its results.
fn operand_ticks(inst: &Inst, before: Option<&Inst>, config: &GpuConfig) -> Ticks {
    if !matches!(inst.class, Class::Fp32 | Class::Int | Class::IntMul | Class::Half | Class::Fp64) {
        return 0;
    }
    let mut fresh: SmallVec<[Reg; 4]> =
        inst.reads().filter(|reg| reg.file != RegFile::Pred).collect();
    fresh.sort_unstable();
    fresh.dedup();
    fresh.retain(|reg| {
        before.is_none_or(|before| {
            !before.results.contains(reg) && before.reads().all(|read| read != *reg)
        })
    });
    let words: u32 = fresh.iter().map(|reg| if reg.file == RegFile::Wide { 2 } else { 1 }).sum();
    match words.div_ceil(config.sm_register_banks) {
        0 | 1 => 0,
        cycles => ticks_at(cycles.into()),
    }
}

fn role(inst: &Inst) -> Role {
    match inst.op {
        Op::Load(access) | Op::Store(access)
            if matches!(access.space, Space::Frame | Space::Bank) =>
        {
            Role::Plain
        }
        Op::Load(access) => Role::Load(access.cache),
        Op::Store(_) => Role::Store,
        Op::Atomic(..) => Role::Atomic,
        Op::Prefetch(_) => Role::Prefetch,
        Op::CopyAsync { cache, .. } => Role::Copy(cache),
        Op::AsyncCommit => Role::CommitCopies,
        Op::AsyncWait { pending, commit } => Role::AwaitCopies { pending, commit },
        Op::Fence(_) => Role::Fence,
        _ => Role::Plain,
    }
}

fn hold(inst: &Inst, config: &GpuConfig) -> Ready {
    let (stall, cycles) = match inst.op {
        Op::Fence(Scope::Block) => (Stall::Membar, config.fence_block_latency),
        Op::Fence(Scope::Gpu) => (Stall::Membar, config.fence_gpu_latency),
        Op::Fence(Scope::System) => (Stall::Membar, config.fence_system_latency),
        Op::AsyncCommit | Op::AsyncWait { .. } | Op::Barrier(_) | Op::Sleep => (Stall::Wait, 1),
        _ if inst.class == Class::Control => (Stall::BranchResolving, config.branch_latency),
        _ => (Stall::Wait, 1),
    };
    Ready::new(cycles.into(), stall)
}
