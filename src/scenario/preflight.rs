//! Finds, before anything is simulated, the inputs that no point could use.

use std::collections::{BTreeMap, BTreeSet};

use super::Scenario;
use super::format::{GPU, MAX_CYCLES, SEED, Step, Text, Workload};
use super::job::{Input, Job, Problem};
use super::point::{Point, setting};
use crate::config::{Domain, GpuConfig};
use crate::diagnostic::{Diagnostic, unreadable};

/// Refuses what is wrong at every point, and warns of names that nothing uses.
pub fn check(
    scenario: &Scenario,
    mut used: BTreeSet<String>,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    check_gpus(scenario)?;
    let document = &scenario.document;
    let mut trials: Vec<Trial> = document.workloads.values().map(Trial::new).collect();
    for number in 0..scenario.len() {
        let point = scenario.point(number);
        let is_own = |trial: &&mut Trial| std::ptr::eq(trial.workload, point.workload);
        if let Some(trial) = trials.iter_mut().find(is_own).filter(|trial| !trial.is_settled()) {
            trial.attempt(point, &mut used)?;
        }
        if trials.iter().all(Trial::is_settled) {
            break;
        }
    }
    if let Some(refusal) = Diagnostic::all(trials.iter().filter_map(Trial::refusal)) {
        return Err(refusal);
    }
    // A workload that `--set` has left out was not read to its templates.
    let is_complete = trials.iter().all(|trial| !trial.passed.is_empty());
    used.extend(document.plots.iter().flat_map(|plot| plot.names()).map(str::to_owned));
    used.extend(document.study.objectives().map(|objective| objective.column.text.clone()));
    if let Some(name) = document.sweep.introduced.iter().find(|name| !used.contains(&name.text))
        && is_complete
    {
        let mut sorts = document.sorts.clone();
        sorts
            .declared
            .retain(|own, _| document.sweep.introduced.iter().all(|name| name.text != *own));
        return Err(sorts.unknown_setting(name));
    }
    let tried = trials.iter().filter(|trial| !trial.passed.is_empty());
    let own = tried.flat_map(|trial| &trial.workload.definitions);
    let declared = own.chain(document.definitions.iter().filter(|_| is_complete));
    let unused = declared.filter(|(name, _)| {
        document.sorts.declared.contains_key(*name)
            && !used.contains(*name)
            && ![SEED, MAX_CYCLES].contains(&name.as_str())
    });
    let views = document.workloads.values().flat_map(Workload::views).map(|view| &view.name);
    let views = views.filter(|name| !used.contains(&name.text)).map(|own| (&own.text, &own.place));
    let unused = unused.map(|(name, own)| (name, &own.place)).chain(views);
    Ok(unused.map(|(name, place)| place.error(format!("nothing uses `{name}`"))).collect())
}

/// A GPU or a policy that does not exist is a misspelling, even if only some points name it.
fn check_gpus(scenario: &Scenario) -> Result<(), Diagnostic> {
    let document = &scenario.document;
    let preset = scenario.point(0).preset()?;
    for (name, definition) in document.shared_definitions() {
        let is_hidden =
            document.overrides.get(name).is_some_and(|own| !std::ptr::eq(own, definition));
        let key = scenario.set_keys.iter().find(|(own, _)| own == name).map(|(_, key)| key);
        if name == GPU && !is_hidden {
            scenario.gpu(definition)?;
        } else if let Some(key) = key.filter(|key| key.domain == Domain::Text && !is_hidden) {
            let mut config = GpuConfig::clone(&preset);
            let is_sound = scenario.simulator.check(&config).is_ok();
            let outcome = config
                .set(key.name, setting(key, &definition.shown()))
                .and_then(|()| if is_sound { scenario.simulator.check(&config) } else { Ok(()) });
            outcome.map_err(|error| definition.place.locate(error))?;
        }
    }
    Ok(())
}

/// Tries the points of one workload until each of its inputs has served at one.
struct Trial<'s> {
    workload: &'s Workload,
    passed: BTreeSet<Input>,
    failed: BTreeMap<Input, Diagnostic>,
    /// Whether other points may name other templates, which use other params.
    varies: bool,
}

impl<'s> Trial<'s> {
    fn new(workload: &'s Workload) -> Self {
        let varies = kernel_files(workload)
            .any(|file| file.placeholders().next().is_some() && !file.text.ends_with(".cu"));
        Self { workload, passed: BTreeSet::new(), failed: BTreeMap::new(), varies }
    }

    fn is_settled(&self) -> bool {
        !self.varies && self.passed.len() == 2 + self.workload.launches
    }

    fn attempt(&mut self, point: Point<'_>, used: &mut BTreeSet<String>) -> Result<(), Diagnostic> {
        if self.passed.is_empty() && self.failed.is_empty() {
            self.check_files()?;
        }
        let outcome = Job::new(point).and_then(|job| {
            used.extend(job.launches.iter().flat_map(|(_, variant)| variant.names.clone()));
            let launches = job.launches.iter().map(|(step, _)| Input::Launch(step.index));
            let inputs: Vec<Input> = launches.chain([Input::Gpu, Input::Buffers]).collect();
            if inputs.iter().any(|input| !self.passed.contains(input)) {
                job.compile()?;
            }
            Ok(inputs)
        });
        match outcome {
            Ok(inputs) => self.passed.extend(inputs),
            Err(Problem { error, input: Some(input) }) => {
                self.failed.entry(input).or_insert(error);
            }
            Err(Problem { input: None, .. }) => {}
        }
        Ok(())
    }

    /// A file whose name is fixed must be there.
    fn check_files(&self) -> Result<(), Diagnostic> {
        let arrays = self.workload.arrays(self.workload.all_steps());
        let is_fixed = |file: &&Text| file.placeholders().next().is_none();
        for Text { text, place } in kernel_files(self.workload).chain(arrays).filter(is_fixed) {
            let path = place.path(text);
            path.metadata().map_err(|error| place.locate(unreadable(&path, &error)))?;
        }
        Ok(())
    }

    fn refusal(&self) -> Option<Diagnostic> {
        // The last got furthest: an earlier input did serve at the point where this one failed.
        let mut failed = self.failed.iter().rev();
        failed.find(|(input, _)| !self.passed.contains(input)).map(|(_, error)| error.clone())
    }
}

fn kernel_files(workload: &Workload) -> impl Iterator<Item = &Text> {
    workload.all_steps().into_iter().filter_map(Step::launch).flat_map(|launch| &launch.files)
}
