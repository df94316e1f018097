//! One SM's components, borrowed for a window, in the groups that the steps of its loop need.

use crate::engine::{Cycle, SmState};
use crate::exec::{DeviceView, Touched, WarpState};
use crate::memory::{L1, Mshrs, Port};
use crate::sm::coalesce::Coalescer;
use crate::sm::warp::WarpSlots;
use crate::sm::{
    Block, BlockLimit, Envelope, FinishedBlock, LoadStoreUnit, Pipe, Scheduler, Scoreboard, Sm,
    Stalls, WarpEvent,
};
use crate::stats::{Counters, IssueLog};

/// The blocks and warps on the SM, and who chooses among them.
pub struct Residents<'a> {
    pub sm: &'a mut Sm,
    pub blocks: &'a mut [Block],
    pub slots: WarpSlots<'a>,
    pub schedulers: &'a mut [Scheduler],
    pub state: SmState<'a>,
    /// Whether other SMs have pushed it out of the host's cache since it last ran.
    pub is_cold: bool,
    /// If so, a bit for each slot that has been woken for an access whose data have not been asked for.
    pub cold_accesses: u64,
}

impl Residents<'_> {
    #[inline(always)]
    pub fn warp(&mut self, slot: usize) -> WarpInSeat<'_> {
        let warp = &self.slots.warps[slot];
        self.warp_in_seat(slot, warp.scheduler(), warp.seat())
    }

    /// The same, where its scheduler and seat are known.
    #[inline(always)]
    pub fn warp_in_seat(&mut self, slot: usize, scheduler: usize, seat: usize) -> WarpInSeat<'_> {
        let WarpSlots { registers, divergence, scoreboards, stalls, .. } = &mut self.slots;
        WarpInSeat {
            slot,
            seat,
            scheduler: &mut self.schedulers[scheduler],
            values: WarpState {
                control: &mut divergence[slot].0,
                registers: &mut registers[slot].0,
            },
            scoreboard: &mut scoreboards[slot],
            stalls: &mut stalls[slot],
            cold_accesses: self.is_cold.then_some(&mut self.cold_accesses),
        }
    }

    /// The scheduler of the warp in `slot`, and what to tell it of an arrival or an exit.
    pub fn event_of(&mut self, slot: usize, now: Cycle) -> (&mut Scheduler, WarpEvent<'_>) {
        let warp = &self.slots.warps[slot];
        let event = WarpEvent {
            cycle: now,
            sm: warp.sm(),
            seat: warp.seat(),
            slot: warp.slot(),
            block: warp.block,
            number: warp.number.into(),
            state: self.state.reborrow(),
        };
        (&mut self.schedulers[warp.scheduler()], event)
    }
}

/// One warp's components, and its scheduler.
pub struct WarpInSeat<'a> {
    pub slot: usize,
    pub seat: usize,
    pub scheduler: &'a mut Scheduler,
    pub values: WarpState<'a>,
    pub scoreboard: &'a mut Scoreboard,
    pub stalls: &'a mut Stalls,
    pub cold_accesses: Option<&'a mut u64>,
}

/// What instructions go through.
pub struct Datapath<'a> {
    /// By `PipeKind`.
    pub pipes: &'a mut [Pipe],
    pub lsu: &'a mut LoadStoreUnit,
    pub l1: &'a mut L1,
    pub mshrs: &'a mut Mshrs,
    pub port: &'a mut Port,
    pub device: DeviceView<'a>,
    pub scratch: &'a mut Scratch,
}

/// The access that is being issued.
#[derive(Default)]
pub struct Scratch {
    pub touched: Touched,
    pub coalescer: Coalescer,
}

/// Where the SM reports what it has done.
pub struct Ledger<'a> {
    pub counters: &'a mut Counters,
    pub log: &'a mut IssueLog,
    pub finished: &'a mut Vec<FinishedBlock>,
    pub limits: &'a mut Vec<BlockLimit>,
    pub envelopes: &'a mut Vec<Envelope>,
    /// By `Pc`, the active lanes of its issues, summed.
    pub lanes_at: &'a mut [u64],
    /// When the kernel was launched.
    pub launched: Cycle,
}
