//! The size and the place of each buffer at a point.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::format::{Buffer, Fill, Text, optional_count};
use super::job::{Input, Job, Problem};
use super::kernels::Variant;
use super::point::Point;
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::exec::{HOST_PHYSICAL, Mapping};
use crate::expr::Scope;
use crate::program::Module;

pub struct Shape {
    pub element: Element,
    pub len: u64,
    /// The variable of a `symbol`, in each module that has it.
    pub variables: Vec<(Arc<Module>, usize)>,
    pub mapping: Option<Mapping>,
}

/// The `file` of some launch, and its PTX.
type Launched<'a> = (Vec<PathBuf>, &'a Variant);

impl Shape {
    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.element.bytes() as u64)
    }

    /// The bytes of its allocation: a `symbol` may cover only the start of its variable.
    pub fn allocated_bytes(&self) -> u64 {
        self.variables.first().map_or(self.bytes(), |(module, at)| module.variables[*at].bytes)
    }

    /// The bytes that `fill` writes.
    pub fn part(
        &self,
        fill: &Fill,
        point: &Point<'_>,
        scope: &dyn Scope,
    ) -> Result<Range<u64>, Diagnostic> {
        let offset = optional_count(&fill.offset, scope)?;
        let len = optional_count(&fill.len, scope)?;
        let start = offset.unwrap_or(0);
        let each = self.element.bytes() as u64;
        let name = &point.workload.buffers[fill.buffer].name.text;
        if !start.is_multiple_of(each) {
            let error = Diagnostic::new(format!("byte {start} is inside an element of `{name}`"));
            return Err(error.help(format!("`offset` counts bytes; make it a multiple of {each}")));
        }
        let given = point.len_of(&fill.contents)?;
        let len = len.or(offset.and(given)).unwrap_or(self.len.saturating_sub(start / each));
        if let Some(given) = given.filter(|&given| given != len) {
            let error =
                Diagnostic::new(format!("{given} values are given for {len} elements of `{name}`"));
            return Err(
                error.help("give a value for each, or an `offset` and no `len` to fill a part")
            );
        }
        match start.saturating_add(len.saturating_mul(each)) {
            end if end <= self.bytes() => Ok(start..end),
            end => {
                let message =
                    format!("this fills `{name}` up to byte {end}, but it has {}", self.bytes());
                Err(Diagnostic::new(message).help("`offset` counts bytes, and `len` elements"))
            }
        }
    }
}

/// How much of the card's memory they take.
pub fn card_bytes(shapes: &[Shape]) -> u64 {
    let end = |shape: &Shape| {
        let start = shape.mapping?.physical;
        (!HOST_PHYSICAL.contains(&start)).then(|| start + shape.allocated_bytes())
    };
    let highest = shapes.iter().filter_map(end).max().unwrap_or(0);
    let unmapped = shapes.iter().filter(|shape| shape.mapping.is_none());
    unmapped.map(Shape::bytes).fold(highest, u64::saturating_add)
}

pub fn of_buffers(job: &Job<'_>) -> Result<Vec<Shape>, Problem> {
    let mut launched = Vec::new();
    let mut seen = HashSet::new();
    for (step, variant) in &job.launches {
        let files = paths(&job.point, &step.files)?;
        if seen.insert((files.clone(), variant.digest)) {
            launched.push((files, &**variant));
        }
    }
    job.point.workload.buffers.iter().map(|buffer| shape(&job.point, buffer, &launched)).collect()
}

fn paths(point: &Point<'_>, files: &[Text]) -> Result<Vec<PathBuf>, Diagnostic> {
    files.iter().map(|file| point.path(file)).collect()
}

fn shape(point: &Point<'_>, buffer: &Buffer, launched: &[Launched<'_>]) -> Result<Shape, Problem> {
    let element = point.element(buffer)?;
    let len = point.len(buffer)?;
    let variables = variables(point, buffer, launched).map_err(Input::Buffers.blame())?;
    let sizes = variables.iter().map(|(module, index)| module.variables[*index].bytes);
    let room = sizes.min().map(|bytes| bytes / element.bytes() as u64);
    let len = len.or(room).unwrap_or(0);
    let misfit = |what: String| {
        let message = format!("`{}` has {len} elements, but {what}", buffer.name.text);
        let is_fixed = buffer.len.as_ref().is_none_or(|len| len.is_constant());
        let error = buffer.name.place.error(message);
        Err(Problem { error, input: is_fixed.then_some(Input::Buffers) })
    };
    if let Some(room) = room.filter(|&room| room < len) {
        return misfit(format!("its symbol holds {room}"));
    }
    for (contents, role) in [(&buffer.init, "initial"), (&buffer.expect, "expected")] {
        let given = contents.as_ref().map(|contents| point.len_of(contents)).transpose()?;
        if let Some(given) = given.flatten().filter(|&given| given != len) {
            return misfit(format!("{given} {role} values"));
        }
    }
    let shape = Shape { element, len, variables, mapping: None };
    Ok(Shape { mapping: mapping(point, buffer, &shape).map_err(Input::Buffers.blame())?, ..shape })
}

fn mapping(
    point: &Point<'_>,
    buffer: &Buffer,
    shape: &Shape,
) -> Result<Option<Mapping>, Diagnostic> {
    let Some([address, physical]) = &buffer.mapping else { return Ok(None) };
    let refusal = |why: &str| address.place.error(format!("`{}` {why}", buffer.name.text));
    if shape.variables.len() > 1 {
        let error = refusal("has one address, but is a variable of several files");
        return Err(error.help("choose one with `symbol_file`"));
    }
    let mapping = Mapping { address: address.count(point)?, physical: physical.count(point)? };
    mapping.check(shape.allocated_bytes()).map_err(|why| {
        refusal(&why).help("`address = \"1 << 45\"` and `physical = 0` serve for one buffer")
    })?;
    Ok(Some(mapping))
}

fn variables(
    point: &Point<'_>,
    buffer: &Buffer,
    launched: &[Launched<'_>],
) -> Result<Vec<(Arc<Module>, usize)>, Diagnostic> {
    let Some(symbol) = &buffer.symbol else { return Ok(Vec::new()) };
    let name = point.expand(symbol)?;
    let wanted = paths(point, &buffer.symbol_files)?;
    let mut error = match buffer.symbol_files.first() {
        Some(file) => (file.place.error("no step that runs has this `file`"))
            .help("write it as the step that launches the kernel does"),
        None => Diagnostic::new(format!("no kernel runs that could have `{name}`")),
    };
    let mut found: Vec<(Arc<Module>, usize)> = Vec::new();
    for (_, variant) in launched.iter().filter(|(files, _)| wanted.is_empty() || *files == wanted) {
        let module = variant.module()?;
        match module.find_variable(&name) {
            Ok(_) if found.iter().any(|(other, _)| Arc::ptr_eq(other, &module)) => {}
            Ok(index) => found.push((module, index)),
            Err(missing) => error = missing,
        }
    }
    if found.is_empty() { Err(symbol.place.locate(error)) } else { Ok(found) }
}
