//! `run.json`: what went into a run, and the only file that varies between equal ones.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use super::Tally;
use crate::config::{Key, Setting};
use crate::expr::{Scope, Value};
use crate::scenario::Scenario;
use crate::scenario::format::{FORMAT, GPU};
use crate::scenario::job::Job;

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
    let sources =
        document.workloads.values().map(|workload| &workload.place).chain([&document.place]);
    for place in sources {
        // A file that has gone since it was read is left out.
        let _ = scenario.inputs.digest(place.source.name().as_ref());
    }
    let inputs = scenario.inputs.digests().into_iter();
    let inputs =
        inputs.map(|(path, digest)| (path.display().to_string(), json!(digest.to_string())));
    let axes = document.sweep.axes.iter().map(|axis| {
        let values = (0..axis.len().min(MOST_VALUES)).map(|index| to_json(&axis.shown(index)));
        json!({ "name": axis.name.text, "count": axis.len(), "values": values.collect::<Json>() })
    });
    json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "build": scenario.build,
        "scenario": document.place.source.name(),
        "title": document.title,
        "set": scenario.overrides.sets,
        "functional": scenario.overrides.functional,
        "inputs": inputs.collect::<Map<_, _>>(),
        "axes": axes.collect::<Json>(),
        "configurations": configurations(scenario),
        "points": tally.points(),
        "statuses": tally.counts,
        "simulated": tally.points() - provenance.reused,
        "reused": provenance.reused,
        "host_seconds": provenance.seconds,
        "files": files,
    })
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
    let keys = Key::all().iter().filter_map(|key| {
        let value = match job.config.get(key.name)? {
            Setting::Bool(flag) => json!(flag),
            Setting::Integer(integer) => json!(integer),
            Setting::Real(real) => json!(real),
            Setting::Text(text) => json!(text),
        };
        Some((key.name.to_owned(), value))
    });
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
