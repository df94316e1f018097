//! Where the warps' cycles go: by line and, within a line, by the functions that are inlined in it.

use indexmap::IndexMap;
use serde::Serialize;

use super::inlined::Call;
use super::lines::{Lines, warp_cycles};
use super::profile::{KernelProfile, ratio};
use super::words::{percent, tidied};
use crate::stats::{InstructionFigures, Stall};

/// The lines that are always shown.
const BRIEF_LINES: usize = 4;
/// The most functions beneath them, and the least share of each.
const BRIEF_FUNCTIONS: usize = 4;
const BRIEF_SHARE: f64 = 0.05;
/// Any other line, and any function, is left out below this share.
const LEAST_SHARE: f64 = 0.002;
/// A function that leaves this much of its time to one other only wraps it.
const WRAPPED: f64 = 0.9;

/// A line, or a function with all that it calls.
#[derive(Serialize)]
pub struct Part {
    pub name: String,
    /// Of the kernel's warp-cycles.
    pub share: f64,
    pub figure: String,
    /// The largest.
    pub stall: &'static str,
    /// A line's source, or where a function is.
    pub text: String,
    /// The costliest first.
    pub inlined: Vec<Part>,
}

/// The figures of a PTX line, and the calls that lead to it.
type Leaf<'a> = (&'a [Call], &'a InstructionFigures);

/// CUDA lines where the PTX has them, the costliest first.
pub fn costliest(kernel: &KernelProfile, lines: &Lines) -> Vec<Part> {
    let mut by_line: IndexMap<_, Vec<Leaf>> = IndexMap::new();
    for (&(ptx, cuda), figures) in &lines.ptx {
        by_line.entry(cuda.ok_or(ptx)).or_default().push((lines.calls(ptx, cuda), figures));
    }
    let part = |(line, leaves): (_, Vec<Leaf>)| {
        let (place, text) = match line {
            Ok(cuda) => (lines.cuda_place(cuda), lines.cuda_text(cuda).unwrap_or("")),
            Err(ptx) => (lines.place(ptx, None), lines.ptx_text(ptx)),
        };
        Part::new(place, tidied(text.trim_start()), &leaves, kernel, lines)
    };
    let mut parts = by_cost(by_line.into_iter().map(part));
    parts.truncate(parts.partition_point(|part| part.share >= LEAST_SHARE).max(BRIEF_LINES));
    parts
}

fn by_cost(parts: impl Iterator<Item = Part>) -> Vec<Part> {
    let mut parts: Vec<Part> = parts.collect();
    parts.sort_by(|a, b| b.share.total_cmp(&a.share));
    parts
}

impl Part {
    fn new(
        name: String,
        text: String,
        leaves: &[Leaf],
        kernel: &KernelProfile,
        lines: &Lines,
    ) -> Self {
        let mut sum = InstructionFigures::default();
        let mut by_callee: IndexMap<&str, (&Call, Vec<Leaf>)> = IndexMap::new();
        for &(calls, figures) in leaves {
            sum.add(figures);
            // A template that recurses, or an overload that calls another, is one function.
            let own = calls.iter().take_while(|call| *call.function == name).count();
            if let [callee, deeper @ ..] = &calls[own..] {
                let (_, within) = by_callee.entry(&callee.function).or_insert((callee, Vec::new()));
                within.push((deeper, figures));
            }
        }
        let callee = |(call, leaves): (&Call, Vec<Leaf>)| {
            let place = lines.cuda_place(call.line);
            Self::new(call.function.to_string(), place, &leaves, kernel, lines)
        };
        let inlined = by_callee.into_values().map(callee).filter(|part| part.share >= LEAST_SHARE);
        let share = ratio(warp_cycles(&sum), kernel.warp_cycles());
        let stall = Stall::ALL.into_iter().max_by_key(|&stall| sum.stalls[stall as usize]);
        let stall = stall.map_or("", Stall::name);
        Self { inlined: by_cost(inlined), name, share, figure: percent(share), stall, text }
    }

    pub fn with_descendants(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.inlined.iter().flat_map(Self::with_descendants)).collect()
    }

    /// By its whole name, or a function's without its class.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.name.split("::").any(|piece| piece == name)
    }

    /// The function that does its work, beneath any that only wrap it.
    fn unwrapped(&self) -> &Self {
        match self.inlined.first() {
            Some(inner) if inner.share >= WRAPPED * self.share => inner.unwrapped(),
            _ => self,
        }
    }
}

/// A line of the terminal.
pub struct Row<'a> {
    pub part: &'a Part,
    pub depth: usize,
    /// Whether it is a line with functions that are not shown.
    pub hides_calls: bool,
}

/// The costliest lines and, where one calls several functions deep, the costliest of those.
pub fn rows_in_brief(lines: &[Part]) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for line in lines.iter().take(BRIEF_LINES) {
        let is_deep = line.inlined.iter().any(|function| !function.inlined.is_empty());
        let hides_calls = is_deep && line.share >= BRIEF_SHARE;
        rows.push(Row { part: line, depth: 0, hides_calls });
        if hides_calls {
            add_unwrapped(&mut rows, &line.inlined, 1);
        }
    }
    // A caller costs no less than its callee, and comes before it, so the callee goes first.
    while rows.iter().filter(|row| row.depth > 0).count() > BRIEF_FUNCTIONS {
        let functions = (0..rows.len()).rev().filter(|&at| rows[at].depth > 0);
        let cheapest = functions.min_by(|&a, &b| rows[a].part.share.total_cmp(&rows[b].part.share));
        rows.remove(cheapest.unwrap_or_default());
    }
    rows
}

fn add_unwrapped<'a>(rows: &mut Vec<Row<'a>>, functions: &'a [Part], depth: usize) {
    for part in functions.iter().map(Part::unwrapped).filter(|part| part.share >= BRIEF_SHARE) {
        rows.push(Row { part, depth, hides_calls: false });
        add_unwrapped(rows, &part.inlined, depth + 1);
    }
}

/// All that lies within the parts called `name`, and the way to them.
pub fn rows_opened<'a>(lines: &'a [Part], name: &str) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    add_opened(&mut rows, lines, 0, Some(name));
    rows
}

/// `sought` is `None` within a part that has the name.
fn add_opened<'a>(rows: &mut Vec<Row<'a>>, parts: &'a [Part], depth: usize, sought: Option<&str>) {
    for part in parts {
        let leads_to = |name| part.with_descendants().iter().any(|it| it.is_called(name));
        if sought.is_none_or(leads_to) {
            rows.push(Row { part, depth, hides_calls: false });
            add_opened(rows, &part.inlined, depth + 1, sought.filter(|name| !part.is_called(name)));
        }
    }
}
