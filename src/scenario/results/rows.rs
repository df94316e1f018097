//! A row of the results: a point's record, with the scenario's metrics and assertions evaluated.
//! Rows are made when asked for and not kept, so memory does not grow with the sweep.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::io;

use crate::diagnostic::Diagnostic;
use crate::expr::{Role, Scope, Value};
use crate::scenario::Scenario;
use crate::scenario::format::{Derived, Document, WORKLOAD};
use crate::scenario::journal::{Archive, Location};
use crate::scenario::point::Point;
use crate::scenario::record::{Record, Status};

/// How the error of a point starts if only its assertions failed.
pub const ASSERT: &str = "assert `";

const PINNED_AWAY: &str = "because --set leaves the baseline out";

/// The results of a sweep, or of one shard.
pub struct Sheet<'s> {
    pub scenario: &'s Scenario,
    archive: &'s Archive,
    locations: &'s [Option<Location>],
    /// For each baseline, the index along each of its axes; `None` if `--set` has pinned it away,
    /// or if this is a shard.
    baselines: Vec<Option<Vec<(usize, usize)>>>,
    is_shard: bool,
    /// Whether each point is on the Pareto front, once that is known.
    pub(super) front: Vec<Option<bool>>,
}

pub struct Row<'s> {
    pub number: usize,
    pub point: Point<'s>,
    /// With the status and the error that the assertions leave.
    pub record: Record,
    /// Whether it was `ok` before the assertions.
    pub is_sound: bool,
    /// A cell for each of [`super::Columns::figures`].
    pub figures: Vec<Value>,
    /// What the point warned of, metrics that have no value, and assertions that could not be checked.
    pub warnings: Vec<Diagnostic>,
}

impl<'s> Sheet<'s> {
    pub fn new(
        scenario: &'s Scenario,
        archive: &'s Archive,
        locations: &'s [Option<Location>],
        is_shard: bool,
    ) -> Self {
        let Document { sweep, study, .. } = &scenario.document;
        let mut baselines = study.baseline_indices(sweep);
        if is_shard {
            baselines.fill(None);
        }
        Self { scenario, archive, locations, baselines, is_shard, front: Vec::new() }
    }

    /// The rows that there are records for, in sweep order.
    pub fn rows(&self) -> impl Iterator<Item = io::Result<Row<'s>>> {
        (0..self.locations.len()).filter_map(|number| self.row(number).transpose())
    }

    pub fn row(&self, number: usize) -> io::Result<Option<Row<'s>>> {
        let Some(facts) = self.facts(number)? else { return Ok(None) };
        let study = &self.scenario.document.study;
        let columns = &self.scenario.columns;
        let mut warnings: Vec<_> = facts.record.warnings.iter().map(Diagnostic::new).collect();
        let figures = columns.figures.iter().enumerate().map(|(at, name)| {
            let value = match study.metric_index(name) {
                _ if at >= columns.first_param => {
                    return facts.point.value(name).unwrap_or(Value::Missing);
                }
                _ if Some(at) == columns.pareto => Ok(facts.pareto()),
                _ if !facts.record.status.ran_to_end() => Ok(Value::Missing),
                Some(metric) => facts.metric(metric),
                None => Ok(facts.built_in(name).unwrap_or(Value::Missing)),
            };
            value.unwrap_or_else(|error| {
                warnings.push(error.help(format!("`{name}` is left empty wherever this happens")));
                Value::Missing
            })
        });
        let figures = figures.collect();
        if !self.is_shard {
            for index in 0..study.metrics.len() {
                warnings.extend(facts.lacks_baseline(index));
                warnings.extend(facts.compares_other_work(index));
            }
        }
        let mut failures = Vec::new();
        let is_sound = facts.record.status == Status::Ok;
        if is_sound {
            for claim in &study.asserts {
                match facts.judge(claim) {
                    Verdict::Holds => {}
                    Verdict::Fails(message) => failures.push(message),
                    Verdict::Unchecked(_) if self.is_shard => {}
                    Verdict::Unchecked(reason) => warnings
                        .push(claim.formula.place.error(format!("this is not checked {reason}"))),
                }
            }
        }
        let Facts { point, mut record, .. } = facts;
        if !failures.is_empty() {
            (record.status, record.error) = (Status::Mismatch, failures.join("; "));
        }
        Ok(Some(Row { number, point, record, is_sound, figures, warnings }))
    }

    fn facts(&self, number: usize) -> io::Result<Option<Facts<'_, 's>>> {
        let Some(location) = self.locations[number] else { return Ok(None) };
        let record = self.archive.read(location)?;
        let scenario = self.scenario;
        Ok(Some(Facts {
            sheet: self,
            number,
            point: scenario.point(number),
            built_in: record.totals.padded(scenario.built_in.len()).collect(),
            metrics: scenario.document.study.metrics.iter().map(|_| OnceCell::new()).collect(),
            baselines: self.baselines.iter().map(|_| OnceCell::new()).collect(),
            probes: OnceCell::new(),
            excuse: Cell::new(None),
            record,
        }))
    }
}

impl Row<'_> {
    /// A cell for each of [`super::Columns::all`].
    pub fn cells(&self) -> Vec<Value> {
        let outcome = [self.record.status.to_string(), self.record.error.replace('\n', " ")];
        let mut cells = vec![(self.number as u64).into()];
        cells.extend(self.point.cells());
        cells.extend(outcome.iter().map(|text| Value::from(text.as_str())));
        cells.extend_from_slice(&self.figures);
        cells
    }
}

/// What expressions can ask about one point.
struct Facts<'a, 's> {
    sheet: &'a Sheet<'s>,
    number: usize,
    point: Point<'s>,
    record: Record,
    built_in: Vec<Value>,
    /// The elements that the record kept, as `x[3]`.
    probes: OnceCell<HashMap<String, Value>>,
    metrics: Vec<OnceCell<Result<Value, Diagnostic>>>,
    baselines: Vec<OnceCell<Option<Box<Facts<'a, 's>>>>>,
    /// Why a baseline has no figures, if that is no fault of this point or of the scenario.
    excuse: Cell<Option<&'static str>>,
}

enum Verdict {
    Holds,
    Fails(String),
    Unchecked(&'static str),
}

impl<'a, 's> Facts<'a, 's> {
    fn built_in(&self, name: &str) -> Option<Value> {
        let index = self.sheet.scenario.built_in.iter().position(|own| own == name)?;
        Some(self.built_in[index].clone())
    }

    fn pareto(&self) -> Value {
        self.sheet.front.get(self.number).copied().flatten().map_or(Value::Missing, Value::from)
    }

    fn metric(&self, index: usize) -> Result<Value, Diagnostic> {
        let (_, derived) = &self.sheet.scenario.document.study.metrics[index];
        let scope = Asking { facts: self, metric: Some(index), baseline: derived.baseline };
        self.metrics[index].get_or_init(|| derived.formula.expr.evaluate(&scope)).clone()
    }

    /// The point that has the values of baseline `index`, and this one's on the other axes; or why
    /// the sweep has none.
    fn baseline_number(&self, index: usize) -> Result<usize, &'static str> {
        let pinned = self.sheet.baselines[index].as_ref().ok_or(PINNED_AWAY)?;
        let mut indices = self.point.indices.clone();
        pinned.iter().for_each(|&(axis, at)| indices[axis] = at);
        self.sheet.scenario.number_of(&indices).ok_or("wherever `where` leaves the baseline out")
    }

    /// A warning if metric `index` came out empty after asking for a baseline that is no point.
    fn lacks_baseline(&self, index: usize) -> Option<Diagnostic> {
        let (name, derived) = &self.sheet.scenario.document.study.metrics[index];
        let baseline = derived.baseline.filter(|&own| self.baselines[own].get().is_some())?;
        let reason = self.baseline_number(baseline).err()?;
        matches!(self.metrics[index].get(), Some(Ok(Value::Missing)))
            .then(|| derived.formula.place.error(format!("`{}` is empty {reason}", name.text)))
    }

    /// A warning if metric `index` takes the time of a baseline whose workload, in sizing itself to
    /// other SMs, has done other work.
    fn compares_other_work(&self, index: usize) -> Option<Diagnostic> {
        let (name, derived) = &self.sheet.scenario.document.study.metrics[index];
        let baseline = self.baselines[derived.baseline?].get()?.as_deref()?;
        self.point.definition(WORKLOAD)?;
        let sms = |facts: &Self| facts.point.value("gpu.sms").ok()?.real();
        let work = |facts: &Self| facts.built_in("thread_instructions")?.real();
        let growth = sms(self)? / sms(baseline)?;
        let has_followed =
            growth != 1.0 && (work(self)? / work(baseline)? / growth - 1.0).abs() < 0.02;
        if !has_followed {
            return None;
        }
        let names = derived.formula.expr.names();
        let is_time = |name: &str| matches!(name, "cycles" | "time_ns" | "total_ns");
        let compares_times =
            names.iter().any(|used| used.role == Role::Baseline && is_time(used.name));
        let allows_for_it =
            names.iter().any(|used| matches!(used.name, "gpu.sms" | "thread_instructions"));
        (compares_times && !allows_for_it).then(|| {
            let problem = format!(
                "`{}` compares the times of different work, as the workload grows with `gpu.sms`",
                name.text
            );
            derived.formula.place.error(problem).help(
                "hold the work still with a param such as size = \"5 / gpu.sms\", or compare rates",
            )
        })
    }

    fn baseline(&self, index: usize) -> Option<&Self> {
        let find = || {
            let number = self.baseline_number(index);
            if number == Err(PINNED_AWAY) {
                self.excuse.set(Some(PINNED_AWAY));
            }
            let facts = self.sheet.facts(number.ok()?).ok()??;
            if !facts.record.status.ran_to_end() {
                self.excuse.set(Some("where the baseline point failed"));
                return None;
            }
            Some(Box::new(facts))
        };
        self.baselines[index].get_or_init(find).as_deref()
    }

    fn judge(&self, claim: &Derived) -> Verdict {
        let scope = Asking { facts: self, metric: None, baseline: claim.baseline };
        let expr = &claim.formula.expr;
        let is_functional = self.sheet.scenario.overrides.functional;
        let excuse = || self.excuse.get().or(is_functional.then_some("under --functional"));
        let reason = match expr.evaluate(&scope).map(|value| (value.truth(), excuse())) {
            Ok((Some(true), _)) => return Verdict::Holds,
            Ok((None, Some(excuse))) => return Verdict::Unchecked(excuse),
            Ok((Some(false), _)) => "is false".to_owned(),
            Ok((None, None)) => "has no value".to_owned(),
            Err(error) => format!("has no value ({})", error.message()),
        };
        let mut values: Vec<String> = Vec::new();
        for used in expr.names() {
            let (label, value) = match used.role {
                Role::Value => (used.name.to_owned(), scope.value(used.name)),
                Role::Baseline => (format!("baseline({})", used.name), scope.baseline(used.name)),
                Role::Length | Role::Element => continue,
            };
            let shown = match value {
                Ok(Value::Missing) | Err(_) => format!("{label} is empty"),
                Ok(value) => format!("{label} = {value}"),
            };
            values.extend((!values.contains(&shown)).then_some(shown));
        }
        let values =
            if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) };
        Verdict::Fails(format!("{ASSERT}{}` {reason}{values}", expr.text()))
    }
}

/// The names that one metric or assertion sees.
struct Asking<'f, 'a, 's> {
    facts: &'f Facts<'a, 's>,
    /// In its own definition, a metric's name is that of what it hides.
    metric: Option<usize>,
    baseline: Option<usize>,
}

impl Scope for Asking<'_, '_, '_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        let Facts { sheet, point, .. } = self.facts;
        let columns = &sheet.scenario.columns;
        match sheet.scenario.document.study.metric_index(name) {
            Some(metric) if Some(metric) != self.metric => self.facts.metric(metric),
            _ if point.definition(name).is_some() => point.value(name),
            _ if columns.pareto.is_some_and(|at| columns.figures[at] == name) => {
                let cell = self.facts.pareto();
                if cell == Value::Missing && !sheet.scenario.overrides.functional {
                    self.facts.excuse.set(Some("where `pareto` is empty"));
                }
                Ok(cell)
            }
            // What is left may be a param of another workload.
            _ => Ok(self
                .facts
                .built_in(name)
                .or_else(|| point.value(name).ok())
                .unwrap_or(Value::Missing)),
        }
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        self.facts.point.length(buffer)
    }

    fn element(&self, buffer: &str, index: i128) -> Result<Value, Diagnostic> {
        if self.facts.sheet.scenario.overrides.skips_values() {
            self.facts.excuse.set(Some("under --sample skip"));
            return Ok(Value::Missing);
        }
        let name = format!("{buffer}[{index}]");
        let probes = self.facts.probes.get_or_init(|| {
            let mut values = self.facts.record.probes.values();
            std::iter::from_fn(|| Some((values.next()?.to_string(), values.next()?))).collect()
        });
        probes
            .get(&name)
            .cloned()
            .ok_or_else(|| Diagnostic::new(format!("`{name}` could not be read")))
    }

    fn baseline(&self, name: &str) -> Result<Value, Diagnostic> {
        let Some(facts) = self.baseline.and_then(|index| self.facts.baseline(index)) else {
            return Ok(Value::Missing);
        };
        let value = Asking { facts, ..*self }.value(name);
        self.facts.excuse.set(self.facts.excuse.get().or(facts.excuse.get()));
        value
    }
}
