//! The PTX that a step's files give at some points.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Made;
use super::nvcc::{self, Request};
use crate::diagnostic::{Diagnostic, Source};
use crate::program::{Entry, Module, Usage, plain_name};
use crate::ptx;
use crate::scenario::digest::Digest;
use crate::scenario::inputs::{Inputs, has_extension};

pub struct Variant {
    source: Arc<Source>,
    /// What ptxas gave each kernel of a `.cu` file.
    pub usage: BTreeMap<String, Usage>,
    /// The mangled names of the templates' instances that were made for it.
    instances: BTreeMap<String, String>,
    pub warning: Option<String>,
    /// Of all of the above.
    pub digest: Digest,
    /// The names that its template reads.
    pub names: Vec<String>,
    module: OnceLock<Made<Arc<Module>>>,
}

pub fn is_cuda(path: &Path) -> bool {
    has_extension(path, "cu")
}

impl Variant {
    pub(super) fn of_ptx(source: Arc<Source>, names: Vec<String>) -> Arc<Self> {
        Self::new(source, nvcc::Built::default(), names)
    }

    pub(super) fn of_cuda(request: &Request, inputs: &Inputs) -> Made<Arc<Self>> {
        let built = nvcc::compile(request, inputs)?;
        let source = Source::new(format!("{}.ptx", request.files[0].display()), &built.ptx);
        Ok(Self::new(source, built, Vec::new()))
    }

    pub(super) fn linked(parts: &[Arc<Self>]) -> Made<Arc<Self>> {
        if let [only] = parts {
            return Ok(Arc::clone(only));
        }
        let sources: Vec<_> = parts.iter().map(|part| Arc::clone(&part.source)).collect();
        let source = Source::new(format!("{} (linked)", sources[0].name()), &ptx::link(&sources)?);
        Ok(Self::of_ptx(source, parts.iter().flat_map(|part| part.names.clone()).collect()))
    }

    fn new(source: Arc<Source>, built: nvcc::Built, names: Vec<String>) -> Arc<Self> {
        let nvcc::Built { usage, instances, warning, .. } = built;
        let name = source.file_name();
        let text = Digest::of(source.text());
        let digest = Digest::of(format!("{name} {text} {usage:?} {instances:?} {warning:?}"));
        let module = OnceLock::new();
        Arc::new(Self { source, usage, instances, warning, digest, names, module })
    }

    /// Files that no scenario names. The paths in `options` are from the working directory.
    pub fn read(
        files: &[PathBuf],
        options: &[String],
        compute_capability: f64,
        kernel: Option<&str>,
    ) -> Made<Arc<Self>> {
        if !are_cuda(files)? {
            if !options.is_empty() {
                return Err(Diagnostic::new("nvcc's options are for a .cu file"));
            }
            let parts = files.iter().map(|file| Ok(Self::of_ptx(Source::read(file)?, Vec::new())));
            return Self::linked(&parts.collect::<Made<Vec<_>>>()?);
        }
        let mut request = Request {
            files: files.to_vec(),
            folder: PathBuf::new(),
            options: options.to_vec(),
            compute_capability,
            instances: BTreeSet::new(),
        };
        let inputs = Inputs::default();
        let plain = Self::of_cuda(&request, &inputs)?;
        request.instances.extend(kernel.filter(|name| plain.lacks_instance(name)).map(Into::into));
        if request.instances.is_empty() { Ok(plain) } else { Self::of_cuda(&request, &inputs) }
    }

    pub fn module(&self) -> Made<Arc<Module>> {
        self.module.get_or_init(|| Module::parse(Arc::clone(&self.source)).map(Arc::new)).clone()
    }

    /// Whether `kernel` has template arguments, and is not among the kernels.
    pub(super) fn lacks_instance(&self, kernel: &str) -> bool {
        kernel.contains('<') && self.module().is_ok_and(|own| !own.has_entry(kernel))
    }

    /// The kernel called `name`, or else the only one.
    pub fn entry<'m>(&self, module: &'m Module, name: Option<&str>) -> Made<&'m Entry> {
        match (name, &module.entries[..]) {
            (Some(name), entries) => {
                let name = self.instances.get(name).map_or(name, String::as_str);
                Ok(&entries[module.find_entry(name)?])
            }
            (None, [only]) => Ok(only),
            (None, entries) => {
                let file = self.source.file_name();
                let count = entries.len();
                Err(Diagnostic::new(format!("{file} has {count} kernels; set `kernel`"))
                    .help("name an instance of a template with its arguments: fill<float, 4>")
                    .suggest("", entries.iter().map(|entry| plain_name(&entry.name))))
            }
        }
    }
}

/// Whether `files` are all CUDA source; the alternative is that none is.
pub(super) fn are_cuda(files: &[PathBuf]) -> Made<bool> {
    match files.iter().filter(|file| is_cuda(file)).count() {
        0 => Ok(false),
        count if count == files.len() => Ok(true),
        _ => Err(Diagnostic::new("files that are linked must all be .cu files, or all be PTX")
            .help("turn the .cu files into PTX with `nvcc -ptx -rdc=true`")),
    }
}
