//! A table of results, and its look in a terminal.

use std::path::Path;

use comfy_table::{CellAlignment, presets};

use super::number::rounded;
use super::{CsvReader, CsvWriter, column_name};
use crate::diagnostic::Diagnostic;
use crate::expr::Value;

/// Rows of cells under named columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// Reads the columns that `keep` accepts from a file that [`CsvWriter`] wrote.
    pub fn read(path: &Path, keep: impl Fn(&str) -> bool) -> Result<Self, Diagnostic> {
        let reader = CsvReader::open(path)?;
        let all = reader.columns().iter().cloned().enumerate();
        let (kept, columns): (Vec<usize>, _) = all.filter(|(_, name)| keep(name)).unzip();
        let rows =
            reader.map(|row| row.map(|row| kept.iter().map(|&at| row[at].clone()).collect()));
        Ok(Self { columns, rows: rows.collect::<Result<_, _>>()? })
    }

    /// The index of a column, under its own name or [`column_name`]; the error suggests one.
    pub fn column(&self, name: &str) -> Result<usize, Diagnostic> {
        let wanted = column_name(name);
        self.columns.iter().position(|column| column_name(column) == wanted).ok_or_else(|| {
            Diagnostic::new(format!("there is no column `{name}`")).suggest(name, &self.columns)
        })
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let written = CsvWriter::new(Vec::new(), &self.columns).and_then(|mut writer| {
            self.rows.iter().try_for_each(|row| writer.row(row))?;
            writer.finish()
        });
        written.expect("every row has a cell for each column")
    }

    /// The columns at these indices, in this order.
    pub fn select(&self, columns: &[usize]) -> Self {
        let cells = |row: &Vec<Value>| columns.iter().map(|&at| row[at].clone()).collect();
        Self {
            columns: columns.iter().map(|&at| self.columns[at].clone()).collect(),
            rows: self.rows.iter().map(cells).collect(),
        }
    }

    /// Aligned for a terminal, with rounded numbers and at most `most_rows` rows.
    pub fn to_terminal(&self, most_rows: usize) -> String {
        let shown = &self.rows[..self.rows.len().min(most_rows)];
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(self.columns.iter().map(|name| printable(name)));
        table.add_rows(shown.iter().map(|row| row.iter().map(readable)));
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if at == 0 { 0 } else { 2 }, 0));
            if !shown.iter().any(|row| matches!(row.get(at), Some(Value::Text(_)))) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        match self.rows.len() - shown.len() {
            0 => table.trim_fmt(),
            hidden => format!("{}\n... and {hidden} more", table.trim_fmt()),
        }
    }
}

/// A cell as a person would want it.
pub fn readable(cell: &Value) -> String {
    match cell {
        Value::Real(value) => rounded(*value, 4),
        other => printable(&other.to_string()),
    }
}

/// Users' text on one line, with nothing that a terminal would obey or XML refuse.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_align_right_and_a_long_table_says_what_it_left_out() {
        let row = |name: &str, value: f64| vec![name.into(), value.into()];
        let rows = vec![row("a\x1b", 1.23456), row("longer", 100.0), row("c", 0.0)];
        let table = Table { columns: vec!["design".into(), "x".into()], rows };
        assert_eq!(
            table.to_terminal(2),
            "design      x\na       1.235\nlonger    100\n... and 1 more"
        );
    }
}
