//! Decides which measured column stands for which column of the results.

use super::sheet::{Sheet, number};
use super::{Constant, Pairing};
use crate::diagnostic::Diagnostic;
use crate::report::Table;

/// The header of a column of measurements that names no metric, and the metric that it is taken for.
const UNNAMED: (&str, &str) = ("measured", "predicted");

/// Columns of the results, each with its column in the sheet.
pub struct Join {
    pub keys: Vec<(usize, usize)>,
    pub metrics: Vec<(usize, usize)>,
    /// The same for the scenario's constants.
    pub constants: Vec<(usize, usize)>,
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
        [whole.clone(), whole.replace(UNNAMED.0, ""), format!("gpu{whole}"), without_unit];
    let position =
        |spelling: &String| results.columns.iter().position(|c| simplified(c) == *spelling);
    // A percentage is not the ratio of the same name.
    spellings.iter().find_map(position).filter(|_| !header.contains('%'))
}

/// Whether a cell could be part of the header.
pub fn is_header(results: &Table, pairings: &[Pairing], cell: &str) -> bool {
    let given = pairings.iter().filter_map(|pairing| pairing.header.as_deref());
    let is_given = given.chain([UNNAMED.0]).any(|header| simplified(header) == simplified(cell));
    is_given || named(results, cell).is_some()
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
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        let mut unplaced = None;
        for Pairing { column, header } in pairings {
            let column = results.column(column)?;
            let is_it = |own: &String| match header {
                Some(header) => simplified(own) == simplified(header),
                None => named(results, own) == Some(column),
            };
            match (sheet.headers.iter().position(is_it), header) {
                (Some(at), _) => pairs.push((column, at)),
                (None, None) if unplaced.is_none() => unplaced = Some(column),
                (None, _) => {
                    let header = header.as_ref().unwrap_or(&results.columns[column]);
                    let error = Diagnostic::new(format!("there is no measured column `{header}`"));
                    return Err(error.suggest(header, &sheet.headers));
                }
            }
        }
        let chosen = unplaced.is_some() || pairs.iter().any(|&(column, _)| column > status);
        let has_numbers = |at| {
            sheet
                .rows
                .iter()
                .any(|row| ".,".chars().any(|mark| number(row.cell(at), mark).is_some()))
        };
        let mut spare = Vec::new();
        for (at, header) in sheet.headers.iter().enumerate() {
            match named(results, header) {
                _ if pairs.iter().any(|pair| pair.1 == at) => {}
                Some(column) if pairs.iter().any(|pair| pair.0 == column) => {}
                Some(column) if column < status => pairs.push((column, at)),
                Some(column) if results.columns[column] == "error" || column == status => {}
                Some(column) if !chosen && has_numbers(at) => pairs.push((column, at)),
                _ if has_numbers(at) && !header.is_empty() => spare.push(at),
                _ => {}
            }
        }
        if !chosen && pairs.iter().all(|&(column, _)| column < status) {
            unplaced = Some(results.column(UNNAMED.1).map_err(|_| unpaired(sheet, &spare))?);
        }
        if let Some(column) = unplaced {
            let unnamed =
                spare.iter().find(|&&at| simplified(&sheet.headers[at]).starts_with(UNNAMED.0));
            let only = spare.first().filter(|_| spare.len() == 1);
            pairs.push((column, *unnamed.or(only).ok_or_else(|| unpaired(sheet, &spare))?));
        }
        let (fixed, own): (Vec<_>, _) =
            pairs.into_iter().partition(|pair| pair.0 < constants.len());
        let own = own.into_iter().map(|(column, at)| (column - constants.len(), at));
        let (keys, metrics) = own.partition(|&(column, _)| column < status - constants.len());
        Ok(Self { keys, metrics, constants: fixed })
    }
}

fn unpaired(sheet: &Sheet, spare: &[usize]) -> Diagnostic {
    let Some(&last) = spare.last() else {
        return Diagnostic::new("no column holds measured numbers")
            .help("add one that is named after a metric, such as `time_ns`");
    };
    let header = &sheet.headers[last];
    Diagnostic::new("cannot tell which metric was measured").help(format!(
        "if `{header}` has a metric's unit, pass --column 'METRIC={header}'; units are not \
         converted, so for another add a formula to `[metrics]`, as in time_us = \"time_ns / 1000\""
    ))
}
