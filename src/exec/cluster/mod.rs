//! Clusters: the addresses of their shared memory, and the instructions that use those.

mod barrier;
mod values;

pub(super) use barrier::ClusterBarrier;
pub use values::{BlockValues, ClusterValues};

use super::access::{Intent, put_little_endian};
use super::code::Operation;
use super::message::{Content, Delivery};
use super::{Context, LaneMask, Outcome, WarpState, lanes_of};
use crate::program::ClusterOp;
use crate::program::address::{SHARED_WINDOW, WINDOW_BYTES};

/// Above these bits, a shared address has 0 for the block that uses it, or else a rank plus 1.
const OFFSET_BITS: u32 = 24;
/// Beyond any cluster. An address with more has strayed, as from a negative index.
const MOST_RANKS: u32 = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedPlace {
    pub rank: u32,
    pub offset: u32,
}

/// The rank that a shared address names, if any, and the offset in that block.
#[inline]
pub(super) fn split_address(address: u64) -> (Option<u32>, u32) {
    let rank = (address as u32 >> OFFSET_BITS).checked_sub(1).filter(|&rank| rank < MOST_RANKS);
    (rank, address as u32 % (1 << OFFSET_BITS))
}

impl WarpState<'_> {
    pub(super) fn use_cluster(
        &mut self,
        operation: &Operation,
        op: ClusterOp,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        for lane in lanes_of(lanes) {
            let input = |place: usize| self.registers.get(operation.inputs[place], lane);
            let address = input(0);
            let (named, offset) = split_address(address);
            let window = address - address % WINDOW_BYTES;
            let rank = named.unwrap_or(cx.block.rank);
            let result = match op {
                ClusterOp::MapAddress => {
                    let tag = (input(1) as u32).min(MOST_RANKS - 1) + 1;
                    window | u64::from(tag << OFFSET_BITS | offset)
                }
                ClusterOp::RankOf => rank.into(),
                ClusterOp::IsOwnShared => (window == SHARED_WINDOW && rank == cx.block.rank).into(),
                ClusterOp::StoreAsync { access, reduction, barrier } => {
                    let mut bytes = vec![0; access.bytes() as usize];
                    let elements = bytes.chunks_exact_mut(access.ty.bytes() as usize);
                    elements.zip(2..).for_each(|(bytes, at)| put_little_endian(bytes, input(at)));
                    let size = (bytes.len(), bytes.len());
                    let request = self.request(
                        (access.pointer(), operation.inputs[0]),
                        lane,
                        size,
                        Intent::Write,
                    );
                    let to = self.shared_place(request, cx)?;
                    let barrier =
                        self.barrier_beside(to, (barrier, operation.inputs[1]), lane, cx)?;
                    let reduction = reduction.map(|kind| (kind, access.ty));
                    let offset = to.offset;
                    let delivery = Delivery { offset, bytes, swizzle_bytes: 0, reduction, barrier };
                    self.send(to.rank, Content::Data(delivery), cx);
                    continue;
                }
            };
            self.registers.set(operation.results[0], lane, result);
        }
        Ok(())
    }
}
