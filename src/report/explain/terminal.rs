//! The summary in a screenful.

use std::fmt::{self, Write};

use super::costliest::{Part, Row, rows_in_brief, rows_opened};
use super::gauges::{Gauge, UNITS_TITLE, WHAT_IFS_TITLE};
use super::side_by_side::SideBySide;
use super::summary::Summary;
use super::words::shortened;
use crate::report::table::printable;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;
const BAR_WIDTH: usize = 12;
const MOST_UNITS: usize = 8;
const MOST_LABEL_CHARS: usize = 60;
/// The room beside a what-if.
const SHORT_NOTE_CHARS: usize = 16;

/// A word that is wider than `width` has a line of its own.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => {
                line.extend([" ", word])
            }
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// `text` wrapped in a column beside `label`.
fn paragraph(out: &mut impl Write, label: &str, text: &str) -> fmt::Result {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    let mut lines = labels.zip(wrapped(text, WIDTH - LABEL_WIDTH));
    lines.try_for_each(|(label, line)| writeln!(out, "{label:LABEL_WIDTH$}{line}"))
}

fn bar(gauge: &Gauge) -> String {
    let filled = "█".repeat((gauge.share * BAR_WIDTH as f64).round() as usize);
    format!("  {:22}{filled:·<BAR_WIDTH$} {:>4}", gauge.name, gauge.figure)
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}\n{}\n", printable(&self.title), printable(&self.subject))?;
        for (at, finding) in self.findings.iter().enumerate() {
            if at == 0 {
                paragraph(
                    out,
                    "Bottleneck",
                    &format!("{} {}", finding.headline, finding.evidence),
                )?;
                paragraph(out, "Try", &finding.advice)?;
            } else {
                paragraph(out, "Also", &format!("By {}. {}", finding.cause, finding.evidence))?;
            }
        }
        self.tensor.iter().try_for_each(|tensor| paragraph(out, "Tensor", tensor))?;
        self.sectors.iter().try_for_each(|sectors| paragraph(out, "Sectors", sectors))?;
        paragraph(out, "Occupancy", &self.occupancy)?;
        paragraph(out, "Warps", &self.latency_hiding)?;
        self.doubts.iter().chain(&self.notes).try_for_each(|note| paragraph(out, "Note", note))?;

        let units = [UNITS_TITLE.to_owned()].into_iter();
        let units: Vec<String> = units.chain(self.units.iter().take(MOST_UNITS).map(bar)).collect();
        let mut trials = Vec::new();
        trials.extend(self.what_ifs.first().map(|_| WHAT_IFS_TITLE.to_owned()));
        for Gauge { name, figure, note, .. } in &self.what_ifs {
            if note.len() <= SHORT_NOTE_CHARS {
                trials.push(format!("  {name:25}{figure:>7}  {}", printable(note)));
            } else {
                trials.extend([
                    format!("  {name:25}{figure:>7}"),
                    format!("    ({})", printable(note)),
                ]);
            }
        }
        writeln!(out)?;
        for row in 0..units.len().max(trials.len()) {
            let [unit, trial] =
                [&units, &trials].map(|column| column.get(row).map_or("", String::as_str));
            writeln!(out, "{}", format!("{unit:48}{trial}").trim_end())?;
        }

        write!(out, "\nThe costliest lines, by share of warp-cycles and main stall")?;
        let rows = match &self.opened {
            Some(name) => rows_opened(&self.costliest, name),
            None => rows_in_brief(&self.costliest),
        };
        let label = |row: &Row| {
            shortened(&format!("{}{}", "  ".repeat(row.depth), row.part.name), MOST_LABEL_CHARS)
        };
        // Long names of functions must not push the lines' source off the screen.
        let widest = |of_lines: bool| {
            let alike = rows.iter().filter(|row| (row.depth == 0) == of_lines);
            alike.map(|row| label(row).chars().count()).max().unwrap_or(0)
        };
        let [of_lines, of_functions] = [true, false].map(widest);
        for row in &rows {
            let widest = if row.depth == 0 { of_lines } else { of_functions };
            let room = if row.depth == 0 { 19 } else { 16 };
            let Part { figure, stall, text, .. } = row.part;
            let line =
                printable(&format!("  {:widest$} {figure:>4} {stall:room$} {text}", label(row)));
            write!(out, "\n{}", shortened(line.trim_end(), WIDTH))?;
        }
        if let (None, Some(row)) = (&self.opened, rows.iter().find(|row| row.hides_calls)) {
            write!(
                out,
                "\n  To see every inlined function, add --open {}",
                printable(&row.part.name)
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for SideBySide {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LABEL: usize = 26;
        const COLUMN: usize = (WIDTH - LABEL) / 2;
        write!(out, "{}", self.headline)?;
        for section in &self.sections {
            writeln!(out)?;
            if !section.title.is_empty() {
                write!(out, "\n{}", section.title)?;
            }
            for row in &section.rows {
                let indent = if section.title.is_empty() { "" } else { "  " };
                let label = [format!("{indent}{}", row.label)];
                let [first, second] = row.cells.each_ref().map(|cell| wrapped(cell, COLUMN - 2));
                for at in 0..first.len().max(second.len()) {
                    let [label, first, second] = [&label[..], &first, &second]
                        .map(|lines| lines.get(at).map_or("", String::as_str));
                    let line = format!("{label:LABEL$} {first:COLUMN$}{second}");
                    write!(out, "\n{}", line.trim_end())?;
                }
            }
        }
        Ok(())
    }
}
