//! From the generic tree to typed instructions, with a file for each family.
//!
//! Every modifier is honoured, known to be only a hint, or refused, and every operand is checked,
//! so that later stages can trust what they get. An error belongs to the function that has it.

mod address;
mod atomic;
mod bits;
mod blocks;
mod body;
mod bulk;
mod call;
mod cluster;
mod compare;
mod control;
mod convert;
mod decoder;
mod float;
mod frame;
mod header;
mod hints;
mod integer;
mod lines;
mod matrix;
mod mbarrier;
mod memory;
mod moves;
mod opcodes;
mod operands;
mod routine;
mod scope;
mod special;
mod stack;
mod symbols;
mod sync;
#[cfg(test)]
mod tests;
mod texture;
mod types;
mod video;

use std::sync::Arc;

pub use routine::Code;

use super::{Entry, Variable};
use crate::diagnostic::{Diagnostic, Source};
use crate::ptx;
use symbols::Symbols;

type Decoded<T> = Result<T, Diagnostic>;

/// The most kernels and functions in a file.
const MAX_FUNCTIONS: usize = 16_384;

pub fn file(source: &Arc<Source>, file: &ptx::File) -> Decoded<(Vec<Entry>, Vec<Variable>, Code)> {
    if let Some(extra) = file.functions.get(MAX_FUNCTIONS) {
        return Err(Diagnostic::new(format!("more than the limit of {MAX_FUNCTIONS} functions"))
            .at(source, extra.span.clone())
            .help("split the file"));
    }
    let mut symbols = Symbols::new(source, file)?;
    let mut entries = Vec::new();
    let mut code = Code { debug: file.debug, ..Code::default() };
    for index in 0..symbols.functions.len() {
        let (definition, entry) = body::define(&mut symbols, index, file.keep_rolled);
        code.definitions.push(definition);
        if let Some(entry) = entry {
            code.kernels.push(index);
            entries.push(entry);
        }
    }
    code.shared = symbols.shared;
    code.address_taken = symbols.address_taken;
    for (index, entry) in entries.iter_mut().enumerate() {
        code.describe_shared_memory(index, entry);
    }
    Ok((entries, symbols.variables, code))
}

fn refuse<T>(message: impl Into<String>, remedy: impl Into<String>) -> Decoded<T> {
    Err(Diagnostic::new(message).help(remedy))
}
