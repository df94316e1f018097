//! What is kept beside a block's shared memory.

use super::history::History;
use super::knowledge::Time;
use super::order::Order;
use super::quiet::{Plain, QuietStretch};
use super::record::Agent;
use super::runs::{LINE_BYTES, Run, byte_mask};
use crate::exec::lanes_of;

#[derive(Default)]
struct Line {
    history: History,
    swept_at: Time,
}

/// Its lists are only as long as has been touched.
#[derive(Default)]
pub struct SharedShadow {
    lines: Vec<Line>,
    /// A bit for each byte.
    written: Vec<u64>,
    /// Whether no other block can reach it, so that its own barriers put its threads' accesses behind.
    is_alone: bool,
    /// Whether copies or products have reached it, which a barrier does not wait for.
    has_asynchronous: bool,
    stretch: QuietStretch,
    /// The barrier at which the stretch began.
    stretch_start: Time,
    is_quiet: bool,
}

impl SharedShadow {
    /// For a new block. The lines keep their room.
    pub fn clear(&mut self, is_alone: bool) {
        self.lines.iter_mut().for_each(|line| line.history.clear());
        self.written.clear();
        self.is_alone = is_alone;
        self.has_asynchronous = false;
        self.begin_stretch(0);
    }

    fn begin_stretch(&mut self, start: Time) {
        self.stretch.begin();
        self.stretch_start = start;
        self.is_quiet = self.is_alone && !self.has_asynchronous;
    }

    #[inline]
    pub fn is_quiet(&mut self, order: &Order) -> bool {
        if self.stretch_start < order.floor(0) {
            self.begin_stretch(order.floor(0));
        }
        self.is_quiet
    }

    /// Says whether that is all there is to do for it: it meets no other thread, and reads nothing unwritten.
    #[inline]
    pub fn add_quietly(
        &mut self,
        access: Plain,
        first_thread: u32,
        offsets: &[u32],
        end: u32,
    ) -> bool {
        self.make_room(end.into());
        let bytes = u64::MAX >> (u64::BITS - access.width);
        let mut unwritten = 0;
        for offset in lanes_of(access.lanes).map(|lane| offsets[lane]) {
            let written = &mut self.written[(offset / u64::BITS) as usize];
            match access.writes {
                true => *written |= bytes << (offset % u64::BITS),
                false => unwritten |= bytes << (offset % u64::BITS) & !*written,
            }
        }
        unwritten == 0 && self.stretch.add(access, first_thread, offsets, end)
    }

    #[inline]
    fn make_room(&mut self, end: u64) {
        let lines = end.div_ceil(LINE_BYTES) as usize;
        if self.written.len() < 2 * lines {
            self.written.resize(2 * lines, 0);
            self.lines.resize_with(lines.max(self.lines.len()), Line::default);
        }
    }

    /// Gives a bit for each byte of the run's line that was written before.
    #[inline]
    pub fn touch(&mut self, run: Run, writes: bool) -> u128 {
        self.make_room(run.address + 1);
        let halves = &mut self.written.as_chunks_mut::<2>().0[(run.address / LINE_BYTES) as usize];
        let before = u128::from(halves[0]) | u128::from(halves[1]) << u64::BITS;
        if writes {
            let after = before | byte_mask(run.span.bytes());
            *halves = [after as u64, (after >> u64::BITS) as u64];
        }
        before
    }

    /// Of a run's line, which has been [touched](Self::touch).
    #[inline]
    pub fn history(&mut self, run: Run, agent: Agent, order: &Order) -> &mut History {
        if self.is_quiet(order) {
            self.end_stretch(order);
        }
        self.has_asynchronous |= agent != Agent::Thread;
        let line = &mut self.lines[(run.address / LINE_BYTES) as usize];
        if self.is_alone {
            line.sweep(order);
        }
        &mut line.history
    }

    #[inline(never)]
    fn end_stretch(&mut self, order: &Order) {
        self.is_quiet = false;
        self.stretch.replay(|run, record| {
            let line = &mut self.lines[(run.address / LINE_BYTES) as usize];
            line.sweep(order);
            line.history.push(record);
        });
    }
}

impl Line {
    /// Forgets what the block's last barrier has put behind.
    #[inline]
    fn sweep(&mut self, order: &Order) {
        if self.swept_at < order.floor(0) {
            self.swept_at = order.floor(0);
            self.history.retain(|old| old.agent != Agent::Thread && !order.is_behind(0, old));
        }
    }
}
