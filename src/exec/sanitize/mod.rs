//! Looks for hazards in a launch that runs for its values. It sees each instruction just before that
//! runs. A race is two accesses that no synchronisation orders, so the order of the run does not matter.

mod accesses;
mod barriers;
mod copies;
mod fences;
mod findings;
mod fresh;
mod global;
mod hazard;
mod history;
mod idioms;
mod knowledge;
mod local;
mod masks;
mod mbarriers;
mod memory;
mod order;
mod quiet;
mod record;
mod runs;
mod shared;
mod sole_owners;
mod stacks;
mod taint;
mod taint_flow;

use std::collections::HashMap;

use foldhash::fast::FixedState;

use self::barriers::Barriers;
use self::copies::Groups;
use self::fences::Fences;
use self::findings::{Culprit, Findings};
use self::fresh::FreshBuffers;
use self::global::{GlobalShadow, MOST_WATCHED_BYTES};
pub use self::hazard::Hazards;
use self::knowledge::Time;
use self::masks::Appointments;
use self::mbarriers::Mbarriers;
use self::order::{Order, Party, Published};
use self::runs::Run;
use self::shared::SharedShadow;
use self::stacks::Stacks;
use self::taint::{Taint, Taints};
use super::code::Operation;
use super::lanes::LaneOp;
use super::{BlockState, Code, Context, Device, Effect, LaneMask, Outcome, WarpState};
use crate::program::{Aim, Declared, Op, Pc, Provenance, plain_name};

type Map<K, V> = HashMap<K, V, FixedState>;

/// What outlasts a launch.
#[derive(Default)]
pub struct Sanitizer {
    pub fresh: FreshBuffers,
    /// For the caller to take.
    pub hazards: Hazards,
}

/// The search of one launch.
pub struct Search<'a> {
    code: &'a Code,
    provenance: &'a Provenance,
    /// By instruction.
    aims: Vec<Option<Aim>>,
    synchronises: Vec<bool>,
    sanitizer: &'a mut Sanitizer,
    findings: Findings<'a>,
    now: Time,
    global: GlobalShadow,
    published: Published,
    /// Whether clusters have run side by side.
    pub has_overlap: bool,
    /// Whether a thread has just heard from another cluster. The others then get a turn to hear the
    /// same, or a later signal on that flag would order what follows too.
    pub has_heard: bool,
}

/// What is kept of a cluster while it runs.
pub struct ClusterShadow {
    order: Order,
    barriers: Barriers,
    mbarriers: Mbarriers,
    fences: Fences,
    groups: Groups,
    taints: Taints,
    /// By rank.
    shared: Vec<SharedShadow>,
    /// By warp.
    stacks: Vec<Stacks>,
    appointments: Vec<Appointments>,
    /// Of the last instruction, whose messages are about to be delivered.
    sender: Party,
}

/// The search, at one cluster.
pub struct Watch<'w, 'a> {
    pub search: &'w mut Search<'a>,
    pub cluster: &'w mut ClusterShadow,
}

/// An instruction that is about to run.
struct Step<'a> {
    by: Party,
    pc: Pc,
    operation: &'a Operation,
    warp: &'a WarpState<'a>,
    block: &'a BlockState,
    device: &'a Device,
}

impl<'a> Search<'a> {
    pub fn new(code: &'a Code, sanitizer: &'a mut Sanitizer) -> Self {
        let provenance = code.kernel.provenance();
        Self {
            code,
            provenance,
            aims: code.kernel.program.insts.iter().map(|inst| provenance.aim_of(inst)).collect(),
            synchronises: idioms::synchronising_accesses(&code.kernel.program),
            sanitizer,
            findings: Findings::new(code, provenance),
            now: 0,
            global: GlobalShadow::default(),
            published: Published::default(),
            has_overlap: false,
            has_heard: false,
        }
    }

    /// `spare` is that of a cluster that has ended, whose room is used again.
    pub fn start_cluster(&self, number: u64, spare: Option<ClusterShadow>) -> ClusterShadow {
        let code = self.code;
        let blocks = code.geometry.blocks_per_cluster() as usize;
        let warps = blocks * code.warps_per_block() as usize;
        let mut shared = spare.map(|spare| spare.shared).unwrap_or_default();
        shared.resize_with(blocks, SharedShadow::default);
        shared.iter_mut().for_each(|block| block.clear(blocks == 1));
        // The driver clears what it sets aside.
        for Declared { bytes, .. } in
            self.provenance.variables.iter().filter(|own| own.is_reserved())
        {
            for run in Run::of_range(bytes.start.into()..bytes.end.into(), 0) {
                shared.iter_mut().for_each(|block| _ = block.touch(run, true));
            }
        }
        let mut stacks = Stacks::default();
        stacks.enter(LaneMask::MAX, 0..0, self.provenance.locals_of(0));
        ClusterShadow {
            order: Order::new(code, number),
            barriers: Barriers::default(),
            mbarriers: Mbarriers::default(),
            fences: Fences::default(),
            groups: Groups::default(),
            taints: Taints::default(),
            shared,
            stacks: vec![stacks; warps],
            appointments: vec![Appointments::default(); warps],
            sender: Party { rank: 0, warp: 0, lanes: 0 },
        }
    }

    pub fn finish(self, device: &Device) {
        self.sanitizer.hazards.merge(self.findings.finish());
        let kernel = plain_name(&self.code.kernel.entry.name);
        for address in self.global.late_writes() {
            self.sanitizer.hazards.remark(format!(
                "`{kernel}` first writes {} after many reads of that buffer, of which only the first \
                 were checked against its writes; a smaller problem has them all checked",
                device.name_place(address)
            ));
        }
        if self.global.is_partial {
            self.sanitizer.hazards.remark(format!(
                "races were looked for only in the first {} GiB of global memory that `{kernel}` touched",
                MOST_WATCHED_BYTES >> 30
            ));
        }
    }
}

impl Watch<'_, '_> {
    /// Whether it must see a warp's arithmetic too.
    #[inline]
    pub fn follows(&self, warp: &WarpState<'_>, block: &BlockState) -> bool {
        let by = self.cluster.order.party(block.rank, warp.control.number, 0);
        self.cluster.taints.are_in_registers(by.warp)
    }

    /// Does what [`WarpState::step`] does.
    pub fn step(&mut self, warp: &mut WarpState<'_>, cx: &mut Context<'_>) -> Outcome<Effect> {
        let (code, pc) = (cx.code, warp.control.pc());
        let by =
            self.cluster.order.party(cx.block.rank, warp.control.number, warp.guarded_lanes(code));
        let Some(operation) = code.operation(pc).filter(|_| by.lanes != 0) else {
            self.follow_values(by, warp, None);
            return warp.step(cx);
        };
        LaneOp::execute_all(&operation.modifiers, warp.registers, &code.constants, by.lanes);
        self.cluster.sender = by;
        self.search.now += 1;
        let step = Step { by, pc, operation, warp, block: cx.block, device: &cx.device };
        self.before(&step);
        self.follow_values(by, warp, Some(&step));
        self.taint_shuffles(by);
        self.pass_taints(by, &operation.op, warp);
        let effect = warp.step(cx)?;
        self.grow_stacks(by, operation, warp);
        Ok(effect)
    }

    fn before(&mut self, step: &Step<'_>) {
        let (by, op) = (step.by, &step.operation.op);
        self.leave_cluster_barrier(by);
        let culprit = self.culprit(step, by.lanes);
        let appointments = &mut self.cluster.appointments[by.warp as usize];
        match op {
            Op::Collective(kind) => {
                let instruction = (*kind, step.operation);
                appointments.come(culprit, instruction, step.warp, &mut self.search.findings);
            }
            Op::Exit => appointments.exit(by.lanes, &mut self.search.findings),
            _ => appointments.pass(culprit, op, step.warp.control, &mut self.search.findings),
        }
        match op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                self.access(step, access)
            }
            Op::CopyAsync { .. } => self.copy_async(step),
            Op::Matrix(op) => self.use_tensor_core(step, op),
            Op::Mbarrier(op, at) => self.use_mbarrier(step, *op, *at),
            Op::Fence(scope) => self.fence(by, *scope),
            Op::AsyncCommit | Op::AsyncWait { .. } | Op::Bulk(_) => self.group_copies(by, op),
            Op::Collective(_) | Op::Barrier(_) | Op::Exit => self.arrive(step),
            _ => {}
        }
    }

    #[inline]
    fn taint_shuffles(&mut self, by: Party) {
        for (reader, origin) in self.cluster.appointments[by.warp as usize].undefined.drain(..) {
            let results = &self.search.code.kernel.program.insts[reader.pc as usize].results;
            if let Some(&reg) = results.first() {
                self.cluster.taints.add(by.warp, Taint::whole(reg, reader.lanes, origin));
            }
        }
    }

    fn culprit(&self, step: &Step<'_>, lanes: LaneMask) -> Culprit {
        let warp = self.cluster.order.first_warp.wrapping_add(step.by.warp);
        Culprit { time: self.search.now, pc: step.pc, warp, lanes }
    }
}
