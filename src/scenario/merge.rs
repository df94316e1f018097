//! Finds each point's record among a sweep's shards, or says which shards are lacking.
//!
//! This build's records are found by their fingerprints. Another build's are found by their places
//! in its shards, which must then agree with each other and with the sweep.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::job::Job;
use super::journal::{Archive, Header, Location, Manifest, Run};
use super::runner::prepare;
use super::shard::Shard;
use super::{Origin, Overrides, Scenario, digest, first_release};
use crate::diagnostic::{Diagnostic, unreadable};
use crate::gpu::Simulator;

const OTHER_SCENARIO: &str = "is mismatched: the scenario or its files have changed since it ran";

/// The journals of the split that was run last.
pub struct Shards {
    pub(super) archive: Archive,
    count: usize,
    /// The runs of each shard, in order.
    found: BTreeMap<usize, Vec<Run>>,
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
        let mut shards =
            Self { archive: Archive::default(), count, found: BTreeMap::new(), others: Vec::new() };
        for (shard, path) in files {
            if shard.count == count {
                let runs = shards.archive.scan(&path).map_err(|e| unreadable(&path, &e))?;
                shards.found.insert(shard.index, runs);
            } else {
                shards.others.push(shard);
            }
        }
        Ok(Some(shards))
    }

    /// The options that most of the shards last ran with; of those, that most ever ran with.
    pub fn overrides(&self) -> Overrides {
        let last = self.found.values().filter_map(|runs| runs.last());
        let mut votes: Vec<(&Overrides, usize)> = Vec::new();
        for Run { header, .. } in last {
            match votes.iter_mut().find(|(overrides, _)| **overrides == header.overrides) {
                Some((_, count)) => *count += 1,
                None => votes.push((&header.overrides, 1)),
            }
        }
        let ever = |own| self.runs_for(own).filter(|run| run.header.overrides == *own).count();
        let most = votes.into_iter().rev().max_by_key(|&(own, count)| (count, ever(own)));
        most.map(|(overrides, _)| overrides.clone()).unwrap_or_default()
    }

    /// The run that stands for each shard.
    fn runs_for(&self, overrides: &Overrides) -> impl Iterator<Item = &Run> {
        self.found.values().filter_map(|runs| last_with(overrides, runs))
    }

    /// Loads the scenario as the build that ran the shards had it.
    pub fn scenario(
        &self,
        simulator: &Simulator,
        path: &Path,
        overrides: Overrides,
    ) -> Result<Scenario, Diagnostic> {
        Scenario::load_from(self.origin(simulator, &overrides), simulator, path, overrides)
    }

    /// `None` if this build ran any of the shards.
    fn origin(&self, simulator: &Simulator, overrides: &Overrides) -> Option<Origin> {
        let own = digest::build(simulator.has_plugins());
        let builds = || self.runs_for(overrides).map(|run| &run.header.build);
        let build = builds().next().filter(|_| builds().all(|build| *build != own))?.clone();
        let manifests = || self.runs_for(overrides).filter_map(|run| run.manifest.as_ref());
        let metrics = manifests().next().map(|manifest| manifest.metrics.clone());
        Some(Origin {
            build,
            metrics: metrics.unwrap_or_else(|| first_release::metrics(simulator)),
            inputs: manifests().flat_map(|manifest| manifest.inputs.clone()).collect(),
            gpus: manifests().flat_map(|manifest| manifest.gpus.clone()).collect(),
        })
    }

    /// Where each point's record is; or which shards are missing, unfinished or mismatched.
    pub(super) fn locate(&self, scenario: &Scenario) -> Result<Vec<Option<Location>>, Diagnostic> {
        const MOST_NAMED: usize = 20;
        let mut locations = vec![None; scenario.len()];
        let mut errors = Vec::new();
        for shard in
            (0..self.count.min(scenario.len())).map(|index| Shard { index, count: self.count })
        {
            match self.records(shard, scenario) {
                Ok(records) => {
                    let numbers = (0..).map(|position| shard.point(position));
                    numbers.zip(records).for_each(|(number, at)| locations[number] = Some(at));
                }
                Err(state) => errors.push(refusal(shard, &state, scenario)),
            }
        }
        if let more @ 1.. = errors.len().saturating_sub(MOST_NAMED) {
            errors.truncate(MOST_NAMED);
            errors.push(Diagnostic::new(format!("and {more} more shards")));
        }
        if let Some(other) = self.others.last().filter(|_| !errors.is_empty()) {
            let help = format!(
                "to merge that one, move the files `shard-*-of-{}.log` out of `.journal`",
                self.count
            );
            errors.push(
                Diagnostic::new(format!("shard {other} belongs to another split")).help(help),
            );
        }
        Diagnostic::all(errors).map_or(Ok(locations), Err)
    }

    /// The records of the points of `shard`; or what is wrong with it.
    fn records(&self, shard: Shard, scenario: &Scenario) -> Result<Vec<Location>, String> {
        let total = shard.len(scenario.len());
        let unfinished = |found: usize| {
            format!("is unfinished: it lacks {} of its {total} points", total.saturating_sub(found))
        };
        let Some(origin) = &scenario.origin else {
            let key = |number| Job::fingerprint(scenario, &mut prepare(scenario, number));
            let keys = (0..total).map(|position| key(shard.point(position)));
            let records: Vec<Location> = keys.filter_map(|key| self.archive.find(key)).collect();
            if records.len() == total {
                return Ok(records);
            }
            let is_finished = self.run_of(shard, scenario)?.manifest.is_some();
            return Err(if is_finished {
                OTHER_SCENARIO.into()
            } else {
                unfinished(records.len())
            });
        };
        let run = self.run_of(shard, scenario)?;
        match &run.manifest {
            Some(manifest) => self.listed(manifest, origin, total),
            None if run.header.sweep.is_some() => Err("is unfinished".into()),
            None if run.records.len() != total => Err(unfinished(run.records.len())),
            None if first_release::fits(scenario, shard, &self.archive, &run.records) => {
                Ok(run.records.clone())
            }
            None => Err(OTHER_SCENARIO.into()),
        }
    }

    /// The run of `shard`, if it was one of this sweep.
    fn run_of(&self, shard: Shard, scenario: &Scenario) -> Result<&Run, String> {
        let runs = self.found.get(&shard.index);
        let run = runs.and_then(|runs| last_with(&scenario.overrides, runs)).ok_or("is missing")?;
        let Header { build, overrides, points, sweep } = &run.header;
        let own = Header::of(scenario);
        if *build != own.build {
            Err("is mismatched: another build of the simulator ran it".into())
        } else if *overrides != own.overrides {
            Err(format!("is mismatched: it ran with {overrides}, not {}", own.overrides))
        } else if *points != own.points || sweep.is_some() && *sweep != own.sweep {
            Err(OTHER_SCENARIO.into())
        } else {
            Ok(run)
        }
    }

    fn listed(
        &self,
        manifest: &Manifest,
        origin: &Origin,
        total: usize,
    ) -> Result<Vec<Location>, String> {
        let mut inputs = manifest.inputs.iter();
        if let Some((file, _)) = inputs.find(|&(file, digest)| origin.inputs[file] != *digest) {
            return Err(format!("is mismatched: it read another `{file}` than a later shard"));
        }
        if manifest.gpus.iter().any(|(name, keys)| origin.gpus[name] != *keys) {
            return Err("is mismatched: its GPU differs from a later shard's".into());
        }
        let records = manifest.keys.iter().filter_map(|key| self.archive.find_listed(key));
        Some(records.collect::<Vec<_>>())
            .filter(|records| records.len() == total)
            .ok_or_else(|| "is damaged: it has lost records".into())
    }

    /// Says that the figures are another build's, if they are.
    pub(super) fn caveat(&self, scenario: &Scenario) -> Option<Diagnostic> {
        let origin = scenario.origin.as_ref()?;
        let warning = Diagnostic::new("these are the figures of the build that ran the shards");
        if self.runs_for(&scenario.overrides).any(|run| run.manifest.is_none()) {
            return Some(
                warning
                    .help("it did not record the scenario, so keep that as it was when they ran"),
            );
        }
        match digest::first_changed(&scenario.document.place.folder, &origin.inputs) {
            Some(file) => Some(warning.help(format!("`{file}` has changed since"))),
            None => Some(warning),
        }
    }
}

/// The last of `runs` that had these options, or else the last of all.
fn last_with<'r>(overrides: &Overrides, runs: &'r [Run]) -> Option<&'r Run> {
    runs.iter().rfind(|run| run.header.overrides == *overrides).or(runs.last())
}

fn refusal(shard: Shard, state: &str, scenario: &Scenario) -> Diagnostic {
    let options: String =
        scenario.overrides.arguments().iter().map(|own| format!(" {own}")).collect();
    let remedy = format!("run the scenario with `--shard {shard} --resume{options}`");
    Diagnostic::new(format!("shard {shard} {state}")).help(match scenario.origin {
        Some(_) => format!("{remedy} under the build that ran the others, or all under this one"),
        None => format!("{remedy}, then merge again"),
    })
}
