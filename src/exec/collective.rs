//! The values of shuffles, votes, matches and warp reductions.

use super::code::Operation;
use super::registers::GROUP;
use super::sync::{Wait, lanes_in};
use super::{Code, LaneMask, WarpState, lanes_of};
use crate::arith::{Type, evaluate};
use crate::program::{Collective, Op};

/// What each lane brings. All is read before anything is written, as a result may be a source.
struct Offers {
    values: [u64; 2 * GROUP],
    present: LaneMask,
    /// The lanes whose value is not zero.
    ayes: LaneMask,
}

impl WarpState<'_> {
    /// How many different values `lanes` bring to a match.
    pub(super) fn different_keys(&self, operation: &Operation, ty: Type, lanes: LaneMask) -> u64 {
        let key = |lane| ty.extend(self.registers.get(operation.inputs[0], lane));
        let mut keys: Vec<u64> = lanes_of(lanes).map(key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys.len() as u64
    }

    /// The lane that `lane` reads in a shuffle, if that is in range.
    pub(super) fn shuffled_lane(
        &self,
        kind: Collective,
        operation: &Operation,
        lane: usize,
    ) -> Option<usize> {
        let input = |index: usize| self.registers.get(operation.inputs[index], lane) as usize;
        shuffle_source(kind, lane % GROUP, input(1), input(2))
            .map(|from| lane - lane % GROUP + from)
    }

    /// Runs one kind of instruction for the lanes of `party`, which may be at different places.
    pub(super) fn run_collective(&mut self, party: &[Wait], code: &Code) {
        let mut offers = Offers { values: [0; 2 * GROUP], present: lanes_in(party), ayes: 0 };
        for wait in party {
            let operation = wait.operation(code);
            for lane in lanes_of(wait.lanes) {
                offers.values[lane] = self.registers.get(operation.inputs[0], lane);
                offers.ayes |= LaneMask::from(offers.values[lane] != 0) << lane;
            }
        }
        for wait in party {
            let operation = wait.operation(code);
            let Op::Collective(kind) = operation.op else { continue };
            // Lanes with the same members get the same reduction.
            let mut reduced = None;
            for lane in lanes_of(wait.lanes) {
                let members = self.members(operation, lane) & offers.present;
                let input =
                    |index: usize| self.registers.get(operation.inputs[index], lane) as usize;
                let results = match (kind, reduced) {
                    (Collective::Reduce(_), Some((of, results))) if of == members => results,
                    _ => answer(kind, &offers, lane, members, input),
                };
                reduced = Some((members, results));
                for (&place, value) in operation.results.iter().zip(results) {
                    self.registers.set(place, lane, value);
                }
            }
        }
    }
}

/// One lane's results.
fn answer(
    kind: Collective,
    offers: &Offers,
    lane: usize,
    members: LaneMask,
    input: impl Fn(usize) -> usize,
) -> [u64; 2] {
    let base = lane / GROUP * GROUP;
    let equal_to_mine = |ty: Type| {
        let same =
            |&other: &usize| ty.extend(offers.values[other]) == ty.extend(offers.values[lane]);
        lanes_of(members).filter(same).fold(0, |mask: LaneMask, other| mask | 1 << other)
    };
    let ayes = offers.ayes & members;
    match kind {
        Collective::Sync => [0, 0],
        Collective::VoteAll => [(ayes == members).into(), 0],
        Collective::VoteAny => [(ayes != 0).into(), 0],
        Collective::VoteUniform => [(ayes == 0 || ayes == members).into(), 0],
        Collective::Ballot => [ayes >> base, 0],
        Collective::MatchAny(ty) => [equal_to_mine(ty) >> base, 0],
        Collective::MatchAll(ty) if equal_to_mine(ty) == members => [members >> base, 1],
        Collective::MatchAll(_) => [0, 0],
        Collective::Elect => {
            let leader = members.trailing_zeros() as usize;
            [(leader - base) as u64, (leader == lane).into()]
        }
        Collective::Reduce(op) => {
            let values = lanes_of(members).map(|member| offers.values[member]);
            [values.reduce(|a, b| evaluate(&op, [a, b, 0, 0])[0]).unwrap_or(0), 0]
        }
        _ => {
            let source =
                shuffle_source(kind, lane - base, input(1), input(2)).map(|from| base + from);
            // The value of a lane that takes no part is undefined; here it is the reader's own.
            let from = source.filter(|from| offers.present >> from & 1 != 0).unwrap_or(lane);
            [offers.values[from], source.is_some().into()]
        }
    }
}

/// The lane that a shuffle reads, if it is in range. `bounds` packs a clamp and a segment mask.
fn shuffle_source(kind: Collective, lane: usize, selector: usize, bounds: usize) -> Option<usize> {
    let (selector, clamp, segment) = (selector % GROUP, bounds % GROUP, (bounds >> 8) % GROUP);
    let limit = lane & segment | clamp & !segment;
    match kind {
        Collective::ShuffleUp => lane.checked_sub(selector).filter(|&from| from >= limit),
        Collective::ShuffleDown => Some(lane + selector).filter(|&from| from <= limit),
        Collective::ShuffleButterfly => Some(lane ^ selector).filter(|&from| from <= limit),
        _ => Some(lane & segment | selector & !segment).filter(|&from| from <= limit),
    }
}
