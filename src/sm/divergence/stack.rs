//! NVIDIA before Volta: a stack of masks. The path on top runs until it reaches the branch's
//! post-dominator, where it waits for the others; nothing else can run meanwhile.

use smallvec::SmallVec;

use super::branches::add_markers;
use crate::exec::{DivergenceModel, LaneMask, Path, WarpPaths, Way};
use crate::program::{Block, Function, Pc, Program};

pub struct Stack {
    /// Whether to add the instructions that ptxas does.
    pub markers: bool,
}

impl DivergenceModel for Stack {
    fn compile(&self, function: &mut Function, is_kernel: bool) {
        // Even as written, lanes must have rejoined by the time that they meet.
        function.breaks_at_side_exits = function.blocks.iter().any(Block::has_meeting);
        if self.markers {
            add_markers(function, is_kernel, ["ssy", "sync"]);
        }
    }

    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        Box::<MaskStack>::default()
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    path: Path,
    /// How many calls deep it is.
    frame: u32,
}

#[derive(Clone, Debug, Default)]
struct MaskStack(SmallVec<[Entry; 4]>);

impl MaskStack {
    fn push(&mut self, ways: &[Way], rejoin: Option<Pc>, frame: u32) {
        let entry = |way: &Way| Entry { path: Path::new(way.pc, way.lanes, rejoin), frame };
        self.0.extend(ways.iter().rev().map(entry));
    }

    fn remove(&mut self, lanes: LaneMask, from_frame: u32) {
        let entries = self.0.iter_mut().rev().take_while(|entry| entry.frame >= from_frame);
        entries.for_each(|entry| entry.path.lanes &= !lanes);
    }

    fn frame(&self) -> u32 {
        self.0.last().map_or(0, |top| top.frame)
    }
}

impl WarpPaths for MaskStack {
    fn start(&mut self, lanes: LaneMask) {
        self.0.clear();
        self.push(&[Way::new(0, lanes)], None, 0);
    }

    fn reach(&mut self, pc: Pc) {
        if let Some(top) = self.0.last_mut() {
            top.path.pc = pc;
        }
    }

    fn branch(&mut self, _pc: Pc, ways: &[Way], rejoin: Option<Pc>) {
        if let [way] = ways {
            return self.reach(way.pc);
        }
        let Some(top) = self.0.pop() else { return };
        // Paths that rejoin where their parent does replace it, so a loop does not grow the stack.
        let rejoin = rejoin.or(top.path.until);
        if let Some(pc) = rejoin.filter(|_| rejoin != top.path.until) {
            self.0.push(Entry { path: Path { pc, ..top.path }, ..top });
        }
        self.push(ways, rejoin, top.frame);
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        self.reach(next);
        self.push(ways, None, self.frame() + 1);
    }

    fn leave(&mut self, lanes: LaneMask, next: Pc) {
        self.reach(next);
        self.remove(lanes, self.frame());
    }

    fn exit(&mut self, lanes: LaneMask, next: Pc) {
        self.reach(next);
        self.remove(lanes, 0);
    }

    fn next_path(&mut self) -> Option<Path> {
        loop {
            let path = self.0.last()?.path;
            if path.lanes != 0 && Some(path.pc) != path.until {
                return Some(path);
            }
            self.0.pop();
        }
    }

    fn parked(&self) -> Vec<Way> {
        let mut above = 0;
        let ways = self.0.iter().rev().map(|Entry { path, .. }| {
            let own = path.lanes & !above;
            above |= path.lanes;
            Way::new(path.pc, own)
        });
        ways.skip(1).filter(|way| way.lanes != 0).collect()
    }

    fn pays_for_switches(&self) -> bool {
        true
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}
