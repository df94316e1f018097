//! `warpsim submit`: a sweep as a Slurm job array, and a job that merges it.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::{env, fs, io};

use super::options::{self, Mode, Out, Sets};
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
    #[arg(long, conflicts_with = "sample")]
    functional: bool,
    #[command(flatten)]
    mode: Mode,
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
    let scenario =
        options::load(simulator, &args.scenario, args.sets.overrides(args.functional, &args.mode))?;
    let shards = args.shards.map_or(DEFAULT_SHARDS, |shards| shards as usize).min(scenario.len());
    let script = script(args, shards)?;
    if args.print {
        terminal::print_verbatim(script.trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    if which::which("sbatch").is_err() {
        return Err(Diagnostic::new("sbatch is not on PATH")
            .help("submit from a login node of the cluster; --print shows the script"));
    }
    let folder = args.out.folder(&args.scenario).0;
    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    let ran = run_in_shell(&script)
        .map_err(|error| Diagnostic::new(format!("cannot run /bin/sh: {error}")))?;
    let said = String::from_utf8_lossy(&ran.stderr);
    said.lines().for_each(terminal::note);
    if ran.status.success() {
        return Ok(ExitCode::SUCCESS);
    }
    let help = if said.contains("Invalid job array specification") {
        format!(
            "{shards} shards may be more than the cluster's `MaxArraySize`, which \
             `scontrol show config` gives; lower --shards"
        )
    } else {
        "its message is above".into()
    };
    Err(Diagnostic::new("sbatch refused the sweep").help(help))
}

fn run_in_shell(script: &str) -> io::Result<Output> {
    Command::new("/bin/sh").args(["-c", script]).stdout(Stdio::inherit()).output()
}

/// Both jobs run in the working directory, so that relative paths mean what they do here.
fn script(args: &Args, shards: usize) -> Result<String, Diagnostic> {
    let lost = |error| Diagnostic::new(format!("cannot find this program or its folder: {error}"));
    let program = env::current_exe().map_err(lost)?;
    let here = env::current_dir().map_err(lost)?;
    let logs = here.join(args.out.folder(&args.scenario).0).join("slurm");
    let program = quote(text(&program)?)?;
    let here = quote(text(&here)?)?;
    let logs = text(&logs)?;
    let mut shared = args.sets.overrides(args.functional, &args.mode).arguments();
    shared.extend([format!("--out={}", text(&args.out.root)?), "--".into()]);
    shared.push(text(&args.scenario)?.to_owned());
    let shared = quote_all(&shared)?;
    let sbatch = quote_all(&args.sbatch)?;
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
         --jobs=\"${{SLURM_CPUS_PER_TASK:-${{SLURM_CPUS_ON_NODE:-1}}}}\" {resume} {shared}"
    ))?;
    let whole = quote(&format!("exec {program} merge{no_plots} {shared}"))?;
    let logs = quote(logs)?;
    let last = shards - 1;
    // The merge waits with `afterany`: a failed point fails its task, and must still be reported.
    // Given several clusters, sbatch picks one and answers `JOB;CLUSTER`; the merge follows it there.
    Ok(format!(
        "#!/bin/sh\n\
         set -eu\n\
         cd {here}\n\
         mkdir -p {logs}\n\
         task={task}\n\
         whole={whole}\n\
         array=$(sbatch {array} {sbatch} --array=0-{last} --wrap=\"$task\" </dev/null)\n\
         case $array in *\\;*) set -- \"--clusters=${{array#*;}}\" ;; *) set -- ;; esac\n\
         array=${{array%%;*}}\n\
         echo \"job $array runs {shards} shards\"\n\
         merge=$(sbatch {merge} {sbatch} \"$@\" --dependency=\"afterany:$array\" --wrap=\"$whole\" </dev/null)\n\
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
