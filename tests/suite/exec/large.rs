//! Launches of many blocks, under `--sample` and `--threads`.

use super::{Bench, number};

/// Every block stores 1 in the same elements. The program prints the first, and then does `rest`.
fn launching(blocks: u32, rest: &str) -> Bench {
    Bench::with_main(&format!(
        r#"int *data = allocate(2048), shift = 1024;
           void *arguments[] = {{&data, &shift}};
           CALL(cudaLaunchKernel, &add, {blocks} | 1UL << 32, 1, 1024 | 1UL << 32, 1, arguments);
           printf("%d\n", first_of(data)), fflush(stdout);
           {rest}"#
    ))
}

#[test]
fn a_sampled_launch_takes_the_time_of_the_whole_and_only_skipping_loses_its_values() {
    let bench = launching(8192, "");
    let launch_under = |options: &str, value: &str, warnings: usize| {
        let ran = bench.exec(&format!("--set gpu.sms=4 --threads 1 {options}"));
        ran.succeeds().prints(value);
        assert_eq!(ran.stderr.matches("leaves out a launch's values").count(), warnings);
        bench.launches().remove(0)
    };
    let whole = launch_under("", "1", 0);
    assert_eq!(number(&whole, "sampled"), 1.0);
    for part in [launch_under("--sample values", "1", 0), launch_under("--sample skip", "0", 1)] {
        assert!(number(&part, "sampled") < 0.25, "{part:?}");
        assert_eq!(part["warp_instructions"], whole["warp_instructions"]);
        let error = (number(&part, "cycles") / number(&whole, "cycles") - 1.0).abs();
        assert!(error <= number(&part, "sampling_error"), "{part:?}");
    }
}

#[test]
fn more_threads_work_on_a_launch_when_asked_and_change_no_figure() {
    let bench = launching(
        256,
        r#"char list[64];
           sprintf(list, "ls /proc/%d/task", getppid());
           system(list);"#,
    );
    let [(lines_of_one, rows_of_one), (lines_of_three, rows_of_three)] = [1, 3].map(|threads| {
        let ran = bench.exec(&format!("--threads {threads}"));
        assert!(ran.succeeds().stdout.starts_with("1\n"), "{}", ran.stdout);
        (ran.stdout.lines().count(), bench.launches())
    });
    assert!(lines_of_three >= lines_of_one + 2, "warpsim has a line for each of its threads");
    assert_eq!(rows_of_one, rows_of_three);
}
