//! Between two barriers of most kernels, no thread touches a word that another writes. While that holds,
//! accesses are only logged, and the lines' histories are made from the log if it ever fails.

use super::knowledge::Time;
use super::record::{Agent, Kind, Record};
use super::runs::Run;
use crate::exec::{LaneMask, lanes_of};
use crate::program::Pc;

/// A longer stretch goes to the histories, which keep less of it.
const MOST_LOGGED: usize = 2048;
/// More than the threads of any block.
const TAGS: u64 = 1 << 16;

/// A plain access to whole words of the block's shared memory.
#[derive(Clone, Copy)]
pub struct Plain {
    pub time: Time,
    pub pc: Pc,
    /// Its number in the launch.
    pub warp: u32,
    pub lanes: LaneMask,
    pub width: u32,
    pub writes: bool,
}

/// A tag below that of the stretch is of an earlier one. That tag itself stands for several threads,
/// and those above it each for one.
#[derive(Clone, Copy, Default)]
struct Word {
    reader: u64,
    writer: u64,
}

#[derive(Default)]
pub struct QuietStretch {
    tag: u64,
    words: Vec<Word>,
    log: Vec<Plain>,
    /// Of each lane of each access in the log.
    offsets: Vec<u32>,
}

impl QuietStretch {
    pub fn begin(&mut self) {
        self.tag += TAGS;
        self.log.clear();
        self.offsets.clear();
    }

    /// Says whether the stretch is still quiet, and then has it. `offsets` are by lane, and below `end`.
    #[inline]
    pub fn add(&mut self, access: Plain, first_thread: u32, offsets: &[u32], end: u32) -> bool {
        if self.words.len() < end as usize / 4 {
            self.words.resize(end as usize / 4, Word::default());
        }
        let several = self.tag;
        let mut last = None;
        for lane in lanes_of(access.lanes) {
            let own = several + 1 + u64::from(first_thread) + lane as u64;
            let is_other = |tag: u64| tag >= several && tag != own;
            // A third lane at one place changes nothing.
            let repeats = last.map_or(
                0,
                |(offset, repeats)| if offset == offsets[lane] { repeats + 1 } else { 0 },
            );
            last = Some((offsets[lane], repeats));
            if repeats > 1 {
                continue;
            }
            for word in &mut self.words[offsets[lane] as usize / 4..][..access.width as usize / 4] {
                if is_other(word.writer) || access.writes && is_other(word.reader) {
                    return false;
                }
                match access.writes {
                    true => word.writer = own,
                    false => word.reader = if is_other(word.reader) { several } else { own },
                }
            }
        }
        if self.log.len() == MOST_LOGGED {
            return false;
        }
        self.log.push(access);
        self.offsets.extend_from_slice(offsets);
        true
    }

    /// The accesses so far, as runs and their records.
    pub fn replay(&self, mut keep: impl FnMut(Run, Record)) {
        let Some(lanes) = self.offsets.len().checked_div(self.log.len()) else { return };
        for (access, offsets) in self.log.iter().zip(self.offsets.chunks(lanes)) {
            let Plain { time, pc, warp, lanes, width, writes } = *access;
            let addresses: Vec<u64> = offsets.iter().map(|&offset| offset.into()).collect();
            let kind = if writes { Kind::Write } else { Kind::Read };
            for run in Run::of_lanes(&addresses, lanes, width) {
                let span = run.span;
                keep(
                    run,
                    Record { time, pc, warp, span, kind, agent: Agent::Thread, is_agreed: false },
                );
            }
        }
    }
}
