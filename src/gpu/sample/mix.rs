//! Whether a stretch of time runs the same mixture of instructions as the whole launch.

use crate::program::{Inst, Op};

/// The share of the lanes that may be at other instructions than they should.
const TOLERANCE: f64 = 0.05;
/// The same among the accesses to global memory, which may be few and yet take most of the time.
const TOLERANCE_OF_ACCESSES: f64 = 0.1;

pub struct Mix {
    /// By `Pc`.
    lanes_at: Vec<u64>,
    is_access: Vec<bool>,
}

impl Mix {
    pub fn new(insts: &[Inst], lanes_at: Vec<u64>) -> Self {
        let is_access = |inst: &Inst| match inst.op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                access.space.may_be_global()
            }
            Op::CopyAsync { .. } | Op::Bulk(_) | Op::Texture(_) => true,
            _ => false,
        };
        Self { lanes_at, is_access: insts.iter().map(is_access).collect() }
    }

    /// `from` and `to` are the lanes that each instruction had had at two moments.
    pub fn is_matched_between(&self, from: &[u64], to: &[u64], accesses_matter: bool) -> bool {
        let pairs = |only_accesses: bool| -> Vec<(f64, f64)> {
            let pcs = (0..to.len()).filter(|&pc| self.is_access[pc] || !only_accesses);
            pcs.map(|pc| (self.lanes_at[pc] as f64, (to[pc] - from[pc]) as f64)).collect()
        };
        distance(&pairs(false)) <= TOLERANCE
            && (!accesses_matter || distance(&pairs(true)) <= TOLERANCE_OF_ACCESSES)
    }
}

/// The total variation distance of two histograms, from 0 to 1.
fn distance(pairs: &[(f64, f64)]) -> f64 {
    let sums = pairs.iter().fold((0.0, 0.0), |sums, (a, b)| (sums.0 + a, sums.1 + b));
    match sums {
        (0.0, 0.0) => 0.0,
        (0.0, _) | (_, 0.0) => 1.0,
        _ => pairs.iter().map(|(a, b)| (a / sums.0 - b / sums.1).abs()).sum::<f64>() / 2.0,
    }
}
