//! The files that a scenario reads, each opened once and remembered by its digest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::cache::{Cache, locked};
use super::digest::Digest;
use super::format::Place;
use crate::config::GpuConfig;
use crate::data::Npy;
use crate::diagnostic::{Diagnostic, unreadable};
use crate::gpu::Simulator;

#[derive(Default)]
pub struct Inputs {
    gpus: Cache<(String, Arc<Path>), Result<Arc<GpuConfig>, Diagnostic>>,
    arrays: Cache<PathBuf, Result<Npy, Diagnostic>>,
    digests: Mutex<BTreeMap<PathBuf, Digest>>,
}

impl Inputs {
    /// The preset or GPU file that is named at `place`.
    pub fn gpu(
        &self,
        simulator: &Simulator,
        name: &str,
        place: &Place,
    ) -> Result<Arc<GpuConfig>, Diagnostic> {
        let config = self.gpus.get((name.to_owned(), Arc::clone(&place.folder)), || {
            if place.path(name).is_file() {
                self.digest(&place.path(name))?;
            }
            simulator.load_gpu(name, &place.folder).map(Arc::new)
        });
        config.map_err(|error| place.locate(error))
    }

    pub fn array(&self, path: &Path) -> Result<Npy, Diagnostic> {
        self.arrays.get(path.to_owned(), || Npy::open(path))
    }

    pub fn digest(&self, path: &Path) -> Result<Digest, Diagnostic> {
        let mut digests = locked(&self.digests);
        if let Some(&digest) = digests.get(path) {
            return Ok(digest);
        }
        // A pipe can be read only once, and a device has no end.
        if path.exists() && !path.is_file() {
            return Err(Diagnostic::new(format!("`{}` is not a regular file", path.display())));
        }
        let digest = Digest::of_file(path).map_err(|error| unreadable(path, &error))?;
        digests.insert(path.to_owned(), digest);
        Ok(digest)
    }

    /// Every file whose digest has been asked for.
    pub fn digests(&self) -> BTreeMap<PathBuf, Digest> {
        locked(&self.digests).clone()
    }
}
