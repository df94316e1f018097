//! The buffers that a program has now, and what the scenario has yet to hear of them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::contents::{Contents, coalesced, stretches, uniform};
use super::folder::Folder;
use super::modules::{ModuleId, VariableId};
use super::script::{Definition, Draft};
use super::text::{self, Names, quoted};
use crate::diagnostic::Diagnostic;
use crate::exec::{BufferId, Device, FetchedPage, Mapping};
use crate::gpu::Gpu;

/// Writes to a buffer that no kernel has seen are joined across this many bytes, as the rows of a
/// 2D copy are. In any other, a gap may hold a result that another GPU would not give.
const UNSEEN_GAP: usize = 64 << 10;

pub struct Buffer {
    pub name: String,
    pub bytes: u64,
    id: BufferId,
    /// Its place among the program's allocations.
    number: u64,
    given_name: String,
    mapping: Mapping,
    variable: Option<VariableId>,
    /// Whether it has been there at a launch.
    is_defined: bool,
    /// Since the last launch.
    written: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Buffers {
    /// By address.
    live: BTreeMap<u64, Buffer>,
    /// The addresses of those that are new or written, by their number.
    changed: BTreeMap<u64, u64>,
    /// The quoted names of those that the scenario has and the program has freed.
    freed: Vec<String>,
    allocations: u64,
    variable_names: Names,
}

impl Buffers {
    pub fn allocate(&mut self, id: BufferId, name: &str, bytes: u64, mapping: Mapping) {
        let number = self.allocations;
        self.allocations += 1;
        let buffer = Buffer {
            name: format!("b{number}"),
            bytes,
            id,
            number,
            given_name: name.to_owned(),
            mapping,
            variable: None,
            is_defined: false,
            written: Vec::new(),
        };
        self.live.insert(mapping.address, buffer);
        self.changed.insert(number, mapping.address);
    }

    pub fn free(&mut self, id: BufferId) {
        let Some(buffer) = self.live.remove(&Device::address(id)) else { return };
        self.changed.remove(&buffer.number);
        self.freed.extend(buffer.is_defined.then(|| quoted(&buffer.name)));
    }

    pub fn make_variable(&mut self, id: BufferId, variable: VariableId, bytes: u64) {
        let Some(buffer) = self.live.get_mut(&Device::address(id)) else { return };
        // The prefix keeps it clear of built-in names, and of a study's params.
        buffer.name = self.variable_names.like(&format!("v_{}", buffer.given_name));
        buffer.variable = Some(variable);
        buffer.bytes = bytes;
    }

    pub fn write(&mut self, id: BufferId, part: Range<usize>) {
        let Some(buffer) = self.live.get_mut(&Device::address(id)) else { return };
        self.changed.insert(buffer.number, buffer.mapping.address);
        buffer.written.push(part);
    }

    /// The buffer that `address` is in or ends, and how far in.
    pub fn locate(&self, address: u64) -> Option<(&Buffer, u64)> {
        let (start, buffer) = self.live.range(..=address).next_back()?;
        Some((buffer, address - start)).filter(|&(_, offset)| offset <= buffer.bytes)
    }

    /// Drafts all that has changed since the last launch. The scenario itself gives their first
    /// values to the variables of a module that `is_launched`.
    pub fn catch_up(
        &mut self,
        gpu: &Gpu,
        is_launched: impl Fn(ModuleId) -> bool,
        is_first_launch: bool,
        folder: &mut Folder,
        draft: &mut Draft,
    ) -> Result<(), Diagnostic> {
        let mut allocated = Vec::new();
        let mut fills = Vec::new();
        for address in std::mem::take(&mut self.changed).into_values() {
            let Some(buffer) = self.live.get_mut(&address) else { continue };
            let is_new = !std::mem::replace(&mut buffer.is_defined, true);
            let bytes = gpu.bytes(buffer.id);
            let mut written = std::mem::take(&mut buffer.written);
            if is_new && buffer.variable.is_some_and(|own| !is_launched(own.module)) {
                written.push(0..buffer.bytes as usize);
            }
            let mut definition = is_new.then(|| buffer.definition());
            let holds_zeros = is_new && buffer.variable.is_none();
            let joined = coalesced(written, if is_new { UNSEEN_GAP } else { 0 });
            for (part, bytes) in
                joined.into_iter().flat_map(|own| stretches(own.start, &bytes[own]))
            {
                if holds_zeros && uniform(bytes) == Some(0) {
                    continue;
                }
                let contents = Contents::of(bytes, folder)?;
                match definition.as_mut().filter(|_| part.len() as u64 == buffer.bytes) {
                    Some(definition) => definition.keys.push(contents.initial()),
                    None => fills.push(contents.fill(&buffer.name, part)),
                }
            }
            allocated.extend((is_new && !is_first_launch).then(|| quoted(&buffer.name)));
            draft.buffers.extend(definition);
        }
        for (verb, names) in [("free", std::mem::take(&mut self.freed)), ("allocate", allocated)] {
            draft
                .steps
                .extend((!names.is_empty()).then(|| text::lines(&[(verb, text::list(names))])));
        }
        draft.steps.extend(fills);
        Ok(())
    }

    /// Drafts what the host had written to its own memory, as far as a launch has come upon it.
    pub fn load_news(
        &self,
        pages: &[FetchedPage],
        folder: &mut Folder,
        draft: &mut Draft,
    ) -> Result<(), Diagnostic> {
        let mut news: Vec<_> = pages.iter().filter(|page| page.is_news).collect();
        news.sort_unstable_by_key(|page| (Device::address(page.buffer), page.offset));
        for run in
            news.chunk_by(|a, b| a.buffer == b.buffer && a.offset + a.bytes.len() == b.offset)
        {
            let Some(buffer) = self.live.get(&Device::address(run[0].buffer)) else { continue };
            let joined = run.iter().map(|page| &page.bytes[..]).collect::<Vec<_>>().concat();
            for (part, bytes) in stretches(run[0].offset, &joined) {
                draft.steps.push(Contents::of(bytes, folder)?.fill(&buffer.name, part));
            }
        }
        Ok(())
    }
}

impl Buffer {
    fn definition(&self) -> Definition {
        Definition {
            variable: self.variable,
            ..Definition::new(&self.name, self.bytes, self.mapping)
        }
    }
}
