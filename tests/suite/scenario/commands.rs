//! The command line behaves as other programs do.

use std::process::Stdio;

use super::{Desk, finish};

#[test]
fn every_shipped_example_is_sound_outside_the_checkout() {
    let desk = Desk::new();
    let scenarios = desk.expect(0, "examples demo").stdout;
    assert!(scenarios.lines().any(|path| path.ends_with("latency_hiding.toml")));
    for path in scenarios.lines() {
        let ran = desk.expect(0, &format!("run '{path}' --dry-run"));
        assert!(ran.stderr.is_empty(), "{}", ran.stderr);
    }
    desk.append("demo/latency_hiding.toml", "# Mine.");
    desk.expect(2, "examples demo").says("--force");
    desk.expect(0, "examples demo --force");
    assert!(!desk.read("demo/latency_hiding.toml").contains("# Mine."));
}

#[test]
fn a_closed_pipe_is_no_error_and_the_results_are_still_written() {
    let desk = Desk::new();
    for arguments in ["run saxpy.toml", "schema", "completions zsh", "gpus", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = finish(desk.command(arguments).stdout(writer).stdin(Stdio::null()));
        assert_eq!(ran.code, Some(0), "{arguments}: {}", ran.stderr);
    }
    assert_eq!(desk.csv("results/saxpy/results.csv").column("status"), ["ok"]);
}

#[test]
fn colour_appears_only_when_it_is_wanted() {
    let desk = Desk::new();
    let is_coloured = |variables: &[&str]| {
        let mut command = desk.command("run absent.toml");
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        finish(&mut command).stderr.contains('\u{1b}')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&[]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn the_schemas_describe_the_keys_and_completions_the_options() {
    let desk = Desk::new();
    let schema =
        |arguments| serde_json::from_str::<serde_json::Value>(&desk.expect(0, arguments).stdout);
    assert!(schema("schema").unwrap()["definitions"]["step"]["properties"]["until"].is_object());
    let gpu = schema("schema gpu").unwrap();
    assert_eq!(gpu["properties"]["sms"]["maximum"], 1024);
    assert_eq!(gpu["properties"]["compiler"]["properties"]["optimize"]["type"], "boolean");
    assert!(desk.expect(0, "completions bash").stdout.contains("--resume"));
}

#[test]
fn run_json_names_the_inputs_and_the_resolved_configuration() {
    let desk = Desk::new();
    desk.expect(0, "run saxpy.toml --set n=2*50");
    let run: serde_json::Value =
        serde_json::from_str(&desk.read("results/saxpy/run.json")).unwrap();
    assert_eq!((&run["format"], &run["version"]), (&1.into(), &env!("CARGO_PKG_VERSION").into()));
    let inputs: Vec<&String> = run["inputs"].as_object().unwrap().keys().collect();
    assert_eq!(inputs, ["kernels.ptx", "saxpy.toml"]);
    assert_eq!(run["configurations"][0]["params"]["n"], 100);
    assert_eq!(run["configurations"][0]["keys"]["sms"], 2);
}
