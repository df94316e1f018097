//! `warpsim compare`.

use std::fs;

use tempfile::TempDir;

use crate::support::warpsim;

fn study(measured_name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("results/saxpy")).unwrap();
    let results = "point,threads,status,error,time_ns\n0,64,ok,,110\n1,128,ok,,80\n";
    fs::write(folder.path().join("results/saxpy/results.csv"), results).unwrap();
    fs::write(
        folder.path().join(measured_name),
        "Our card\r\nThreads;Time (ns)\r\n64;100,0\r\n128;100,0\r\n",
    )
    .unwrap();
    folder
}

#[test]
fn the_errors_are_printed_written_and_plotted() {
    let folder = study("measured.csv");
    for results in ["saxpy.toml", "results/saxpy", "results/saxpy/results.csv"] {
        let run = warpsim()
            .current_dir(&folder)
            .args(["compare", results, "measured.csv"])
            .assert()
            .success();
        let printed = String::from_utf8_lossy(&run.get_output().stdout);
        assert!(
            printed.contains("time_ns: mean error 15.0%, worst 20.0%, bias -5.0%"),
            "{printed}"
        );
    }
    let written =
        |name: &str| fs::read_to_string(folder.path().join("results/saxpy").join(name)).unwrap();
    let rows = "point,threads,metric,model,measured,error_percent\n0,64,time_ns,110,100,10\n1,128,time_ns,80,100,-20\n";
    assert_eq!(written("compare.csv"), rows);
    assert!(written("compare_time_ns.svg").contains("measured"));
}

#[test]
fn a_limit_on_the_error_sets_the_exit_status() {
    let folder = study("measured.csv");
    for (limit, status) in [("15", 0), ("14", 1)] {
        let args = ["compare", "saxpy.toml", "measured.csv", "--no-plots", "--max-error", limit];
        warpsim().current_dir(&folder).args(args).assert().code(status);
    }
}

#[test]
fn the_measurements_are_never_replaced() {
    let name = "results/saxpy/compare.csv";
    let folder = study(name);
    warpsim().current_dir(&folder).args(["compare", "saxpy.toml", name]).assert().code(2);
    assert!(fs::read_to_string(folder.path().join(name)).unwrap().starts_with("Our card"));
}
