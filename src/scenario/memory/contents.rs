//! Fills, checks and saves the buffers of a running point.

use std::fs;
use std::ops::Range;

use super::Memory;
use crate::data::{self, Expected, Npy};
use crate::diagnostic::{Diagnostic, unwritable};
use crate::expr::{self, Value};
use crate::report::replace_file;
use crate::scenario::digest::Digest;
use crate::scenario::format::{Contents, Fill, Formula};
use crate::scenario::lifetimes::at_the_end;

/// [`Contents`] at one point.
enum Bound {
    Formula(expr::Formula<'static>),
    List(Vec<Value>),
    File(Npy),
}

impl Memory<'_> {
    fn bind(&self, index: usize, contents: &Contents) -> Result<Bound, Diagnostic> {
        Ok(match contents {
            Contents::Formula(Formula { expr, .. }) => {
                Bound::Formula(expr.bind(self, self.seed, &self.buffer(index).name.text))
            }
            Contents::List(values) => {
                Bound::List(values.iter().map(|v| v.expr.evaluate(self)).collect::<Result<_, _>>()?)
            }
            Contents::File(file) => Bound::File(self.point.array(file)?),
        })
    }

    pub fn fill(&mut self, fill: &Fill) -> Result<(), Diagnostic> {
        self.bytes(fill.buffer)?;
        let part = self.compiled.buffers[fill.buffer].part(fill, self.point, self)?;
        self.write(fill.buffer, part.start as usize..part.end as usize, &fill.contents, false)
    }

    /// `zeroed` says that nothing has been written to the buffer yet.
    pub(super) fn write(
        &mut self,
        index: usize,
        part: Range<usize>,
        contents: &Contents,
        zeroed: bool,
    ) -> Result<(), Diagnostic> {
        let bound = self.bind(index, contents)?;
        let place = &self.buffer(index).name.place;
        let slot = &self.slots[index];
        let versions = &self.point.scenario.inputs.data;
        if let Bound::Formula(formula) = &bound
            && formula.gathers()
        {
            // It may read this very buffer, which must stay as it was until the last element.
            let mut bytes = vec![0; part.len()];
            data::fill(&mut bytes, slot.element, &formula.reading(self), true)
                .map_err(|error| place.locate(error))?;
            for &id in &slot.ids {
                self.gpu.bytes_mut(id)[part.clone()].copy_from_slice(&bytes);
            }
            return Ok(());
        }
        for &id in &slot.ids {
            let bytes = &mut self.gpu.bytes_mut(id)[part.clone()];
            match &bound {
                Bound::Formula(formula) => data::fill(bytes, slot.element, formula, zeroed),
                Bound::List(values) => data::fill_list(bytes, slot.element, values),
                Bound::File(file) => {
                    versions.read(file.path(), || file.read_into(bytes, slot.element))
                }
            }
            .map_err(|error| place.locate(error))?;
        }
        Ok(())
    }

    fn last_bytes(&self, index: usize) -> Result<&[u8], Diagnostic> {
        self.bytes(index).map_err(|error| self.buffer(index).name.place.locate(at_the_end(error)))
    }

    /// A message for each buffer that does not hold what it is expected to.
    pub fn mismatches(&self) -> Result<Vec<String>, Diagnostic> {
        let mut messages = Vec::new();
        for (index, buffer) in self.point.workload.buffers.iter().enumerate() {
            let Some(contents) = &buffer.expect else { continue };
            let bound = self.bind(index, contents)?;
            let expected = match &bound {
                Bound::Formula(formula) => Expected::Formula(&formula.reading(self)),
                Bound::List(values) => Expected::List(values),
                Bound::File(file) => Expected::File(file),
            };
            let tolerance = self.point.tolerance(buffer)?;
            let name = &buffer.name;
            let element = self.slots[index].element;
            let bytes = self.last_bytes(index)?;
            let check = || data::check(&name.text, bytes, element, expected, tolerance);
            let outcome = match &bound {
                Bound::File(file) => self.point.scenario.inputs.data.read(file.path(), check),
                _ => check(),
            };
            messages.extend(outcome.map_err(|error| name.place.locate(error))?);
        }
        Ok(messages)
    }

    /// Writes the buffers that have a `save`, and gives the digest of each file.
    pub fn save(&self) -> Result<Vec<String>, Diagnostic> {
        let mut digests = Vec::new();
        for (index, buffer) in self.point.workload.buffers.iter().enumerate() {
            let Some(save) = &buffer.save else { continue };
            let path = self.point.save_path(save)?;
            let element = self.slots[index].element;
            let bytes = self.last_bytes(index)?;
            let digest = fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| replace_file(&path, |out| Npy::write(out, bytes, element)))
                .and_then(|()| Digest::of_writing(|out| Npy::write(out, bytes, element)))
                .map_err(|error| save.place.locate(unwritable(&path, &error)))?;
            digests.push(digest.to_string());
        }
        Ok(digests)
    }
}
