//! Results go to stdout, all else to stderr. Colours follow `NO_COLOR`, and a reader that has
//! closed the pipe is no error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use crate::diagnostic::{Diagnostic, Severity};

/// Writes a result and a newline to stdout.
pub fn print(result: impl Display) -> Result<(), Diagnostic> {
    match writeln!(std::io::stdout().lock(), "{result}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to stderr.
pub fn note(line: impl Display) {
    // There is nowhere left to report that stderr cannot be written.
    let _ = writeln!(anstream::stderr().lock(), "{line}");
}

pub fn warn(warning: &Diagnostic) {
    note(warning.render(Severity::Warning, true));
}

pub fn error(error: &Diagnostic) {
    note(error.render(Severity::Error, true));
}
