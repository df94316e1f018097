//! Joins results with measurements of a real GPU.

mod columns;
mod matcher;
mod nsight;
mod number;
mod picture;
mod readings;
mod sheet;
#[cfg(test)]
mod tests;
mod unit;

use std::sync::Arc;

use columns::{Join, Pair};
use matcher::Matcher;
use readings::Readings;
use sheet::{Header, Row, Sheet};

use super::Table;
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::Value;

/// The columns of a comparison that follow the axes.
const FIGURES: [&str; 4] = ["metric", "model", "measured", "error_percent"];

/// A column of the results that the user has chosen, perhaps with its measured column's header.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub column: String,
    pub header: Option<String>,
}

/// A param, a string, `gpu` or a GPU key, and the value that it has at every point.
pub type Constant = (String, Value);

pub struct Comparison {
    /// A row for each metric and point that was both simulated and measured.
    pub table: Table,
    /// What was left out or assumed.
    pub warnings: Vec<Diagnostic>,
}

/// The absolute relative errors of one metric, in percent.
pub struct Errors {
    pub points: usize,
    pub mean: f64,
    pub worst: f64,
    /// The mean with signs: above zero when the model is too high.
    pub bias: f64,
}

impl Comparison {
    /// Repeated measurements are averaged, and those at another value of a constant are left out.
    /// An axis that was not measured gives a row for each value.
    pub fn new(
        results: &Table,
        constants: &[Constant],
        measured: &Arc<Source>,
        pairings: &[Pairing],
        decimal_mark: Option<char>,
    ) -> Result<Self, Diagnostic> {
        let status = results.column("status")?;
        let at_line = |error: Diagnostic, line| error.at(measured, measured.line_span(line));
        let header = Header::find(measured, |cell| columns::is_header(results, pairings, cell));
        let header = header.ok_or_else(|| {
            let axes = results.columns[..status].join(", ");
            let help =
                format!("name the axes ({axes}) and a metric in a header row, or pass --column");
            at_line(Diagnostic::new("no header names a column of the results").help(help), 1)
        })?;
        let mut warnings = Vec::new();
        let sheet = nsight::by_launch(Sheet::read(measured, header, &mut warnings)?);
        let Join { keys, metrics, constants: fixed, warnings: twice } =
            Join::new(results, constants, &sheet, pairings)
                .map_err(|e| at_line(e, sheet.header_line))?;
        warnings.extend(twice.into_iter().map(|warning| at_line(warning, sheet.header_line)));
        let used: Vec<usize> =
            keys.iter().chain(&metrics).chain(&fixed).map(|pair| pair.theirs).collect();
        let (mark, doubt) =
            decimal_mark.map_or_else(|| sheet.decimal_mark(&used), |mark| (mark, None));
        let read = |metric: &Pair| {
            Readings::new(measured, &sheet, metric.theirs, &results.columns[metric.ours], mark)
        };
        let readings: Vec<Readings> = metrics.iter().map(read).collect::<Result<_, _>>()?;
        warnings.extend(readings.iter().filter_map(|readings| readings.warning.clone()));

        let matcher =
            Matcher { results, status, source: measured, sheet: &sheet, keys: &keys, mark };
        let has_reading = |row: &&Row| readings.iter().any(|readings| readings.of(row).is_some());
        let (mut usable, unusable): (Vec<&Row>, Vec<&Row>) =
            sheet.rows.iter().partition(has_reading);
        for (metric, readings) in metrics.iter().zip(&readings) {
            warnings.extend(matcher.unread_cells(&usable, metric.theirs, readings));
        }
        let mut foreign = Vec::new();
        for pair in &fixed {
            foreign.extend(matcher.keep_rows_at(&constants[pair.ours], pair.theirs, &mut usable));
        }
        if usable.is_empty()
            && let Some(error) = Diagnostic::all(foreign.drain(..))
        {
            return Err(error);
        }
        let mut groups = matcher.group(usable);
        let mut rows = Vec::new();
        for (metric, readings) in metrics.iter().zip(&readings) {
            rows.extend(matcher.compare(metric.ours, readings, &mut groups));
        }

        let unmatched = matcher.unmatched(&groups);
        let unusable = matcher.warn_of(&unusable, "have no measured number");
        if rows.is_empty() {
            let empty = || at_line(Diagnostic::new("there are no measurements"), sheet.header_line);
            let error = unmatched.or(unusable).unwrap_or_else(empty);
            return Err(error.help("measure the points that the scenario sweeps"));
        }
        warnings.extend([doubt, unusable, unmatched].into_iter().flatten());
        warnings.extend(matcher.averaged(&groups));
        warnings.extend(foreign);
        warnings.extend(matcher.unmeasured_axes(&rows));
        let columns = [&results.columns[..status], &FIGURES.map(String::from)].concat();
        Ok(Self { table: Table { columns, rows }, warnings })
    }

    /// Each metric's name and rows.
    pub fn by_metric(&self) -> impl Iterator<Item = (String, &[Vec<Value>])> {
        let metric = self.table.columns.len() - FIGURES.len();
        let groups = self.table.rows.chunk_by(move |a, b| a[metric] == b[metric]);
        groups.map(move |rows| (rows[0][metric].to_string(), rows))
    }
}

impl Errors {
    /// `None` if every measurement is zero.
    pub fn of(rows: &[Vec<Value>]) -> Option<Self> {
        let errors: Vec<f64> = rows.iter().filter_map(|row| row.last()?.real()).collect();
        let sizes = errors.iter().map(|error| error.abs());
        Some(Self {
            points: errors.len(),
            worst: sizes.clone().reduce(f64::max)?,
            mean: sizes.sum::<f64>() / errors.len() as f64,
            bias: errors.iter().sum::<f64>() / errors.len() as f64,
        })
    }
}
