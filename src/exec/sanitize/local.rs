//! Local memory: its accesses, and the frames that calls make.

use super::findings::{Culprit, Spot};
use super::memory::Access;
use super::order::Party;
use super::runs::Run;
use super::taint::Owner;
use super::{Step, Watch};
use crate::exec::code::Operation;
use crate::exec::registers::Input;
use crate::exec::{LaneMask, WarpState, lanes_of};
use crate::program::{Aim, Call, Callee, Op, Slot, Space};

impl Step<'_> {
    /// The function that a lane runs, and where its frame starts.
    pub fn frame_of(&self, lane: usize) -> (usize, u32) {
        let thread = self.warp.control.threads.get(lane);
        thread.map_or((0, 0), |thread| (thread.function(), thread.frame))
    }
}

fn owner(by: Party, lane: usize) -> Owner {
    Owner::Thread { warp: by.warp, lane: lane as u8 }
}

impl Watch<'_, '_> {
    pub(super) fn touch_local(
        &mut self,
        step: &Step<'_>,
        access: &Access<'_>,
        aim: Option<Aim>,
        space: Space,
        run: Run,
    ) {
        let mut left = run.span.lanes();
        while let Some(lane) = lanes_of(left).next() {
            let (function, frame) = step.frame_of(lane);
            let bytes = run.span.bytes_of(lane);
            let alike = lanes_of(left & run.span.lanes_over(bytes.clone()));
            let alike = alike.filter(|&other| step.frame_of(other) == (function, frame));
            let lanes: LaneMask = alike.map(|lane| 1 << lane).sum();
            left &= !lanes;

            let start = run.address_of(bytes.start) as u32;
            let start = if space == Space::Frame { start.wrapping_add(frame) } else { start };
            let Some(end) = start.checked_add(bytes.len() as u32) else { continue };
            let culprit = self.culprit(step, lanes);
            let offset = i64::from(start) - i64::from(frame);
            let at = Spot::Local { function, offset };
            // A spill has the line of another instruction, and lies in no variable.
            let is_declared = || offset < self.search.provenance.end_of_locals(function).into();
            if let Some((variable, own)) = self.meant(aim, Space::Local)
                && (offset < own.start || offset + bytes.len() as i64 > own.end)
                && is_declared()
            {
                self.search.findings.overrun(culprit, variable, at, step.device);
            }
            let taints = &mut self.cluster.taints;
            if taints.are_in_memory() {
                let reads = access.value_bytes.is_some();
                lanes_of(lanes)
                    .for_each(|lane| taints.touch(owner(step.by, lane), start..end, lane, reads));
            }
            let stacks = &mut self.cluster.stacks[step.by.warp as usize];
            let Some(size) = access.value_bytes else {
                stacks.write(lanes, start..end);
                continue;
            };
            for first in (0..bytes.len() as u8).step_by(size.into()) {
                let value = start + u32::from(first);
                if let lanes @ 1.. = stacks.unwritten(lanes, value..value + u32::from(size)) {
                    let origin = self.search.findings.unwritten(
                        Culprit { lanes, ..culprit },
                        at,
                        step.device,
                    );
                    taints.load(lanes, first..first + size, origin);
                }
            }
        }
    }

    /// Before a return or a call of `printf`, whose values are not followed further.
    pub(super) fn lose_taints(&mut self, step: &Step<'_>) {
        for lane in lanes_of(step.by.lanes).filter(|_| self.cluster.taints.are_in_memory()) {
            let (function, frame) = step.frame_of(lane);
            let signature = &self.search.code.kernel.program.functions[function].signature;
            let whole = [Slot { offset: 0, bytes: signature.frame_bytes }];
            let slots = match &step.operation.op {
                Op::Return => &signature.results[..],
                Op::Call(call) if call.callee == Callee::Printf => &whole,
                _ => return,
            };
            for slot in slots {
                let bytes = frame + slot.offset..frame + slot.offset + slot.bytes;
                self.cluster.taints.lose(owner(step.by, lane), bytes, &mut self.search.findings);
            }
        }
    }

    /// After a call or an `alloca`.
    #[inline]
    pub(super) fn grow_stacks(&mut self, by: Party, operation: &Operation, warp: &WarpState<'_>) {
        match &operation.op {
            Op::Call(call) if matches!(call.callee, Callee::Direct(_) | Callee::Indirect) => {
                self.enter_function(by, call, warp)
            }
            Op::StackAlloc { .. } => {
                for lane in lanes_of(by.lanes) {
                    let start = warp.registers.get(Input::Reg(operation.results[0]), lane) as u32;
                    let bytes = start..warp.control.threads[lane].top;
                    self.cluster.stacks[by.warp as usize].declare(1 << lane, bytes);
                }
            }
            _ => {}
        }
    }

    fn enter_function(&mut self, by: Party, call: &Call, warp: &WarpState<'_>) {
        let threads = &warp.control.threads;
        let frame_of =
            |lane: usize| (threads[lane].function(), threads[lane].frame..threads[lane].top);
        let mut left = by.lanes;
        while let Some(first) = lanes_of(left).next() {
            let alike = lanes_of(left).filter(|&lane| frame_of(lane) == frame_of(first));
            let lanes: LaneMask = alike.map(|lane| 1 << lane).sum();
            left &= !lanes;
            let (function, frame) = frame_of(first);
            let locals = self.search.provenance.locals_of(function);
            self.cluster.stacks[by.warp as usize].enter(lanes, frame.clone(), locals);
            if self.cluster.taints.are_in_memory() {
                let signature = &self.search.code.kernel.program.functions[function].signature;
                for lane in lanes_of(lanes) {
                    let arguments = (threads[lane].caller_frame(), &call.arguments[..]);
                    self.cluster.taints.pass(
                        owner(by, lane),
                        arguments,
                        (frame.start, &signature.parameters),
                    );
                }
            }
        }
    }
}
