//! What each instruction of a program costs on this GPU, worked out once for a launch.

use smallvec::SmallVec;

use super::warp::Ready;
use crate::config::GpuConfig;
use crate::engine::{Cycle, Latency, PipeKind, Rate, Ticks};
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
    /// Whether it may need an MSHR.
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
    /// How much longer its guard takes to reach it than an operand does.
    pub guard_latency: Cycle,
    /// The rows that hold its operands.
    pub rows: Box<[u32]>,
}

/// The key that leaves this GPU without the hardware for `class`.
pub fn missing_hardware(class: Class, config: &GpuConfig) -> Option<&'static str> {
    match PipeKind::running(class, config) {
        (_, Rate::Lanes(0, key), _) => Some(key),
        _ => None,
    }
}

/// A register's entry in the scoreboard of a program with this `storage`.
pub fn scoreboard_entry(reg: Reg, storage: [u32; 3]) -> u32 {
    1 + storage[..reg.file as usize].iter().sum::<u32>() + reg.index
}

pub fn costs(code: &Code) -> Vec<Cost> {
    let program = &code.kernel.program;
    let entry = |reg| scoreboard_entry(reg, program.storage);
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
            guard_latency: inst.guard.map_or(0, |_| config.alu_guard_latency.into()),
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
    use crate::program::Special::{Clock, ClockHigh};
    let class = match (&inst.op, &inst.sources[..]) {
        // A constant at a fixed address is an operand of its user on real hardware.
        (Op::Load(access), [Operand::Imm(_)])
            if access.space == Space::Const && inst.class == Class::Memory =>
        {
            Class::Int
        }
        (Op::Special(Clock | ClockHigh), _) if inst.class == Class::SpecialRegister => Class::Int,
        _ => inst.class,
    };
    let (pipe, rate, latency) = PipeKind::running(class, config);
    let duration = match rate {
        Rate::Lanes(lanes, _) => Ticks::in_cycles(
            f64::from(config.warp_size * pipe.partitions(config)) / f64::from(lanes.max(1)),
        ),
        Rate::Interval(cycles) => Ticks::at(cycles.into()),
        Rate::Unlimited => Ticks::ZERO,
    };
    let latency = match latency {
        Latency::Fixed(cycles) => Ready::new(cycles.into(), Stall::Wait),
        Latency::Variable(cycles) => Ready::new(cycles.into(), Stall::ShortScoreboard),
    };
    (pipe, duration, latency)
}

/// The time to read the sources from the register banks, which the compiler is taken to have
/// balanced. The reuse cache supplies those that the instruction before also read, and the bypass
/// its results.
fn operand_ticks(inst: &Inst, before: Option<&Inst>, config: &GpuConfig) -> Ticks {
    if !matches!(inst.class, Class::Fp32 | Class::Int | Class::IntMul | Class::Half | Class::Fp64) {
        return Ticks::ZERO;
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
        0 | 1 => Ticks::ZERO,
        cycles => Ticks::at(cycles.into()),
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
