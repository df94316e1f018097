//! A picture as a list of shapes, in CSS pixels from the top left.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef};

use super::palette::{Colour, INK};
use crate::report::table::printable;

pub type Point = (f64, f64);

/// Built in, so that a picture is the same on every host.
pub static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the built-in font is valid")
});

/// The distance between lines of text, in font sizes.
pub const LEADING: f64 = 1.25;

pub enum Shape {
    Fill(Vec<Point>, Colour),
    Stroke(Vec<Point>, Colour, f64),
    Text(Text),
}

/// One line of text.
pub struct Text {
    pub text: String,
    /// Level with the middle of the letters.
    pub at: Point,
    pub style: Style,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub size: f64,
    pub colour: Colour,
    pub align: Align,
    /// Reads from bottom to top.
    pub upward: bool,
}

/// Which part of a text lies at its position.
#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Start,
    Middle,
    End,
}

impl Style {
    pub const fn new(size: f64, align: Align) -> Self {
        Self { size, colour: INK, align, upward: false }
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|letter| self.advance(letter)).sum()
    }

    pub fn advance(self, letter: char) -> f64 {
        let units = FONT.h_advance_unscaled(FONT.glyph_id(letter));
        f64::from(units / FONT.units_per_em().unwrap_or(1.0)) * self.size
    }

    /// `text`, with an ellipsis for its middle if it is wider than `width`.
    pub fn shorten(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.into();
        }
        let half = |letters: &mut dyn Iterator<Item = char>| -> Vec<char> {
            let mut room = (width - self.advance('…')) / 2.0;
            let fits = |letter: &char| {
                room -= self.advance(*letter);
                room >= 0.0
            };
            letters.take_while(fits).collect()
        };
        let (head, tail) = (half(&mut text.chars()), half(&mut text.chars().rev()));
        head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
    }

    /// `text` broken between words into at most `most` lines; the last takes what is left.
    pub fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_inclusive([' ', '_', '-', '/']) {
            let full = lines.len() == most;
            match lines.last_mut() {
                Some(line) if full || self.width(line) + self.width(word.trim_end()) <= width => {
                    line.push_str(word);
                }
                _ => lines.push(word.into()),
            }
        }
        lines.iter().map(|line| line.trim_end().into()).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn new((left, top): Point, (width, height): Point) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn centre(self) -> Point {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    /// The position at `share` of the way from the left.
    pub fn x(self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    /// The position at `share` of the way from the bottom.
    pub fn y(self, share: f64) -> f64 {
        self.bottom + share * (self.top - self.bottom)
    }
}

#[derive(Default)]
pub struct Scene {
    pub size: Point,
    pub shapes: Vec<Shape>,
}

impl Scene {
    pub fn rectangle(&mut self, Area { left, top, right, bottom }: Area, colour: Colour) {
        let corners = vec![(left, top), (right, top), (right, bottom), (left, bottom)];
        self.shapes.push(Shape::Fill(corners, colour));
    }

    pub fn line(&mut self, from: Point, to: Point, colour: Colour, width: f64) {
        self.shapes.push(Shape::Stroke(vec![from, to], colour, width));
    }

    pub fn text(&mut self, text: &str, at: Point, style: Style) {
        self.shapes.push(Shape::Text(Text { text: printable(text), at, style }));
    }

    /// Lines of text, the first at `at`, each shortened to `width`.
    pub fn lines(&mut self, lines: &[String], mut at: Point, width: f64, style: Style) {
        for line in lines {
            self.text(&style.shorten(line, width), at, style);
            *(if style.upward { &mut at.0 } else { &mut at.1 }) += LEADING * style.size;
        }
    }
}
