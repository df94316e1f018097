//! Merges the loads, or the stores, of neighbouring shared words into 64- and 128-bit ones, where the
//! address is known to be aligned.

use std::collections::BTreeMap;

use super::alignment::{MOST_ZEROS, trailing_zeros};
use super::build::whole;
use super::definitions::Census;
use crate::program::{Access, Function, Inst, Op, Operand, Reg, Space};

/// A base register, and the size of the elements.
type Group = (Option<Reg>, u32);
/// The places of the accesses that may merge, by offset.
type Offsets = BTreeMap<i64, usize>;

pub fn merge(function: &mut Function) {
    if function.insts().filter_map(Plain::of).count() < 2 {
        return;
    }
    let Some(zeros) = trailing_zeros(function) else { return };
    let census = Census::new(function);
    for block in &mut function.blocks {
        let is_gone = vec![false; block.insts.len()];
        let mut merger =
            Merger { insts: &mut block.insts, is_gone, zeros: &zeros, census: &census };
        merger.merge_loads();
        merger.merge_stores();
        let mut is_gone = merger.is_gone.into_iter();
        block.insts.retain(|_| is_gone.next() == Some(false));
    }
}

/// An unguarded shared load or store of whole registers.
struct Plain {
    group: Group,
    offset: i64,
    bytes: i64,
    is_load: bool,
}

impl Plain {
    fn of(inst: &Inst) -> Option<Self> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let (base, offset) = match inst.sources[0] {
            Operand::Reg(base) => (Some(base), access.offset),
            Operand::Imm(base) => (None, access.offset.wrapping_add(base as i64)),
            _ => return None,
        };
        let fills = values(inst).all(|reg| whole(reg.file).bits() == access.ty.bits());
        let is_plain = access.space == Space::Shared && !access.ordered && inst.guard.is_none();
        (is_plain && fills && access.ty.bytes() >= 4).then(|| Self {
            group: (base, access.ty.bytes()),
            offset,
            bytes: access.bytes().into(),
            is_load: matches!(inst.op, Op::Load(_)),
        })
    }
}

/// The registers that an access loads or stores.
fn values(inst: &Inst) -> impl Iterator<Item = Reg> + '_ {
    inst.results.iter().copied().chain(inst.sources[1..].iter().filter_map(|source| source.reg()))
}

/// Whether it can neither see shared memory, nor change it, nor order it.
fn leaves_shared_alone(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) | Op::Store(access) => access.space == Space::Global && !access.ordered,
        _ => inst.is_pure(),
    }
}

struct Merger<'a> {
    insts: &'a mut [Inst],
    is_gone: Vec<bool>,
    zeros: &'a [u32],
    census: &'a Census,
}

impl Merger<'_> {
    /// The access at `at`, if its values would be the same elsewhere in the block.
    fn movable(&self, at: usize) -> Option<Plain> {
        let inst = &self.insts[at];
        Plain::of(inst).filter(|_| values(inst).all(|reg| self.census.is_stable(reg)))
    }

    fn merge_loads(&mut self) {
        let mut groups: BTreeMap<Group, Offsets> = BTreeMap::new();
        for at in 0..self.insts.len() {
            let inst = &self.insts[at];
            let moves_base =
                |reg: &Reg| groups.range((Some(*reg), 0)..=(Some(*reg), u32::MAX)).next().is_some();
            let only_reads = matches!(inst.op, Op::Load(Access { ordered: false, .. }));
            if !(only_reads || leaves_shared_alone(inst)) || inst.results.iter().any(moves_base) {
                std::mem::take(&mut groups).into_iter().for_each(|group| self.merge_group(group));
            } else if let Some(load) = self.movable(at) {
                groups.entry(load.group).or_default().entry(load.offset).or_insert(at);
            }
        }
        groups.into_iter().for_each(|group| self.merge_group(group));
    }

    /// Stores from different bases may overlap, so one group is open at a time.
    fn merge_stores(&mut self) {
        let mut open: Option<(Group, Offsets)> = None;
        for at in 0..self.insts.len() {
            let inst = &self.insts[at];
            let store = self.movable(at).filter(|plain| !plain.is_load);
            let ends_group = |(group, offsets): &mut (Group, Offsets)| match &store {
                Some(store) => store.group != *group || self.overlaps(store, offsets),
                None => {
                    !leaves_shared_alone(inst)
                        || group.0.is_some_and(|base| inst.results.contains(&base))
                }
            };
            open.take_if(ends_group).into_iter().for_each(|group| self.merge_group(group));
            if let Some(store) = store {
                open.get_or_insert((store.group, Offsets::new())).1.insert(store.offset, at);
            }
        }
        open.into_iter().for_each(|group| self.merge_group(group));
    }

    fn overlaps(&self, store: &Plain, offsets: &Offsets) -> bool {
        let nearest = offsets.range(..store.offset.saturating_add(store.bytes)).next_back();
        let nearest = nearest.and_then(|(_, &at)| Plain::of(&self.insts[at]));
        nearest.is_some_and(|other| other.offset.saturating_add(other.bytes) > store.offset)
    }

    fn merge_group(&mut self, ((base, _), mut offsets): (Group, Offsets)) {
        let alignment = 1 << base.map_or(MOST_ZEROS, |reg| self.zeros[reg.index as usize]);
        for bytes in [16, 8].into_iter().filter(|&bytes| bytes <= alignment) {
            let starts: Vec<i64> = offsets.keys().copied().filter(|at| at % bytes == 0).collect();
            for start in starts {
                if let Some(run) = self.run_of(&offsets, start, bytes) {
                    (0..bytes).for_each(|byte| _ = offsets.remove(&start.wrapping_add(byte)));
                    self.merge_run(&run, base, start);
                }
            }
        }
    }

    /// The accesses that cover exactly `bytes` from `start`.
    fn run_of(&self, offsets: &Offsets, start: i64, bytes: i64) -> Option<Vec<usize>> {
        let mut run = Vec::new();
        let mut filled = 0;
        while filled < bytes {
            let at = *offsets.get(&start.wrapping_add(filled))?;
            filled += Plain::of(&self.insts[at])?.bytes;
            run.push(at);
        }
        (filled == bytes).then_some(run)
    }

    /// The first load of a run does the work of them all, or else the last store.
    fn merge_run(&mut self, run: &[usize], base: Option<Reg>, offset: i64) {
        let parts = || run.iter().map(|&at| &self.insts[at]);
        let results = parts().flat_map(|part| part.results.iter().copied()).collect();
        let stored = parts().flat_map(|part| part.sources[1..].iter().copied());
        let sources =
            std::iter::once(base.map_or(Operand::Imm(0), Operand::Reg)).chain(stored).collect();
        let is_load = parts().any(|part| matches!(part.op, Op::Load(_)));
        let Some(&kept) = (if is_load { run.iter().min() } else { run.iter().max() }) else {
            return;
        };
        run.iter().for_each(|&at| self.is_gone[at] = at != kept);
        let merged = &mut self.insts[kept];
        (merged.results, merged.sources) = (results, sources);
        if let Op::Load(access) | Op::Store(access) = &mut merged.op {
            access.offset = offset;
            access.elements = (merged.results.len() + merged.sources.len() - 1) as u8;
        }
    }
}
