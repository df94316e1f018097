//! Lines of 128 bytes, in four sectors.

use crate::engine::Ticks;

pub const LINE_BYTES: u32 = 128;
pub const SECTOR_BYTES: u32 = 32;

/// Local memory lies above the largest DRAM, as far as the caches can tell.
pub const LOCAL_LINES: std::ops::Range<u32> = 1 << 31..3 << 30;

/// What one instruction wants of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineAccess {
    pub line: u32,
    /// A bit for each 4-byte word that it touches.
    pub words: u32,
    /// Those of which it touches every byte.
    pub whole_words: u32,
    /// How many lanes go to this line.
    pub lanes: u32,
}

impl LineAccess {
    /// A bit for each sector that it touches.
    #[inline]
    pub fn sectors(&self) -> u8 {
        sectors_where(self.words, |words| words != 0)
    }

    #[inline]
    pub fn sector_count(&self) -> u32 {
        count_sectors(self.sectors())
    }
}

/// A table in one word, as baseline x86-64 has no instruction to count bits.
#[inline]
pub(super) fn count_sectors(sectors: u8) -> u32 {
    (0x4332_3221_3221_2110_u64 >> (4 * (sectors % 16))) as u32 % 16
}

/// How long a sector takes at this bandwidth.
pub(super) fn sector_time(bytes_a_cycle: f64) -> Ticks {
    Ticks::in_cycles(f64::from(SECTOR_BYTES) / bytes_a_cycle)
}

/// A bit for each sector that has all its `words`.
#[inline]
pub(super) fn whole_sectors(words: u32) -> u8 {
    sectors_where(words, |words| words == u8::MAX)
}

/// A bit for each sector whose eight bits of `words` pass `test`.
#[inline]
fn sectors_where(words: u32, test: impl Fn(u8) -> bool) -> u8 {
    let [a, b, c, d] = words.to_le_bytes().map(|sector| u8::from(test(sector)));
    a | b << 1 | c << 2 | d << 3
}
