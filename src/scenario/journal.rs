//! The file to which each point is appended as soon as it ends.
//!
//! A line is a checksum, a key and JSON. The key of a record is the fingerprint of its inputs, so a
//! record is either right for a point or never found. A line that a crash cut short fails its
//! checksum and is passed over. Key 0 is a header.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::record::Record;
use super::{Overrides, Scenario};

const HEADER: u128 = 0;

/// A record survives the process at once, and the host within about this long.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// How the run that wrote a journal was started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub build: String,
    pub overrides: Overrides,
    /// How many points the whole sweep has.
    pub points: usize,
}

impl Header {
    pub fn of(scenario: &Scenario) -> Self {
        let (build, overrides) = (scenario.build.clone(), scenario.overrides.clone());
        Self { build, overrides, points: scenario.len() }
    }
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

/// What one journal holds.
pub struct Contents {
    /// That of the last run.
    pub header: Option<Header>,
    pub records: usize,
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

    /// Indexes the records of `path`.
    pub fn scan(&mut self, path: &Path) -> io::Result<Contents> {
        let (file, mut reader) = (self.add(path), BufReader::new(File::open(path)?));
        let (mut line, mut offset) = (Vec::new(), 0);
        let mut contents = Contents { header: None, records: 0 };
        while reader.read_until(b'\n', &mut line)? > 0 {
            match parse(&line) {
                Some((HEADER, json)) => {
                    contents = Contents { header: serde_json::from_str(json).ok(), records: 0 };
                }
                Some((key, _)) => {
                    self.index.insert(key.to_le_bytes(), Location { file, offset });
                    contents.records += 1;
                }
                None => {}
            }
            offset += line.len() as u64;
            line.clear();
        }
        Ok(contents)
    }

    pub fn find(&self, key: u128) -> Option<Location> {
        self.index.get(&key.to_le_bytes()).copied()
    }

    pub fn read(&self, location: Location) -> io::Result<Record> {
        let line = self.line(location)?;
        let (_, json) = parse(&line).ok_or_else(|| io::Error::other("the journal has changed"))?;
        Ok(serde_json::from_str(json)?)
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

/// A journal that this run appends to. What earlier runs wrote stays until this one is complete.
pub struct Journal {
    path: PathBuf,
    file: File,
    id: u32,
    header: Vec<u8>,
    /// Where this run's lines start and end.
    start: u64,
    end: u64,
    synced: Instant,
}

impl Journal {
    pub fn open(path: &Path, header: &Header, archive: &mut Archive) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        let (start, id, synced) = (file.metadata()?.len(), archive.add(path), Instant::now());
        let header = format(HEADER, header)?;
        let mut journal = Self { path: path.into(), file, id, header, start, end: start, synced };
        // The newline closes a line that an earlier run left unfinished.
        let separator = if start > 0 { "\n" } else { "" };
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

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Part of a line would spoil the next one, which another thread may yet finish.
        self.file.write_all(bytes).inspect_err(|_| drop(self.file.set_len(self.end)))?;
        self.end += bytes.len() as u64;
        Ok(())
    }

    /// Leaves only the records at `kept`, in that order.
    pub fn compact(
        self,
        archive: &Archive,
        kept: impl Iterator<Item = Location> + Clone,
    ) -> io::Result<()> {
        if self.start == 0 && kept.clone().is_sorted() {
            return Ok(());
        }
        let draft = self.path.with_extension("part");
        let rewrite = || {
            let mut out = BufWriter::new(File::create(&draft)?);
            out.write_all(&self.header)?;
            for location in kept {
                out.write_all(&archive.line(location)?)?;
            }
            out.flush()?;
            fs::rename(&draft, &self.path)
        };
        rewrite().inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

fn format(key: u128, content: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = format!("{key:032x} {}", serde_json::to_string(content)?);
    Ok(format!("{} {body}\n", checksum(&body)).into_bytes())
}

fn parse(line: &[u8]) -> Option<(u128, &str)> {
    let (sum, body) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    let (key, json) = body.split_once(' ').filter(|_| sum == checksum(body))?;
    Some((u128::from_str_radix(key, 16).ok()?, json))
}

fn checksum(body: &str) -> String {
    format!("{:08x}", Digest::of(body).short() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_cut_at_any_byte_keeps_its_whole_records_and_takes_more() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let header = Header { build: "b".into(), overrides: Overrides::default(), points: 3 };
        let record = |key: u128| Record { error: format!("é\n{key}"), ..Record::default() };
        let mut journal = Journal::open(&path, &header, &mut Archive::default()).unwrap();
        let second = [1, 2].map(|key| journal.append(key, &record(key)).unwrap())[1];
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() - 1 {
            fs::write(&path, &whole[..length]).unwrap();
            let mut archive = Archive::default();
            Journal::open(&path, &header, &mut archive).unwrap().append(3, &record(3)).unwrap();
            assert_eq!(archive.scan(&path).unwrap().header.as_ref(), Some(&header));
            let found = |key| archive.find(key).map(|at| archive.read(at).unwrap());
            assert_eq!(found(1), (length as u64 + 1 >= second.offset).then(|| record(1)));
            assert_eq!((found(2), found(3)), (None, Some(record(3))));
        }
    }
}
