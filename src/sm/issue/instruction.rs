//! The issue of one instruction: charge the wait, execute under the mask, set the next wake time.

use super::Core;
use crate::engine::Cycle;
use crate::exec::{Context, Effect, Failure, LaneMask, Pause, Status};
use crate::sm::cost::{Cost, Role};
use crate::sm::pipe::PipeKind;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::{IssueEvent, Stall};

impl Core<'_, '_> {
    #[inline]
    pub(super) fn issue(
        &mut self,
        scheduler: usize,
        seat: usize,
        now: Cycle,
    ) -> Result<(), Box<Failure>> {
        let (place, kernel) = (seat * self.stride + scheduler, self.kernel);
        let (code, pc) = (&kernel.code, self.warps[place].state.pc());
        let cost = &kernel.costs[pc as usize];
        let waits = self.charge_wait(place, cost, now);

        let warp = &mut *self.warps[place];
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
        self.counters.warp_instructions += 1;
        self.counters.thread_instructions += u64::from(lanes.count_ones());
        warp.held = Ready::new(now + cost.hold.1, cost.hold.0);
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

        if cost.pipe != PipeKind::LoadStore {
            self.pipes[cost.pipe as usize].occupy(scheduler, now, cost.duration);
            warp.produce(cost, cost.latency.later_by(now));
        }
        if effect != Effect::Plain || cost.role != Role::Plain || cost.pipe == PipeKind::LoadStore {
            self.apply(effect, place, pc, executed, now);
        }

        let warp = &mut *self.warps[place];
        if warp.state.pc() != pc + 1 {
            let redirected = warp.held.cycle() + Cycle::from(code.config.branch_taken_latency);
            warp.held = Ready::new(redirected, Stall::BranchResolving);
        }
        let block = warp.block as usize;
        match warp.state.status() {
            Status::Running => self.schedule(place, Ready::default()),
            Status::AtBarrier => self.schedulers[scheduler].set_at_barrier(seat, true),
            Status::Exited => self.exit(place, now),
        }
        if !self.blocks[block].state.released.is_empty() {
            self.release_barrier(block, now);
        }
        Ok(())
    }

    /// Charges the cycles since the warp last issued, and this one, each to one stall.
    #[inline]
    fn charge_wait(&mut self, place: usize, cost: &Cost, now: Cycle) -> [(Stall, Cycle); 4] {
        let (scheduler, seat) =
            (usize::from(self.warps[place].scheduler), usize::from(self.warps[place].seat));
        let closed = self.closed_before(scheduler, cost.pipe, cost.leaves_sm, now);
        let closed = closed.wrapping_sub(self.schedulers[scheduler].seats[seat].closed_at_wake);
        let warp = &mut *self.warps[place];
        let (held, woke) = (warp.held.cycle(), warp.operands.cycle());
        let throttled = closed.min(now - woke);
        let waits = [
            (warp.held.stall(), held - warp.charged_until),
            (warp.operands.stall(), woke - held),
            (cost.throttle, throttled),
            (Stall::NotSelected, now - woke - throttled),
        ];
        for (stall, cycles) in waits {
            self.counters.stalls[stall as usize] += cycles;
        }
        self.counters.stalls[Stall::Selected as usize] += 1;
        warp.charged_until = now + 1;
        waits
    }

    /// The costs of anything but arithmetic.
    fn apply(&mut self, effect: Effect, place: usize, pc: u32, executed: LaneMask, now: Cycle) {
        let (config, cost) = (&self.kernel.code.config, &self.kernel.costs[pc as usize]);
        let warp = &mut *self.warps[place];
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
    #[inline]
    pub(super) fn schedule(&mut self, place: usize, floor: Ready) {
        let (warp, config) = (&mut *self.warps[place], &self.kernel.code.config);
        let first_path = warp.state.lanes();
        // A warp has one scoreboard, unless its paths are to overlap their loads.
        let switches = config.independent_switch_on_stall;
        loop {
            let cost = &self.kernel.costs[warp.state.pc() as usize];
            let lanes = if switches { warp.state.lanes() } else { LaneMask::MAX };
            if let Some(ready) = warp.operands_ready(cost, config.alu_guard_latency.into(), lanes) {
                (warp.operands, warp.awaiting) =
                    (ready.max(floor).max(warp.held), Awaiting::Nothing);
                let scheduler = &mut self.schedulers[usize::from(warp.scheduler)];
                return scheduler.wake_at(warp.seat.into(), warp.operands.cycle(), cost);
            }
            warp.awaiting = Awaiting::Reply;
            if switches {
                warp.state.give_way(Pause::Stalled);
            }
            if warp.state.lanes() & first_path != 0 || !switches || first_path == 0 {
                return;
            }
        }
    }
}
