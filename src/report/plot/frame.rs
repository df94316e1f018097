//! A panel's place in the picture, and its scales.

use super::Reference;
use super::axis::Axis;
use super::data::Spot;
use super::palette::{Colour, INK};
use super::pen::Dash;
use super::scene::{Align, Area, GAP, Point, Scene, Style};

/// Text among the marks.
pub const NOTE: Style = Style::new(11.0, Align::Middle);

pub struct Frame<'a> {
    pub area: Area,
    /// In a tornado, the scale of the values.
    pub x: &'a Axis,
    /// Where each of the data's x values lies on `x`.
    pub positions: &'a [f64],
    /// In a heat map, the scale of the colours.
    pub values: &'a Axis,
}

impl Frame<'_> {
    pub fn x(&self, position: f64) -> f64 {
        self.area.x(self.x.share(position))
    }

    pub fn y(&self, value: f64) -> f64 {
        self.area.y(self.values.share(value))
    }

    /// Outside the panel, if its limits leave the point out.
    pub fn point(&self, position: f64, value: f64) -> Point {
        (self.area.x(self.x.along(position)), self.area.y(self.values.along(value)))
    }

    pub fn shows(&self, position: f64, value: f64) -> bool {
        self.x.has(position) && self.values.has(value)
    }

    pub fn error_bar(&self, scene: &mut Scene, x: f64, spot: Spot, colour: Colour) {
        if spot.error > 0.0 {
            let ends = [-spot.error, spot.error].map(|error| spot.value + error);
            scene.line((x, self.y(ends[0])), (x, self.y(ends[1])), colour, 1.0);
            for end in ends.into_iter().filter(|&end| self.values.has(end)) {
                scene.line((x - 3.0, self.y(end)), (x + 3.0, self.y(end)), colour, 1.0);
            }
        }
    }

    /// Draws the line across the panel, or `upward`. Returns its ends and the place of its text,
    /// unless the limits leave it out.
    pub fn reference(
        &self,
        scene: &mut Scene,
        line: &Reference,
        upward: bool,
    ) -> Option<([Point; 2], Area)> {
        let Area { left, top, right, bottom } = self.area;
        if !self.values.has(line.value) {
            return None;
        }
        let room = if upward { self.area.height() } else { self.area.width() } - GAP;
        let text = NOTE.shorten(&line.text, room);
        let length = NOTE.width(&text);
        let aside = 0.7 * NOTE.size;
        let (segment, label) = if upward {
            let x = self.x(line.value);
            let beside = if x - 2.0 * aside < left { x + aside } else { x - aside };
            let centre = (beside, bottom - (length + GAP) / 2.0);
            ([(x, bottom), (x, top)], Area::around(centre, (NOTE.size, length)))
        } else {
            let y = self.y(line.value);
            let beside = if y - 2.0 * aside < top { y + aside } else { y - aside };
            let centre = (right - (length + GAP) / 2.0, beside);
            ([(left, y), (right, y)], Area::around(centre, (length, NOTE.size)))
        };
        Dash(5.0, 3.0).draw(scene, &[segment], INK, 1.0);
        if !text.is_empty() {
            scene.note(&text, label, Style { upward, ..NOTE });
        }
        Some((segment, label))
    }
}
