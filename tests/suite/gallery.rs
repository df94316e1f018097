//! The shipped scenarios. Each checks its own outputs and states its own answer, so a run that
//! succeeds is the test.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{root, warpsim};

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        all.filter(|it| it.extension().is_some_and(|e| e == extension)).collect();
    files.sort();
    files
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Runs scenarios, every point of which must be `ok` with no warning.
fn run(scenarios: &[PathBuf], options: &[&str]) -> TempDir {
    let out = TempDir::new().unwrap();
    let mut command = warpsim();
    let ran =
        command.arg("run").args(scenarios).args(options).arg("--out").arg(out.path()).assert();
    let messages = String::from_utf8_lossy(&ran.success().get_output().stderr).into_owned();
    assert!(!messages.contains("warning"), "{messages}");
    out
}

#[test]
fn every_answer_in_the_gallery_holds_and_has_its_picture() {
    let page = fs::read_to_string(root().join("docs/gallery.md")).unwrap();
    let mut scenarios = files(&root().join("scenarios"), "toml");
    scenarios.retain(|it| page.contains(&format!("[Scenario](../scenarios/{})", name(it))));
    assert_eq!(scenarios.len(), page.matches("\n### ").count(), "a question has no scenario");
    let out = run(&scenarios, &[]);
    let mut pictures = 0;
    for scenario in &scenarios {
        assert!(fs::read_to_string(scenario).unwrap().contains("\nassert = ["), "{scenario:?}");
        for picture in files(&out.path().join(scenario.file_stem().unwrap()), "png") {
            let shipped = format!("plots/{}", name(&picture));
            assert!(root().join(&shipped).is_file() && page.contains(&shipped), "{shipped}");
            pictures += 1;
        }
    }
    assert!(scenarios.len() >= 16 && pictures >= scenarios.len());
}

#[test]
fn every_workload_gives_its_expected_output_under_every_divergence_model() {
    let workloads = files(&root().join("scenarios/workloads"), "toml");
    assert!(workloads.len() >= 9);
    run(&workloads, &[]);
    for (model, width) in [("stack", 8), ("exec_mask", 64), ("goto_join", 16), ("predicated", 32)] {
        let (model, width) = (format!("gpu.divergence={model}"), format!("gpu.warp_size={width}"));
        run(&workloads, &["--functional", "--set", &model, "--set", &width]);
    }
}

#[test]
fn a_larger_l1_speeds_up_the_workloads_that_reuse_data_and_not_the_stream() {
    let cycles = |workload: &str, kib: u32| -> f64 {
        let scenario = root().join(format!("scenarios/workloads/{workload}.toml"));
        let out = run(&[scenario], &["--set", &format!("gpu.l1.kib={kib}")]);
        let mut table =
            csv::Reader::from_path(out.path().join(workload).join("results.csv")).unwrap();
        let column = table.headers().unwrap().iter().position(|it| it == "cycles").unwrap();
        table.records().next().unwrap().unwrap()[column].parse().unwrap()
    };
    let gain = |workload| cycles(workload, 100) / cycles(workload, 512);
    assert!(gain("kmeans") > 1.3 && gain("spmv") > 1.3);
    assert!((gain("stream") - 1.0).abs() < 0.05);
}
