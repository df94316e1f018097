//! A program's rows, its clock and its capture.

use std::fs;

use super::{Bench, column, number, rows, warpsim};
use crate::support::fixture;

const THREE_LAUNCHES: &str = r#"int *data = allocate(1024);
    launch(&add, 1024, data, 0), launch(&say, 1, 0, 0), launch(&add, 512, data, 512);
    printf("%d\n", first_of(data));"#;

#[test]
fn a_program_takes_the_cycles_of_the_same_scenario_and_gives_the_same_bytes_again() {
    let bench = Bench::with_main(THREE_LAUNCHES);
    let options = "--gpu v100 --set 'gpu.l2.latency=gpu.l2.latency + 50'";
    bench.exec(options).prints("device 2");
    let file = fixture("hosts/kernels.ptx");
    let scenario = format!(
        "gpu = 'v100'\nset.'gpu.l2.latency' = 'gpu.l2.latency + 50'
         buffers.data = {{ type = 'i32', len = 1024 }}
         step = [{{ file = {file:?}, kernel = 'add', grid = 1, block = 1024, args = ['data', 0] }},
                 {{ file = {file:?}, kernel = 'say', grid = 1, block = 1, args = [0, 0] }},
                 {{ file = {file:?}, kernel = 'add', grid = 1, block = 512, args = ['data', 512] }}]"
    );
    fs::write(bench.path("same.toml"), scenario).unwrap();
    bench.warpsim("run same.toml").succeeds();
    let steps = rows(&bench.path("results/same/steps.csv"));
    assert_eq!(column(&bench.launches(), "cycles"), column(&steps, "cycles"));

    bench.exec(&format!("{options} --out again"));
    for file in ["app/launches.csv", "app/kernels.csv"] {
        let read = |folder| fs::read(bench.path(folder).join(file)).unwrap();
        assert_eq!(read("results"), read("again"));
    }
}

#[test]
fn launches_that_are_not_chosen_run_for_their_values_and_stay_out_of_the_sums() {
    let bench = Bench::with_main(THREE_LAUNCHES);
    for (options, timed) in [
        ("--functional", ["0", "0", "0"]),
        ("--time-kernel add", ["1", "0", "1"]),
        ("--time-launches 1-", ["0", "1", "1"]),
        ("--time-first 1 --time-kernel add", ["1", "0", "0"]),
    ] {
        bench.exec(options).prints("device 2");
        assert_eq!(column(&bench.launches(), "timed"), timed);
    }
    let kernels = rows(&bench.path("results/app/kernels.csv"));
    assert_eq!(column(&kernels, "launches"), ["2", "1"]);
    assert_eq!(column(&kernels, "cycles"), [&bench.launches()[0]["cycles"], ""]);
    bench.exec("--time-kernel adds").says_once("did you mean `add`?");
}

#[test]
fn the_time_between_events_is_that_of_the_copies_and_launches_between_them() {
    let bench = Bench::with_main(
        r#"word start, end;
           float ms;
           int *data = allocate(250000);
           CALL(cudaEventCreate, &start), CALL(cudaEventCreate, &end);
           CALL(cudaEventRecord, start);
           CALL(cudaMemcpy, data, calloc(250000, 4), 1000000, TO_DEVICE);
           launch(&add, 1024, data, 0);
           usleep(20000);
           CALL(cudaEventRecord, end);
           CALL(cudaEventElapsedTime, &ms, start, end);
           printf("%f", ms * 1e6);"#,
    );
    let ran = bench.exec("--set gpu.host.gbps=10 --set gpu.host.latency_ns=5000");
    let launch = &bench.launches()[0];
    assert_eq!(number(launch, "start_ns"), 5000.0 + 1e6 / 10.0);
    let wanted = number(launch, "start_ns") + number(launch, "total_ns");
    assert!((ran.stdout.parse::<f64>().unwrap() - wanted).abs() < 0.1, "{}", ran.stdout);
}

#[test]
fn a_capture_replays_with_the_same_cycles_and_sweeps_as_a_workload() {
    let bench = Bench::with_main(
        "int *managed, *first = allocate(1 << 16), format[5] = {32};
         CALL(cudaMallocManaged, &managed, 4096);
         launch(&add, 1024, first, 5000);
         CALL(cudaFree, first);
         for (int round = 0; round < 3; round++) {
             int *data = allocate(1024 << round);
             managed[round] = round;
             CALL(cudaMemcpy, data, managed, 4096, 4);
             CALL(cudaBindTexture, 0, &line, data, format, 4096);
             launch(&add, 256, managed, 256), launch(&fetch, 32, data, round);
             CALL(cudaFree, data);
         }",
    );
    bench
        .exec("--time-launches 0,2- --set gpu.scheduler=lrr --allow-stray-loads --capture study")
        .succeeds();
    let launches = bench.launches();
    fs::remove_file(bench.path("app")).unwrap();
    bench.warpsim("run study/app.toml --out replayed").succeeds();
    let steps = bench.replayed_launches();
    assert_eq!(launches.len(), 7);
    assert_eq!(column(&launches, "cycles"), column(&steps, "cycles"));

    let sweep = "[sweep]\nworkload = ['app.toml']\n'gpu.l2.latency' = [100, 400]";
    fs::write(bench.path("study/sweep.toml"), format!("gpu = 'v100'\n{sweep}")).unwrap();
    bench.warpsim("run study/sweep.toml").succeeds().says_once("without its `gpu.slack_bytes`");
    let points = rows(&bench.path("results/sweep/results.csv"));
    assert!(number(&points[0], "cycles") < number(&points[1], "cycles"));
    bench.warpsim("explain study/app.toml").succeeds();
}

#[test]
fn a_plugins_metric_is_a_column_of_a_programs_rows() {
    let bench = Bench::with_main("launch(&add, 4, allocate(4), 0);");
    let example = std::path::Path::new(warpsim("").get_program()).with_file_name("examples/metric");
    bench.run(std::process::Command::new(example).args(["exec", "./app"])).succeeds();
    assert_eq!(column(&bench.launches(), "sparse_issues"), ["1"]);
}
