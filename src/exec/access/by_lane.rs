//! Accesses one lane at a time: atomics, local memory and mixed spaces.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::spaces::{address_bits, common_span, is_read_only, resolve};
use super::transfer::transfer;
use super::{DeferredAccess, WIDEST};
use crate::exec::code::Operation;
use crate::exec::message::Content;
use crate::exec::registers::Input;
use crate::exec::warp::Outcome;
use crate::exec::{Context, LaneMask, WarpState, lanes_of};
use crate::program::{Access, Op, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    Update,
}

/// One lane's part of an access.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub lane: usize,
    pub space: Space,
    pub address: u64,
    pub bytes: usize,
    pub align: usize,
    pub intent: Intent,
}

impl Request {
    pub fn new(lane: usize, space: Space, address: u64, bytes: usize, intent: Intent) -> Self {
        let (space, address) = resolve(space, address);
        Self { lane, space, address, bytes, align: bytes, intent }
    }

    pub(super) fn is_aligned(&self) -> bool {
        self.address & (self.align as u64 - 1) == 0
    }

    pub(super) fn is_global_load(&self) -> bool {
        (self.space, self.intent) == (Space::Global, Intent::Read)
    }

    pub(super) fn is_allowed(&self) -> bool {
        match self.intent {
            Intent::Read => true,
            Intent::Write => !is_read_only(self.space),
            Intent::Update => matches!(self.space, Space::Global | Space::Shared),
        }
    }
}

impl WarpState<'_> {
    pub(in crate::exec) fn address(
        &self,
        space: Space,
        base: Input,
        offset: i64,
        lane: usize,
    ) -> u64 {
        self.registers.get(base, lane).wrapping_add_signed(offset) & address_bits(space, base)
    }

    /// Hands the bytes of `request` to `apply`, and notes and says where they are.
    #[inline]
    pub(in crate::exec) fn touch(
        &mut self,
        request: Request,
        cx: &mut Context<'_>,
        apply: impl FnOnce(&mut [u8]),
    ) -> Outcome<u64> {
        let Request { lane, space, address, intent, .. } = request;
        let length = request.bytes as u64;
        let seen_at = match space {
            _ if !request.is_aligned() || !request.is_allowed() => None,
            Space::Local | Space::Frame => {
                let thread = self.thread(cx.code, lane);
                let start = address + if space == Space::Frame { thread.frame.into() } else { 0 };
                thread.span(start, length).map(apply).map(|()| start)
            }
            Space::Global => cx.device.touch(address, length, intent != Intent::Read, apply),
            Space::Shared => {
                cx.block.shared_span(cx.code, address, length).map(apply).map(|()| address)
            }
            _ => common_span(cx.code, &mut cx.device, cx.block, (space, address), length).map(
                |(bytes, seen_at)| {
                    apply(&mut SmallVec::<[u8; WIDEST]>::from_slice(bytes));
                    seen_at
                },
            ),
        };
        self.note(request, seen_at, cx)
    }

    /// As [`Self::touch`], for a request that takes effect later, or not at all.
    #[inline]
    pub(super) fn locate(&mut self, request: Request, cx: &mut Context<'_>) -> Outcome<u64> {
        if request.space != Space::Global {
            return self.touch(request, cx, |_| {});
        }
        let found = cx.device.committed(request.address, request.bytes as u64);
        let seen_at = found.filter(|_| request.is_aligned()).map(|(_, seen_at)| seen_at);
        self.note(request, seen_at, cx)
    }

    #[inline]
    fn note(
        &mut self,
        request: Request,
        seen_at: Option<u64>,
        cx: &mut Context<'_>,
    ) -> Outcome<u64> {
        let Some(seen_at) = seen_at else { return Err(self.stray(request, cx)) };
        cx.touched.addresses.as_flattened_mut()[request.lane] = seen_at;
        cx.touched.mark(request.space, 1 << request.lane);
        Ok(seen_at)
    }

    /// With `deferred`, the global lanes are only checked, and added to it.
    pub(super) fn access_by_lane(
        &mut self,
        operation: &Operation,
        access: &Access,
        lanes: LaneMask,
        mut deferred: Option<&mut DeferredAccess>,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let intent = match operation.op {
            Op::Store(_) => Intent::Write,
            Op::Atomic(..) => Intent::Update,
            _ => Intent::Read,
        };
        let mut remote = BTreeMap::new();
        for lane in lanes_of(lanes) {
            let address = self.address(access.space, operation.inputs[0], access.offset, lane);
            let mut request =
                Request::new(lane, access.space, address, access.bytes() as usize, intent);
            let is_global = request.space == Space::Global;
            let mut values = [0; 8];
            for (operand, &input) in values.iter_mut().zip(&operation.inputs[1..]) {
                *operand = self.registers.get(input, lane);
            }
            if let Op::Prefetch(_) = operation.op {
                // A prefetch of nothing is no fault.
                _ = self.locate(request, cx);
            } else if cx.code.config.slack_bytes != 0 && self.forgives(request, cx) {
                self.receive(operation, access, lane, address, &[0; 8]);
            } else if let Some(rank) = self.other_owner(&mut request, cx)? {
                self.locate(request, cx)?;
                let count = operation.results.len().max(operation.inputs.len() - 1);
                let start = || DeferredAccess::new(self.control.pc(), lanes, count);
                let bytes = request.address..request.address + request.bytes as u64;
                remote.entry(rank).or_insert_with(start).add_lane(lane, bytes, &values);
            } else if let Some(deferred) = deferred.as_deref_mut().filter(|_| is_global) {
                self.locate(request, cx)?;
                deferred.add_lane(lane, address..address + request.bytes as u64, &values);
            } else {
                self.touch(request, cx, |bytes| {
                    values = transfer(&operation.op, access, bytes, &values, is_global)
                })?;
                self.receive(operation, access, lane, address, &values);
            }
        }
        for (rank, access) in remote {
            self.send(rank, Content::Access(access), cx);
        }
        Ok(())
    }

    /// Puts what a lane found at `address` in its results.
    #[inline]
    pub(super) fn receive(
        &mut self,
        operation: &Operation,
        access: &Access,
        lane: usize,
        address: u64,
        found: &[u64],
    ) {
        for (&place, &value) in operation.results.iter().zip(found) {
            self.registers.set(place, lane, access.ty.extend(value));
        }
        if access.ordered && !operation.results.is_empty() {
            self.control.spin.polled(found[0] ^ address.rotate_left(32));
        }
    }

    pub(in crate::exec) fn read_byte(
        &mut self,
        address: u64,
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<u8> {
        let mut byte = 0;
        let request = Request::new(lane, Space::Generic, address, 1, Intent::Read);
        self.touch_in_order(request, cx, |bytes| byte = bytes[0])?;
        Ok(byte)
    }
}
