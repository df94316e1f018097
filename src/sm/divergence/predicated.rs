//! The GPUs of 2002: no forward jumps. A branch only changes which lanes keep their results, so
//! both arms issue even when all lanes agree. A loop runs until its last lane is done, and is
//! skipped, like a call, a barrier or a trap, when no lane is active.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::address_order::{AddressOrder, Group};
use crate::exec::{DivergenceModel, LaneMask, Path, WarpPaths, Way};
use crate::program::analysis::{Cfg, lay_out_forward};
use crate::program::{Class, Function, Pc, Program};

pub struct Predicated;

impl DivergenceModel for Predicated {
    fn compile(&self, function: &mut Function, _is_kernel: bool) {
        lay_out_forward(function);
        let cfg = Cfg::new(function);
        for (index, block) in function.blocks.iter_mut().enumerate() {
            // A forward branch is just an update of the lanes' predicate.
            if block.branch().is_some()
                && cfg.successors(index).iter().all(|&next| next > index)
                && let Some(branch) = block.insts.last_mut()
            {
                branch.class = Class::Int;
            }
        }
    }

    fn paths(&self, program: &Program) -> Box<dyn WarpPaths> {
        let mut map = CodeMap::default();
        for (inst, pc) in program.insts.iter().zip(0..) {
            let headers = inst.op.targets().iter().filter(|target| target.0 <= pc);
            map.loops.extend(headers.map(|header| (header.0, pc + 1)));
        }
        map.functions = program.functions.iter().map(|function| function.code.start).collect();
        Box::new(Sweep {
            lanes: AddressOrder::default(),
            map: Arc::new(map),
            frame: 0,
            cursor: 0,
            idle: false,
        })
    }
}

#[derive(Debug, Default)]
struct CodeMap {
    /// Where each loop starts and ends.
    loops: BTreeMap<Pc, Pc>,
    functions: Vec<Pc>,
}

/// Address order, but where that would jump ahead this walks there with no lane active.
#[derive(Clone, Debug)]
struct Sweep {
    lanes: AddressOrder,
    map: Arc<CodeMap>,
    /// The depth of calls and the instruction that the warp has come to.
    frame: u32,
    cursor: Pc,
    idle: bool,
}

impl Sweep {
    /// Moves the cursor to `next`, and passes the event on if any lane took part in it.
    fn step(&mut self, next: Pc, event: impl FnOnce(&mut AddressOrder)) {
        self.cursor = next;
        if !self.idle {
            event(&mut self.lanes);
        }
    }
}

impl WarpPaths for Sweep {
    fn start(&mut self, lanes: LaneMask) {
        self.lanes.start(lanes);
        self.frame = 0;
        self.cursor = 0;
    }

    fn reach(&mut self, pc: Pc) {
        self.step(pc, |lanes| lanes.reach(pc));
    }

    fn branch(&mut self, pc: Pc, ways: &[Way], rejoin: Option<Pc>) {
        self.step(pc + 1, |lanes| lanes.branch(pc, ways, rejoin));
    }

    fn call(&mut self, ways: &[Way], next: Pc) {
        self.step(next, |lanes| lanes.call(ways, next));
    }

    fn leave(&mut self, leaving: LaneMask, next: Pc) {
        self.step(next, |lanes| lanes.leave(leaving, next));
    }

    fn exit(&mut self, leaving: LaneMask, next: Pc) {
        self.step(next, |lanes| lanes.exit(leaving, next));
    }

    fn next_path(&mut self) -> Option<Path> {
        let Group { frame, way: goal } = self.lanes.first()?;
        let mut pc = self.cursor;
        while let Some(&end) = self.map.loops.get(&pc).filter(|&&end| end <= goal.pc) {
            pc = end;
        }
        self.idle = frame == self.frame && pc < goal.pc && !self.map.functions.contains(&goal.pc);
        self.frame = frame;
        if !self.idle {
            return self.lanes.next_path();
        }
        let next_loop = self.map.loops.range(pc + 1..goal.pc).next().map(|(&header, _)| header);
        Some(Path::new(pc, 0, next_loop.or(Some(goal.pc))))
    }

    fn parked(&self) -> Vec<Way> {
        let first = self.lanes.first().filter(|_| self.idle);
        first.map(|group| group.way).into_iter().chain(self.lanes.parked()).collect()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(self.clone())
    }
}
