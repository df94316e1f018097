//! `--sample`, `--threads` and the progress of a long launch.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::support::root;

/// `study.toml` there is a launch that is large for its four SMs.
fn desk_with(case: &str) -> Desk {
    let desk = Desk::new();
    let read = |name: String| fs::read_to_string(root().join("benches/cases").join(name)).unwrap();
    desk.write("study.toml", &format!("set.gpu.sms = 4\n{}", read(format!("{case}.toml"))));
    desk.write(&format!("{case}.ptx"), &read(format!("{case}.ptx")));
    desk
}

const LARGE: &str = "study.toml --set blocks=2000";

#[test]
fn values_are_checked_and_saved_unless_they_are_skipped() {
    let desk = desk_with("fma_chain");
    desk.edit("study.toml", "rtol =", "save = 'x.npy'\nrtol =");
    desk.append("study.toml", "[study]\nassert = ['x[0] > 1000']");
    desk.edit("study.toml", "expect = \"a", "expect = \"1 + a");
    let ran = desk.expect(0, &format!("run {LARGE} --sample skip"));
    assert!(ran.stdout.contains("sampling_error"), "{}", ran.stdout);
    assert!(ran.stderr.contains("under --sample skip"), "{}", ran.stderr);
    assert!(!ran.stderr.contains("may need") && !desk.path("x.npy").exists());
    desk.expect(1, &format!("run {LARGE} --sample values"));
    let results = desk.csv("results/study/results.csv");
    assert_eq!(results.0["status"], ["mismatch"]);
    assert!(results.0["sampled"][0].parse::<f64>().unwrap() < 0.2 && desk.path("x.npy").exists());
}

#[test]
fn a_step_after_one_that_skipped_values_draws_a_warning() {
    let desk = desk_with("fma_chain");
    desk.append("study.toml", "repeat = 2");
    let ran = desk.expect(0, &format!("run {LARGE} --sample skip"));
    assert!(ran.stderr.contains("may need the values"), "{}", ran.stderr);
}

#[test]
fn a_result_is_resumed_and_merged_only_with_the_sampling_that_it_had() {
    let desk = desk_with("fma_chain");
    assert_eq!(desk.simulated("study.toml --sample skip"), 1);
    assert_eq!(desk.simulated("study.toml --sample skip --resume --threads 2"), 0);
    assert_eq!(desk.simulated("study.toml --resume"), 1);
    desk.expect(0, "run study.toml --sample values --shard 0/1 --out parts");
    desk.expect(0, "merge study.toml --out parts");
    assert!(desk.read("parts/study/run.json").contains("\"sample\": \"values\""));
    assert!(
        desk.expect(2, "merge study.toml --out parts --sample skip").stderr.contains("=values")
    );
}

#[test]
fn threads_change_no_byte_of_the_results() {
    let desk = desk_with("reduce");
    let [one, three] = [1, 3].map(|threads| {
        desk.expect(0, &format!("run study.toml --threads {threads}"));
        desk.outputs("results/study")
    });
    assert!(one == three);
    desk.expect(2, "run study.toml --threads 0");
}

#[test]
fn explain_says_that_it_sampled_and_that_it_left_out_the_what_ifs() {
    let desk = desk_with("fma_chain");
    let ran = desk.expect(0, &format!("explain {LARGE} --sample skip --no-what-ifs --threads 2"));
    let said = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("instructions were timed") && said.contains("were not run"), "{said}");
    assert!(!said.contains("ideal memory"));
    assert!(!desk.read("results/study/report.html").contains("ideal memory"));
}

#[test]
fn a_launch_of_days_says_so_and_suggests_sampling_before_a_block_has_ended() {
    let desk = desk_with("fma_chain");
    let mut command = desk.command("run study.toml --set blocks=200000 --set iters=500000");
    desk.edit("study.toml", "init = \"i % 1000\"", "");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let advice = lines.find(|line| line.contains("--sample"));
    let progress = lines.find(|line| line.contains("blocks"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(advice.unwrap().contains("`fma_chain` will take about"));
    let progress = progress.unwrap();
    assert!(
        ["/200,000 blocks", "simulated", "left"].iter().all(|it| progress.contains(it)),
        "{progress}"
    );
}
