//! A launch that is bound to its device, and the ways to run it or parts of it.

use std::ops::{ControlFlow, Range};

use bevy_ecs::world::World;

use super::census::Census;
use super::gauge::{Activity, Gauge};
use super::launch::Plan;
use super::survey::{Survey, can_be_sampled};
use super::{Failure, Kernel, Options, functional, timed};
use crate::exec::{Code, Device, Sanitizer, Search};
use crate::sm::{DeviceMemory, KernelLaunch};
use crate::stats::Stats;

/// After this many instructions, a few blocks are run on trial to tell how long a launch will take.
const WORTH_A_FORECAST: u64 = 3_000_000;

pub struct Ready<'a> {
    pub world: &'a mut World,
    pub code: Code,
    pub kernel: &'a Kernel,
    pub plan: &'a Plan,
    pub options: &'a Options,
}

pub fn device_of(world: &mut World) -> &mut Device {
    &mut world.resource_mut::<DeviceMemory>().into_inner().0
}

impl<'a> Ready<'a> {
    pub fn device(&mut self) -> &mut Device {
        device_of(self.world)
    }

    /// How many clusters, or blocks without them, the GPU holds at once.
    pub fn clusters_in_wave(&self) -> u64 {
        let blocks = self.plan.most_resident * self.code.config.ideal_occupancy_factor;
        (blocks / self.code.geometry.blocks_per_cluster()).into()
    }

    pub fn gauge(&self, activity: Activity) -> Gauge<'a> {
        Gauge::new(self.options.gauges.as_ref(), activity, self.code.geometry.blocks())
    }

    pub fn run_for_values(&mut self, census: Option<&mut Census>) -> Result<Stats, Failure> {
        let gauge = self.gauge(Activity::Values);
        let runner = functional::Runner::new(&self.code, device_of(self.world), census);
        let mut stats = runner.run(self.plan.most_resident, self.options.max_cycles, gauge)?;
        self.complete(&mut stats);
        Ok(stats)
    }

    /// Runs it for its values, and looks for hazards on the way.
    pub fn sanitize(&mut self, sanitizer: &mut Sanitizer) -> Result<Stats, Failure> {
        let gauge = self.gauge(Activity::Values);
        let mut search = Search::new(&self.code, sanitizer);
        let mut runner = functional::Runner::new(&self.code, device_of(self.world), None);
        runner.search = Some(&mut search);
        let outcome = runner.run(self.plan.most_resident, self.options.max_cycles, gauge);
        search.finish(device_of(self.world));
        let mut stats = outcome?;
        self.complete(&mut stats);
        Ok(stats)
    }

    /// The same, ahead of a timed run, which finds the device as it was. Says why it ended early.
    pub fn sanitize_on_trial(&mut self, sanitizer: &mut Sanitizer) -> Option<Failure> {
        self.device().set_checkpoint();
        let outcome = self.sanitize(sanitizer);
        self.device().roll_back();
        outcome.err()
    }

    pub fn time_whole(&mut self) -> Result<Stats, Failure> {
        let mut gauge = self.gauge(Activity::Timing);
        let mut has_forecast = !gauge.is_watched();
        let is_unsampled = self.options.sample.is_none();
        let all = 0..self.code.geometry.clusters();
        self.time(&[all], |world, code| {
            let elapsed = timed::elapsed(world);
            if !has_forecast && elapsed.instructions >= WORTH_A_FORECAST {
                has_forecast = true;
                gauge.expected_instructions = Survey::forecast(code, device_of(world));
                gauge.can_be_sampled = is_unsampled && can_be_sampled(code);
            }
            gauge.report(elapsed, code);
            ControlFlow::Continue(())
        })
    }

    /// Times these stretches of the grid's clusters. `watch` is called after each step, and can end
    /// the launch there.
    pub fn time(
        &mut self,
        stretches: &[Range<u64>],
        mut watch: impl FnMut(&mut World, &Code) -> ControlFlow<()>,
    ) -> Result<Stats, Failure> {
        let Self { world, code, kernel, plan, options } = self;
        let blocks_per_sm = plan.occupancy.blocks_per_sm();
        let launch = KernelLaunch::new(
            code.clone(),
            device_of(world),
            stretches,
            blocks_per_sm,
            plan.l1_bytes,
        );
        let complete = |stats: &mut Stats| add_launch_figures(stats, kernel, plan, code);
        timed::run(world, launch, options, complete, |world| watch(world, code))
    }

    pub fn complete(&self, stats: &mut Stats) {
        add_launch_figures(stats, self.kernel, self.plan, &self.code);
    }
}

/// Adds what follows from a launch's kernel and shape.
fn add_launch_figures(stats: &mut Stats, kernel: &Kernel, plan: &Plan, Code { config, .. }: &Code) {
    stats.spill_bytes = kernel.lowered().spill_bytes.into();
    let blocks = plan.geometry.blocks();
    stats.counters.threads_launched = blocks * u64::from(plan.needs.threads);
    stats.counters.warps_launched = blocks * u64::from(plan.occupancy.warps_per_block);
    stats.lane_slots = stats.counters.warp_instructions * u64::from(config.warp_size);
    let weight =
        if stats.functional { stats.counters.warp_instructions } else { stats.timed.cycles } as f64;
    let filled =
        f64::from(plan.most_resident) / f64::from(plan.occupancy.blocks_per_sm() * config.sms);
    stats.occupancy = (weight * plan.occupancy.share(config) * filled, weight);
    let limiters = plan.occupancy.limiters().map(|limiter| limiter.name());
    let limiters: Vec<_> = limiters.chain((filled < 1.0).then_some("cluster")).collect();
    stats.limiter = Some((weight, limiters.join("+")));
}
