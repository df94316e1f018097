//! Accesses that miss their memory: the fault that each is, or the warning if it is forgiven.

use super::Request;
use super::spaces::const_address;
use crate::exec::{Cause, Context, Failure, USUAL_SLACK, WarpState};
use crate::program::address::BANK_PARAMS;
use crate::program::{Space, plain_name};

impl WarpState<'_> {
    /// Whether `request` is a load just outside a buffer, of which it then leaves a warning.
    #[cold]
    pub(super) fn forgives(&mut self, request: Request, cx: &mut Context<'_>) -> bool {
        let address = request.address;
        let is_forgiven = request.is_global_load()
            && request.is_aligned()
            && cx.device.committed(address, request.bytes as u64).is_none()
            && cx.device.is_within(cx.code.config.slack_bytes.into(), address);
        if is_forgiven && !cx.device.stray_loads.contains_key(&self.control.pc()) {
            let warning = format!("{}; it gets zeros", self.stray(request, cx));
            cx.device.whole().stray_loads.insert(self.control.pc(), warning);
        }
        is_forgiven
    }

    #[cold]
    pub(super) fn stray(&mut self, request: Request, cx: &Context<'_>) -> Box<Failure> {
        let Request { lane, address, bytes, align, .. } = request;
        // Just below a space's start, a 32-bit address has wrapped.
        let offset = address as i32;
        let place = match request.space {
            Space::Global | Space::Generic => cx.device.describe(address),
            Space::Shared => {
                let variables = cx.code.kernel.entry.shared_variables.iter();
                let nearest = variables
                    .filter(|(_, start, _)| i64::from(*start) <= offset.into())
                    .max_by_key(|v| v.1);
                let from = nearest.map_or_else(String::new, |(name, start, _)| {
                    format!(" (`{}` starts at {start})", plain_name(name))
                });
                format!(
                    "offset {offset} of shared memory, which has {} bytes{from}",
                    cx.code.shared_bytes
                )
            }
            Space::Local | Space::Frame => {
                format!(
                    "offset {offset} of local memory, which has {} bytes",
                    self.thread(cx.code, lane).top
                )
            }
            Space::Const => match const_address(cx.code, address) {
                Some(global) => format!("{}, in constant memory", cx.device.describe(global)),
                None => format!("offset {offset} of constant memory, in no variable"),
            },
            Space::Bank => {
                let offset = i64::from(offset) - i64::from(BANK_PARAMS);
                format!("offset {offset} of the kernel's parameters")
            }
        };
        let cause = match () {
            () if !request.is_aligned() => Cause::Alignment,
            () if !request.is_allowed() => Cause::Space,
            () if request.is_global_load() && cx.device.is_within(USUAL_SLACK, address) => {
                Cause::StrayLoad
            }
            () => Cause::Address,
        };
        let problem = match cause {
            Cause::Alignment => format!("misaligned, as it needs a multiple of {align}"),
            Cause::Space => "not allowed in that space".into(),
            _ if request.space == Space::Shared
                && offset >= 0
                && cx.code.kernel.entry.has_dynamic_shared =>
            {
                "out of bounds; the launch's `shared_bytes` sizes `extern __shared__` arrays".into()
            }
            _ => "out of bounds".into(),
        };
        let verb = ["loads", "stores", "atomically updates"][request.intent as usize];
        let what = format!("{verb} {bytes} bytes at {place}: {problem}");
        Box::new(self.fault(cx, lane, &what).because(cause))
    }
}
