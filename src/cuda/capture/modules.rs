//! The modules of a program, and the PTX files of those that it launches.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::text::{Keys, Names, quoted};
use crate::diagnostic::{Diagnostic, MAX_TEXT_BYTES};
use crate::gpu::Kernel;
use crate::program::{Module, plain_name};

/// One loading of a module. Each has variables of its own, and so a file of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ModuleId(usize);

#[derive(Clone, Copy)]
pub struct VariableId {
    pub module: ModuleId,
    /// Among the module's variables.
    pub index: usize,
}

struct Loaded {
    module: Arc<Module>,
    /// In quotes.
    file: Option<String>,
    /// What the scenario calls each kernel, by its mangled name.
    kernels: HashMap<String, String>,
    has_run: bool,
}

#[derive(Default)]
pub struct Modules {
    loaded: Vec<Loaded>,
    /// The last loading of each module, by its place in memory.
    latest: HashMap<usize, ModuleId>,
    /// The files of those with no variables, by the digest of their text.
    stateless: HashMap<[u8; 32], String>,
    stems: Names,
}

impl Modules {
    pub fn load(&mut self, module: &Arc<Module>) -> ModuleId {
        let id = ModuleId(self.loaded.len());
        let module = Arc::clone(module);
        self.latest.insert(Arc::as_ptr(&module).addr(), id);
        self.loaded.push(Loaded { module, file: None, kernels: HashMap::new(), has_run: false });
        id
    }

    /// The keys that name `kernel` in a step.
    pub fn name(
        &mut self,
        kernel: &Kernel,
        folder: &mut Folder,
    ) -> Result<(ModuleId, Keys), Diagnostic> {
        let module = kernel.module();
        let mangled = &kernel.entry().name;
        let known = self.latest.get(&Arc::as_ptr(module).addr()).copied();
        let id = known.unwrap_or_else(|| self.load(module));
        let file = self.loaded[id.0].file.clone().map_or_else(|| self.write(module, folder), Ok)?;
        let loaded = &mut self.loaded[id.0];
        loaded.file = Some(file.clone());
        let name =
            loaded.kernels.entry(mangled.clone()).or_insert_with(|| shortest_name(module, mangled));
        Ok((id, vec![("file", file), ("kernel", quoted(name))]))
    }

    pub fn note_run(&mut self, id: ModuleId) {
        self.loaded[id.0].has_run = true;
    }

    pub fn has_run(&self, id: ModuleId) -> bool {
        self.loaded[id.0].has_run
    }

    pub fn variable_name(&self, variable: VariableId) -> &str {
        &self.loaded[variable.module.0].module.variables[variable.index].name
    }

    /// The keys that make a buffer this variable. If its module has not run, it is plain memory.
    pub fn symbol(&self, variable: VariableId) -> Keys {
        let loaded = &self.loaded[variable.module.0];
        let Some(file) = loaded.file.clone().filter(|_| loaded.has_run) else { return Keys::new() };
        vec![("symbol", quoted(self.variable_name(variable))), ("symbol_file", file)]
    }

    fn write(&mut self, module: &Module, folder: &mut Folder) -> Result<String, Diagnostic> {
        check(module)?;
        let source = &module.source;
        let digest = Sha256::digest(module.source.text()).into();
        if let Some(file) = self.stateless.get(&digest) {
            return Ok(file.clone());
        }
        let stem = Path::new(source.file_name()).file_stem().unwrap_or("module".as_ref());
        let name = format!("{}.ptx", self.stems.like(&stem.to_string_lossy()));
        let file = folder.add(name, |mut file| file.write_all(source.text().as_bytes()))?;
        self.stateless.extend(module.variables.is_empty().then(|| (digest, file.clone())));
        Ok(file)
    }
}

/// Refuses a module that no scenario could replay.
fn check(module: &Module) -> Result<(), Diagnostic> {
    let file = module.source.file_name();
    if module.source.text().len() as u64 > MAX_TEXT_BYTES {
        let message = format!(
            "`{file}` has more than the {} MiB of PTX that a scenario reads",
            MAX_TEXT_BYTES >> 20
        );
        return Err(Diagnostic::new(message).help("split its source file"));
    }
    let mut names = module.variables.iter().map(|variable| &variable.name).enumerate();
    match names.find(|(index, name)| module.find_variable(name).ok() != Some(*index)) {
        Some((_, name)) => {
            Err(Diagnostic::new(format!("`{file}` has two variables named `{name}`"))
                .help("rename one, so that a scenario can tell them apart"))
        }
        None => Ok(()),
    }
}

/// The name as C++ writes it, unless that is another kernel's too or has braces, as a lambda's does.
fn shortest_name(module: &Module, mangled: &str) -> String {
    let plain = plain_name(mangled);
    let is_clear = !plain.contains('{')
        && module.has_entry(&plain)
        && module.find_entry(&plain).ok() == module.find_entry(mangled).ok();
    if is_clear { plain } else { mangled.to_owned() }
}
