//! `warpsim completions`.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{CommandLine, Outcome, terminal};

/// Print a script that completes warpsim's commands in your shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    warpsim completions bash > ~/.local/share/bash-completion/completions/warpsim")]
pub struct Args {
    /// The shell to write for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args) -> Outcome {
    // A program with plugins has a name of its own.
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let name = program.file_stem().and_then(OsStr::to_str).unwrap_or("warpsim");
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut CommandLine::command(), name, &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
