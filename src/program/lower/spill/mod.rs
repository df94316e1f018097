//! Spills: values that do not fit in a thread's registers are kept in local memory.
//!
//! Like ptxas, this picks whole registers, stores one after each write and loads it before each read.

mod choose;
mod rewrite;
mod slots;

use self::choose::{Candidate, Candidates};
use self::slots::Slots;
use super::pressure::{self, room_in};
use super::{Target, Usage};
use crate::program::Routine;

/// However few registers a thread has, an instruction's operands need this many.
const FEWEST_LIVE: i32 = 8;
/// ptxas computes values again rather than keep them, and so fits this many times as many of ours.
const SQUEEZE: f64 = 1.2;
/// But no more than this many beyond its count.
const MOST_SQUEEZED: i32 = 10;

/// The registers that spilling leaves free, so that loads can go ahead of their readers. With 255,
/// ptxas sends about ten at a time.
fn room_for_loads(registers: u32) -> i32 {
    (registers / 25).clamp(4, 10) as i32
}

/// What spilling did.
pub struct Spilled {
    /// The local memory that it takes of each thread.
    pub bytes: u32,
    /// How many registers the schedule may now keep live.
    pub budget: i32,
}

/// Spills what ptxas did or would. `None` if that is nothing.
pub fn fit(routine: &mut Routine, target: &Target) -> Option<Spilled> {
    let registers = target.registers.unwrap_or(target.max_registers);
    let peak = pressure::peak(routine);
    let goal = Goal::of(target.usage, registers, peak)?;
    let functions = routine.functions.iter().enumerate();
    let candidates: Vec<Candidates> = functions
        .map(|(index, function)| Candidates::of(function, index == 0, target.architecture))
        .collect();
    let live = match goal {
        Goal::Reported(usage) => {
            let own_frame = routine.functions[0].signature.frame_bytes;
            let space = usage.frame_bytes.saturating_sub(own_frame);
            live_for_report(&candidates, usage.spill_traffic, space, peak)
        }
        Goal::Fit { most, .. } if candidates.iter().all(|of| of.peak() <= most) => return None,
        Goal::Fit { live, .. } => live,
    };
    if target.has_free_spills {
        return Some(Spilled { bytes: 0, budget: peak + room_for_loads(registers) });
    }
    let mut bytes = 0;
    for (index, (function, candidates)) in routine.functions.iter_mut().zip(&candidates).enumerate()
    {
        let slots = Slots::of(&candidates.choose(live));
        rewrite::through_memory(function, &slots, index == 0);
        bytes += slots.bytes;
    }
    (bytes > 0)
        .then(|| Spilled { bytes, budget: pressure::peak(routine) + room_for_loads(registers) })
}

enum Goal {
    /// As much as ptxas reports.
    Reported(Usage),
    /// If more than the `most` registers are live, spill until `live` are.
    Fit { most: i32, live: i32 },
}

impl Goal {
    fn of(usage: Option<Usage>, registers: u32, peak: i32) -> Option<Self> {
        let room = match usage {
            Some(Usage { spill_traffic: 0, registers: used, .. }) if used <= registers => {
                return None;
            }
            // What ptxas fitted in its registers shows by how much our count is too high.
            Some(Usage { spill_traffic: 0, registers: used, .. }) => {
                room_in(registers) + (peak - room_in(used)).max(0)
            }
            Some(usage) if usage.registers == registers => {
                return Some(Self::Reported(usage));
            }
            _ => room_in(registers),
        };
        let most = (f64::from(room) * SQUEEZE) as i32;
        let most = most.clamp(room.max(FEWEST_LIVE), room.max(FEWEST_LIVE) + MOST_SQUEEZED);
        (peak > most).then_some(Self::Fit {
            most,
            live: (room - room_for_loads(registers)).max(FEWEST_LIVE),
        })
    }
}

/// The most live registers at which the spill instructions move at least `bytes`, and the kernel's
/// own spills take at least `space`, which decides whether the caches hold them.
fn live_for_report(candidates: &[Candidates], bytes: u64, space: u32, peak: i32) -> i32 {
    let traffic = |live: i32| {
        candidates.iter().flat_map(|of| of.choose(live)).map(Candidate::traffic).sum::<u64>()
    };
    let levels: Vec<i32> = (FEWEST_LIVE..peak).collect();
    let enough = levels.partition_point(|&live| {
        traffic(live) >= bytes && Slots::of(&candidates[0].choose(live)).bytes >= space
    });
    FEWEST_LIVE + enough.saturating_sub(1) as i32
}
