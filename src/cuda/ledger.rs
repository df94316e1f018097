//! A program's results: a row for each launch as it ends, and their sums by kernel.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::selection::Turn;
use crate::diagnostic::{Diagnostic, unwritable};
use crate::exec::Hazards;
use crate::expr::Value;
use crate::gpu::{Failure, Launch};
use crate::program::plain_name;
use crate::report::{CsvWriter, Table, replace_file};
use crate::scenario::Status;
use crate::stats::Stats;

const LAUNCHES: &str = "launches.csv";
const KERNELS: &str = "kernels.csv";

#[rustfmt::skip]
const LAUNCH_COLUMNS: [&str; 15] = [
    "launch", "process", "kernel", "module", "status", "timed", "grid_x", "grid_y", "grid_z",
    "block_x", "block_y", "block_z", "shared_bytes", "registers", "start_ns",
];
const KERNEL_COLUMNS: [&str; 6] = ["kernel", "module", "launches", "timed", "failed", "time_share"];

/// A kernel's mangled name, and the number of its module if that could be read.
pub type KernelId = (String, Option<u64>);

/// A launch that has ended or been refused.
pub struct Row<'a> {
    pub turn: Turn,
    pub process: u64,
    pub kernel: &'a KernelId,
    pub launch: &'a Launch,
    pub registers: Option<u32>,
    pub start_ns: f64,
    pub outcome: Result<&'a Stats, &'a Failure>,
    pub hazards: Hazards,
}

#[derive(Default)]
struct Totals {
    name: String,
    module: Option<u64>,
    begun: u64,
    ended: u64,
    failed: u64,
    timed: u64,
    of_timed: Stats,
    of_untimed: Stats,
}

pub struct Ledger {
    folder: PathBuf,
    metrics: Vec<String>,
    /// An error once a row could not be written.
    launches: io::Result<CsvWriter<File>>,
    begun: u64,
    /// In the order of their first launches.
    kernels: IndexMap<KernelId, Totals>,
    /// The digests of their PTX.
    modules: IndexSet<[u8; 32]>,
    /// Of all the launches.
    pub hazards: Hazards,
}

impl Ledger {
    pub fn create(folder: &Path, metrics: Vec<String>) -> Result<Self, Diagnostic> {
        let path = folder.join(LAUNCHES);
        let failed = |error| unwritable(&path, &error);
        fs::create_dir_all(folder).map_err(|error| failed(error).help("choose another --out"))?;
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Diagnostic::new(format!("another run is writing `{}`", path.display()))
                .help("wait for it, or give this one another --out"));
        }
        file.set_len(0).map_err(failed)?;
        _ = fs::remove_file(folder.join(KERNELS));
        let columns = LAUNCH_COLUMNS.into_iter().chain(metrics.iter().map(String::as_str));
        let columns: Vec<&str> = columns.chain(["error"]).collect();
        let mut launches = CsvWriter::new(file, &columns).map_err(failed)?;
        launches.flush().map_err(failed)?;
        Ok(Self {
            folder: folder.to_owned(),
            metrics,
            launches: Ok(launches),
            begun: 0,
            kernels: IndexMap::new(),
            modules: IndexSet::new(),
            hazards: Hazards::default(),
        })
    }

    /// Modules count from 0, in the order in which they are first read.
    pub fn module_number(&mut self, digest: [u8; 32]) -> u64 {
        self.modules.insert_full(digest).0 as u64
    }

    pub fn begin(&mut self, kernel: &KernelId) -> Turn {
        let (name, module) = kernel;
        let first = || Totals { name: plain_name(name), module: *module, ..Totals::default() };
        let totals = self.kernels.entry(kernel.clone()).or_insert_with(first);
        let turn = Turn { of_all: self.begun, of_kernel: totals.begun };
        self.begun += 1;
        totals.begun += 1;
        turn
    }

    /// The row is on disk when this returns, whatever then becomes of the run.
    pub fn add(&mut self, row: Row<'_>) {
        let totals = &mut self.kernels[row.kernel];
        totals.add(row.outcome);
        let stats = row.outcome.ok();
        let (status, error) = match (row.outcome, row.hazards.summary()) {
            (Err(failure), _) => (Status::of(failure.kind), failure.message.clone()),
            (Ok(_), Some(hazards)) => (Status::Hazard, hazards),
            (Ok(_), None) => (Status::Ok, String::new()),
        };
        self.hazards.merge(row.hazards);
        let mut cells: Vec<Value> = vec![
            row.turn.of_all.into(),
            row.process.into(),
            totals.name.as_str().into(),
            totals.module.map_or(Value::Missing, Value::from),
            status.to_string().as_str().into(),
            stats.is_some_and(|stats| !stats.functional).into(),
        ];
        let Launch { grid, block, shared_bytes, .. } = row.launch;
        cells.extend(grid.iter().chain(block).chain([shared_bytes]).map(|&own| Value::from(own)));
        cells.push(row.registers.map_or(Value::Missing, |count| u64::from(count).into()));
        cells.push(row.start_ns.into());
        cells.extend(figures(stats, &self.metrics));
        cells.push(error.as_str().into());
        if let Ok(launches) = &mut self.launches
            && let Err(error) = launches.row(&cells).and_then(|()| launches.flush())
        {
            self.launches = Err(error);
        }
    }

    /// The mangled name of each kernel that was launched.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(|(name, _)| name.as_str())
    }

    pub fn has_timed(&self) -> bool {
        self.kernels.values().any(|totals| totals.timed != 0)
    }

    /// How many launches have begun and not ended.
    pub fn unfinished(&self) -> u64 {
        self.kernels.values().map(|totals| totals.begun - totals.ended).sum()
    }

    /// Writes the sums by kernel, and gives them, the costliest first. It takes no more rows.
    pub fn close(&mut self) -> Result<Table, Diagnostic> {
        let closed = Err(io::ErrorKind::BrokenPipe.into());
        let launches = std::mem::replace(&mut self.launches, closed);
        launches.map_err(|error| unwritable(&self.folder.join(LAUNCHES), &error))?;
        let mut kernels: Vec<&Totals> = self.kernels.values().filter(|of| of.ended != 0).collect();
        kernels.sort_by_key(|totals| std::cmp::Reverse(totals.of_timed.timed.cycles));
        let cycles: u64 = kernels.iter().map(|totals| totals.of_timed.timed.cycles).sum();
        let columns = KERNEL_COLUMNS.map(String::from).into_iter().chain(self.metrics.clone());
        let rows = kernels.iter().map(|totals| totals.cells(cycles, &self.metrics));
        let table = Table { columns: columns.collect(), rows: rows.collect() };
        let path = self.folder.join(KERNELS);
        replace_file(&path, |out| out.write_all(&table.to_csv()))
            .map_err(|error| unwritable(&path, &error))?;
        Ok(table)
    }
}

impl Totals {
    fn add(&mut self, outcome: Result<&Stats, &Failure>) {
        self.ended += 1;
        match outcome {
            Ok(stats) if stats.functional => self.of_untimed.add(stats),
            Ok(stats) => {
                self.timed += 1;
                self.of_timed.add(stats);
            }
            Err(_) => self.failed += 1,
        }
    }

    fn cells(&self, all_cycles: u64, metrics: &[String]) -> Vec<Value> {
        let share = self.of_timed.timed.cycles as f64 / all_cycles.max(1) as f64;
        let (share, stats) = match self.timed {
            0 => (Value::Missing, Some(&self.of_untimed).filter(|_| self.failed < self.ended)),
            _ => (share.into(), Some(&self.of_timed)),
        };
        let counts = [self.ended, self.timed, self.failed].map(Value::from);
        let module = self.module.map_or(Value::Missing, Value::from);
        let own = [self.name.as_str().into(), module].into_iter().chain(counts).chain([share]);
        own.chain(figures(stats, metrics)).collect()
    }
}

fn figures(stats: Option<&Stats>, metrics: &[String]) -> impl Iterator<Item = Value> {
    metrics.iter().map(move |name| stats.map_or(Value::Missing, |stats| stats.metric(name).into()))
}
