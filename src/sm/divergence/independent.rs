//! Volta and later. Paths rejoin at the post-dominator, as with a stack, but when the running one
//! blocks or spins another runs, and if none can, the lanes that wait to rejoin go on alone.

use smallvec::SmallVec;

use super::branches::add_markers;
use crate::exec::{DivergenceModel, LaneMask, Path, Pause, WarpPaths, Way};
use crate::program::{Function, Pc, Program};

pub struct Independent {
    /// Whether to add the instructions that ptxas does.
    pub markers: bool,
}

impl DivergenceModel for Independent {
    fn compile(&self, function: &mut Function, is_kernel: bool) {
        if self.markers {
            add_markers(function, is_kernel, ["bssy", "bsync"]);
        }
    }

    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        Box::<PathTree>::default()
    }
}

/// A leaf is a path. Any other node is a rejoin point, and holds the lanes of all below it.
#[derive(Clone, Copy, Debug)]
struct Node {
    path: Path,
    depth: u32,
    /// How many calls deep it is.
    frame: u32,
    blocked: bool,
    /// It has spun since all the others last had a turn.
    spun: bool,
}

#[derive(Clone, Debug, Default)]
struct PathTree {
    /// Each node is followed by its subtree.
    nodes: SmallVec<[Node; 4]>,
    running: usize,
    may_merge: bool,
}

impl PathTree {
    fn is_leaf(&self, index: usize) -> bool {
        self.nodes.get(index + 1).is_none_or(|next| next.depth <= self.nodes[index].depth)
    }

    fn can_run(&self, index: usize) -> bool {
        self.nodes.get(index).is_some_and(|node| !node.blocked && !node.spun) && self.is_leaf(index)
    }

    /// The first index after the subtree of `index`.
    fn subtree_end(&self, index: usize) -> usize {
        let below =
            self.nodes[index + 1..].iter().take_while(|node| node.depth > self.nodes[index].depth);
        index + 1 + below.count()
    }

    /// The lanes that have come to the rejoin point `index`.
    fn waiting_at(&self, index: usize) -> LaneMask {
        let below = &self.nodes[index + 1..self.subtree_end(index)];
        below.iter().fold(self.nodes[index].path.lanes, |lanes, node| lanes & !node.path.lanes)
    }

    /// Puts `ways` at `at` as leaves like `model`, and runs the first of them.
    fn add(&mut self, at: usize, ways: &[Way], model: Node) {
        for way in ways {
            self.nodes
                .insert(at, Node { path: Path::new(way.pc, way.lanes, model.path.until), ..model });
        }
        self.running = at + ways.len() - 1;
    }

    /// Takes `lanes` out of the running path, and out of its ancestors from `frame` on.
    fn remove(&mut self, lanes: LaneMask, frame: u32) {
        let ancestors = self.nodes[..=self.running].iter_mut().filter(|node| node.frame >= frame);
        ancestors.for_each(|node| node.path.lanes &= !lanes);
        let emptied =
            self.nodes[..=self.running].iter().filter(|node| node.path.lanes == 0).count();
        if emptied > 0 {
            self.nodes.retain(|node| node.path.lanes != 0);
            self.running = self.running.saturating_sub(emptied);
        }
    }

    /// Lets the lanes at the innermost rejoin point go on without the rest.
    fn release_waiting(&mut self) -> bool {
        let waits = |&index: &usize| !self.is_leaf(index) && self.waiting_at(index) != 0;
        let Some(index) = (0..self.nodes.len()).rfind(waits) else { return false };
        let node = self.nodes[index];
        let lanes = self.waiting_at(index);
        self.nodes[index].path.lanes &= !lanes;
        self.add(self.subtree_end(index), &[Way::new(node.path.pc, lanes)], node);
        true
    }

    /// Joins sibling paths that a barrier has left at the same place.
    fn merge_siblings(&mut self) {
        let running = self.nodes.get(self.running).map_or(0, |node| node.path.lanes);
        for index in (0..self.nodes.len()).rev() {
            let node = self.nodes[index];
            let is_twin = |&other: &usize| {
                self.can_run(other)
                    && (self.nodes[other].depth, self.nodes[other].path.pc)
                        == (node.depth, node.path.pc)
            };
            let mut siblings =
                (0..index).rev().take_while(|&other| self.nodes[other].depth >= node.depth);
            if let Some(twin) = siblings.find(is_twin).filter(|_| self.can_run(index)) {
                self.nodes[twin].path.lanes |= self.nodes.remove(index).path.lanes;
            }
        }
        self.running =
            self.nodes.iter().rposition(|node| node.path.lanes & running != 0).unwrap_or(0);
    }

    /// The nearest path before the running one that can run, going round.
    fn next_in_turn(&self) -> Option<usize> {
        let running = self.running.min(self.nodes.len());
        (0..running)
            .rev()
            .chain((running..self.nodes.len()).rev())
            .find(|&index| self.can_run(index))
    }
}

impl WarpPaths for PathTree {
    fn start(&mut self, lanes: LaneMask) {
        self.nodes.clear();
        self.nodes.push(Node {
            path: Path::new(0, lanes, None),
            depth: 0,
            frame: 0,
            blocked: false,
            spun: false,
        });
        self.running = 0;
    }

    fn reach(&mut self, pc: Pc) {
        self.nodes[self.running].path.pc = pc;
    }

    fn branch(&mut self, _pc: Pc, ways: &[Way], rejoin: Option<Pc>) {
        if let [way] = ways {
            return self.reach(way.pc);
        }
        let node = self.nodes[self.running];
        match rejoin.filter(|_| rejoin != node.path.until) {
            Some(pc) => {
                self.reach(pc);
                let child = Node {
                    path: Path { until: rejoin, ..node.path },
                    depth: node.depth + 1,
                    ..node
                };
                self.add(self.running + 1, ways, child);
            }
            // Paths that rejoin where their parent does replace it, so a loop does not deepen the tree.
            None => {
                self.nodes.remove(self.running);
                self.add(self.running, ways, node);
            }
        }
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        self.reach(next);
        let node = self.nodes[self.running];
        let callee = Node {
            path: Path { until: None, ..node.path },
            depth: node.depth + 1,
            frame: node.frame + 1,
            ..node
        };
        self.add(self.running + 1, ways, callee);
    }

    fn leave(&mut self, lanes: LaneMask, next: Pc) {
        self.reach(next);
        self.remove(lanes, self.nodes[self.running].frame);
    }

    fn exit(&mut self, lanes: LaneMask, next: Pc) {
        self.reach(next);
        self.remove(lanes, 0);
    }

    fn next_path(&mut self) -> Option<Path> {
        if std::mem::take(&mut self.may_merge) {
            self.merge_siblings();
        }
        loop {
            if self.can_run(self.running) {
                let Path { pc, lanes, until } = self.nodes[self.running].path;
                if Some(pc) != until {
                    return Some(Path::new(pc, lanes, until));
                }
                self.nodes.remove(self.running);
                self.running = self.running.saturating_sub(1);
            } else if let Some(next) = self.next_in_turn() {
                self.running = next;
            } else if !self.release_waiting() {
                self.nodes.iter_mut().for_each(|node| node.spun = false);
                self.running = self.next_in_turn()?;
            }
        }
    }

    fn parked(&self) -> Vec<Way> {
        let others = (0..self.nodes.len()).filter(|&index| index != self.running);
        let ways = others.map(|index| Way::new(self.nodes[index].path.pc, self.waiting_at(index)));
        ways.filter(|way| way.lanes != 0).collect()
    }

    fn pays_for_switches(&self) -> bool {
        true
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }

    fn paths_take_turns(&self) -> bool {
        true
    }

    fn pause(&mut self, pc: Pc, why: Pause) {
        self.reach(pc);
        match why {
            Pause::Blocked => self.nodes[self.running].blocked = true,
            Pause::Spinning => self.nodes[self.running].spun = true,
            Pause::Stalled => self.running = self.next_in_turn().unwrap_or(self.running),
        }
    }

    fn unblock(&mut self, lanes: LaneMask) {
        self.nodes
            .iter_mut()
            .filter(|node| node.path.lanes & lanes != 0)
            .for_each(|node| node.blocked = false);
        self.may_merge = true;
    }
}
