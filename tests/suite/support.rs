//! What the tests share.

use std::path::{Path, PathBuf};

use assert_cmd::Command;

/// The `warpsim` program.
pub fn warpsim() -> Command {
    Command::new(env!("CARGO_BIN_EXE_warpsim"))
}

/// A file or folder under `tests/fixtures`.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}
