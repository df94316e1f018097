//! One program counter that moves through code laid out forward. Lanes that branch ahead are
//! parked at their target, and wake when it gets there.

use smallvec::SmallVec;

use crate::exec::{LaneMask, Path, WarpPaths, Way};
use crate::program::Pc;

/// Lanes at one instruction, and how many calls deep they are.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub frame: u32,
    pub way: Way,
}

#[derive(Clone, Debug, Default)]
pub struct AddressOrder {
    /// The deepest with the lowest address is last, and runs.
    groups: SmallVec<[Group; 4]>,
}

impl AddressOrder {
    /// The next lanes to run.
    pub fn first(&self) -> Option<Group> {
        self.groups.last().copied()
    }

    fn park(&mut self, frame: u32, way: Way) {
        let runs_later = |other: &Group| (other.frame, way.pc) < (frame, other.way.pc);
        let at = self.groups.partition_point(runs_later);
        match self.groups.get_mut(at) {
            Some(other) if (other.frame, other.way.pc) == (frame, way.pc) => {
                other.way.lanes |= way.lanes
            }
            _ if way.lanes != 0 => self.groups.insert(at, Group { frame, way }),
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
        if let Some(Group { frame, .. }) = self.groups.pop() {
            ways.iter().for_each(|&way| self.park(frame, way));
        }
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        let frame = self.first().map_or(0, |group| group.frame);
        self.reach(next);
        ways.iter().for_each(|&way| self.park(frame + 1, way));
    }

    fn leave(&mut self, lanes: LaneMask, next: Pc) {
        if let Some(Group { frame, way }) = self.groups.pop() {
            self.park(frame, Way::new(next, way.lanes & !lanes));
        }
    }

    fn exit(&mut self, lanes: LaneMask, next: Pc) {
        self.leave(lanes, next);
        self.groups.retain(|Group { way, .. }| {
            way.lanes &= !lanes;
            way.lanes != 0
        });
    }

    fn next_path(&mut self) -> Option<Path> {
        let (&Group { frame, way }, rest) = self.groups.split_last()?;
        let until = rest.last().filter(|next| next.frame == frame).map(|next| next.way.pc);
        Some(Path::new(way.pc, way.lanes, until))
    }

    fn parked(&self) -> Vec<Way> {
        self.groups.iter().rev().skip(1).map(|group| group.way).collect()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}
