//! One of several parts of a sweep, and the search for what a merge lacks.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::job::Job;
use super::journal::{Archive, Contents, Header, Location};
use super::runner::prepare;
use super::{Overrides, Scenario};
use crate::diagnostic::{Diagnostic, unreadable};

/// Every `count`th point from `index` on, which spreads slow and quick points evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    pub const MAX_COUNT: usize = 100_000;

    /// How many of a sweep's `points` it has.
    pub fn len(self, points: usize) -> usize {
        points.saturating_sub(self.index).div_ceil(self.count)
    }

    /// The number in the sweep of its point at `position`.
    pub fn point(self, position: usize) -> usize {
        self.index + position * self.count
    }

    pub(super) fn file_name(self) -> String {
        format!("shard-{}-of-{}.log", self.index, self.count)
    }

    pub(super) fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("shard-")?.strip_suffix(".log")?;
        name.replace("-of-", "/").parse().ok()
    }

    pub(super) fn is_sibling(self, other: Self) -> bool {
        self.count == other.count && self.index != other.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').map(|(k, n)| (k.trim().parse(), n.trim().parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if index < count && count <= Self::MAX_COUNT => {
                Ok(Self { index, count })
            }
            _ => Err(format!(
                "expected K/N such as 0/4, with K from 0 to N - 1 and N up to {}",
                Self::MAX_COUNT
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The journals of the split that was run last.
pub struct Shards {
    pub(super) archive: Archive,
    count: usize,
    found: BTreeMap<usize, Contents>,
    /// Those of earlier splits into another number of shards.
    others: Vec<Shard>,
}

impl Shards {
    /// Reads the shards among the journals `files`.
    pub(super) fn read(files: Vec<PathBuf>) -> Result<Option<Self>, Diagnostic> {
        let mut files: Vec<(Shard, PathBuf)> =
            files.into_iter().filter_map(|path| Some((Shard::of_file(&path)?, path))).collect();
        files.sort_by_cached_key(|(_, path)| path.metadata().and_then(|m| m.modified()).ok());
        let Some(&(Shard { count, .. }, _)) = files.last() else { return Ok(None) };
        let (archive, found, others) = Default::default();
        let mut shards = Self { archive, count, found, others };
        for (shard, path) in files {
            if shard.count == count {
                let contents = shards.archive.scan(&path).map_err(|e| unreadable(&path, &e))?;
                shards.found.insert(shard.index, contents);
            } else {
                shards.others.push(shard);
            }
        }
        Ok(Some(shards))
    }

    /// The options that most of the shards ran with.
    pub fn overrides(&self) -> Overrides {
        let mut votes: Vec<(&Overrides, usize)> = Vec::new();
        for header in self.found.values().filter_map(|contents| contents.header.as_ref()) {
            match votes.iter_mut().find(|(overrides, _)| **overrides == header.overrides) {
                Some((_, count)) => *count += 1,
                None => votes.push((&header.overrides, 1)),
            }
        }
        let most = votes.into_iter().rev().max_by_key(|&(_, count)| count);
        most.map(|(overrides, _)| overrides.clone()).unwrap_or_default()
    }

    /// Where each point's record is; or which shards are missing, unfinished or mismatched.
    pub(super) fn locate(&self, scenario: &Scenario) -> Result<Vec<Option<Location>>, Diagnostic> {
        const MOST_NAMED: usize = 20;
        let find =
            |number| self.archive.find(Job::fingerprint(scenario, &prepare(scenario, number)));
        let locations: Vec<Option<Location>> = (0..scenario.len()).map(find).collect();
        let mut lacking: BTreeMap<usize, usize> = BTreeMap::new();
        for (number, _) in locations.iter().enumerate().filter(|(_, found)| found.is_none()) {
            *lacking.entry(number % self.count).or_default() += 1;
        }
        let mut errors: Vec<Diagnostic> = lacking
            .iter()
            .take(MOST_NAMED)
            .map(|(&index, &points)| {
                self.explain(Shard { index, count: self.count }, points, scenario)
            })
            .collect();
        if lacking.len() > MOST_NAMED {
            errors.push(Diagnostic::new(format!("and {} more shards", lacking.len() - MOST_NAMED)));
        }
        if let Some(other) = self.others.last().filter(|_| !errors.is_empty()) {
            errors.push(Diagnostic::new(format!("shard {other} belongs to another split")));
        }
        Diagnostic::all(errors).map_or(Ok(locations), Err)
    }

    fn explain(&self, shard: Shard, lacking: usize, scenario: &Scenario) -> Diagnostic {
        let total = shard.len(scenario.len());
        let state = match self.found.get(&shard.index) {
            None | Some(Contents { header: None, .. }) => "is missing".to_owned(),
            Some(Contents { header: Some(Header { build, overrides, points }), records }) => {
                if *build != scenario.build {
                    "is mismatched: another build of the simulator ran it".to_owned()
                } else if *overrides != scenario.overrides {
                    format!("is mismatched: it ran with {overrides}, not {}", scenario.overrides)
                } else if *points != scenario.len() || records + lacking > total {
                    "is mismatched: the scenario or its files have changed since it ran".to_owned()
                } else {
                    format!("is unfinished: it lacks {lacking} of its {total} points")
                }
            }
        };
        Diagnostic::new(format!("shard {shard} {state}"))
            .help(format!("run the scenario with `--shard {shard} --resume`, then merge again"))
    }
}
