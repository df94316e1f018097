//! The scales of each panel.

use super::across::Across;
use super::axis::{Axis, extent};
use super::data::Data;
use super::scene::{LINE, Point};
use super::tornado::Ranking;
use super::{Limits, PlotKind, PlotSpec, Reference, marks};
use crate::diagnostic::Diagnostic;
use crate::report::table::readable;

pub struct Scales {
    pub across: Across,
    pub upward: Axis,
    /// Of the y columns. It is `upward`, but for a heat map's colours and a tornado's `across`.
    pub values: Axis,
}

/// Where each of the data's x values lies across.
pub fn positions(data: &Data, kind: PlotKind) -> Vec<f64> {
    let slots = || (0..data.xs.len()).map(|at| at as f64).collect();
    numbers_across(data, kind).unwrap_or_else(slots)
}

fn numbers_across(data: &Data, kind: PlotKind) -> Option<Vec<f64>> {
    data.numeric_xs().filter(|_| matches!(kind, PlotKind::Line | PlotKind::Scatter))
}

/// Refuses limits on an x that has a slot for each value.
pub fn check_limits(data: &Data, spec: &PlotSpec) -> Result<(), Diagnostic> {
    if spec.print.x_limits == Limits::default() || numbers_across(data, spec.kind).is_some() {
        return Ok(());
    }
    Err(Diagnostic::new("`limits.x` needs a line or scatter plot with numbers in `x`")
        .help("the metric's scale is `limits.y`, and `where` leaves values of `x` out"))
}

/// For panels of `(width, height)`. A tornado has one of `rankings` for each.
pub fn of_panels(
    data: &Data,
    spec: &PlotSpec,
    rankings: &[Ranking],
    (width, height): Point,
) -> Vec<Scales> {
    let thinned = |mut axis: Axis| {
        axis.thin(|_| LINE / height);
        axis
    };
    let values = value_axes(data, spec, rankings).into_iter();
    if spec.kind == PlotKind::Tornado {
        let scales = |(values, ranking): (Axis, &Ranking)| {
            let values = ranking.with_room(&values, width).within(spec.print.y_limits);
            Scales {
                across: Across::of_numbers(values.clone(), width),
                upward: ranking.rows(),
                values,
            }
        };
        return values.zip(rankings).map(scales).collect();
    }
    let across = across(data, spec, width);
    let rows = (spec.kind == PlotKind::Heatmap)
        .then(|| thinned(Axis::categories(data.series.iter().map(|series| series.name.clone()))));
    let scales = |values: Axis| {
        let values = thinned(values.within(spec.print.y_limits));
        Scales { across: across.clone(), upward: rows.clone().unwrap_or(values.clone()), values }
    };
    values.map(scales).collect()
}

fn across(data: &Data, spec: &PlotSpec, width: f64) -> Across {
    let slots = || Axis::categories(data.xs.iter().map(readable));
    let limits = spec.print.x_limits;
    let axis = match numbers_across(data, spec.kind) {
        Some(xs) if spec.kind == PlotKind::Scatter => {
            Axis::around(extent(xs), spec.log_x).within(limits)
        }
        Some(xs) => {
            let swept = Axis::through(&xs, spec.log_x);
            swept.clone().within(limits).with_ticks_of(swept)
        }
        None if data.numeric_xs().is_some() => slots(),
        None => return Across::of_words(slots(), width),
    };
    Across::of_numbers(axis, width)
}

/// A scale for each panel: the same for all, unless that would flatten some of them.
fn value_axes(data: &Data, spec: &PlotSpec, rankings: &[Ranking]) -> Vec<Axis> {
    const MOST_SHARED_RATIO: f64 = 5.0;
    let kind = spec.kind;
    let log = spec.log_y;
    let reach = |panel| {
        let (least, most) = marks::reach(data, panel, kind, log);
        // A line's text goes above it, clear of the data that lie just under a peak.
        let with_text = |line: &Reference| {
            let needs_room = !line.text.is_empty() && !log && kind != PlotKind::Tornado;
            [line.value, line.value + if needs_room { 0.06 * line.value.abs() } else { 0.0 }]
        };
        extent(spec.print.references.iter().flat_map(with_text).chain([least, most]))
    };
    let reaches: Vec<_> = data.panels.iter().map(reach).collect();
    let whole = extent(reaches.iter().flat_map(|&(least, most)| [least, most]));
    let (smallest, largest) = extent(reaches.iter().map(|(least, most)| most.max(-least)));
    let shared = match kind {
        PlotKind::Heatmap => true,
        PlotKind::Tornado => rankings.iter().all(|own| own.baseline == rankings[0].baseline),
        _ => log || largest <= MOST_SHARED_RATIO * smallest,
    };
    let axis = |&own: &(f64, f64)| {
        let (least, most) = if shared { whole } else { own };
        match kind {
            PlotKind::Heatmap => Axis::spanning((least, most), log),
            PlotKind::Scatter | PlotKind::Tornado => Axis::around((least, most), log),
            // Lines that vary little are shown close up; bars always start from zero.
            PlotKind::Line if log || least > 0.6 * most => Axis::around((least, most), log),
            _ if log => Axis::around((least / 2.0, most), log),
            _ => Axis::around((least.min(0.0), most.max(0.0)), log),
        }
    };
    reaches.iter().map(axis).collect()
}
