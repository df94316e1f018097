//! Writes a run's files. They are finished out of sight and then moved into place, so a run that
//! fails leaves the earlier ones whole.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::provenance::{self, Provenance, RUN};
use super::rows::Row;
use super::summary::Summary;
use super::{Sheet, Tally, plots};
use crate::expr::Value;
use crate::report::CsvWriter;
use crate::scenario::format::MAX_POINTS;

pub const RESULTS: &str = "results.csv";
const STEPS: &str = "steps.csv";
const SUMMARY: &str = "summary.csv";
const STDOUT: &str = "stdout";

/// Writes everything into `folder`, which this process must have locked.
pub fn publish(
    sheet: &Sheet<'_>,
    folder: &Path,
    provenance: Provenance,
    with_plots: bool,
) -> io::Result<Tally> {
    let staging = folder.join(".staging");
    allow_absent(fs::remove_dir_all(&staging))?;
    fs::create_dir(&staging)?;
    let outcome = write(sheet, &staging, provenance, with_plots)
        .and_then(|(tally, run)| move_into(folder, &staging, &run).map(|()| tally));
    let removed = fs::remove_dir_all(&staging);
    outcome.and_then(|tally| removed.map(|()| tally))
}

/// Moves the files of `run` into `folder`, and removes what else the last run there wrote, as that
/// would be taken for this one's.
fn move_into(folder: &Path, staging: &Path, run: &Json) -> io::Result<()> {
    let earlier = files_of(&provenance::read(folder));
    let files = files_of(run);
    if files.iter().any(|name| name.starts_with(STDOUT)) {
        fs::create_dir_all(folder.join(STDOUT))?;
    }
    files.iter().try_for_each(|name| fs::rename(staging.join(name), folder.join(name)))?;
    let stale: Vec<&PathBuf> = earlier.difference(&files).collect();
    stale.iter().try_for_each(|name| allow_absent(fs::remove_file(folder.join(name))))?;
    if stale.iter().any(|name| name.starts_with(STDOUT)) {
        // It stays if it holds anything else.
        let _ = fs::remove_dir(folder.join(STDOUT));
    }
    fs::rename(staging.join(RUN), folder.join(RUN))
}

/// Also returns what `run.json` holds.
fn write(
    sheet: &Sheet<'_>,
    folder: &Path,
    provenance: Provenance,
    with_plots: bool,
) -> io::Result<(Tally, Json)> {
    let scenario = sheet.scenario;
    let create =
        |name: &str, columns: &[String]| CsvWriter::new(File::create(folder.join(name))?, columns);
    let mut files = vec![RESULTS.to_owned(), STEPS.to_owned()];
    let mut tally = Tally::new(scenario);
    let mut results = create(RESULTS, &scenario.columns.all())?;
    let mut steps = create(STEPS, &step_columns(sheet))?;
    for row in sheet.rows() {
        let row = row?;
        results.row(&row.cells())?;
        write_steps(&mut steps, &row)?;
        if !row.record.printed.is_empty() {
            fs::create_dir_all(folder.join(STDOUT))?;
            fs::write(folder.join(printed_file(row.number)), row.record.printed_bytes())?;
        }
        tally.add(&row);
    }
    results.finish().and(steps.finish())?;
    files.extend((!tally.printed.is_empty()).then(|| STDOUT.to_owned()));
    if !scenario.document.study.summary.is_empty() {
        let summary = Summary::new(sheet);
        let columns = summary.columns();
        let mut out = create(SUMMARY, &columns)?;
        for group in summary.groups() {
            let cells = summary.cells(&group?);
            out.row(&cells)?;
            tally.add_to_summary(&columns, cells);
        }
        out.finish()?;
        files.push(SUMMARY.to_owned());
    }
    tally.check_axes(scenario);
    tally.check_fullness();
    tally.trim(scenario);
    if with_plots {
        let drawn = plots::draw(&scenario.document, folder, scenario.overrides.functional)?;
        files.extend(drawn.files);
        tally.warnings.extend(drawn.failures.into_iter().chain(drawn.warnings));
    }
    let run = provenance::describe(scenario, &tally, provenance, &files);
    fs::write(folder.join(RUN), format!("{run:#}\n"))?;
    Ok((tally, run))
}

fn step_columns(sheet: &Sheet<'_>) -> Vec<String> {
    let columns = &sheet.scenario.columns;
    let own = ["step", "iter", "action", "subject", "warmup"].into_iter();
    let names = own.chain(sheet.scenario.built_in.iter().map(String::as_str));
    let spare = |name: &str| {
        if columns.axes.iter().any(|axis| axis == name) {
            columns.spare(name)
        } else {
            name.to_owned()
        }
    };
    ["point".to_owned()].into_iter().chain(columns.axes.clone()).chain(names.map(spare)).collect()
}

fn write_steps(out: &mut CsvWriter<File>, row: &Row<'_>) -> io::Result<()> {
    let axes = row.point.cells();
    for step in &row.record.steps {
        let mut cells: Vec<Value> = vec![(row.number as u64).into()];
        cells.extend_from_slice(&axes);
        cells.extend([step.label.as_str().into(), step.iter.into(), step.verb.as_str().into()]);
        cells.extend([step.subject.as_str().into(), step.warmup.into()]);
        cells.extend(step.figures.padded(row.point.scenario.built_in.len()));
        out.row(&cells)?;
    }
    Ok(())
}

fn printed_file(point: usize) -> PathBuf {
    Path::new(STDOUT).join(format!("{point}.txt"))
}

/// The files that a `run.json` records as its run's own.
fn files_of(run: &Json) -> BTreeSet<PathBuf> {
    let names = || run["files"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let is_output = |name: &&str| {
        let is_plot = [".svg", ".png", ".pdf"].iter().any(|ending| name.ends_with(ending));
        [RESULTS, STEPS, SUMMARY].contains(name) || is_plot && !name.contains(['/', '\\', ':'])
    };
    // The first release records only that some of its points printed.
    let any_point = || {
        let points = run["points"].as_u64().filter(|_| names().any(|name| name == STDOUT));
        (0..points.map_or(0, |points| MAX_POINTS.min(points as usize))).collect()
    };
    let printed: Vec<usize> =
        serde_json::from_value(run["printed"].clone()).unwrap_or_else(|_| any_point());
    names()
        .filter(is_output)
        .map(PathBuf::from)
        .chain(printed.into_iter().map(printed_file))
        .collect()
}

fn allow_absent(removal: io::Result<()>) -> io::Result<()> {
    removal
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
