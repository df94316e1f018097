//! One program counter that moves through code laid out forward. Lanes that branch ahead are
//! parked at their target, and wake when it gets there.

use smallvec::SmallVec;

use crate::exec::{LaneMask, Path, WarpPaths, Way};
use crate::program::Pc;

#[derive(Clone, Debug, Default)]
pub struct AddressOrder {
    /// Lanes with their depth of calls. The deepest with the lowest address is last, and runs.
    groups: SmallVec<[(u32, Way); 4]>,
}

impl AddressOrder {
    /// How many calls deep the next lanes to run are, and where.
    pub fn first(&self) -> Option<(u32, Way)> {
        self.groups.last().copied()
    }

    fn park(&mut self, frame: u32, way: Way) {
        let runs_later =
            |(other_frame, other): &(u32, Way)| (*other_frame, way.pc) < (frame, other.pc);
        let at = self.groups.partition_point(runs_later);
        match self.groups.get_mut(at) {
            Some((other_frame, other)) if (*other_frame, other.pc) == (frame, way.pc) => {
                other.lanes |= way.lanes
            }
            _ if way.lanes != 0 => self.groups.insert(at, (frame, way)),
            _ => {}
        }
    }
}

impl WarpPaths for AddressOrder {
    fn start(&mut self, lanes: LaneMask) {
        self.groups.clear();
        self.park(0, Way::new(0, lanes));
    }

    fn reach(&mut self, pc: Pc) {
        self.leave(0, pc);
    }

    fn branch(&mut self, _pc: Pc, ways: &[Way], _rejoin: Option<Pc>) {
        if let Some((frame, _)) = self.groups.pop() {
            ways.iter().for_each(|&way| self.park(frame, way));
        }
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        let frame = self.first().map_or(0, |(frame, _)| frame);
        self.reach(next);
        ways.iter().for_each(|&way| self.park(frame + 1, way));
    }

    fn leave(&mut self, lanes: LaneMask, next: Pc) {
        if let Some((frame, way)) = self.groups.pop() {
            self.park(frame, Way::new(next, way.lanes & !lanes));
        }
    }

    fn exit(&mut self, lanes: LaneMask, next: Pc) {
        self.leave(lanes, next);
        self.groups.retain(|(_, way)| {
            way.lanes &= !lanes;
            way.lanes != 0
        });
    }

    fn next_path(&mut self) -> Option<Path> {
        let (&(frame, way), rest) = self.groups.split_last()?;
        let until =
            rest.last().filter(|(other_frame, _)| *other_frame == frame).map(|(_, next)| next.pc);
        Some(Path::new(way.pc, way.lanes, until))
    }

    fn parked(&self) -> Vec<Way> {
        self.groups.iter().rev().skip(1).map(|&(_, way)| way).collect()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}
