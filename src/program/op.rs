//! What an instruction does, apart from its operands.

use super::{BulkOp, ClusterOp, Label, MatrixOp, MbarrierOp, Pointer, Slot, TextureOp};
use crate::arith::{AluKind, AluOp, AtomicKind, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Alu(AluOp),
    /// Reads a special register into the one result.
    Special(Special),
    /// The local address of the running function's frame, plus this.
    FrameAddress(u64),
    /// `alloca`: the source is the size, the result a local address.
    StackAlloc {
        align: u32,
    },
    StackSave,
    StackRestore,
    /// The source is the base address. A result per element, extended as its type says.
    Load(Access),
    /// The base address, then a source per element.
    Store(Access),
    /// The base address, then a source per element (for `Cas`, all those compared and then all
    /// those swapped in). A reduction has no results. 128 bits are two `B64` elements.
    Atomic(AtomicKind, Access),
    /// The source is the base address. Never faults.
    Prefetch(Access),
    /// `cp.async`: the shared base, the global base, and how many bytes to read (the rest are
    /// zeros). A predicate in the third place is `ignore-src`.
    CopyAsync {
        bytes: u8,
        to_offset: i64,
        from_offset: i64,
        cache: Caching,
    },
    AsyncCommit,
    /// Waits until at most `pending` groups are in flight; `wait_all` commits first.
    AsyncWait {
        pending: u32,
        commit: bool,
    },
    Mbarrier(MbarrierOp, Pointer),
    Bulk(Box<BulkOp>),
    Cluster(Box<ClusterOp>),
    Matrix(Box<MatrixOp>),
    Texture(TextureOp),
    Fence(Scope),
    /// `nanosleep`: the source is in nanoseconds.
    Sleep,
    ActiveMask,
    /// The last source is the member mask; the others, and the results, are in PTX's order.
    Collective(Collective),
    /// The barrier's number; the thread count, 0 for the whole block; a predicate if it reduces.
    Barrier(BarrierKind),
    /// `uniform` is a promise, or a proof, that the active lanes agree.
    Branch {
        target: Label,
        uniform: bool,
    },
    /// `brx.idx`: the source picks the target.
    BranchIndexed(Box<[Label]>),
    /// An indirect call has the function's address as its source.
    Call(Box<Call>),
    /// Leaves a device function. In a kernel, `ret` is `Exit`.
    Return,
    Exit,
    Trap,
    /// The branch to the slow path of a division or root, and that path: it issues again for each
    /// step that its lanes have left in the source, which it counts down. The lanes stay together.
    SlowPath {
        is_double: bool,
    },
    /// A machine instruction that takes time and changes no value: a step of a division, a mask
    /// update, a hint. It waits for its sources, and its results hold nothing.
    Overhead(&'static str),
}

impl Op {
    pub(super) fn alu(kind: AluKind, ty: Type) -> Self {
        Self::Alu(AluOp::new(kind, ty))
    }

    /// Whether it ends the function for the lanes that run it.
    pub(super) fn leaves(&self) -> bool {
        matches!(self, Self::Return | Self::Exit | Self::Trap)
    }

    /// Where it may branch to.
    pub fn targets(&self) -> &[Label] {
        match self {
            Self::Branch { target, .. } => std::slice::from_ref(target),
            Self::BranchIndexed(targets) => targets,
            _ => &[],
        }
    }

    pub(crate) fn targets_mut(&mut self) -> &mut [Label] {
        match self {
            Self::Branch { target, .. } => std::slice::from_mut(target),
            Self::BranchIndexed(targets) => targets,
            _ => &mut [],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Const,
    /// The launch's constant bank, which holds the kernel's parameters.
    Bank,
    /// A parameter of a device function or a call, at an offset from the running function's
    /// frame. It is kept in local memory but timed as a register, where hardware has it.
    Frame,
}

impl Space {
    #[inline]
    pub(crate) fn may_be_global(self) -> bool {
        matches!(self, Self::Global | Self::Generic)
    }
}

/// A memory access to `base + offset`. A base in a narrow register is 32 bits wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub ty: Type,
    /// 1, 2, 4 or 8.
    pub elements: u8,
    pub offset: i64,
    pub cache: Caching,
    /// Volatile, or with a memory order: another thread may be watching.
    pub ordered: bool,
    /// The scope of the fence that goes before it, if it is a release.
    pub releases: Option<Scope>,
    /// Its scope, if it is an acquire.
    pub acquires: Option<Scope>,
    pub is_volatile: bool,
    /// `.nc`: nothing writes it during the kernel.
    pub read_only: bool,
    /// An atomic that the lanes combine into one update before it leaves the SM.
    pub combined: bool,
}

impl Access {
    /// To a generic address, with no offset, order or hint.
    pub(super) fn plain(ty: Type, elements: u8) -> Self {
        Self {
            space: Space::Generic,
            ty,
            elements,
            offset: 0,
            cache: Caching::AllLevels,
            ordered: false,
            releases: None,
            acquires: None,
            is_volatile: false,
            read_only: false,
            combined: false,
        }
    }

    pub fn bytes(&self) -> u32 {
        self.ty.bytes() * u32::from(self.elements)
    }

    pub fn pointer(&self) -> Pointer {
        Pointer { space: self.space, offset: self.offset }
    }

    /// Whether it acquires from beyond its block, so that L1 may then hold nothing.
    pub fn empties_l1(&self) -> bool {
        self.acquires.is_some_and(|scope| scope != Scope::Block)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caching {
    AllLevels,
    /// Passes L1 by: `.cg`, `.cv`, `.L1::no_allocate`, volatile, or ordered beyond the block.
    L2Only,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Scope { Block, Gpu, System }

/// A special register. The `u8` is the axis: 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Special {
    Tid(u8), Ntid(u8), Ctaid(u8), Nctaid(u8),
    LaneId, WarpId, NWarpId, WarpSize, SmId, NSmId, GridId,
    LaneMaskEq, LaneMaskLe, LaneMaskLt, LaneMaskGe, LaneMaskGt,
    Clock, ClockHigh, GlobalTimer, GlobalTimerHigh,
    DynamicSharedBytes, TotalSharedBytes,
    ClusterId(u8), NClusterId(u8), ClusterCtaid(u8), ClusterNctaid(u8),
    ClusterRank, ClusterBlocks, IsExplicitCluster,
    /// The address of what `grid.sync()` counts in; 0 unless the launch is cooperative.
    GridWorkspace, GridWorkspaceHigh,
}

impl Special {
    pub(crate) fn is_time(self) -> bool {
        matches!(self, Self::Clock | Self::ClockHigh | Self::GlobalTimer | Self::GlobalTimerHigh)
    }
}

/// An instruction in which the lanes of a warp meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Collective {
    /// `bar.warp.sync`.
    Sync,
    ShuffleUp, ShuffleDown, ShuffleButterfly, ShuffleIndex,
    VoteAll, VoteAny, VoteUniform, Ballot,
    MatchAny(Type), MatchAll(Type),
    /// `redux.sync`: the operation is applied across the members.
    Reduce(AluOp),
    /// `elect.sync`: results the leader's lane and whether this is it.
    Elect,
}

impl Collective {
    pub fn is_shuffle(self) -> bool {
        matches!(
            self,
            Self::ShuffleUp | Self::ShuffleDown | Self::ShuffleButterfly | Self::ShuffleIndex
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum BarrierKind {
    Sync, Arrive, Popc, And, Or,
    /// The two halves of `barrier.cluster`.
    ClusterArrive, ClusterWait,
    /// `setmaxnreg`, which waits for the block to have this many for each of the warp's threads.
    Registers(u16),
}

/// A call. Arguments and results are slots of the caller's frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An index into `Routine::functions`.
    Direct(u32),
    Indirect,
    /// `vprintf(format, arguments)`.
    Printf,
    /// `__assertfail(message, file, line, function, char_size)`.
    AssertFail,
    /// `malloc(bytes)`, or its aligned form `(bytes, align)`.
    Malloc,
    Free,
}
