//! What each of the host's threads keeps to itself while it runs SMs.

use bevy_ecs::resource::Resource;

use super::borrows::Scratch;
use crate::exec::PendingStores;
use crate::sm::{KernelLaunch, Progress};
use crate::stats::IssueLog;

/// Its alignment keeps two threads from writing to one line of the host's cache.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Desk {
    pub number: usize,
    pub scratch: Scratch,
    pub stores: PendingStores,
    pub log: IssueLog,
    /// In this step.
    pub progress: Progress,
    /// By `Pc`, the active lanes of its issues in this launch, summed.
    pub lanes_at: Vec<u64>,
}

#[derive(Resource, Default)]
pub struct Desks(pub(super) Vec<Desk>);

impl Desks {
    pub fn start_launch(&mut self) {
        self.0.clear();
    }

    /// By `Pc`, the active lanes of its issues in this launch, summed.
    pub fn lanes_at(&self) -> Vec<u64> {
        let pcs = 0..self.0.first().map_or(0, |desk| desk.lanes_at.len());
        pcs.map(|pc| self.0.iter().map(|desk| desk.lanes_at[pc]).sum()).collect()
    }

    pub(super) fn open_window(
        &mut self,
        threads: usize,
        launch: &KernelLaunch,
        log: &mut IssueLog,
    ) {
        log.issued.clear();
        log.retired.clear();
        for number in self.0.len()..threads {
            // The spare room keeps the next thread's counts off its last line of the host's cache.
            let spare = align_of::<Desk>() / size_of::<u64>();
            let mut lanes_at = Vec::with_capacity(launch.costs.len() + spare);
            lanes_at.resize(launch.costs.len(), 0);
            self.0.push(Desk { number, lanes_at, ..Desk::default() });
        }
        self.0.iter_mut().for_each(|desk| desk.log.enabled = log.enabled);
    }

    /// Whoever takes the finished blocks, the limits and the envelopes puts them in order.
    pub(super) fn hand_in(&mut self, log: &mut IssueLog, progress: &mut Progress) {
        for desk in &mut self.0 {
            desk.stores.clear();
            log.issued.append(&mut desk.log.issued);
            log.retired.append(&mut desk.log.retired);
            progress.finished.append(&mut desk.progress.finished);
            progress.limits.append(&mut desk.progress.limits);
            progress.envelopes.append(&mut desk.progress.envelopes);
        }
    }

    pub(super) fn close_window(&mut self, log: &mut IssueLog, progress: &mut Progress) {
        log.issued.sort_by_key(|event| event.sm);
        let issued = self.0.iter_mut().map(|desk| std::mem::take(&mut desk.progress.instructions));
        progress.last_instructions = issued.sum();
        progress.instructions += progress.last_instructions;
    }
}
