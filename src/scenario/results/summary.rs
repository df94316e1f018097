//! `summary.csv`: a row for each combination of the axes that are not summed up.

use std::io;

use super::means::Accumulator;
use super::rows::Row;
use super::{Columns, Sheet};
use crate::expr::Value;
use crate::scenario::format::{Document, Mean, Objective, Reduction, has_interval};
use crate::scenario::hypercube::Indices;
use crate::scenario::record::Status;

/// What follows a metric's name in the column of its interval.
pub const INTERVAL: &str = "_ci95";

pub struct Summary<'a, 's> {
    sheet: &'a Sheet<'s>,
    /// The axes that are not summed up.
    kept: Vec<usize>,
    /// Each point's indices and number. Those that are summed up together are neighbours.
    points: Vec<(Indices, usize)>,
}

/// Some points, summed up.
#[derive(Default)]
pub struct Group {
    axes: Vec<Value>,
    figures: Vec<Value>,
    intervals: Vec<Value>,
    /// The points that its figures come from.
    pub chosen: Vec<usize>,
    /// Those that lost to a best row.
    pub passed_over: Vec<usize>,
    failed: u64,
    /// Whether each chosen point ran to its end and left the expected values.
    is_sound: bool,
}

impl<'a, 's> Summary<'a, 's> {
    /// If the study has no summary, each point is a group of its own.
    pub fn new(sheet: &'a Sheet<'s>) -> Self {
        let scenario = sheet.scenario;
        let Document { sweep, study, .. } = &scenario.document;
        let summed_up = || study.summary.iter().map(|(axis, _)| *axis);
        let is_kept = |axis: &usize| summed_up().all(|other| other != *axis);
        let kept: Vec<usize> = (0..sweep.axes.len()).filter(is_kept).collect();
        let order: Vec<usize> = kept.iter().copied().chain(summed_up().rev()).collect();
        let mut points: Vec<_> = (0..scenario.len()).map(|at| (scenario.indices(at), at)).collect();
        points.sort_by(|(a, _), (b, _)| along(a, &order).cmp(along(b, &order)));
        Self { sheet, kept, points }
    }

    fn document(&self) -> &'s Document {
        &self.sheet.scenario.document
    }

    /// The axes that have a column: those that are kept, and those that a best row is chosen along.
    fn shown_axes(&self) -> impl Iterator<Item = usize> {
        let summary = &self.document().study.summary;
        let is_averaged =
            |axis| summary.iter().any(|(own, how)| *own == axis && how.objective().is_none());
        (0..self.document().sweep.axes.len()).filter(move |&axis| !is_averaged(axis))
    }

    /// The figures that have a column, and whether their intervals have one too.
    fn shown_figures(&self) -> impl Iterator<Item = (usize, bool)> {
        let Document { sweep, study, .. } = self.document();
        let columns = &self.sheet.scenario.columns;
        let with_intervals = has_interval(study.summary.iter(), sweep);
        let is_measured = |at| at < columns.first_param && Some(at) != columns.pareto;
        (0..columns.summed_up).map(move |at| (at, with_intervals && is_measured(at)))
    }

    pub fn columns(&self) -> Vec<String> {
        let columns = &self.sheet.scenario.columns;
        let mut names: Vec<String> = self.shown_axes().map(|at| columns.axes[at].clone()).collect();
        names.extend([columns.spare("points"), columns.spare("failed")]);
        for (at, with_interval) in self.shown_figures() {
            let name = &columns.figures[at];
            names.push(name.clone());
            names.extend(with_interval.then(|| columns.spare(&format!("{name}{INTERVAL}"))));
        }
        names
    }

    /// A cell for each of [`Self::columns`].
    pub fn cells(&self, group: &Group) -> Vec<Value> {
        let mut cells: Vec<Value> = self.shown_axes().map(|at| group.axes[at].clone()).collect();
        let points = group.chosen.len() + group.passed_over.len();
        cells.extend([(points as u64).into(), group.failed.into()]);
        for (at, with_interval) in self.shown_figures() {
            cells.push(group.figures[at].clone());
            cells.extend(with_interval.then(|| group.intervals[at].clone()));
        }
        cells
    }

    pub fn groups(&self) -> impl Iterator<Item = io::Result<Group>> {
        let groups =
            self.points.chunk_by(|(a, _), (b, _)| along(a, &self.kept).eq(along(b, &self.kept)));
        groups.map(|points| self.reduce(points, &self.document().study.summary))
    }

    /// Does `reductions` in turn, over `points` that differ only in their axes.
    fn reduce(
        &self,
        points: &[(Indices, usize)],
        reductions: &[(usize, Reduction)],
    ) -> io::Result<Group> {
        let Some(((axis, reduction), earlier)) = reductions.split_last() else {
            let row = self.sheet.row(points[0].1)?;
            return Ok(Group::of(row.expect("a whole sweep has a record of each point")));
        };
        let parts = points.chunk_by(|(a, _), (b, _)| a[*axis] == b[*axis]);
        let parts = parts.map(|part| self.reduce(part, earlier));
        match reduction {
            Reduction::Mean(mean) => self.average(parts, *mean),
            Reduction::Best(objective) => self.best(parts, *axis, objective),
        }
    }

    fn average(
        &self,
        parts: impl Iterator<Item = io::Result<Group>>,
        mean: Mean,
    ) -> io::Result<Group> {
        let mut sums = vec![Accumulator::new(mean); self.sheet.scenario.columns.summed_up];
        let mut whole = Group { is_sound: true, ..Group::default() };
        for part in parts {
            let part = part?;
            sums.iter_mut().zip(&part.figures).for_each(|(sum, figure)| sum.add(figure));
            if whole.chosen.is_empty() {
                whole.axes.clone_from(&part.axes);
            }
            // The parts may have found their best rows at different values.
            for axis in self.shown_axes().filter(|axis| !self.kept.contains(axis)) {
                if whole.axes[axis] != part.axes[axis] {
                    whole.axes[axis] = Value::Missing;
                }
            }
            whole.chosen.extend(part.chosen);
            whole.passed_over.extend(part.passed_over);
            whole.failed += part.failed;
            whole.is_sound &= part.is_sound;
        }
        whole.figures = sums.iter().map(Accumulator::value).collect();
        whole.intervals = sums.iter().map(Accumulator::interval).collect();
        Ok(whole)
    }

    /// The first of the best parts; empty cells if none can be judged.
    fn best(
        &self,
        mut parts: impl Iterator<Item = io::Result<Group>>,
        axis: usize,
        objective: &Objective,
    ) -> io::Result<Group> {
        let cost = |group: &Group| group.cost(objective, &self.sheet.scenario.columns);
        let mut best = parts.next().expect("a group has a point")?;
        for part in parts {
            let mut other = part?;
            if cost(&other).is_some_and(|own| cost(&best).is_none_or(|least| own < least)) {
                std::mem::swap(&mut best, &mut other);
                std::mem::swap(&mut best.passed_over, &mut other.passed_over);
            }
            best.passed_over.extend(other.chosen.into_iter().chain(other.passed_over));
            best.failed += other.failed;
        }
        if cost(&best).is_none() {
            best.axes[axis] = Value::Missing;
            best.figures.fill(Value::Missing);
            best.intervals.fill(Value::Missing);
        }
        Ok(best)
    }
}

fn along<'a>(indices: &'a [usize], axes: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    axes.iter().map(|&axis| indices[axis])
}

impl Group {
    fn of(row: Row<'_>) -> Self {
        Self {
            axes: row.point.cells(),
            chosen: vec![row.number],
            failed: (row.record.status != Status::Ok).into(),
            is_sound: row.is_sound,
            figures: row.figures,
            ..Self::default()
        }
    }

    /// `None` if it cannot be judged: wrong outputs are no better for coming soon.
    pub fn cost(&self, objective: &Objective, columns: &Columns) -> Option<f64> {
        let at = columns.position(&objective.column.text).filter(|_| self.is_sound)?;
        objective.cost(self.axes.iter().chain(&self.figures).nth(at)?)
    }
}
