//! Words that only one thread has touched, by scattered accesses. They take eight bytes each, where a
//! record in a history would take 32 and be searched for.

use super::knowledge::Time;
use super::record::{Agent, Kind, Record};
use super::runs::{LINE_BYTES, Run, Span};
use crate::exec::LaneMask;
use crate::program::Pc;

const LANE_BITS: u32 = LaneMask::BITS.ilog2();

/// A lane of an instruction in the [`Log`], or 0 for none.
type Mark = u32;

/// The last read and the last write of each word of a line.
#[derive(Clone, Copy, Default)]
pub struct OwnedLine([[Mark; 2]; LINE_BYTES as usize / 4]);

#[derive(Clone, Copy, PartialEq)]
struct Entry {
    time: Time,
    pc: Pc,
    warp: u32,
}

/// The instructions that marks refer to, counted from 1.
#[derive(Default)]
pub struct Log(Vec<Entry>);

impl Log {
    /// `None` unless `new` is one lane's plain access to whole words, and there is room.
    #[inline]
    pub fn mark(&mut self, new: &Record) -> Option<Mark> {
        let is_scattered = new.span.lanes().is_power_of_two() && new.span.bytes().len() <= 16;
        if !(is_scattered && new.span.has_whole_words() && new.kind.is_plain()) {
            return None;
        }
        let entry = Entry { time: new.time, pc: new.pc, warp: new.warp };
        if self.0.last() != Some(&entry) {
            if self.0.len() == (Mark::MAX >> LANE_BITS) as usize {
                return None;
            }
            self.0.push(entry);
        }
        Some((self.0.len() as Mark) << LANE_BITS | new.span.first_lane() as Mark)
    }

    #[inline]
    fn read(&self, mark: Mark) -> (Entry, usize) {
        (self.0[(mark >> LANE_BITS) as usize - 1], (mark % LaneMask::BITS) as usize)
    }
}

impl OwnedLine {
    #[inline]
    pub fn writer_of(&self, address: u64) -> Mark {
        self.0[(address % LINE_BYTES / 4) as usize][1]
    }

    /// Says whether the words were free or the same thread's. If not, nothing has changed.
    #[inline]
    pub fn claim(&mut self, new: &Record, mark: Mark, log: &Log) -> bool {
        let Span { start, end, .. } = new.span;
        let words = &mut self.0[usize::from(start / 4)..usize::from(end / 4)];
        let is_free = |&old: &Mark| {
            old == 0 || {
                let (entry, lane) = log.read(old);
                (entry.warp, lane) == (new.warp, new.span.first_lane())
            }
        };
        if !words.as_flattened().iter().all(is_free) {
            return false;
        }
        for [read, write] in words {
            [*read, *write] = if new.kind.writes() { [0, mark] } else { [mark, *write] };
        }
        true
    }

    pub fn records(&self, log: &Log) -> impl Iterator<Item = Record> {
        let words = (0..LINE_BYTES).step_by(4).zip(&self.0);
        let marks = words.flat_map(|(start, &[read, write])| {
            [(start, Kind::Write, write), (start, Kind::Read, read)]
        });
        marks.filter(|&(.., mark)| mark != 0).flat_map(move |(start, kind, mark)| {
            let (Entry { time, pc, warp }, lane) = log.read(mark);
            Run::of_range(start..start + 4, lane).map(move |Run { span, .. }| Record {
                time,
                pc,
                warp,
                span,
                kind,
                agent: Agent::Thread,
                is_agreed: false,
            })
        })
    }
}
