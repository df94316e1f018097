//! Lays out a figure: the title, a grid of panels with their axes, and a legend to the right.

use super::axis::{Axis, extent};
use super::data::Data;
use super::marks::{self, Frame};
use super::palette::{self, GRID, INK};
use super::scene::{Align, Area, LEADING, Point, Scene, Style};
use super::{PlotKind, PlotSpec};
use crate::report::table::readable;

const TITLE: Style = Style::new(16.0, Align::Middle);
const HEADING: Style = Style::new(13.0, Align::Middle);
const X_TICK: Style = Style::new(12.0, Align::Middle);
const Y_TICK: Style = Style::new(12.0, Align::End);
const UPWARD_TICK: Style = Style { upward: true, ..Y_TICK };
const KEY: Style = Style::new(12.0, Align::Start);
const Y_TITLE: Style = Style { upward: true, ..HEADING };

const MARGIN: f64 = 14.0;
const GAP: f64 = 8.0;
const TICK_LENGTH: f64 = 4.0;
const LINE: f64 = 13.0 * LEADING;
const LONGEST_TICK: f64 = 170.0;
const LONGEST_KEY: f64 = 240.0;

pub fn lay_out(data: &Data, spec: &PlotSpec) -> Scene {
    let count = data.panels.len();
    let columns = if count <= 3 { count } else { (count as f64).sqrt().ceil() as usize };
    let (width, height) = panel_size(data, spec.kind, columns);
    let across = Across::new(data, spec, width);
    let values = value_axes(data, spec, height);
    let heatmap = spec.kind == PlotKind::Heatmap;
    let rows = heatmap.then(|| {
        let mut rows = Axis::categories(data.series.iter().map(|series| series.name.clone()));
        rows.thin(|_| LINE / height);
        rows
    });
    let upward = |panel: usize| rows.as_ref().unwrap_or(&values[panel]);
    let tick_width = widest((0..count).flat_map(|panel| &upward(panel).ticks), Y_TICK);
    let heading = if data.panels[0].title.is_empty() { 0.0 } else { LINE + GAP };
    let cell = (tick_width + width + 3.0 * GAP, heading + height + across.height + GAP);
    let grid = (cell.0 * columns as f64, cell.1 * count.div_ceil(columns) as f64 - GAP);

    let y_title = if heatmap { &data.series_title } else { &data.y_title };
    let y_title = Y_TITLE.wrap(y_title, grid.1, 2);
    let left = MARGIN + LINE * y_title.len() as f64 + GAP / 2.0;
    let title = TITLE.wrap(&spec.title, grid.0, 3);
    let top = MARGIN + title.iter().map(|_| LEADING * TITLE.size).sum::<f64>() + GAP;
    let area = |panel: usize| {
        let (column, row) = ((panel % columns) as f64, (panel / columns) as f64);
        let corner = (left + column * cell.0 + tick_width + GAP, top + row * cell.1 + heading);
        Area::new(corner, (width, height))
    };
    let all = Area { right: area(columns - 1).right, bottom: area(count - 1).bottom, ..area(0) };

    let mut scene = Scene::default();
    scene.lines(&title, (all.centre().0, MARGIN + TITLE.size / 2.0), grid.0, TITLE);
    scene.lines(&y_title, (MARGIN + LINE / 2.0, all.centre().1), grid.1, Y_TITLE);
    let below = top + grid.1 + LINE / 2.0 + GAP / 2.0;
    scene.text(&HEADING.shorten(&data.x_title, grid.0), (all.centre().0, below), HEADING);
    for (index, panel) in data.panels.iter().enumerate() {
        let area = area(index);
        if heading > 0.0 {
            let at = (area.centre().0, area.top - heading / 2.0);
            scene.text(&HEADING.shorten(&panel.title, width), at, HEADING);
        }
        draw_upward(&mut scene, upward(index), area, !heatmap);
        let frame =
            Frame { area, x: &across.axis, positions: &across.positions, values: &values[index] };
        marks::draw(&mut scene, data, panel, spec.kind, &frame);
        across.draw(&mut scene, area);
    }
    let corner = (left + grid.0 + GAP / 2.0, all.top);
    let (right, bottom) = match spec.kind {
        PlotKind::Heatmap => {
            colour_bar(&mut scene, data, &values[0], Area::new(corner, (14.0, height)))
        }
        kind => legend(&mut scene, data, kind, corner),
    };
    scene.size = (right + MARGIN, bottom.max(below + LINE / 2.0) + MARGIN);
    scene
}

/// Wider for many bars or cells, and smaller for each of many panels.
fn panel_size(data: &Data, kind: PlotKind, columns: usize) -> Point {
    let (xs, series) = (data.xs.len() as f64, data.series.len() as f64);
    let (width, height, widest) = match columns {
        1 => (500.0, 310.0, 1000.0),
        2 => (340.0, 230.0, 560.0),
        _ => (260.0, 190.0, 380.0),
    };
    let names = data.xs.iter().map(|x| X_TICK.width(&readable(x)) + GAP).fold(0.0, f64::max);
    let slot = match kind {
        PlotKind::Line if data.numeric_xs().is_some() => 0.0,
        PlotKind::Line | PlotKind::Stack => names.min(80.0),
        PlotKind::Bar => names.min(80.0).max(12.0 * series),
        PlotKind::Heatmap => 44.0,
    };
    let rows = if kind == PlotKind::Heatmap { 20.0 * series } else { 0.0 };
    ((xs * slot).clamp(width, widest), rows.clamp(height, 2.0 * height))
}

/// A scale for each panel: the same for all, unless that would flatten some of them.
fn value_axes(data: &Data, spec: &PlotSpec, height: f64) -> Vec<Axis> {
    const MOST_SHARED_RATIO: f64 = 5.0;
    let (kind, log) = (spec.kind, spec.log_y);
    let reaches: Vec<_> =
        data.panels.iter().map(|panel| marks::reach(data, panel, kind, log)).collect();
    let whole = extent(reaches.iter().flat_map(|&(least, most)| [least, most]));
    let (smallest, largest) = extent(reaches.iter().map(|(least, most)| most.max(-least)));
    let shared = log || kind == PlotKind::Heatmap || largest <= MOST_SHARED_RATIO * smallest;
    let axis = |&own: &(f64, f64)| {
        let (least, most) = if shared { whole } else { own };
        let mut axis = match kind {
            PlotKind::Heatmap => Axis::spanning((least, most), log),
            // Lines that vary little are shown close up; bars always start from zero.
            PlotKind::Line if log || least > 0.6 * most => Axis::around((least, most), log),
            _ if log => Axis::around((least / 2.0, most), log),
            _ => Axis::around((least.min(0.0), most.max(0.0)), log),
        };
        axis.thin(|_| LINE / height);
        axis
    };
    reaches.iter().map(axis).collect()
}

fn widest<'a>(ticks: impl IntoIterator<Item = &'a (f64, String)>, style: Style) -> f64 {
    ticks.into_iter().map(|(_, label)| style.width(label)).fold(0.0, f64::max).min(LONGEST_TICK)
}

/// The x axis, with its labels side by side, wrapped or turned upward as their length demands.
struct Across {
    axis: Axis,
    positions: Vec<f64>,
    style: Style,
    /// The longest that a line of a label may be.
    room: f64,
    most_lines: usize,
    height: f64,
}

impl Across {
    fn new(data: &Data, spec: &PlotSpec, width: f64) -> Self {
        const MOST_LINES: usize = 3;
        let (mut axis, positions) = match data.numeric_xs().filter(|_| spec.kind == PlotKind::Line)
        {
            Some(xs) => (Axis::through(&xs, spec.log_x), xs),
            None => {
                let positions = (0..data.xs.len()).map(|at| at as f64).collect();
                (Axis::categories(data.xs.iter().map(readable)), positions)
            }
        };
        let slot = width / data.xs.len() as f64 - GAP / 2.0;
        let wrapped = || axis.ticks.iter().map(|(_, label)| X_TICK.wrap(label, slot, MOST_LINES));
        let (style, room, most_lines, height) = if data.numeric_xs().is_some() {
            axis.thin(|label| (X_TICK.width(label) + GAP) / width);
            (X_TICK, LONGEST_TICK, 1, LINE)
        } else if wrapped().flatten().all(|line| X_TICK.width(&line) <= slot) {
            let lines = wrapped().map(|lines| lines.len()).max().unwrap_or(1);
            (X_TICK, slot, MOST_LINES, LINE * lines as f64)
        } else {
            axis.thin(|_| X_TICK.size / width);
            (UPWARD_TICK, LONGEST_TICK, 1, widest(&axis.ticks, UPWARD_TICK))
        };
        Self { axis, positions, style, room, most_lines, height: height + GAP }
    }

    fn draw(&self, scene: &mut Scene, area: Area) {
        scene.line((area.left, area.top), (area.left, area.bottom), INK, 1.0);
        scene.line((area.left, area.bottom), (area.right, area.bottom), INK, 1.0);
        let y = area.bottom + GAP + if self.style.upward { 0.0 } else { self.style.size / 2.0 };
        for (tick, label) in &self.axis.ticks {
            let x = area.x(self.axis.share(*tick));
            scene.line((x, area.bottom), (x, area.bottom + TICK_LENGTH), INK, 1.0);
            let lines = self.style.wrap(label, self.room, self.most_lines);
            scene.lines(&lines, (x, y), self.room, self.style);
        }
    }
}

fn draw_upward(scene: &mut Scene, axis: &Axis, area: Area, grid: bool) {
    for (tick, label) in &axis.ticks {
        let y = area.y(axis.share(*tick));
        if grid {
            scene.line(
                (area.left, y),
                (area.right, y),
                if *tick == 0.0 { INK } else { GRID },
                0.75,
            );
        }
        scene.line((area.left - TICK_LENGTH, y), (area.left, y), INK, 1.0);
        scene.text(&Y_TICK.shorten(label, LONGEST_TICK), (area.left - GAP, y), Y_TICK);
    }
}

/// Returns the legend's far corner.
fn legend(scene: &mut Scene, data: &Data, kind: PlotKind, (left, top): Point) -> Point {
    const ROW: f64 = 19.0;
    let mut series: Vec<_> = data.series.iter().filter(|series| !series.name.is_empty()).collect();
    if kind == PlotKind::Stack {
        series.reverse();
    }
    let (mut right, mut y) = (left, top + KEY.size / 2.0);
    let mut write = |scene: &mut Scene, text: &str, at: Point| {
        let text = KEY.shorten(text, LONGEST_KEY);
        right = right.max(at.0 + KEY.width(&text));
        scene.text(&text, at, KEY);
    };
    for line in KEY.wrap(&data.series_title, 140.0, 3) {
        write(scene, &line, (left, y));
        y += ROW;
    }
    let width = if kind == PlotKind::Line { 30.0 } else { 14.0 };
    for series in series {
        marks::sample(scene, series, kind, (left, y), width);
        write(scene, &series.name, (left + width + GAP, y));
        y += ROW;
    }
    (right, y - ROW / 2.0)
}

/// Returns the far corner of the bar and its labels.
fn colour_bar(scene: &mut Scene, data: &Data, axis: &Axis, bar: Area) -> Point {
    const BANDS: u32 = 64;
    // Each band runs to the top, under the later ones, so that no seams show.
    for share in (0..BANDS).map(|band| f64::from(band) / f64::from(BANDS)) {
        scene.rectangle(Area { bottom: bar.y(share), ..bar }, palette::heat(share));
    }
    for (tick, label) in &axis.ticks {
        let y = bar.y(axis.share(*tick));
        scene.line((bar.right, y), (bar.right + TICK_LENGTH, y), INK, 1.0);
        scene.text(label, (bar.right + GAP, y), KEY);
    }
    let x = bar.right + 2.0 * GAP + widest(&axis.ticks, KEY) + LINE / 2.0;
    scene.text(&Y_TITLE.shorten(&data.y_title, bar.bottom - bar.top), (x, bar.centre().1), Y_TITLE);
    (x + LINE / 2.0, bar.bottom)
}
