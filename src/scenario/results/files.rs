//! Writes a run's files. They are finished out of sight and then moved into place, so a run that
//! fails leaves the earlier ones whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::provenance::{self, Provenance, RUN};
use super::rows::Row;
use super::summary::Summary;
use super::{Sheet, Tally, plots};
use crate::expr::Value;
use crate::report::CsvWriter;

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
    remove(&staging)?;
    fs::create_dir(&staging)?;
    let outcome = write(sheet, &staging, provenance, with_plots).and_then(|(tally, files)| {
        for stale in
            earlier_files(folder).iter().filter(|&old| old == STDOUT || !files.contains(old))
        {
            remove(&folder.join(stale))?;
        }
        for name in files.iter().map(String::as_str).chain([RUN]) {
            fs::rename(staging.join(name), folder.join(name))?;
        }
        Ok(tally)
    });
    let removed = remove(&staging);
    outcome.and_then(|tally| removed.map(|()| tally))
}

/// Returns the names of the files besides `run.json`.
fn write(
    sheet: &Sheet<'_>,
    folder: &Path,
    provenance: Provenance,
    with_plots: bool,
) -> io::Result<(Tally, Vec<String>)> {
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
            fs::write(
                folder.join(STDOUT).join(format!("{}.txt", row.number)),
                row.record.printed_bytes(),
            )?;
        }
        tally.add(&row);
    }
    results.finish().and(steps.finish())?;
    files.extend((tally.printed > 0).then(|| STDOUT.to_owned()));
    if let Some(summary) = Summary::new(sheet) {
        let columns = summary.columns();
        let mut out = create(SUMMARY, &columns)?;
        for cells in summary.rows() {
            let cells = cells?;
            out.row(&cells)?;
            tally.add_to_summary(&columns, cells);
        }
        out.finish()?;
        files.push(SUMMARY.to_owned());
    }
    tally.check_axes(scenario);
    tally.trim(scenario);
    if with_plots {
        let drawn = plots::draw(&scenario.document, folder, scenario.overrides.functional)?;
        files.extend(drawn.files);
        tally.warnings.extend(drawn.failures);
    }
    let run = provenance::describe(scenario, &tally, provenance, &files);
    fs::write(folder.join(RUN), format!("{run:#}\n"))?;
    Ok((tally, files))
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

/// What the last run wrote, and would be taken for this one's if it stayed.
fn earlier_files(folder: &Path) -> Vec<String> {
    let run = provenance::read(folder);
    let listed = run["files"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    let is_plot = |name: &&str| {
        (name.ends_with(".svg") || name.ends_with(".png")) && !name.contains(['/', '\\', ':'])
    };
    listed.filter(is_plot).chain([SUMMARY, STDOUT]).map(str::to_owned).collect()
}

fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
