//! Counts a launch's hazards by their lines, and puts the first of each in words.

use indexmap::IndexMap;

use foldhash::fast::FixedState;

use super::hazard::{Hazard, Hazards};
use super::knowledge::Time;
use super::order::Unordered;
use super::record::{Agent, Kind, Record};
use crate::exec::geometry::coordinates;
use crate::exec::sync::name_lanes;
use crate::exec::{Code, Device, LaneMask};
use crate::program::{Declared, Op, Pc, Provenance, Space, plain_name};

/// A CUDA line where there is one, so that an unrolled loop has one hazard.
type Line = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// The lines are in order, so that it does not matter which ran first.
    Race(Space, [Line; 2], Option<usize>),
    Unwritten(Space, Line, Option<usize>),
    Overrun(Line, usize),
    Mask(Line),
    Outsider(Line),
}

struct Finding {
    hazard: Hazard,
    /// The last instruction that added to it, and the lanes that have been counted.
    counted: (Time, LaneMask),
    /// Such an example gives way to one between warps, which a warp barrier would not mend.
    is_within_warp: bool,
    is_confirmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FindingId(usize);

/// An instruction, and some of its lanes.
#[derive(Clone, Copy, Debug)]
pub struct Culprit {
    pub time: Time,
    pub pc: Pc,
    /// Its number in the launch, cluster by cluster.
    pub warp: u32,
    pub lanes: LaneMask,
}

/// A byte of shared or global memory, or of a function's frame.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    Shared(u64),
    Global(u64),
    Local { function: usize, offset: i64 },
}

/// How the mask of a warp-wide instruction fails to match its lanes.
#[derive(Clone, Copy, Debug)]
pub enum Mismatch {
    LeavesItselfOut,
    NamesAbsent(LaneMask),
    ReadsOutsider(usize),
}

pub struct Findings<'a> {
    code: &'a Code,
    provenance: &'a Provenance,
    found: IndexMap<Key, Finding, FixedState>,
}

impl Spot {
    fn space(self) -> Space {
        match self {
            Self::Shared(_) => Space::Shared,
            Self::Global(_) => Space::Global,
            Self::Local { .. } => Space::Local,
        }
    }
}

impl<'a> Findings<'a> {
    pub fn new(code: &'a Code, provenance: &'a Provenance) -> Self {
        Self { code, provenance, found: IndexMap::default() }
    }

    pub fn race(&mut self, new: &Record, old: &Record, race: Unordered, at: Spot, device: &Device) {
        let mut lines = [new.pc, old.pc].map(|pc| self.line(pc));
        lines.sort_unstable();
        let culprit = Culprit { time: new.time, pc: new.pc, warp: new.warp, lanes: race.lanes };
        self.count(Key::Race(at.space(), lines, self.variable_at(at)), culprit, new.warp == old.warp, |names| {
            let other = names.thread(old.warp, race.other_lane, Some(new.warp));
            let (place, other_place) = (names.spot(at, device), names.code.kernel.place(old.pc));
            let (verb, other_verb) = (names.verb(new), names.verb(old));
            let pending = |what: &str, remedy: &str| {
                let doing = if old.kind.writes() { "writing" } else { "reading" };
                format!(
                    "{verb} {place}, which the {what} of {other} at {other_place} may still be \
                     {doing}; {remedy}"
                )
            };
            match old.agent {
                Agent::Thread => format!(
                    "{verb} {place}, which {other} {other_verb} at {other_place}: a race in {} \
                     memory; {}",
                    space_name(at.space()),
                    names.remedy(new, old)
                ),
                Agent::Copy | Agent::BulkStore => pending(
                    "asynchronous copy",
                    "wait for the copy first, and after the wait pass a barrier if it is another thread's",
                ),
                Agent::CountedBy(_) => pending("asynchronous copy", "wait at its mbarrier first"),
                Agent::Product => pending("`wgmma`", "pass its `wgmma.wait_group` first"),
            }
        });
    }

    /// It is reported only if it is [confirmed](Self::confirm).
    pub fn unwritten(&mut self, culprit: Culprit, at: Spot, device: &Device) -> FindingId {
        let key = Key::Unwritten(at.space(), self.line(culprit.pc), self.variable_at(at));
        self.count(key, culprit, false, |names| {
            let (place, space) = (names.spot(at, device), space_name(at.space()));
            format!(
                "reads {place}, which nothing has written; {space} memory starts with any value"
            )
        })
    }

    /// Its undefined value is used.
    pub fn confirm(&mut self, FindingId(index): FindingId) {
        self.found[index].is_confirmed = true;
    }

    pub fn is_confirmed(&self, FindingId(index): FindingId) -> bool {
        self.found[index].is_confirmed
    }

    /// An access through a pointer to `variable` lands `at` a place outside it.
    pub fn overrun(&mut self, culprit: Culprit, variable: usize, at: Spot, device: &Device) {
        self.count(Key::Overrun(self.line(culprit.pc), variable), culprit, false, |names| {
            let own = &names.provenance.variables[variable];
            let offset = match at {
                Spot::Shared(offset) | Spot::Global(offset) => offset as i64,
                Spot::Local { offset, .. } => offset,
            };
            let verb = match names.code.kernel.program.insts[culprit.pc as usize].op {
                Op::Load(_) => "reads",
                _ => "accesses",
            };
            let bytes = own.bytes.end.min(names.end_of(own.space)) - own.bytes.start;
            format!(
                "{verb} offset {} of {}, which has {bytes} bytes: out of bounds, at {}",
                offset - i64::from(own.bytes.start),
                name(own),
                names.spot(at, device)
            )
        });
    }

    /// One that reads an outsider is reported only if it is [confirmed](Self::confirm).
    pub fn mask(&mut self, culprit: Culprit, mask: u32, mismatch: Mismatch) -> FindingId {
        let key = match mismatch {
            Mismatch::ReadsOutsider(_) => Key::Outsider(self.line(culprit.pc)),
            _ => Key::Mask(self.line(culprit.pc)),
        };
        self.count(key, culprit, false, |_| {
            let what = match mismatch {
                Mismatch::LeavesItselfOut => "which leaves its own lane out".into(),
                Mismatch::NamesAbsent(lanes) => {
                    format!("but {} of its warp never take part", name_lanes(lanes))
                }
                Mismatch::ReadsOutsider(lane) => {
                    format!("and reads lane {lane}, which takes no part")
                }
            };
            format!(
                "gives a warp-wide instruction the mask {mask:#010x}, {what}; the result is \
                 undefined, so name just the lanes that run it, and read only those"
            )
        })
    }

    /// `describe` gives what follows the name of the culprit's first thread.
    fn count(
        &mut self,
        key: Key,
        culprit: Culprit,
        is_within_warp: bool,
        describe: impl FnOnce(&Self) -> String,
    ) -> FindingId {
        let Culprit { time, pc, warp, lanes } = culprit;
        let entry = self.found.entry(key);
        let index = entry.index();
        let finding = entry.or_insert_with(|| Finding {
            hazard: Hazard {
                message: String::new(),
                count: 0,
                is_warning: matches!(key, Key::Race(Space::Global, ..)),
            },
            counted: (time, 0),
            is_within_warp,
            is_confirmed: !matches!(key, Key::Unwritten(..) | Key::Outsider(_)),
        });
        let before = if finding.counted.0 == time { finding.counted.1 } else { 0 };
        finding.hazard.count += u64::from((lanes & !before).count_ones());
        finding.counted = (time, before | lanes);
        if finding.hazard.message.is_empty() || finding.is_within_warp && !is_within_warp {
            finding.is_within_warp = is_within_warp;
            let thread = self.thread(warp, lanes.trailing_zeros() as usize, None);
            let message = format!("{}: {thread} {}", self.code.kernel.place(pc), describe(self));
            self.found[index].hazard.message = message;
        }
        FindingId(index)
    }

    pub fn finish(self) -> Hazards {
        let has_other_cause = |key: &Key| {
            if let &Key::Outsider(line) = key {
                return self.found.contains_key(&Key::Mask(line));
            }
            // A read that races with the first write finds nothing written only in some orders.
            let &Key::Unwritten(Space::Shared, line, variable) = key else { return false };
            self.found.keys().any(|other| {
                matches!(other, Key::Race(Space::Shared, lines, of) if lines.contains(&line) && *of == variable)
            })
        };
        let mut hazards = Hazards::default();
        for (key, finding) in
            self.found.iter().filter(|(key, own)| own.is_confirmed && !has_other_cause(key))
        {
            hazards.add(format!("{} {key:?}", self.code.kernel.entry.name), finding.hazard.clone());
        }
        hazards
    }

    fn line(&self, pc: Pc) -> Line {
        let origin = self.code.kernel.program.insts[pc as usize].origin;
        origin.source.filter(|&(_, line)| line != 0).unwrap_or((u32::MAX, origin.ptx_line))
    }

    fn variable_at(&self, at: Spot) -> Option<usize> {
        let (space, function, offset) = match at {
            Spot::Shared(offset) => (Space::Shared, 0, offset as u32),
            Spot::Local { function, offset } => (Space::Local, function, offset.try_into().ok()?),
            Spot::Global(_) => return None,
        };
        self.provenance.variable_at(space, function, offset)
    }

    /// Where a variable of no stated size ends.
    fn end_of(&self, space: Space) -> u32 {
        if space == Space::Shared { self.code.shared_bytes } else { u32::MAX }
    }

    fn spot(&self, at: Spot, device: &Device) -> String {
        let offset = match at {
            Spot::Global(address) => return device.name_place(address),
            Spot::Shared(offset) => offset as i64,
            Spot::Local { offset, .. } => offset,
        };
        match self.variable_at(at).map(|variable| &self.provenance.variables[variable]) {
            Some(own) => format!("offset {} of {}", offset - i64::from(own.bytes.start), name(own)),
            None if offset < 0 => "a local variable of a calling function".into(),
            None => format!("offset {offset} of {} memory", space_name(at.space())),
        }
    }

    fn block_of(&self, warp: u32) -> u64 {
        let block = warp / self.code.warps_per_block();
        let size = self.code.geometry.blocks_per_cluster();
        self.code.geometry.block_of((block / size).into(), block % size)
    }

    /// Its block is left out if it is that of the warp `beside`.
    fn thread(&self, warp: u32, lane: usize, beside: Option<u32>) -> String {
        let Code { geometry, config, .. } = self.code;
        let number = warp % self.code.warps_per_block() * config.warp_size + lane as u32;
        let [i, j, k] = coordinates(number.into(), geometry.block);
        let [x, y, z] = coordinates(self.block_of(warp), geometry.grid);
        match beside.is_some_and(|other| self.block_of(other) == self.block_of(warp)) {
            true => format!("thread ({i},{j},{k})"),
            false => format!("block ({x},{y},{z}) thread ({i},{j},{k})"),
        }
    }

    fn verb(&self, record: &Record) -> &'static str {
        match (&self.code.kernel.program.insts[record.pc as usize].op, record.kind) {
            (Op::Atomic(..), _) => "atomically updates",
            (Op::Mbarrier(..), Kind::Write) => "sets up the mbarrier at",
            (Op::Mbarrier(..), _) => "uses the mbarrier at",
            (Op::CopyAsync { .. } | Op::Bulk(_), kind) if kind.writes() => "copies to",
            (Op::CopyAsync { .. } | Op::Bulk(_), _) => "copies from",
            (_, kind) if kind.writes() => "writes",
            _ => "reads",
        }
    }

    fn remedy(&self, new: &Record, old: &Record) -> &'static str {
        match () {
            () if self.block_of(new.warp) != self.block_of(old.warp) => {
                "use atomics, or order the blocks with a fence and a flag, a barrier or two launches"
            }
            () if new.pc == old.pc => "let one thread write it, or use an atomic",
            () if new.warp == old.warp => {
                "put a `__syncwarp()` between them, as the lanes of a warp need not run in step"
            }
            () => "put a barrier between them",
        }
    }
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::Shared => "shared",
        Space::Global => "global",
        _ => "local",
    }
}

fn name(variable: &Declared) -> String {
    match &variable.name {
        Some(name) => format!("`{}`", plain_name(name).rsplit("::").next().unwrap_or(name)),
        None => format!("the local variable at byte {} of its frame", variable.bytes.start),
    }
}
