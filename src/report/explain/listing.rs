//! The lines of source that the page shows.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::lines::{CudaLine, LineKey, Lines, key_of, warp_cycles};
use super::words::{listed, shortened, tidied};
use crate::program::Origin;
use crate::report::number::grouped;
use crate::stats::{InstructionFigures, Stall};

/// These bound the size of the page.
const MAX_PTX_LINES: usize = 3000;
const MAX_FILE_CHARS: usize = 40;
/// Lines that issued nothing are shown this far around those that did.
const CONTEXT: u32 = 3;

#[derive(Serialize)]
pub struct Line {
    file: String,
    number: u32,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<Figures>,
}

#[derive(Serialize)]
struct Figures {
    issues: u64,
    lanes: u64,
    requests: u64,
    sectors: u64,
    conflicts: u64,
    stalls: [u64; Stall::COUNT],
}

impl Line {
    fn new(file: &str, number: u32, text: &str, figures: Option<&InstructionFigures>) -> Self {
        let figures = figures.map(|figures| Figures {
            issues: figures.issues,
            lanes: figures.active_lanes,
            requests: figures.global_requests,
            sectors: figures.global_sectors,
            conflicts: figures.bank_conflicts,
            stalls: figures.stalls,
        });
        Self {
            file: shortened(file, MAX_FILE_CHARS),
            number,
            text: tidied(text),
            cuda: None,
            figures,
        }
    }
}

pub struct Listing {
    pub cuda: Vec<Line>,
    pub ptx: Vec<Line>,
    /// What is not shown.
    pub note: String,
    positions: BTreeMap<LineKey, usize>,
}

impl Listing {
    pub fn new(lines: &Lines) -> Self {
        let mut issued: Vec<_> = lines.ptx.iter().collect();
        issued.sort_by_key(|(_, figures)| std::cmp::Reverse(warp_cycles(figures)));
        let mut shown: BTreeSet<_> =
            issued.iter().take(MAX_PTX_LINES).map(|(key, _)| **key).collect();
        let mut sources: BTreeSet<CudaLine> = shown.iter().filter_map(|key| key.1).collect();
        let around = |line: u32| line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT);
        let mut notes = Vec::new();
        if issued.len() > MAX_PTX_LINES {
            let counts = [MAX_PTX_LINES, issued.len()].map(|count| grouped(count as u64));
            notes.push(format!(
                "These are the costliest {} of {} PTX lines; lines.csv has all.",
                counts[0], counts[1]
            ));
        } else if issued.len() <= MAX_PTX_LINES / 3 {
            let numbers: BTreeSet<u32> = shown.iter().map(|key| key.0).collect();
            let within = |line: &u32| numbers.first() < Some(line) && Some(line) < numbers.last();
            let is_code = |line: &u32| {
                lines.ptx_text(*line).starts_with(|c: char| c.is_alphabetic() || "$@".contains(c))
            };
            let idle = numbers
                .iter()
                .flat_map(|&line| around(line))
                .filter(|line| !numbers.contains(line));
            shown.extend(
                idle.filter(within)
                    .filter(is_code)
                    .map(|line| (line, None))
                    .take(MAX_PTX_LINES / 2),
            );
            let near =
                sources.iter().flat_map(|&(file, line)| around(line).map(move |line| (file, line)));
            let near: BTreeSet<CudaLine> = near
                .filter(|&line| lines.cuda_text(line).is_some_and(|text| !text.is_empty()))
                .collect();
            sources.extend(near.into_iter().take(MAX_PTX_LINES / 2));
            notes.push(
                "A grey line was not reached, or the compiler folded it into another.".into(),
            );
        }
        let lost: BTreeSet<u32> = sources
            .iter()
            .filter(|&&line| lines.cuda_text(line).is_none())
            .map(|line| line.0)
            .collect();
        if sources.is_empty() {
            notes.push("Compile with -lineinfo to see the CUDA lines too.".into());
        } else if !lost.is_empty() {
            let names = listed(
                lost.into_iter()
                    .map(|file| shortened(lines.cuda_file(file), MAX_FILE_CHARS))
                    .collect(),
            );
            notes.push(format!("Put {names} beside the PTX to see the text."));
        }

        let sources = Vec::from_iter(sources);
        let cuda = sources.iter().map(|&line| {
            Line::new(
                lines.cuda_file(line.0),
                line.1,
                lines.cuda_text(line).unwrap_or(""),
                lines.cuda.get(&line),
            )
        });
        let ptx = shown.iter().map(|key @ &(number, cuda)| Line {
            cuda: cuda.and_then(|line| sources.binary_search(&line).ok()),
            ..Line::new(lines.ptx_file(), number, lines.ptx_text(number), lines.ptx.get(key))
        });
        let positions = shown.iter().copied().zip(0..).collect();
        Self { cuda: cuda.collect(), ptx: ptx.collect(), note: notes.join(" "), positions }
    }

    /// Where an instruction's line is in `ptx`.
    pub fn position(&self, origin: Origin) -> Option<usize> {
        self.positions.get(&key_of(origin)).copied()
    }
}
