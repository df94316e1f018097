//! A run and the folder that it writes: `DIR/NAME/`, with the journals in `.journal/`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::journal::{Archive, Header, Journal, Location, Manifest};
use super::merge::Shards;
use super::results::{self, Provenance, Sheet, Tally};
use super::runner::{Progress, Runner, Settled};
use super::shard::Shard;
use super::{Scenario, Workforce};
use crate::diagnostic::{Diagnostic, unreadable, unwritable};

const JOURNALS: &str = ".journal";
const WHOLE: &str = "whole.log";

/// The folder of one scenario's results.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// `out`, and then the stem of the scenario's file.
    pub fn new(out: &Path, scenario: &Path) -> Self {
        let stem = scenario.file_stem().filter(|stem| *stem != ".." && *stem != ".");
        Self(out.join(stem.unwrap_or("scenario".as_ref())))
    }

    fn journal(&self, name: &str) -> PathBuf {
        self.0.join(JOURNALS).join(name)
    }

    fn journals(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.join(JOURNALS)).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
        paths.sort();
        paths
    }

    /// Keeps other processes from the journal `name` for as long as the file is open.
    fn lock(&self, name: &str) -> Result<File, Diagnostic> {
        let path = self.journal(name).with_extension("lock");
        let file = fs::create_dir_all(self.0.join(JOURNALS)).and_then(|()| File::create(&path));
        let file =
            file.map_err(|error| unwritable(&self.0, &error).help("choose another --out"))?;
        // Some cluster file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Diagnostic::new(format!("another run is writing `{}`", self.0.display()))
                .help("wait for it, or choose another --out"));
        }
        Ok(file)
    }

    /// Removes the journals besides `kept`, unless a run is writing them.
    fn remove_journals(&self, kept: &Path) -> io::Result<()> {
        for path in self.journals().into_iter().filter(|path| path != kept) {
            if let Ok(_lock) = self.lock(&path.file_name().unwrap_or_default().to_string_lossy()) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn shards(&self) -> Result<Shards, Diagnostic> {
        Shards::read(self.journals())?.ok_or_else(|| {
            Diagnostic::new(format!("there are no shards in `{}`", self.0.display()))
                .help("run the scenario with `--shard K/N` for each K, and the same --out")
        })
    }

    /// Writes the whole from `shards`. The outer error says which of them are lacking.
    pub fn merge(
        &self,
        scenario: &Scenario,
        shards: &Shards,
        with_plots: bool,
    ) -> Result<Result<Tally, Diagnostic>, Diagnostic> {
        let (started, _lock) = (Instant::now(), self.lock(WHOLE)?);
        let locations = shards.locate(scenario)?;
        let caveat = shards.caveat(scenario);
        let provenance =
            Provenance { seconds: started.elapsed().as_secs_f64(), reused: scenario.len() };
        let mut tally = results::whole_sheet(scenario, &shards.archive, &locations)
            .and_then(|sheet| results::publish(&sheet, &self.0, provenance, with_plots));
        if let Ok(tally) = &mut tally {
            tally.warnings.extend(caveat);
        }
        Ok(tally.map_err(|error| unwritable(&self.0, &error)))
    }
}

/// What a run does with the records of earlier ones. By default it keeps them and uses none.
#[derive(Clone, Copy)]
pub struct Earlier {
    /// Those in any journal of the folder stand for their points.
    pub resume: bool,
    /// Those that it does not use are dropped when it is complete.
    pub prune: bool,
}

/// A run that has its folder to itself, and has simulated nothing yet.
pub struct Session<'s> {
    scenario: &'s Scenario,
    folder: &'s Folder,
    shard: Option<Shard>,
    earlier: Earlier,
    archive: Archive,
    journal: Mutex<Journal>,
    _lock: File,
}

impl<'s> Session<'s> {
    pub fn open(
        scenario: &'s Scenario,
        folder: &'s Folder,
        shard: Option<Shard>,
        earlier: Earlier,
    ) -> Result<Self, Diagnostic> {
        let name = shard.map_or(WHOLE.to_owned(), Shard::file_name);
        let (_lock, path) = (folder.lock(&name)?, folder.journal(&name));
        let mut archive = Archive::default();
        let is_sibling =
            |path: &Path| shard.zip(Shard::of_file(path)).is_some_and(|(a, b)| a.is_sibling(b));
        let mut journals = folder.journals();
        journals.retain(|other| *other == path || earlier.resume && !is_sibling(other));
        // Its own comes last, so that a record found there is not written again.
        journals.sort_by_key(|other| *other == path);
        for other in &journals {
            archive.scan(other).map_err(|error| unreadable(other, &error))?;
        }
        let journal = Journal::open(&path, &Header::of(scenario), &mut archive);
        let journal = Mutex::new(journal.map_err(|error| unwritable(&path, &error))?);
        Ok(Self { scenario, folder, shard, earlier, archive, journal, _lock })
    }

    /// Simulates what is missing and, unless this is a shard, writes the results. Also returns how
    /// many points were not simulated again.
    pub fn run(
        self,
        workforce: &Workforce,
        with_plots: bool,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Tally, usize), Diagnostic> {
        let Self { scenario, folder, shard, earlier, archive, journal, _lock } = self;
        let failed = |error| {
            unwritable(&folder.0, &error).help("the finished points are kept; go on with --resume")
        };
        let started = Instant::now();
        let runner = Runner {
            scenario,
            shard: shard.unwrap_or(Shard::WHOLE),
            archive: &archive,
            resume: earlier.resume,
            journal: &journal,
            progress,
        };
        let Settled { locations, reused } = runner.run(workforce).map_err(failed)?;
        let provenance = Provenance { seconds: started.elapsed().as_secs_f64(), reused };
        let mut journal = journal.into_inner().unwrap_or_else(PoisonError::into_inner);
        let tally = match shard {
            Some(_) => manifest(scenario, &archive, &locations)
                .and_then(|manifest| journal.close_shard(&manifest))
                .and_then(|()| Tally::of(&Sheet::new(scenario, &archive, &locations, true))),
            None => results::whole_sheet(scenario, &archive, &locations)
                .and_then(|sheet| results::publish(&sheet, &folder.0, provenance, with_plots)),
        };
        let tally = tally.map_err(failed)?;
        if earlier.prune {
            journal
                .prune(&archive, &locations.iter().flatten().copied().collect())
                .map_err(failed)?;
        }
        if earlier.prune && shard.is_none() {
            folder.remove_journals(&folder.journal(WHOLE)).map_err(failed)?;
        }
        Ok((tally, reused))
    }
}

fn manifest(
    scenario: &Scenario,
    archive: &Archive,
    locations: &[Option<Location>],
) -> io::Result<Manifest> {
    let keys = locations.iter().flatten().map(|&location| archive.key(location));
    Ok(Manifest {
        keys: keys.collect::<io::Result<_>>()?,
        metrics: scenario.built_in.clone(),
        inputs: scenario.input_digests(),
        gpus: scenario.inputs.gpu_keys(),
    })
}
