//! Matches measured rows with the points of the results, and says which find none.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::Pair;
use super::number::{number, volume};
use super::readings::Readings;
use super::sheet::{Row, Sheet};
use super::{Constant, nsight};
use crate::diagnostic::{Diagnostic, Source};
use crate::expr::Value;
use crate::report::Table;

pub struct Matcher<'a> {
    pub results: &'a Table,
    /// The columns of the results before this one identify a point.
    pub status: usize,
    pub source: &'a Arc<Source>,
    pub sheet: &'a Sheet,
    pub keys: &'a [Pair],
    pub mark: char,
}

/// The measurements at one combination of axis values.
#[derive(Default)]
pub struct Group<'a> {
    rows: Vec<&'a Row>,
    is_simulated: bool,
}

/// By the [`spelling`] of each key.
type Groups<'a> = BTreeMap<Vec<String>, Group<'a>>;

/// How a setting is spelt for matching: numbers and flags to 12 digits, and text in lower case.
fn spelling(number: Option<f64>, text: &str) -> String {
    let text = text.to_lowercase();
    let number = number.or_else(|| text.parse::<bool>().ok().map(f64::from));
    number.map_or(text, |number| format!("{:.11e}", number + 0.0))
}

fn spell_value(value: &Value) -> String {
    spelling(value.real(), &value.to_string())
}

impl Matcher<'_> {
    /// `like` is a value that the scenario gives the same setting.
    fn spell_cell(&self, cell: &str, like: Option<&Value>) -> String {
        let volume = || like?.real().and(volume(cell));
        spelling(number(cell, self.mark).or_else(volume), cell)
    }

    /// Says `what` of `rows`, at the first of them; `None` if there are none.
    pub fn warn_of(&self, rows: &[&Row], what: &str) -> Option<Diagnostic> {
        let line = rows.iter().map(|row| row.line).min()?;
        let message = format!("{} of {} rows {what}", rows.len(), self.sheet.rows.len());
        Some(Diagnostic::new(message).at(self.source, self.source.line_span(line)))
    }

    /// Warns of the `rows` that have something other than a number in a metric's `column`.
    pub fn unread_cells(
        &self,
        rows: &[&Row],
        column: usize,
        readings: &Readings,
    ) -> Option<Diagnostic> {
        let is_unread = |row: &&Row| !row.cell(column).is_empty() && readings.of(row).is_none();
        let unread: Vec<&Row> = rows.iter().copied().filter(is_unread).collect();
        self.warn_of(
            &unread,
            &format!("have no number under `{}`", self.sheet.columns[column].header),
        )
    }

    /// Takes out the `rows` whose `column` has another value than a constant, and warns of them.
    pub fn keep_rows_at(
        &self,
        (name, value): &Constant,
        column: usize,
        rows: &mut Vec<&Row>,
    ) -> Option<Diagnostic> {
        let differs = |row: &mut &Row| {
            let cell = row.cell(column);
            !cell.is_empty() && self.spell_cell(cell, Some(value)) != spell_value(value)
        };
        let others: Vec<&Row> = rows.extract_if(.., differs).collect();
        let why = format!("are left out, as the scenario's `{name}` is {value}");
        Some(self.warn_of(&others, &why)?.help(format!(
            "sweep or --set `{name}` to compare them; if `{}` means something else, rename it",
            self.sheet.columns[column].header
        )))
    }

    pub fn group<'r>(&self, rows: Vec<&'r Row>) -> Groups<'r> {
        let first = self.results.rows.first();
        let mut groups = Groups::new();
        for row in rows {
            let spell =
                |key: &Pair| self.spell_cell(row.cell(key.theirs), first.map(|it| &it[key.ours]));
            groups.entry(self.keys.iter().map(spell).collect()).or_default().rows.push(row);
        }
        groups
    }

    /// A row of the comparison for each `ok` point that has `metric`, and a group that measured it.
    pub fn compare(
        &self,
        metric: usize,
        readings: &Readings,
        groups: &mut Groups<'_>,
    ) -> Vec<Vec<Value>> {
        let name = self.results.columns[metric].as_str();
        let mut rows = Vec::new();
        for point in self.results.rows.iter().filter(|point| point[self.status] == "ok".into()) {
            let key: Vec<String> =
                self.keys.iter().map(|key| spell_value(&point[key.ours])).collect();
            let Some(group) = groups.get_mut(&key) else { continue };
            let values: Vec<f64> = group.rows.iter().filter_map(|row| readings.of(row)).collect();
            let Some(model) = point[metric].real().filter(|_| !values.is_empty()) else { continue };
            group.is_simulated = true;
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let error = if mean == 0.0 {
                Value::Missing
            } else {
                (100.0 * (model - mean) / mean.abs()).into()
            };
            let figures = [name.into(), model.into(), mean.into(), error];
            rows.push([&point[..self.status], &figures].concat());
        }
        rows
    }

    pub fn unmatched(&self, groups: &Groups<'_>) -> Option<Diagnostic> {
        let rows = rows_of(groups, |group| !group.is_simulated);
        self.warn_of(&rows, "match no `ok` point with that metric")
    }

    /// Warns of rows that share a point, and again if they are launches of two kernels.
    pub fn averaged(&self, groups: &Groups<'_>) -> Vec<Diagnostic> {
        let rows = rows_of(groups, |group| group.is_simulated && group.rows.len() > 1);
        let help = "if a column tells them apart, pass --column 'NAME=HEADER'";
        let shared = self.warn_of(&rows, "share a point with another, and are averaged");
        let simulated = groups.values().filter(|group| group.is_simulated);
        let mixed = nsight::mixed_kernels(self.sheet, simulated.map(|group| &group.rows[..]));
        shared.map(|warning| warning.help(help)).into_iter().chain(mixed).collect()
    }

    /// Warns of each axis that varies over the comparison's `rows`, and that no column holds.
    pub fn unmeasured_axes(&self, rows: &[Vec<Value>]) -> Vec<Diagnostic> {
        // The first column is the point's number, which stands for every axis.
        let is_held = |axis: usize| self.keys.iter().any(|key| [0, axis].contains(&key.ours));
        let varies = |axis: usize| rows.iter().any(|row| row[axis] != rows[0][axis]);
        let warning = |axis: usize| {
            let axis = &self.results.columns[axis];
            let message = format!("every value of `{axis}` is compared with the same measurement");
            Diagnostic::new(message)
                .help(format!("if a column holds it, pass --column '{axis}=HEADER'"))
        };
        (1..self.status).filter(|&axis| !is_held(axis) && varies(axis)).map(warning).collect()
    }
}

fn rows_of<'r>(groups: &Groups<'r>, keep: fn(&Group<'_>) -> bool) -> Vec<&'r Row> {
    groups.values().filter(|group| keep(group)).flat_map(|group| &group.rows).copied().collect()
}
