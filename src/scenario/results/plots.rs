//! Draws a scenario's plots from its `results.csv`, averaged as its summary says.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;

use indexmap::IndexMap;

use super::files::RESULTS;
use super::means::Accumulator;
use super::summary::INTERVAL;
use crate::diagnostic::Diagnostic;
use crate::expr::{Scope, Value};
use crate::report::{self, Picture, PlotKind, PlotSpec, Table, column_name};
use crate::scenario::format::{Document, Mean, Plot, SEED, WORKLOAD, names_column, stem};

#[derive(Default)]
pub struct Drawn {
    pub files: Vec<String>,
    /// Why a plot could not be drawn, as when all its points failed.
    pub failures: Vec<Diagnostic>,
}

/// Reads the results in `folder`, and writes the pictures there.
pub fn draw(document: &Document, folder: &Path) -> io::Result<Drawn> {
    let mut drawn = Drawn::default();
    for plot in &document.plots {
        match picture(document, plot, &folder.join(RESULTS)) {
            Ok(Picture { svg, png }) => {
                for (extension, bytes) in [("svg", svg.into_bytes()), ("png", png)] {
                    let name = format!("{}.{extension}", plot.name);
                    fs::write(folder.join(&name), bytes)?;
                    drawn.files.push(name);
                }
            }
            Err(error) => drawn.failures.push(plot.place.locate(error)),
        }
    }
    Ok(drawn)
}

fn picture(document: &Document, plot: &Plot, results: &Path) -> Result<Picture, Diagnostic> {
    let axes: Vec<String> =
        document.sweep.axes.iter().map(|axis| column_name(&axis.name.text)).collect();
    let names = plot.names();
    let is_named = |column: &str| names.iter().any(|name| names_column(name, column));
    let mut table =
        Table::read(results, |column| axes.iter().any(|axis| axis == column) || is_named(column))?;
    if let Some(name) =
        names.iter().find(|name| !table.columns.iter().any(|c| names_column(name, c)))
    {
        return Err(Diagnostic::new(format!("the results have no column `{name}`"))
            .help("`warpsim run --resume` adds it without simulating again"));
    }
    filter(&mut table, plot)?;
    shorten_workloads(&mut table);
    let mut spec = plot.spec.clone();
    let matching = |name: &String| {
        let matches = table.columns.iter().filter(|column| names_column(name, column));
        matches.cloned().collect::<Vec<_>>()
    };
    let mut measured: Vec<String> = spec.y.iter().chain(&spec.error).flat_map(matching).collect();
    let is_input = |name: &str| {
        document.sweep.position(name).is_some()
            || axes.iter().any(|axis| axis == name)
            || document.sorts.contains_key(name)
            || name.contains('.')
    };
    let x_is_input = is_input(&spec.x) && document.study.metric_index(&spec.x).is_none();
    measured.extend((!x_is_input).then(|| spec.x.clone()));
    let is_drawn = |axis: &str| plot.columns.iter().any(|own| names_column(&own.text, axis));
    table = select(&table, |column| axes.contains(column) || is_drawn(column));

    let means = document.study.summary.iter().map(|&(axis, mean)| (&axes[axis][..], mean));
    let (shown, hidden): (Vec<_>, Vec<_>) = means.partition(|(axis, _)| is_drawn(axis));
    let overall =
        shown.iter().find(|(axis, _)| spec.kind == PlotKind::Bar && names_column(&spec.x, axis));
    // The group of means is averaged in the summary's order, so that it agrees with summary.csv.
    let mut parts = vec![(table.clone(), hidden.clone())];
    if let Some(overall) = overall {
        let all = document.study.summary.iter().map(|&(axis, mean)| (&axes[axis][..], mean));
        parts.push((table, all.filter(|mean| mean == overall || hidden.contains(mean)).collect()));
    }
    let has_interval = hidden.last() == Some(&(SEED, Mean::Arithmetic));
    let mut table = Table::default();
    for (mut part, means) in parts {
        for &(axis, mean) in &means {
            part = average(&part, axis, mean, &measured, has_interval && axis == SEED)?;
        }
        table.columns = part.columns;
        table.rows.extend(part.rows);
    }
    if has_interval && spec.error.is_empty() && matches!(spec.kind, PlotKind::Line | PlotKind::Bar)
    {
        let columns =
            |name| measured.iter().filter(move |column| names_column(name, column)).cloned();
        spec.y = plot.spec.y.iter().flat_map(|name| columns(name)).collect();
        spec.error = spec.y.iter().map(|column| interval_column(column)).collect();
    }
    if x_is_input {
        separate(&table, &mut spec, &axes)?;
    }
    report::plot(&table, &spec)
}

/// Named so that no `prefix*` of a plot matches it.
fn interval_column(column: &str) -> String {
    format!("{INTERVAL} {column}")
}

fn filter(table: &mut Table, plot: &Plot) -> Result<(), Diagnostic> {
    struct Cells<'a>(&'a Table, &'a [Value]);
    impl Scope for Cells<'_> {
        fn value(&self, name: &str) -> Result<Value, Diagnostic> {
            Ok(match &self.1[self.0.column(name)?] {
                Value::Text(text) if matches!(&**text, "true" | "false") => {
                    (&**text == "true").into()
                }
                cell => cell.clone(),
            })
        }
    }
    let Some(condition) = &plot.filter else { return Ok(()) };
    for row in std::mem::take(&mut table.rows) {
        if condition.expr.evaluate(&Cells(table, &row))?.truth() == Some(true) {
            table.rows.push(row);
        }
    }
    Ok(())
}

/// Shows `workloads/bfs.toml` as `bfs`, unless two workloads would then look alike.
fn shorten_workloads(table: &mut Table) {
    let Some(at) = table.columns.iter().position(|column| column == WORKLOAD) else { return };
    let mut paths: HashMap<String, String> = HashMap::new();
    for path in table.rows.iter().map(|row| row[at].to_string()) {
        if *paths.entry(stem(&path).to_owned()).or_insert(path.clone()) != path {
            return;
        }
    }
    table.rows.iter_mut().for_each(|row| row[at] = stem(&row[at].to_string()).into());
}

fn select(table: &Table, keep: impl Fn(&String) -> bool) -> Table {
    let kept: Vec<usize> =
        (0..table.columns.len()).filter(|&at| keep(&table.columns[at])).collect();
    Table {
        columns: kept.iter().map(|&at| table.columns[at].clone()).collect(),
        rows: table
            .rows
            .iter()
            .map(|row| kept.iter().map(|&at| row[at].clone()).collect())
            .collect(),
    }
}

/// Joins the rows that differ only in `axis` and the `measured` columns. The cell of the axis
/// becomes the name of the mean.
fn average(
    table: &Table,
    axis: &str,
    mean: Mean,
    measured: &[String],
    with_intervals: bool,
) -> Result<Table, Diagnostic> {
    let axis = table.column(axis)?;
    let measured: Vec<usize> = (0..table.columns.len())
        .filter(|&at| measured.iter().any(|name| names_column(name, &table.columns[at])))
        .collect();
    let keys: Vec<usize> =
        (0..table.columns.len()).filter(|at| *at != axis && !measured.contains(at)).collect();
    let mut groups: IndexMap<Vec<String>, (&Vec<Value>, Vec<Accumulator>)> = IndexMap::new();
    for row in &table.rows {
        let fresh = || (row, vec![Accumulator::new(mean); measured.len()]);
        let (_, sums) = groups.entry(key(row, &keys)).or_insert_with(fresh);
        sums.iter_mut().zip(&measured).for_each(|(sum, &at)| sum.add(&row[at]));
    }
    let mut columns = table.columns.clone();
    if with_intervals {
        columns.extend(measured.iter().map(|&at| interval_column(&table.columns[at])));
    }
    let rows = groups.into_values().map(|(first, sums)| {
        let mut row = first.clone();
        row[axis] = mean.name().into();
        sums.iter().zip(&measured).for_each(|(sum, &at)| row[at] = sum.value());
        row.extend(sums.iter().filter(|_| with_intervals).map(Accumulator::interval));
        row
    });
    Ok(Table { columns, rows: rows.collect() })
}

fn key(row: &[Value], columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&at| row[at].to_string()).collect()
}

/// Gives series or panels to the axes that the plot leaves out, where their points would
/// otherwise land on one spot.
fn separate(table: &Table, spec: &mut PlotSpec, axes: &[String]) -> Result<(), Diagnostic> {
    for axis in axes {
        let placed = [&spec.x].into_iter().chain(&spec.series).chain(&spec.facet);
        let others = axes.iter().filter(|other| *other != axis);
        let keys: Vec<usize> =
            placed.chain(others).map(|name| table.column(name)).collect::<Result<_, _>>()?;
        let at = table.column(axis)?;
        let mut seen = HashMap::new();
        if table.rows.iter().any(|row| *seen.entry(key(row, &keys)).or_insert(&row[at]) != &row[at])
        {
            let is_free = spec.kind != PlotKind::Stack && spec.series.is_empty();
            if is_free { &mut spec.series } else { &mut spec.facet }.push(axis.clone());
        }
    }
    Ok(())
}
