//! The summary in a screenful.

use std::fmt::{self, Write};

use super::summary::{Gauge, Summary};
use super::words::shortened;
use crate::report::table::printable;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;
const BAR_WIDTH: usize = 12;
const MOST_UNITS: usize = 8;

/// `text` wrapped in a column beside `label`.
fn paragraph(out: &mut impl Write, label: &str, text: &str) -> fmt::Result {
    let mut line = format!("{label:<0$}", LABEL_WIDTH - 1);
    for word in printable(text).split_whitespace() {
        if line.chars().count() + 1 + word.chars().count() > WIDTH {
            writeln!(out, "{line}")?;
            line = " ".repeat(LABEL_WIDTH - 1);
        }
        write!(line, " {word}")?;
    }
    writeln!(out, "{line}")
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
                    &format!("The kernel is bound by {}. {}", finding.cause, finding.evidence),
                )?;
                paragraph(out, "Try", &finding.advice)?;
            } else {
                paragraph(out, "Also", &format!("By {}. {}", finding.cause, finding.evidence))?;
            }
        }
        self.tensor.iter().try_for_each(|tensor| paragraph(out, "Tensor", tensor))?;
        paragraph(out, "Occupancy", &self.occupancy)?;
        paragraph(out, "Warps", &self.latency_hiding)?;
        self.notes.iter().try_for_each(|note| paragraph(out, "Note", note))?;

        let units = ["How near each unit is to its peak".to_owned()].into_iter();
        let units: Vec<String> = units.chain(self.units.iter().take(MOST_UNITS).map(bar)).collect();
        let mut trials = Vec::new();
        trials.extend(
            self.what_ifs.first().map(|_| "What if, simulated: the speed-up with".to_owned()),
        );
        for Gauge { name, figure, note, .. } in &self.what_ifs {
            trials.push(format!("  {name:25}{figure:>7}"));
            trials.extend((!note.is_empty()).then(|| format!("    ({})", printable(note))));
        }
        writeln!(out)?;
        for row in 0..units.len().max(trials.len()) {
            let [unit, trial] =
                [&units, &trials].map(|column| column.get(row).map_or("", String::as_str));
            writeln!(out, "{}", format!("{unit:48}{trial}").trim_end())?;
        }

        write!(out, "\nThe costliest lines, by share of warp-cycles and main stall")?;
        let widest = self.costliest.iter().map(|line| line.name.chars().count()).max().unwrap_or(0);
        for Gauge { name, figure, note, .. } in &self.costliest {
            let line = printable(&format!("  {name:widest$} {figure:24} {note}"));
            write!(out, "\n{}", shortened(line.trim_end(), WIDTH))?;
        }
        Ok(())
    }
}
