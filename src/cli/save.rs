//! Writes a file of results.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::terminal;
use crate::diagnostic::{Diagnostic, unwritable};

/// Replaces the file whole or not at all.
pub fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let draft = path.with_added_extension("part");
    let saved = File::create(&draft).map(BufWriter::new).and_then(|mut file| {
        write(&mut file)?;
        file.flush()?;
        fs::rename(&draft, path)
    });
    if let Err(error) = saved {
        // There may be no draft to remove.
        let _ = fs::remove_file(&draft);
        return Err(unwritable(path, &error));
    }
    terminal::note(format_args!("wrote {}", path.display()));
    Ok(())
}
