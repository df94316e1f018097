//! Runs a launch for its values alone. Clusters run one at a time, and more are brought in only when
//! one takes long, as it may be waiting for them.

use super::Failure;
use super::census::Census;
use super::gauge::Gauge;
use super::limits::{Elapsed, Limits, Verdict};
use crate::engine::Cycle;
use crate::exec::{
    BlockState, BlockValues, ClusterShadow, ClusterValues, Code, Context, Device, DeviceView,
    Effect, Outcome, Search, Status, Touched, WarpState, WarpValues, Watch, find_deadlock,
};
use crate::program::Op;
use crate::stats::{Counters, Stats};

/// The instructions that a warp runs before the next gets a turn.
const WARP_TURN: u64 = 4096;
/// The turns that the warps of a block get before other blocks do.
const BLOCK_TURNS: u32 = 256;

struct Resident {
    cluster: ClusterValues,
    /// The instructions that each warp has run, which is the fewest cycles it could have taken.
    ages: Vec<u64>,
    shadow: Option<ClusterShadow>,
}

impl Resident {
    fn new(code: &Code) -> Self {
        let warps = || (0..code.warps_per_block()).map(|number| WarpValues::new(code, number));
        let block = |_| BlockValues { state: BlockState::default(), warps: warps().collect() };
        let size = code.geometry.blocks_per_cluster();
        let ages = vec![0; (size * code.warps_per_block()) as usize];
        Self { cluster: ClusterValues((0..size).map(block).collect()), ages, shadow: None }
    }

    fn start(&mut self, code: &Code, cluster: u64) -> Outcome {
        self.ages.fill(0);
        for (rank, block) in (0..).zip(&mut self.cluster.0) {
            let number = code.geometry.block_of(cluster, rank);
            block.state.start(code, number, (number % u64::from(code.config.sms)) as u32);
            block.warps.iter_mut().try_for_each(|warp| warp.state().start(code))?;
        }
        Ok(())
    }
}

pub struct Runner<'a, 's> {
    code: &'a Code,
    device: &'a mut Device,
    census: Option<&'a mut Census>,
    /// Looks for hazards as it goes.
    pub search: Option<&'a mut Search<'s>>,
    touched: Touched,
    pub counters: Counters,
    /// What `%clock` reads: one cycle for each instruction, and the sleeps.
    slept: Cycle,
    oldest: Cycle,
    ordered_lanes: u64,
    /// Left by clusters that have ended.
    spare: Vec<Resident>,
}

impl<'a> Runner<'a, '_> {
    pub fn new(code: &'a Code, device: &'a mut Device, census: Option<&'a mut Census>) -> Self {
        let (touched, counters, spare) = Default::default();
        Self {
            code,
            device,
            census,
            search: None,
            touched,
            counters,
            slept: 0,
            oldest: 0,
            ordered_lanes: 0,
            spare,
        }
    }

    /// Runs one cluster, and gives the instructions of its longest warp; `None` if it cannot end
    /// alone within `budget` [`Self::steps`].
    pub fn run_alone(&mut self, cluster: u64, budget: u64) -> Outcome<Option<u64>> {
        let mut resident = self.start(cluster)?;
        let end = self.steps() + budget;
        while !resident.cluster.is_finished() {
            let before = self.steps();
            self.run_cluster(&mut resident)?;
            if self.steps() == before || before > end {
                return Ok(None);
            }
        }
        let longest = resident.ages.iter().copied().max();
        self.spare.push(resident);
        Ok(longest)
    }

    /// Its instructions, and its lanes of atomics, each of which takes the host as long.
    pub fn steps(&self) -> u64 {
        self.counters.warp_instructions + self.ordered_lanes
    }

    fn start(&mut self, cluster: u64) -> Outcome<Resident> {
        let mut resident = self.spare.pop().unwrap_or_else(|| Resident::new(self.code));
        resident.start(self.code, cluster)?;
        let spare = resident.shadow.take();
        resident.shadow = self.search.as_mut().map(|search| search.start_cluster(cluster, spare));
        Ok(resident)
    }

    pub fn run(
        mut self,
        most_resident: u32,
        max_cycles: Option<Cycle>,
        mut gauge: Gauge<'_>,
    ) -> Result<Stats, Failure> {
        let code = self.code;
        let mut residents = Vec::<Resident>::new();
        let size = code.geometry.blocks_per_cluster();
        let (clusters, most_resident) = (code.geometry.clusters(), most_resident / size);
        let mut started = 0;
        let mut wanted = 1;
        let mut limits = Limits::new(max_cycles);
        loop {
            while residents.len() < wanted && started < clusters {
                residents.push(self.start(started).map_err(|failure| *failure)?);
                started += 1;
            }
            if residents.is_empty() {
                return Ok(Stats { counters: self.counters, functional: true, ..Stats::default() });
            }
            self.search.iter_mut().for_each(|search| search.has_overlap |= residents.len() > 1);
            let issued_before = self.counters.warp_instructions;
            for resident in &mut residents {
                self.run_cluster(resident).map_err(|failure| *failure)?;
            }
            let before = residents.len();
            self.spare.extend(residents.extract_if(.., |resident| resident.cluster.is_finished()));
            let is_stalled = residents.len() == before;
            let is_full = started == clusters || before == most_resident as usize;
            if is_stalled {
                wanted = (2 * wanted).min(most_resident as usize);
            }

            let instructions = self.counters.warp_instructions;
            let cycles = self.fewest_cycles((clusters - started) * u64::from(size));
            let finished_blocks = started - residents.len() as u64;
            let ordered_lanes = self.ordered_lanes;
            let elapsed = Elapsed { cycles, instructions, ordered_lanes, finished_blocks };
            gauge.report(
                Elapsed { finished_blocks: finished_blocks * u64::from(size), ..elapsed },
                code,
            );
            let budget = match limits.judge(elapsed) {
                Verdict::TimeOut => {
                    let blocks = residents.iter().flat_map(|resident| &resident.cluster.0);
                    let warps = blocks.flat_map(|block| &block.warps);
                    return Err(limits.timeout(code, cycles, warps.map(|warp| &warp.control)));
                }
                Verdict::Search(budget) => budget,
                // With no warp able to run, the search needs no instructions.
                Verdict::CarryOn if instructions == issued_before => 0,
                Verdict::CarryOn => continue,
            };
            let copies = residents.iter().map(|resident| Some(resident.cluster.clone()));
            if is_stalled
                && is_full
                && let Some(failure) = find_deadlock(code, self.device, copies, budget)
            {
                return Err(failure);
            }
        }
    }

    /// The least that the launch can take: a warp and a scheduler each issue one instruction a
    /// cycle, and every warp still to start has at least one.
    fn fewest_cycles(&self, blocks_to_start: u64) -> Cycle {
        let config = &self.code.config;
        let to_come = blocks_to_start.saturating_mul(self.code.warps_per_block().into());
        let schedulers = u64::from(config.sms) * u64::from(config.schedulers());
        self.oldest.max(self.counters.warp_instructions.saturating_add(to_come) / schedulers)
    }

    fn run_cluster(&mut self, Resident { cluster, ages, shadow }: &mut Resident) -> Outcome {
        let warps = self.code.warps_per_block() as usize;
        for _ in 0..BLOCK_TURNS {
            let mut worth_another_turn = false;
            for (rank, ages) in ages.chunks_mut(warps).enumerate() {
                for (number, age) in ages.iter_mut().enumerate() {
                    let BlockValues { state, warps } = &mut cluster.0[rank];
                    let before = self.counters.warp_instructions;
                    let spun = self.run_warp(warps[number].state(), state, shadow)?;
                    let ran = self.counters.warp_instructions - before;
                    *age += ran;
                    self.oldest = self.oldest.max(*age);
                    worth_another_turn |= ran > 0 && ran < WARP_TURN && !spun;
                    worth_another_turn |= std::mem::take(&mut state.has_ended_phase);
                    if let (Some(search), Some(shadow)) = (&mut self.search, &mut *shadow) {
                        Watch { search, cluster: shadow }.pass_on(cluster, rank, self.device);
                    }
                    cluster.pass_on(rank, self.code)?;
                }
            }
            let has_heard =
                self.search.as_mut().is_some_and(|own| std::mem::take(&mut own.has_heard));
            if has_heard || !worth_another_turn || cluster.is_finished() {
                break;
            }
        }
        Ok(())
    }

    /// Runs a warp for one turn, or until it has something to send. Says whether it spins.
    fn run_warp(
        &mut self,
        mut warp: WarpState<'_>,
        block: &mut BlockState,
        shadow: &mut Option<ClusterShadow>,
    ) -> Outcome<bool> {
        let Self { code, counters, census, search, .. } = self;
        let watched = search.as_deref_mut().zip(shadow.as_mut());
        let mut watch = watched.map(|(search, cluster)| Watch { search, cluster });
        let mut cx = Context {
            code,
            device: DeviceView::Whole(self.device),
            block,
            touched: &mut self.touched,
            ordered: None,
            cycle: 0,
        };
        let end = counters.warp_instructions + WARP_TURN;
        while warp.control.status() == Status::Running && counters.warp_instructions < end {
            let lanes = u64::from(warp.control.lanes().count_ones());
            let first = warp.control.pc();
            let mut instructions = 1;
            if !watch.as_ref().is_some_and(|watch| watch.follows(&warp, cx.block)) {
                instructions += u64::from(warp.run_arithmetic(code));
                while warp.step_arithmetic(code) {
                    instructions += 1 + u64::from(warp.run_arithmetic(code));
                }
            }
            counters.warp_instructions += instructions;
            counters.thread_instructions += instructions * lanes;
            cx.cycle = counters.warp_instructions + self.slept;
            let pc = warp.control.pc();
            if let Some(census) = census {
                census.count_run(first, instructions, lanes);
            }
            let effect = match &mut watch {
                Some(watch) => watch.step(&mut warp, &mut cx),
                None => warp.step(&mut cx),
            };
            match effect? {
                Effect::Memory if cx.block.outbox.is_empty() => {
                    let op = &code.kernel.program.insts[pc as usize].op;
                    if matches!(op, Op::Atomic(..)) {
                        self.ordered_lanes += u64::from(cx.touched.global.count_ones());
                    }
                    census
                        .iter_mut()
                        .for_each(|census| census.count_access(pc, op, cx.touched, counters));
                }
                Effect::Branch(branch) => {
                    counters.branches += u64::from(branch.is_conditional());
                    counters.divergent_branches += u64::from(branch.diverged());
                    if branch.is_spinning() {
                        return Ok(true);
                    }
                }
                Effect::Sleep { nanoseconds } => {
                    self.slept += code.config.cycles_in(nanoseconds as f64) as Cycle
                }
                Effect::Waits(_) => return Ok(true),
                _ if !cx.block.outbox.is_empty() => break,
                _ => {}
            }
            if watch.as_ref().is_some_and(|watch| watch.search.has_heard) {
                break;
            }
        }
        Ok(false)
    }
}
