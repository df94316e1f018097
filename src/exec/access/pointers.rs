//! The address operands of mbarriers and bulk copies, and the blocks that shared ones lie in.

use super::by_lane::{Intent, Request};
use crate::exec::cluster::{SharedPlace, split_address};
use crate::exec::registers::Input;
use crate::exec::{Context, Outcome, WarpState};
use crate::program::{Pointer, Space};

impl WarpState<'_> {
    /// A lane's request for `bytes` at a multiple of `align`.
    pub(in crate::exec) fn request(
        &self,
        (pointer, base): (Pointer, Input),
        lane: usize,
        (bytes, align): (usize, usize),
        intent: Intent,
    ) -> Request {
        let address = self.address(pointer.space, base, pointer.offset, lane);
        Request { align, ..Request::new(lane, pointer.space, address, bytes, intent) }
    }

    /// Takes the block's rank out of a shared address, and gives it if it is another's.
    #[inline]
    pub(super) fn other_owner(
        &self,
        request: &mut Request,
        cx: &Context<'_>,
    ) -> Outcome<Option<u32>> {
        let may_name_block = request.space == Space::Shared && cx.code.maps_addresses;
        let named = may_name_block.then(|| split_address(request.address));
        let Some((Some(rank), offset)) = named else { return Ok(None) };
        let blocks = cx.code.geometry.blocks_per_cluster();
        if rank >= blocks {
            let what = format!(
                "reaches for the shared memory of rank {rank}, but its cluster has {blocks} \
                 block{}; a step's `cluster` sets that",
                if blocks == 1 { "" } else { "s" }
            );
            return Err(self.fault(cx, request.lane, &what));
        }
        request.address = offset.into();
        Ok(Some(rank).filter(|&rank| rank != cx.block.rank))
    }

    /// Checks a request that must be for shared memory, of any block in the cluster.
    pub(in crate::exec) fn shared_place(
        &mut self,
        mut request: Request,
        cx: &mut Context<'_>,
    ) -> Outcome<SharedPlace> {
        if request.space != Space::Shared {
            let what = "gives an address outside shared memory, where only that will do";
            return Err(self.fault(cx, request.lane, what));
        }
        let rank = self.other_owner(&mut request, cx)?.unwrap_or(cx.block.rank);
        Ok(SharedPlace { rank, offset: self.locate(request, cx)? as u32 })
    }

    /// The same, where only its own block's will do. `action` is what the thread does there.
    pub(in crate::exec) fn own_offset(
        &mut self,
        request: Request,
        action: &str,
        cx: &mut Context<'_>,
    ) -> Outcome<u32> {
        let SharedPlace { rank, offset } = self.shared_place(request, cx)?;
        if rank != cx.block.rank {
            let what = format!("{action} in rank {rank} of its cluster, which only that block can");
            return Err(self.fault(cx, request.lane, &what));
        }
        Ok(offset)
    }

    /// As `touch`, for what takes effect at issue whatever its SM has in flight.
    pub(in crate::exec) fn touch_in_order(
        &mut self,
        request: Request,
        cx: &mut Context<'_>,
        apply: impl FnOnce(&mut [u8]),
    ) -> Outcome<u64> {
        if let Some(ordered) = &mut cx.ordered {
            let end = request.address.saturating_add(request.bytes as u64);
            ordered.settle(&(request.address..end), cx.code, &mut cx.device);
        }
        self.touch(request, cx, apply)
    }
}
