//! From a step's `file` to a compiled kernel. Each variant is made and parsed once.

mod nvcc;
mod template;
mod variant;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::nvcc::Request;
pub use self::nvcc::program_build;
use self::template::Template;
pub use self::variant::{Variant, is_cuda};
use super::cache::Cache;
use super::digest::Digest;
use super::format::LaunchStep;
use super::inputs::has_extension;
use super::point::Point;
use crate::config::GpuConfig;
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::Value;
use crate::gpu::{Kernel, Simulator};
use crate::program::Usage;

type Made<T> = Result<T, Diagnostic>;

/// What a step says of its kernel.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Choice {
    pub name: Option<String>,
    pub registers: Option<u32>,
    pub usage: Option<Usage>,
}

#[derive(Default)]
pub struct Kernels {
    templates: Cache<PathBuf, Made<Arc<Template>>>,
    /// By file, and by the values that went into the template.
    read: Cache<(PathBuf, String), Made<Arc<Variant>>>,
    linked: Cache<Vec<Digest>, Made<Arc<Variant>>>,
    built: Cache<Request, Made<Arc<Variant>>>,
    compiled: Cache<(Digest, Choice, GpuConfig), Made<Kernel>>,
}

impl Kernels {
    /// The PTX of each of `steps` at `point`; or the first step that has none. Steps with the same
    /// code get the same variant, so that they share its variables.
    pub fn variants<'s>(
        &self,
        point: &Point<'_>,
        steps: &[&'s LaunchStep],
        config: &GpuConfig,
    ) -> Result<Vec<Arc<Variant>>, (&'s LaunchStep, Diagnostic)> {
        let blame = |step: &'s LaunchStep| move |error| (step, step.files[0].place.locate(error));
        let mut plain = Vec::new();
        let mut instances: HashMap<Digest, BTreeSet<String>> = HashMap::new();
        // A captured program has many steps, and may have more files than the caches keep.
        let mut known = HashMap::new();
        for &step in steps {
            let has_options = !step.defines.is_empty() || !step.flags.is_empty();
            let files: Vec<&str> = step.files.iter().map(|file| file.text.as_str()).collect();
            let (variant, request) =
                match known.entry((files, has_options.then_some(step.index))) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(self.as_written(point, step, config).map_err(blame(step))?)
                    }
                }
                .clone();
            let kernel = step.kernel.as_ref().and_then(|name| point.expand(name).ok());
            if let Some(name) =
                kernel.filter(|own| request.is_some() && variant.lacks_instance(own))
            {
                instances.entry(variant.digest).or_default().insert(name);
            }
            plain.push((step, variant, request));
        }
        let mut shared: HashMap<Digest, Arc<Variant>> = HashMap::new();
        let complete = plain.into_iter().map(|(step, mut variant, request)| {
            if let Some((request, names)) = request.zip(instances.get(&variant.digest)) {
                let request = Request { instances: names.clone(), ..request };
                variant = self.built(request, point).map_err(blame(step))?;
            }
            Ok(Arc::clone(shared.entry(variant.digest).or_insert(variant)))
        });
        complete.collect()
    }

    /// Also returns what nvcc was asked for, if the files are CUDA source.
    fn as_written(
        &self,
        point: &Point<'_>,
        step: &LaunchStep,
        config: &GpuConfig,
    ) -> Made<(Arc<Variant>, Option<Request>)> {
        let files: Vec<_> = step.files.iter().map(|file| point.path(file)).collect::<Made<_>>()?;
        if variant::are_cuda(&files)? {
            let request = Request {
                files,
                folder: step.files[0].place.folder.to_path_buf(),
                options: nvcc_options(point, step)?,
                compute_capability: config.compute_capability,
                instances: BTreeSet::new(),
            };
            return Ok((self.built(request.clone(), point)?, Some(request)));
        }
        let for_nvcc = step.defines.iter().map(|(_, value)| &value.place);
        if let Some(place) = for_nvcc.chain(step.flags.iter().map(|flag| &flag.place)).next() {
            let error = place.error("`defines` and `flags` are for a .cu file");
            return Err(error.help("to vary PTX, make it a .ptx.j2 template"));
        }
        let parts: Vec<_> = files.iter().map(|file| self.ptx(file, point)).collect::<Made<_>>()?;
        let key = parts.iter().map(|part| part.digest).collect();
        Ok((self.linked.get(key, || Variant::linked(&parts))?, None))
    }

    fn built(&self, request: Request, point: &Point<'_>) -> Made<Arc<Variant>> {
        self.built.get(request.clone(), || Variant::of_cuda(&request, &point.scenario.inputs))
    }

    fn ptx(&self, path: &Path, point: &Point<'_>) -> Made<Arc<Variant>> {
        let inputs = &point.scenario.inputs;
        if !has_extension(path, "j2") {
            return self.read.get((path.to_owned(), String::new()), || {
                Ok(Variant::of_ptx(inputs.text(path, || Source::read(path))?, Vec::new()))
            });
        }
        let read = || inputs.text(path, || Template::read(path).map(Arc::new));
        let template = self.templates.get(path.to_owned(), read)?;
        let values = template.values(point)?;
        self.read.get((path.to_owned(), format!("{values:?}")), || {
            Ok(Variant::of_ptx(template.render(&values, point)?, template.names.clone()))
        })
    }

    /// The kernel of `step`, out of `variant`, for the GPU `config`.
    pub fn compile(
        &self,
        simulator: &Simulator,
        variant: &Variant,
        Choice { name, registers, usage }: Choice,
        config: &GpuConfig,
    ) -> Made<Kernel> {
        let module = variant.module()?;
        let entry = variant.entry(&module, name.as_deref())?;
        let usage = usage.or(variant.usage.get(&entry.name).copied());
        let choice = Choice { name: Some(entry.name.clone()), registers, usage };
        let key = (variant.digest, choice, config.clone());
        let compile =
            || simulator.compile_as_reported(&module, &entry.name, config, registers, usage);
        let kernel = self.compiled.get(key, compile)?;
        // The steps of a point share a file's variables only if they share the very same module.
        if Arc::ptr_eq(kernel.module(), &module) { Ok(kernel) } else { compile() }
    }
}

fn nvcc_options(point: &Point<'_>, step: &LaunchStep) -> Made<Vec<String>> {
    let defines = step.defines.iter().map(|(name, formula)| {
        let value = match formula.expr.evaluate(point)? {
            Value::Real(real) if point.is_written_real(formula) => format!("{real:?}"),
            value => value.to_string(),
        };
        nvcc::define(name, &value).map_err(|error| formula.place.locate(error))
    });
    defines.chain(step.flags.iter().map(|flag| point.expand(flag))).collect()
}
