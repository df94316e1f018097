//! What each instruction of a program costs on this GPU, worked out once for a launch.

use smallvec::SmallVec;

use super::tensor::{self, TensorRole};
use super::warp::{Ready, Series};
use crate::arith::AluKind::{Mad, Mul};
use crate::arith::{AtomicKind, Product, Type};
use crate::config::GpuConfig;
use crate::engine::{Cycle, Latency, PipeKind, Rate, Ticks};
use crate::exec::Code;
use crate::program::{
    self, Access, BarrierKind, BulkOp, Caching, Class, Inst, MbarrierOp, Op, Operand, Reg, RegFile,
    Scope, Space,
};
use crate::stats::Stall;

/// What an instruction does beyond using a pipe and producing results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Load(Caching),
    Store,
    Atomic(AtomicForm),
    Prefetch(Caching),
    Copy(Caching),
    CommitCopies,
    CommitBulk,
    AwaitCopies {
        series: Series,
        pending: u32,
        commit: bool,
    },
    Fence,
    Barrier,
    Mbarrier,
    Tensor(TensorRole),
    /// The slow path of an f64 operation, each step of which holds the FP64 pipe for this long.
    DoubleSlowPath(Ticks),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtomicForm {
    /// Whether lanes at one address make one update between them.
    pub is_combined: bool,
    pub is_float: bool,
    pub compares: bool,
    /// Whether shared memory lacks it, so that it loops there on a compare-and-swap.
    pub retries: bool,
}

#[derive(Clone, Debug)]
pub struct Cost {
    pub class: Class,
    pub pipe: PipeKind,
    pub role: Role,
    /// Whether it may need an MSHR.
    pub leaves_sm: bool,
    /// Whether a what-if makes it end in L1, in one pass.
    pub ends_in_l1: bool,
    pub is_texture: bool,
    /// Whether it may take effect at L2, and not at issue.
    pub is_ordered: bool,
    /// Whether it, or its reply, empties L1.
    pub acquires: bool,
    /// Whether it waits until all its warp's accesses have been answered.
    pub drains: bool,
    /// The stall of a warp that waits for its pipe.
    pub throttle: Stall,
    /// How long it holds the pipe; the load/store unit, at least.
    pub duration: Ticks,
    /// How long it takes to leave its scheduler's queue for the load/store unit.
    pub queue_interval: u32,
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

impl Cost {
    pub fn loads_through_l1(&self) -> bool {
        self.leaves_sm
            && matches!(self.role, Role::Load(cache) | Role::Copy(cache) if cache != Caching::L2Only)
    }
}

/// The key that leaves this GPU without the hardware for `inst`.
pub fn missing_hardware(inst: &Inst, config: &GpuConfig) -> Option<&'static str> {
    use BarrierKind::{ClusterArrive, ClusterWait};
    let (amount, key) = match (&inst.op, PipeKind::running(inst.class, config).1) {
        (Op::Matrix(op), _) => return tensor::missing_hardware(op, config),
        (Op::Texture(_), _) => (config.texture_lanes, "texture.lanes"),
        (Op::Mbarrier(..), _) => (config.mbarrier_lanes, "mbarrier.lanes"),
        (Op::Bulk(_), _) => (config.tma_bytes, "tma.bytes"),
        (Op::Cluster(op), _) if **op == program::ClusterOp::IsOwnShared => return None,
        (Op::Cluster(_) | Op::Barrier(ClusterArrive | ClusterWait), _) => {
            (config.cluster_max_blocks, "cluster.max_blocks")
        }
        (_, Rate::Lanes(lanes, key)) => (lanes, key),
        _ => return None,
    };
    (amount == 0).then_some(key)
}

/// A register's entry in the scoreboard of a program with this `storage`.
pub fn scoreboard_entry(reg: Reg, storage: [u32; 3]) -> u32 {
    1 + storage[..reg.file as usize].iter().sum::<u32>() + reg.index
}

pub fn costs(code: &Code) -> Vec<Cost> {
    let program = &code.kernel.program;
    let entry = |reg| scoreboard_entry(reg, program.storage);
    let recurses = code.kernel.recurses();
    let has_late_results = code.geometry.blocks_per_cluster() > 1
        || program.insts.iter().filter_map(access_of).any(|at| at.ordered);
    let before = std::iter::once(None).chain(program.insts.iter().map(Some));
    let cost = |(inst, before): (&Inst, Option<&Inst>)| {
        let config = &code.config;
        let class = timed_class(inst, config);
        let (pipe, duration, latency) = pipe_and_latency(inst, class, config);
        let mut reads = inst.sources.iter().filter_map(|source| source.reg()).map(entry);
        let access = access_of(inst);
        let leaves_sm = matches!(inst.op, Op::CopyAsync { .. } | Op::Texture(_))
            || access.is_some_and(|access| {
                matches!(access.space, Space::Global | Space::Generic | Space::Local)
                    && !is_ideally_local(inst, config)
            });
        let mut cost = Cost {
            class: inst.class,
            is_texture: matches!(inst.op, Op::Texture(_)),
            pipe,
            role: role(inst, class, config),
            leaves_sm,
            ends_in_l1: config.ideal_memory
                || config.ideal_global_atomics && matches!(inst.op, Op::Atomic(..)),
            is_ordered: leaves_sm && access.is_some_and(|access| access.ordered),
            acquires: access.is_some_and(|access| access.empties_l1())
                || inst.op == Op::Barrier(BarrierKind::ClusterWait),
            drains: match inst.op {
                _ if before.and_then(access_of).is_some_and(|before| before.empties_l1()) => true,
                Op::Fence(scope) => scope != Scope::Block,
                Op::Store(access) | Op::Atomic(_, access) => {
                    access.releases.is_some_and(|scope| scope != Scope::Block)
                }
                // Registers are saved and restored, so no result may be on its way to one.
                Op::Call(_) | Op::Return => recurses && has_late_results,
                _ => false,
            },
            throttle: match pipe {
                PipeKind::LoadStore if leaves_sm => Stall::LgThrottle,
                PipeKind::LoadStore => Stall::MioThrottle,
                _ => Stall::MathPipeThrottle,
            },
            duration: duration.max(operand_ticks(inst, before, config)),
            queue_interval: queue_interval(inst, config),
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
        };
        if let Op::Matrix(op) = &inst.op {
            tensor::refine(&mut cost, inst, op, config);
        }
        cost
    };
    program.insts.iter().zip(before).map(cost).collect()
}

fn access_of(inst: &Inst) -> Option<&Access> {
    match &inst.op {
        Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::Prefetch(access) => {
            Some(access)
        }
        _ => None,
    }
}

/// Whether `ideal.local_memory` makes a move of it.
fn is_ideally_local(inst: &Inst, config: &GpuConfig) -> bool {
    config.ideal_local_memory
        && matches!(inst.op, Op::Load(access) | Op::Store(access) if access.space == Space::Local)
}

/// Its class, unless its operands take it another way.
fn timed_class(inst: &Inst, config: &GpuConfig) -> Class {
    use crate::program::Special::{Clock, ClockHigh};
    match (&inst.op, &inst.sources[..], inst.class) {
        _ if is_ideally_local(inst, config) => Class::Int,
        // A constant at a fixed address is an operand of its user on real hardware.
        (Op::Load(access), [Operand::Imm(_)], Class::Memory) if access.space == Space::Const => {
            Class::Int
        }
        (Op::Load(access), [Operand::Reg(_)], Class::Int) if access.space == Space::Bank => {
            Class::Memory
        }
        (Op::Special(Clock | ClockHigh), _, Class::SpecialRegister) => Class::Int,
        (.., class) => class,
    }
}

fn pipe_and_latency(inst: &Inst, class: Class, config: &GpuConfig) -> (PipeKind, Ticks, Ready) {
    let (pipe, rate, latency) = PipeKind::running(class, config);
    let over = |lanes: u32, partitions: u32| {
        Ticks::in_cycles(f64::from(config.warp_size * partitions) / f64::from(lanes.max(1)))
    };
    let duration = match (rate, &inst.op) {
        (Rate::Lanes(lanes, _), Op::Alu(op))
            if class == Class::Half && matches!(op.ty, Type::Bf16 | Type::Bf16x2) =>
        {
            over(lanes.min(config.alu_bf16_lanes), pipe.partitions(config))
        }
        // The high half of a product takes a second turn.
        (Rate::Lanes(lanes, _), Op::Alu(op))
            if class == Class::IntMul
                && matches!(op.kind, Mul(product) | Mad(product) if product != Product::Low) =>
        {
            over(lanes, pipe.partitions(config)) * 2
        }
        (Rate::Lanes(lanes, _), _) => over(lanes, pipe.partitions(config)),
        (Rate::Interval(cycles), _) => Ticks::at(cycles.into()),
        (Rate::Unlimited, _) if class != Class::Memory => Ticks::ZERO,
        (Rate::Unlimited, Op::Collective(_)) => over(config.lsu_shuffle_lanes, 1),
        (Rate::Unlimited, Op::Mbarrier(MbarrierOp::Arrive { .. }, _)) => {
            over(config.mbarrier_lanes, 1)
        }
        (Rate::Unlimited, Op::Texture(_)) => over(config.texture_lanes, 1),
        (Rate::Unlimited, _) => over(config.lsu_lanes, 1),
    };
    let latency = match latency {
        _ if matches!(inst.op, Op::Mbarrier(..)) => {
            Ready::new(config.mbarrier_latency.into(), Stall::Mbarrier)
        }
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
    let words = fresh.into_iter().map(program::words).sum::<i32>() as u32;
    if words <= config.sm_register_banks {
        return Ticks::ZERO;
    }
    Ticks::at(words.into()) / config.sm_register_banks
}

/// An access's address and data are read from the registers as it leaves the queue.
fn queue_interval(inst: &Inst, config: &GpuConfig) -> u32 {
    let words = access_of(inst).map_or(0, |access| {
        let address = if access.space.may_be_global() { 2 } else { 1 };
        let values = inst.sources.len() as u32 - 1;
        address + values * access.ty.bytes().div_ceil(4)
    });
    config.lsu_queue_interval.max(words * config.lsu_register_interval)
}

fn role(inst: &Inst, class: Class, config: &GpuConfig) -> Role {
    match inst.op {
        _ if is_ideally_local(inst, config) => Role::Plain,
        Op::Load(access) | Op::Store(access)
            if matches!(access.space, Space::Frame | Space::Bank) && class != Class::Memory =>
        {
            Role::Plain
        }
        Op::Load(access) => Role::Load(access.cache),
        Op::Texture(_) => Role::Load(Caching::AllLevels),
        Op::Store(_) => Role::Store,
        Op::Atomic(kind, access) => Role::Atomic(AtomicForm {
            is_combined: access.combined,
            is_float: access.ty.is_float(),
            compares: kind == AtomicKind::Cas,
            retries: !matches!(kind, AtomicKind::Cas | AtomicKind::Exch)
                && (access.ty.is_float() || access.ty.bits() == 64),
        }),
        Op::Prefetch(access) => Role::Prefetch(access.cache),
        Op::CopyAsync { cache, .. } => Role::Copy(cache),
        Op::AsyncCommit => Role::CommitCopies,
        Op::AsyncWait { pending, commit } => {
            Role::AwaitCopies { series: Series::Copies, pending, commit }
        }
        Op::Mbarrier(..) => Role::Mbarrier,
        Op::Bulk(ref op) => match **op {
            BulkOp::Commit => Role::CommitBulk,
            BulkOp::Wait { pending, for_reads } => {
                let series = if for_reads { Series::BulkReads } else { Series::BulkWrites };
                Role::AwaitCopies { series, pending, commit: false }
            }
            _ => Role::Plain,
        },
        Op::Fence(_) => Role::Fence,
        Op::Barrier(_) => Role::Barrier,
        Op::SlowPath { is_double: true } => {
            // Of the 56 steps that a zero numerator takes, 13 are f64 arithmetic.
            let (_, duration, _) = pipe_and_latency(inst, Class::Fp64, config);
            Role::DoubleSlowPath(duration * 13 / 56)
        }
        _ => Role::Plain,
    }
}

fn hold(inst: &Inst, config: &GpuConfig) -> Ready {
    let (stall, cycles) = match inst.op {
        Op::Fence(Scope::Block) => (Stall::Membar, config.fence_block_latency),
        Op::Fence(Scope::Gpu) => (Stall::Membar, config.fence_gpu_latency),
        Op::Fence(Scope::System) => (Stall::Membar, config.fence_system_latency),
        Op::AsyncCommit | Op::AsyncWait { .. } | Op::Barrier(_) | Op::Sleep | Op::Bulk(_) => {
            (Stall::Wait, 1)
        }
        Op::Mbarrier(MbarrierOp::Arrive { .. }, _) => {
            (Stall::Mbarrier, config.mbarrier_release_latency)
        }
        _ if inst.class == Class::Control => (Stall::BranchResolving, config.branch_latency),
        _ => (Stall::Wait, 1),
    };
    Ready::new(cycles.into(), stall)
}
