//! A table of measurements as a spreadsheet, a profiler or a script saved it.

use std::rc::Rc;
use std::sync::Arc;

use super::nsight;
use super::number::number;
use super::unit::{Unit, split_unit, unit_in};
use crate::diagnostic::{Diagnostic, Source};

/// A space stands for any run of white space.
const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How many lines of titles and comments may come before the header.
const MAX_PREAMBLE: usize = 200;
/// What starts a comment, or a message of a profiler.
const REMARKS: [&str; 2] = ["#", "=="];

pub struct Sheet {
    pub columns: Vec<Column>,
    pub header_line: u32,
    pub rows: Vec<Row>,
    pub separator: u8,
}

#[derive(Clone)]
pub struct Column {
    pub header: String,
    /// The metric that a profiler's name stands for.
    pub counterpart: Option<String>,
}

pub struct Row {
    pub line: u32,
    pub cells: Vec<String>,
    units: Rc<Vec<String>>,
}

impl Row {
    pub fn new(line: u32, cells: Vec<String>) -> Self {
        Self { line, cells, units: Rc::default() }
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn put(&mut self, column: usize, cell: &str, unit: &str) {
        for (texts, text) in [(&mut self.cells, cell), (Rc::make_mut(&mut self.units), unit)] {
            texts.resize(texts.len().max(column + 1), String::new());
            texts[column] = text.into();
        }
    }

    /// Whether a cell is a number with either decimal mark.
    pub fn has_number(&self, column: usize) -> bool {
        ".,".chars().any(|mark| number(split_unit(self.cell(column)).0, mark).is_some())
    }

    fn is_of_units(&self) -> bool {
        self.cells.iter().any(|cell| Unit::parse(cell).is_some())
            && !(0..self.cells.len()).any(|column| self.has_number(column))
    }
}

/// Where a table starts.
#[derive(Clone, Copy)]
pub struct Header {
    separator: u8,
    line: u32,
    offset: usize,
}

/// The records of `text`, whose first line is number `first_line`.
fn records(text: &str, separator: u8, first_line: u32) -> Box<dyn Iterator<Item = Row> + '_> {
    if separator == b' ' {
        let words =
            |text: &str| text.trim_start_matches('#').split_whitespace().map(Into::into).collect();
        let lines = text.lines().zip(first_line..);
        return Box::new(lines.map(move |(text, line)| Row::new(line, words(text))));
    }
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    Box::new(reader.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // A record's position is that of the blank lines before it.
        let (line, start) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let blank = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        let cells = record.iter().map(|cell| cell.trim_matches('"').into()).collect();
        Row::new(first_line - 1 + line as u32 + blank as u32, cells)
    }))
}

impl Header {
    /// The line, and the separator, that give the most `known` names.
    pub fn find(source: &Source, known: impl Fn(&str) -> bool) -> Option<Self> {
        if let Some(offset) = source.text().find(nsight::HEADER_START)
            && source.line_span(source.line_of(offset)).start == offset
        {
            return Some(Self { separator: b',', line: source.line_of(offset), offset });
        }
        let mut best: Option<((usize, usize), Self)> = None;
        let mut offset = 0;
        for (line, text) in (1..).zip(source.text().split_inclusive('\n').take(MAX_PREAMBLE)) {
            for separator in SEPARATORS {
                let Some(row) = records(text, separator, line).next() else { continue };
                // A title may use the columns' names too, so words are only the last resort.
                let names = row.cells.iter().filter(|cell| known(cell)).count();
                let delimited = separator != b' ' && row.cells.len() > 1;
                let score = (usize::from(delimited), names);
                if names > 0
                    && best.is_none_or(|(most, _)| score > most || score == most && !delimited)
                {
                    best = Some((score, Self { separator, line, offset }));
                }
            }
            offset += text.len();
        }
        Some(best?.1)
    }
}

impl Sheet {
    /// Reads the rows under `header`, which may come again where files were joined. A row of
    /// units may follow it.
    pub fn read(
        source: &Arc<Source>,
        header: Header,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let Header { separator, line: header_line, offset } = header;
        let all: Vec<Row> = records(&source.text()[offset..], separator, header_line).collect();
        warnings.extend(quoted_lines(source, &all)?);
        let headers = all.first().map_or_else(Vec::new, |row| row.cells.clone());
        let refuse = |row: &Row, message: &str, help: &str| {
            Err(Diagnostic::new(message).help(help).at(source, source.line_span(row.line)))
        };
        // An export quotes every cell, so another line is the program's output, unless it fits.
        let is_export = source.text()[offset..].starts_with(nsight::HEADER_START);
        let mut rows = Vec::new();
        let mut units = Rc::default();
        let mut follows_header = false;
        for row in all {
            let line = &source.text()[source.line_span(row.line)];
            if row.cells == headers {
                units = Rc::default();
                follows_header = true;
            } else if line.starts_with(nsight::HEADER_START) {
                let help = "export the same metrics each time, or leave out `--page raw`";
                return refuse(&row, "this header differs from the first", help);
            } else if REMARKS.iter().any(|start| line.starts_with(start))
                || row.cells.iter().all(String::is_empty)
                || is_export && !line.starts_with('"') && row.cells.len() != headers.len()
            {
                continue;
            } else if row.cells.iter().skip(headers.len()).any(|cell| !cell.is_empty()) {
                let help = "quote numbers that have commas, or separate the cells with `;`";
                return refuse(&row, "this row has more cells than the header", help);
            } else if std::mem::take(&mut follows_header) && row.is_of_units() {
                units = Rc::new(row.cells);
            } else {
                rows.push(Row { units: Rc::clone(&units), ..row });
            }
        }
        let column =
            |header: String| Column { counterpart: nsight::counterpart(&header, false), header };
        Ok(Self {
            columns: headers.into_iter().map(column).collect(),
            header_line,
            rows,
            separator,
        })
    }

    pub fn position(&self, header: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.header.eq_ignore_ascii_case(header))
    }

    /// The number in a cell, and the unit that the cell, its row or its header gives it.
    pub fn quantity<'a>(
        &'a self,
        row: &'a Row,
        column: usize,
        mark: char,
    ) -> Option<(f64, Option<&'a str>)> {
        let (amount, own) = split_unit(row.cell(column));
        let of_row = row.units.get(column).map(String::as_str).filter(|unit| !unit.is_empty());
        let unit = own.or(of_row).or_else(|| unit_in(&self.columns[column].header));
        Some((number(amount, mark)?, unit))
    }

    /// The decimal mark of `columns`, with a warning if their cells could be read either way.
    pub fn decimal_mark(&self, columns: &[usize]) -> (char, Option<Diagnostic>) {
        let mut doubtful = None;
        let cells = self.rows.iter().flat_map(|row| columns.iter().map(|&at| row.cell(at)));
        for (cell, _) in cells.map(split_unit) {
            match (number(cell, '.'), number(cell, ',')) {
                (Some(_), None) => return ('.', None),
                (None, Some(_)) => return (',', None),
                (point, comma) if point != comma => doubtful = doubtful.or(Some(cell)),
                _ => {}
            }
        }
        let Some(cell) = doubtful else { return ('.', None) };
        let mark = if cell.contains(',') && self.separator != b',' { ',' } else { '.' };
        let warning = (cell.contains(',') || self.separator == b';').then(|| {
            let value = number(cell, mark).unwrap_or(f64::NAN);
            Diagnostic::new(format!("`{cell}` is read as {value}"))
                .help("if that is wrong, pass --decimal-mark")
        });
        (mark, warning)
    }
}

/// Refuses a quote that takes in the rest of the file, and warns of one that takes in some lines.
fn quoted_lines(source: &Arc<Source>, rows: &[Row]) -> Result<Option<Diagnostic>, Diagnostic> {
    let spans_lines = |row: &&Row| row.cells.iter().any(|cell| cell.contains('\n'));
    if let Some(row) = rows.last().filter(spans_lines) {
        let span = source.line_span(row.line);
        if source.text()[span.start..].matches('"').count() % 2 == 1 {
            let error = Diagnostic::new("a quote in this row is never closed");
            return Err(error.help("close it, or remove it").at(source, span));
        }
    }
    Ok(rows.iter().find(spans_lines).map(|row| {
        Diagnostic::new("a quote makes the lines after this one a part of its row")
            .help("if they are rows of their own, close the quote")
            .at(source, source.line_span(row.line))
    }))
}
