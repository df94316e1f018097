//! The values of the tensor cores' instructions.

mod aligned;
mod descriptor;
mod moves;
mod multiply;
mod quad_pairs;
mod rule;
mod tiles;

pub(super) use aligned::group_of;
pub(super) use moves::naming_lanes;

use super::block::FIRST_WARPGROUP;
use super::code::Operation;
use super::registers::GROUP;
use super::{Code, Context, Effect, LaneMask, Outcome, WarpState};
use crate::program::{BarrierKind, MatrixOp, Op, WARPGROUP};

/// The threads of a warpgroup.
const WARPGROUP_THREADS: u32 = (WARPGROUP * GROUP) as u32;

/// The groups of 32 that `lanes` reach into.
fn groups_of(lanes: LaneMask) -> impl Iterator<Item = usize> {
    (0..2).filter(move |group| (lanes >> (group * GROUP)) as u32 != 0)
}

/// The first warp of the warpgroup that a block's warp is in.
pub(super) fn warpgroup_of(warp: u32, warp_size: u32) -> u32 {
    warp - warp % (WARPGROUP_THREADS / warp_size)
}

/// Whether the warps of a warpgroup wait for one another at `op`.
pub(super) fn gathers_warpgroup(op: &Op) -> bool {
    matches!(op, Op::Matrix(op) if **op == MatrixOp::Commit)
}

impl WarpState<'_> {
    /// Executes it, and moves the warp on.
    pub(super) fn use_tensor_core(
        &mut self,
        operation: &Operation,
        op: &MatrixOp,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        if *op == MatrixOp::Commit {
            self.check_warpgroup(lanes, cx)?;
            let pc = self.control.path.pc;
            let effect = self.meet(operation, lanes, cx)?;
            let arrived =
                self.control.waits.iter().filter(|wait| wait.pc == pc && wait.has_arrived);
            cx.touched.met = arrived.fold(0, |all, wait| all | wait.lanes);
            return Ok(effect);
        }
        cx.touched.met = 0;
        self.when_aligned(lanes, cx, |warp, lanes, cx| {
            cx.touched.met = lanes;
            match op {
                MatrixOp::Multiply(multiply) => groups_of(lanes)
                    .try_for_each(|group| warp.multiply(operation, multiply, group, cx)),
                MatrixOp::Load(rows) => warp.load_rows(operation, rows, lanes, cx),
                MatrixOp::Store(rows) => warp.store_rows(operation, rows, lanes, cx),
                MatrixOp::Transpose { .. } => {
                    groups_of(lanes).for_each(|group| warp.transpose(operation, group));
                    Ok(())
                }
                _ => Ok(()),
            }
        })?;
        let is_access = matches!(op, MatrixOp::Load(_) | MatrixOp::Store(_)) && cx.touched.met != 0;
        Ok(if is_access { Effect::Memory } else { Effect::Plain })
    }

    /// The barrier, beyond those that a kernel can name, at which the warpgroup meets at `op`.
    pub(super) fn warpgroup_barrier(
        &self,
        op: &Op,
        code: &Code,
    ) -> Option<(BarrierKind, u32, u32)> {
        let number = || FIRST_WARPGROUP as u32 + self.first_thread(code) / WARPGROUP_THREADS;
        gathers_warpgroup(op).then(|| (BarrierKind::Sync, number(), WARPGROUP_THREADS))
    }

    /// Refuses `wgmma` in a warpgroup that the block does not fill.
    fn check_warpgroup(&self, lanes: LaneMask, cx: &Context<'_>) -> Outcome {
        let threads = cx.code.geometry.threads_per_block();
        let first = self.first_thread(cx.code) / WARPGROUP_THREADS * WARPGROUP_THREADS;
        if first + WARPGROUP_THREADS <= threads {
            return Ok(());
        }
        let what = format!(
            "runs `wgmma` in a warpgroup of {} threads; it needs {WARPGROUP_THREADS}",
            threads - first
        );
        Err(self.fault(cx, lanes.trailing_zeros() as usize, &what))
    }
}
