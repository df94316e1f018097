//! Compiles `.cu` files with the user's nvcc, and keeps what it made between runs.

mod architecture;
mod flags;
mod invocation;
mod private_names;
mod program;
mod ptxas;
mod report;
mod shell;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::flags::Flags;
use self::invocation::Invocation;
pub use self::program::program_build;
pub use self::shell::define;
use crate::diagnostic::{Diagnostic, unreadable};
use crate::program::Usage;
use crate::scenario::digest::Digest;
use crate::scenario::inputs::Inputs;
use crate::scenario::versions::{self, Stamp};

/// What nvcc and the host's preprocessor read of the environment, besides the flags in it.
const VARIABLES: [&str; 9] = [
    "NVCC_CCBIN",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "INCLUDE",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Several are compiled apart and linked.
    pub files: Vec<PathBuf>,
    /// What the paths in `options` are relative to.
    pub folder: PathBuf,
    pub options: Vec<String>,
    /// The simulated GPU's.
    pub compute_capability: f64,
    /// Instances of the first file's templates to make, as C++ names them.
    pub instances: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Built {
    pub ptx: String,
    /// By the kernel's mangled name.
    pub usage: BTreeMap<String, Usage>,
    /// The mangled name of each instance that was asked for.
    pub instances: BTreeMap<String, String>,
    /// How the code differs from what the GPU would run.
    pub warning: Option<String>,
    /// The digest of each source and header, by its path from the folder.
    sources: BTreeMap<PathBuf, String>,
}

pub fn compile(request: &Request, inputs: &Inputs) -> Result<Built, Diagnostic> {
    let flags = Flags::read(request, inputs)?;
    let folder = canonical(&request.folder.join("."))?;
    let mut files = Vec::new();
    for file in request.files.iter().chain(&flags.sources) {
        inputs.texts.digest(file)?;
        files.push(shell::source(&canonical(file)?, &folder)?);
    }
    let nvcc = find()?;
    let named = flags.others.iter().flat_map(|flag| shell::variables(flag));
    let environment: Vec<_> = VARIABLES.into_iter().chain(named).map(env::var_os).collect();
    let places = flags.places(&request.folder, &environment);
    let tools = (env!("WARPSIM_BUILD"), &nvcc, Stamp::of(&nvcc)?, environment, places);
    let Request { compute_capability, instances, .. } = request;
    let work = (&folder, &files, &flags, compute_capability, instances);
    let key = Digest::of(format!("{tools:?} {work:?}"));

    let digest = |source: &Path| {
        let versions = if source.is_absolute() { &inputs.system_headers } else { &inputs.texts };
        versions.digest(&request.folder.join(source)).map(|digest| digest.to_string())
    };
    let is_current = |built: &Built| {
        built.sources.iter().all(|(source, then)| digest(source).is_ok_and(|now| now == *then))
    };
    if let Some(built) = store::read(key).filter(is_current) {
        return Ok(built);
    }
    let invocation = Invocation::new(&nvcc, &folder, &files, &flags, request)?;
    let built = build_from_one_version(&invocation, &folder, digest)?;
    store::write(key, &built);
    Ok(built)
}

/// Each source is digested before nvcc reads it, and must not have been written when nvcc is done.
fn build_from_one_version(
    invocation: &Invocation<'_>,
    folder: &Path,
    digest: impl Fn(&Path) -> Result<String, Diagnostic>,
) -> Result<Built, Diagnostic> {
    let mut sources = invocation.sources()?;
    loop {
        let stamps = || sources.iter().map(|source| Stamp::of(&folder.join(source)));
        let before: Vec<Stamp> = stamps().collect::<Result<_, _>>()?;
        let digests = sources.iter().map(|source| Ok((source.clone(), digest(source)?)));
        let digests = digests.collect::<Result<_, Diagnostic>>()?;
        let outcome = invocation.build();
        let is_written = stamps().zip(before).map(|(after, before)| after.ok() != Some(before));
        if let Some((source, _)) = sources.iter().zip(is_written).find(|(_, written)| *written) {
            return Err(versions::changed(source));
        }
        let (built, read) = outcome?;
        if read.is_subset(&sources) {
            return Ok(Built { sources: digests, ..built });
        }
        sources.extend(read);
    }
}

fn canonical(path: &Path) -> Result<PathBuf, Diagnostic> {
    path.canonicalize().map_err(|error| unreadable(path, &error))
}

fn find() -> Result<PathBuf, Diagnostic> {
    let homes = ["CUDA_HOME", "CUDA_PATH"].iter().filter_map(env::var_os);
    let under_homes = homes.map(|home| Path::new(&home).join("bin/nvcc"));
    let found =
        std::iter::once("nvcc".into()).chain(under_homes).find_map(|at| which::which(at).ok());
    found.and_then(|program| std::path::absolute(program).ok()).ok_or_else(|| {
        Diagnostic::new("a .cu file needs nvcc, which is neither on PATH nor under CUDA_HOME").help(
            "install the CUDA toolkit, which needs no GPU (`conda install -c conda-forge \
             cuda-nvcc`), or give the output of `nvcc -ptx` from another machine",
        )
    })
}
