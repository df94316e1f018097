//! Says what the pens and colours stand for.

use super::across::widest;
use super::axis::Axis;
use super::data::Data;
use super::palette::{self, FAINT, INK};
use super::pen::{MARKER_RADIUS, Pen};
use super::scene::{Align, Area, GAP, LINE, Point, Scene, Style, TICK_LENGTH};
use super::{PlotKind, scatter};

const KEY: Style = Style::new(12.0, Align::Start);
const ROW: f64 = 19.0;
const LONGEST_KEY: f64 = 240.0;

/// Some text, after its sample if it has one.
struct Entry {
    sample: Option<Sample>,
    text: String,
}

#[derive(Clone, Copy)]
enum Sample {
    Line(Pen),
    Fill(Pen),
    Dot { pen: Pen, is_on_front: Option<bool> },
}

pub struct Legend {
    entries: Vec<Entry>,
    kind: PlotKind,
}

impl Legend {
    /// Titles are wrapped to `width`.
    pub fn new(data: &Data, kind: PlotKind, width: f64) -> Self {
        let title = |text: &str| {
            KEY.wrap(text, width, 8).into_iter().map(|text| Entry { sample: None, text })
        };
        let sample = |pen| match kind {
            PlotKind::Line => Sample::Line(pen),
            PlotKind::Scatter => Sample::Dot { pen, is_on_front: None },
            _ => Sample::Fill(pen),
        };
        let named = data.series.iter().filter(|series| !series.name.is_empty());
        let series =
            named.map(|own| Entry { sample: Some(sample(own.pen)), text: own.name.clone() });
        let mut entries: Vec<Entry> = title(&data.series_title).chain(series).collect();
        if data.has_front {
            let pen = match &data.series[..] {
                [only] => only.pen,
                _ => Pen { colour: FAINT, ..Pen::default() },
            };
            entries.extend([(true, "Pareto front"), (false, "dominated")].map(|(is_on, text)| {
                Entry {
                    sample: Some(Sample::Dot { pen, is_on_front: Some(is_on) }),
                    text: text.into(),
                }
            }));
        }
        if !data.name_parts.is_empty() {
            entries.extend(title(&format!("Named by {}", data.name_parts.join(" / "))));
        }
        if kind == PlotKind::Heatmap {
            entries.clear();
        }
        Self { entries, kind }
    }

    /// One entry under the other, a stack's as its layers lie. Returns the far corner.
    pub fn draw_beside(mut self, scene: &mut Scene, (left, top): Point) -> Point {
        if self.kind == PlotKind::Stack {
            let first = self.entries.iter().take_while(|entry| entry.sample.is_none()).count();
            self.entries[first..].reverse();
        }
        let mut right = left;
        let mut y = top + KEY.size / 2.0;
        for (at, entry) in self.entries.iter().enumerate() {
            if at > 0 && entry.sample.is_none() && self.entries[at - 1].sample.is_some() {
                y += GAP;
            }
            right = right.max(left + entry.width(LONGEST_KEY));
            entry.draw(scene, (left, y), LONGEST_KEY);
            y += ROW;
        }
        (right, y - ROW / 2.0)
    }

    /// In centred rows of at most `width`. Returns their height.
    pub fn draw_above(self, scene: &mut Scene, (left, top): Point, width: f64) -> f64 {
        const APART: f64 = 1.5 * GAP;
        let longest = |entry: &Entry| width - entry.indent();
        let mut rows: Vec<(f64, Vec<&Entry>)> = Vec::new();
        for entry in &self.entries {
            let own = entry.width(longest(entry));
            match rows.last_mut().filter(|(used, _)| used + APART + own <= width) {
                Some((used, entries)) => {
                    *used += APART + own;
                    entries.push(entry);
                }
                None => rows.push((own, vec![entry])),
            }
        }
        for (row, (used, entries)) in rows.iter().enumerate() {
            let mut x = left + (width - used) / 2.0;
            for entry in entries {
                entry.draw(scene, (x, top + (row as f64 + 0.5) * LINE), longest(entry));
                x += entry.width(longest(entry)) + APART;
            }
        }
        rows.len() as f64 * LINE
    }
}

impl Entry {
    fn indent(&self) -> f64 {
        self.sample.map_or(0.0, |sample| sample.width() + 0.75 * GAP)
    }

    fn width(&self, longest: f64) -> f64 {
        self.indent() + KEY.width(&KEY.shorten(&self.text, longest))
    }

    fn draw(&self, scene: &mut Scene, (x, y): Point, longest: f64) {
        if let Some(sample) = self.sample {
            sample.draw(scene, Area::new((x, y - 6.0), (sample.width(), 12.0)));
        }
        scene.text(&KEY.shorten(&self.text, longest), (x + self.indent(), y), KEY);
    }
}

impl Sample {
    fn width(self) -> f64 {
        match self {
            Self::Line(_) => 30.0,
            Self::Fill(Pen { hatch: Some(_), .. }) => 18.0,
            Self::Fill(_) | Self::Dot { .. } => 14.0,
        }
    }

    fn draw(self, scene: &mut Scene, area: Area) {
        let (_, y) = area.centre();
        match self {
            Self::Line(pen) => {
                pen.stroke(scene, &[[(area.left, y), (area.right, y)]]);
                pen.marker(scene, area.centre(), MARKER_RADIUS);
            }
            Self::Fill(pen) => pen.fill(scene, area),
            Self::Dot { pen, is_on_front } => {
                scatter::marker(scene, pen, area.centre(), is_on_front)
            }
        }
    }
}

/// Returns the far corner of the bar and its labels.
pub fn colour_bar(scene: &mut Scene, data: &Data, axis: &Axis, bar: Area) -> Point {
    const BANDS: u32 = 64;
    const TITLE: Style = Style { upward: true, ..Style::new(13.0, Align::Middle) };
    // Each band runs to the top, under the later ones, so that no seams show.
    for share in (0..BANDS).map(|band| f64::from(band) / f64::from(BANDS)) {
        scene.rectangle(Area { bottom: bar.y(share), ..bar }, palette::heat(share));
    }
    for (tick, label) in &axis.ticks {
        let y = bar.y(axis.share(*tick));
        scene.line((bar.right, y), (bar.right + TICK_LENGTH, y), INK, 1.0);
        scene.text(label, (bar.right + GAP, y), KEY);
    }
    let x = bar.right + 2.0 * GAP + widest(&axis.ticks) + LINE / 2.0;
    scene.text(&TITLE.shorten(&data.y_title, bar.height()), (x, bar.centre().1), TITLE);
    (x + LINE / 2.0, bar.bottom)
}
