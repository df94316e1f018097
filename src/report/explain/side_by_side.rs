//! Two points, such as two versions of a kernel, in two columns.

use indexmap::IndexSet;
use serde::Serialize;

use super::accesses::{Accesses, Direction, sectors_in_words};
use super::gauges::{Gauge, UNITS_TITLE, WHAT_IFS_TITLE};
use super::profile::KernelProfile;
use super::summary::Summary;
use super::words::{percent, size};
use crate::report::number::{grouped, rounded};

/// A unit or a stall is left out if neither point has this share of it.
const LEAST_SHARE: f64 = 0.1;

/// `Display` gives a table for the terminal.
#[derive(Clone, Serialize)]
pub struct SideBySide {
    pub(super) headline: String,
    pub(super) sections: Vec<Section>,
}

#[derive(Clone, Serialize)]
pub struct Section {
    /// Empty for the first.
    pub title: &'static str,
    pub rows: Vec<Row>,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub label: String,
    pub cells: [String; 2],
}

type Point<'a> = (&'a Summary, &'a KernelProfile);
/// A label, and how to fill its cell; `None` leaves it empty.
type Recipe = (&'static str, fn(Point) -> Option<String>);

const VERDICT: [Recipe; 7] = [
    ("Point", |(summary, _)| Some(summary.title.clone())),
    ("Kernel", |(summary, _)| Some(summary.subject.clone())),
    ("Bottleneck", |(summary, _)| {
        summary.findings.first().map(|it| format!("{} {}", it.headline, it.evidence))
    }),
    ("Try", |(summary, _)| summary.findings.first().map(|it| it.advice.clone())),
    ("Also bound by", |(summary, _)| {
        let causes: Vec<&str> = summary.findings.iter().skip(1).map(|it| &*it.cause).collect();
        (!causes.is_empty()).then(|| causes.join("; "))
    }),
    ("Costliest line", |(summary, _)| {
        summary
            .costliest
            .first()
            .map(|line| format!("{} ({}, {})", line.name, line.figure, line.stall))
    }),
    ("Note", |(summary, _)| (!summary.doubts.is_empty()).then(|| summary.doubts.join(" "))),
];

const COUNTS: [Recipe; 9] = [
    ("warp instructions", |(_, kernel)| Some(grouped(kernel.stats.counters.warp_instructions))),
    ("active lanes", |(_, kernel)| Some(percent(kernel.lane_share()))),
    ("a global load takes", |point| sectors(point, Direction::Load)),
    ("a global store takes", |point| sectors(point, Direction::Store)),
    ("bank conflicts", |(_, kernel)| {
        let counters = &kernel.stats.counters;
        (counters.shared_requests > 0).then(|| grouped(counters.shared_bank_conflicts))
    }),
    ("DRAM traffic", |(_, kernel)| Some(size(kernel.dram_bytes()))),
    ("registers", |(_, kernel)| Some(kernel.kernel.registers().to_string())),
    ("spills of a thread", |(_, kernel)| {
        (kernel.stats.spill_bytes > 0).then(|| size(kernel.stats.spill_bytes))
    }),
    ("achieved occupancy", |(_, kernel)| Some(percent(kernel.achieved_occupancy()))),
];

fn sectors((summary, kernel): Point, direction: Direction) -> Option<String> {
    Some(sectors_in_words(&Accesses { kernel, lines: &summary.lines }.requests(direction)?))
}

impl SideBySide {
    pub fn of(points: [Point; 2]) -> Self {
        let from_recipes = |recipes: &[Recipe]| {
            recipes.iter().filter_map(|(label, cell)| row(label, points.map(cell))).collect()
        };
        let summaries = points.map(|(summary, _)| summary);
        let is_large = |gauge: &Gauge| gauge.share >= LEAST_SHARE;
        let sections = [
            ("", from_recipes(&VERDICT)),
            ("Counts", from_recipes(&COUNTS)),
            (UNITS_TITLE, gauges(summaries.map(|it| &it.units[..]), is_large)),
            ("Where the warps' cycles went", gauges(summaries.map(|it| &it.stalls[..]), is_large)),
            (
                WHAT_IFS_TITLE,
                gauges(summaries.map(|it| &it.what_ifs[..]), |gauge| gauge.share > 0.0),
            ),
        ];
        let sections = sections.into_iter().map(|(title, rows)| Section { title, rows });
        let sections = sections.filter(|section| !section.rows.is_empty()).collect();
        Self { headline: headline(points.map(|(_, kernel)| kernel.stats.timed.time_ns)), sections }
    }
}

fn headline([first, second]: [f64; 2]) -> String {
    let times = rounded(first.max(second) / first.min(second), 3);
    match times.as_str() {
        "1" => "The two take the same time.".into(),
        _ if second < first => format!("The second is {times} times as fast as the first."),
        _ => format!("The second takes {times} times as long as the first."),
    }
}

/// `None` if both cells are empty.
fn row(label: &str, cells: [Option<String>; 2]) -> Option<Row> {
    let has_any = cells.iter().any(Option::is_some);
    has_any
        .then(|| Row { label: label.into(), cells: cells.map(|cell| cell.unwrap_or("–".into())) })
}

/// A row for each gauge that is wanted in either point.
fn gauges(points: [&[Gauge]; 2], is_wanted: impl Fn(&Gauge) -> bool) -> Vec<Row> {
    let wanted = points.into_iter().flatten().filter(|gauge| is_wanted(gauge));
    let names: IndexSet<&str> = wanted.map(|gauge| gauge.name.as_str()).collect();
    let figure =
        |gauges: &[Gauge], name| Some(gauges.iter().find(|it| it.name == name)?.figure.clone());
    names.into_iter().filter_map(|name| row(name, points.map(|own| figure(own, name)))).collect()
}
