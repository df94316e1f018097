//! `summary.csv`: a row for each combination of the axes that are not averaged over.

use std::io;

use super::Sheet;
use super::means::Accumulator;
use crate::expr::Value;
use crate::scenario::format::{Document, Mean, SEED};
use crate::scenario::record::Status;

/// What follows a metric's name in the column of its interval.
pub const INTERVAL: &str = "_ci95";

/// Whether the last mean is the arithmetic one over seeds, which has an interval.
pub fn has_interval(document: &Document) -> bool {
    let seeds = document.sweep.position(SEED);
    document
        .study
        .summary
        .last()
        .is_some_and(|&(axis, mean)| Some(axis) == seeds && mean == Mean::Arithmetic)
}

pub struct Summary<'a, 's> {
    sheet: &'a Sheet<'s>,
    kept: Vec<usize>,
}

/// Some points, averaged.
struct Group {
    /// The axes of its first point.
    axes: Vec<Value>,
    points: u64,
    failed: u64,
    figures: Vec<Value>,
    intervals: Vec<Value>,
}

impl<'a, 's> Summary<'a, 's> {
    pub fn new(sheet: &'a Sheet<'s>) -> Option<Self> {
        let Document { sweep, study, .. } = &sheet.scenario.document;
        let is_kept = |axis: &usize| study.summary.iter().all(|(averaged, _)| averaged != axis);
        let kept = (0..sweep.axes.len()).filter(is_kept).collect();
        (!study.summary.is_empty()).then_some(Self { sheet, kept })
    }

    pub fn columns(&self) -> Vec<String> {
        let scenario = self.sheet.scenario;
        let columns = &scenario.columns;
        let mut names: Vec<String> =
            self.kept.iter().map(|&axis| columns.axes[axis].clone()).collect();
        names.extend([columns.spare("points"), columns.spare("failed")]);
        for name in &columns.figures[..columns.first_param] {
            names.push(name.clone());
            if has_interval(&scenario.document) {
                names.push(columns.spare(&format!("{name}{INTERVAL}")));
            }
        }
        names
    }

    pub fn rows(&self) -> impl Iterator<Item = io::Result<Vec<Value>>> {
        let document = &self.sheet.scenario.document;
        let axes = &document.sweep.axes;
        let row = move |mut position: usize| {
            let mut indices = vec![0; axes.len()];
            for &axis in self.kept.iter().rev() {
                (indices[axis], position) =
                    (position % axes[axis].len(), position / axes[axis].len());
            }
            let group = self.average(&mut indices, &document.study.summary)?;
            Ok(group.map(|group| self.cells(group)))
        };
        let groups = self.kept.iter().map(|&axis| axes[axis].len()).product();
        (0..groups).filter_map(move |position| row(position).transpose())
    }

    fn cells(&self, group: Group) -> Vec<Value> {
        let mut cells: Vec<Value> =
            self.kept.iter().map(|&axis| group.axes[axis].clone()).collect();
        cells.extend([group.points.into(), group.failed.into()]);
        let with_intervals = has_interval(&self.sheet.scenario.document);
        for (figure, interval) in group.figures.into_iter().zip(group.intervals) {
            cells.push(figure);
            cells.extend(with_intervals.then_some(interval));
        }
        cells
    }

    /// Averages over `means` in turn, with the other axes at `indices`; `None` if `where` leaves
    /// no point there.
    fn average(&self, indices: &mut [usize], means: &[(usize, Mean)]) -> io::Result<Option<Group>> {
        let scenario = self.sheet.scenario;
        let Some((&(axis, mean), earlier)) = means.split_last() else {
            let row =
                scenario.number_of(indices).map(|number| self.sheet.row(number)).transpose()?;
            return Ok(row.flatten().map(|row| Group {
                axes: row.point.cells(),
                points: 1,
                failed: (row.record.status != Status::Ok).into(),
                figures: row.figures,
                intervals: Vec::new(),
            }));
        };
        let mut accumulators = vec![Accumulator::new(mean); scenario.columns.first_param];
        let mut whole: Option<Group> = None;
        for index in 0..scenario.document.sweep.axes[axis].len() {
            indices[axis] = index;
            let Some(part) = self.average(indices, earlier)? else { continue };
            accumulators.iter_mut().zip(&part.figures).for_each(|(sum, figure)| sum.add(figure));
            whole = Some(match whole {
                Some(sum) => Group {
                    points: sum.points + part.points,
                    failed: sum.failed + part.failed,
                    ..sum
                },
                None => part,
            });
        }
        Ok(whole.map(|whole| Group {
            figures: accumulators.iter().map(Accumulator::value).collect(),
            intervals: accumulators.iter().map(Accumulator::interval).collect(),
            ..whole
        }))
    }
}
