//! A table of measurements as a spreadsheet, a profiler or a script saved it.

use crate::diagnostic::{Diagnostic, Source};

/// A space stands for any run of white space.
const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How many lines of titles and comments may come before the header.
const MAX_PREAMBLE: usize = 200;
/// Marks that only ever group thousands.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];

pub struct Sheet {
    pub headers: Vec<String>,
    pub header_line: u32,
    pub rows: Vec<Row>,
    separator: u8,
}

pub struct Row {
    pub line: u32,
    cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// The records of `text`, whose first line is number `first_line`.
fn records(text: &str, separator: u8, first_line: u32) -> Box<dyn Iterator<Item = Row> + '_> {
    if separator == b' ' {
        let words =
            |text: &str| text.trim_start_matches('#').split_whitespace().map(Into::into).collect();
        let lines = text.lines().zip(first_line..);
        return Box::new(lines.map(move |(text, line)| Row { line, cells: words(text) }));
    }
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    Box::new(reader.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // A record's position is that of the blank lines before it.
        let (line, start) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let blank = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        let cells = record.iter().map(|cell| cell.trim_matches('"').into()).collect();
        Row { line: first_line - 1 + line as u32 + blank as u32, cells }
    }))
}

impl Sheet {
    /// The header is the line, and the separator the one, that give the most `known` names.
    pub fn read(source: &Source, known: impl Fn(&str) -> bool) -> Option<Self> {
        let mut best: Option<((usize, usize), u8, u32, usize)> = None;
        let mut offset = 0;
        for (line, text) in (1..).zip(source.text().split_inclusive('\n').take(MAX_PREAMBLE)) {
            for separator in SEPARATORS {
                let Some(row) = records(text, separator, line).next() else { continue };
                // A title may use the columns' names too, so words are only the last resort.
                let names = row.cells.iter().filter(|cell| known(cell)).count();
                let delimited = separator != b' ' && row.cells.len() > 1;
                let score = (usize::from(delimited), names);
                if names > 0
                    && best.is_none_or(|(most, ..)| score > most || score == most && !delimited)
                {
                    best = Some((score, separator, line, offset));
                }
            }
            offset += text.len();
        }
        let (_, separator, header_line, offset) = best?;
        let mut rows = records(&source.text()[offset..], separator, header_line);
        let headers = rows.next()?.cells;
        let is_comment = |row: &Row| source.text()[source.line_span(row.line)].starts_with('#');
        let rows =
            rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()) && !is_comment(row));
        Some(Self { headers, header_line, rows: rows.collect(), separator })
    }

    /// A row with more cells than the header, as unquoted decimal commas make.
    pub fn overfull_row(&self) -> Option<&Row> {
        let spills = |row: &&Row| row.cells.iter().skip(self.headers.len()).any(|c| !c.is_empty());
        self.rows.iter().find(spills)
    }

    /// The decimal mark of `columns`, with a warning if their cells could be read either way.
    pub fn decimal_mark(&self, columns: &[usize]) -> (char, Option<Diagnostic>) {
        let mut doubtful = None;
        for cell in self.rows.iter().flat_map(|row| columns.iter().map(|&at| row.cell(at))) {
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

/// The number in `cell`, if it is well formed with `mark` as the decimal mark.
pub fn number(cell: &str, mark: char) -> Option<f64> {
    let other = if mark == '.' { ',' } else { '.' };
    let (cell, scale) = cell.strip_suffix('%').map_or((cell, 1.0), |rest| (rest.trim_end(), 100.0));
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole.split(|c| c == other || GROUPING.contains(&c)).collect();
    let leading = groups[0].trim_start_matches(['-', '+']);
    let grouped = (1..=3).contains(&leading.len())
        && !leading.starts_with('0')
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()));
    let point = if cell.contains(mark) { "." } else { "" };
    let value: f64 = format!("{}{point}{fraction}", groups.concat()).parse().ok()?;
    (value.is_finite() && (groups.len() == 1 || grouped)).then_some(value / scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_with_either_mark_and_any_grouping() {
        for cell in ["1234.5", "1,234.5", "1 234.5", "1'234.5", "1.2345E+03", "123450 %"] {
            let swapped = cell.replace('.', "#").replace(',', ".").replace('#', ",");
            assert_eq!((number(cell, '.'), number(&swapped, ',')), (Some(1234.5), Some(1234.5)));
        }
        for cell in ["12,5", "0,125", "1,2345", "n/a", "", "nan"] {
            assert_eq!(number(cell, '.'), None, "{cell}");
        }
    }
}
