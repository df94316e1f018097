//! The passes of one access through shared memory. Its banks serve 128 bytes' worth of lanes in a
//! phase: a warp of words, a half-warp of doubles, a quarter-warp of 16-byte vectors.

use smallvec::SmallVec;

use super::coalesce::Coalescer;
use super::cost::Role;
use crate::exec::{LaneMask, Touched, lanes_of};
use crate::memory::LINE_BYTES;

const BANKS: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    /// The fewest that its width allows.
    pub phases: u32,
    pub conflicts: u32,
}

#[inline]
pub fn shared_passes(touched: &Touched, role: Role, coalescer: &mut Coalescer) -> Passes {
    let is_load = matches!(role, Role::Load(_));
    let phases = phases(touched, touched.shared, is_load);
    if let Some((start, length)) = touched.extent
        && (touched.solid || start % 4 + length <= LINE_BYTES.into())
    {
        return Passes { phases: phases.count() as u32, conflicts: 0 };
    }
    let address = |lane: usize| match role {
        Role::Copy(_) => touched.copy_targets[lane].into(),
        _ => touched.address(lane),
    };
    let mut passes = Passes::default();
    for lanes in phases {
        let in_phase = if matches!(role, Role::Atomic(form) if !form.is_combined && !form.retries) {
            lanes_in_fullest_bank(touched, lanes)
        } else {
            coalescer.clear();
            lanes_of(lanes).for_each(|lane| coalescer.add(address(lane), touched.bytes, 0));
            coalescer.bank_passes()
        };
        passes.phases += 1;
        passes.conflicts += in_phase - 1;
    }
    passes
}

/// Each matrix of eight rows is a phase, and each row takes four neighbouring banks.
pub fn matrix_passes(touched: &Touched) -> Passes {
    let mut passes = Passes::default();
    for lanes in phases(touched, touched.shared, false) {
        let first = lanes.trailing_zeros() as usize;
        let rows: [u64; 8] = std::array::from_fn(|row| touched.address(first + row) / 16);
        let mut in_banks = [0; 8];
        for (at, row) in rows.iter().enumerate() {
            let count = &mut in_banks[*row as usize % 8];
            *count += u32::from(*count == 0 || !rows[..at].contains(row));
        }
        passes.phases += 1;
        passes.conflicts += in_banks.into_iter().fold(1, u32::max) - 1;
    }
    passes
}

/// The lanes of each phase. A wide load serves twice as many if they share addresses in pairs.
#[inline]
pub fn phases(
    touched: &Touched,
    lanes: LaneMask,
    is_load: bool,
) -> impl Iterator<Item = LaneMask> + use<> {
    let are_paired =
        is_load && touched.bytes > 4 && (touched.broadcasts() || are_paired(touched, lanes));
    let width = (LINE_BYTES / touched.bytes.max(4)) << u32::from(are_paired);
    let mut unserved = lanes;
    std::iter::from_fn(move || {
        let first = (unserved != 0).then(|| unserved.trailing_zeros() & !(width - 1))?;
        let phase = unserved & ((1 << width) - 1) << first;
        unserved &= !phase;
        Some(phase)
    })
}

/// Whether every lane n agrees with n ^ 1, or every lane n with n ^ 2. An idle lane agrees with any.
fn are_paired(touched: &Touched, lanes: LaneMask) -> bool {
    [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333)].into_iter().any(|(gap, firsts)| {
        lanes_of(lanes & lanes >> gap & firsts)
            .all(|lane| touched.address(lane) == touched.address(lane + gap))
    })
}

/// The most of `lanes` that meet in one bank. An atomic serves them in turn, even at one address.
fn lanes_in_fullest_bank(touched: &Touched, lanes: LaneMask) -> u32 {
    let mut counts = [0; BANKS];
    lanes_of(lanes).for_each(|lane| counts[touched.address(lane) as usize / 4 % BANKS] += 1);
    counts.into_iter().fold(0, u32::max)
}

/// The most of `lanes` that name one word.
pub fn lanes_at_busiest_word(touched: &Touched, lanes: impl Iterator<Item = usize>) -> u32 {
    let mut words: SmallVec<[u64; 64]> = lanes.map(|lane| touched.address(lane) / 4).collect();
    words.sort_unstable();
    words.chunk_by(u64::eq).map(<[u64]>::len).max().unwrap_or(0) as u32
}
