//! The issue of one instruction: charge the wait, execute under the mask, set the next wake time.

use super::Core;
use crate::engine::{Cycle, prefetch};
use crate::exec::{Context, Effect, Failure, LaneMask, Status};
use crate::sm::cost::Role;
use crate::sm::pipe::PipeKind;
use crate::sm::scheduler::Pick;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::{IssueEvent, Stall};

impl Core<'_> {
    #[inline(always)]
    pub(super) fn issue(
        &mut self,
        scheduler: usize,
        pick: Pick,
        now: Cycle,
    ) -> Result<(), Box<Failure>> {
        let (place, kernel) = (pick.seat * self.stride + scheduler, self.kernel);
        let warp = &mut self.warps[place];
        let cost = &kernel.costs[warp.state.pc() as usize];
        let waits = warp.charge_wait(cost, pick.throttled, now);
        for (stall, cycles) in waits {
            self.counters.stalls[stall as usize] += cycles;
        }
        self.counters.stalls[Stall::Selected as usize] += 1;
        self.counters.warp_instructions += 1;
        self.counters.thread_instructions += u64::from(warp.state.lanes().count_ones());
        warp.held = cost.hold.later_by(now);
        if cost.pipe != PipeKind::LoadStore {
            let (start, opens) =
                self.pipes[cost.pipe as usize].occupy(scheduler, now, cost.duration);
            self.schedulers[scheduler].close(cost.pipe, now, opens);
            warp.produce(cost, cost.latency.later_by(start));
        }
        // Most instructions are arithmetic in the middle of a path, and need nothing more.
        if !self.log.enabled && warp.copies.is_none() && warp.state.step_arithmetic(&kernel.code) {
            self.schedule(place, Ready::default(), now);
            return Ok(());
        }
        self.execute(place, waits, now)
    }

    #[inline(never)]
    fn execute(
        &mut self,
        place: usize,
        waits: [(Stall, Cycle); 4],
        now: Cycle,
    ) -> Result<(), Box<Failure>> {
        let (code, pc) = (&self.kernel.code, self.warps[place].state.pc());
        let cost = &self.kernel.costs[pc as usize];
        let warp = &mut self.warps[place];
        let (lanes, executed) = (warp.state.lanes(), warp.state.guarded_lanes(code));
        let block = &mut self.blocks[warp.block as usize].state;
        let touched = &mut self.scratch.touched;
        let effect = warp.state.step(&mut Context {
            code,
            device: self.device,
            block,
            touched,
            cycle: now,
        })?;

        if self.log.enabled {
            self.log.issued.push(IssueEvent {
                cycle: now - self.launched,
                sm: self.sm.number,
                slot: place as u32,
                block: block.number,
                warp: warp.state.number(),
                pc,
                class: cost.class,
                lanes,
                executed,
                sectors: 0,
                bank_conflicts: 0,
                diverged: matches!(effect, Effect::Branch { diverged: true, .. }),
                waits,
                global_request: false,
            });
        }
        if let Some(copies) = &mut warp.copies {
            copies.awaited = None;
        }

        self.apply(effect, place, pc, executed, now);

        let warp = &mut self.warps[place];
        if warp.state.pc() != pc + 1 {
            let redirected = warp.held.cycle() + Cycle::from(code.config.branch_taken_latency);
            warp.held = Ready::new(redirected, Stall::BranchResolving);
        }
        if warp.state.lanes() & lanes == 0 && code.kernel.paths.pays_for_switches() {
            let switched = warp.held.cycle() + Cycle::from(code.config.branch_switch_latency);
            warp.held = Ready::new(switched, Stall::BranchResolving);
        }
        let block = warp.block as usize;
        match warp.state.status() {
            Status::Running => self.schedule(place, Ready::default(), now),
            Status::AtBarrier => {
                self.schedulers[usize::from(warp.scheduler)].set_at_barrier(warp.seat.into(), true)
            }
            Status::Exited => self.exit(place, now),
        }
        if !self.blocks[block].state.released.is_empty() {
            self.release_barrier(block, now);
        }
        Ok(())
    }

    /// The costs of anything but arithmetic.
    #[inline]
    fn apply(&mut self, effect: Effect, place: usize, pc: u32, executed: LaneMask, now: Cycle) {
        let (config, cost) = (&self.kernel.code.config, &self.kernel.costs[pc as usize]);
        let warp = &mut self.warps[place];
        let after = |nanoseconds, stall| {
            Ready::new(now + 1 + config.cycles_in(nanoseconds) as Cycle, stall)
        };
        match (effect, cost.role) {
            (Effect::Branch { conditional, diverged, spinning }, _) => {
                self.counters.branches += u64::from(conditional);
                self.counters.divergent_branches += u64::from(diverged);
                if spinning {
                    self.schedulers[usize::from(warp.scheduler)].spinning(warp.seat.into());
                }
            }
            (Effect::Sleep { nanoseconds }, _) => {
                warp.held = after(nanoseconds.into(), Stall::Sleeping)
            }
            (Effect::Printed, _) => warp.held = after(config.printf_latency_ns, Stall::Misc),
            (_, Role::Fence) if executed == 0 => warp.held = Ready::new(now + 1, Stall::Wait),
            (_, Role::Fence) => warp.held = warp.held.later_by(warp.drained.saturating_sub(now)),
            (_, Role::CommitCopies) => warp.copies.get_or_insert_default().commit(now),
            (_, Role::AwaitCopies { pending, commit }) => {
                let copies = warp.copies.get_or_insert_default();
                if commit {
                    copies.commit(now);
                }
                copies.awaited = Some(pending);
            }
            (Effect::Memory, role) if role != Role::Plain => self.access(place, pc, now),
            _ if cost.pipe == PipeKind::LoadStore && executed != 0 => {
                self.shuffle(place, cost, now)
            }
            _ => {}
        }
    }

    /// Works out when a warp can issue its next instruction, no earlier than `floor`.
    #[inline(always)]
    pub(super) fn schedule(&mut self, place: usize, floor: Ready, now: Cycle) {
        let (warp, config) = (&mut self.warps[place], &self.kernel.code.config);
        let mut floor = floor.max(warp.held);
        if warp.in_flight > 0 || warp.copies.is_some() {
            let Some(landed) =
                warp.find_answered_path(&self.kernel.costs, config.independent_switch_on_stall)
            else {
                return warp.awaiting = Awaiting::Reply;
            };
            floor = floor.max(landed);
        }
        let cost = &self.kernel.costs[warp.state.pc() as usize];
        warp.operands = warp.operands_ready(cost, config.alu_guard_latency.into()).max(floor);
        warp.awaiting = Awaiting::Nothing;
        if self.is_cold {
            warp.prefetch_operands(cost);
            if cost.leaves_sm
                && let Some((bytes, address)) =
                    warp.state.likely_span(&self.kernel.code, self.device)
            {
                prefetch(bytes);
                if matches!(cost.role, Role::Load(_)) {
                    self.l1.prefetch_sets(address..address + bytes.len() as u64);
                }
            }
        }
        self.schedulers[usize::from(warp.scheduler)].wake_at(
            warp.seat.into(),
            warp.operands.cycle(),
            cost,
            now,
        );
    }
}
