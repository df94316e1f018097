//! The GPUs, data and sources that a scenario reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::cache::Cache;
use super::digest::Digest;
use super::format::Place;
use super::versions::{Stamp, Versions};
use crate::config::GpuConfig;
use crate::data::Npy;
use crate::diagnostic::Diagnostic;
use crate::engine::locked;
use crate::gpu::Simulator;

/// The value of every key of some GPUs, by the name that the scenario gives each.
pub type GpuKeys = BTreeMap<String, BTreeMap<String, String>>;

type Loaded = Result<Arc<GpuConfig>, Diagnostic>;

/// In any letter case.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(wanted))
}

#[derive(Default)]
pub struct Inputs {
    /// Scenarios, GPU files, kernels and the user's headers.
    pub texts: Versions,
    /// `.npy` files.
    pub data: Versions,
    /// The headers of the toolkit and the system, which are too many to list with the results.
    pub system_headers: Versions,
    gpus: Mutex<BTreeMap<(String, Arc<Path>), Loaded>>,
    arrays: Cache<(PathBuf, Stamp), Result<Npy, Diagnostic>>,
    /// The keys that another build's presets had, if the results are that build's.
    earlier_keys: GpuKeys,
}

impl Inputs {
    pub fn with_keys(earlier_keys: GpuKeys) -> Self {
        Self { earlier_keys, ..Self::default() }
    }

    /// The preset or GPU file that is named at `place`.
    pub fn gpu(&self, simulator: &Simulator, name: &str, place: &Place) -> Loaded {
        let load = || {
            if place.path(name).is_file() {
                self.texts.digest(&place.path(name))?;
            }
            let mut config = simulator.load_gpu(name, &place.folder)?;
            for (key, value) in self.earlier_keys.get(name).into_iter().flatten() {
                // The key of a plugin that this program lacks is in no expression.
                if config.get(key).is_some_and(|own| own.to_string() != *value) {
                    let _ = config.set(key, value.as_str());
                }
            }
            config.settle();
            Ok(Arc::new(config))
        };
        let key = (name.to_owned(), Arc::clone(&place.folder));
        let config = locked(&self.gpus).entry(key).or_insert_with(load).clone();
        config.map_err(|error| place.locate(error))
    }

    pub fn gpu_keys(&self) -> GpuKeys {
        let keys = |config: &GpuConfig| {
            config.settings().map(|(key, value)| (key.name.into(), value.to_string())).collect()
        };
        let gpus = locked(&self.gpus);
        let loaded = gpus.iter().filter_map(|((name, _), gpu)| Some((name, gpu.as_ref().ok()?)));
        loaded.map(|(name, config)| (name.clone(), keys(config))).collect()
    }

    /// What `read` makes of the text file at `path`, in the version that the run is held to.
    pub fn text<T>(
        &self,
        path: &Path,
        read: impl FnOnce() -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        self.texts.digest(path)?;
        self.texts.read(path, read)
    }

    pub fn array(&self, path: &Path) -> Result<Npy, Diagnostic> {
        let open = || self.arrays.get((path.into(), Stamp::of(path)?), || Npy::open(path));
        self.data.read(path, open)
    }

    /// The files that the results depend on, as far as the points so far have read them.
    pub fn digests(&self) -> impl Iterator<Item = (PathBuf, Digest)> {
        self.texts.digests().into_iter().chain(self.data.digests())
    }
}
