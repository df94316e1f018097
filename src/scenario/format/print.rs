//! The keys of a `[[plot]]` that fit it to a page.

use std::ops::RangeInclusive;

use super::keys::LIMITS;
use super::node::{Kind, Node};
use crate::diagnostic::Diagnostic;
use crate::expr;
use crate::report::{Limits, PlotKind, PlotSpec, Print, Reference};

/// Beyond this, the arithmetic of a scale could overflow.
const ANY_VALUE: RangeInclusive<f64> = -1e100..=1e100;
const ABOVE_ZERO: RangeInclusive<f64> = 1e-100..=1e100;

/// `spec` has the plot's other keys.
pub fn read(plot: &Node, spec: &PlotSpec) -> Result<Print, Diagnostic> {
    plot.optional("limits", |limits| limits.check_keys(&LIMITS))?;
    let limits = |scale: &str, log: bool| {
        let ends = plot.get("limits").and_then(|limits| limits.get(scale));
        ends.map_or(Ok(Limits::default()), |ends| read_limits(ends, log))
    };
    if let Some(node) = plot.get("reference").filter(|_| spec.kind == PlotKind::Heatmap) {
        return Err(node.place.error("a heat map has no scale to draw a line across"));
    }
    Ok(Print {
        size_mm: plot.optional("size", read_size)?,
        font_points: plot.optional("font_size", |size| within(size, 4.0..=24.0, " points"))?,
        x_limits: limits("x", spec.log_x)?,
        y_limits: limits("y", spec.log_y)?,
        references: plot
            .optional("reference", |node| read_references(node, spec.log_y))?
            .unwrap_or_default(),
        patterns: plot.is_on("patterns")?,
        pdf: plot.is_on("pdf")?,
    })
}

fn number(node: &Node) -> Result<f64, Diagnostic> {
    expr::number(&node.formula()?.constant()?).map_err(|error| node.place.locate(error))
}

fn within(node: &Node, range: RangeInclusive<f64>, unit: &str) -> Result<f64, Diagnostic> {
    Some(number(node)?).filter(|value| range.contains(value)).ok_or_else(|| {
        node.place.error(format!("expected {} to {}{unit}", range.start(), range.end()))
    })
}

fn on_scale(node: &Node, log: bool) -> Result<f64, Diagnostic> {
    match number(node)? {
        value if !ANY_VALUE.contains(&value) => {
            Err(node.place.error("expected a number from -1e100 to 1e100"))
        }
        value if log && !ABOVE_ZERO.contains(&value) => {
            Err(node.place.error("a logarithmic scale has only values above 0"))
        }
        value => Ok(value),
    }
}

fn read_size(node: &Node) -> Result<(f64, f64), Diagnostic> {
    let example = "a column of a paper is about [85, 55]";
    let [width, height] = node.items() else {
        return Err(node.place.error("expected [width, height] in millimetres").help(example));
    };
    let side = |side| within(side, 20.0..=500.0, " millimetres").map_err(|e| e.help(example));
    Ok((side(width)?, side(height)?))
}

fn read_limits(node: &Node, log: bool) -> Result<Limits, Diagnostic> {
    let [least, most] = node.items() else {
        let error = node.place.error("expected [least, most]");
        return Err(error.help("write `-inf` or `inf` for an end that follows the data"));
    };
    let end = |end: &Node| match number(end)?.is_infinite() {
        true => Ok(None),
        false => on_scale(end, log).map(Some),
    };
    if number(least)? >= number(most)? {
        return Err(node.place.error("the first limit must be below the second"));
    }
    Ok(Limits { least: end(least)?, most: end(most)? })
}

fn read_references(node: &Node, log: bool) -> Result<Vec<Reference>, Diagnostic> {
    let line = |text: &str, at| Ok(Reference { text: text.to_owned(), value: on_scale(at, log)? });
    match &node.kind {
        Kind::Table(lines) => lines.iter().map(|(name, at)| line(&name.text, at)).collect(),
        _ => node.items().iter().map(|at| line("", at)).collect(),
    }
}
