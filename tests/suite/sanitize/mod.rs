//! `--sanitize` finds each mistake of `hazards.cu` at its lines, and none once that is mended.

mod random;

use std::fs;
use std::path::Path;

use warpsim::{Outcome, Overrides, Scenario, Simulator, Status};

use crate::support::{fixture, root, scenarios_under, warpsim};

fn run(scenario: &Path, overrides: Overrides) -> Outcome {
    Scenario::load(&Simulator::new(), scenario, overrides).unwrap().run().unwrap().remove(0)
}

fn run_kernel(name: &str, overrides: Overrides) -> Outcome {
    let threads = if name == "early_refill" { 128 } else { 64 };
    run(&fixture("hazards/hazards.toml"), overrides.set("name", name).set("threads", threads))
}

fn sanitized() -> Overrides {
    Overrides::default().sanitize()
}

/// As messages name them.
fn lines_marked(name: &str) -> Vec<String> {
    let source = fs::read_to_string(fixture("hazards/hazards.cu")).unwrap();
    let marked =
        (1..).zip(source.lines()).filter(|(_, line)| line.ends_with(&format!("// {name}")));
    marked.map(|(number, _)| format!("(hazards.cu:{number})")).collect()
}

/// It is found once, with these words, whether or not the run is timed.
#[track_caller]
fn finds(name: &str, words: &[&str]) {
    let outcome = run_kernel(name, sanitized());
    let error = &outcome.error;
    assert_eq!(outcome.status, Status::Hazard, "{name}: {error}");
    assert!(!error.contains(" | "), "{name} has several: {error}");
    let lines = lines_marked(name);
    assert!(!lines.is_empty());
    for word in lines.iter().map(String::as_str).chain(words.iter().copied()) {
        assert!(error.contains(word), "{name} lacks `{word}`: {error}");
    }
    assert_eq!(&run_kernel(name, sanitized().functional()).error, error);
    let mended = run_kernel(name, sanitized().set("fix", 1));
    assert_eq!(mended.status, Status::Ok, "{name}: {}", mended.error);
}

#[test]
fn a_missing_barrier_is_found_though_the_values_are_right() {
    assert_eq!(run_kernel("tiles", Overrides::default()).status, Status::Ok);
    finds("tiles", &["race in shared memory", "`tile`", "thread (32,0,0)", "put a barrier"]);
    finds("volatile_data", &["race in shared memory"]);
    finds("counter", &["`count`", "atomically updates"]);
}

#[test]
fn lanes_of_one_warp_race_unless_a_warp_barrier_names_both() {
    finds("neighbour", &["thread (0,0,0) reads offset 4 ", "thread (1,0,0) writes", "(128 times)"]);
    finds("half_warps", &["thread (16,0,0)"]);
    finds("lockstep", &["need not run in step"]);
}

#[test]
fn stores_to_one_place_race_unless_they_agree() {
    finds("one_flag", &["thread (32,0,0) writes", "thread (0,0,0) writes", "one thread"]);
}

#[test]
fn fenced_atomics_named_barriers_mbarriers_and_cluster_barriers_order_accesses() {
    for name in ["lock", "named_barrier", "mbarrier", "other_block"] {
        finds(name, &["race in shared memory"]);
    }
}

#[test]
fn each_read_of_what_nothing_wrote_is_counted() {
    let in_blocks = |threads: u32| format!("({} times)", 2 * threads);
    finds("unwritten_shared", &["offset 252 of `row`", &in_blocks(4)]);
    finds("unwritten_local", &["thread (15,0,0)", "nothing has written", &in_blocks(4)]);
    finds("second_call", &["thread (15,0,0)", "nothing has written", &in_blocks(4)]);
}

#[test]
fn such_a_read_counts_only_if_its_value_is_used() {
    finds("thrown_away", &["thread (63,0,0) reads offset 256 of `row`"]);
    finds("padding", &["nothing has written"]);
    finds("idioms", &["`bits`, which nothing has written"]);
}

#[test]
fn an_access_may_not_leave_its_variable_for_the_next() {
    let (own, next) = ("offset 256 of `first`", "0 of `second`");
    finds("shared_overrun", &["thread (63,0,0)", own, next]);
    finds("local_overrun", &["thread (8,0,0)", "which has 32 bytes: out of bounds"]);
}

#[test]
fn asynchronous_work_owns_its_memory_until_it_is_waited_for() {
    finds("early_read", &["may still be writing"]);
    finds("other_lanes_copy", &["may still be writing"]);
    finds("early_bulk_read", &["may still be writing", "mbarrier"]);
    finds("early_reuse", &["may still be reading"]);
    finds("early_refill", &["may still be reading", "wgmma.wait_group"]);
}

#[test]
fn a_mask_must_name_the_lanes_that_take_part() {
    finds("wide_mask", &["0xffffffff", "lanes 16-31"]);
    finds("early_return", &["0xffffffff", "lanes 16-31"]);
    finds("narrow_mask", &["thread (16,0,0)", "leaves its own lane out"]);
    finds("outsider", &["thread (12,0,0)", "reads lane 16"]);
}

#[test]
fn the_divergence_model_changes_no_race() {
    for name in ["tiles", "neighbour", "lockstep", "counter", "wide_mask"] {
        let under_stack =
            |fix| run_kernel(name, sanitized().set("gpu.divergence", "stack").set("fix", fix));
        assert_eq!(
            [0, 1].map(|fix| under_stack(fix).status),
            [Status::Hazard, Status::Ok],
            "{name}"
        );
    }
}

/// Gives stderr.
fn run_command(scenario: &Path, options: &[&str], status: i32) -> String {
    let out = tempfile::tempdir().unwrap();
    let ran =
        warpsim().arg("run").arg(scenario).arg("--out").arg(out.path()).args(options).assert();
    String::from_utf8_lossy(&ran.code(status).get_output().stderr).into_owned()
}

#[test]
fn a_race_in_global_memory_is_a_warning_unless_a_fence_and_an_atomic_order_it() {
    let scenario = fixture("hazards/hazards.toml");
    for name in ["global_sum", "last_block"] {
        let name_set = format!("--set=name={name}");
        let said = run_command(&scenario, &["--sanitize", &name_set], 0);
        assert!(said.contains("warning") && said.contains("race in global memory"), "{said}");
        assert!(lines_marked(name).iter().all(|line| said.contains(line)), "{said}");
        let said = run_command(&scenario, &["--sanitize", &name_set, "--set=fix=1"], 0);
        assert!(!said.contains("race"), "{said}");
    }
}

#[test]
fn a_mismatch_suggests_it_and_it_then_gives_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = folder.path().join("wrong.toml");
    let text = fs::read_to_string(fixture("hazards/hazards.toml")).unwrap();
    fs::write(&scenario, text.replace("len = 256 }", "len = 256, expect = '7' }")).unwrap();
    fs::copy(fixture("hazards/hazards.ptx"), folder.path().join("hazards.ptx")).unwrap();
    assert!(run_command(&scenario, &[], 1).contains("`--sanitize`"));
    let said = run_command(&scenario, &["--sanitize"], 1);
    assert!(said.contains("1 hazard") && said.contains("race") && said.contains("y[0]"), "{said}");
}

#[test]
fn it_changes_no_figure() {
    for case in ["conformance/atomics/atomics", "tensor/device_malloc/device_malloc"] {
        let scenario = fixture(&format!("{case}.toml"));
        let [plain, watched] = [Overrides::default(), sanitized()].map(|how| run(&scenario, how));
        assert_eq!(watched.status, Status::Ok, "{}", watched.error);
        for figure in ["cycles", "warp_instructions", "l2_hit_rate"] {
            assert_eq!(watched.number(figure).unwrap(), plain.number(figure).unwrap());
        }
    }
}

#[test]
fn it_raises_no_alarm_on_the_conformance_cases_and_the_workloads() {
    let folders = [
        fixture("conformance"),
        fixture("tensor"),
        fixture("compilers"),
        root().join("scenarios/workloads"),
    ];
    for scenario in folders.iter().flat_map(|folder| scenarios_under(folder)) {
        let mut options = vec!["--sanitize", "--functional"];
        options.extend(scenario.starts_with(&folders[3]).then_some("--set=gpu.scale=0.0625"));
        let said = run_command(&scenario, &options, 0);
        // A search visits vertices that others are marking, and means to.
        assert_eq!(
            said.contains("race"),
            scenario.ends_with("workloads/bfs.toml"),
            "{scenario:?}: {said}"
        );
    }
}
