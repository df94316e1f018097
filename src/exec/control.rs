//! Where a warp's lanes are: the running path, those set aside, and the lanes that wait.

use super::call::Thread;
use super::flow::SpinWatch;
use super::sync::{Wait, name_lanes};
use super::{Code, Failure, LaneMask, Outcome, Path, Pause, WarpPaths, Way};
use crate::program::Pc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Until its block releases it.
    AtBarrier,
    Exited,
}

/// All of a warp's values but its registers.
pub struct Control {
    pub(super) path: Path,
    pub(super) status: Status,
    pub(super) paths: Box<dyn WarpPaths>,
    pub(super) paths_take_turns: bool,
    /// Its number in the block.
    pub(super) number: u32,
    /// The lanes that have not exited.
    pub(super) live: LaneMask,
    /// Unless paths take turns, the lanes that the last barrier and warp-wide instruction did without.
    pub(super) missed_barrier: LaneMask,
    pub(super) missed_collective: LaneMask,
    /// Whether its paths came to their barriers one by one, and so are blocked in the model.
    pub(super) is_split: bool,
    pub(super) waits: Vec<Wait>,
    /// Stacks, made when first used.
    pub(super) threads: Vec<Thread>,
    pub(super) spin: SpinWatch,
}

impl Clone for Control {
    fn clone(&self) -> Self {
        Self {
            paths: self.paths.duplicate(),
            waits: self.waits.clone(),
            threads: self.threads.clone(),
            ..*self
        }
    }
}

/// A warp of no kernel.
impl Default for Control {
    fn default() -> Self {
        Self {
            path: Path::new(0, 0, None),
            status: Status::Exited,
            paths: Box::new(NoPaths),
            paths_take_turns: false,
            number: 0,
            live: 0,
            missed_barrier: 0,
            missed_collective: 0,
            is_split: false,
            waits: Vec::new(),
            threads: Vec::new(),
            spin: SpinWatch::default(),
        }
    }
}

impl Control {
    /// Warp `number` of a block, yet to be started.
    pub fn new(code: &Code, number: u32) -> Self {
        Self {
            paths: code.kernel.paths.duplicate(),
            paths_take_turns: code.kernel.paths.paths_take_turns(),
            number,
            ..Self::default()
        }
    }

    pub(super) fn start(&mut self, code: &Code) -> Outcome {
        let warp_size = code.config.warp_size;
        let threads = code.geometry.threads_per_block() - self.number * warp_size;
        self.live = LaneMask::MAX >> (LaneMask::BITS - threads.min(warp_size));
        self.missed_barrier = 0;
        self.missed_collective = 0;
        self.status = Status::Running;
        self.threads.clear();
        self.spin = SpinWatch::default();
        self.paths.start(self.live);
        if self.take_next_path(code)? { Ok(()) } else { Err(self.lost_lanes(code)) }
    }

    pub fn pc(&self) -> Pc {
        self.path.pc
    }

    pub fn lanes(&self) -> LaneMask {
        self.path.lanes
    }

    pub fn live_lanes(&self) -> LaneMask {
        self.live
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn paths(&self) -> &dyn WarpPaths {
        &*self.paths
    }

    /// Lets another path of this warp run, if the divergence model has one.
    pub fn give_way(&mut self, why: Pause, code: &Code) -> Outcome {
        if self.paths_take_turns && self.path.lanes != self.live {
            self.paths.pause(self.path.pc, why);
            if !self.take_next_path(code)? {
                return Err(self.lost_lanes(code));
            }
        }
        Ok(())
    }

    /// Takes up the path that the divergence model has chosen, and says whether there was one.
    #[inline]
    pub(super) fn take_next_path(&mut self, code: &Code) -> Outcome<bool> {
        let Some(path) = self.paths.next_path().filter(|_| self.live != 0) else {
            return Ok(false);
        };
        if path.pc as usize >= code.insts.len() || path.lanes & !self.live != 0 {
            return Err(self.bad_path(path, code));
        }
        self.path = path;
        Ok(true)
    }

    #[cold]
    fn bad_path(&self, path: Path, code: &Code) -> Box<Failure> {
        let what = match path.lanes & !self.live {
            0 => format!("chose instruction {} of a program of {}", path.pc, code.insts.len()),
            dead => format!("chose {}, where no thread is alive", name_lanes(dead)),
        };
        self.blame_model(&what, code)
    }

    #[cold]
    pub(super) fn lost_lanes(&self, code: &Code) -> Box<Failure> {
        self.blame_model(&format!("has no path left for {}", name_lanes(self.live)), code)
    }

    fn blame_model(&self, what: &str, code: &Code) -> Box<Failure> {
        let what = format!("{what}, after {}", code.kernel.place(self.path.pc));
        Failure::bad_answer(&code.config, "divergence", &what)
    }
}

/// The paths of a warp with no lanes. It has no size, so its box allocates nothing.
struct NoPaths;

impl WarpPaths for NoPaths {
    fn start(&mut self, _lanes: LaneMask) {}
    fn reach(&mut self, _pc: Pc) {}
    fn branch(&mut self, _pc: Pc, _ways: &[Way], _rejoin: Option<Pc>) {}
    fn call(&mut self, _ways: &[Way], _next: Pc) {}
    fn leave(&mut self, _lanes: LaneMask, _next: Pc) {}
    fn exit(&mut self, _lanes: LaneMask, _next: Pc) {}

    fn next_path(&mut self) -> Option<Path> {
        None
    }

    fn parked(&self) -> Vec<Way> {
        Vec::new()
    }

    fn duplicate(&self) -> Box<dyn WarpPaths> {
        Box::new(Self)
    }
}
