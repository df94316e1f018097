//! Decides which measured column stands for which column of the results.

use std::ops::Range;

use super::sheet::{Column, Sheet};
use super::{Constant, Pairing, nsight};
use crate::diagnostic::Diagnostic;
use crate::report::Table;

/// The header of a column of measurements that names no metric, and the metric that it is taken for.
const MEASURED: &str = "measured";
const PREDICTED: &str = "predicted";

/// A column of the results, and its column in the sheet.
#[derive(Clone, Copy)]
pub struct Pair {
    pub ours: usize,
    pub theirs: usize,
}

pub struct Join {
    pub keys: Vec<Pair>,
    pub metrics: Vec<Pair>,
    /// In these, `ours` is one of the scenario's constants.
    pub constants: Vec<Pair>,
    /// One for each column that is left out because an earlier one has its name.
    pub warnings: Vec<Diagnostic>,
}

/// Only the letters and digits, so that "Time (ns)" is `time_ns` and "GB/s" is `gbps`.
fn simplified(name: &str) -> String {
    let name = name.to_lowercase().replace("/s", "ps").replace(['µ', 'μ'], "u");
    name.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The column of the results that a header names.
fn named(results: &Table, header: &str) -> Option<usize> {
    let whole = Some(simplified(header)).filter(|whole| !whole.is_empty())?;
    let without_unit = simplified(header.split(['(', '[']).next()?);
    let spellings =
        [whole.clone(), whole.replace(MEASURED, ""), format!("gpu{whole}"), without_unit];
    let position =
        |spelling: &String| results.columns.iter().position(|c| simplified(c) == *spelling);
    // A percentage is not the ratio of the same name.
    spellings.iter().find_map(position).filter(|_| !header.contains('%'))
}

/// The column of the results that a measured one stands for.
fn counterpart(results: &Table, measured: &Column) -> Option<usize> {
    match &measured.counterpart {
        Some(metric) => results.columns.iter().position(|column| column == metric),
        None => named(results, &measured.header),
    }
}

/// Whether a cell could be part of the header.
pub fn is_header(results: &Table, pairings: &[Pairing], cell: &str) -> bool {
    let given = pairings.iter().filter_map(|pairing| pairing.header.as_deref());
    let is_given = given.chain([MEASURED]).any(|header| simplified(header) == simplified(cell));
    is_given || named(results, cell).is_some() || nsight::is_header(cell)
}

impl Join {
    /// The columns of the results before `status` identify a point, and the rest are metrics.
    pub fn new(
        results: &Table,
        constants: &[Constant],
        sheet: &Sheet,
        pairings: &[Pairing],
    ) -> Result<Self, Diagnostic> {
        // A constant pairs as an axis does, and goes first as a plot may have made it a column too.
        let names = constants.iter().map(|(name, _)| name).chain(&results.columns);
        let results = &Table { columns: names.cloned().collect(), rows: Vec::new() };
        let status = results.column("status")?;
        let mut draft = Draft {
            results,
            sheet,
            status,
            pairs: Vec::new(),
            unplaced: None,
            warnings: Vec::new(),
        };
        pairings.iter().try_for_each(|pairing| draft.pair_as_asked(pairing))?;
        let has_chosen = draft.unplaced.is_some() || draft.has_metric();
        let spare = draft.pair_by_header(has_chosen);
        draft.pair_launch_shapes(constants.len()..status);
        if !has_chosen && draft.pairs.iter().all(|pair| pair.ours < status) {
            draft.unplaced = Some(results.column(PREDICTED).map_err(|_| unpaired(sheet, &spare))?);
        }
        draft.pair_unplaced(&spare)?;

        let (fixed, own): (Vec<Pair>, Vec<Pair>) =
            draft.pairs.into_iter().partition(|pair| pair.ours < constants.len());
        let own = own.into_iter().map(|pair| Pair { ours: pair.ours - constants.len(), ..pair });
        let (keys, metrics) = own.partition(|pair| pair.ours < status - constants.len());
        Ok(Self { keys, metrics, constants: fixed, warnings: draft.warnings })
    }
}

/// The pairs so far.
struct Draft<'a> {
    results: &'a Table,
    sheet: &'a Sheet,
    status: usize,
    pairs: Vec<Pair>,
    /// A column of the results that is wanted, and that no header names.
    unplaced: Option<usize>,
    warnings: Vec<Diagnostic>,
}

impl Draft<'_> {
    fn has_metric(&self) -> bool {
        self.pairs.iter().any(|pair| pair.ours > self.status)
    }

    fn pair_as_asked(&mut self, Pairing { column, header }: &Pairing) -> Result<(), Diagnostic> {
        let Self { results, sheet, .. } = *self;
        let ours = results.column(column)?;
        let is_it = |own: &Column| match header {
            Some(header) => simplified(&own.header) == simplified(header),
            None => counterpart(results, own) == Some(ours),
        };
        let mut matches: Vec<usize> =
            (0..sheet.columns.len()).filter(|&at| is_it(&sheet.columns[at])).collect();
        // An exact header tells apart two that differ only in case or signs.
        let exact = |&at: &usize| Some(&sheet.columns[at].header) == header.as_ref();
        if matches.iter().any(exact) {
            matches.retain(exact);
        }
        match (&matches[..], header) {
            ([theirs, others @ ..], _) => {
                let pair = Pair { ours, theirs: *theirs };
                self.pairs.push(pair);
                others.iter().for_each(|&other| self.leave_out(other, pair));
            }
            ([], None) if self.unplaced.is_none() => self.unplaced = Some(ours),
            ([], _) => {
                let header = header.as_ref().unwrap_or(&results.columns[ours]);
                let error = Diagnostic::new(format!("there is no measured column `{header}`"));
                return Err(error.suggest(header, sheet.columns.iter().map(|own| &own.header)));
            }
        }
        Ok(())
    }

    /// Takes no more metrics if the user `has_chosen` any. Returns the columns of numbers left over.
    fn pair_by_header(&mut self, has_chosen: bool) -> Vec<usize> {
        let Self { results, sheet, status, .. } = *self;
        let asked = self.pairs.len();
        let mut spare = Vec::new();
        for (theirs, measured) in sheet.columns.iter().enumerate() {
            let has_numbers = || sheet.rows.iter().any(|row| row.has_number(theirs));
            let ours = counterpart(results, measured);
            let earlier = self.pairs.iter().position(|pair| Some(pair.ours) == ours);
            match (ours, earlier) {
                _ if self.pairs.iter().any(|pair| pair.theirs == theirs) => {}
                (_, Some(earlier)) if earlier >= asked => {
                    self.leave_out(theirs, self.pairs[earlier])
                }
                (_, Some(_)) => {}
                (Some(ours), _) if ours < status => self.pairs.push(Pair { ours, theirs }),
                (Some(ours), _) if results.columns[ours] == "error" || ours == status => {}
                (Some(ours), _) if !has_chosen && has_numbers() => {
                    self.pairs.push(Pair { ours, theirs });
                }
                _ if has_numbers() && !measured.header.is_empty() => spare.push(theirs),
                _ => {}
            }
        }
        spare
    }

    /// Gives a profiler's columns for the block, the grid and the kernel to those `axes` that are free.
    fn pair_launch_shapes(&mut self, axes: Range<usize>) {
        for (theirs, measured) in self.sheet.columns.iter().enumerate() {
            let is_free =
                |axis| self.pairs.iter().all(|pair| pair.ours != axis && pair.theirs != theirs);
            let axis = nsight::axes(&measured.header).iter().find_map(|name| {
                axes.clone().find(|&axis| self.results.columns[axis] == *name && is_free(axis))
            });
            self.pairs.extend(axis.map(|ours| Pair { ours, theirs }));
        }
    }

    fn pair_unplaced(&mut self, spare: &[usize]) -> Result<(), Diagnostic> {
        let Some(ours) = self.unplaced else { return Ok(()) };
        let header = |at: usize| simplified(&self.sheet.columns[at].header);
        let unnamed = spare.iter().find(|&&at| header(at).starts_with(MEASURED));
        let only = spare.first().filter(|_| spare.len() == 1);
        let theirs = *unnamed.or(only).ok_or_else(|| unpaired(self.sheet, spare))?;
        self.pairs.push(Pair { ours, theirs });
        Ok(())
    }

    /// Warns of a measured `column` that matches what `taken` has paired.
    fn leave_out(&mut self, column: usize, taken: Pair) {
        let name = &self.results.columns[taken.ours];
        let [first, second] = [taken.theirs, column].map(|at| &self.sheet.columns[at].header);
        let message =
            format!("`{first}` and `{second}` both match `{name}`, and the second is left out");
        let help = format!("rename one, or choose with --column '{name}=HEADER'");
        self.warnings.push(Diagnostic::new(message).help(help));
    }
}

fn unpaired(sheet: &Sheet, spare: &[usize]) -> Diagnostic {
    let Some(&last) = spare.last() else {
        return Diagnostic::new("no column holds measured numbers")
            .help("add one that is named after a metric, such as `time_ns`");
    };
    let header = &sheet.columns[last].header;
    Diagnostic::new("cannot tell which metric was measured").help(format!(
        "pass --column 'METRIC={header}'; if no metric means the same, add one to `[metrics]`"
    ))
}
