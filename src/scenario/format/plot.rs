//! `[[plot]]`.

use super::keys::{LOG, PLOT, PLOT_KINDS};
use super::node::{Formula, Kind, Node, Place, Text};
use super::print;
use super::sensitivity::MOVED;
use super::sweep::Sweep;
use crate::diagnostic::Diagnostic;
use crate::report::{PlotKind, PlotSpec, file_stem};

/// In the order of [`PLOT_KINDS`].
const KINDS: [PlotKind; 6] = {
    use PlotKind::*;
    [Line, Bar, Stack, Heatmap, Scatter, Tornado]
};

#[derive(Debug)]
pub struct Plot {
    /// The stem of its files.
    pub name: String,
    pub spec: PlotSpec,
    pub filter: Option<Formula>,
    /// Whether it has `names`, which may be none.
    pub chooses_names: bool,
    /// Every column that it names outside the filter.
    pub columns: Vec<Text>,
    pub place: Place,
}

impl Plot {
    pub fn read_all(list: &Node, title: &str, sweep: &Sweep) -> Result<Vec<Self>, Diagnostic> {
        let mut plots: Vec<Self> = Vec::new();
        for node in list.items() {
            let mut plot = Self::read(node, title, sweep)?;
            let is_taken = |name: &str| plots.iter().any(|p| p.name.eq_ignore_ascii_case(name));
            if let Some(name) = node.get("name").filter(|_| is_taken(&plot.name)) {
                return Err(name.place.error("another plot has this name"));
            }
            while is_taken(&plot.name) {
                plot.name = format!("{}_{}", plot.name, plots.len() + 1);
            }
            plots.push(plot);
        }
        Ok(plots)
    }

    fn read(node: &Node, title: &str, sweep: &Sweep) -> Result<Self, Diagnostic> {
        node.check_keys(&PLOT)?;
        let kind = KINDS[node.optional("kind", |kind| kind.choice(PLOT_KINDS))?.unwrap_or(0)];
        let x = read_x(node, kind, sweep)?;
        let mut columns = vec![x.clone()];
        let mut read_columns = |key: &str| {
            let texts = node.optional(key, Node::texts)?.unwrap_or_default();
            columns.extend_from_slice(&texts);
            Ok::<Vec<String>, Diagnostic>(texts.into_iter().map(|column| column.text).collect())
        };
        let (log_x, log_y) = node.optional("log", read_log)?.unwrap_or_default();
        let labels = node.entries_of("labels")?.iter();
        let mut spec = PlotSpec {
            kind,
            x: x.text,
            y: read_columns("y")?,
            series: read_columns("series")?,
            facet: read_columns("facet")?,
            error: read_columns("error")?,
            names: read_columns("names")?,
            log_x,
            log_y,
            title: node.optional("title", Node::text)?.map_or(title.to_owned(), |own| own.text),
            labels: labels
                .map(|(column, label)| Ok((column.text.clone(), label.text()?.text)))
                .collect::<Result<_, Diagnostic>>()?,
            ..PlotSpec::default()
        };
        spec.print = print::read(node, &spec)?;
        if spec.y.is_empty() {
            return Err(node.required("y", &PLOT)?.place.error("`y` names no column"));
        }
        if let Some(error) = node.get("error").filter(|_| spec.error.len() != spec.y.len()) {
            return Err(error.place.error("`error` needs a column for each of `y`"));
        }
        let has_one_y = matches!(&spec.y[..], [only] if !only.ends_with('*'));
        if matches!(kind, PlotKind::Scatter | PlotKind::Tornado) && !has_one_y {
            let error = node.required("y", &PLOT)?.place.error("this kind draws one column");
            return Err(error.help("give each column a [[plot]] of its own"));
        }
        if let Some(names) = node.get("names").filter(|_| kind != PlotKind::Scatter) {
            return Err(names.place.error("`names` goes with `kind = \"scatter\"`"));
        }
        // The rows of a heat map are as readily written in `y`, with the colour in `series`.
        let are_axes = |names: &[String]| names.iter().all(|name| sweep.position(name).is_some());
        if spec.kind == PlotKind::Heatmap && are_axes(&spec.y) && !are_axes(&spec.series) {
            std::mem::swap(&mut spec.y, &mut spec.series);
        }
        let name = match node.optional("name", Node::text)? {
            Some(name) if name.text.is_empty() || name.text != file_stem(&name.text) => {
                let error = name.place.error("this cannot be the name of a plot's files");
                return Err(error.help("use up to 100 letters, digits, `-` and `_`"));
            }
            Some(name) => name.text,
            None => file_stem(&format!("{}_by_{}", spec.y[0].trim_end_matches(['*', '_']), spec.x)),
        };
        let filter = node.optional("where", Node::formula)?;
        let chooses_names = node.get("names").is_some();
        Ok(Self { name, spec, filter, chooses_names, columns, place: node.place.clone() })
    }

    /// Every column that it needs, with those of the filter.
    pub fn names(&self) -> Vec<&str> {
        let filtered = self.filter.iter().flat_map(|filter| filter.expr.names());
        let drawn = self.columns.iter().map(|column| column.text.as_str());
        drawn.chain(filtered.map(|used| used.name)).collect()
    }
}

/// Whether `column` is the one that a plot calls `name`, or among those of `prefix*`.
pub fn names_column(name: &str, column: &str) -> bool {
    match name.strip_suffix('*') {
        Some(prefix) => column.starts_with(prefix),
        None => crate::report::column_name(name) == crate::report::column_name(column),
    }
}

/// A tornado's bars are the moves of `study.sensitivity`.
fn read_x(node: &Node, kind: PlotKind, sweep: &Sweep) -> Result<Text, Diagnostic> {
    if kind != PlotKind::Tornado {
        return node.required("x", &PLOT)?.text();
    }
    if let Some(x) = node.get("x").filter(|x| !x.text().is_ok_and(|x| x.text == MOVED)) {
        return Err(x.place.error("a tornado has no `x`").help("name the metric in `y`"));
    }
    let moved = sweep.position(MOVED).map(|axis| sweep.axes[axis].name.clone());
    moved.ok_or_else(|| {
        let error = node.place.error("a tornado needs keys that are moved");
        error.help("add them under [study]: sensitivity = { KEY = [LOW, HIGH] }")
    })
}

fn read_log(node: &Node) -> Result<(bool, bool), Diagnostic> {
    match &node.kind {
        Kind::Flag(flag) => Ok((false, *flag)),
        Kind::Table(_) => {
            node.check_keys(&LOG)?;
            Ok((node.is_on("x")?, node.is_on("y")?))
        }
        _ => node.items().iter().try_fold((false, false), |(x, y), item| {
            let choice = item.choice(&["x", "y", "xy", "both"])?;
            Ok((x || choice != 1, y || choice != 0))
        }),
    }
}
