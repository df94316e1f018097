//! `malloc` and `free` in a kernel. The heap is one buffer.

use super::allocator::{Allocator, GRAIN, NOT_OF_HEAP};
use super::{Context, Device, Effect, LaneMask, Outcome, WarpState, lanes_of};
use crate::program::Call;

/// The device's heap, which is made when first asked for.
fn heap<'a>(cx: &'a mut Context<'_>) -> Outcome<&'a mut Allocator> {
    let device = cx.device.whole();
    let heap = match device.heap.take() {
        Some(heap) => heap,
        None => {
            let bytes = u64::from(cx.code.config.heap_kib) * 1024;
            Box::new(Allocator::new(Device::address(device.allocate("gpu.heap", bytes)?), bytes))
        }
    };
    Ok(device.heap.insert(heap))
}

impl WarpState<'_> {
    pub(super) fn malloc(
        &mut self,
        call: &Call,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        for lane in lanes_of(lanes) {
            let [bytes, align] = [0, 1].map(|index| self.argument(call, index, lane, cx.code));
            let align = if call.arguments.len() > 1 { align } else { GRAIN };
            if !align.is_power_of_two() {
                let what = format!("asks for an alignment of {align}, which is no power of two");
                return Err(self.fault(cx, lane, &what));
            }
            let address = heap(cx)?.allocate(bytes, align).unwrap_or(0);
            self.give_result(call, address, lane, cx.code);
        }
        self.advance(cx)?;
        Ok(Effect::UsedHeap)
    }

    pub(super) fn free(
        &mut self,
        call: &Call,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let mut effect = Effect::Plain;
        for lane in lanes_of(lanes) {
            let address = self.argument(call, 0, lane, cx.code);
            if address == 0 {
                continue;
            }
            let freed =
                cx.device.whole().heap.as_mut().map_or(Err(NOT_OF_HEAP), |heap| heap.free(address));
            let bytes = freed.map_err(|why| {
                self.fault(cx, lane, &format!("frees {}; {why}", cx.device.describe(address)))
            })?;
            // An atomic that is still on its way must not land on the block's next owner.
            if let Some(ordered) = &mut cx.ordered {
                ordered.settle(&(address..address + bytes), cx.code, &mut cx.device);
            }
            effect = Effect::UsedHeap;
        }
        self.advance(cx)?;
        Ok(effect)
    }
}
