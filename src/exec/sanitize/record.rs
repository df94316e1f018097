//! One run of an access, as the history of its line keeps it.

use super::knowledge::{MbarrierId, Time};
use super::runs::Span;
use crate::program::Pc;

/// A volatile access is one to data in shared memory. A flag's, and any to global memory, is atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    VolatileRead,
    VolatileWrite,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Read,
        Self::Write,
        Self::VolatileRead,
        Self::VolatileWrite,
        Self::AtomicRead,
        Self::AtomicWrite,
    ];

    pub const fn writes(self) -> bool {
        matches!(self, Self::Write | Self::VolatileWrite | Self::AtomicWrite)
    }

    pub const fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    pub const fn is_volatile(self) -> bool {
        matches!(self, Self::VolatileRead | Self::VolatileWrite)
    }

    pub const fn may_race_with(self, other: Self) -> bool {
        (self.writes() || other.writes())
            && (self.is_plain() || other.is_plain() || self.is_volatile() && other.is_volatile())
    }
}

/// What makes the access, and so what must be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Thread,
    Copy,
    BulkStore,
    Product,
    CountedBy(MbarrierId),
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub time: Time,
    pub pc: Pc,
    /// Its number in the launch, cluster by cluster.
    pub warp: u32,
    pub span: Span,
    pub kind: Kind,
    pub agent: Agent,
    /// Whether other threads store the same value beside it, so that it does not matter which wins.
    pub is_agreed: bool,
}

impl Record {
    /// Whether the two need an order.
    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.span.overlaps(other.span) && self.kind.may_race_with(other.kind)
    }
}
