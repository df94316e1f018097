//! Ranks keys by how far moving each one takes a metric from its baseline, and draws them.

use indexmap::IndexMap;

use super::axis::{Axis, compact, extent};
use super::data::{Data, Panel, Spot};
use super::frame::{Frame, NOTE};
use super::marks::BAR_SHARE;
use super::palette::{self, INK};
use super::pen::Pen;
use super::scene::{Area, Scene};
use super::{PlotSpec, Print, label};
use crate::diagnostic::Diagnostic;

/// The x of the row at which no key is moved.
pub const UNMOVED: &str = "baseline";

const MOST_BARS: usize = 200;
const LONGEST_MOVE: f64 = 120.0;
const BESIDE: f64 = 5.0;

/// The key that a text such as `gpu.sms = 4` or `gpu.sms / 2` starts with, and the rest.
pub fn split_move(text: &str) -> (&str, &str) {
    let is_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    let (key, rest) = text.split_at(text.find(|letter| !is_name(letter)).unwrap_or(text.len()));
    (key, rest.trim())
}

/// A panel's keys, the most telling first.
#[derive(Clone)]
pub struct Ranking {
    pub baseline: f64,
    keys: Vec<Key>,
}

#[derive(Clone)]
struct Key {
    label: String,
    moves: Vec<(String, Spot)>,
}

impl Ranking {
    pub fn of(data: &Data, panel: &Panel, spec: &PlotSpec) -> Result<Self, Diagnostic> {
        let mut baseline = None;
        let mut keys: IndexMap<String, Key> = IndexMap::new();
        for (&(_, x), &spot) in &panel.spots {
            let text = data.xs[x].to_string();
            if text == UNMOVED {
                baseline = Some(spot.value);
                continue;
            }
            let (key, rest) = split_move(&text);
            let fresh = || Key { label: label::column(spec, key), moves: Vec::new() };
            keys.entry(key.to_owned()).or_insert_with(fresh).moves.push((shown(rest), spot));
        }
        let Some(baseline) = baseline.filter(|_| !keys.is_empty()) else {
            return Err(Diagnostic::new("a tornado needs figures at the baseline and at a move")
                .help("a point that failed has none, nor one that `where` or --set leaves out"));
        };
        let mut ranking = Self { baseline, keys: keys.into_values().collect() };
        if ranking.slots() > MOST_BARS {
            let message = format!("the tornado is beyond the limit of {MOST_BARS} bars");
            return Err(Diagnostic::new(message).help("move fewer keys, or to fewer values"));
        }
        let span = |key: &Key| {
            let values = key.moves.iter().map(|(_, spot)| spot.value).chain([baseline]);
            let (least, most) = extent(values);
            if spec.log_y { most / least } else { most - least }
        };
        ranking.keys.sort_by(|a, b| span(b).total_cmp(&span(a)));
        Ok(ranking)
    }

    fn most_moves(&self) -> usize {
        self.keys.iter().map(|key| key.moves.len()).max().unwrap_or(1)
    }

    fn slots(&self) -> usize {
        self.keys.len() * self.most_moves()
    }

    /// The height in which the bars' texts do not touch.
    pub fn least_height(&self) -> f64 {
        self.slots() as f64 * NOTE.size / BAR_SHARE
    }

    pub fn rows(&self) -> Axis {
        Axis::categories(self.keys.iter().rev().map(|key| key.label.clone()))
    }

    /// `values`, stretched until the moves' texts have room beyond the longest bars.
    pub fn with_room(&self, values: &Axis, width: f64) -> Axis {
        let texts = self.keys.iter().flat_map(|key| &key.moves).map(|(text, _)| NOTE.width(text));
        let share = ((texts.fold(0.0, f64::max) + BESIDE) / width).min(0.3);
        let room = share / (1.0 - 2.0 * share);
        values.stretched(-room, 1.0 + room)
    }

    pub fn draw(&self, scene: &mut Scene, frame: &Frame<'_>, print: &Print) {
        print.references.iter().for_each(|line| _ = frame.reference(scene, line, true));
        let area = frame.area;
        let middle = frame.x(self.baseline);
        let slot = area.height() / self.keys.len() as f64;
        let thickness = slot * BAR_SHARE / self.most_moves() as f64;
        for (rank, key) in self.keys.iter().enumerate() {
            let centre = area.top + (rank as f64 + 0.5) * slot;
            let first = centre - thickness * key.moves.len() as f64 / 2.0;
            for (at, (text, spot)) in key.moves.iter().enumerate() {
                let end = frame.x(spot.value);
                let top = first + at as f64 * thickness;
                let bar = Area::new((end.min(middle), top), ((end - middle).abs(), thickness));
                let colour = palette::series(at);
                Pen { colour, hatch: print.patterns.then_some(at), ..Pen::default() }
                    .fill(scene, bar);
                let y = bar.centre().1;
                error_bar(scene, frame, y, *spot);
                let outward = if spot.value < self.baseline { -1.0 } else { 1.0 };
                let tip = frame.x(spot.value + outward * spot.error);
                let text = match frame.values.has(spot.value) {
                    true => text.clone(),
                    false => format!("{text} → {}", compact(spot.value, 3)),
                };
                let half = NOTE.width(&text) / 2.0;
                let x = tip + outward * (BESIDE + half);
                let x = x.min(area.right - half).max(area.left + half + 1.0);
                scene.note(&text, Area::around((x, y), (2.0 * half, NOTE.size)), NOTE);
            }
        }
        scene.line((middle, area.top), (middle, area.bottom), INK, 1.0);
    }
}

/// `= 4` is shown as `4`, and `/ 2` as `÷ 2`.
fn shown(rest: &str) -> String {
    let value = rest.strip_prefix('=').map_or(rest, str::trim_start);
    let text = match value.split_at_checked(1) {
        Some(("*", factor)) if !factor.starts_with('*') => format!("×{factor}"),
        Some(("/", divisor)) => format!("÷{}", divisor.trim_start_matches('/')),
        _ => value.to_owned(),
    };
    NOTE.shorten(&text, LONGEST_MOVE)
}

fn error_bar(scene: &mut Scene, frame: &Frame<'_>, y: f64, spot: Spot) {
    if spot.error > 0.0 {
        let [low, high] = [-spot.error, spot.error].map(|error| frame.x(spot.value + error));
        scene.line((low, y), (high, y), INK, 1.0);
        for end in [low, high] {
            scene.line((end, y - 3.0), (end, y + 3.0), INK, 1.0);
        }
    }
}
