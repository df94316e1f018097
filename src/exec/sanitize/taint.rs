//! Follows the values that nothing wrote, to see whether they are used. Libraries often read past
//! what they have written, and throw that away.

use std::ops::Range;

use smallvec::SmallVec;

use super::findings::{FindingId, Findings};
use super::order::Party;
use super::runs::Run;
use super::{Map, Step, Watch};
use crate::arith::{AluKind, Logic};
use crate::exec::code::Action;
use crate::exec::{Code, LaneMask, WarpState, lanes_of};
use crate::program::{Op, Operand, Reg, RegFile, Slot, Space};

/// Whose memory a byte is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Block { rank: u32 },
    Thread { warp: u32, lane: u8 },
}

/// These lanes of a register come from the read that `origin` reports.
#[derive(Clone, Copy)]
struct Taint {
    reg: Reg,
    lanes: LaneMask,
    origin: FindingId,
}

/// What the instruction at hand reads of tainted memory.
struct Loaded {
    lanes: LaneMask,
    /// Among the bytes of each lane.
    bytes: Range<u8>,
    origin: FindingId,
}

#[derive(Default)]
pub struct Taints {
    /// By warp, for those that have any.
    registers: Map<u32, Vec<Taint>>,
    /// For each word, its tainted bytes.
    memory: Map<(Owner, u32), (u8, FindingId)>,
    loaded: Vec<Loaded>,
}

/// Each word of some bytes, and a bit for those in it.
fn words_of(bytes: Range<u32>) -> impl Iterator<Item = (u32, u8)> {
    (bytes.start / 4..bytes.end.div_ceil(4)).map(move |word| {
        let inside = (0..4).filter(|byte| bytes.contains(&(4 * word + byte)));
        (word, inside.map(|byte| 1 << byte).sum())
    })
}

impl Taints {
    #[inline]
    pub fn are_in_registers(&self, warp: u32) -> bool {
        !self.registers.is_empty() && self.registers.contains_key(&warp)
    }

    #[inline]
    pub fn are_in_memory(&self) -> bool {
        !self.memory.is_empty()
    }

    pub fn load(&mut self, lanes: LaneMask, bytes: Range<u8>, origin: FindingId) {
        self.loaded.push(Loaded { lanes, bytes, origin });
    }

    /// A lane reads `bytes`, or writes over them.
    pub fn touch(&mut self, owner: Owner, bytes: Range<u32>, lane: usize, reads: bool) {
        for (word, inside) in words_of(bytes.clone()) {
            let Some((tainted, origin)) = self.memory.get_mut(&(owner, word)) else { continue };
            if reads && *tainted & inside != 0 {
                let start = (4 * word + (*tainted & inside).trailing_zeros() - bytes.start) as u8;
                let end = (4 * word + (*tainted & inside).ilog2() + 1 - bytes.start) as u8;
                self.loaded.push(Loaded { lanes: 1 << lane, bytes: start..end, origin: *origin });
            } else if !reads {
                *tainted &= !inside;
                if *tainted == 0 {
                    self.memory.remove(&(owner, word));
                }
            }
        }
    }

    fn store(&mut self, owner: Owner, bytes: Range<u32>, origin: FindingId) {
        for (word, inside) in words_of(bytes) {
            self.memory.entry((owner, word)).or_insert((0, origin)).0 |= inside;
        }
    }

    fn origin_at(&self, owner: Owner, byte: u32) -> Option<FindingId> {
        let &(tainted, origin) = self.memory.get(&(owner, byte / 4))?;
        (tainted >> (byte % 4) & 1 != 0).then_some(origin)
    }

    /// A call copies slots of the frame at `from.0` to those of the frame at `to.0`.
    pub fn pass(&mut self, owner: Owner, from: (u32, &[Slot]), to: (u32, &[Slot])) {
        for (source, target) in from.1.iter().zip(to.1) {
            let start = to.0 + target.offset;
            self.touch(owner, start..start + target.bytes, 0, false);
            for byte in 0..source.bytes.min(target.bytes) {
                if let Some(origin) = self.origin_at(owner, from.0 + source.offset + byte) {
                    self.store(owner, start + byte..start + byte + 1, origin);
                }
            }
        }
    }

    /// What is tainted among `bytes` goes where it cannot be followed.
    pub fn lose(&self, owner: Owner, bytes: Range<u32>, findings: &mut Findings<'_>) {
        bytes
            .filter_map(|byte| self.origin_at(owner, byte))
            .for_each(|origin| findings.confirm(origin));
    }
}

/// The lanes in which source `place` of the next instruction, which is arithmetic, can change a result.
fn deciding_lanes(place: usize, taints: &[Taint], warp: &WarpState<'_>, code: &Code) -> LaneMask {
    let pc = warp.control.pc() as usize;
    let inst = &code.kernel.program.insts[pc];
    let (Op::Alu(op), Action::Arithmetic(bound)) = (&inst.op, &code.insts[pc].action) else {
        return LaneMask::MAX;
    };
    let tainted = |place: usize| {
        let own = taints.iter().filter(|taint| Some(taint.reg) == inst.sources[place].reg());
        own.fold(0, |all, taint| all | taint.lanes)
    };
    let may_be = |place: usize, value: bool| match inst.sources[place] {
        Operand::Reg(reg) | Operand::Not(reg) => {
            let set = warp.registers.preds[reg.index as usize];
            let is_plain = inst.sources[place] == Operand::Reg(reg);
            tainted(place) | if value == is_plain { set } else { !set }
        }
        _ => LaneMask::MAX,
    };
    match (op.kind, place, inst.sources[place].reg()) {
        (_, _, Some(Reg { file: RegFile::Pred, index })) => {
            let [unset, set] = [0, LaneMask::MAX].map(|value| {
                let mut registers = warp.registers.clone();
                registers.preds[index as usize] = value;
                bound.execute(&mut registers, &code.constants, warp.control.lanes());
                registers
            });
            let differs = |&lane: &usize| {
                inst.results.iter().any(|&reg| unset.read(reg, lane) != set.read(reg, lane))
            };
            let flipped = lanes_of(tainted(place)).filter(differs).map(|lane| 1 << lane).sum();
            let others = (0..inst.sources.len()).filter(|&other| other != place);
            others.fold(flipped, |all, other| all | tainted(other))
        }
        (AluKind::Selp, 0 | 1, _) => may_be(2, place == 0),
        (AluKind::Setp(_, Some(Logic::And)), 0 | 1, _) => may_be(2, true),
        (AluKind::Setp(_, Some(Logic::Or)), 0 | 1, _) => may_be(2, false),
        _ => LaneMask::MAX,
    }
}

impl Watch<'_, '_> {
    /// Moves the taints as the instruction is about to move values. `step` is that of all but arithmetic.
    #[inline]
    pub(super) fn follow_values(
        &mut self,
        by: Party,
        warp: &WarpState<'_>,
        step: Option<&Step<'_>>,
    ) {
        if self.cluster.taints.are_in_registers(by.warp) || !self.cluster.taints.loaded.is_empty() {
            self.move_taints(by, warp, step);
        }
    }

    #[inline(never)]
    fn move_taints(&mut self, by: Party, warp: &WarpState<'_>, step: Option<&Step<'_>>) {
        let inst = &self.search.code.kernel.program.insts[warp.control.pc() as usize];
        if matches!(inst.op, Op::Overhead(_) | Op::SlowPath { .. }) {
            return;
        }
        let mut taints = self.cluster.taints.registers.remove(&by.warp).unwrap_or_default();
        let mut passed = SmallVec::<[Taint; 4]>::new();
        let mut pass = |regs: &[Reg], lanes, origin| {
            passed.extend(regs.iter().map(|&reg| Taint { reg, lanes, origin }));
        };
        for Loaded { lanes, bytes, origin } in std::mem::take(&mut self.cluster.taints.loaded) {
            let Op::Load(access) = inst.op else {
                self.search.findings.confirm(origin);
                continue;
            };
            let size = access.ty.bytes() as u8;
            let elements = usize::from(bytes.start / size)..bytes.end.div_ceil(size).into();
            pass(inst.results.get(elements).unwrap_or(&inst.results), lanes, origin);
        }
        for &Taint { reg, lanes, origin } in &taints {
            let guarded = lanes & warp.control.lanes();
            if guarded != 0 && inst.guard.is_some_and(|guard| guard.pred == reg) {
                match inst.op {
                    Op::Alu(_) => pass(&inst.results, guarded, origin),
                    _ => self.search.findings.confirm(origin),
                }
            }
            let lanes = lanes & by.lanes;
            let places =
                (0..inst.sources.len()).filter(|&place| inst.sources[place].reg() == Some(reg));
            for place in places.filter(|_| lanes != 0) {
                match (&inst.op, step, place) {
                    (Op::Alu(_), ..) => pass(
                        &inst.results,
                        lanes & deciding_lanes(place, &taints, warp, self.search.code),
                        origin,
                    ),
                    (Op::Store(_), Some(step), 1..) => {
                        self.store_taint(step, place, Taint { reg, lanes, origin })
                    }
                    (&Op::Collective(kind), Some(step), 0) if kind.is_shuffle() => {
                        let source =
                            |lane| warp.shuffled_lane(kind, step.operation, lane).unwrap_or(lane);
                        let reads_taint = |&lane: &usize| lanes >> source(lane) & 1 != 0;
                        let readers = lanes_of(by.lanes).filter(reads_taint).map(|lane| 1 << lane);
                        pass(&inst.results[..1], readers.sum(), origin);
                    }
                    _ => self.search.findings.confirm(origin),
                }
            }
        }

        let overwritten = taints.iter_mut().filter(|taint| inst.results.contains(&taint.reg));
        overwritten.for_each(|taint| taint.lanes &= !by.lanes);
        for new in passed {
            match taints.iter_mut().find(|old| (old.reg, old.origin) == (new.reg, new.origin)) {
                Some(old) => old.lanes |= new.lanes,
                None => taints.push(new),
            }
        }
        taints.retain(|taint| taint.lanes != 0 && !self.search.findings.is_confirmed(taint.origin));
        if !taints.is_empty() {
            self.cluster.taints.registers.insert(by.warp, taints);
        }
    }

    /// It stays unseen in shared or local memory, and is used if it goes anywhere else.
    fn store_taint(&mut self, step: &Step<'_>, place: usize, Taint { lanes, origin, .. }: Taint) {
        let Op::Store(access) = step.operation.op else { return };
        let width = access.bytes();
        let Some(addresses) = step.addresses(access.pointer(), step.operation.inputs[0], width)
        else {
            return;
        };
        let size = access.ty.bytes();
        let element = (place as u32 - 1).min(u32::from(access.elements) - 1);
        for lane in lanes_of(lanes) {
            let run = Run::of_lanes(addresses.as_flattened(), 1 << lane, width).next();
            let thread = Owner::Thread { warp: step.by.warp, lane: lane as u8 };
            let (owner, start) = match run.and_then(|run| self.place(step.by, access.space, run)) {
                Some((Space::Shared, rank, run)) => (Owner::Block { rank }, run.address as u32),
                Some((Space::Local, _, run)) => (thread, run.address as u32),
                Some((Space::Frame, _, run)) => {
                    (thread, run.address as u32 + step.frame_of(lane).1)
                }
                _ => return self.search.findings.confirm(origin),
            };
            let Some(end) = start.checked_add((element + 1) * size) else { continue };
            self.cluster.taints.store(owner, end - size..end, origin);
        }
    }
}
