//! Follows `allocate` and `free` through the steps, with nothing allocated. It finds buffers that
//! are used when they do not exist or lie over each other, and the most that exist at once.

use std::collections::BTreeMap;

use super::format::{Action, Buffer, Formula, Step};
use super::job::{Compiled, MAX_STEPS, repeats};
use super::point::Point;
use crate::diagnostic::Diagnostic;
use crate::expr::Role;

#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub bytes: u64,
    /// Of the buffers with initial contents. The others cost the host nothing until written.
    pub filled_bytes: u64,
}

pub fn absent(buffer: &Buffer) -> Diagnostic {
    Diagnostic::new(format!("`{}` does not exist at this point", buffer.name.text))
        .help("a buffer exists from its `allocate`, if it has one, until its `free`")
}

pub fn present(buffer: &Buffer) -> Diagnostic {
    Diagnostic::new(format!("`{}` exists already", buffer.name.text)).help("`free` it first")
}

pub fn check(point: &Point<'_>, compiled: &Compiled) -> Result<Peak, Diagnostic> {
    let workload = point.workload;
    let mut walk = Walk {
        point,
        compiled,
        exists: vec![false; workload.buffers.len()],
        mapped: BTreeMap::new(),
        now: Peak::default(),
        peak: Peak::default(),
        is_lost: false,
        visits: 0,
    };
    walk.allocate(&workload.first_buffers())?;
    if !workload.buffers.iter().any(|buffer| buffer.is_transient) {
        return Ok(walk.peak);
    }
    for step in workload.all_steps() {
        walk.check_anywhere(step).map_err(|error| step.place.locate(error))?;
    }
    walk.steps(&workload.steps, true)?;
    if walk.is_lost {
        return Ok(walk.total(0..workload.buffers.len()));
    }
    for (index, buffer) in workload.buffers.iter().enumerate() {
        if buffer.expect.is_some() || buffer.save.is_some() {
            walk.require(index).map_err(|error| buffer.name.place.locate(at_the_end(error)))?;
        }
    }
    Ok(walk.peak)
}

pub fn at_the_end(absence: Diagnostic) -> Diagnostic {
    absence.more_help("`expect` and `save` come after the last step")
}

struct Walk<'a> {
    point: &'a Point<'a>,
    compiled: &'a Compiled,
    exists: Vec<bool>,
    /// The end and the index of each buffer that exists, by its `address`.
    mapped: BTreeMap<u64, (u64, usize)>,
    now: Peak,
    peak: Peak,
    /// Whether what exists has come to depend on the kernels' results. The run checks the rest.
    is_lost: bool,
    visits: u64,
}

impl Walk<'_> {
    fn buffer(&self, index: usize) -> &Buffer {
        &self.point.workload.buffers[index]
    }

    fn require(&self, index: usize) -> Result<(), Diagnostic> {
        if self.exists[index] { Ok(()) } else { Err(absent(self.buffer(index))) }
    }

    /// What is wrong whatever exists.
    fn check_anywhere(&self, step: &Step) -> Result<(), Diagnostic> {
        let Compiled { symbols, buffers, .. } = self.compiled;
        match &step.action {
            Action::Allocate(made) => symbols.check_together(self.point.workload, buffers, made),
            Action::Swap(a, b) if self.buffer(*a).is_transient || self.buffer(*b).is_transient => {
                Err(Diagnostic::new("a buffer that a step allocates or frees cannot be swapped")
                    .help("take it out of `allocate` and `free`"))
            }
            _ => Ok(()),
        }
    }

    fn steps(&mut self, steps: &[Step], is_certain: bool) -> Result<(), Diagnostic> {
        for step in steps {
            let count = repeats(step, self.point);
            let may_end_early = matches!(step.action, Action::Loop { until: Some(_), .. });
            // Every later pass finds what the second does.
            for pass in 0..count.map_or(1, |count| count.min(2)) {
                self.visits += 1;
                self.is_lost |= self.visits > 10 * MAX_STEPS;
                if self.is_lost {
                    return Ok(());
                }
                let is_certain = is_certain && count.is_some() && (pass == 0 || !may_end_early);
                self.act(&step.action, is_certain).map_err(|error| step.place.locate(error))?;
            }
        }
        Ok(())
    }

    fn act(&mut self, action: &Action, is_certain: bool) -> Result<(), Diagnostic> {
        match action {
            Action::Loop { body, .. } => self.steps(body, is_certain),
            _ if !is_certain => {
                self.is_lost |= matches!(action, Action::Allocate(_) | Action::Free(_));
                Ok(())
            }
            Action::Allocate(buffers) => self.allocate(buffers),
            Action::Free(buffers) => buffers.iter().try_for_each(|&index| self.free(index)),
            Action::Launch(launch) => {
                let kernel = self.compiled.kernels[launch.index].iter();
                let mut symbols = kernel.flat_map(|own| self.compiled.symbols.of(own.module()));
                symbols.try_for_each(|symbol| self.require(symbol.buffer))?;
                launch.formulas().try_for_each(|formula| self.read(formula))
            }
            Action::Copy(buffers) => buffers.iter().try_for_each(|&index| self.require(index)),
            Action::Fill(fill) => {
                self.require(fill.buffer)?;
                fill.counts().chain(fill.contents.formulas()).try_for_each(|own| self.read(own))
            }
            Action::Swap(..) | Action::Flush => Ok(()),
        }
    }

    fn read(&self, formula: &Formula) -> Result<(), Diagnostic> {
        for used in formula.expr.names().into_iter().filter(|used| used.role != Role::Length) {
            if let Some(index) = self.point.workload.buffer_index(used.name) {
                self.require(index).map_err(|error| formula.expr.place(error, used.span))?;
            }
        }
        Ok(())
    }

    fn total(&self, buffers: impl IntoIterator<Item = usize>) -> Peak {
        buffers.into_iter().fold(Peak::default(), |sum, index| {
            let bytes = self.compiled.buffers[index].bytes();
            let filled = if self.buffer(index).init.is_some() { bytes } else { 0 };
            sum.with(Peak { bytes, filled_bytes: filled }, u64::saturating_add)
        })
    }

    fn allocate(&mut self, buffers: &[usize]) -> Result<(), Diagnostic> {
        for &index in buffers {
            if std::mem::replace(&mut self.exists[index], true) {
                return Err(present(self.buffer(index)));
            }
            self.place(index).map_err(|error| self.buffer(index).name.place.locate(error))?;
        }
        let contents = buffers.iter().flat_map(|&index| &self.buffer(index).init);
        contents.flat_map(|own| own.formulas()).try_for_each(|formula| self.read(formula))?;
        self.now = self.now.with(self.total(buffers.iter().copied()), u64::saturating_add);
        self.peak = self.peak.with(self.now, u64::max);
        Ok(())
    }

    fn place(&mut self, index: usize) -> Result<(), Diagnostic> {
        let shape = &self.compiled.buffers[index];
        let Some(start) = shape.mapping.map(|mapping| mapping.address) else { return Ok(()) };
        let end = start.saturating_add(shape.allocated_bytes().max(1));
        let before = self.mapped.range(..end).next_back().map(|(_, &other)| other);
        if let Some((_, other)) = before.filter(|&(other_end, _)| other_end > start) {
            let [own, other] = [index, other].map(|at| &self.buffer(at).name.text);
            return Err(Diagnostic::new(format!("`{own}` overlaps `{other}`")).help(format!(
                "give it another `address`, or `free` `{other}` before it is allocated"
            )));
        }
        self.mapped.insert(start, (end, index));
        Ok(())
    }

    fn free(&mut self, index: usize) -> Result<(), Diagnostic> {
        self.require(index)?;
        self.exists[index] = false;
        if let Some(mapping) = self.compiled.buffers[index].mapping {
            self.mapped.remove(&mapping.address);
        }
        self.now = self.now.with(self.total([index]), u64::saturating_sub);
        Ok(())
    }
}

impl Peak {
    fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            bytes: combine(self.bytes, other.bytes),
            filled_bytes: combine(self.filled_bytes, other.filled_bytes),
        }
    }
}
