//! When each of a scheduler's sleeping warps is due. Most are due within a few cycles, and those
//! go on a timing wheel, so that waking them takes no search.

use std::hint::cold_path;

use crate::engine::{Cycle, NEVER};
use crate::exec::lanes_of;

/// The cycles in a turn of the wheel.
const TURN: Cycle = u32::BITS as Cycle;

/// Each mask has a bit for each seat.
#[derive(Debug)]
pub struct Alarms {
    /// The first cycle in which some seat is due. [`Self::ring`] must be called in it.
    pub next: Cycle,
    pub sleeping: u64,
    /// Seats that were set for beyond the wheel, the first of them for `next_distant`.
    distant: u64,
    next_distant: Cycle,
    /// A bit for each slot that holds a seat.
    occupied: u32,
    wheel: [u64; TURN as usize],
}

impl Default for Alarms {
    fn default() -> Self {
        Self {
            next: NEVER,
            sleeping: 0,
            distant: 0,
            next_distant: NEVER,
            occupied: 0,
            wheel: Default::default(),
        }
    }
}

impl Alarms {
    /// `due` is `now` or later.
    #[inline(always)]
    pub fn set(&mut self, seat: usize, due: Cycle, now: Cycle) {
        self.sleeping |= 1 << seat;
        self.next = self.next.min(due);
        if due - now < TURN {
            self.wheel[(due % TURN) as usize] |= 1 << seat;
            self.occupied |= 1 << (due % TURN);
        } else {
            cold_path();
            self.distant |= 1 << seat;
            self.next_distant = self.next_distant.min(due);
        }
    }

    /// Takes the seats that are due `now`. `due_of` repeats what a seat was set for.
    #[inline(always)]
    pub fn ring(&mut self, now: Cycle, due_of: impl Fn(usize) -> Cycle) -> u64 {
        let slot = (now % TURN) as u32;
        let mut woken = std::mem::take(&mut self.wheel[slot as usize]);
        self.occupied &= !(1 << slot);
        if now >= self.next_distant {
            cold_path();
            self.next_distant = NEVER;
            for seat in lanes_of(self.distant) {
                let due = due_of(seat);
                woken |= u64::from(due <= now) << seat;
                self.next_distant = self.next_distant.min(if due <= now { NEVER } else { due });
            }
            self.distant &= !woken;
        }
        let nearest = now + Cycle::from(self.occupied.rotate_right(slot).trailing_zeros());
        self.next = self.next_distant.min(if self.occupied == 0 { NEVER } else { nearest });
        self.sleeping &= !woken;
        woken
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_seat_wakes_in_the_cycle_that_it_was_set_for(delays in prop::collection::vec(0..3 * TURN, 64..300)) {
            let (mut alarms, mut dues, mut delays) = (Alarms::default(), [NEVER; 64], delays.into_iter());
            let (mut now, mut woken) = (0, 0xffff_0000_0000_00ff_u64);
            while now != NEVER {
                for seat in lanes_of(woken) {
                    dues[seat] = delays.next().map_or(NEVER, |delay| now + delay);
                    if dues[seat] != NEVER {
                        alarms.set(seat, dues[seat], now);
                    }
                }
                now = alarms.next;
                prop_assert_eq!(Some(&now), dues.iter().min());
                if now != NEVER {
                    woken = alarms.ring(now, |seat| dues[seat]);
                    prop_assert!((0..64).all(|seat| (woken >> seat & 1 != 0) == (dues[seat] == now)));
                }
            }
        }
    }
}
