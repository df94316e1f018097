//! `warpsim exec`. Most programs here are plain C that makes CUDA's calls by hand, and need no nvcc.

mod errors;
mod hazards;
mod large;
mod memory;
mod processes;
mod results;
mod toolkits;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::fixture;

type Row = BTreeMap<String, String>;

/// A folder to run in, with a temporary folder of its own.
struct Bench(TempDir);

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Bench {
    fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        fs::create_dir(bench.path("tmp")).unwrap();
        bench
    }

    /// With `./app` built of `host.h` and `source`.
    fn with_source(source: &str) -> Self {
        let bench = Self::new();
        fs::write(bench.path("app.c"), format!("#include \"host.h\"\n{source}")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-w", "-Wno-int-conversion", "app.c", "-o", "app", "-ldl", "-pthread", "-I"]);
        cc.arg(fixture("hosts")).arg(format!("-DPTX={:?}", fixture("hosts/kernels.ptx")));
        bench.run(&mut cc).succeeds();
        bench
    }

    fn with_main(body: &str) -> Self {
        Self::with_source(&format!("int main(void) {{ {body} }}"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(&self.0).env("TMPDIR", self.path("tmp"))
    }

    fn run(&self, command: &mut Command) -> Ran {
        let output = self.prepare(command).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    fn warpsim(&self, arguments: &str) -> Ran {
        self.run(&mut warpsim(arguments))
    }

    /// Runs `./app`.
    fn exec(&self, options: &str) -> Ran {
        self.warpsim(&format!("exec {options} -- ./app"))
    }

    fn launches(&self) -> Vec<Row> {
        rows(&self.path("results/app/launches.csv"))
    }

    /// Of a capture that was run with `--out replayed`.
    fn replayed_launches(&self) -> Vec<Row> {
        let mut steps = rows(&self.path("replayed/app/steps.csv"));
        steps.retain(|step| step["action"] == "launch");
        steps
    }

    fn has_left_no_files(&self) -> bool {
        fs::read_dir(self.path("tmp")).unwrap().next().is_none()
    }
}

fn warpsim(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpsim"));
    command.args(shlex::split(arguments).unwrap());
    command
}

fn rows(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap()
}

impl Ran {
    #[track_caller]
    fn ends_with(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn succeeds(&self) -> &Self {
        self.ends_with(0)
    }

    /// Whatever the white space between the words.
    #[track_caller]
    fn prints(&self, words: &str) -> &Self {
        let same = self.stdout.split_whitespace().eq(words.split_whitespace());
        assert!(same, "it printed\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says_once(&self, words: &str) -> &Self {
        assert_eq!(self.stderr.matches(words).count(), 1, "{}", self.stderr);
        self
    }
}
