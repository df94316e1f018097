//! Finds the instructions that cannot run while SMs share the device: those that change more than
//! plain bytes, or must see other SMs' stores at once.

use super::access::{is_deferred, resolve};
use super::extent::extent_of;
use super::lanes::LaneOp;
use super::registers::Input;
use super::{Code, Context, Device, LaneMask, WarpState, lanes_of};
use crate::program::{BulkOp, Callee, Inst, Op, Route, Space};

impl Code {
    /// Whether [`WarpState::needs_whole_device`] is worth asking.
    pub fn may_need_whole_device(&self, device: &Device) -> bool {
        let may_need = |inst: &Inst| match &inst.op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                access.ordered && access.space.may_be_global()
            }
            op => always_needs(op),
        };
        self.kernel.program.insts.iter().any(may_need) || self.may_miss_buffers(device)
    }

    /// Whether an access outside what the device holds may be something other than a fault.
    fn may_miss_buffers(&self, device: &Device) -> bool {
        device.mirrors_host() || self.config.slack_bytes != 0
    }
}

fn always_needs(op: &Op) -> bool {
    match op {
        Op::Call(call) => !matches!(call.callee, Callee::Direct(_) | Callee::Indirect),
        Op::Bulk(op) => {
            matches!(&**op, BulkOp::Copy(copy) if copy.route == Route::Store && copy.reduction.is_some())
        }
        _ => false,
    }
}

/// Where the lanes of an access go.
struct Reach {
    space: Space,
    base: Input,
    offset: i64,
    bytes: u32,
    is_ordered: bool,
    is_deferred: bool,
}

impl WarpState<'_> {
    /// Whether the next instruction must wait until its SM has the device to itself.
    pub fn needs_whole_device(&mut self, cx: &Context<'_>) -> bool {
        let lanes = self.guarded_lanes(cx.code);
        let Some(operation) = cx.code.operation(self.control.pc()).filter(|_| lanes != 0) else {
            return false;
        };
        let reach = match &operation.op {
            op if always_needs(op) => return true,
            Op::Bulk(_) => {
                let is_unsettled = cx.ordered.as_ref().is_some_and(|all| !all.are_settled());
                return is_unsettled || cx.device.mirrors_host();
            }
            Op::Texture(_) => return cx.device.mirrors_host(),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::Prefetch(access) => {
                Reach {
                    space: access.space,
                    base: operation.inputs[0],
                    offset: access.offset,
                    bytes: access.bytes(),
                    is_ordered: access.ordered,
                    is_deferred: is_deferred(access, cx),
                }
            }
            &Op::CopyAsync { bytes, from_offset, .. } => Reach {
                space: Space::Global,
                base: operation.inputs[1],
                offset: from_offset,
                bytes: bytes.into(),
                is_ordered: false,
                is_deferred: false,
            },
            _ => return false,
        };
        // These write only scratch registers, so the instruction can run them again.
        LaneOp::execute_all(&operation.modifiers, self.registers, &cx.code.constants, lanes);
        reach.space.may_be_global() && self.reaches_beyond_view(&reach, lanes, cx)
    }

    fn reaches_beyond_view(&self, reach: &Reach, lanes: LaneMask, cx: &Context<'_>) -> bool {
        let &Reach { space, base, offset, bytes, .. } = reach;
        let addresses = || lanes_of(lanes).map(|lane| self.address(space, base, offset, lane));
        let global = || addresses().filter(|&at| resolve(space, at).0 == Space::Global);
        let is_missing = |address| cx.device.peek(address, bytes.into()).is_none();
        if cx.code.may_miss_buffers(&cx.device) && global().any(is_missing) {
            return true;
        }
        if reach.is_deferred {
            return false;
        }
        let unsettled = cx.ordered.as_ref().filter(|ordered| !ordered.are_settled());
        reach.is_ordered && global().next().is_some()
            || unsettled
                .is_some_and(|ordered| ordered.overtaken(&extent_of(addresses(), bytes)) > 0)
    }
}
