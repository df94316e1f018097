//! The commands, in this process, where a test can choose the plugins and the build stays the same.

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::plugin::{App, Extend, GpuKey};
use crate::scenario::{Earlier, Folder, Overrides, Scenario, Session, gpu_schema, scenario_schema};

const KERNEL: &str = ".version 8.0\n.target sm_80\n.address_size 64\n.entry idle() { ret; }";

fn throttle(default_misses: u32) -> Simulator {
    let misses = GpuKey::integer("throttle.misses", "misses", 1..=64, default_misses);
    Simulator::new().with_plugin(move |app: &mut App| {
        app.add_key(misses.meaning("Holds a warp back"));
        app.add_key(GpuKey::real("throttle.budget", "bytes", 0.0..=1e30, 1e20));
        app.add_key(GpuKey::flag("l1.eager", true));
    })
}

/// A GPU file that sets a plugin's key, a kernel, and a study of two points.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let study = "gpu = 'own.toml'\nsweep.gpu.throttle.budget = [1, 2]
        step = [{ file = 'idle.ptx', grid = 1, block = 1, args = [] }]";
    let gpu = "extends = 'a100'\nsms = 1\nl1.eager = false";
    for (name, text) in [("own.toml", gpu), ("idle.ptx", KERNEL), ("study.toml", study)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Why a command is refused. In `line`, `DIR` stands for `folder`.
fn refusal(simulator: &Simulator, folder: &Path, line: &str) -> String {
    let words = line.split(' ').map(|word| word.replace("DIR", folder.to_str().unwrap()));
    dispatch(CommandLine::try_parse_from(words).unwrap().command, simulator).unwrap_err().one_line()
}

/// As `warpsim run --resume`, which would print past the test harness. Gives the `run.json`.
fn resume(simulator: &Simulator, folder: &Path, overrides: Overrides) -> Value {
    let scenario = Scenario::load(simulator, folder.join("study.toml"), overrides).unwrap();
    let out = Folder(folder.join("out"));
    let earlier = Earlier { resume: true, prune: false };
    Session::open(&scenario, &out, None, earlier)
        .unwrap()
        .run(&Default::default(), false, &|_| ())
        .unwrap();
    serde_json::from_slice(&fs::read(out.0.join("run.json")).unwrap()).unwrap()
}

#[test]
fn every_subcommand_has_an_example_that_parses() {
    for command in CommandLine::command().get_subcommands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let start = format!("warpsim {}", command.get_name());
        let examples: Vec<&str> = help.lines().filter(|line| line.contains(&start)).collect();
        assert!(!examples.is_empty(), "`{start} --help` has no example");
        for example in examples {
            let words = shlex::split(example).unwrap().into_iter();
            let words = words.take_while(|word| word != ">" && word != "|");
            assert!(CommandLine::try_parse_from(words).is_ok(), "{example}");
        }
    }
}

#[test]
fn run_json_holds_the_keys_of_plugins() {
    let run = resume(&throttle(8), folder().path(), Overrides::default());
    let keys = &run["configurations"][0]["keys"];
    assert_eq!(
        ["throttle.misses", "throttle.budget", "l1.eager"].map(|name| keys[name].clone()),
        [json!(8), json!(1.0), json!(false)]
    );
    assert_eq!(run["constants"]["gpu.throttle.misses"], 8);
    assert_eq!(run["constants"].get("gpu.throttle.budget"), None);
}

#[test]
fn a_point_is_resumed_only_with_the_same_values_of_a_plugins_keys() {
    let reused = |default, overrides| {
        let folder = folder();
        resume(&throttle(8), folder.path(), Overrides::default());
        resume(&throttle(default), folder.path(), overrides)["reused"].clone()
    };
    let set = |misses: u32| Overrides::default().set("gpu.throttle.misses", misses);
    assert_eq!(reused(8, Overrides::default()), 2);
    assert_eq!(reused(8, set(8)), 2);
    assert_eq!(reused(8, set(9)), 0);
    assert_eq!(reused(9, Overrides::default()), 0);
}

#[test]
fn gpus_lists_a_plugins_keys_after_the_presets() {
    let list = |simulator| gpus::describe(None, &simulator).unwrap();
    let (plain, extended) = (list(Simulator::new()), list(throttle(8)));
    let added: Vec<&str> = extended.strip_prefix(&plain).unwrap().split_whitespace().collect();
    let row = "throttle.misses misses a whole number from 1 to 64 8 Holds a warp back";
    assert!(added.join(" ").contains(row), "{extended}");
}

#[test]
fn the_file_that_gpus_prints_has_a_plugins_keys_and_loads_as_the_same_gpu() {
    let (simulator, folder) = (throttle(8), folder());
    let file = gpus::describe(folder.path().join("own.toml").to_str(), &simulator).unwrap();
    assert!(file.ends_with(&format!("{:40} # misses. Holds a warp back", "throttle.misses = 8")));
    fs::write(folder.path().join("whole.toml"), file).unwrap();
    let load = |name| simulator.load_gpu(name, folder.path()).unwrap();
    assert_eq!(load("whole.toml"), load("own.toml"));
}

#[test]
fn the_schemas_describe_a_plugins_keys() {
    let simulator = throttle(8);
    let keys = simulator.keys().unwrap();
    let (gpu, description) = (gpu_schema(keys), "Holds a warp back (misses)");
    assert_eq!(
        gpu["properties"]["throttle"]["properties"]["misses"],
        json!({
            "type": "integer", "minimum": 1, "maximum": 64, "description": description, "default": 8
        })
    );
    let l1 = &gpu["properties"]["l1"]["properties"];
    assert!(l1["eager"]["type"] == "boolean" && l1["kib"]["type"] == "integer");
    let set = &scenario_schema(keys)["properties"]["set"]["properties"];
    assert_eq!(set["gpu.throttle.misses"]["description"], description);
}

#[test]
fn check_and_occupancy_hold_a_gpu_file_to_the_range_of_a_plugins_key() {
    let folder = folder();
    fs::write(folder.path().join("own.toml"), "extends = 'a100'\nthrottle.misses = 65").unwrap();
    for line in [
        "warpsim check DIR/idle.ptx --gpu DIR/own.toml",
        "warpsim occupancy --gpu DIR/own.toml --threads 32 --registers 16",
    ] {
        let refusal = refusal(&throttle(8), folder.path(), line);
        assert!(refusal.contains("`gpu.throttle.misses` cannot be `65`"), "{line}: {refusal}");
    }
}

#[test]
fn a_refused_key_stops_every_command_that_knows_keys() {
    let folder = folder();
    for line in ["gpus", "schema", "run DIR/study.toml --dry-run", "plot DIR/study.toml"] {
        let refusal = refusal(&throttle(0), folder.path(), &format!("warpsim {line}"));
        assert!(refusal.contains("`throttle.misses` cannot have the default"), "{line}: {refusal}");
    }
}
