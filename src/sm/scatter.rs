//! How far a global access is from coalesced, and what it would be if it were.

use smallvec::SmallVec;

use super::coalesce::Coalescer;
use crate::exec::Touched;
use crate::memory::{LINE_BYTES, LineAccess, SECTOR_BYTES};

const SECTORS_IN_LINE: u32 = LINE_BYTES / SECTOR_BYTES;

/// The sectors that the access's different bytes would fill.
fn fewest_sectors(lines: &[LineAccess], touched: &Touched) -> u32 {
    let words: u32 = lines.iter().map(|line| line.words.count_ones()).sum();
    (4 * words).min(touched.global.count_ones() * touched.bytes).div_ceil(SECTOR_BYTES)
}

/// Its sectors beyond the fewest. One more is only misalignment, and counts as none.
#[cold]
pub fn excess_sectors(lines: &[LineAccess], touched: &Touched) -> u32 {
    let sectors: u32 = lines.iter().map(LineAccess::sector_count).sum();
    match sectors.saturating_sub(fewest_sectors(lines, touched)) {
        1 => 0,
        excess => excess,
    }
}

/// `ideal.coalescing`: makes a scattered access take the fewest sectors, out of its own lines.
///
/// The access to the nth element of each line takes the nth stretch of them. So the accesses that
/// walk along a warp's rows, or through its structures, still move every byte once between them.
#[cold]
pub fn pack(coalescer: &mut Coalescer, touched: &Touched) {
    if excess_sectors(&coalescer.lines, touched) == 0 {
        return;
    }
    let fewest = fewest_sectors(&coalescer.lines, touched);
    let first_address = touched.address(touched.global.trailing_zeros() as usize);
    let offset = (first_address % u64::from(LINE_BYTES)) as u32;
    let element_bytes = match touched.bytes {
        narrow @ ..4 => narrow,
        _ => 4 * (coalescer.lines[0].words >> (offset / 4)).trailing_ones().max(1),
    };
    let lines: SmallVec<[u32; 64]> = coalescer.lines.iter().map(|access| access.line).collect();
    coalescer.clear();
    for sector in (offset / element_bytes * fewest..).take(fewest as usize) {
        let line = lines[(sector / SECTORS_IN_LINE) as usize % lines.len()];
        let within = sector % SECTORS_IN_LINE * SECTOR_BYTES;
        coalescer.add(u64::from(line) * u64::from(LINE_BYTES) + u64::from(within), SECTOR_BYTES, 0);
    }
}
