//! Mbarriers. One is a word of shared memory, which counts the arrivals and bytes that its phase lacks.

use super::access::{Intent, little_endian};
use super::cluster::SharedPlace;
use super::code::Operation;
use super::effect::Waiting;
use super::message::Content;
use super::registers::Input;
use super::{
    BlockState, Code, Context, Effect, LaneMask, Outcome, Outgoing, Pause, Status, WarpState,
    lanes_of,
};
use crate::program::{MbarrierOp, Op, Pc, Pointer, plain_name};

const WORD: (usize, usize) = (8, 8);
/// The PTX manual's limit on arrivals, and on bytes either side of 0.
const MOST: i64 = (1 << 20) - 1;

#[derive(Clone, Copy, Debug, Default)]
struct Mbarrier {
    pending: i64,
    /// The arrivals that each new phase takes.
    expected: i64,
    bytes: i64,
    is_valid: bool,
    is_odd: bool,
}

impl Mbarrier {
    fn unpack(word: u64) -> Self {
        let signed = word as i64;
        Self {
            pending: signed & MOST,
            expected: signed >> 20 & MOST,
            bytes: signed << 3 >> 43,
            is_valid: word >> 62 & 1 != 0,
            is_odd: word >> 63 != 0,
        }
    }

    fn pack(self) -> u64 {
        let counts = self.pending | self.expected << 20 | (self.bytes & (2 * MOST + 1)) << 40;
        counts as u64 | u64::from(self.is_valid) << 62 | u64::from(self.is_odd) << 63
    }

    /// What it becomes, or the words that say why it cannot.
    fn after(mut self, op: MbarrierOp, value: i64) -> Result<Self, String> {
        match op {
            MbarrierOp::Init if !(1..=MOST).contains(&value) => {
                return Err(format!("with a count of {value}; that must be from 1 to {MOST}"));
            }
            MbarrierOp::Init => {
                self = Self { pending: value, expected: value, is_valid: true, ..Self::default() }
            }
            MbarrierOp::Invalidate => return Ok(Self::default()),
            _ if !self.is_valid => return Err("without an `mbarrier.init` before it".into()),
            MbarrierOp::ExpectBytes => self.bytes += value,
            MbarrierOp::CompleteBytes => self.bytes -= value,
            MbarrierOp::Arrive { drops, expects_bytes } => {
                let (count, bytes) = if expects_bytes { (1, value) } else { (value, 0) };
                if count > self.pending || drops && count > self.expected {
                    let lacks = self.pending;
                    return Err(format!(
                        "for {count} more arrivals, where its phase lacks {lacks}"
                    ));
                }
                self.pending -= count;
                self.expected -= if drops { count } else { 0 };
                self.bytes += bytes;
            }
            MbarrierOp::ArriveAfterCopies { is_expected } => {
                self.pending += i64::from(!is_expected)
            }
            MbarrierOp::Test { .. } => return Ok(self),
        }
        if self.bytes.abs().max(self.pending) > MOST {
            return Err(format!("to count beyond its limit of {MOST} arrivals or bytes"));
        }
        if self.pending == 0 && self.bytes == 0 {
            (self.pending, self.is_odd) = (self.expected, !self.is_odd);
        }
        Ok(self)
    }
}

impl BlockState {
    pub(super) fn mbarrier_word(&self, offset: u32) -> u64 {
        self.shared.get(offset as usize..offset as usize + 8).map_or(0, little_endian)
    }

    /// Applies `op`, and gives the barrier's word from before, or the words of a fault.
    pub(super) fn signal(
        &mut self,
        code: &Code,
        offset: u32,
        op: MbarrierOp,
        value: u32,
    ) -> Result<u64, String> {
        let word = self.mbarrier_word(offset);
        let before = Mbarrier::unpack(word);
        let after = before.after(op, value.into());
        let after = after.map_err(|how| format!("uses {} {how}", name(code, offset)))?;
        self.has_ended_phase |= after.is_odd != before.is_odd;
        if let Some(bytes) = self.shared_span(code, offset.into(), 8) {
            bytes.copy_from_slice(&after.pack().to_le_bytes());
        }
        Ok(word)
    }

    pub(super) fn describe_mbarrier(&self, code: &Code, offset: u32) -> String {
        let Mbarrier { pending, expected, bytes, .. } =
            Mbarrier::unpack(self.mbarrier_word(offset));
        let bytes = match bytes {
            0 => String::new(),
            1.. => format!(" and {bytes} bytes"),
            _ => format!(", and has had {} bytes more than it expects", -bytes),
        };
        let name = name(code, offset);
        format!("{name}, whose phase lacks {pending} of {expected} arrivals{bytes}")
    }
}

fn name(code: &Code, offset: u32) -> String {
    let mut variables = code.kernel.entry.shared_variables.iter();
    match variables.find(|(_, start, bytes)| (*start..start + bytes).contains(&offset)) {
        Some((name, start, _)) if *start == offset => {
            format!("the mbarrier `{}`", plain_name(name))
        }
        Some((name, start, _)) => {
            format!("the mbarrier at offset {} of `{}`", offset - start, plain_name(name))
        }
        None => format!("the mbarrier at offset {offset} of shared memory"),
    }
}

/// Whether the phase that a test asks about has ended.
pub(super) fn has_ended(word: u64, by_parity: bool, asked: u64) -> bool {
    word >> 63 != if by_parity { asked & 1 } else { asked >> 63 }
}

impl WarpState<'_> {
    pub(super) fn use_mbarrier(
        &mut self,
        operation: &Operation,
        (op, pointer): (MbarrierOp, Pointer),
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome<Effect> {
        let (mut unanswered, mut awaited) = (0, 0);
        let mut last_test = None;
        for lane in lanes_of(lanes) {
            let request = self.request((pointer, operation.inputs[0]), lane, WORD, Intent::Update);
            let value = self.registers.get(operation.inputs[1], lane);
            let (offset, word) = match last_test {
                Some((address, found)) if address == request.address => found,
                _ => self.signal_from(request, op, value as u32, cx)?,
            };
            let mut result = word;
            if let MbarrierOp::Test { by_parity, .. } = op {
                last_test = Some((request.address, (offset, word)));
                result = has_ended(word, by_parity, value).into();
                if result == 0 {
                    (unanswered, awaited) = (unanswered | 1 << lane, offset);
                }
            }
            operation.results.iter().for_each(|&place| self.registers.set(place, lane, result));
        }
        let path = self.control.path.lanes;
        self.advance(cx)?;
        if unanswered == 0 {
            return Ok(Effect::Plain);
        }
        self.control.spin.polled(cx.block.mbarrier_word(awaited) >> 63 << 63 | u64::from(awaited));
        let mut suspension = 0;
        if matches!(op, MbarrierOp::Test { suspends: true, .. })
            && (self.control.status, self.control.path.lanes) == (Status::Running, path)
        {
            self.control.give_way(Pause::Stalled, cx.code)?;
            if unanswered == lanes && self.control.path.lanes == path {
                suspension = self.longest_suspension(operation, lanes, cx.code);
            }
        }
        Ok(Effect::Waits(Waiting::new(awaited, suspension)))
    }

    /// One lane's operation. Gives the barrier's offset, and its word from before.
    fn signal_from(
        &mut self,
        request: super::access::Request,
        op: MbarrierOp,
        value: u32,
        cx: &mut Context<'_>,
    ) -> Outcome<(u32, u64)> {
        let SharedPlace { rank, offset } = match op {
            MbarrierOp::Arrive { .. } | MbarrierOp::ExpectBytes | MbarrierOp::CompleteBytes => {
                self.shared_place(request, cx)?
            }
            _ => {
                let offset = self.own_offset(request, "sets up or waits at an mbarrier", cx)?;
                SharedPlace { rank: cx.block.rank, offset }
            }
        };
        if rank != cx.block.rank {
            self.send(rank, Content::Signal { barrier: offset, op, value }, cx);
            return Ok((offset, 0));
        }
        if let MbarrierOp::ArriveAfterCopies { .. } = op {
            let op = MbarrierOp::Arrive { drops: false, expects_bytes: false };
            let arrival = self.message(rank, Content::Signal { barrier: offset, op, value }, cx);
            cx.block.outbox.push(Outgoing::AfterCopies(arrival));
        }
        let word = cx.block.signal(cx.code, offset, op, value);
        Ok((offset, word.map_err(|what| self.fault(cx, request.lane, &what))?))
    }

    /// In cycles.
    fn longest_suspension(&self, operation: &Operation, lanes: LaneMask, code: &Code) -> u32 {
        let lane = lanes.trailing_zeros() as usize;
        let hint = operation.inputs.get(2).map(|&hint| self.registers.get(hint, lane) as u32);
        let asked = hint.map_or(u32::MAX, |ns| code.config.cycles_in(ns.into()) as u32);
        asked.min(code.config.mbarrier_suspend_limit)
    }

    /// Makes again the `try_wait` at `pc` that has suspended `lanes`, and says whether it succeeds.
    pub fn test_again(&mut self, pc: Pc, lanes: LaneMask, code: &Code, block: &BlockState) -> bool {
        let Some(operation) = code.operation(pc) else { return true };
        let Op::Mbarrier(MbarrierOp::Test { by_parity, .. }, pointer) = operation.op else {
            return true;
        };
        let mut succeeds = false;
        for lane in lanes_of(lanes) {
            let request = self.request((pointer, operation.inputs[0]), lane, WORD, Intent::Read);
            let word = block.mbarrier_word(super::cluster::split_address(request.address).1);
            if has_ended(word, by_parity, self.registers.get(operation.inputs[1], lane)) {
                self.registers.set(operation.results[0], lane, 1);
                succeeds = true;
            }
        }
        succeeds
    }

    /// The offset of the mbarrier that counts the bytes for `target`, whose block it must be in.
    pub(super) fn barrier_beside(
        &mut self,
        target: SharedPlace,
        barrier: (Pointer, Input),
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<u32> {
        let barrier = self.shared_place(self.request(barrier, lane, WORD, Intent::Update), cx)?;
        if barrier.rank != target.rank {
            let what = format!(
                "sends bytes to rank {} of its cluster, but names an mbarrier of rank {}; map both \
                 addresses to one block",
                target.rank, barrier.rank
            );
            return Err(self.fault(cx, lane, &what));
        }
        Ok(barrier.offset)
    }
}
