//! The project's own rules: the direction of imports, the docs' links, and the examples.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{files_under, root};

#[test]
fn a_module_imports_only_from_those_above_it_on_the_architecture_page() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let order: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let folders = fs::read_dir(root().join("src")).unwrap().map(|entry| entry.unwrap().path());
    for folder in folders.filter(|path| path.is_dir()) {
        let rank = order
            .iter()
            .position(|name| folder.ends_with(name))
            .expect("every module is on the page");
        for file in files_under(&folder) {
            let text = fs::read_to_string(&file).unwrap_or_default();
            assert!(!text.contains("crate::{"), "{file:?} hides what it imports");
            for later in &order[rank + 1..] {
                assert!(
                    !text.contains(&format!("crate::{later}::")),
                    "{file:?} imports from {later}"
                );
            }
            let is_plain = !["engine", "stats", "memory", "sm", "gpu"].contains(&order[rank]);
            assert!(!(is_plain && text.contains("bevy_")), "{file:?} uses Bevy");
        }
    }
}

#[test]
fn every_link_in_the_docs_leads_to_a_file() {
    for page in files_under(&root().join("docs")).into_iter().chain([root().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.starts_with("https://"))
        {
            assert!(page.with_file_name(target).exists(), "{page:?} links to {target}");
        }
    }
}

fn example(name: &str) -> Command {
    Command::new(Path::new(env!("CARGO_BIN_EXE_warpsim")).with_file_name("examples").join(name))
}

#[test]
fn a_program_with_plugins_completes_its_own_name() {
    let script = example("scheduler").args(["completions", "fish"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&script).contains("complete -c scheduler "));
}

/// Runs the command in an example's first lines, and gives its results by column.
fn run_example(name: &str, with_its_design: bool) -> Vec<(String, String)> {
    let source = fs::read_to_string(root().join(format!("examples/{name}.rs"))).unwrap();
    let command = source.split_once(" -- ").unwrap().1.split('`').next().unwrap();
    let arguments = command.split(' ').take(if with_its_design { usize::MAX } else { 2 });
    let out = tempfile::tempdir().unwrap();
    let ran =
        example(name).current_dir(root()).args(arguments).arg("--out").arg(out.path()).output();
    let ran = ran.expect("a plain `cargo test` builds the examples");
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let results =
        files_under(out.path()).into_iter().find(|path| path.ends_with("results.csv")).unwrap();
    let mut reader = csv::Reader::from_path(results).unwrap();
    let (header, row) =
        (reader.headers().unwrap().clone(), reader.records().next().unwrap().unwrap());
    header.iter().map(String::from).zip(row.iter().map(String::from)).collect()
}

#[test]
fn each_example_design_changes_the_timing_and_keeps_the_outputs_right() {
    let figure = |name, with_its_design, column| -> f64 {
        run_example(name, with_its_design)
            .iter()
            .find(|(key, _)| key == column)
            .unwrap()
            .1
            .parse()
            .unwrap()
    };
    for name in ["scheduler", "replacement", "block_scheduler"] {
        assert_ne!(figure(name, true, "cycles"), figure(name, false, "cycles"));
    }
    assert!(
        figure("divergence", true, "simt_efficiency")
            < figure("divergence", false, "simt_efficiency")
    );
    assert!((0.01..1.0).contains(&figure("metric", true, "sparse_issues")));
    assert!(
        figure("throttle", true, "l1_hit_rate") > figure("throttle", false, "l1_hit_rate") + 0.2
    );
    assert!(figure("throttle", true, "cycles") < figure("throttle", false, "cycles"));
    assert!((1.01..3.0).contains(&figure("warp_component", true, "slot_imbalance")));
}
