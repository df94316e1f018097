//! How each instruction moves undefined values, and which instructions use them.

use super::order::Party;
use super::runs::Run;
use super::taint::{Loaded, Owner, Taint};
use super::{Step, Watch};
use crate::arith::{AluKind, AluOp, AtomicKind, Logic};
use crate::exec::access::little_endian;
use crate::exec::code::Action;
use crate::exec::registers::Input;
use crate::exec::{Code, LaneMask, WarpState, lanes_of};
use crate::program::{Access, Inst, Op, Operand, Reg, RegFile, Space};

/// Whether each bit of its results is one bit of a source, or a constant.
fn moves_bits(op: &AluOp) -> bool {
    match op.kind {
        AluKind::Mov | AluKind::Selp | AluKind::Unpack(_) | AluKind::Not | AluKind::And => true,
        AluKind::Shl | AluKind::Shr | AluKind::Bfe => true,
        AluKind::Cvt { from } => !from.is_float() && !op.ty.is_float(),
        kind => merges_bits(kind),
    }
}

fn merges_bits(kind: AluKind) -> bool {
    use AluKind::{Bfi, Lop3, Or, Pack, Prmt};
    matches!(kind, Or | Lop3(_) | Bfi | Prmt(_) | Pack(_))
}

/// An instruction with tainted sources.
struct Arithmetic<'a> {
    code: &'a Code,
    warp: &'a WarpState<'a>,
    inst: &'a Inst,
    op: &'a AluOp,
    taints: &'a [Taint],
}

impl Arithmetic<'_> {
    fn on(&self, place: usize) -> impl Iterator<Item = &Taint> {
        let reg = self.inst.sources[place].reg();
        self.taints.iter().filter(move |taint| Some(taint.reg) == reg)
    }

    fn tainted_lanes(&self, place: usize) -> LaneMask {
        self.on(place).fold(0, |all, taint| all | taint.lanes)
    }

    /// The lanes in which a predicate among the sources may have this value.
    fn may_be(&self, place: usize, value: bool) -> LaneMask {
        let Some(reg) = self.inst.sources[place].reg() else { return LaneMask::MAX };
        let set = self.warp.registers.preds[reg.index as usize];
        let is_plain = self.inst.sources[place] == Operand::Reg(reg);
        self.tainted_lanes(place) | if value == is_plain { set } else { !set }
    }

    /// For each result, the lanes and bits in which it differs between all the tainted bits being
    /// zeros and their being ones.
    fn try_both(&self, lanes: LaneMask) -> Vec<(LaneMask, u64)> {
        let Action::Arithmetic(bound) = &self.code.insts[self.warp.control.pc() as usize].action
        else {
            return Vec::new();
        };
        let [zeros, ones] = [0, u64::MAX].map(|fill| {
            let mut registers = self.warp.registers.clone();
            for taint in (0..self.inst.sources.len()).flat_map(|place| self.on(place)) {
                let place = self.code.layout.place(taint.reg);
                for lane in lanes_of(taint.lanes) {
                    let kept = registers.get(Input::Reg(place), lane) & !taint.bits;
                    registers.set(place, lane, kept | fill & taint.bits);
                }
            }
            bound.execute(&mut registers, &self.code.constants, lanes);
            registers
        });
        let changes = |&reg: &Reg| {
            let input = Input::Reg(self.code.layout.place(reg));
            lanes_of(lanes).fold((0, 0), |(lanes, bits), lane| {
                let own = zeros.get(input, lane) ^ ones.get(input, lane);
                (lanes | LaneMask::from(own != 0) << lane, bits | own)
            })
        };
        self.inst.results.iter().map(changes).collect()
    }

    /// What `taint`, on source `place`, makes of each result.
    fn results(&self, place: usize, taint: Taint) -> Vec<Taint> {
        let others = (0..self.inst.sources.len()).filter(|&other| other != place);
        let beside_others = others.fold(0, |all, other| all | self.tainted_lanes(other));
        let is_predicate = taint.reg.file == RegFile::Pred;
        let spoilt = match (self.op.kind, place) {
            // Two undefined sources can cancel in the trial.
            _ if is_predicate => beside_others,
            (AluKind::Lop3(_), _) => beside_others,
            (AluKind::Setp(_, Some(Logic::And)), _) => self.may_be(2, true),
            (AluKind::Setp(_, Some(Logic::Or)), _) => self.may_be(2, false),
            _ if moves_bits(self.op) => 0,
            _ => LaneMask::MAX,
        };
        let whole = |&reg: &Reg| Taint::whole(reg, taint.lanes & spoilt, taint.origin);
        let mut results: Vec<Taint> = self.inst.results.iter().map(whole).collect();
        if is_predicate || moves_bits(self.op) {
            let lanes = match (self.op.kind, place) {
                (AluKind::Selp, 0 | 1) => taint.lanes & self.may_be(2, place == 0),
                _ => taint.lanes,
            };
            let may_be_padding =
                !is_predicate && (taint.may_be_padding || merges_bits(self.op.kind));
            for (&reg, (lanes, bits)) in self.inst.results.iter().zip(self.try_both(lanes)) {
                results.push(Taint { reg, lanes, bits, may_be_padding, ..taint });
            }
        }
        results
    }
}

impl Taint {
    pub fn whole(reg: Reg, lanes: LaneMask, origin: super::findings::FindingId) -> Self {
        Self { reg, lanes, bits: u64::MAX, origin, may_be_padding: false }
    }
}

impl Watch<'_, '_> {
    /// Moves the taints as the instruction is about to move values. Arithmetic has no `step`.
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
        let code = self.search.code;
        let inst = &code.kernel.program.insts[warp.control.pc() as usize];
        let taints = self.cluster.taints.take(by.warp);
        let mut after = Vec::new();
        for loaded in std::mem::take(&mut self.cluster.taints.loaded) {
            match &inst.op {
                Op::Load(access) | Op::Atomic(AtomicKind::Exch, access) => {
                    after.extend(loaded_results(&loaded, access, inst))
                }
                _ => self.search.findings.confirm(loaded.origin),
            }
        }
        for &taint in &taints {
            let overwritten = if inst.results.contains(&taint.reg) { by.lanes } else { 0 };
            after.push(Taint { lanes: taint.lanes & !overwritten, ..taint });
            // These only take time.
            if matches!(inst.op, Op::Overhead(_) | Op::SlowPath { .. }) {
                continue;
            }
            let guarded = taint.lanes & warp.control.lanes();
            if guarded != 0 && inst.guard.is_some_and(|guard| guard.pred == taint.reg) {
                match inst.op {
                    Op::Alu(_) => after.extend(
                        inst.results.iter().map(|&reg| Taint::whole(reg, guarded, taint.origin)),
                    ),
                    _ => self.search.findings.confirm(taint.origin),
                }
            }
            let taint = Taint { lanes: taint.lanes & by.lanes, ..taint };
            let is_read =
                |&place: &usize| taint.lanes != 0 && inst.sources[place].reg() == Some(taint.reg);
            for place in (0..inst.sources.len()).filter(is_read) {
                match (&inst.op, step, place) {
                    (Op::Alu(op), ..) => after.extend(
                        Arithmetic { code, warp, inst, op, taints: &taints }.results(place, taint),
                    ),
                    (Op::Store(access), Some(step), 1..) => {
                        self.store_taint(step, access, place - 1, taint)
                    }
                    (&Op::Collective(kind), Some(step), 0) if kind.is_shuffle() => {
                        let source =
                            |lane| warp.shuffled_lane(kind, step.operation, lane).unwrap_or(lane);
                        let readers =
                            lanes_of(by.lanes).filter(|&lane| taint.lanes >> source(lane) & 1 != 0);
                        let lanes = readers.map(|lane| 1 << lane).sum();
                        after.extend(inst.results.first().map(|&reg| Taint {
                            reg,
                            lanes,
                            ..taint
                        }));
                    }
                    _ => self.search.findings.confirm(taint.origin),
                }
            }
        }
        after.retain(|taint| !self.search.findings.is_confirmed(taint.origin));
        after.into_iter().for_each(|taint| self.cluster.taints.add(by.warp, taint));
    }

    /// It stays unseen in shared or local memory, and is used if it goes anywhere else.
    fn store_taint(&mut self, step: &Step<'_>, access: &Access, element: usize, taint: Taint) {
        let width = access.bytes();
        let Some(addresses) = step.addresses(access.pointer(), step.operation.inputs[0], width)
        else {
            return;
        };
        let size = access.ty.bytes();
        let bits = &taint.bits.to_le_bytes()[..size as usize];
        let is_all = access.elements == 1 && bits.iter().all(|&byte| byte == u8::MAX);
        let is_used = is_all || !taint.may_be_padding && bits.iter().any(|&byte| byte != 0);
        for lane in lanes_of(taint.lanes) {
            let run = Run::of_lanes(addresses.as_flattened(), 1 << lane, width).next();
            let thread = Owner::Thread { warp: step.by.warp, lane: lane as u8 };
            let (owner, start) = match run.and_then(|run| self.place(step.by, access.space, run)) {
                Some((Space::Shared, rank, run)) => (Owner::Block { rank }, run.address),
                Some((Space::Local, _, run)) => (thread, run.address),
                Some((Space::Frame, _, run)) => {
                    (thread, run.address + u64::from(step.frame_of(lane).1))
                }
                _ if is_used => return self.search.findings.confirm(taint.origin),
                _ => continue,
            };
            let start =
                start + u64::from(size) * element.min(usize::from(access.elements) - 1) as u64;
            self.cluster.taints.store(owner, start as u32, bits, taint.origin);
        }
    }
}

fn loaded_results(loaded: &Loaded, access: &Access, inst: &Inst) -> impl Iterator<Item = Taint> {
    let Loaded { lanes, bits, origin } = loaded;
    let bits = &bits[..access.bytes() as usize];
    let may_be_padding = !access.ty.is_float() && bits.iter().any(|&byte| byte != u8::MAX);
    let elements = inst.results.iter().zip(bits.chunks(access.ty.bytes() as usize));
    elements.map(move |(&reg, bits)| {
        let bits = access.ty.extend(little_endian(bits));
        Taint { reg, lanes: *lanes, bits, origin: *origin, may_be_padding }
    })
}
