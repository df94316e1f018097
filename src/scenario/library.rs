//! Running a scenario from a program, with the results in memory.

use std::io;
use std::sync::Mutex;

use super::journal::{Archive, Header, Journal};
use super::record::Status;
use super::results::whole_sheet;
use super::runner::Runner;
use super::{Scenario, Shard, Workforce};
use crate::diagnostic::Diagnostic;
use crate::expr::Value;
use crate::report::column_name;
use crate::stats::Figure;

/// One row of a scenario's results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How the point ended.
    pub status: Status,
    /// Why it failed; empty if it did not.
    pub error: String,
    /// What its kernels printed.
    pub printed: Vec<u8>,
    cells: Vec<(String, Figure)>,
}

impl Outcome {
    /// The cell of an axis or a metric, as in `results.csv`; `None` if there is no such column.
    pub fn get(&self, column: &str) -> Option<&Figure> {
        let wanted = column_name(column);
        self.cells().find(|(name, _)| *name == wanted).map(|(_, figure)| figure)
    }

    /// The same as a number; `None` also for text and for a figure that is not modelled.
    pub fn number(&self, column: &str) -> Option<f64> {
        self.get(column)?.number()
    }

    /// Every column and its cell, in order.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &Figure)> {
        self.cells.iter().map(|(name, figure)| (name.as_str(), figure))
    }
}

impl Scenario {
    /// Simulates every point, on all cores, and returns them in sweep order. Only the buffers
    /// that have a `save` are written anywhere.
    ///
    /// ```no_run
    /// use warpsim::{Overrides, Scenario, Simulator};
    ///
    /// let overrides = Overrides::default().set("gpu.sms", 4);
    /// let scenario = Scenario::load(&Simulator::new(), "saxpy.toml", overrides)?;
    /// for outcome in scenario.run()? {
    ///     println!("{} {:?}", outcome.status, outcome.number("time_ns"));
    /// }
    /// # Ok::<(), warpsim::Diagnostic>(())
    /// ```
    pub fn run(&self) -> Result<Vec<Outcome>, Diagnostic> {
        self.run_with(&Workforce::default())
    }

    /// The same on at most this many cores, as with `--jobs`.
    pub fn run_on(&self, cores: usize) -> Result<Vec<Outcome>, Diagnostic> {
        self.run_with(&Workforce { jobs: Some(cores.max(1)), ..Workforce::default() })
    }

    fn run_with(&self, workforce: &Workforce) -> Result<Vec<Outcome>, Diagnostic> {
        let failed = |error| Diagnostic::new(format!("cannot use a temporary file: {error}"));
        self.run_through_journal(workforce).map_err(failed)
    }

    fn run_through_journal(&self, workforce: &Workforce) -> io::Result<Vec<Outcome>> {
        let file = tempfile::NamedTempFile::new()?;
        let mut archive = Archive::default();
        let journal = Mutex::new(Journal::open(file.path(), &Header::of(self), &mut archive)?);
        let runner = Runner {
            scenario: self,
            shard: Shard::WHOLE,
            archive: &archive,
            resume: false,
            journal: &journal,
            progress: &|_| (),
        };
        let locations = runner.run(workforce)?.locations;
        let columns: Vec<String> =
            self.columns.all().iter().map(|name| column_name(name)).collect();
        let sheet = whole_sheet(self, &archive, &locations)?;
        let outcomes = sheet.rows().map(|row| {
            let row = row?;
            Ok(Outcome {
                cells: columns.iter().cloned().zip(row.cells().into_iter().map(figure)).collect(),
                status: row.record.status,
                printed: row.record.printed_bytes(),
                error: row.record.error,
            })
        });
        outcomes.collect()
    }
}

fn figure(value: Value) -> Figure {
    match value {
        Value::Int(integer) => {
            u64::try_from(integer).map_or(Figure::Real(integer as f64), Figure::Count)
        }
        Value::Real(real) => Figure::Real(real),
        Value::Text(text) => Figure::Text(text.to_string()),
        Value::Missing => Figure::NotModelled,
    }
}
