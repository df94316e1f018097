//! Each `ideal.*` key removes what it says, and changes no value.

use std::collections::BTreeMap;
use std::path::Path;

use super::textbook::scenario;
use crate::support::{root, warpsim};

const KEYS: [&str; 7] = [
    "coalescing",
    "constant_broadcast",
    "divergence",
    "spills",
    "local_memory",
    "global_atomics",
    "shared_atomics",
];

type Row = BTreeMap<String, String>;

fn results(path: &Path, options: &[String]) -> Vec<Row> {
    let out = tempfile::tempdir().unwrap();
    let mut command = warpsim();
    command.arg("run").arg(path).args(options).args(["--no-plots", "--out"]).arg(out.path());
    command.assert().success();
    let file = out.path().join(path.file_stem().unwrap()).join("results.csv");
    csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect()
}

/// A case's metrics without the key, and with it.
fn without_and_with(name: &str, key: &str) -> [impl Fn(&str) -> f64 + use<>; 2] {
    [false, true].map(|is_on| {
        let (path, mut options) = scenario(name);
        options.push(format!("--set=gpu.ideal.{key}={is_on}"));
        let row = results(&path, &options).remove(0);
        move |metric: &str| row[metric].parse::<f64>().unwrap()
    })
}

#[test]
fn ideal_coalescing_moves_each_byte_that_is_used_once() {
    let [_, rows] = without_and_with("row_sum", "coalescing");
    assert_eq!(rows("global_load_sectors"), 4.0 * rows("global_load_requests"));
    assert_eq!(rows("dram_read_bytes"), 4.0 * 512.0 * 256.0);
    let [strided, packed] = without_and_with("strided", "coalescing");
    assert_eq!(packed("dram_read_bytes"), 4.0 * 256.0 * 256.0);
    assert_eq!(strided("dram_read_bytes"), 8.0 * packed("dram_read_bytes"));
}

#[test]
fn ideal_divergence_issues_the_same_work_in_full_warps() {
    let [split, full] = without_and_with("lonely", "divergence");
    assert_eq!(full("thread_instructions"), split("thread_instructions"));
    assert!(split("simt_efficiency") < 0.2 && (0.95..=1.0).contains(&full("simt_efficiency")));
}

#[test]
fn ideal_spills_leave_the_occupancy_as_it_was() {
    let [spilling, free] = without_and_with("crowded", "spills");
    assert!(spilling("spill_bytes") > 0.0 && free("spill_bytes") == 0.0);
    assert_eq!(free("occupancy"), spilling("occupancy"));
}

#[test]
fn a_kernel_without_the_flaw_takes_the_same_cycles() {
    for key in KEYS {
        let [plain, ideal] = without_and_with("flip_unpadded", key);
        assert_eq!(plain("cycles"), ideal("cycles"), "{key}");
    }
}

#[test]
fn workloads_that_diverge_scatter_and_use_atomics_keep_their_values_under_every_key() {
    let options: Vec<String> =
        KEYS.iter().map(|key| format!("--set=gpu.ideal.{key}=true")).collect();
    for name in ["bfs", "gcd", "histogram"] {
        let rows = results(&root().join(format!("scenarios/workloads/{name}.toml")), &options);
        assert!(rows.iter().all(|row| row["status"] == "ok"), "{name}");
    }
}
