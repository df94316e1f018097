//! The files of a capture. They wait in a hidden folder until the end, so an earlier capture stays
//! whole while the program runs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::text::quoted;
use crate::data::{Element, Npy};
use crate::diagnostic::{Diagnostic, unwritable};
use crate::report::replace_file;

/// The first line of the scenario.
const MARK: &str =
    "# Written by `warpsim exec --capture`, which replaces it while this line is the first.";
/// The list of the files that a capture wrote, a line for each.
const MANIFEST: &str = ".captured";

pub struct Folder {
    scenario: PathBuf,
    /// The folder beside the scenario, and its name.
    home: PathBuf,
    home_name: String,
    waiting: TempDir,
    files: Vec<String>,
    /// How many of `files` the finished launches need.
    kept: usize,
    /// The path of each array, by its digest.
    arrays: HashMap<[u8; 32], String>,
}

impl Folder {
    pub fn create(folder: &Path, name: &str) -> Result<Self, Diagnostic> {
        if name.is_empty() || name.contains(['/', '\0']) {
            return Err(
                Diagnostic::new(format!("`{name}` cannot name a capture")).help("use a file name")
            );
        }
        let waiting = fs::create_dir_all(folder)
            .and_then(|()| TempDir::with_prefix_in(".capturing-", folder))
            .map_err(|error| unwritable(folder, &error).help("capture into another folder"))?;
        let home_name = format!("{}.capture", escaped(name));
        let folder = Self {
            scenario: folder.join(format!("{name}.toml")),
            home: folder.join(&home_name),
            home_name,
            waiting,
            files: Vec::new(),
            kept: 0,
            arrays: HashMap::new(),
        };
        folder.check_ownership().map(|()| folder)
    }

    /// Gives the file's path as the scenario writes it, in quotes.
    pub fn add(
        &mut self,
        name: String,
        write: impl FnOnce(File) -> io::Result<()>,
    ) -> Result<String, Diagnostic> {
        File::create(self.waiting.path().join(&name))
            .and_then(write)
            .map_err(|error| unwritable(&self.home.join(&name), &error))?;
        let path = quoted(&format!("{}/{name}", self.home_name));
        self.files.push(name);
        Ok(path)
    }

    /// As [`Self::add`]. Equal bytes get the same file.
    pub fn add_array(&mut self, bytes: &[u8]) -> Result<String, Diagnostic> {
        let digest = Sha256::digest(bytes).into();
        if let Some(path) = self.arrays.get(&digest) {
            return Ok(path.clone());
        }
        let name = format!("{}.npy", self.arrays.len());
        let path = self.add(name, |file| Npy::write(file, bytes, Element::U8))?;
        self.arrays.insert(digest, path.clone());
        Ok(path)
    }

    /// Makes the files so far part of the capture.
    pub fn keep_files(&mut self) {
        self.kept = self.files.len();
    }

    /// Replaces any earlier capture of this name, and gives the path of `scenario`.
    pub fn publish(self, scenario: &str) -> Result<PathBuf, Diagnostic> {
        self.check_ownership()?;
        let manifest = fs::read_to_string(self.home.join(MANIFEST)).unwrap_or_default();
        let earlier: HashSet<&OsStr> = manifest.lines().map(OsStr::new).collect();
        let others =
            self.files[..self.kept].iter().filter(|name| !earlier.contains(OsStr::new(name)));
        if let Some(path) = others.map(|name| self.home.join(name)).find(|path| path.exists()) {
            return Err(not_captured(&path));
        }
        self.replace_files(&earlier).map_err(|error| unwritable(&self.home, &error))?;
        replace_file(&self.scenario, |out| write!(out, "{MARK}\n{scenario}"))
            .map_err(|error| unwritable(&self.scenario, &error))?;
        Ok(self.scenario)
    }

    fn replace_files(&self, earlier: &HashSet<&OsStr>) -> io::Result<()> {
        fs::create_dir_all(&self.home)?;
        for entry in fs::read_dir(&self.home)? {
            let entry = entry?;
            if earlier.contains(&*entry.file_name()) {
                fs::remove_file(entry.path())?;
            }
        }
        let files = &self.files[..self.kept];
        fs::write(self.home.join(MANIFEST), files.join("\n") + "\n")?;
        files
            .iter()
            .try_for_each(|name| fs::rename(self.waiting.path().join(name), self.home.join(name)))
    }

    fn check_ownership(&self) -> Result<(), Diagnostic> {
        let mut start = [0; MARK.len()];
        let read = File::open(&self.scenario).and_then(|mut file| file.read_exact(&mut start));
        if self.scenario.exists() && (read.is_err() || start != MARK.as_bytes()) {
            return Err(not_captured(&self.scenario));
        }
        let is_empty = fs::read_dir(&self.home).is_ok_and(|mut entries| entries.next().is_none());
        if self.home.exists() && !is_empty && !self.home.join(MANIFEST).exists() {
            return Err(not_captured(&self.home));
        }
        Ok(())
    }
}

fn not_captured(path: &Path) -> Diagnostic {
    Diagnostic::new(format!("`{}` is in the way, and no capture wrote it", path.display()))
        .help("move it, or capture into another folder")
}

/// In a scenario's paths, braces hold a name and a backslash may part folders.
fn escaped(name: &str) -> String {
    let escape = |name: String, sign| name.replace(sign, &format!("%{:02X}", sign as u8));
    ['%', '{', '}', '\\'].into_iter().fold(name.to_owned(), escape)
}
