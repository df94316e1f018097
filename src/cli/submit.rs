//! `warpsim submit`: a sweep as a Slurm job array, and a job that merges it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use super::options::{self, Out, Sets};
use super::{Outcome, terminal};
use crate::diagnostic::{Diagnostic, unwritable};
use crate::gpu::Simulator;
use crate::scenario::Shard;

const DEFAULT_SHARDS: usize = 16;

/// Send a sweep to Slurm as a job array, with a merge that waits for it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim submit study.toml --shards 64 -- --time=2:00:00 --cpus-per-task=8\n  \
    warpsim submit study.toml --print\n\n\
    The nodes must see this program, the scenario and DIR at the same paths.")]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    sets: Sets,
    /// The tasks of the array [default: 16, or one for each point if there are fewer]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=Shard::MAX_COUNT as u64))]
    shards: Option<u64>,
    /// Compute values only, without timing
    #[arg(long)]
    functional: bool,
    /// Draw no plots
    #[arg(long)]
    no_plots: bool,
    /// Simulate only the points that are missing, or whose inputs have changed
    #[arg(long)]
    resume: bool,
    /// Print the shell script that submits the jobs, and submit nothing
    #[arg(long, visible_alias = "dry-run")]
    print: bool,
    /// Options for sbatch, given to both jobs
    #[arg(last = true, value_name = "SBATCH_OPTION")]
    sbatch: Vec<String>,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let scenario = options::load(simulator, &args.scenario, args.sets.overrides(args.functional))?;
    let shards = args.shards.map_or(DEFAULT_SHARDS, |shards| shards as usize).min(scenario.len());
    let script = script(args, shards)?;
    if args.print {
        terminal::print(script.trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    if !env::split_paths(&path).any(|folder| folder.join("sbatch").is_file()) {
        return Err(Diagnostic::new("sbatch is not on PATH")
            .help("submit from a login node of the cluster; --print shows the script"));
    }
    let folder = args.out.folder(&args.scenario).0;
    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    match run_in_shell(&script) {
        Ok(true) => Ok(ExitCode::SUCCESS),
        Ok(false) => Err(Diagnostic::new("sbatch refused the sweep").help("its message is above")),
        Err(error) => Err(Diagnostic::new(format!("cannot run /bin/sh: {error}"))),
    }
}

fn run_in_shell(script: &str) -> io::Result<bool> {
    let mut shell = Command::new("/bin/sh").stdin(Stdio::piped()).spawn()?;
    let written = shell.stdin.take().map_or(Ok(()), |mut input| input.write_all(script.as_bytes()));
    let succeeded = shell.wait()?.success();
    if succeeded { written.map(|()| true) } else { Ok(false) }
}

/// Both jobs run in the working directory, so that relative paths mean what they do here.
fn script(args: &Args, shards: usize) -> Result<String, Diagnostic> {
    let lost = |error| Diagnostic::new(format!("cannot find this program or its folder: {error}"));
    let (program, here) = (env::current_exe().map_err(lost)?, env::current_dir().map_err(lost)?);
    let logs = here.join(args.out.folder(&args.scenario).0).join("slurm");
    let (program, here, logs) = (quote(text(&program)?)?, quote(text(&here)?)?, text(&logs)?);
    let mut shared = args.sets.overrides(args.functional).arguments();
    shared.extend([format!("--out={}", text(&args.out.root)?), "--".into()]);
    shared.push(text(&args.scenario)?.to_owned());
    let (shared, sbatch) = (quote_all(&shared)?, quote_all(&args.sbatch)?);
    let name = args.scenario.file_stem().unwrap_or_default().to_string_lossy();
    let job = |name: &str, log: &str| {
        // Slurm fills in % patterns, also in the folders of the log's path.
        let output = format!("--output={}/{log}", logs.replace('%', "%%"));
        quote_all(&["--parsable".into(), format!("--job-name={name}"), output])
    };
    let (array, merge) = (job(&name, "shard-%a.log")?, job(&format!("{name}-merge"), "merge.log")?);
    let resume = if args.resume { "--resume" } else { "${SLURM_RESTART_COUNT:+--resume}" };
    let no_plots = if args.no_plots { " --no-plots" } else { "" };
    let task = quote(&format!(
        "exec {program} run --shard=\"$SLURM_ARRAY_TASK_ID/{shards}\" \
         --jobs=\"${{SLURM_CPUS_PER_TASK:-1}}\" {resume} {shared}"
    ))?;
    let whole = quote(&format!("exec {program} merge{no_plots} {shared}"))?;
    let (logs, last) = (quote(logs)?, shards - 1);
    // The merge waits with `afterany`: a failed point fails its task, and must still be reported.
    Ok(format!(
        "#!/bin/sh\n\
         set -eu\n\
         cd {here}\n\
         mkdir -p {logs}\n\
         task={task}\n\
         whole={whole}\n\
         array=$(sbatch {array} {sbatch} --array=0-{last} --wrap=\"$task\" </dev/null)\n\
         array=${{array%%;*}}\n\
         echo \"job $array runs {shards} shards\"\n\
         merge=$(sbatch {merge} {sbatch} --dependency=\"afterany:$array\" --wrap=\"$whole\" </dev/null)\n\
         echo \"job ${{merge%%;*}} merges them\"\n"
    ))
}

fn text(path: &Path) -> Result<&str, Diagnostic> {
    let unfit = || Diagnostic::new(format!("the path `{}` is not valid Unicode", path.display()));
    path.to_str().ok_or_else(unfit)
}

fn quote(word: &str) -> Result<String, Diagnostic> {
    quote_all(&[word.to_owned()])
}

fn quote_all(words: &[String]) -> Result<String, Diagnostic> {
    shlex::try_join(words.iter().map(String::as_str))
        .map_err(|error| Diagnostic::new(format!("cannot write the script: {error}")))
}
