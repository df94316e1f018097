//! Learns how much work a grid holds, and where, by running clusters for their values on trial.

use super::census::Census;
use super::functional::Runner;
use crate::exec::{Code, Device, Outcome};
use crate::program::Op;
use crate::program::analysis::Conduct;
use crate::stats::Counters;

/// What one cluster did.
#[derive(Clone, Copy, Debug)]
pub struct Weighed {
    pub cluster: u64,
    pub instructions: f64,
    /// Its instructions and its sectors of global memory, each of which takes the host about as long.
    pub effort: f64,
    /// The instructions of its longest warp.
    pub longest: f64,
}

/// A survey stops at the first of these that it reaches.
#[derive(Clone, Copy)]
pub struct Budget {
    pub clusters: u64,
    pub instructions: u64,
}

/// Every cluster comes once, the last first, and those before any turn are spread evenly.
struct Order {
    clusters: u64,
    stride: u64,
}

impl Order {
    fn of(clusters: u64) -> Self {
        const GOLDEN_SECTION: f64 = 0.618_033_988_75;
        let near = (clusters as f64 * GOLDEN_SECTION) as u64;
        let stride = (near..).find(|&stride| are_coprime(stride, clusters)).unwrap_or(1);
        Self { clusters, stride }
    }

    fn cluster_at(&self, turn: u64) -> u64 {
        let from_end = u128::from(turn) * u128::from(self.stride) % u128::from(self.clusters);
        self.clusters - 1 - from_end as u64
    }
}

pub struct Survey {
    /// How many the grid has.
    pub clusters: u64,
    /// In their [`Order`].
    pub weighed: Vec<Weighed>,
    counters: Counters,
    census: Census,
    order: Order,
}

/// A cluster that takes more than this is not waited for.
const LONGEST_CLUSTER: u64 = 100_000_000;

impl Survey {
    pub fn new(code: &Code) -> Self {
        let clusters = code.geometry.clusters();
        Self {
            clusters,
            weighed: Vec::new(),
            counters: Counters::default(),
            census: Census::new(code),
            order: Order::of(clusters),
        }
    }

    /// About how many instructions a running launch has. It leaves the device as it found it.
    pub fn forecast(code: &Code, device: &mut Device) -> Option<f64> {
        const BUDGET: Budget = Budget { clusters: 32, instructions: 1_000_000 };
        if !has_separate_blocks(code) || device.mirrors_host() {
            return None;
        }
        let mut code = code.clone();
        code.stack_room = None;
        let mut survey = Self::new(&code);
        device.set_checkpoint();
        let outcome = survey.extend_within(BUDGET, LONGEST_CLUSTER / 10, &code, device);
        device.roll_back();
        matches!(outcome, Ok(true)).then(|| survey.instructions())
    }

    /// Runs more clusters, and says whether each of them ended alone.
    pub fn extend(&mut self, budget: Budget, code: &Code, device: &mut Device) -> Outcome<bool> {
        self.extend_within(budget, LONGEST_CLUSTER, code, device)
    }

    fn extend_within(
        &mut self,
        budget: Budget,
        longest_cluster: u64,
        code: &Code,
        device: &mut Device,
    ) -> Outcome<bool> {
        let turns = self.weighed.len() as u64..budget.clusters.min(self.clusters);
        let mut runner = Runner::new(code, device, Some(&mut self.census));
        runner.counters = self.counters.clone();
        for cluster in turns.map(|turn| self.order.cluster_at(turn)) {
            let before = runner.counters.warp_instructions;
            if runner.steps() >= budget.instructions {
                break;
            }
            let sectors_before = runner.counters.global_sectors();
            let Some(longest) = runner.run_alone(cluster, longest_cluster)? else {
                return Ok(false);
            };
            let instructions = (runner.counters.warp_instructions - before) as f64;
            let effort = instructions + (runner.counters.global_sectors() - sectors_before) as f64;
            self.weighed.push(Weighed { cluster, instructions, effort, longest: longest as f64 });
        }
        self.counters = runner.counters;
        Ok(true)
    }

    /// How many of the grid's clusters each that was run stands for.
    pub fn weight(&self) -> f64 {
        self.clusters as f64 / self.weighed.len() as f64
    }

    /// Of the whole grid.
    pub fn instructions(&self) -> f64 {
        self.counters.warp_instructions as f64 * self.weight()
    }

    /// Of the whole grid.
    pub fn sectors(&self) -> f64 {
        self.counters.global_sectors() as f64 * self.weight()
    }

    /// Of the whole grid.
    pub fn effort(&self) -> f64 {
        self.instructions() + self.sectors()
    }

    /// Twice the standard error of [`Self::instructions`], as a share of them.
    pub fn error(&self) -> f64 {
        let count = self.weighed.len() as f64;
        let mean = self.counters.warp_instructions as f64 / count;
        let squares: f64 = self.weighed.iter().map(|it| (it.instructions - mean).powi(2)).sum();
        2.0 * (squares * (1.0 - 1.0 / self.weight())).sqrt() / (count * mean)
    }

    /// About how many bytes the grid reads, where that is known.
    pub fn footprint(&self, code: &Code) -> Option<u64> {
        self.census.footprint().filter(|_| !self.has_run(code, |op| matches!(op, Op::Bulk(_))))
    }

    pub fn has_run(&self, code: &Code, is_wanted: impl Fn(&Op) -> bool) -> bool {
        let mut insts = code.kernel.program.insts.iter().zip(self.lanes_at());
        insts.any(|(inst, lanes)| lanes != 0 && is_wanted(&inst.op))
    }

    /// By `Pc`, the active lanes of the clusters that were run.
    pub fn lanes_at(&self) -> Vec<u64> {
        self.census.lanes_at()
    }

    /// Of the whole grid, the counts that need no timing.
    pub fn work(&self, code: &Code) -> Counters {
        let mut counters = self.counters.clone();
        counters.count_work(&code.kernel.program.insts, &self.lanes_at());
        counters.scaled(self.weight())
    }
}

/// Whether any of a launch's clusters can run without the others, and be undone.
fn has_separate_blocks(code: &Code) -> bool {
    let interact = code.kernel.blocks_interact.get_or_init(|| {
        let conduct = Conduct::of(&code.kernel.program);
        conduct.may_wait() || conduct.uses_heap()
    });
    code.grid_workspace == 0 && !interact
}

/// Under compaction, a run for values counts other instructions than a timed one.
pub fn can_be_sampled(code: &Code) -> bool {
    has_separate_blocks(code) && !code.config.compacts()
}

fn are_coprime(a: u64, b: u64) -> bool {
    if b == 0 { a == 1 } else { are_coprime(b, a % b) }
}
