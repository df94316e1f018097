//! Draws a panel's data, and the samples of it that a legend shows.

use std::f64::consts::TAU;

use super::PlotKind;
use super::axis::{Axis, compact, extent};
use super::data::{Data, Panel, Series, Spot};
use super::palette::{self, INK, PAPER};
use super::scene::{Align, Area, Point, Scene, Shape, Style};

const LINE_WIDTH: f64 = 1.8;
const MARKER_RADIUS: f64 = 3.8;
/// A longer line has markers on only some of its points.
const MOST_MARKERS: usize = 40;
/// The share of its slot that a stack or a group of bars takes.
const BAR_SHARE: f64 = 0.78;

/// A panel's place in the picture, and its scales.
pub struct Frame<'a> {
    pub area: Area,
    pub x: &'a Axis,
    /// Where each of the data's x values lies on `x`.
    pub positions: &'a [f64],
    /// In a heat map, the scale of the colours.
    pub values: &'a Axis,
}

impl Frame<'_> {
    fn x(&self, position: f64) -> f64 {
        self.area.x(self.x.share(position))
    }

    fn y(&self, value: f64) -> f64 {
        self.area.y(self.values.share(value))
    }

    fn bar(&self, (left, right): (f64, f64), (from, to): (f64, f64)) -> Area {
        let (top, bottom) = (self.y(from.max(to)), self.y(from.min(to)));
        Area { left: self.x(left), top, right: self.x(right), bottom }
    }

    fn error_bar(&self, scene: &mut Scene, x: f64, spot: Spot, colour: palette::Colour) {
        if spot.error > 0.0 {
            let [low, high] = [-spot.error, spot.error].map(|error| self.y(spot.value + error));
            scene.line((x, low), (x, high), colour, 1.0);
            for end in [low, high] {
                scene.line((x - 3.0, end), (x + 3.0, end), colour, 1.0);
            }
        }
    }
}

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
        _ => extent(panel.spots.values().flat_map(ends).filter(|&end| !log || end > 0.0)),
    }
}

pub fn draw(scene: &mut Scene, data: &Data, panel: &Panel, kind: PlotKind, frame: &Frame<'_>) {
    match kind {
        PlotKind::Line => lines(scene, data, panel, frame),
        PlotKind::Bar => bars(scene, data, panel, frame),
        PlotKind::Stack => {
            for (series, x, span) in layers(panel, data.xs.len()) {
                let sides = (x as f64 - BAR_SHARE / 2.0, x as f64 + BAR_SHARE / 2.0);
                let bar = frame.bar(sides, span);
                if bar.bottom - bar.top >= 0.1 {
                    scene.rectangle(bar, palette::series(series));
                }
            }
        }
        PlotKind::Heatmap => cells(scene, data, panel, frame),
    }
}

fn lines(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    for (index, series) in data.series.iter().enumerate() {
        let mut points = Vec::new();
        for (&(_, x), &spot) in panel.spots.range((index, 0)..(index + 1, 0)) {
            let x = frame.x(frame.positions[x]);
            frame.error_bar(scene, x, spot, palette::series(series.colour));
            points.push((x, frame.y(spot.value)));
        }
        stroke(scene, &points, series);
        for &point in points.iter().step_by(points.len().div_ceil(MOST_MARKERS).max(1)) {
            marker(scene, point, series);
        }
    }
}

/// A segment at a time, as the joins of a long path grow spikes at sharp turns.
fn stroke(scene: &mut Scene, points: &[Point], series: &Series) {
    const DASHES: [(f64, f64); 4] = [(f64::MAX, 0.0), (6.0, 4.0), (2.0, 3.0), (12.0, 4.0)];
    let (dash, gap) = DASHES[series.dash % DASHES.len()];
    for &[from, to] in points.array_windows() {
        let length = libm::hypot(to.0 - from.0, to.1 - from.1);
        let at = |along: f64| {
            (from.0 + (to.0 - from.0) * along / length, from.1 + (to.1 - from.1) * along / length)
        };
        let mut start = 0.0;
        while start < length {
            let end = length.min(start + dash);
            scene.line(at(start), at(end), palette::series(series.colour), LINE_WIDTH);
            start = end + gap;
        }
    }
}

/// Series differ in shape as well as in colour; those of a further y column are hollow.
fn marker(scene: &mut Scene, (x, y): Point, series: &Series) {
    /// Corners, turn, size, and the size at every second corner.
    const SHAPES: [(u32, f64, f64, f64); 7] = [
        (16, 0.0, 1.0, 1.0),
        (4, 0.125, 1.25, 1.25),
        (3, 0.0, 1.4, 1.4),
        (4, 0.0, 1.3, 1.3),
        (3, 0.5, 1.4, 1.4),
        (10, 0.0, 1.55, 0.7),
        (8, 0.125, 1.55, 0.6),
    ];
    let (corners, turn, size, inner) = SHAPES[series.colour % SHAPES.len()];
    let outline = |radius: f64| {
        let corner = |at: u32| {
            let (sin, cos) = libm::sincos(TAU * (turn + f64::from(at) / f64::from(corners)));
            let radius = radius * if at.is_multiple_of(2) { size } else { inner };
            (x + radius * sin, y - radius * cos)
        };
        (0..corners).map(corner).collect()
    };
    scene.shapes.push(Shape::Fill(outline(MARKER_RADIUS), palette::series(series.colour)));
    if series.dash % 2 == 1 {
        scene.shapes.push(Shape::Fill(outline(0.55 * MARKER_RADIUS), PAPER));
    }
}

fn bars(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    let width = BAR_SHARE / data.series.len() as f64;
    for (&(series, x), &spot) in &panel.spots {
        let left = x as f64 - BAR_SHARE / 2.0 + series as f64 * width;
        let bar = frame.bar((left + 0.04 * width, left + 0.96 * width), (0.0, spot.value));
        scene.rectangle(bar, palette::series(series));
        frame.error_bar(scene, bar.centre().0, spot, INK);
    }
}

fn cells(scene: &mut Scene, data: &Data, panel: &Panel, frame: &Frame<'_>) {
    let style = Style::new(11.0, Align::Middle);
    let (area, rows) = (frame.area, data.series.len() as f64);
    let size = ((area.right - area.left) / data.xs.len() as f64, (area.bottom - area.top) / rows);
    let fits = |spot: &Spot| style.width(&compact(spot.value, 3)) + 4.0 <= size.0;
    let labelled = size.1 >= 14.0 && panel.spots.values().all(fits);
    for (&(row, x), spot) in &panel.spots {
        let cell = Area::new((frame.x(x as f64 - 0.5), area.y((row + 1) as f64 / rows)), size);
        let share = frame.values.share(spot.value);
        scene.rectangle(cell, palette::heat(share));
        if labelled {
            let colour = if share < 0.55 { PAPER } else { INK };
            scene.text(&compact(spot.value, 3), cell.centre(), Style { colour, ..style });
        }
    }
}

/// The series' sample in the legend, `width` wide from `(x, y)`.
pub fn sample(scene: &mut Scene, series: &Series, kind: PlotKind, (x, y): Point, width: f64) {
    if kind == PlotKind::Line {
        stroke(scene, &[(x, y), (x + width, y)], series);
        marker(scene, (x + width / 2.0, y), series);
    } else {
        scene.rectangle(Area::new((x, y - 6.0), (width, 12.0)), palette::series(series.colour));
    }
}
