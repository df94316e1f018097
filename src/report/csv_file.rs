//! CSV files that load in pandas, R and spreadsheets as they are, and read back to the same bytes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, unreadable};
use crate::expr::Value;

/// The CSV header of an axis: a dot becomes `_`.
pub fn column_name(axis: &str) -> String {
    axis.replace('.', "_")
}

/// Whether a spreadsheet could run `text`, or `text` could be taken for such a one made safe.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

fn guarded(text: &str) -> String {
    if needs_guard(text) { format!("'{text}") } else { text.into() }
}

fn unguarded(field: &str) -> &str {
    field.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(field)
}

/// A field is a number only if it is written as we or pandas would write one, so `007` stays text.
fn cell(field: &str) -> Value {
    if field.is_empty() {
        return Value::Missing;
    }
    let number = field.parse().map(Value::Int).or_else(|_| field.parse().map(Value::Real));
    number
        .ok()
        .filter(|number| number.to_string() == field.strip_suffix(".0").unwrap_or(field))
        .unwrap_or_else(|| unguarded(field).into())
}

/// Writes a CSV file a row at a time. Numbers read back exactly.
pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    /// Writes the header, each name through [`column_name`].
    pub fn new(out: W, columns: &[impl AsRef<str>]) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(columns.iter().map(|name| guarded(&column_name(name.as_ref()))))?;
        Ok(Self(writer))
    }

    pub fn row(&mut self, cells: &[Value]) -> io::Result<()> {
        Ok(self.0.write_record(cells.iter().map(|cell| match cell {
            Value::Text(text) => guarded(text),
            other => other.to_string(),
        }))?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    /// Flushes, and gives the writer back.
    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// Reads back, a row at a time, a file that [`CsvWriter`] wrote.
pub struct CsvReader {
    path: PathBuf,
    columns: Vec<String>,
    records: csv::StringRecordsIntoIter<File>,
}

impl CsvReader {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        let mut reader = csv::Reader::from_reader(file);
        let header = reader.headers().map_err(|error| damaged(path, &error))?;
        let columns = header.iter().map(|name| unguarded(name).into()).collect();
        Ok(Self { path: path.into(), columns, records: reader.into_records() })
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }
}

impl Iterator for CsvReader {
    type Item = Result<Vec<Value>, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        let record = self.records.next()?.map_err(|error| damaged(&self.path, &error));
        Some(record.map(|record| record.iter().map(cell).collect()))
    }
}

fn damaged(path: &Path, error: &csv::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read `{}`: {error}", path.display()))
        .help("`warpsim run` writes it anew")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(cells: &[Value]) -> String {
        let mut writer = CsvWriter::new(Vec::new(), &vec!["gpu.sms"; cells.len()]).unwrap();
        writer.row(cells).unwrap();
        String::from_utf8(writer.finish().unwrap()).unwrap()
    }

    #[test]
    fn text_never_becomes_a_formula_but_negative_numbers_stay_numbers() {
        let cells = ["=1+1".into(), " @a".into(), Value::Int(-3), Value::Missing];
        assert_eq!(written(&cells), "gpu_sms,gpu_sms,gpu_sms,gpu_sms\n'=1+1,' @a,-3,\n");
    }

    #[test]
    fn cells_read_back_as_they_were() {
        let texts = ["=a", "'=a", "'a", "007", "-5", "a,\"b\"\nc", "infinity"].map(Value::from);
        let numbers = [0.1, 1e-300, -1e300, f64::INFINITY].map(Value::Real);
        let cells = [&texts[..], &numbers, &[u64::MAX.into(), Value::Missing]].concat();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, written(&cells)).unwrap();
        assert_eq!(CsvReader::open(file.path()).unwrap().next().unwrap().unwrap(), cells);
    }
}
