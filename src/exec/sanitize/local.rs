//! Local memory: its accesses, and the frames that calls make.

use super::findings::{Culprit, Spot};
use super::memory::Access;
use super::order::Party;
use super::runs::{Run, alike};
use super::taint::{Loaded, Owner};
use super::{Step, Watch};
use crate::exec::access::resolve;
use crate::exec::code::Operation;
use crate::exec::registers::Input;
use crate::exec::{WarpState, lanes_of};
use crate::program::{Aim, Call, Callee, Op, Space};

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
        let place_of = |lane| (step.frame_of(lane), run.span.bytes_of(lane));
        for (lane, lanes) in alike(run.span.lanes(), place_of) {
            let ((function, frame), bytes) = place_of(lane);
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
            for lane in lanes_of(if taints.are_in_memory() { lanes } else { 0 }) {
                match access.takes_value {
                    true => taints.load(owner(step.by, lane), start..end, lane),
                    false => taints.clear(owner(step.by, lane), start..end),
                }
            }
            let stacks = &mut self.cluster.stacks[step.by.warp as usize];
            if !access.takes_value {
                stacks.write(lanes, start..end);
                continue;
            }
            let unwritten = stacks.unwritten(start..end);
            let bytes_of = |lane: usize| {
                unwritten.iter().rev().fold(0, |all, lanes| all << 1 | (lanes >> lane & 1) as u32)
            };
            let short = unwritten.iter().fold(0, |all, lanes| all | lanes) & lanes;
            for (lane, lanes) in alike(short, bytes_of) {
                let at = Spot::Local {
                    function,
                    offset: offset + i64::from(bytes_of(lane).trailing_zeros()),
                };
                let origin =
                    self.search.findings.unwritten(Culprit { lanes, ..culprit }, at, step.device);
                taints.loaded.push(Loaded::unwritten(lanes, bytes_of(lane), origin));
            }
        }
    }

    /// Before a return, which passes undefined values on, or a call of `printf`, which uses them.
    #[inline]
    pub(super) fn pass_taints(&mut self, by: Party, op: &Op, warp: &mut WarpState<'_>) {
        let (code, taints) = (self.search.code, &mut self.cluster.taints);
        let program = &code.kernel.program;
        for lane in lanes_of(if taints.are_in_memory() { by.lanes } else { 0 }) {
            match op {
                Op::Return => {
                    let thread = warp.thread(code, lane);
                    let Some(Op::Call(call)) =
                        thread.call_pc().map(|pc| &program.insts[pc as usize].op)
                    else {
                        continue;
                    };
                    let results =
                        (thread.frame, &program.functions[thread.function()].signature.results[..]);
                    taints.pass(owner(by, lane), results, (thread.caller_frame(), &call.results));
                }
                Op::Call(call) if call.callee == Callee::Printf => {
                    let (Space::Local, start) =
                        resolve(Space::Generic, warp.argument(call, 1, lane, code))
                    else {
                        continue;
                    };
                    let thread = warp.thread(code, lane);
                    let offset = (start as u32).wrapping_sub(thread.frame);
                    let provenance = self.search.provenance;
                    if let Some(list) =
                        provenance.variable_at(Space::Local, thread.function(), offset)
                    {
                        let bytes =
                            start as u32..thread.frame + provenance.variables[list].bytes.end;
                        taints.confirm(owner(by, lane), bytes, &mut self.search.findings);
                    }
                }
                _ => return,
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
        for (first, lanes) in alike(by.lanes, frame_of) {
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
