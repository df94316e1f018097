//! What in L2 waits for a DRAM queue. Under a `DramScheduler`, a transfer's time is not known until
//! its channel picks it, so the lines and replies that depend on it are settled then.

use std::collections::HashMap;

use bevy_ecs::prelude::*;
use slab::Slab;
use smallvec::SmallVec;

use super::{Frame, L2Slice};
use crate::engine::{PartQuery, Ticks};
use crate::memory::dram::{Completion, Completions, TransferId};
use crate::memory::interconnect::{Delivery, Traffic};
use crate::memory::port::Reply;
use crate::memory::{MemorySystem, Request};

/// A time that is `delay` after a transfer's.
#[derive(Clone, Copy, Debug)]
pub struct After {
    transfer: TransferId,
    delay: Ticks,
}

type Dependencies = SmallVec<[After; 2]>;

/// What depends on one transfer.
#[derive(Default)]
struct Dependents {
    frames: SmallVec<[Frame; 2]>,
    /// Each deferred reply, and its delay.
    replies: SmallVec<[(usize, Ticks); 1]>,
}

struct DeferredReply {
    request: Request,
    /// The latest of the times that are known.
    served: Ticks,
    unknown_times: usize,
}

#[derive(Resource, Default)]
pub struct Outstanding {
    transfers: Slab<Dependents>,
    replies: Slab<DeferredReply>,
    /// What each frame's sectors wait for.
    fills: HashMap<Frame, Dependencies>,
    /// What the request that is being looked up waits for.
    awaited: Dependencies,
}

impl Outstanding {
    pub(super) fn start_transfer(&mut self) -> TransferId {
        self.transfers.insert(Dependents::default())
    }

    pub(super) fn start_awaited_transfer(&mut self) -> TransferId {
        let transfer = self.start_transfer();
        self.awaited.push(After { transfer, delay: Ticks::ZERO });
        transfer
    }

    pub(super) fn start_fill(&mut self, frame: Frame) -> TransferId {
        let transfer = self.start_transfer();
        self.add_fill(frame, After { transfer, delay: Ticks::ZERO });
        transfer
    }

    fn add_fill(&mut self, frame: Frame, after: After) {
        self.transfers[after.transfer].frames.push(frame);
        self.fills.entry(frame).or_default().push(after);
    }

    pub(super) fn await_fills_of(&mut self, frame: Frame) {
        self.awaited.extend(self.fills.get(&frame).into_iter().flatten().copied());
    }

    pub(super) fn forget_fills_of(&mut self, frame: Frame) {
        self.fills.remove(&frame);
    }

    pub(super) fn delay_awaited(&mut self, delay: Ticks) {
        self.awaited.iter_mut().for_each(|after| after.delay += delay);
    }

    pub(super) fn take_awaited(&mut self) -> Dependencies {
        std::mem::take(&mut self.awaited)
    }

    /// Makes `frame` wait for what the request does, and the request for `instead`.
    pub(super) fn hand_awaited_to(&mut self, frame: Frame, instead: Dependencies) {
        let handed = std::mem::replace(&mut self.awaited, instead);
        handed.into_iter().for_each(|after| self.add_fill(frame, after));
    }

    /// Whether the request that is being looked up waits for any transfer.
    pub(super) fn is_awaited(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Ends the look-up of a request that is served no earlier than `served`.
    pub(super) fn defer(&mut self, request: &Request, served: Ticks) {
        let unknown_times = self.awaited.len();
        let reply = self.replies.insert(DeferredReply { request: *request, served, unknown_times });
        for After { transfer, delay } in self.awaited.drain(..) {
            self.transfers[transfer].replies.push((reply, delay));
        }
    }

    fn settle_line(&mut self, frame: Frame, completion: Completion, slices: &mut [L2Slice]) {
        let Some(fills) = self.fills.get_mut(&frame) else { return };
        let line = &mut slices[frame.slice].lines[frame.index];
        for after in fills.iter().filter(|after| after.transfer == completion.transfer) {
            line.ready = line.ready.max(completion.time + after.delay);
        }
        fills.retain(|after| after.transfer != completion.transfer);
        if fills.is_empty() {
            self.fills.remove(&frame);
        }
    }

    /// Gives the reply, if that was the last time that it lacked.
    fn settle_reply(&mut self, number: usize, time: Ticks) -> Option<DeferredReply> {
        let reply = &mut self.replies[number];
        reply.served = reply.served.max(time);
        reply.unknown_times -= 1;
        (reply.unknown_times == 0).then(|| self.replies.remove(number))
    }
}

/// Answers the requests that waited for the transfers that DRAM has just served.
pub(in crate::memory) fn reply_from_l2(
    mut outstanding: ResMut<Outstanding>,
    mut completions: ResMut<Completions>,
    mut traffic: ResMut<Traffic>,
    memory: Query<(Entity, &MemorySystem)>,
    mut slices: PartQuery<L2Slice>,
) {
    let Ok((owner, memory)) = memory.single() else { return };
    let Some(mut slices) = slices.lend_of(owner) else { return };
    let slices = slices.all();
    for completion in completions.0.drain(..) {
        let Dependents { frames, replies } = outstanding.transfers.remove(completion.transfer);
        frames.into_iter().for_each(|frame| outstanding.settle_line(frame, completion, slices));
        for (number, delay) in replies {
            if let Some(DeferredReply { request, served, .. }) =
                outstanding.settle_reply(number, completion.time + delay)
            {
                let reply = Reply::new(&request, served.cycle() + memory.round_trip);
                traffic.deliveries.push(Some(Delivery { sm: request.sm, reply }));
            }
        }
    }
}
