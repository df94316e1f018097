//! From a step's `file` to a compiled kernel. Each variant is made and parsed once.

mod nvcc;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use self::template::Template;
use super::cache::Cache;
use super::digest::Digest;
use super::format::LaunchStep;
use super::point::Point;
use crate::config::GpuConfig;
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::Value;
use crate::gpu::{Kernel, Simulator};
use crate::program::{Module, Usage, plain_name};

type Made<T> = Result<T, Diagnostic>;

#[derive(Default)]
pub struct Kernels {
    templates: Cache<PathBuf, Made<Arc<Template>>>,
    /// By file, and by the values that went into the template or to nvcc.
    variants: Cache<(PathBuf, String), Made<Arc<Variant>>>,
    compiled: Cache<(Digest, String, Option<u32>, GpuConfig), Made<Kernel>>,
}

/// The PTX that a file gives at some points.
pub struct Variant {
    source: Arc<Source>,
    /// What ptxas gave each kernel of a `.cu` file.
    pub usage: BTreeMap<String, Usage>,
    /// Of the name, the text and the usage.
    pub digest: Digest,
    /// The names that its template reads.
    pub names: Vec<String>,
    module: OnceLock<Made<Arc<Module>>>,
}

impl Variant {
    fn new(source: Arc<Source>, usage: BTreeMap<String, Usage>, names: Vec<String>) -> Arc<Self> {
        let text = Digest::of(source.text());
        let digest = Digest::of(format!("{} {text} {usage:?}", source.file_name()));
        Arc::new(Self { source, usage, digest, names, module: OnceLock::new() })
    }

    /// A `.cu` file as nvcc compiles it with no options, or else a PTX file.
    pub fn read(path: &Path) -> Made<Arc<Self>> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu")) {
            return Self::of_cuda(path, path.parent().unwrap_or(path), &[]);
        }
        Ok(Self::new(Source::read(path)?, BTreeMap::new(), Vec::new()))
    }

    fn of_cuda(path: &Path, folder: &Path, options: &[String]) -> Made<Arc<Self>> {
        let built = nvcc::compile(path, folder, options)?;
        let source = Source::new(format!("{}.ptx", path.display()), &built.ptx);
        Ok(Self::new(source, built.usage, Vec::new()))
    }

    pub fn module(&self) -> Made<Arc<Module>> {
        self.module.get_or_init(|| Module::parse(Arc::clone(&self.source)).map(Arc::new)).clone()
    }
}

impl Kernels {
    /// The PTX of `step` at `point`.
    pub fn variant(&self, point: &Point<'_>, step: &LaunchStep) -> Made<Arc<Variant>> {
        let path = point.path(&step.file)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let for_nvcc = step.defines.iter().map(|(_, value)| &value.place);
        if let Some(place) = for_nvcc.chain(step.flags.iter().map(|flag| &flag.place)).next()
            && extension != "cu"
        {
            let error = place.error("`defines` and `flags` are for a .cu file");
            return Err(error.help("to vary PTX, make it a .ptx.j2 template"));
        }
        let variant = match extension.to_str() {
            Some("cu") => self.compiled_by_nvcc(&path, point, step),
            Some("j2") => self.rendered(&path, point),
            _ => self.variants.get((path.clone(), String::new()), || Variant::read(&path)),
        };
        let noted =
            variant.and_then(|variant| point.scenario.inputs.digest(&path).map(|_| variant));
        noted.map_err(|error| step.file.place.locate(error))
    }

    fn rendered(&self, path: &Path, point: &Point<'_>) -> Made<Arc<Variant>> {
        let template =
            self.templates.get(path.to_owned(), || Template::read(path).map(Arc::new))?;
        let values = template.values(point)?;
        self.variants.get((path.to_owned(), format!("{values:?}")), || {
            let source = template.render(&values, point)?;
            Ok(Variant::new(source, BTreeMap::new(), template.names.clone()))
        })
    }

    fn compiled_by_nvcc(
        &self,
        path: &Path,
        point: &Point<'_>,
        step: &LaunchStep,
    ) -> Made<Arc<Variant>> {
        let mut options = Vec::new();
        for (name, formula) in &step.defines {
            options.push(match formula.expr.evaluate(point)? {
                Value::Real(real) if point.is_written_real(formula) => format!("-D{name}={real:?}"),
                // nvcc would take a bare comma to start another macro.
                value => format!("-D{name}={}", value.to_string().replace(',', "\\,")),
            });
        }
        for flag in &step.flags {
            options.push(point.expand(flag)?);
        }
        self.variants.get((path.to_owned(), format!("{options:?}")), || {
            Variant::of_cuda(path, &step.file.place.folder, &options)
        })
    }

    /// The kernel of `step`, out of `variant`, for the GPU `config`.
    pub fn compile(
        &self,
        simulator: &Simulator,
        variant: &Variant,
        (name, registers): (Option<&str>, Option<u32>),
        config: &GpuConfig,
    ) -> Made<Kernel> {
        let module = variant.module()?;
        let entry = match (name, &module.entries[..]) {
            (Some(name), entries) => &entries[module.find_entry(name)?],
            (None, [only]) => only,
            (None, entries) => {
                let (file, count) = (variant.source.file_name(), entries.len());
                return Err(Diagnostic::new(format!("{file} has {count} kernels; set `kernel`"))
                    .suggest("", entries.iter().map(|entry| plain_name(&entry.name))));
            }
        };
        let usage = variant.usage.get(&entry.name).copied();
        let key = (variant.digest, entry.name.clone(), registers, config.clone());
        let compile =
            || simulator.compile_as_reported(&module, &entry.name, config, registers, usage);
        let kernel = self.compiled.get(key, compile)?;
        // The steps of a point share a file's variables only if they share the very same module.
        if Arc::ptr_eq(kernel.module(), &module) { Ok(kernel) } else { compile() }
    }
}
