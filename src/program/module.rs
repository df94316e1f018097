//! A PTX file: its kernels and variables.

use std::sync::Arc;

use super::decode::{self, Code};
use super::names::Names;
use super::{Provenance, Routine};
use crate::arith::Type;
use crate::diagnostic::{Diagnostic, Source};
use crate::ptx;

/// A parsed PTX file. An instruction that is not supported spoils only the kernels that use it.
#[derive(Debug)]
pub struct Module {
    pub(crate) source: Arc<Source>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) variables: Vec<Variable>,
    /// The `.file` directives: number and path.
    pub(crate) files: Vec<(u32, String)>,
    code: Code,
    entry_names: Names,
    variable_names: Names,
}

/// What a launch must know of a kernel.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: String,
    pub line: u32,
    pub parameters: Vec<Parameter>,
    /// Static shared memory, padded to where the dynamic part starts.
    pub shared_bytes: u32,
    /// The name, offset and size of each static shared variable.
    pub shared_variables: Vec<(String, u32, u32)>,
    /// Whether it uses an `extern __shared__` array.
    pub has_dynamic_shared: bool,
    /// `.maxntid`, multiplied out.
    pub max_threads: Option<u32>,
    /// `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// `.maxnreg`.
    pub max_registers: Option<u32>,
    /// `.minnctapersm`.
    pub min_blocks_per_sm: Option<u32>,
    /// `.reqnctapercluster`.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`.
    pub max_cluster_blocks: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// `None` for an array of bytes: a struct passed by value.
    pub ty: Option<Type>,
    pub bytes: u32,
    /// Its place in the launch's constant bank.
    pub offset: u32,
}

/// A `.global` or `.const` variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// Its address in the constant space; `None` for a global variable.
    pub const_offset: Option<u32>,
    /// Whether a host program reads and writes it as its own.
    pub is_managed: bool,
    pub bytes: u64,
    /// Its first bytes; the rest are zeros.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Part of an initial value that is the address of a global variable, known only once loaded.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// Where in the initial value.
    pub at: u64,
    pub variable: u32,
    pub addend: i64,
    /// Which bytes of the address: `0..8` for all of it.
    pub address_bytes: std::ops::Range<usize>,
}

impl Module {
    /// Reads a PTX file.
    pub fn from_file(path: impl AsRef<std::path::Path>) -> Result<Arc<Self>, Diagnostic> {
        Self::parse(Source::read(path.as_ref())?).map(Arc::new)
    }

    /// Reads PTX from memory. Messages call it `name`.
    pub fn from_text(name: &str, ptx: &str) -> Result<Arc<Self>, Diagnostic> {
        Self::parse(Source::new(name, ptx)).map(Arc::new)
    }

    pub(crate) fn parse(source: Arc<Source>) -> Result<Self, Diagnostic> {
        let file = ptx::parse(&source)?;
        let (entries, variables, code) = decode::file(&source, &file)?;
        Ok(Self {
            source: Arc::clone(&source),
            entry_names: Names::new("kernel", entries.iter().map(|entry| &*entry.name)),
            variable_names: Names::new("variable", variables.iter().map(|own| &*own.name)),
            entries,
            variables,
            files: file.files,
            code,
        })
    }

    /// The index of the kernel with this name, mangled or not.
    pub(crate) fn find_entry(&self, name: &str) -> Result<usize, Diagnostic> {
        self.entry_names.find(name, &self.source)
    }

    pub(crate) fn has_entry(&self, name: &str) -> bool {
        self.entry_names.has(name)
    }

    /// The index of the variable with this name, mangled or not.
    pub(crate) fn find_variable(&self, name: &str) -> Result<usize, Diagnostic> {
        self.variable_names.find(name, &self.source)
    }

    pub(crate) fn provenance(&self, entry: usize) -> Provenance {
        self.code.provenance(entry)
    }

    /// The kernel as written, an instruction for each of the PTX's; or every line it cannot run.
    pub(crate) fn decode(&self, entry: usize) -> Result<Routine, Diagnostic> {
        let placed = (0..).zip(&self.variables).filter_map(|(index, variable)| {
            let start = u64::from(variable.const_offset?);
            Some((start..start + variable.bytes, index))
        });
        Ok(Routine { constants: placed.collect(), ..self.code.routine(entry)? })
    }
}
