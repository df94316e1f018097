//! The numbers of one measured column, in the unit of its metric.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::nsight;
use super::sheet::{Row, Sheet};
use super::unit::{Unit, unit_in};
use crate::diagnostic::{Diagnostic, Source};

pub struct Readings {
    by_line: BTreeMap<u32, f64>,
    /// Says so if a unit was taken on trust.
    pub warning: Option<Diagnostic>,
}

impl Readings {
    pub fn new(
        source: &Arc<Source>,
        sheet: &Sheet,
        column: usize,
        metric: &str,
        mark: char,
    ) -> Result<Self, Diagnostic> {
        const NAME_THE_UNIT: &str =
            "to have it converted, end the metric's name in its unit, as in `time_us`";
        let header = &sheet.columns[column].header;
        let wanted = Unit::of_metric(metric);
        let mut by_line = BTreeMap::new();
        let mut trusted: Option<&str> = None;
        for row in &sheet.rows {
            let Some((amount, unit)) = sheet.quantity(row, column, mark) else { continue };
            let refuse = |message: String, help: &str| {
                Diagnostic::new(message).help(help).at(source, source.line_span(row.line))
            };
            let amount = match (unit, wanted) {
                (None, _) => amount,
                (Some(unit), None) if Unit::parse(unit).is_some_and(Unit::is_count) => amount,
                (Some(unit), Some(wanted)) => {
                    let converted = Unit::parse(unit).and_then(|own| own.convert(amount, wanted));
                    converted.ok_or_else(|| {
                        let message =
                            format!("`{header}` is in {unit}, which is no unit of `{metric}`");
                        refuse(message, "pair it with another metric, with --column")
                    })?
                }
                (Some(_), None) if row.cell(column).ends_with('%') => amount / 100.0,
                (Some(unit), None) => match trusted.replace(unit) {
                    Some(other) if !are_one_unit(other, unit) => {
                        let message = format!("`{header}` is in both {other} and {unit}");
                        return Err(refuse(message, NAME_THE_UNIT));
                    }
                    _ => amount,
                },
            };
            by_line.insert(row.line, amount / nsight::divisor(header, metric));
        }
        let warning = trusted.filter(|&unit| unit_in(header) != Some(unit)).map(|unit| {
            Diagnostic::new(format!("`{metric}` is taken to be in {unit}, as `{header}` is"))
                .help(NAME_THE_UNIT)
        });
        Ok(Self { by_line, warning })
    }

    pub fn of(&self, row: &Row) -> Option<f64> {
        self.by_line.get(&row.line).copied()
    }
}

fn are_one_unit(one: &str, other: &str) -> bool {
    one == other || Unit::parse(one).is_some_and(|unit| Some(unit) == Unit::parse(other))
}
