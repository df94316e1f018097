//! What a study hands back: CSV files, tables, plots and the page that explains a kernel.
//! A cell is an [`expr::Value`](crate::expr::Value); `Missing` is written as an empty cell.
#![allow(unused_variables)]

use std::io::{self, Write};
use std::path::Path;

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
    pub fn read(path: &Path, keep: impl Fn(&str) -> bool) -> Result<Self, Diagnostic> { todo!() }
    /// The index of a column, under its own name or [`column_name`]; the error suggests one.
    pub fn column(&self, name: &str) -> Result<usize, Diagnostic> { todo!() }
    /// Aligned for a terminal, with rounded numbers and at most `most_rows` rows.
    pub fn to_terminal(&self, most_rows: usize) -> String { todo!() }
}

/// The CSV header of an axis: a dot becomes `_`.
pub fn column_name(axis: &str) -> String { todo!() }

/// Writes a CSV file a row at a time. Numbers read back exactly.
pub struct CsvWriter<W: Write>(W);

impl<W: Write> CsvWriter<W> {
    /// Writes the header, each name through [`column_name`].
    pub fn new(out: W, columns: &[impl AsRef<str>]) -> io::Result<Self> { todo!() }
    pub fn row(&mut self, cells: &[Value]) -> io::Result<()> { todo!() }
    /// Flushes, and gives the writer back.
    pub fn finish(self) -> io::Result<W> { todo!() }
}

/// Reads back, a row at a time, a file that [`CsvWriter`] wrote.
pub struct CsvReader {}

impl CsvReader {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> { todo!() }
    pub fn columns(&self) -> &[String] { todo!() }
}

impl Iterator for CsvReader {
    type Item = Result<Vec<Value>, Diagnostic>;
    fn next(&mut self) -> Option<Self::Item> { todo!() }
}

/// How a plot draws its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PlotKind {
    /// A line with markers for each series and y column.
    #[default]
    Line,
    /// A group of bars at each x.
    Bar,
    /// The y columns (or else the series) on top of each other at each x.
    Stack,
    /// A cell for each x and series, coloured by y.
    Heatmap,
}

/// What to draw. Columns are named as in [`Table::column`]. Rows that land on the same spot are
/// averaged, so put axes that should be told apart in `series` or `facet`.
#[derive(Clone, Debug, Default)]
pub struct PlotSpec {
    pub kind: PlotKind,
    pub x: String,
    /// One or more columns. A name that ends in `*` stands for all that start so (`stall_*`).
    pub y: Vec<String>,
    /// A series for each combination of these columns' values; the rows of a heat map.
    pub series: Vec<String>,
    /// A panel for each combination of these columns' values.
    pub facet: Vec<String>,
    pub log_x: bool,
    /// For a heat map, the colour scale.
    pub log_y: bool,
    pub title: String,
    /// Text to show for a column, unit included. The keys `x` and `y` name the axes themselves.
    /// Other columns are labelled from their names: `time_ns` is "time (ns)".
    pub labels: Vec<(String, String)>,
    /// Columns with the half-width of the error bar of each y column; or none.
    pub error: Vec<String>,
}

/// One picture in two formats.
pub struct Picture {
    pub svg: String,
    pub png: Vec<u8>,
}

/// Draws `table`. Rows with a missing x or y are left out; it is an error if none is left.
pub fn plot(table: &Table, spec: &PlotSpec) -> Result<Picture, Diagnostic> { todo!() }
