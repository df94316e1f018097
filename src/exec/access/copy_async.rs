//! `cp.async`: each lane copies some bytes from global to shared memory.

use super::{Intent, Request, WIDEST};
use crate::exec::code::Operation;
use crate::exec::registers::{Input, Place};
use crate::exec::warp::Outcome;
use crate::exec::{Context, LaneMask, WarpState, lanes_of};
use crate::program::{Op, Space};

impl WarpState<'_> {
    /// How many of its `bytes` a lane's `cp.async` reads. The rest are zeros.
    pub(in crate::exec) fn bytes_to_copy(&self, length: Input, bytes: usize, lane: usize) -> usize {
        let is_flag = matches!(length, Input::Not(_) | Input::Reg(Place::Pred(_)));
        match self.registers.get(length, lane) as u32 as usize {
            ignore if is_flag => bytes * (1 - ignore),
            wanted => wanted.min(bytes),
        }
    }

    pub(super) fn copy_async(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let (&Op::CopyAsync { bytes, to_offset, from_offset, .. }, &[to, from, length, ..]) =
            (&operation.op, &operation.inputs[..])
        else {
            return Ok(());
        };
        cx.touched.begin(bytes.into());
        self.settle_ahead_of(Space::Global, from, from_offset, lanes, cx);
        let bytes = usize::from(bytes);
        for lane in lanes_of(lanes) {
            let wanted = self.bytes_to_copy(length, bytes, lane);
            let mut data = [0; WIDEST];
            let from = self.address(Space::Global, from, from_offset, lane);
            let source = Request {
                bytes: wanted,
                ..Request::new(lane, Space::Global, from, bytes, Intent::Read)
            };
            if wanted > 0 {
                self.touch(source, cx, |source| data[..wanted].copy_from_slice(source))?;
            }
            let source = cx.touched.address(lane);
            let to = self.address(Space::Shared, to, to_offset, lane);
            let target = Request::new(lane, Space::Shared, to, bytes, Intent::Write);
            self.touch(target, cx, |target| target.copy_from_slice(&data[..bytes]))?;
            cx.touched.addresses.as_flattened_mut()[lane] = source;
            cx.touched.copy_targets[lane] = to as u32;
        }
        Ok(())
    }
}
