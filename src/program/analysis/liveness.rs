//! Which registers hold a value that a thread may yet read.

use fixedbitset::FixedBitSet;

use super::Cfg;
use crate::program::{Function, Guard, Reg};

/// The registers that are live where blocks start and end.
///
/// A guarded write leaves the old value live, unless the reads that follow it in its block have
/// the same guard, or another write there has the opposite one.
#[derive(Clone, Debug)]
pub struct Liveness {
    /// The registers that are live into some block. The sets hold places in this list.
    crossing: Vec<Reg>,
    places: Vec<Option<u32>>,
    live_in: Vec<FixedBitSet>,
    live_out: Vec<FixedBitSet>,
}

/// What a block has done to a register so far.
#[derive(Clone, Copy, Default)]
struct Written {
    /// One more than the index of the block that this is about.
    block: usize,
    /// Counts the writes, so that a guard is known to be unchanged.
    version: u32,
    /// The guard and its version, unless the register is written for every thread.
    only_under: Option<(Guard, u32)>,
}

impl Liveness {
    /// The liveness of `function`, whose graph is `cfg`.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let blocks = function.blocks.len();
        let mut crossing = Vec::new();
        let mut places = vec![None; function.register_count as usize];
        let mut written = vec![Written::default(); places.len()];
        let mut exposed = Vec::new();
        let mut killed = vec![Vec::new(); blocks];
        for (index, block) in function.blocks.iter().enumerate() {
            for inst in &block.insts {
                let guard = inst.guard.map(|g| (g, written[g.pred.index as usize].version));
                let sources = inst.sources.iter().filter_map(|source| Some((source.reg()?, guard)));
                for (reg, under) in sources.chain(inst.guard.map(|g| (g.pred, None))) {
                    let Written { block, only_under, .. } = written[reg.index as usize];
                    if block != index + 1 || only_under.is_some() && only_under != under {
                        let place = *places[reg.index as usize].get_or_insert_with(|| {
                            crossing.push(reg);
                            crossing.len() as u32 - 1
                        });
                        exposed.push((index, place));
                    }
                }
                for reg in &inst.results {
                    let state = &mut written[reg.index as usize];
                    let opposite = guard.map(|(guard, version)| (!guard, version));
                    let completes = state.block == index + 1
                        && (state.only_under.is_none() || state.only_under == opposite);
                    let only_under = guard.filter(|_| !completes);
                    *state = Written { block: index + 1, version: state.version + 1, only_under };
                    if only_under.is_none() {
                        killed[index].push(reg.index);
                    }
                }
            }
        }
        for regs in &mut killed {
            *regs = regs.iter().filter_map(|&reg| places[reg as usize]).collect();
        }
        let live_out = vec![FixedBitSet::with_capacity(crossing.len()); blocks];
        let mut liveness = Self { crossing, places, live_in: live_out.clone(), live_out };
        for (block, place) in exposed {
            liveness.live_in[block].insert(place as usize);
        }
        liveness.spread(cfg, &killed);
        liveness
    }

    fn spread(&mut self, cfg: &Cfg, killed: &[Vec<u32>]) {
        let mut stale = vec![true; cfg.block_count()];
        let mut passing = FixedBitSet::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in cfg.reverse_post_order().iter().rev() {
                if !std::mem::take(&mut stale[block]) {
                    continue;
                }
                for &next in cfg.successors(block) {
                    self.live_out[block].union_with(&self.live_in[next]);
                }
                passing.clone_from(&self.live_out[block]);
                killed[block].iter().for_each(|&place| passing.remove(place as usize));
                if !passing.is_subset(&self.live_in[block]) {
                    self.live_in[block].union_with(&passing);
                    cfg.predecessors(block).iter().for_each(|&from| stale[from] = true);
                    changed = true;
                }
            }
        }
    }

    /// The registers that are live as `block` starts.
    pub fn live_in(&self, block: usize) -> impl Iterator<Item = Reg> + '_ {
        self.live_in[block].ones().map(|place| self.crossing[place])
    }

    /// The registers that are live as `block` ends.
    pub fn live_out(&self, block: usize) -> impl Iterator<Item = Reg> + '_ {
        self.live_out[block].ones().map(|place| self.crossing[place])
    }

    /// Whether `reg` is live as `block` starts.
    pub fn is_live_in(&self, block: usize, reg: Reg) -> bool {
        self.place(reg).is_some_and(|place| self.live_in[block][place])
    }

    /// Whether `reg` is live as `block` ends.
    pub fn is_live_out(&self, block: usize, reg: Reg) -> bool {
        self.place(reg).is_some_and(|place| self.live_out[block][place])
    }

    fn place(&self, reg: Reg) -> Option<usize> {
        Some((*self.places.get(reg.index as usize)?)? as usize)
    }
}
