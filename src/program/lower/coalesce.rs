//! Removes a copy by giving both sides one register, where they never hold different live values.

use crate::program::analysis::{Cfg, Liveness};
use crate::program::{Function, Inst, Operand, Reg};

/// Registers that copies connect, at most 64 so that a set of them is a mask.
#[derive(Default)]
struct Family {
    members: Vec<Reg>,
    /// For each member, those that are live where it is written.
    conflicts: Vec<u64>,
    /// The members that are live in `block`.
    live: u64,
    block: Option<usize>,
}

/// A register's family, and its place among the members.
type Membership = Option<(usize, usize)>;

pub fn merge_copies(function: &mut Function) {
    let copies: Vec<(Reg, Reg)> = function.insts().filter_map(copied).collect();
    if copies.is_empty() {
        return;
    }
    let mut membership = vec![None; function.register_count as usize];
    let mut families = gather(&copies, &mut membership);
    find_conflicts(function, &mut families, &membership);

    // For each member, those that it shares a register with.
    let mut groups: Vec<Vec<u64>> =
        families.iter().map(|family| (0..family.members.len()).map(|m| 1 << m).collect()).collect();
    for (to, from) in copies {
        if let (Some((family, a)), Some((other, b))) =
            (membership[to.index as usize], membership[from.index as usize])
            && family == other
        {
            let (groups, conflicts) = (&mut groups[family], &families[family].conflicts);
            let union = groups[a] | groups[b];
            let members = (0..groups.len()).filter(|member| union >> member & 1 == 1);
            if members.clone().all(|member| conflicts[member] & union == 0) {
                members.for_each(|member| groups[member] = union);
            }
        }
    }
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            for reg in inst.registers_mut() {
                if let Some((family, place)) = membership[reg.index as usize] {
                    *reg =
                        families[family].members[groups[family][place].trailing_zeros() as usize];
                }
            }
            copied(inst).is_none_or(|(to, from)| to != from)
        });
    }
}

fn copied(inst: &Inst) -> Option<(Reg, Reg)> {
    match inst.as_copy()? {
        Operand::Reg(from) if inst.guard.is_none() => Some((inst.results[0], from)),
        _ => None,
    }
}

fn gather(copies: &[(Reg, Reg)], membership: &mut [Membership]) -> Vec<Family> {
    let mut families: Vec<Family> = Vec::new();
    for &(to, from) in copies {
        let [a, b] = [to, from].map(|reg| {
            let joined = membership[reg.index as usize].get_or_insert_with(|| {
                families.push(Family { members: vec![reg], ..Family::default() });
                (families.len() - 1, 0)
            });
            joined.0
        });
        if a != b && families[a].members.len() + families[b].members.len() <= 64 {
            for reg in std::mem::take(&mut families[b].members) {
                membership[reg.index as usize] = Some((a, families[a].members.len()));
                families[a].members.push(reg);
            }
        }
    }
    families.iter_mut().for_each(|family| family.conflicts = vec![0; family.members.len()]);
    families
}

fn find_conflicts(function: &Function, families: &mut [Family], membership: &[Membership]) {
    let liveness = Liveness::new(function, &Cfg::new(function));
    let member = |reg: Reg| membership[reg.index as usize];
    for (index, block) in function.blocks.iter().enumerate() {
        let set_live = |families: &mut [Family], reg: Reg, is_live: bool| {
            let Some((family, place)) = member(reg) else { return };
            let Family { members, live, block, .. } = &mut families[family];
            if *block != Some(index) {
                let at_end = members.iter().rev().map(|&reg| liveness.is_live_out(index, reg));
                *live = at_end.fold(0, |mask, bit| mask << 1 | u64::from(bit));
                *block = Some(index);
            }
            *live = *live & !(1 << place) | u64::from(is_live) << place;
        };
        for inst in block.insts.iter().rev() {
            inst.results.iter().for_each(|&reg| set_live(families, reg, true));
            for (family, place) in inst.results.iter().filter_map(|&reg| member(reg)) {
                let source = copied(inst).and_then(|(_, from)| member(from));
                let equal = source.filter(|source| source.0 == family).map_or(0, |s| 1 << s.1);
                let family = &mut families[family];
                family.conflicts[place] |= family.live & !(1 << place | equal);
            }
            inst.results.iter().for_each(|&reg| set_live(families, reg, inst.guard.is_some()));
            inst.reads().for_each(|reg| set_live(families, reg, true));
        }
    }
}
