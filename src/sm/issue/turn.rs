//! One SM's turn in a window. It begins beside the others' and, if it pauses, ends alone.

use std::ops::Range;

use super::borrows::{Datapath, Ledger, Residents};
use super::desk::Desk;
use super::{Issued, Stop, host_cache, run_until};
use crate::engine::Cycle;
use crate::exec::{Device, DeviceView, Outcome};
use crate::memory::{L1, Mshrs, Port};
use crate::sm::{KernelLaunch, LoadStoreUnit, Pipe};
use crate::stats::{Counters, IssueEvent};

#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub end: Cycle,
    pub launched: Cycle,
    pub launch: &'a KernelLaunch,
}

/// Where an SM's pending stores are.
#[derive(Default)]
pub struct Sealed {
    pub desk: usize,
    pub patches: Range<usize>,
}

pub struct Turn<'a> {
    pub residents: Residents<'a>,
    pub pipes: &'a mut [Pipe],
    pub lsu: &'a mut LoadStoreUnit,
    pub l1: &'a mut L1,
    pub mshrs: &'a mut Mshrs,
    pub port: &'a mut Port,
    pub counters: &'a mut Counters,
    /// `None` until it has begun.
    pub ending: Option<Outcome<Stop>>,
    pub stores: Sealed,
    /// That of the instruction at which it paused, which has more to add to it.
    pub event: Option<Box<IssueEvent>>,
}

impl Turn<'_> {
    pub fn begin(&mut self, window: Window<'_>, desk: &mut Desk, device: &Device) {
        self.ending = Some(self.run(None, window, desk, Grant::Shared(device)));
        self.stores = Sealed { desk: desk.number, patches: desk.stores.seal() };
        if let Some(Ok(Stop::Paused(_))) = self.ending {
            self.event = desk.log.issued.pop().map(Box::new);
        }
    }

    /// Does whatever is left, and says when the SM next has something to do.
    #[inline]
    pub fn finish(
        &mut self,
        window: Window<'_>,
        desk: &mut Desk,
        device: &mut Device,
    ) -> Outcome<Cycle> {
        loop {
            let paused = match self.ending.take().transpose()? {
                Some(Stop::Until(next)) => return Ok(next),
                Some(Stop::Paused(issued)) => Some(issued),
                None => None,
            };
            desk.log.issued.extend(self.event.take().map(|event| *event));
            self.ending = Some(self.run(paused, window, desk, Grant::Whole(device)));
        }
    }

    fn run(
        &mut self,
        paused: Option<Issued>,
        Window { end, launched, launch }: Window<'_>,
        Desk { scratch, stores, log, progress, lanes_at, .. }: &mut Desk,
        grant: Grant<'_>,
    ) -> Outcome<Stop> {
        let Self { residents, pipes, lsu, l1, mshrs, port, counters, .. } = self;
        let device = match grant {
            Grant::Whole(device) => DeviceView::Whole(device),
            Grant::Shared(device) => DeviceView::Shared(device, stores),
        };
        let datapath = &mut Datapath { pipes, lsu, l1, mshrs, port, device, scratch };
        let ledger = &mut Ledger {
            counters,
            log,
            finished: &mut progress.finished,
            limits: &mut progress.limits,
            envelopes: &mut progress.envelopes,
            lanes_at,
            launched,
        };
        if residents.is_cold {
            host_cache::warm_components(residents, datapath, ledger);
        }
        datapath.port.open_window(end);
        if residents.is_cold {
            host_cache::warm_window(end, launch, residents, datapath);
        }
        let issued_before = ledger.counters.warp_instructions;
        let stop = run_until(end, paused, launch, residents, datapath, ledger);
        progress.instructions += ledger.counters.warp_instructions - issued_before;
        stop
    }
}

/// How much of the device an SM is given.
enum Grant<'a> {
    Whole(&'a mut Device),
    Shared(&'a Device),
}
