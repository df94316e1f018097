//! A launch in detail: figures for each instruction, and a bounded timeline of one SM.

use std::ops::Range;

use bevy_ecs::prelude::*;

use super::{History, IssueLog, Stall};
use crate::engine::Cycle;

/// Which part of a launch goes into the timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub sm: u32,
    /// Counted from the start of the kernel.
    pub cycles: Range<Cycle>,
    pub max_events: usize,
}

/// The totals of one instruction of the lowered program, over the whole GPU.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstructionFigures {
    pub issues: u64,
    pub active_lanes: u64,
    /// Lanes whose guard held too.
    pub executed_lanes: u64,
    pub divergences: u64,
    /// Warp-cycles by [`Stall`]: issuing it, waiting to, and held up by it if it is a barrier, a
    /// branch or the like.
    pub stalls: [u64; Stall::COUNT],
    pub global_requests: u64,
    pub global_sectors: u64,
    /// Those of scattered requests, beyond what their bytes would fill.
    pub excess_sectors: u64,
    /// The global sectors of what is no request: atomics, prefetches and texture fetches.
    pub other_sectors: u64,
    pub bank_conflicts: u64,
    /// The addresses of constant loads, beyond the first of each.
    pub constant_replays: u64,
}

impl InstructionFigures {
    pub fn scale(&mut self, factor: f64) {
        let counts = [
            &mut self.issues,
            &mut self.active_lanes,
            &mut self.executed_lanes,
            &mut self.divergences,
            &mut self.global_requests,
            &mut self.global_sectors,
            &mut self.excess_sectors,
            &mut self.other_sectors,
            &mut self.bank_conflicts,
            &mut self.constant_replays,
        ];
        for count in counts.into_iter().chain(&mut self.stalls) {
            *count = (*count as f64 * factor).round() as u64;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.issues += other.issues;
        self.active_lanes += other.active_lanes;
        self.executed_lanes += other.executed_lanes;
        self.divergences += other.divergences;
        self.stalls.iter_mut().zip(other.stalls).for_each(|(sum, more)| *sum += more);
        self.global_requests += other.global_requests;
        self.global_sectors += other.global_sectors;
        self.excess_sectors += other.excess_sectors;
        self.other_sectors += other.other_sectors;
        self.bank_conflicts += other.bank_conflicts;
        self.constant_replays += other.constant_replays;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// By index in the lowered program.
    pub instructions: Vec<InstructionFigures>,
    /// Of the chosen SM in the chosen span.
    pub history: History,
    /// By SM and slot, the instruction that the warp there issued last.
    pub last_issued: Vec<Vec<u32>>,
}

/// The recording of the running launch, if one was asked for.
#[derive(Resource, Debug, Default)]
pub struct Recorder(pub Option<(Record, Recording)>);

pub(super) fn grown<T: Default>(items: &mut Vec<T>, index: u32) -> &mut T {
    items.resize_with(items.len().max(index as usize + 1), T::default);
    &mut items[index as usize]
}

pub fn record_issues(log: Res<IssueLog>, mut recorder: ResMut<Recorder>) {
    let Some((record, recording)) = &mut recorder.0 else { return };
    for event in &log.issued {
        let figures = &mut recording.instructions[event.pc as usize];
        figures.issues += 1;
        figures.active_lanes += u64::from(event.lanes.count_ones());
        figures.executed_lanes += u64::from(event.executed.count_ones());
        figures.divergences += u64::from(event.diverged);
        figures.bank_conflicts += u64::from(event.bank_conflicts);
        figures.constant_replays += u64::from(event.constant_replays);
        if event.global_request {
            figures.global_requests += 1;
            figures.global_sectors += u64::from(event.sectors);
            figures.excess_sectors += u64::from(event.excess_sectors);
        } else {
            figures.other_sectors += u64::from(event.sectors);
        }
        figures.stalls[Stall::Selected as usize] += 1;
        let last_issued = grown(grown(&mut recording.last_issued, event.sm), event.slot);
        let previous = std::mem::replace(last_issued, event.pc);
        for (stall, cycles) in event.waits() {
            use Stall::{
                Barrier, BranchResolving, Gmma, Mbarrier, Membar, Misc, Sleeping, TmaThrottle,
            };
            let held = matches!(
                stall,
                Barrier
                    | BranchResolving
                    | Membar
                    | Misc
                    | Sleeping
                    | Gmma
                    | Mbarrier
                    | TmaThrottle
            );
            let cause = if held { previous } else { event.pc };
            recording.instructions[cause as usize].stalls[stall as usize] += cycles;
        }
        if event.sm == record.sm {
            recording.history.add_issue(event, record);
        }
    }
    for event in &log.retired {
        recording.instructions[event.pc as usize].stalls[Stall::Drain as usize] +=
            event.drain.end - event.drain.start;
        if event.sm == record.sm {
            recording.history.add_retirement(event, record);
        }
    }
}
