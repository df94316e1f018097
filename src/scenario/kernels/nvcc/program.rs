//! The command that builds a whole program for `warpsim exec`.

use std::path::Path;
use std::process::{Command, Stdio};

use super::architecture::Targets;
use super::invocation::supported_architectures;
use super::{canonical, find, shell};
use crate::diagnostic::Diagnostic;

const ARCHITECTURE_FLAGS: [&str; 4] =
    ["-arch", "--gpu-architecture", "-gencode", "--generate-code"];

/// It lacks only its output. Unless `flags` name an architecture, the code is for the GPU's own.
pub fn program_build(
    file: &Path,
    flags: &[String],
    compute_capability: f64,
) -> Result<Command, Diagnostic> {
    let file = shell::source(&canonical(file)?, &canonical(Path::new("."))?)?;
    let nvcc = find()?;
    let mut command = Command::new(&nvcc);
    command.stdin(Stdio::null());
    if !flags.iter().any(|flag| ARCHITECTURE_FLAGS.iter().any(|name| flag.starts_with(name))) {
        let choice =
            Targets::default().choose(compute_capability, &supported_architectures(&nvcc))?;
        // By itself, a machine's architecture stands for its PTX too.
        command.arg(choice.options[1].replace("-code", "-arch"));
    }
    let is_debug = flags.iter().any(|flag| flag == "-G" || flag == "--device-debug");
    command.args((!is_debug).then_some("-lineinfo")).args(["-cudart", "shared"]);
    command.arg(Path::new(".").join(file)).args(flags);
    Ok(command)
}
