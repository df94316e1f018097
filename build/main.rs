//! Identifies the build by its sources, embeds the shipped scenarios, and compiles the stand-ins.

mod shim;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for file in [files_under("src")?, files_under("configs")?].concat() {
        (&file, fs::read(&file)?).hash(&mut hasher);
    }
    println!("cargo::rustc-env=WARPSIM_BUILD={:016x}", hasher.finish());

    let mut examples = String::new();
    for file in files_under("scenarios")? {
        let name = file.strip_prefix("scenarios").map_err(io::Error::other)?;
        // Not an absolute path: this output outlives a move of the checkout.
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?})"#);
        writeln!(examples, "({name:?}, include_bytes!({path})),").map_err(io::Error::other)?;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("examples.rs"), format!("&[{examples}]"))?;

    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        shim::compile(&out)?;
    }
    Ok(())
}

/// In sorted order, without hidden files or the results of a run.
fn files_under(folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
    let folder = folder.as_ref();
    let mut files = Vec::new();
    if !folder.is_dir() {
        return Ok(files);
    }
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") || path == Path::new("scenarios/results") {
            continue;
        }
        files.extend(if path.is_dir() { files_under(path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
