//! `run.json`: what went into a run, and the only file that varies between equal ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};

use super::Tally;
use crate::expr::{Scope, Value};
use crate::report::Constant;
use crate::scenario::Scenario;
use crate::scenario::format::{Derived, Document, FORMAT, GPU};
use crate::scenario::job::Job;

pub const RUN: &str = "run.json";

/// The most values of an axis that are listed.
const MOST_VALUES: usize = 1000;

/// What only the host knows of a run.
#[derive(Clone, Copy, Default)]
pub struct Provenance {
    pub seconds: f64,
    /// The points that an earlier run, or a shard, simulated.
    pub reused: usize,
}

pub fn describe(
    scenario: &Scenario,
    tally: &Tally,
    provenance: Provenance,
    files: &[String],
) -> Json {
    let document = &scenario.document;
    let mut texts = scenario.inputs.texts.digests();
    let own = document.files().filter_map(|file| texts.remove_entry(file));
    let own = own.map(|(path, digest)| (path, digest.to_string()));
    let others = scenario.input_digests().into_iter();
    let others = others.map(|(path, digest)| (document.place.folder.join(path), digest));
    let inputs: BTreeMap<PathBuf, String> = own.chain(others).collect();
    let inputs = inputs.iter().map(|(path, digest)| (path.display().to_string(), json!(digest)));
    let axes = document.sweep.axes.iter().map(|axis| {
        let values = (0..axis.len().min(MOST_VALUES)).map(|index| to_json(&axis.shown(index)));
        json!({ "name": axis.name.text, "count": axis.len(), "values": values.collect::<Json>() })
    });
    let metrics = document.study.metrics.iter();
    let metrics = metrics.map(|(name, metric)| (name.text.clone(), definition(document, metric)));
    json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "build": scenario.build,
        "scenario": document.place.source.name(),
        "working_directory": std::env::current_dir().ok().as_deref().and_then(Path::to_str),
        "title": document.title,
        "set": scenario.overrides.sets,
        "functional": scenario.overrides.functional,
        "sample": scenario.overrides.sample,
        "sanitize": scenario.overrides.sanitize,
        "sweep": document.digest.to_string(),
        "inputs": inputs.collect::<Map<_, _>>(),
        "axes": axes.collect::<Json>(),
        "configurations": configurations(scenario),
        "constants": constants(scenario),
        "metrics": metrics.collect::<Map<_, _>>(),
        "points": tally.points(),
        "statuses": tally.counts,
        "simulated": tally.points() - provenance.reused,
        "reused": provenance.reused,
        "host_seconds": provenance.seconds,
        "files": files,
        "printed": tally.printed,
    })
}

/// The `run.json` in `folder`; null if there is none that can be read.
pub fn read(folder: &Path) -> Json {
    serde_json::from_slice(&fs::read(folder.join(RUN)).unwrap_or_default()).unwrap_or_default()
}

/// The constants of the run that wrote the file `results`.
pub fn constants_beside(results: &Path) -> Vec<Constant> {
    let run = read(results.parent().unwrap_or(results));
    let constants = run["constants"].as_object().into_iter().flatten();
    let value = |json: &Json| json.as_f64().map(Value::from).or(json.as_str().map(Value::from));
    constants.filter_map(|(name, json)| Some((name.clone(), value(json)?))).collect()
}

pub fn definition(document: &Document, metric: &Derived) -> Json {
    let baseline = metric.baseline.iter().flat_map(|&index| &document.study.baselines[index]);
    let baseline = baseline.map(|(axis, value)| {
        (document.sweep.axes[*axis].name.text.clone(), to_json(&value.shown()))
    });
    json!({ "value": metric.formula.expr.text(), "baseline": baseline.collect::<Map<_, _>>() })
}

/// The settings that are no axis and have one value at every point.
fn constants(scenario: &Scenario) -> Map<String, Json> {
    const PROSE: [&str; 2] = ["gpu.description", "gpu.validation"];
    let Document { sweep, study, sorts, .. } = &scenario.document;
    let first = scenario.point(0);
    let keys = sorts.gpu_key_names().filter(|name| !PROSE.contains(&name.as_str()));
    let names = first.names().chain([GPU]).map(str::to_owned);
    let mut constants: Vec<Constant> = names
        .chain(keys)
        .filter(|name| sweep.position(name).is_none() && study.metric_index(name).is_none())
        .filter_map(|name| first.value(&name).ok().map(|value| (name, value)))
        .collect();
    for point in (1..scenario.len()).map(|number| scenario.point(number)) {
        constants.retain(|(name, value)| point.value(name).is_ok_and(|own| own == *value));
    }
    constants.into_iter().map(|(name, value)| (name, to_json(&value))).collect()
}

/// Every param and GPU key at the first point of each GPU and workload; the axes give the rest.
fn configurations(scenario: &Scenario) -> Json {
    const MOST: usize = 256;
    let mut firsts = BTreeMap::new();
    for number in 0..scenario.len() {
        let point = scenario.point(number);
        let gpu = point.definition(GPU).map(|gpu| gpu.shown().to_string());
        firsts.entry((gpu, point.workload.place.source.name())).or_insert(number);
    }
    let mut numbers: Vec<usize> = firsts.into_values().collect();
    numbers.sort_unstable();
    let jobs = numbers.into_iter().take(MOST).filter_map(|n| Job::new(scenario.point(n)).ok());
    jobs.map(|job| configuration(&job)).collect()
}

fn configuration(job: &Job<'_>) -> Json {
    let value = |name: &str| job.point.value(name).as_ref().map_or(Json::Null, to_json);
    let params: Map<_, _> = job.point.names().map(|name| (name.to_owned(), value(name))).collect();
    let keys = job.config.settings().map(|(key, value)| (key.name.to_owned(), value.to_json()));
    json!({
        "point": job.point.number(),
        "gpu": value(GPU),
        "seed": job.options.seed,
        "params": params,
        "keys": keys.collect::<Map<_, _>>(),
    })
}

fn to_json(value: &Value) -> Json {
    match *value {
        Value::Int(integer) => serde_json::Number::from_i128(integer)
            .map_or_else(|| json!(value.to_string()), Json::Number),
        Value::Real(real) => json!(real),
        Value::Text(ref text) => json!(**text),
        Value::Missing => Json::Null,
    }
}
