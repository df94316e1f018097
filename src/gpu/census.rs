//! What a run for values can count beyond its instructions, at some cost.

use crate::exec::{Code, Touched};
use crate::memory::{LINE_BYTES, LineAccess};
use crate::program::{Op, Pc};
use crate::sm::Coalescer;
use crate::stats::Counters;

pub struct Census {
    /// By `Pc`, how many more active lanes it has had than the instruction before. They wrap.
    lane_steps: Vec<u64>,
    /// By `Pc`, the first and the last line of its global loads.
    loaded: Vec<Option<(u32, u32)>>,
    /// Whether anything else has gone to L2 that may read from DRAM.
    has_other_reads: bool,
    coalescer: Coalescer,
}

impl Census {
    pub fn new(code: &Code) -> Self {
        let lane_steps = vec![0; code.kernel.program.insts.len() + 1];
        Self {
            loaded: vec![None; lane_steps.len()],
            lane_steps,
            has_other_reads: false,
            coalescer: Coalescer::default(),
        }
    }

    /// Counts `lanes` at each of `count` instructions from `first` on.
    #[inline]
    pub fn count_run(&mut self, first: Pc, count: u64, lanes: u64) {
        let start = &mut self.lane_steps[first as usize];
        *start = start.wrapping_add(lanes);
        let end = &mut self.lane_steps[first as usize + count as usize];
        *end = end.wrapping_sub(lanes);
    }

    pub fn count_access(&mut self, pc: Pc, op: &Op, touched: &Touched, counters: &mut Counters) {
        self.has_other_reads |= match op {
            Op::Load(_) | Op::Store(_) | Op::CopyAsync { .. } => touched.local != 0,
            Op::Atomic(..) => touched.global != 0,
            _ => true,
        };
        let is_store = matches!(op, Op::Store(_));
        let is_load = matches!(op, Op::Load(_) | Op::CopyAsync { .. });
        if touched.global == 0 || !is_load && !is_store {
            return;
        }
        self.coalescer.clear();
        self.coalescer.add_lanes(touched, touched.global);
        if is_load {
            for &LineAccess { line, .. } in &self.coalescer.lines {
                let (first, last) = self.loaded[pc as usize].unwrap_or((line, line));
                self.loaded[pc as usize] = Some((first.min(line), last.max(line)));
            }
        }
        counters.count_request(is_store, self.coalescer.sector_count());
    }

    /// The bytes that lie between the first and the last that some instruction has loaded; `None` if
    /// loads are not all that reads memory.
    pub fn footprint(&self) -> Option<u64> {
        let mut spans: Vec<_> = self.loaded.iter().flatten().collect();
        spans.sort();
        let mut lines = 0;
        let mut end = 0;
        for &(first, last) in spans {
            lines += (u64::from(last) + 1).saturating_sub(end.max(first.into()));
            end = end.max(u64::from(last) + 1);
        }
        (!self.has_other_reads).then_some(lines * u64::from(LINE_BYTES))
    }

    /// By `Pc`, the active lanes of its issues, summed.
    pub fn lanes_at(&self) -> Vec<u64> {
        let sums = self.lane_steps.iter().scan(0u64, |sum, &step| {
            *sum = sum.wrapping_add(step);
            Some(*sum)
        });
        sums.take(self.lane_steps.len() - 1).collect()
    }
}
