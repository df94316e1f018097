//! Draws a panel's lines, bars, stacks or cells.

use super::PlotKind;
use super::axis::{compact, extent};
use super::data::{Data, Panel, Spot};
use super::frame::{Frame, NOTE};
use super::palette::{self, INK, PAPER};
use super::pen::MARKER_RADIUS;
use super::scene::{Area, Scene, Style};

/// A longer line has markers on only some of its points.
const MOST_MARKERS: usize = 40;
/// The share of its slot that a stack or a group of bars takes.
pub const BAR_SHARE: f64 = 0.78;

/// Each layer of the stacks, as its series, its x and where it starts and ends.
fn layers(panel: &Panel, xs: usize) -> impl Iterator<Item = (usize, usize, (f64, f64))> {
    let mut heights = vec![[0.0; 2]; xs];
    panel.spots.iter().map(move |(&(series, x), spot)| {
        let height = &mut heights[x][usize::from(spot.value < 0.0)];
        let from = std::mem::replace(height, *height + spot.value);
        (series, x, (from, *height))
    })
}

/// The least and the most that the panel's marks reach.
pub fn reach(data: &Data, panel: &Panel, kind: PlotKind, log: bool) -> (f64, f64) {
    let ends = |spot: &Spot| [spot.value - spot.error, spot.value, spot.value + spot.error];
    match kind {
        PlotKind::Stack => extent(layers(panel, data.xs.len()).map(|(.., (_, to))| to)),
        PlotKind::Heatmap => extent(panel.spots.values().map(|spot| spot.value)),
        _ => {
            let spots = panel.spots.values().chain(panel.dots.iter().map(|dot| &dot.spot));
            extent(spots.flat_map(ends).filter(|&end| !log || end > 0.0))
        }
    }
}

pub fn lines(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    for (index, series) in data.series.iter().enumerate() {
        let spots = panel.spots.range((index, 0)..(index + 1, 0));
        let mut spots: Vec<_> = spots.map(|(&(_, x), &spot)| (frame.positions[x], spot)).collect();
        let segments = spots.array_windows().filter_map(|ends: &[_; 2]| {
            // The slack keeps a line that runs along an edge.
            frame.area.grown(0.01).clip(ends.map(|(x, spot)| frame.point(x, spot.value)))
        });
        series.pen.stroke(scene, &segments.collect::<Vec<_>>());
        spots.retain(|(x, spot)| frame.shows(*x, spot.value));
        for &(x, spot) in &spots {
            frame.error_bar(scene, frame.x(x), spot, series.pen.colour);
        }
        for &(x, spot) in spots.iter().step_by(spots.len().div_ceil(MOST_MARKERS).max(1)) {
            series.pen.marker(scene, frame.point(x, spot.value), MARKER_RADIUS);
        }
    }
}

fn bar(frame: &Frame<'_>, (left, right): (f64, f64), (from, to): (f64, f64)) -> Area {
    let (top, bottom) = (frame.y(from.max(to)), frame.y(from.min(to)));
    Area { left: frame.x(left), top, right: frame.x(right), bottom }
}

/// A bar that ends beyond a limit says its value there.
fn note_if_cut(scene: &mut Scene, frame: &Frame<'_>, x: f64, value: f64) {
    if frame.values.has(value) || value == 0.0 {
        return;
    }
    let text = compact(value, 3);
    let size = (NOTE.size, NOTE.width(&text) + 4.0);
    let inward = (size.1 / 2.0 + 3.0).copysign(frame.values.along(value));
    let area = Area::around((x, frame.y(value) + inward), size);
    scene.note(&text, area, Style { upward: true, ..NOTE });
}

pub fn bars(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    let width = BAR_SHARE / data.series.len() as f64;
    for (&(series, x), &spot) in &panel.spots {
        let left = x as f64 - BAR_SHARE / 2.0 + series as f64 * width;
        let bar = bar(frame, (left + 0.04 * width, left + 0.96 * width), (0.0, spot.value));
        data.series[series].pen.fill(scene, bar);
        frame.error_bar(scene, bar.centre().0, spot, INK);
        note_if_cut(scene, frame, bar.centre().0, spot.value);
    }
}

pub fn stacks(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    let mut reaches = vec![(0f64, 0f64); data.xs.len()];
    for (series, x, span) in layers(panel, data.xs.len()) {
        let bar = bar(frame, (x as f64 - BAR_SHARE / 2.0, x as f64 + BAR_SHARE / 2.0), span);
        if bar.height() >= 0.1 {
            data.series[series].pen.fill(scene, bar);
        }
        reaches[x] = (reaches[x].0.min(span.1), reaches[x].1.max(span.1));
    }
    for (x, (least, most)) in reaches.into_iter().enumerate() {
        note_if_cut(scene, frame, frame.x(x as f64), least);
        note_if_cut(scene, frame, frame.x(x as f64), most);
    }
}

pub fn cells(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    let area = frame.area;
    let rows = data.series.len() as f64;
    let size = (area.width() / data.xs.len() as f64, area.height() / rows);
    let fits = |spot: &Spot| NOTE.width(&compact(spot.value, 3)) + 4.0 <= size.0;
    let labelled = size.1 >= 14.0 && panel.spots.values().all(fits);
    for (&(row, x), spot) in &panel.spots {
        let cell = Area::new((frame.x(x as f64 - 0.5), area.y((row + 1) as f64 / rows)), size);
        let share = frame.values.share(spot.value);
        scene.rectangle(cell, palette::heat(share));
        if labelled {
            let colour = if share < 0.55 { PAPER } else { INK };
            scene.text(&compact(spot.value, 3), cell.centre(), Style { colour, ..NOTE });
        }
    }
}
