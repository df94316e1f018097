//! Works out the address of each lane of an access, and how they go on from lane to lane.

use std::hint::black_box;

use multiversion::multiversion;

use super::spaces::address_bits;
use crate::exec::LaneMask;
use crate::exec::registers::{GROUP, Input, Place, Registers};
use crate::program::Pointer;

/// Half a row, which is a row of a 16 x 16 block.
pub const HALF: usize = GROUP / 2;

/// How the addresses go on from lane to lane within each half of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Same,
    Neighbours,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Survey {
    pub lowest: u64,
    pub highest: u64,
    /// Every address, ORed.
    pub bits: u64,
    /// The active lanes are neighbours, and so are their addresses.
    pub dense: bool,
    /// It holds for the rows whose lanes are all active.
    pub pattern: Pattern,
}

/// Works out each lane's address. Idle lanes get that of the first active one.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
pub fn survey(
    registers: &Registers,
    (at, base): (Pointer, Input),
    bytes: u32,
    lanes: LaneMask,
    addresses: &mut [[u64; GROUP]; 2],
) -> Survey {
    let (keep, step) = (address_bits(at.space, base), bytes.ilog2());
    if lanes == LaneMask::from(u32::MAX) {
        let row = &mut addresses[0];
        read_bases(registers, base, 0, row);
        row.iter_mut().for_each(|own| *own = own.wrapping_add_signed(at.offset) & keep);
        return survey_full_row(row, step);
    }
    let first_lane = lanes.trailing_zeros();
    let first = registers.get(base, first_lane as usize).wrapping_add_signed(at.offset) & keep;
    let (mut lowest, mut highest, mut bits, mut off_line) = (first, first, 0, 0);
    for (group, addresses) in addresses.iter_mut().enumerate() {
        let active = lanes >> (group * GROUP) & 0xffff_ffff;
        if active == 0 {
            continue;
        }
        read_bases(registers, base, group, addresses);
        let origin =
            first.wrapping_add(((group * GROUP) as u64).wrapping_sub(first_lane.into()) << step);
        for (lane, address) in addresses.iter_mut().enumerate() {
            let is_active = active & 1 << lane != 0;
            let own = address.wrapping_add_signed(at.offset) & keep;
            off_line |=
                if is_active { own ^ origin.wrapping_add((lane as u64) << step) } else { 0 };
            *address = if is_active { own } else { first };
            (lowest, highest, bits) =
                (lowest.min(*address), highest.max(*address), bits | *address);
        }
    }
    let run = lanes >> first_lane;
    let dense = off_line == 0 && run & run.wrapping_add(1) == 0;
    let pattern = match () {
        () if lowest == highest => Pattern::Same,
        () if dense => Pattern::Neighbours,
        () => pattern_of(addresses[..1 + usize::from(lanes >> GROUP != 0)].as_flattened(), step),
    };
    Survey { lowest, highest, bits, dense, pattern }
}

#[inline(always)]
fn read_bases(registers: &Registers, base: Input, group: usize, bases: &mut [u64; GROUP]) {
    match base {
        Input::Reg(Place::Wide(row)) => *bases = *registers.wide(row, group),
        Input::Reg(Place::Narrow(row)) => {
            let narrow = registers.narrow(row, group);
            (0..GROUP).for_each(|lane| bases[lane] = narrow[lane].into());
        }
        _ => *bases = [registers.get(base, 0); GROUP],
    }
}

/// With a pattern, the ends of each half bound the rest. That spares the minima and maxima of 64 bits,
/// which AVX2 lacks.
#[inline(always)]
fn survey_full_row(row: &[u64; GROUP], step: u32) -> Survey {
    let pattern = pattern_of(row, step);
    let widen = |(lowest, highest, bits): (u64, u64, u64), &address: &u64| {
        (lowest.min(address), highest.max(address), bits | address)
    };
    let (lowest, highest, bits) = match pattern {
        Pattern::Other => row.iter().fold((u64::MAX, 0, 0), widen),
        _ => {
            [row[HALF - 1], row[HALF], row[GROUP - 1]].iter().fold((row[0], row[0], row[0]), widen)
        }
    };
    let halves_meet = row[HALF] == row[0].wrapping_add((HALF as u64) << step);
    Survey { lowest, highest, bits, dense: pattern == Pattern::Neighbours && halves_meet, pattern }
}

#[inline(always)]
fn pattern_of(addresses: &[u64], step: u32) -> Pattern {
    const LANES: [u64; HALF] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let (mut off_first, mut off_line) = (0, 0);
    for half in addresses.as_chunks::<HALF>().0 {
        // If it could see these, the optimiser would fold lane 0 away and misalign all the others.
        let (first, lanes) = (*black_box(&half[0]), black_box(&LANES));
        for (address, lane) in black_box(half).iter().zip(lanes) {
            let from_first = address.wrapping_sub(first);
            off_first |= from_first;
            off_line |= from_first ^ lane << step;
        }
    }
    match (off_first, off_line) {
        (0, _) => Pattern::Same,
        (_, 0) => Pattern::Neighbours,
        _ => Pattern::Other,
    }
}
