//! Unedited output of compilers gives the known results, with and without timing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{fixture, warpsim};

/// Runs a scenario whose buffers say what is expected, and gives what it printed, sorted.
fn passes(scenario: &Path, flags: &[&str]) -> Vec<String> {
    let out = tempfile::tempdir().unwrap();
    warpsim().arg("run").arg(scenario).arg("--out").arg(out.path()).args(flags).assert().success();
    sorted_lines(&out.path().join(scenario.file_stem().unwrap()).join("stdout/0.txt"))
}

fn sorted_lines(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}

fn every_case_passes(flags: &[&str]) {
    let folders = fs::read_dir(fixture("conformance")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<PathBuf> = folders.filter(|path| path.is_dir()).collect();
    assert_eq!(cases.len(), 31);
    for case in cases {
        let scenario = case.join(case.file_name().unwrap()).with_extension("toml");
        assert_eq!(passes(&scenario, flags), sorted_lines(&scenario.with_extension("stdout")));
    }
}

#[test]
fn every_conformance_case_is_right_when_timed() {
    every_case_passes(&[]);
}

#[test]
fn every_conformance_case_is_right_without_timing() {
    every_case_passes(&["--functional"]);
}

#[test]
fn every_conformance_case_is_right_as_written() {
    every_case_passes(&["--set", "gpu.compiler.optimize=false"]);
}

#[test]
fn the_output_of_nvcc_llvm_triton_and_numba_runs_unedited() {
    for name in ["features", "llvm_calls", "triton_softmax", "numba_norms"] {
        for flags in [&[][..], &["--functional"], &["--set", "gpu.compiler.optimize=false"]] {
            passes(&fixture(&format!("compilers/{name}.toml")), flags);
        }
    }
}

#[test]
#[ignore = "needs nvcc"]
fn nvccs_flags_and_targets_change_no_result() {
    for flags in [&["-arch=sm_75", "-G"][..], &["-arch=sm_120", "-lineinfo", "--use_fast_math"]] {
        let folder = tempfile::tempdir().unwrap();
        let scenario = folder.path().join("features.toml");
        fs::copy(fixture("compilers/features.toml"), &scenario).unwrap();
        let mut nvcc = Command::new("nvcc");
        nvcc.current_dir(&folder).arg("-ptx").args(flags).arg(fixture("compilers/features.cu"));
        assert!(nvcc.status().unwrap().success());
        passes(&scenario, &[]);
    }
}
