//! What the terminal shows of a run: the first rows, the failures and the warnings.

use std::collections::BTreeMap;
use std::io;

use super::Sheet;
use super::rows::Row;
use super::summary::INTERVAL;
use crate::diagnostic::Diagnostic;
use crate::expr::Value;
use crate::report::Table;
use crate::scenario::Scenario;
use crate::scenario::digest::Digest;
use crate::scenario::emptiness::Fullest;
use crate::scenario::record::Status;

const MOST_ROWS: usize = 64;
const MOST_MESSAGES: usize = 10;

/// The built-in metrics that follow a scenario's own, as far as there is room.
const HEADLINES: [&str; 6] = [
    "time_ns",
    "cycles",
    "warp_instructions",
    "simt_efficiency",
    "achieved_occupancy",
    "dram_gbps",
];
const SAMPLING: [&str; 2] = ["sampled", "sampling_error"];
const FIGURES_SHOWN: usize = 5;

#[derive(Default)]
pub struct Tally {
    pub counts: BTreeMap<Status, usize>,
    /// The first rows, with the columns that matter most.
    pub table: Table,
    /// The same for the summary, if there is one.
    pub summary: Option<Table>,
    /// A line for each of the first points that failed.
    pub failures: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// The points that printed something.
    pub printed: Vec<usize>,
    /// A digest of each point's outcome.
    outcomes: Vec<u64>,
    fullest: Fullest,
}

impl Tally {
    /// Tallies rows that are not being written anywhere.
    pub fn of(sheet: &Sheet<'_>) -> io::Result<Self> {
        let mut tally = Self::new(sheet.scenario);
        sheet.rows().try_for_each(|row| row.map(|row| tally.add(&row)))?;
        tally.trim(sheet.scenario);
        Ok(tally)
    }

    pub(super) fn new(scenario: &Scenario) -> Self {
        Self {
            table: Table { columns: scenario.columns.all(), rows: Vec::new() },
            ..Self::default()
        }
    }

    pub fn points(&self) -> usize {
        self.counts.values().sum()
    }

    pub fn failed(&self) -> usize {
        self.points() - self.counts.get(&Status::Ok).unwrap_or(&0)
    }

    pub(super) fn add(&mut self, row: &Row<'_>) {
        let record = &row.record;
        *self.counts.entry(record.status).or_default() += 1;
        self.printed.extend((!record.printed.is_empty()).then_some(row.number));
        if self.table.rows.len() < MOST_ROWS {
            self.table.rows.push(row.cells());
        }
        if record.status != Status::Ok && self.failures.len() < MOST_MESSAGES {
            self.failures.push(row.point.failure(record.status, &record.error));
        }
        for warning in &row.warnings {
            let is_new = self.warnings.iter().all(|other| other.one_line() != warning.one_line());
            if is_new && self.warnings.len() < MOST_MESSAGES {
                self.warnings.push(warning.clone());
            }
        }
        if let Some(percent) = record.filled_percent {
            self.fullest.add(row.point.workload.place.source.name(), percent);
        }
        let own = &row.figures[..row.point.scenario.document.study.metrics.len()];
        let outcome = format!("{:?} {own:?} {:?}", record.totals, (&record.error, &record.printed));
        self.outcomes.push(if record.status.ran_to_end() {
            Digest::of(outcome).short() as u64
        } else {
            0
        });
    }

    pub(super) fn add_to_summary(&mut self, columns: &[String], cells: Vec<Value>) {
        let summary = self
            .summary
            .get_or_insert_with(|| Table { columns: columns.to_vec(), rows: Vec::new() });
        if summary.rows.len() < MOST_ROWS {
            summary.rows.push(cells);
        }
    }

    /// Warns of each axis along which no figure changes. It needs every point, and a sample
    /// has too few neighbours to tell.
    pub(super) fn check_axes(&mut self, scenario: &Scenario) {
        if scenario.document.study.sample.is_some() {
            return;
        }
        let sweep = &scenario.document.sweep;
        for (position, axis) in sweep.axes.iter().enumerate() {
            let same_as_previous = |number: usize| {
                let mut indices = scenario.indices(number);
                indices[position] = indices[position].checked_sub(1)?;
                let pair = [number, scenario.number_of(&indices)?].map(|at| self.outcomes[at]);
                (pair != [0, 0]).then_some(pair[0] == pair[1])
            };
            let mut comparisons = (0..scenario.len()).filter_map(same_as_previous).peekable();
            if comparisons.peek().is_some() && comparisons.all(|same| same) {
                let warning =
                    axis.name.place.error(format!("the axis `{}` changed nothing", axis.name.text));
                self.warnings.push(warning.help("every figure is the same at each of its values"));
            }
        }
    }

    /// Warns if a study leaves most of the GPU empty. One point alone compares nothing.
    pub(super) fn check_fullness(&mut self) {
        if self.points() > 1 {
            self.warnings.extend(self.fullest.warning());
        }
    }

    pub(super) fn trim(&mut self, scenario: &Scenario) {
        trim(&mut self.table, &["point", "status"], scenario);
        if let Some(summary) = &mut self.summary {
            trim(summary, &["points", "failed"], scenario);
        }
    }
}

/// Leaves the columns that a person looks at first.
fn trim(table: &mut Table, fixed: &[&str], scenario: &Scenario) {
    let metrics = &scenario.document.study.metrics;
    let is_own = |name: &str| scenario.document.study.metric_index(name).is_some();
    let columns = &scenario.columns;
    let is_wanted = |name: &str| {
        fixed.contains(&name)
            || columns.pareto.is_some_and(|at| columns.figures[at] == name)
            || scenario.document.study.objectives().any(|own| own.column.text == name)
            || columns.axes.iter().any(|axis| axis == name)
            || is_own(name)
            || name.strip_suffix(INTERVAL).is_some_and(is_own)
    };
    let mut kept: Vec<usize> =
        (0..table.columns.len()).filter(|&at| is_wanted(&table.columns[at])).collect();
    let headlines =
        HEADLINES.iter().filter(|name| !is_wanted(name)).filter_map(|name| table.column(name).ok());
    let filled = headlines.filter(|&at| table.rows.iter().any(|row| row[at] != Value::Missing));
    kept.extend(filled.take(FIGURES_SHOWN.saturating_sub(metrics.len()).max(1)));
    let of_sampling = SAMPLING.iter().filter_map(|name| table.column(name).ok());
    kept.extend(
        of_sampling
            .filter(|&at| scenario.overrides.sample.is_some() && !is_wanted(&table.columns[at])),
    );
    *table = table.select(&kept);
}
