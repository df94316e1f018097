//! Sorts a table's rows into panels, series and positions along x.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::pen::Pen;
use super::{PlotKind, PlotSpec, label, palette};
use crate::diagnostic::Diagnostic;
use crate::expr::Value;
use crate::report::Table;
use crate::report::table::readable;
use crate::stats::Metric;

const MAX_SERIES: usize = 48;
const MAX_PANELS: usize = 48;
const MAX_DOTS: usize = 50_000;
/// Leaves room to add and scale values without overflow.
const MAX_MAGNITUDE: f64 = 1e150;

pub struct Data {
    pub x_title: String,
    pub y_title: String,
    /// What tells the series apart.
    pub series_title: String,
    pub xs: Vec<Value>,
    pub series: Vec<Series>,
    pub panels: Vec<Panel>,
    /// What each part of a dot's name is.
    pub name_parts: Vec<String>,
    pub has_front: bool,
}

pub struct Series {
    pub name: String,
    pub pen: Pen,
}

pub struct Panel {
    pub title: String,
    /// By the indices of the series and of x.
    pub spots: BTreeMap<(usize, usize), Spot>,
    /// A scatter plot has these in their place.
    pub dots: Vec<Dot>,
}

/// One row of a scatter plot.
pub struct Dot {
    pub series: usize,
    pub x: f64,
    pub spot: Spot,
    pub name: String,
    /// `None` if the plot has no front.
    pub is_on_front: Option<bool>,
}

/// The mean of the rows at one spot.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub value: f64,
    pub error: f64,
    rows: f64,
}

impl Spot {
    fn add(&mut self, value: f64, error: f64) {
        self.rows += 1.0;
        self.value += (value - self.value) / self.rows;
        self.error += (error - self.error) / self.rows;
    }
}

/// The combinations of values in some columns: as they first appear, or sorted if all are numbers.
struct Groups {
    columns: Vec<usize>,
    known: IndexMap<Vec<String>, Vec<Value>>,
}

impl Groups {
    fn new(table: &Table, rows: &[&Vec<Value>], names: &[String]) -> Result<Self, Diagnostic> {
        let columns = names.iter().map(|name| table.column(name)).collect::<Result<_, _>>()?;
        let mut groups = Self { columns, known: IndexMap::new() };
        for row in rows {
            let values = groups.columns.iter().map(|&at| row[at].clone()).collect();
            groups.known.insert(groups.key(row), values);
        }
        if groups.known.values().flatten().all(|value| number(value, false).is_some()) {
            groups.known.sort_by(|_, a, _, b| {
                let mut orders = a.iter().zip(b).filter_map(|(a, b)| a.order(b));
                orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            });
        }
        Ok(groups)
    }

    fn key(&self, row: &[Value]) -> Vec<String> {
        self.columns.iter().map(|&at| row[at].to_string()).collect()
    }

    fn index(&self, row: &[Value]) -> usize {
        self.known.get_index_of(&self.key(row)).unwrap_or(0)
    }

    /// Each group's values, with numbers after their column's label if `labels` has one.
    fn names(&self, labels: &[String]) -> Vec<String> {
        let part = |(at, value): (usize, &Value)| match labels.get(at) {
            Some(label) if value.real().is_some() => format!("{label} = {}", readable(value)),
            _ => readable(value),
        };
        self.known.values().map(|values| join(values.iter().enumerate().map(part))).collect()
    }
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A part of a dot's name, where room is scarce.
fn brief(cell: &Value) -> String {
    match cell.integer() {
        Some(whole @ 1..) if whole % (1 << 20) == 0 => format!("{}Mi", whole >> 20),
        Some(whole @ 10_000..) if whole % 1024 == 0 && whole % 1000 != 0 => {
            format!("{}Ki", whole >> 10)
        }
        _ => readable(cell),
    }
}

/// The cell's number, if an axis can show it.
fn number(cell: &Value, log: bool) -> Option<f64> {
    cell.real().filter(|&x| x.abs() < MAX_MAGNITUDE && (!log || x > 1.0 / MAX_MAGNITUDE))
}

/// The built-in details count only if nothing else does, so that adding one changes nobody's plot.
fn columns_starting(prefix: &str, table: &Table) -> Vec<usize> {
    let (main, details) = Metric::main_and_details();
    let is_among = |metrics: &[Metric], column: &str| metrics.iter().any(|it| it.name == column);
    // A scenario's own metrics come before the built-in ones, whatever their names.
    let last_main = table.columns.iter().rposition(|column| is_among(main, column));
    let is_detail = |&at: &usize| last_main < Some(at) && is_among(details, &table.columns[at]);
    let matching = (0..table.columns.len()).filter(|&at| table.columns[at].starts_with(prefix));
    let (details, others): (Vec<_>, Vec<_>) = matching.partition(is_detail);
    if others.is_empty() { details } else { others }
}

/// The columns that `spec.y` names, each with its error column. Columns that a `*` stands for,
/// and layers of a stack, are left out if they hold only zeros.
fn value_columns(
    table: &Table,
    spec: &PlotSpec,
) -> Result<Vec<(usize, Option<usize>)>, Diagnostic> {
    let mut columns = Vec::new();
    let mut optional = spec.kind == PlotKind::Stack;
    for (position, name) in spec.y.iter().enumerate() {
        let prefix = name.strip_suffix('*');
        let matching = prefix.map_or(Vec::new(), |prefix| columns_starting(prefix, table));
        if matching.is_empty() {
            let error = spec.error.get(position).map(|name| table.column(name)).transpose()?;
            columns.push((table.column(name)?, error));
        }
        optional |= !matching.is_empty();
        columns.extend(matching.into_iter().map(|at| (at, None)));
    }
    let used = |&(at, _): &(usize, _)| table.rows.iter().any(|row| row[at].truth() == Some(true));
    if optional && columns.iter().any(used) {
        columns.retain(used);
    }
    Ok(columns)
}

impl Data {
    pub fn gather(table: &Table, spec: &PlotSpec) -> Result<Self, Diagnostic> {
        let x = table.column(&spec.x)?;
        let ys = value_columns(table, spec)?;
        let is_scatter = spec.kind == PlotKind::Scatter;
        let log_x = spec.log_x && (is_scatter || spec.kind == PlotKind::Line);
        let drawable = |row: &&Vec<Value>| {
            (matches!(row[x], Value::Text(_)) && !is_scatter || number(&row[x], log_x).is_some())
                && ys.iter().any(|&(y, _)| number(&row[y], spec.log_y).is_some())
        };
        let rows: Vec<&Vec<Value>> = table.rows.iter().filter(drawable).collect();
        if rows.is_empty() {
            let both = if is_scatter { format!("`{}` and ", spec.x) } else { String::new() };
            let message =
                format!("no row has a number for {both}`{}` to plot", spec.y.join("`, `"));
            return Err(Diagnostic::new(message)
                .help("failed points have none, and a log axis needs positive values"));
        }
        // A stack's layers and a heat map's rows cannot be both the y columns and the series.
        let is_layered = matches!(spec.kind, PlotKind::Stack | PlotKind::Heatmap) && ys.len() > 1;
        let (series, facet) = match is_layered || spec.kind == PlotKind::Tornado {
            true => (&[][..], [&spec.facet[..], &spec.series].concat()),
            false => (&spec.series[..], spec.facet.clone()),
        };
        let xs = Groups::new(table, &rows, std::slice::from_ref(&spec.x))?;
        let groups = Groups::new(table, &rows, series)?;
        let facets = Groups::new(table, &rows, &facet)?;
        if spec.kind != PlotKind::Heatmap {
            refuse_above(MAX_SERIES, groups.known.len() * ys.len(), "series")?;
        }
        refuse_above(MAX_PANELS, facets.known.len(), "facets")?;
        if is_scatter && rows.len() > MAX_DOTS {
            let message =
                format!("the plot has {} points, beyond the limit of {MAX_DOTS}", rows.len());
            return Err(Diagnostic::new(message).help("draw fewer with `where`"));
        }
        let names = Groups::new(table, &[], &spec.names)?.columns;
        let front = spec.front.as_ref().map(|name| table.column(name)).transpose()?;

        let labels = |names: &[String]| -> Vec<String> {
            names.iter().map(|name| label::column(spec, name)).collect()
        };
        let titles = facets.names(&labels(&facet)).into_iter();
        let mut panels: Vec<Panel> =
            titles.map(|title| Panel { title, spots: BTreeMap::new(), dots: Vec::new() }).collect();
        for row in rows {
            let panel = &mut panels[facets.index(row)];
            for (layer, &(y, error)) in ys.iter().enumerate() {
                let Some(value) = number(&row[y], spec.log_y) else { continue };
                let error = error.and_then(|at| number(&row[at], false)).map_or(0.0, f64::abs);
                let series = groups.index(row) * ys.len() + layer;
                match row[x].real().filter(|_| is_scatter) {
                    Some(x) => panel.dots.push(Dot {
                        series,
                        x,
                        spot: Spot { value, error, rows: 1.0 },
                        name: names.iter().map(|&at| brief(&row[at])).collect::<Vec<_>>().join("/"),
                        is_on_front: front.map(|at| row[at].truth() == Some(true)),
                    }),
                    None => {
                        panel.spots.entry((series, xs.index(row))).or_default().add(value, error)
                    }
                }
            }
        }
        let columns: Vec<&str> = ys.iter().map(|&(y, _)| table.columns[y].as_str()).collect();
        let (y_title, y_names) = label::values(spec, &columns);
        Ok(Self {
            x_title: label::given(spec, "x")
                .map_or_else(|| label::column(spec, &spec.x), String::from),
            y_title,
            series_title: join(labels(series)),
            xs: xs.known.into_values().flatten().collect(),
            series: name_series(&groups.names(&[]), &y_names, &columns, spec),
            name_parts: labels(&spec.names),
            has_front: front.is_some(),
            panels,
        })
    }

    /// The x values, if they are all numbers.
    pub fn numeric_xs(&self) -> Option<Vec<f64>> {
        self.xs.iter().map(Value::real).collect()
    }
}

/// One for each group and y column. `labels` are those of `columns`.
fn name_series(
    groups: &[String],
    labels: &[String],
    columns: &[&str],
    spec: &PlotSpec,
) -> Vec<Series> {
    let own_colours = palette::of_columns(columns);
    let patterns = spec.print.patterns;
    let mut series = Vec::new();
    for (group, group_name) in groups.iter().enumerate() {
        for (column, label) in labels.iter().enumerate() {
            let name = join(
                [group_name.clone()].into_iter().chain((labels.len() > 1).then(|| label.clone())),
            );
            let number = series.len();
            // The lines of a group share a colour and a shape, and its columns differ in dashes.
            let is_shared = spec.kind == PlotKind::Line && groups.len() > 1;
            let (shape, variant) = if is_shared { (group, column) } else { (number, 0) };
            let pen = Pen {
                colour: if groups.len() > 1 { palette::series(shape) } else { own_colours[column] },
                shape,
                is_hollow: variant % 2 == 1,
                dash: if patterns && !(is_shared && labels.len() > 1) { number } else { variant },
                hatch: patterns.then_some(number),
            };
            series.push(Series { name, pen });
        }
    }
    series
}

fn refuse_above(limit: usize, count: usize, what: &str) -> Result<(), Diagnostic> {
    if count <= limit {
        return Ok(());
    }
    Err(Diagnostic::new(format!("the plot has {count} {what}, beyond the limit of {limit}"))
        .help("put the long axis on `x`, or use `kind = \"heatmap\"`"))
}
