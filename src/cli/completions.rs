//! `warpsim completions`.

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
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut CommandLine::command(), "warpsim", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
