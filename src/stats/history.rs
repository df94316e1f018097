//! What the warps of one SM did in a span of cycles.

use std::ops::Range;

use super::recording::grown;
use super::{IssueEvent, Record, RetireEvent};
use crate::engine::Cycle;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// In order of time. A wait is known only once it ends, so each warp's last may be after the span.
    issues: Vec<IssueEvent>,
    retirements: Vec<RetireEvent>,
    /// Where `max_events` ended the span.
    cut: Option<Cycle>,
    /// For each slot that holds a warp, the cycle at which its present wait began.
    waiting_since: Vec<Option<Cycle>>,
}

/// The part of a [`History`] in which every cycle of every warp is accounted for.
pub struct Excerpt<'a> {
    pub cycles: Range<Cycle>,
    /// Whether a limit on the issues ended it early.
    pub is_truncated: bool,
    history: &'a History,
}

fn common(a: &Range<Cycle>, b: &Range<Cycle>) -> Option<Range<Cycle>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|both| !both.is_empty())
}

impl History {
    fn is_wanted(&self, cycles: &Range<Cycle>, record: &Record) -> bool {
        let span = record.cycles.start..self.cut.unwrap_or(record.cycles.end);
        common(cycles, &span).is_some()
    }

    pub fn add_issue(&mut self, event: &IssueEvent, record: &Record) {
        *grown(&mut self.waiting_since, event.slot) = Some(event.cycle + 1);
        if self.issues.len() >= record.max_events && record.cycles.contains(&event.cycle) {
            self.cut.get_or_insert(event.cycle);
        }
        if self.is_wanted(&event.cycles(), record) {
            self.issues.push(*event);
        }
    }

    pub fn add_retirement(&mut self, event: &RetireEvent, record: &Record) {
        grown(&mut self.waiting_since, event.slot).take_if(|since| *since <= event.drain.end);
        if self.is_wanted(&event.drain, record) {
            self.retirements.push(event.clone());
        }
    }

    /// From the start of the span of `record`, for as long as `most` issues last.
    pub fn excerpt(&self, record: &Record, most: usize) -> Excerpt<'_> {
        let Range { start, end: asked } = record.cycles;
        let issued = self.issues.last().map(|event| event.cycle + 1);
        let drained = self.retirements.iter().map(|event| event.drain.end).max();
        // A sample stops with its warps in the middle of their waits.
        let known = self.waiting_since.iter().flatten().copied().min().unwrap_or(asked);
        let end = issued.max(drained).unwrap_or(start).min(asked).min(known);
        let limits = [self.cut, self.issues.get(most).map(|event| event.cycle)];
        let cut = limits.into_iter().flatten().min().filter(|&cut| cut < end);
        let cycles = start..cut.unwrap_or(end).max(start);
        Excerpt { cycles, is_truncated: cut.is_some(), history: self }
    }
}

impl Excerpt<'_> {
    /// The part of `cycles` that is in the excerpt.
    pub fn clip(&self, cycles: &Range<Cycle>) -> Option<Range<Cycle>> {
        common(cycles, &self.cycles)
    }

    /// The instructions that issue in it, and those that are still waited for at its end.
    pub fn issues(&self) -> impl Iterator<Item = &IssueEvent> {
        self.history.issues.iter().filter(|event| self.clip(&event.cycles()).is_some())
    }

    /// The warps that drain in it.
    pub fn retirements(&self) -> impl Iterator<Item = &RetireEvent> {
        self.history.retirements.iter().filter(|event| self.clip(&event.drain).is_some())
    }
}
