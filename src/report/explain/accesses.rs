//! What a kernel's instructions add up to, and on which lines.

use indexmap::IndexMap;

use super::copies::{starts_copy, waiting_cycles};
use super::lines::{Lines, cuda_line};
use super::profile::{KernelProfile, ratio};
use crate::program::{Inst, MatrixOp, Op, Space};
use crate::report::number::rounded;
use crate::stats::{InstructionFigures, Stall};

pub const SECTOR_BYTES: u64 = crate::memory::SECTOR_BYTES as u64;
/// A frame may be this much larger than its spills, for their alignment.
const FRAME_PADDING: u64 = 8;

/// An amount, summed over the instructions.
pub struct Total {
    pub amount: u64,
    /// The line that adds most to it.
    pub place: String,
    /// Of the instructions there that add to it.
    pub there: InstructionFigures,
}

pub struct Accesses<'a> {
    pub kernel: &'a KernelProfile,
    pub lines: &'a Lines,
}

/// The instructions whose bank conflicts have one remedy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedAccess {
    Plain,
    Atomic,
    /// Those that need rows aligned to 16 bytes.
    Rows,
}

impl SharedAccess {
    fn of(op: &Op) -> Self {
        match op {
            Op::Atomic(..) => Self::Atomic,
            Op::CopyAsync { bytes: 16, .. } => Self::Rows,
            Op::Matrix(op) if matches!(**op, MatrixOp::Load(_) | MatrixOp::Store(_)) => Self::Rows,
            _ => Self::Plain,
        }
    }
}

/// The way that a global request goes. An asynchronous copy is a load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Load, Self::Store];

    pub fn of(op: &Op) -> Self {
        match op {
            Op::Store(_) => Self::Store,
            Op::Matrix(op) if matches!(**op, MatrixOp::Store(_)) => Self::Store,
            _ => Self::Load,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
        }
    }
}

pub fn is_local(op: &Op) -> bool {
    matches!(op, Op::Load(access) | Op::Store(access) if access.space == Space::Local)
}

/// A generic address shows its space only as it runs.
pub fn is_global_atomic(op: &Op, figures: &InstructionFigures) -> bool {
    matches!(op, Op::Atomic(..)) && figures.other_sectors > 0
}

pub fn is_shared_atomic(op: &Op, figures: &InstructionFigures) -> bool {
    matches!(op, Op::Atomic(..)) && figures.other_sectors == 0
}

/// Whether its local memory holds anything but spills.
pub fn has_local_arrays(kernel: &KernelProfile) -> bool {
    let functions = &kernel.kernel.program().functions;
    let frames: u64 = functions.iter().map(|it| u64::from(it.signature.frame_bytes)).sum();
    let spills = kernel.stats.spill_bytes;
    spills == 0 || frames > spills + FRAME_PADDING * functions.len() as u64
}

/// The sectors of an average request, and the fewest that would do if that is clearly fewer.
pub fn sectors_in_words(figures: &InstructionFigures) -> String {
    let taken = ratio(figures.global_sectors, figures.global_requests);
    let fewest = ratio(figures.global_sectors - figures.excess_sectors, figures.global_requests);
    let [taken_text, fewest_text] = [taken, fewest].map(|sectors| rounded(sectors, 2));
    let sectors = format!("{taken_text} sector{}", if taken_text == "1" { "" } else { "s" });
    if taken < 1.1 * fewest { sectors } else { format!("{sectors} where {fewest_text} would do") }
}

impl Accesses<'_> {
    /// `None` if it is zero.
    pub fn total(&self, amount: impl Fn(&Inst, &InstructionFigures) -> u64) -> Option<Total> {
        self.sum(self.kernel.instructions().map(|(inst, it)| (inst, it, amount(inst, it))))
    }

    fn sum<'i>(
        &self,
        amounts: impl Iterator<Item = (&'i Inst, &'i InstructionFigures, u64)>,
    ) -> Option<Total> {
        let mut by_place: IndexMap<String, (u64, InstructionFigures)> = IndexMap::new();
        for (inst, figures, amount) in amounts.filter(|&(.., amount)| amount > 0) {
            let place = self.lines.place(inst.origin.ptx_line, cuda_line(inst.origin));
            let (sum, there) = by_place.entry(place).or_default();
            *sum += amount;
            there.add(figures);
        }
        let amount = by_place.values().map(|(amount, _)| amount).sum();
        let (place, (_, there)) = by_place.into_iter().max_by_key(|&(_, (amount, _))| amount)?;
        Some(Total { amount, place, there })
    }

    /// The issues of some instructions.
    pub fn issues(&self, is_wanted: impl Fn(&Inst, &InstructionFigures) -> bool) -> Option<Total> {
        self.total(|inst, figures| figures.issues * u64::from(is_wanted(inst, figures)))
    }

    pub fn stalled(&self, stall: Stall) -> Option<Total> {
        self.total(|_, figures| figures.stalls[stall as usize])
    }

    /// The warp-cycles spent at groups of copies and at mbarriers, by a kernel that makes copies.
    pub fn copy_waits(&self) -> Option<Total> {
        let (insts, figures) = (&self.kernel.kernel.program().insts, &self.kernel.figures);
        let waits = insts.iter().zip(figures).zip(waiting_cycles(insts, figures));
        self.sum(waits.map(|((inst, figures), cycles)| (inst, figures, cycles)))
            .filter(|_| self.kernel.issues(starts_copy))
    }

    pub fn conflicts(&self, kind: SharedAccess) -> Option<Total> {
        self.total(|inst, figures| {
            figures.bank_conflicts * u64::from(SharedAccess::of(&inst.op) == kind)
        })
    }

    /// The updates that atomics send to L2.
    pub fn global_updates(&self) -> Option<Total> {
        self.total(|inst, figures| match inst.op {
            _ if !is_global_atomic(&inst.op, figures) => 0,
            Op::Atomic(_, access) if access.combined => figures.issues.min(figures.executed_lanes),
            _ => figures.executed_lanes,
        })
    }

    /// The bytes of local loads and stores.
    pub fn local_bytes(&self) -> Option<Total> {
        self.total(|inst, figures| match inst.op {
            Op::Load(access) | Op::Store(access) if is_local(&inst.op) => {
                figures.executed_lanes * u64::from(access.bytes())
            }
            _ => 0,
        })
    }

    /// The sectors that scattered requests take beyond the fewest.
    pub fn excess_sectors(&self, direction: Direction) -> Option<Total> {
        self.total(|inst, it| it.excess_sectors * u64::from(Direction::of(&inst.op) == direction))
    }

    /// The figures of all the global loads, or of all the stores; `None` if there are none.
    pub fn requests(&self, direction: Direction) -> Option<InstructionFigures> {
        let mut sum = InstructionFigures::default();
        let own =
            self.kernel.instructions().filter(|(inst, _)| Direction::of(&inst.op) == direction);
        own.for_each(|(_, figures)| sum.add(figures));
        (sum.global_requests > 0).then_some(sum)
    }
}
