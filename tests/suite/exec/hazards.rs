//! `exec --sanitize`.

use super::{Bench, column};
use crate::support::fixture;

#[test]
fn reads_of_device_memory_that_nothing_wrote_are_counted_over_all_launches() {
    let bench = Bench::with_main(
        r#"int *data = allocate(64), ones[4] = {1, 1, 1, 1};
           CALL(cudaMemcpy, data + 32, ones, sizeof ones, TO_DEVICE);
           CALL(cudaMemset, data + 36, 0, 8);
           launch(&add, 6, data, 32);
           launch(&add, 8, data, 32);
           launch(&add, 9, data, 32);
           launch(&add, 9, data, 0);
           printf("%d\n", first_of(data));"#,
    );
    bench.exec("").succeeds().prints("3");
    for options in ["--sanitize", "--sanitize --functional"] {
        let ran = bench.exec(options);
        ran.ends_with(1).prints("3").says_once("which nothing has written").says_once("(5 times)");
        ran.says_once("thread (6,0,0) reads offset 152 of buffer `cudaMalloc #1`");
        assert_eq!(column(&bench.launches(), "status"), ["ok", "hazard", "hazard", "ok"]);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn cub_raises_no_alarm() {
    let bench = Bench::new();
    std::fs::copy(fixture("hazards/cub.cu"), bench.path("app.cu")).unwrap();
    let ran = bench.warpsim("exec --sanitize --functional app.cu");
    ran.succeeds().prints("0 999");
    assert!(!ran.stderr.contains("race"), "{}", ran.stderr);
    assert!(bench.launches().len() > 20);
}
