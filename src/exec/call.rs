//! Calls and returns. Each thread has its own stack, which is its local memory.

use smallvec::SmallVec;

use super::access::little_endian;
use super::code::Operation;
use super::effect::Branching;
use super::flow::send;
use super::registers::{Input, Place};
use super::stack_room::Claim;
use super::warp::Outcome;
use super::{Code, Context, Effect, LaneMask, WarpState, lanes_of};
use crate::program::{Call, Callee, LinkedFunction, Op, Pc, Reg, RegFile, Slot};

/// The stack that a call takes beyond its frame: a return address and a frame pointer.
const LINK_BYTES: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Activation {
    call_pc: Pc,
    callee: usize,
    caller_frame: u32,
    caller_top: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Thread {
    /// Only as long as has been touched.
    stack: Vec<u8>,
    /// Where the running function's frame starts.
    pub frame: u32,
    /// The end of the stack in use.
    pub top: u32,
    calls: Vec<Activation>,
    /// The registers of recursive functions that are running further down.
    saved: Vec<u64>,
    claim: Claim,
}

impl Thread {
    /// The number of the function that it runs.
    pub fn function(&self) -> usize {
        self.calls.last().map_or(0, |call| call.callee)
    }

    pub fn call_pc(&self) -> Option<Pc> {
        self.calls.last().map(|call| call.call_pc)
    }

    pub fn caller_frame(&self) -> u32 {
        self.calls.last().map_or(0, |call| call.caller_frame)
    }

    pub fn span(&mut self, offset: u64, length: u64) -> Option<&mut [u8]> {
        let end = offset.checked_add(length).filter(|&end| end <= self.top.into())?;
        self.touch(end as u32)?;
        Some(&mut self.stack[offset as usize..end as usize])
    }

    fn touch(&mut self, end: u32) -> Option<()> {
        if self.stack.len() < end as usize {
            self.stack.resize(end as usize, 0);
            self.claim_host_memory()?;
        }
        Some(())
    }

    fn claim_host_memory(&mut self) -> Option<()> {
        let calls = self.calls.capacity() * size_of::<Activation>();
        let saved = self.saved.capacity() * size_of::<u64>();
        self.claim.raise((self.stack.capacity() + calls + saved) as u64)
    }

    /// Copies the `sources` of the frame at `from` to the `targets` of the frame at `to`.
    fn pass(&mut self, from: u32, sources: &[Slot], to: u32, targets: &[Slot]) {
        for (source, target) in sources.iter().zip(targets) {
            let start = from + source.offset;
            let destination = to + target.offset;
            let bytes = source.bytes.min(target.bytes);
            // If the room has run out, the launch fails at the next call or at its end.
            let _ = self.touch(start.max(destination) + bytes);
            self.stack.copy_within(start as usize..(start + bytes) as usize, destination as usize);
        }
    }

    /// Takes `bytes` more of the stack and says where they start, or that it has overflowed.
    fn grow(&mut self, bytes: u64, align: u32, code: &Code) -> Result<u32, String> {
        let start = self.top.next_multiple_of(align.max(1));
        let top = u64::from(start).saturating_add(bytes);
        let hidden = LINK_BYTES * self.calls.len() as u64 + 4 * self.saved.len() as u64;
        if top.saturating_add(hidden) > code.stack_bytes {
            return Err(format!(
                "has a stack overflow, {} calls deep; end the recursion sooner, or raise \
                 `gpu.sm.stack_kib` from {}",
                self.calls.len(),
                code.config.sm_stack_kib
            ));
        }
        self.top = top as u32;
        Ok(start)
    }
}

fn registers_to_save<'a>(
    function: &'a LinkedFunction,
    code: &'a Code,
) -> impl DoubleEndedIterator<Item = Place> + 'a {
    let files = [RegFile::Pred, RegFile::Narrow, RegFile::Wide];
    files.into_iter().filter(|_| function.recursive).flat_map(move |file| {
        function.registers[file as usize]
            .clone()
            .map(move |index| code.layout.place(Reg { file, index }))
    })
}

impl WarpState<'_> {
    pub(super) fn thread(&mut self, code: &Code, lane: usize) -> &mut Thread {
        if self.control.threads.is_empty() {
            let top = code.kernel.program.functions[0].signature.frame_bytes;
            let claim = || Claim::on(code.stack_room.as_ref());
            let thread = || Thread { top, claim: claim(), ..Thread::default() };
            self.control.threads.resize_with(code.config.warp_size as usize, thread);
        }
        &mut self.control.threads[lane]
    }

    pub(super) fn call(
        &mut self,
        operation: &Operation,
        call: &Call,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let functions = &cx.code.kernel.program.functions;
        let mut ways = SmallVec::new();
        for lane in lanes_of(lanes) {
            let callee = match call.callee {
                Callee::Printf => return self.print(call, lanes, cx),
                Callee::AssertFail => return Err(self.failed_assertion(call, lane, cx)?),
                Callee::Malloc => return self.malloc(call, lanes, cx),
                Callee::Free => return self.free(call, lanes, cx),
                Callee::Direct(index) => index as usize,
                Callee::Indirect => {
                    let address = self.registers.get(operation.inputs[0], lane);
                    let found =
                        (1..functions.len()).find(|&f| functions[f].signature.address == address);
                    let stray = || format!("calls address {address:#x}, which is no function");
                    found.ok_or_else(|| self.fault(cx, lane, &stray()))?
                }
            };
            self.enter(call, callee, lane, cx.code).map_err(|what| self.fault(cx, lane, &what))?;
            send(&mut ways, functions[callee].code.start, 1 << lane);
        }
        self.control.paths.call(&ways, self.control.path.pc + 1);
        self.follow(cx)?;
        Ok(Effect::Branch(Branching::default()))
    }

    fn enter(
        &mut self,
        call: &Call,
        callee: usize,
        lane: usize,
        code: &Code,
    ) -> Result<(), String> {
        let function = &code.kernel.program.functions[callee];
        let signature = &function.signature;
        let call_pc = self.control.path.pc;
        let thread = self.thread(code, lane);
        let (caller_frame, caller_top) = (thread.frame, thread.top);
        thread.frame = thread.grow(signature.frame_bytes.into(), signature.frame_align, code)?;
        thread.calls.push(Activation { call_pc, callee, caller_frame, caller_top });
        thread.pass(caller_frame, &call.arguments, thread.frame, &signature.parameters);
        let values =
            registers_to_save(function, code).map(|at| self.registers.get(Input::Reg(at), lane));
        let thread = &mut self.control.threads[lane];
        thread.saved.extend(values);
        thread.claim_host_memory().ok_or_else(|| "has no room for its stack".into())
    }

    pub(super) fn leave_function(
        &mut self,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let code = cx.code;
        let effect = self.departure(lanes, cx);
        for lane in lanes_of(lanes) {
            let Some(activation) = self.thread(code, lane).calls.pop() else {
                return Err(self.fault(cx, lane, "returns from a function that it did not call"));
            };
            let thread = &mut self.control.threads[lane];
            let function = &code.kernel.program.functions[activation.callee];
            if let Op::Call(call) = &code.kernel.program.insts[activation.call_pc as usize].op {
                let results = &function.signature.results;
                thread.pass(thread.frame, results, activation.caller_frame, &call.results);
            }
            thread.frame = activation.caller_frame;
            thread.top = activation.caller_top;
            for place in registers_to_save(function, code).rev() {
                let value = thread.saved.pop().unwrap_or(0);
                self.registers.set(place, lane, value);
            }
        }
        self.control.paths.leave(lanes, self.control.path.pc + 1);
        self.follow(cx)?;
        Ok(effect)
    }

    pub(super) fn use_stack(
        &mut self,
        operation: &Operation,
        lanes: LaneMask,
        cx: &Context<'_>,
    ) -> Outcome {
        for lane in lanes_of(lanes) {
            let input =
                operation.inputs.first().map_or(0, |&input| self.registers.get(input, lane));
            let thread = self.thread(cx.code, lane);
            let value = match operation.op {
                Op::FrameAddress(offset) => Ok(offset.wrapping_add(thread.frame.into())),
                Op::StackAlloc { align } => thread.grow(input, align, cx.code).map(u64::from),
                Op::StackRestore if (thread.frame.into()..=thread.top.into()).contains(&input) => {
                    thread.top = input as u32;
                    continue;
                }
                Op::StackRestore => {
                    Err(format!("restores its stack to {input}, outside its frame"))
                }
                _ => Ok(thread.top.into()),
            };
            let value = value.map_err(|what| self.fault(cx, lane, &what))?;
            self.registers.set(operation.results[0], lane, value);
        }
        Ok(())
    }

    fn slot(&mut self, slot: Option<&Slot>, lane: usize, code: &Code) -> Option<&mut [u8]> {
        let slot = slot?;
        let thread = self.thread(code, lane);
        thread.span((thread.frame + slot.offset).into(), slot.bytes.min(8).into())
    }

    pub(super) fn argument(&mut self, call: &Call, index: usize, lane: usize, code: &Code) -> u64 {
        self.slot(call.arguments.get(index), lane, code).map_or(0, |bytes| little_endian(bytes))
    }

    pub(super) fn give_result(&mut self, call: &Call, value: u64, lane: usize, code: &Code) {
        if let Some(result) = self.slot(call.results.first(), lane, code) {
            result.copy_from_slice(&value.to_le_bytes()[..result.len()]);
        }
    }
}
