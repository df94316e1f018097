//! Which registers to spill: those that are live longest for the accesses that they would cost.

use std::cmp::Reverse;
use std::ops::Range;

use crate::program::analysis::{Cfg, Liveness, Loops, uniformity};
use crate::program::lower::Architecture;
use crate::program::lower::build::words;
use crate::program::lower::values::Values;
use crate::program::{Function, Reg, RegFile};

/// How many passes a loop is taken to make.
const PASSES: f64 = 8.0;
/// Loops that are nested deeper count no more.
const MOST_DEPTH: usize = 8;
/// The registers that a warp has for values that are the same in all its lanes.
const UNIFORM_REGISTERS: i32 = 63;

/// A function's registers, the best to spill first. Point `n` is just before instruction `n`.
pub struct Candidates {
    all: Vec<Candidate>,
    /// The registers that are live at each point.
    live: Vec<i32>,
}

pub struct Candidate {
    pub reg: Reg,
    /// The points where it is live, or has just been written.
    pub spans: Vec<Range<usize>>,
    /// How many instructions read it, and how many write it.
    accesses: u64,
    /// How often those run.
    cost: f64,
}

impl Candidates {
    pub fn of(function: &Function, is_kernel: bool, architecture: Architecture) -> Self {
        let (mut all, points) = survey(function);
        if architecture.has_uniform_registers() {
            leave_out_uniform(&mut all, function, is_kernel);
        }
        let mut live = vec![0; points];
        all.iter().for_each(|candidate| candidate.count_in(&mut live, 1));
        all.retain(Candidate::frees_a_point);
        all.sort_by(|a, b| a.price().total_cmp(&b.price()));
        Self { all, live }
    }

    pub fn peak(&self) -> i32 {
        self.live.iter().copied().max().unwrap_or(0)
    }

    /// What to spill so that at most `most` registers are live, as far as that can be done.
    pub fn choose(&self, most: i32) -> Vec<&Candidate> {
        let mut live = self.live.clone();
        let mut chosen = Vec::new();
        for candidate in &self.all {
            if candidate.points().any(|point| live[point] > most) {
                candidate.count_in(&mut live, -1);
                chosen.push(candidate);
            }
        }
        // A later choice may have made room for an earlier one.
        chosen.reverse();
        chosen.retain(|candidate| {
            let fits = candidate.points().all(|point| live[point] + words(candidate.reg) <= most);
            if fits {
                candidate.count_in(&mut live, 1);
            }
            !fits
        });
        chosen
    }
}

impl Candidate {
    fn points(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().cloned().flatten()
    }

    fn length(&self) -> usize {
        self.spans.iter().map(Range::len).sum()
    }

    /// A spilled value is still in a register next to each access.
    fn frees_a_point(&self) -> bool {
        self.length() as u64 > self.accesses
    }

    fn price(&self) -> f64 {
        self.cost / self.length() as f64
    }

    /// The bytes that its spill instructions would name.
    pub fn traffic(&self) -> u64 {
        self.accesses * 4 * words(self.reg) as u64
    }

    fn count_in(&self, live: &mut [i32], times: i32) {
        let words = times * words(self.reg);
        self.spans.iter().for_each(|span| live[span.clone()].iter_mut().for_each(|n| *n += words));
    }
}

/// Every register but the predicates, and the number of points.
fn survey(function: &Function) -> (Vec<Candidate>, usize) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    let liveness = Liveness::new(function, &cfg);
    let mut values = Values::new(function);
    let mut all: Vec<Option<Candidate>> = (0..function.register_count).map(|_| None).collect();
    // For each register, the last block that names it.
    let mut named_in = vec![None; all.len()];
    let mut start = 0;
    for (index, block) in function.blocks.iter().enumerate() {
        let runs = PASSES.powi(loops.around(index).take(MOST_DEPTH).count() as i32);
        let end = start + block.insts.len();
        let mut note = |reg: Reg, span: Range<usize>, accesses: usize| {
            let new = || Candidate { reg, spans: Vec::new(), accesses: 0, cost: 0.0 };
            let candidate = all[reg.index as usize].get_or_insert_with(new);
            match candidate.spans.last_mut() {
                Some(last) if last.end == span.start => last.end = span.end,
                _ => candidate.spans.push(span),
            }
            candidate.accesses += accesses as u64;
            candidate.cost += runs * accesses as f64;
        };
        values.trace(index, &block.insts);
        for value in &values.all {
            let from = value.writer.map_or(start, |writer| start + writer + 1);
            let last_read = value.readers.last().map_or(from, |reader| start + reader + 1);
            let accesses = value.readers.len() + usize::from(value.writer.is_some());
            let to = if value.escapes { end } else { last_read };
            note(value.reg, from..to.max(from + 1), accesses);
            named_in[value.reg.index as usize] = Some(index);
        }
        let passing =
            liveness.live_in(index).filter(|reg| named_in[reg.index as usize] != Some(index));
        passing.for_each(|reg| note(reg, start..end, 0));
        start = end;
    }
    (
        all.into_iter().flatten().filter(|candidate| candidate.reg.file != RegFile::Pred).collect(),
        start,
    )
}

/// The longest-lived of the uniform values go in the warp's own registers.
fn leave_out_uniform(all: &mut Vec<Candidate>, function: &Function, is_kernel: bool) {
    let uniformity = uniformity(function, is_kernel);
    let mut room = UNIFORM_REGISTERS;
    all.sort_by_cached_key(|candidate| Reverse(candidate.length()));
    all.retain(|candidate| {
        let goes = uniformity.is_uniform(candidate.reg) && words(candidate.reg) <= room;
        room -= if goes { words(candidate.reg) } else { 0 };
        !goes
    });
}
