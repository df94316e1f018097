//! Lays out a figure: the title, a grid of panels with their axes, and a legend.

use super::across::{LONGEST_TICK, X_TICK, widest};
use super::axis::Axis;
use super::data::Data;
use super::frame::Frame;
use super::grid::Grid;
use super::legend::{Legend, colour_bar};
use super::palette::{GRID, INK};
use super::scales::{self, Scales};
use super::scene::{Align, Area, GAP, LEADING, LINE, Point, Scene, Style, TICK_LENGTH};
use super::tornado::Ranking;
use super::{PlotKind, PlotSpec, marks, scatter};
use crate::diagnostic::Diagnostic;
use crate::report::table::readable;

const TITLE: Style = Style::new(16.0, Align::Middle);
const HEADING: Style = Style::new(13.0, Align::Middle);
const Y_TICK: Style = Style::new(12.0, Align::End);
const Y_TITLE: Style = Style { upward: true, ..HEADING };

const MARGIN: f64 = 14.0;
/// A page has margins of its own.
const PRINT_MARGIN: f64 = 2.0;
const LEAST_PANEL: Point = (50.0, 40.0);

pub fn lay_out(data: &Data, spec: &PlotSpec) -> Result<Scene, Diagnostic> {
    scales::check_limits(data, spec)?;
    let ranked = data.panels.iter().filter(|_| spec.kind == PlotKind::Tornado);
    let rankings = ranked.map(|panel| Ranking::of(data, panel, spec)).collect::<Result<_, _>>()?;
    let count = data.panels.len();
    let columns = if count <= 3 { count } else { (count as f64).sqrt().ceil() as usize };
    let figure = Figure { data, spec, rankings, columns, rows: count.div_ceil(columns) };
    match spec.print.page() {
        Some(page) => figure.fit(page),
        None => Ok(figure.arrange(figure.panel_size())),
    }
}

struct Figure<'a> {
    data: &'a Data,
    spec: &'a PlotSpec,
    /// Of each panel of a tornado.
    rankings: Vec<Ranking>,
    columns: usize,
    rows: usize,
}

impl Figure<'_> {
    fn least_height(&self) -> f64 {
        self.rankings.iter().map(Ranking::least_height).fold(LEAST_PANEL.1, f64::max)
    }

    /// Wider for many bars or cells, and smaller for each of many panels.
    fn panel_size(&self) -> Point {
        let Self { data, spec, .. } = self;
        let xs = data.xs.len() as f64;
        let series = data.series.len() as f64;
        let (width, height, widest) = match self.columns {
            1 => (500.0, 310.0, 1000.0),
            2 => (340.0, 230.0, 560.0),
            _ => (260.0, 190.0, 380.0),
        };
        let names = data.xs.iter().map(|x| X_TICK.width(&readable(x)) + GAP).fold(0.0, f64::max);
        let slot = match spec.kind {
            PlotKind::Scatter => return (1.2 * width, 1.3 * height),
            PlotKind::Tornado => return (width, (1.25 * self.least_height()).max(height / 2.0)),
            PlotKind::Line if data.numeric_xs().is_some() => 0.0,
            PlotKind::Line | PlotKind::Stack => names.min(80.0),
            PlotKind::Bar => names.min(80.0).max(12.0 * series),
            PlotKind::Heatmap => 44.0,
        };
        let rows = if spec.kind == PlotKind::Heatmap { 20.0 * series } else { 0.0 };
        ((xs * slot).clamp(width, widest), rows.clamp(height, 2.0 * height))
    }

    /// Gives the panels what the text around them leaves of `page`. That text depends on their
    /// size, so this takes a few rounds, of which the later only shrink them.
    fn fit(&self, page: Point) -> Result<Scene, Diagnostic> {
        const GROWING_ROUNDS: usize = 4;
        const ROUNDS: usize = 10;
        let (columns, rows) = (self.columns as f64, self.rows as f64);
        let mut panel = (page.0 / columns, page.1 / rows);
        for round in 0..ROUNDS {
            panel = (panel.0.max(LEAST_PANEL.0), panel.1.max(self.least_height()));
            let scene = self.arrange(panel);
            let spare = (page.0 - scene.size.0, page.1 - scene.size.1);
            let may_grow = round < GROWING_ROUNDS;
            if spare.0.min(spare.1) >= 0.0 && (spare.0.max(spare.1) < 1.0 || !may_grow) {
                return Ok(Scene { size: page, ..scene });
            }
            let change = |spare: f64| if may_grow { spare - 0.25 } else { (spare - 0.25).min(0.0) };
            panel = (panel.0 + change(spare.0) / columns, panel.1 + change(spare.1) / rows);
        }
        Err(Diagnostic::new("the plot's text leaves no room for its panels in this `size`")
            .help("take a larger `size`, a smaller `font_size`, or `title = \"\"`"))
    }

    /// The figure around panels of `size`.
    fn arrange(&self, size: Point) -> Scene {
        let Self { data, spec, .. } = self;
        let page = spec.print.page();
        let margin = if page.is_some() { PRINT_MARGIN } else { MARGIN };
        let scales = scales::of_panels(data, spec, &self.rankings, size);
        let overhang = scales.iter().map(|own| own.across.overhang(size.0)).fold(0.0, f64::max);
        let mut grid = self.grid(size, &scales);
        // On a page, no margin takes a title that is longer than its panels.
        let room = match page {
            Some(_) => (grid.panels().width() + 2.0 * overhang, grid.panels().height() + 2.0 * GAP),
            None => (grid.whole().width(), grid.whole().height()),
        };
        let (x_title, y_title) = self.axis_titles();
        let y_title = Y_TITLE.wrap(y_title, room.1, 2);

        let mut scene = Scene::default();
        grid.corner.0 = margin + LINE * y_title.len() as f64 + GAP / 2.0;
        grid.corner.1 = margin + self.draw_top(&mut scene, &grid, margin) + GAP;
        let panels = grid.panels();
        scene.lines(&y_title, (margin + LINE / 2.0, panels.centre().1), room.1, Y_TITLE);
        let below = grid.whole().bottom + LINE / 2.0 + GAP / 2.0;
        scene.text(&HEADING.shorten(x_title, room.0), (panels.centre().0, below), HEADING);
        let positions = scales::positions(data, spec.kind);
        for (index, scales) in scales.iter().enumerate() {
            let area = grid.panel(index);
            if grid.heading > 0.0 {
                let at = (area.centre().0, area.top - grid.heading / 2.0);
                scene.text(&HEADING.shorten(&data.panels[index].title, size.0), at, HEADING);
            }
            self.draw_panel(&mut scene, index, scales, area, &positions);
        }
        let beside = (grid.whole().right + GAP / 2.0, panels.top);
        let (right, bottom) = match spec.kind {
            PlotKind::Heatmap => {
                colour_bar(&mut scene, data, &scales[0].values, Area::new(beside, (14.0, size.1)))
            }
            _ if page.is_some() => (panels.right + overhang.max(GAP / 2.0), panels.bottom),
            kind => Legend::new(data, kind, 140.0).draw_beside(&mut scene, beside),
        };
        scene.size = (right + margin, bottom.max(below + LINE / 2.0) + margin);
        scene
    }

    fn grid(&self, panel: Point, scales: &[Scales]) -> Grid {
        Grid {
            corner: (0.0, 0.0),
            columns: self.columns,
            rows: self.rows,
            panel,
            heading: if self.data.panels[0].title.is_empty() { 0.0 } else { LINE + GAP },
            tick_width: widest(scales.iter().flat_map(|own| &own.upward.ticks)),
            tick_height: scales.iter().map(|own| own.across.height).fold(0.0, f64::max),
        }
    }

    /// Along the bottom, and up the left.
    fn axis_titles(&self) -> (&str, &str) {
        let Data { x_title, y_title, series_title, .. } = self.data;
        match self.spec.kind {
            PlotKind::Heatmap => (x_title, series_title),
            PlotKind::Tornado => (y_title, ""),
            _ => (x_title, y_title),
        }
    }

    /// Draws the title and, since a page has no width to spare for it, a page's legend. Returns
    /// their height.
    fn draw_top(&self, scene: &mut Scene, grid: &Grid, margin: f64) -> f64 {
        let page = self.spec.print.page();
        let (middle, width) = match page {
            Some((width, _)) => (width / 2.0, width - 2.0 * margin),
            None => (grid.panels().centre().0, grid.whole().width()),
        };
        let title = TITLE.wrap(&self.spec.title, width, 3);
        scene.lines(&title, (middle, margin + TITLE.size / 2.0), width, TITLE);
        let height = title.len() as f64 * LEADING * TITLE.size;
        if page.is_none() {
            return height;
        }
        let legend = Legend::new(self.data, self.spec.kind, width);
        height + legend.draw_above(scene, (margin, margin + height), width)
    }

    fn draw_panel(
        &self,
        scene: &mut Scene,
        index: usize,
        scales: &Scales,
        area: Area,
        positions: &[f64],
    ) {
        let Self { data, spec, .. } = self;
        let panel = &data.panels[index];
        let Scales { across, upward, values } = scales;
        let frame = Frame { area, x: &across.axis, positions, values };
        let is_tornado = spec.kind == PlotKind::Tornado;
        let is_annotated = is_tornado || spec.kind == PlotKind::Scatter;
        draw_upward(scene, upward, area, !is_tornado && spec.kind != PlotKind::Heatmap);
        if is_annotated {
            for x in across.axis.ticks.iter().map(|(tick, _)| frame.x(*tick)) {
                scene.line((x, area.top), (x, area.bottom), GRID, 0.75);
            }
        }
        let references = &spec.print.references;
        match spec.kind {
            PlotKind::Line => marks::lines(scene, data, panel, &frame),
            PlotKind::Bar => marks::bars(scene, data, panel, &frame),
            PlotKind::Stack => marks::stacks(scene, data, panel, &frame),
            PlotKind::Heatmap => marks::cells(scene, data, panel, &frame),
            PlotKind::Tornado => self.rankings[index].draw(scene, &frame, &spec.print),
            PlotKind::Scatter => scatter::draw(scene, data, panel, &frame, references),
        }
        // A scatter plot and a tornado draw them under their texts.
        if !is_annotated {
            references.iter().for_each(|line| _ = frame.reference(scene, line, false));
        }
        across.draw(scene, area);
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
