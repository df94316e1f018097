//! Schedules, the order of systems, and metrics.

use warpsim::plugin::bevy_app::Plugin;
use warpsim::plugin::bevy_ecs::{self, prelude::*};
use warpsim::plugin::*;
use warpsim::{FailureKind, Launch, Simulator};

use super::{Seen, assert_fails};
use crate::machine::Bench;
use crate::machine::everything::small;

#[derive(Clone)]
struct Diary(Seen<&'static str>);

impl Plugin for Diary {
    fn build(&self, app: &mut App) {
        let note = |what| {
            let seen = self.0.clone();
            move || seen.push(what)
        };
        app.add_systems(Startup, note("startup"))
            .add_systems(LaunchStart, note("start"))
            .add_systems(LaunchEnd, note("end"));
    }

    fn finish(&self, _app: &mut App) {
        self.0.push("finish");
    }

    fn cleanup(&self, _app: &mut App) {
        self.0.push("cleanup");
    }
}

#[test]
fn startup_runs_once_for_a_device_and_each_launch_starts_and_ends_even_one_that_fails() {
    let seen = Seen::new();
    let bench = Bench { simulator: Simulator::new().with_plugin(Diary(seen.clone())), ..small() };
    let kernels = [bench.compile(""), bench.compile("trap;")];
    seen.take();
    let mut gpu = bench.gpu();
    let launch = Launch::new([1; 3], [1; 3]).argument([0; 8]);
    assert_eq!(kernels.map(|kernel| gpu.launch(&kernel, &launch).is_ok()), [true, false]);
    assert_eq!(seen.take(), ["finish", "cleanup", "startup", "start", "end", "start", "end"]);
}

/// Does nothing in any seam but note that a launch has started.
#[derive(Clone)]
struct Launches(Seen<&'static str>);

impl L1Bypass for Launches {
    fn bypasses(&mut self, _load: &mut CacheAccess<'_>) -> bool {
        false
    }

    fn launch_started(&mut self) {
        self.0.push("bypass");
    }
}

impl Prefetcher for Launches {
    fn cache_event(&mut self, _event: &mut CacheEvent<'_>, _lines: &mut Vec<u64>) {}

    fn launch_started(&mut self) {
        self.0.push("prefetcher");
    }
}

impl DramScheduler for Launches {
    fn pick(&mut self, _queue: &DramQueue<'_>) -> usize {
        0
    }

    fn launch_started(&mut self) {
        self.0.push("dram");
    }
}

#[test]
fn each_memory_policy_hears_of_each_launch() {
    let seen = Seen::new();
    let policy = || Launches(seen.clone());
    small()
        .with_policy("l1.bypass", policy(), |app, make| app.add_l1_bypass("mine", make))
        .with_policy("prefetcher", policy(), |app, make| app.add_prefetcher("mine", make))
        .with_policy("dram.scheduler", policy(), |app, make| app.add_dram_scheduler("mine", make))
        .try_repeat("", 1, 32, 3)
        .unwrap();
    let seen = seen.take();
    // It has two SMs and two channels.
    for seam in ["bypass", "prefetcher", "dram"] {
        assert_eq!(seen.iter().filter(|&&heard| heard == seam).count(), 2 * 3);
    }
}

#[test]
fn after_a_launch_fails_with_loads_in_flight_the_next_runs_as_on_a_new_device() {
    let bench = small().set("dram.refresh_ns", 0);
    let queued = bench.clone().with_policy("dram.scheduler", Launches(Seen::new()), |app, make| {
        app.add_dram_scheduler("mine", make)
    });
    [bench, queued].iter().for_each(check_launch_after_failure);
}

fn check_launch_after_failure(bench: &Bench) {
    let faulty = bench.compile("ld.volatile.global.u32 %r1, [%mine]; setp.eq.u32 %p1, %i, 300; @%p1 trap; bar.sync 0; st.global.u32 [%mine], %r1;");
    let sound = bench.compile("ld.global.u32 %r1, [%mine]; mad.lo.u32 %r1, %r1, 0, %i; bar.sync 0; st.global.u32 [%mine], %r1;");
    let run = |kernels: &[_]| {
        let mut gpu = bench.gpu();
        let data = gpu.allocate("data", 1 << 16).unwrap();
        let launch = Launch::new([20, 1, 1], [96, 1, 1]).argument(gpu.address(data).to_le_bytes());
        let cycles: Vec<_> = kernels
            .iter()
            .map(|kernel| gpu.launch(kernel, &launch).ok()?.metric("cycles").number())
            .collect();
        (cycles, gpu.bytes(data).to_vec())
    };
    let (alone, wanted) = run(std::slice::from_ref(&sound));
    let (after, got) = run(&[faulty, sound]);
    assert_eq!(after, [None, Some(alone[0].unwrap())]);
    assert!(got == wanted);
}

fn counts_issues_as(declared: &'static str, used: &'static str) -> impl Fn(&mut App) + Clone {
    move |app| {
        let count = move |log: Res<IssueLog>, mut metrics: ResMut<CustomMetrics>| {
            metrics.add(used, log.events().len() as f64);
        };
        app.add_metric(declared).add_systems(Step, count.in_set(Stage::Observe));
    }
}

#[test]
fn plugins_that_only_add_metrics_need_no_order() {
    let run =
        small().with(counts_issues_as("a", "a")).with(counts_issues_as("b", "b")).run("", 3, 64);
    assert_eq!([run.get("a"), run.get("b")], [run.get("warp_instructions"); 2]);
}

#[test]
fn a_misspelt_metric_is_an_error_that_names_it_and_the_right_one() {
    let outcome = small().with(counts_issues_as("issues", "isues")).try_run("", 1, 32);
    assert_fails(outcome, FailureKind::Invalid, &["`isues`", "`issues`"]);
}

#[test]
fn systems_that_share_data_and_have_no_order_are_refused_by_name() {
    #[derive(Resource, Default)]
    struct Total(u32);
    fn doubles(mut total: ResMut<Total>) {
        total.0 *= 2;
    }
    fn adds_one(mut total: ResMut<Total>) {
        total.0 += 1;
    }
    let bench = small().with(|app| {
        app.init_resource::<Total>().add_systems(Step, (doubles, adds_one).in_set(Stage::Observe));
    });
    let error = bench.simulator.gpu(&bench.config, &bench.options).err().unwrap().one_line();
    assert!(
        ["doubles", "adds_one", "Total", ".before()"].iter().all(|word| error.contains(word)),
        "{error}"
    );
}
