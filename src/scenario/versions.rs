//! Holds a run to one version of each file: the first that it saw.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::digest::Digest;
use crate::diagnostic::{Diagnostic, unreadable};
use crate::engine::locked;

/// What changes whenever a file is written, and is quick to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// Unlike `modified`, this is not kept by `cp -p` or `mv`.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
        // A pipe can be read only once, and a device has no end.
        if !metadata.is_file() {
            return Err(Diagnostic::new(format!("`{}` is not a regular file", path.display())));
        }
        let bytes = metadata.len();
        let modified = metadata.modified().ok();
        Ok(Self { bytes, modified, changed: change_time(&metadata) })
    }
}

#[cfg(unix)]
fn change_time(metadata: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn change_time(_: &Metadata) -> (i64, i64) {
    (0, 0)
}

#[derive(Clone, Copy)]
struct Version {
    stamp: Stamp,
    digest: Option<Digest>,
}

#[derive(Default)]
pub struct Versions {
    files: Mutex<BTreeMap<PathBuf, Version>>,
    /// Held to ask for a digest, so that points that start together read a large file once.
    digesting: Mutex<()>,
}

impl Versions {
    /// The version that the run is held to, if `path` still has it.
    fn check(&self, path: &Path) -> Result<Version, Diagnostic> {
        let stamp = Stamp::of(path)?;
        let first =
            *locked(&self.files).entry(path.into()).or_insert(Version { stamp, digest: None });
        if first.stamp == stamp {
            return Ok(first);
        }
        // A file that was only touched, or saved again as it was, still serves.
        if first.digest.is_none() || first.digest != Digest::of_file(path).ok() {
            return Err(changed(path));
        }
        let touched = Version { stamp, ..first };
        locked(&self.files).insert(path.into(), touched);
        Ok(touched)
    }

    /// Runs `read`, and refuses what it gives unless `path` had the run's version all the while.
    pub fn read<T>(
        &self,
        path: &Path,
        read: impl FnOnce() -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let before = self.check(path)?.stamp;
        let outcome = read();
        if Stamp::of(path)? == before { outcome } else { Err(changed(path)) }
    }

    pub fn digest(&self, path: &Path) -> Result<Digest, Diagnostic> {
        let _turn = locked(&self.digesting);
        if let Some(digest) = self.check(path)?.digest {
            return Ok(digest);
        }
        let digest = self.read(path, || Digest::of_file(path).map_err(|e| unreadable(path, &e)))?;
        locked(&self.files).entry(path.into()).and_modify(|version| version.digest = Some(digest));
        Ok(digest)
    }

    /// Every file whose digest has been asked for.
    pub fn digests(&self) -> BTreeMap<PathBuf, Digest> {
        let versions = locked(&self.files);
        versions.iter().filter_map(|(path, own)| Some((path.clone(), own.digest?))).collect()
    }

    /// Takes every file as it is from now on.
    pub fn forget(&self) {
        locked(&self.files).clear();
    }
}

pub fn changed(path: &Path) -> Diagnostic {
    Diagnostic::new(format!("`{}` has changed during the run", path.display()))
        .help("`--resume` simulates every point with it as it is now")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_serves_until_its_content_changes_before_a_read_or_during_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (path, versions) = (file.path(), Versions::default());
        let save = |text: &str| fs::write(path, text).map_err(|error| unreadable(path, &error));
        save("first").unwrap();
        assert_eq!(versions.digest(path).unwrap(), Digest::of("first"));
        file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(versions.read(path, || Ok(())).is_ok());
        assert!(versions.read(path, || save("other")).is_err());
        assert!(versions.read(path, || Ok(())).is_err() && versions.digest(path).is_err());
    }
}
