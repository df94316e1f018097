//! `warpsim exec`.

#[cfg(target_os = "linux")]
mod linux;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use self::linux::run;
use super::options::{Mode, Threads};

/// Run a whole CUDA program against the model, and time its launches
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    warpsim exec app.cu\n  \
    warpsim exec --gpu h100 --time-kernel matmul --time-first 2 -- ./app input.dat\n  \
    warpsim exec --capture captured -- python tune.py\n\n\
    The program keeps stdout. Exit status: the program's; 1 if that is 0 and there is a hazard; 2 if it is refused.")]
pub struct Args {
    /// A preset or a GPU file
    #[arg(long, default_value = "a100")]
    gpu: String,
    /// Set seed, max_cycles or gpu.KEY
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// The folder of results; the program's are in DIR/NAME, named after its file
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Also write DIR/NAME.toml, a scenario that replays the launches without the program
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// Compute values only, without timing
    #[arg(long, conflicts_with_all = ["time_kernel", "time_launches", "time_first", "sample"])]
    functional: bool,
    #[command(flatten)]
    mode: Mode,
    #[command(flatten)]
    threads: Threads,
    /// Time only this kernel, and any other that is named; the rest run for their values
    #[arg(long, value_name = "NAME")]
    time_kernel: Vec<String>,
    /// Time only these launches, counted from 0, such as 3,10-19,100-
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_range)]
    time_launches: Vec<RangeInclusive<u64>>,
    /// Time only the first N launches of each kernel
    #[arg(long, value_name = "N")]
    time_first: Option<u64>,
    /// Give zeros and a warning, not a fault, for a load just outside a buffer
    #[arg(long)]
    allow_stray_loads: bool,
    /// More options and files for nvcc, if PROGRAM is a .cu file
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    nvcc: Vec<String>,
    /// Start the program even if it seems to need NVIDIA's driver
    #[arg(long)]
    force: bool,
    /// An executable or a .cu file, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn parse_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Ok(u64::MAX) } else { last.trim().parse() };
    match (first.trim().parse(), last) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number, FIRST-LAST or FIRST-"),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: &Args, _: &crate::gpu::Simulator) -> super::Outcome {
    Err(crate::diagnostic::Diagnostic::new("`warpsim exec` needs Linux").help(
        "run it under WSL 2 or in a container; a scenario that `--capture` writes there runs here too",
    ))
}
