//! Evaluates what a point's steps will, with nothing allocated, so that errors show before a run.

use super::format::{Action, Contents, Fill, Step};
use super::job::Compiled;
use super::names::ITER;
use super::point::Point;
use super::views::Views;
use crate::diagnostic::Diagnostic;
use crate::exec::texture::Textures;
use crate::expr::{self, Expr, Role, Scope, Value};

/// How many elements at the start of a buffer are tried, besides its last.
const TRIED: u64 = 64;

/// The names of a step when there is no device: a buffer with no `address` is at a made-up one.
pub struct Rehearsal<'a> {
    pub point: &'a Point<'a>,
    pub compiled: &'a Compiled,
}

impl Rehearsal<'_> {
    const ADDRESS: u64 = 1 << 40;
    const HANDLE: u64 = 1;

    pub fn can_evaluate(expr: &Expr) -> bool {
        expr.names().iter().all(|used| used.role != Role::Element && used.name != ITER)
    }

    /// Tries the buffers' contents, tolerances and views, and the fills and swaps among `steps`.
    pub fn check_buffers(&self, steps: &[&Step]) -> Result<(), Diagnostic> {
        for (index, buffer) in self.point.workload.buffers.iter().enumerate() {
            buffer
                .init
                .iter()
                .chain(&buffer.expect)
                .try_for_each(|own| self.contents(index, own, self.compiled.buffers[index].len))?;
            self.point.tolerance(buffer)?;
        }
        let workload = self.point.workload;
        let views = Views { point: self.point, scope: self };
        workload.tensor_maps.values().try_for_each(|map| views.tensor_map(map).map(drop))?;
        let mut handles = Textures::default();
        for view in workload.textures.values() {
            let texture = views.texture(view)?;
            let buffer = &workload.buffers[view.view.buffer];
            if !buffer.is_late || buffer.mapping.is_some() {
                views.check_handle(view, handles.handle_of(texture))?;
            } else if let Some(handle) = &view.handle {
                let error = handle.place.error("this handle is not known before `allocate`");
                return Err(error.help(format!("give `{}` an `address`", buffer.name.text)));
            }
        }
        steps.iter().try_for_each(|step| match &step.action {
            Action::Fill(fill) => self.fill(fill).map_err(|error| step.place.locate(error)),
            Action::Swap(first, second) => {
                self.swap([*first, *second]).map_err(|e| step.place.locate(e))
            }
            _ => Ok(()),
        })
    }

    fn name(&self, buffer: usize) -> &str {
        &self.point.workload.buffers[buffer].name.text
    }

    fn fill(&self, fill: &Fill) -> Result<(), Diagnostic> {
        if !fill.counts().all(|count| Self::can_evaluate(&count.expr)) {
            return self.point.len_of(&fill.contents).map(drop);
        }
        let shape = &self.compiled.buffers[fill.buffer];
        let part = shape.part(fill, self.point, self)?;
        self.contents(
            fill.buffer,
            &fill.contents,
            (part.end - part.start) / shape.element.bytes() as u64,
        )
    }

    fn contents(&self, buffer: usize, contents: &Contents, len: u64) -> Result<(), Diagnostic> {
        match contents {
            Contents::Formula(formula) if Self::can_evaluate(&formula.expr) => {
                let bound = formula.expr.bind(self, self.point.seed()?, self.name(buffer));
                for index in (0..len.min(TRIED)).chain(len.checked_sub(1)) {
                    let number = bound.at(index).and_then(|value| expr::number(&value));
                    number.map_err(|error| formula.place.locate(error))?;
                }
            }
            Contents::List(items) => {
                for item in items.iter().filter(|item| Self::can_evaluate(&item.expr)) {
                    expr::number(&item.expr.evaluate(self)?).map_err(|e| item.place.locate(e))?;
                }
            }
            Contents::Formula(_) | Contents::File(_) => {}
        }
        Ok(())
    }

    fn swap(&self, buffers: [usize; 2]) -> Result<(), Diagnostic> {
        let [a, b] = buffers.map(|index| &self.compiled.buffers[index]);
        if (a.element, a.len) == (b.element, b.len) {
            return Ok(());
        }
        let [a, b] = buffers.map(|index| self.name(index));
        Err(Diagnostic::new(format!("`{a}` and `{b}` differ in type or length")))
    }
}

impl Scope for Rehearsal<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        match self.point.workload.buffer_index(name) {
            Some(index) => {
                let mapping = self.compiled.buffers[index].mapping;
                let made_up = Self::ADDRESS * (1 + index as u64);
                Ok(mapping.map_or(made_up, |mapping| mapping.address).into())
            }
            None if self.point.workload.textures.contains_key(name) => Ok(Self::HANDLE.into()),
            None => self.point.value(name),
        }
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        match self.point.workload.buffer_index(buffer) {
            Some(index) => Ok(self.compiled.buffers[index].len),
            None => self.point.length(buffer),
        }
    }
}
