//! Results go to stdout, all else to stderr. Colours follow `NO_COLOR`, and a reader that has
//! closed the pipe is no error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use crate::diagnostic::{Diagnostic, Severity, inert};

/// Writes a result and a newline to stdout.
pub fn print(result: impl Display) -> Result<(), Diagnostic> {
    print_verbatim(inert(&result.to_string()))
}

/// The same for a program to read, which needs its control characters as they are.
pub fn print_verbatim(result: impl Display) -> Result<(), Diagnostic> {
    match writeln!(std::io::stdout().lock(), "{result}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to stderr.
pub fn note(line: impl Display) {
    to_stderr(&inert(&line.to_string()));
}

pub fn warn(warning: &Diagnostic) {
    to_stderr(&warning.render(Severity::Warning, true));
}

pub fn error(error: &Diagnostic) {
    to_stderr(&error.render(Severity::Error, true));
}

fn to_stderr(line: &str) {
    // There is nowhere left to report that stderr cannot be written.
    let _ = writeln!(anstream::stderr().lock(), "{line}");
}

/// "1 point", "2 points".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
