//! The fault of an `assert` that fails in a kernel.

use super::{Cause, Context, Failure, Outcome, WarpState};
use crate::program::Call;

impl WarpState<'_> {
    pub(super) fn failed_assertion(
        &mut self,
        call: &Call,
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<Box<Failure>> {
        let [claim, file, line] = [0, 1, 2].map(|index| self.argument(call, index, lane, cx.code));
        let claim = self.read_text(claim, lane, cx)?;
        let path = self.read_text(file, lane, cx)?;
        let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let what = format!("failed the assertion `{claim}` at {file}:{line}");
        Ok(Box::new(self.fault(cx, lane, &what).because(Cause::Assertion)))
    }

    fn read_text(&mut self, address: u64, lane: usize, cx: &mut Context<'_>) -> Outcome<String> {
        const LONGEST: u64 = 1024;
        let mut text = Vec::new();
        for offset in 0..LONGEST {
            match self.read_byte(address.wrapping_add(offset), lane, cx)? {
                0 => break,
                byte => text.push(if byte.is_ascii_control() { b' ' } else { byte }),
            }
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
