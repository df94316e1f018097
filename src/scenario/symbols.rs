//! Which buffers are the variables of each module.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::format::Workload;
use super::shapes::Shape;
use crate::diagnostic::Diagnostic;
use crate::program::Module;

/// Two files with the same text are two modules, so a module is known by its place in memory.
pub fn identity(module: &Arc<Module>) -> usize {
    Arc::as_ptr(module).addr()
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub buffer: usize,
    pub variable: usize,
}

/// By [`identity`].
pub struct Symbols(HashMap<usize, Vec<Symbol>>);

impl Symbols {
    pub fn new(workload: &Workload, shapes: &[Shape]) -> Result<Self, Diagnostic> {
        let (mut symbols, mut owners) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let needs_its_own =
            |at: usize| shapes[at].mapping.is_some() || workload.buffers[at].is_transient;
        for (buffer, shape) in shapes.iter().enumerate() {
            for (module, variable) in &shape.variables {
                let other = owners.insert((identity(module), variable), buffer);
                if let Some(other) =
                    other.filter(|&other| needs_its_own(other) || needs_its_own(buffer))
                {
                    let [first, second] = [other, buffer].map(|at| &workload.buffers[at].name);
                    let message =
                        format!("`{}` and `{}` are the same variable", first.text, second.text);
                    return Err(second.place.error(message).help(
                        "one that has an `address` or is allocated or freed takes one buffer; `symbol_file` tells files apart",
                    ));
                }
                symbols
                    .entry(identity(module))
                    .or_default()
                    .push(Symbol { buffer, variable: *variable });
            }
        }
        Ok(Self(symbols))
    }

    pub fn of(&self, module: &Arc<Module>) -> &[Symbol] {
        self.0.get(&identity(module)).map_or(&[], Vec::as_slice)
    }

    /// Refuses to make only some of a module's variables, as they may hold each other's addresses.
    pub fn check_together(
        &self,
        workload: &Workload,
        shapes: &[Shape],
        made: &[usize],
    ) -> Result<(), Diagnostic> {
        let (all, mut seen): (HashSet<_>, _) = (made.iter().collect(), HashSet::new());
        for &buffer in made {
            let modules = shapes[buffer].variables.iter().map(|(module, _)| module);
            let mut siblings =
                modules.filter(|own| seen.insert(identity(own))).flat_map(|own| self.of(own));
            if let Some(left) = siblings.find(|sibling| !all.contains(&sibling.buffer)) {
                let [made, left] = [buffer, left.buffer].map(|at| &workload.buffers[at].name.text);
                let message =
                    format!("`{made}` is allocated without `{left}`, a variable of the same file");
                return Err(Diagnostic::new(message).help("name both in one `allocate`"));
            }
        }
        Ok(())
    }
}
