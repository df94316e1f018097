//! The file to which each point is appended as soon as it ends. Only pruning takes a line out.
//!
//! A line is a checksum, a key and JSON. The key of a record is the fingerprint of its inputs, so a
//! record is either right for a point or never found. A line that a crash cut short fails its
//! checksum and is passed over. A run starts with a header, and a shard ends with a manifest.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::inputs::GpuKeys;
use super::record::Record;
use super::{Overrides, Scenario};
use crate::report::replace_file;

const HEADER: u128 = 0;
const MANIFEST: u128 = 1;

/// A record survives the process at once, and the host within about this long.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// How a run was started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub build: String,
    pub overrides: Overrides,
    /// How many points the whole sweep has.
    pub points: usize,
    /// The digest of the sweep as it was written. The first release has none, and no manifests.
    pub sweep: Option<String>,
}

impl Header {
    pub fn of(scenario: &Scenario) -> Self {
        Self {
            build: scenario.build.clone(),
            overrides: scenario.overrides.clone(),
            points: scenario.len(),
            sweep: Some(scenario.document.digest.to_string()),
        }
    }
}

/// What another build, which has other fingerprints, needs to read a finished shard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The key of each of the shard's points, in order and in hexadecimal.
    pub keys: Vec<String>,
    /// The names of the figures in a record.
    pub metrics: Vec<String>,
    /// The digests of the files, by their paths from the scenario's folder.
    pub inputs: BTreeMap<String, String>,
    pub gpus: GpuKeys,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    file: u32,
    offset: u64,
}

/// The records of some journals, by key.
#[derive(Default)]
pub struct Archive {
    paths: Vec<PathBuf>,
    index: HashMap<[u8; 16], Location>,
}

/// What one run wrote into a journal.
pub struct Run {
    pub header: Header,
    pub records: Vec<Location>,
    pub manifest: Option<Manifest>,
}

impl Archive {
    /// Makes `path` readable without looking at what it holds.
    fn add(&mut self, path: &Path) -> u32 {
        let known = self.paths.iter().position(|other| other == path);
        known.unwrap_or_else(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        }) as u32
    }

    /// Indexes the records of `path`, and returns its runs in order. Of two records with one key,
    /// the later is found.
    pub fn scan(&mut self, path: &Path) -> io::Result<Vec<Run>> {
        let file = self.add(path);
        let mut reader = BufReader::new(File::open(path)?);
        let mut line = Vec::new();
        let mut offset = 0;
        // `None` for a run whose header this build cannot read.
        let mut runs: Vec<Option<Run>> = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            match (parse(&line), runs.last_mut().and_then(Option::as_mut)) {
                (Some(Line { key: HEADER, json }), _) => {
                    let run = |header| Run { header, records: Vec::new(), manifest: None };
                    runs.push(serde_json::from_str(json).ok().map(run));
                }
                (Some(Line { key: MANIFEST, json }), Some(run)) => {
                    run.manifest = serde_json::from_str(json).ok()
                }
                (Some(Line { key, .. }), run) => {
                    self.index.insert(key.to_le_bytes(), Location { file, offset });
                    run.into_iter().for_each(|run| run.records.push(Location { file, offset }));
                }
                (None, _) => {}
            }
            offset += line.len() as u64;
            line.clear();
        }
        Ok(runs.into_iter().flatten().collect())
    }

    pub fn find(&self, key: u128) -> Option<Location> {
        self.index.get(&key.to_le_bytes()).copied()
    }

    /// The record behind one of [`Manifest::keys`].
    pub fn find_listed(&self, key: &str) -> Option<Location> {
        self.find(u128::from_str_radix(key, 16).ok()?)
    }

    pub fn read(&self, location: Location) -> io::Result<Record> {
        Ok(serde_json::from_str(intact(&self.line(location)?)?.json)?)
    }

    /// The key at `location`, as one of [`Manifest::keys`].
    pub fn key(&self, location: Location) -> io::Result<String> {
        Ok(format!("{:x}", intact(&self.line(location)?)?.key))
    }

    /// Opens the file each time, as a sweep may have more shards than a process has descriptors.
    fn line(&self, location: Location) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.paths[location.file as usize])?;
        file.seek(SeekFrom::Start(location.offset))?;
        let mut line = Vec::new();
        BufReader::with_capacity(4096, file).read_until(b'\n', &mut line)?;
        Ok(line)
    }
}

/// A journal that this run appends to.
pub struct Journal {
    path: PathBuf,
    file: File,
    id: u32,
    /// This run's first line, and its last if it is a finished shard.
    header: Vec<u8>,
    manifest: Vec<u8>,
    end: u64,
    synced: Instant,
}

impl Journal {
    pub fn open(path: &Path, header: &Header, archive: &mut Archive) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        let end = file.metadata()?.len();
        let mut journal = Self {
            path: path.into(),
            file,
            id: archive.add(path),
            header: format(HEADER, header)?,
            manifest: Vec::new(),
            end,
            synced: Instant::now(),
        };
        // The newline closes a line that an earlier run left unfinished.
        let separator = if end > 0 { "\n" } else { "" };
        journal.write(&[separator.as_bytes(), &journal.header].concat())?;
        Ok(journal)
    }

    pub fn owns(&self, location: Location) -> bool {
        location.file == self.id
    }

    pub fn append(&mut self, key: u128, record: &Record) -> io::Result<Location> {
        let location = Location { file: self.id, offset: self.end };
        self.write(&format(key, record)?)?;
        if self.synced.elapsed() >= SYNC_INTERVAL {
            self.file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(location)
    }

    pub fn close_shard(&mut self, manifest: &Manifest) -> io::Result<()> {
        let line = format(MANIFEST, manifest)?;
        self.write(&line)?;
        self.manifest = line;
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Part of a line would spoil the next one, which another thread may yet finish.
        self.file.write_all(bytes).inspect_err(|_| drop(self.file.set_len(self.end)))?;
        self.end += bytes.len() as u64;
        Ok(())
    }

    /// Leaves only this run, whose records are at `kept`.
    pub fn prune(self, archive: &Archive, kept: &BTreeSet<Location>) -> io::Result<()> {
        replace_file(&self.path, |out| {
            out.write_all(&self.header)?;
            kept.iter().try_for_each(|&location| out.write_all(&archive.line(location)?))?;
            out.write_all(&self.manifest)?;
            out.flush()?;
            out.get_ref().sync_data()
        })
    }
}

fn format(key: u128, content: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = format!("{key:032x} {}", serde_json::to_string(content)?);
    Ok(format!("{} {body}\n", checksum(&body)).into_bytes())
}

struct Line<'a> {
    key: u128,
    json: &'a str,
}

fn parse(line: &[u8]) -> Option<Line<'_>> {
    let line = str::from_utf8(line).ok()?.strip_suffix('\n')?;
    let (sum, body) = line.trim_end_matches('\r').split_once(' ')?;
    let (key, json) = body.split_once(' ').filter(|_| sum == checksum(body))?;
    Some(Line { key: u128::from_str_radix(key, 16).ok()?, json })
}

/// Parses a line that was whole when it was indexed.
fn intact(line: &[u8]) -> io::Result<Line<'_>> {
    parse(line).ok_or_else(|| io::Error::other("the journal has changed"))
}

fn checksum(body: &str) -> String {
    format!("{:08x}", Digest::of(body).short() as u32)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_journal_cut_at_any_byte_keeps_its_whole_records_and_takes_more() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let overrides = Overrides::default();
        let header = Header { build: "b".into(), overrides, points: 3, sweep: None };
        let record = |key: u128| Record { error: format!("é\n{key}"), ..Record::default() };
        let mut journal = Journal::open(&path, &header, &mut Archive::default()).unwrap();
        let second = [11, 12].map(|key| journal.append(key, &record(key)).unwrap())[1];
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() - 1 {
            fs::write(&path, &whole[..length]).unwrap();
            let mut archive = Archive::default();
            Journal::open(&path, &header, &mut archive).unwrap().append(13, &record(13)).unwrap();
            assert_eq!(archive.scan(&path).unwrap().pop().unwrap().header, header);
            let found = |key| archive.find(key).map(|at| archive.read(at).unwrap());
            assert_eq!(found(11), (length as u64 + 1 >= second.offset).then(|| record(11)));
            assert_eq!((found(12), found(13)), (None, Some(record(13))));
        }
    }
}
