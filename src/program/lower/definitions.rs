//! What is known, at an instruction, of how the registers that it reads were computed.

use super::build::Integer;
use crate::program::analysis::{Cfg, Dominators};
use crate::program::{Function, Inst, Operand, Reg};

/// How each register is read and written.
pub struct Census {
    pub cfg: Cfg,
    pub dominators: Dominators,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    reads: u32,
    /// The block of its first write.
    home: Option<u32>,
    varies: bool,
}

impl Census {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let mut entries = vec![Entry::default(); function.register_count as usize];
        for &block in cfg.reverse_post_order() {
            for inst in &function.blocks[block].insts {
                for reg in inst.reads() {
                    let entry = &mut entries[reg.index as usize];
                    entry.reads += 1;
                    entry.varies |=
                        !entry.home.is_some_and(|home| dominators.dominates(home as usize, block));
                }
                for reg in &inst.results {
                    let entry = &mut entries[reg.index as usize];
                    entry.varies |= entry.home.is_some() || inst.guard.is_some();
                    entry.home = Some(block as u32);
                }
            }
        }
        Self { cfg, dominators, entries }
    }

    /// The block of the one unguarded write to `reg`, if that comes before every read. Such a
    /// register is *stable*: what was computed from it stays true.
    pub fn home(&self, reg: Reg) -> Option<usize> {
        let entry = self.entries.get(reg.index as usize)?;
        entry.home.filter(|_| !entry.varies).map(|home| home as usize)
    }

    pub fn is_stable(&self, reg: Reg) -> bool {
        self.home(reg).is_some()
    }
}

/// The instructions behind the registers, at one place in a function.
pub struct Definitions {
    census: Census,
    /// The last write to each register, if it was unguarded and pure.
    insts: Vec<Option<Inst>>,
    written_at: Vec<usize>,
    /// When the walk last entered a block that can be reached from elsewhere than the one before.
    run_start: usize,
    block: usize,
}

impl Definitions {
    /// An instruction that would compute what `reg` holds if it ran here.
    pub fn of(&self, reg: Reg) -> Option<&Inst> {
        let inst = self.insts[reg.index as usize].as_ref()?;
        let at = self.written_at[reg.index as usize];
        let holds = if at >= self.run_start {
            inst.reads().all(|source| self.written_at[source.index as usize] < at)
        } else {
            self.census
                .home(reg)
                .is_some_and(|home| self.census.dominators.dominates(home, self.block))
                && inst.reads().all(|source| self.census.is_stable(source))
        };
        holds.then_some(inst)
    }

    /// Whether `reg` was written on the one way to here, so that it costs little to keep.
    pub fn is_recent(&self, reg: Reg) -> bool {
        self.written_at[reg.index as usize] >= self.run_start
    }

    /// The integer arithmetic of this width behind `operand`.
    pub fn integer(&self, operand: Operand, bits: u32) -> Option<Integer<'_>> {
        self.of(operand.reg()?)?.as_integer().filter(|integer| integer.bits == bits)
    }

    /// Whether `operand` had one reader when the walk began, so that fusing saves an instruction.
    pub fn is_read_once(&self, operand: Operand) -> bool {
        operand.reg().is_some_and(|reg| self.census.entries[reg.index as usize].reads == 1)
    }
}

/// Shows `visit` each reachable instruction after those that dominate it. It may change how the
/// results are computed, and returns whether to keep the instruction.
pub fn rewrite(function: &mut Function, mut visit: impl FnMut(&mut Inst, &Definitions) -> bool) {
    let registers = function.register_count as usize;
    let mut known = Definitions {
        census: Census::new(function),
        insts: vec![None; registers],
        written_at: vec![0; registers],
        run_start: 1,
        block: usize::MAX,
    };
    let mut now = 0;
    for block in known.census.cfg.reverse_post_order().to_vec() {
        if known.census.cfg.predecessors(block) != [known.block] {
            known.run_start = now + 1;
        }
        known.block = block;
        function.blocks[block].insts.retain_mut(|inst| {
            if !visit(inst, &known) {
                return false;
            }
            now += 1;
            let is_simple = inst.results.len() == 1 || inst.as_halves().is_some();
            let defines = inst.guard.is_none() && inst.is_pure() && is_simple;
            for reg in &inst.results {
                known.written_at[reg.index as usize] = now;
                known.insts[reg.index as usize] = defines.then(|| inst.clone());
            }
            true
        });
    }
}
