//! Scenarios and the commands that run them, driven as a user drives them.

mod calls;
mod changing_inputs;
mod commands;
mod cuda;
mod cuda_flags;
mod fronts;
mod kept;
mod large;
mod placement;
mod print;
mod probe;
mod refusals;
mod released;
mod resume;
mod samples;
mod schemas;
mod sensitivity;
mod sizes;
mod slurm;
mod steps;
mod studies;
mod text;
mod textures;
mod views;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{files_under, fixture};

/// A step that costs nothing, for studies of their params alone.
const IDLE: &str = "step = [{ flush = 'l2' }]\n";

/// A folder with a copy of the fixtures, whose name has a space and a quote.
struct Desk(TempDir);

/// How a command ended.
struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

/// A CSV file, by column.
struct Csv(BTreeMap<String, Vec<String>>);

impl Desk {
    fn new() -> Self {
        Self::with_copy_of("scenario")
    }

    fn with_copy_of(fixtures: &str) -> Self {
        let desk = Self(TempDir::with_prefix("it's a desk ").unwrap());
        let from = fixture(fixtures);
        for file in files_under(&from) {
            let to = desk.0.path().join(file.strip_prefix(&from).unwrap());
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::write(to, fs::read(file).unwrap()).unwrap();
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn append(&self, name: &str, text: &str) {
        self.write(name, &format!("{}\n{text}\n", self.read(name)));
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, &text.replace(old, new));
    }

    /// Puts a script where [`Self::search_path`] finds it first.
    fn install(&self, name: &str, script: &str) {
        // A file that this process had open for writing may be busy when a child runs it.
        self.write("script", script);
        let mut install = Command::new("install");
        install.arg("-D").args([self.path("script"), self.path(&format!("bin/{name}"))]);
        assert_eq!(finish(&mut install).code, Some(0));
    }

    fn search_path(&self) -> String {
        format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap())
    }

    /// `warpsim` in this folder, with arguments as a shell would split them.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpsim"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.env("WARPSIM_CACHE", self.path("cache")).env_remove("CLICOLOR_FORCE");
        command
    }

    /// Runs a command that must end with status `code`.
    #[track_caller]
    fn expect(&self, code: i32, arguments: &str) -> Ran {
        let ran = finish(&mut self.command(arguments));
        assert_eq!(ran.code, Some(code), "warpsim {arguments}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs a shell script in this folder, with `warpsim` as its `$0`.
    fn shell(&self, script: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_warpsim")]).current_dir(self.0.path());
        finish(shell.env("WARPSIM_CACHE", self.path("cache")).env("PATH", self.search_path()))
    }

    /// As [`Self::expect`], with a program that differs by a byte.
    #[track_caller]
    fn expect_of_another_build(&self, code: i32, arguments: &str) -> Ran {
        let ran =
            self.shell(&format!("cp \"$0\" rebuilt && echo >> rebuilt && ./rebuilt {arguments}"));
        assert_eq!(ran.code, Some(code), "warpsim {arguments}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs `text` as a scenario for a small GPU, and reads its results.
    #[track_caller]
    fn run_text(&self, code: i32, text: &str) -> Csv {
        self.write("own.toml", &format!("gpu = 'a100'\nset.gpu.sms = 2\n{text}"));
        self.expect(code, "run own.toml");
        self.csv("results/own/results.csv")
    }

    fn csv(&self, name: &str) -> Csv {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        let header = reader.headers().unwrap().clone();
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        let column = |at| rows.iter().map(|row| row.get(at).unwrap().to_owned()).collect();
        let table = Csv(header.iter().enumerate().map(|(at, n)| (n.into(), column(at))).collect());
        assert_eq!(table.0.len(), header.len(), "a column of {name} is there twice");
        table
    }

    /// A count from the `run.json` in `folder`.
    fn count(&self, folder: &str, key: &str) -> u64 {
        let run: serde_json::Value =
            serde_json::from_str(&self.read(&format!("{folder}/run.json"))).unwrap();
        run[key].as_u64().unwrap()
    }

    /// Runs a scenario named `study`, and says how many points that simulated.
    #[track_caller]
    fn simulated(&self, arguments: &str) -> u64 {
        self.expect(0, &format!("run --no-plots {arguments}"));
        self.count("results/study", "simulated")
    }

    /// Every file of a run that must not vary, by name.
    fn outputs(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let entries = [root.clone(), root.join("stdout")].map(fs::read_dir);
        let paths = entries.into_iter().flatten().flatten().map(|entry| entry.unwrap().path());
        let files = paths.filter(|path| path.is_file() && !path.ends_with("run.json"));
        files
            .map(|path| (path.strip_prefix(&root).unwrap().into(), fs::read(path).unwrap()))
            .collect()
    }

    #[track_caller]
    fn assert_same_bytes(&self, first: &str, second: &str) {
        let (first, second) = (self.outputs(first), self.outputs(second));
        assert!(first.len() >= 2 && first.keys().eq(second.keys()), "{:?}", second.keys());
        for (name, bytes) in &first {
            assert!(*bytes == second[name], "{} differs", name.display());
        }
    }
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "no `{words}` in:\n{}", self.stderr);
        self
    }
}

impl Csv {
    fn column(&self, name: &str) -> &[String] {
        &self.0[name]
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }
}
