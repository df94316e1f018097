//! The owner of the L2 slices and DRAM channels: which of them a line belongs to, and the link
//! between the halves of L2.

use bevy_ecs::prelude::*;

use super::line::{count_sectors, sector_time, whole_sectors};
use super::spread::spread;
use super::{Request, RequestKind, Updates};
use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks};

/// A row of one of a channel's banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowAddress {
    pub bank: u32,
    pub row: u32,
}

/// Everything beyond the interconnect. The L2 slices and DRAM channels are parts of its entity.
#[derive(Component)]
pub struct MemorySystem {
    interleave: u32,
    channels: u32,
    row_lines: u32,
    banks: u32,
    /// 1 if L2 is split, else 0.
    pub(super) half_mask: u32,
    /// On a share of a card with an odd number of SMs, the last. It stands for half an SM on each side.
    straddling_sm: Option<u16>,
    pub(super) slices_per_half: u32,
    slice_interleave: u32,
    /// Into each half.
    pub(super) links: [Server; 2],
    pub(super) round_trip: Cycle,
    pub(super) far_latency: Ticks,
    slice_sector: Ticks,
    pub(super) link_sector: Ticks,
    partial_sector: Ticks,
    atomic_interval: Ticks,
    float_atomic_interval: Ticks,
}

impl MemorySystem {
    pub(super) fn new(config: &GpuConfig) -> Self {
        Self {
            interleave: config.dram_interleave_lines,
            channels: config.dram_channels,
            row_lines: config.dram_row_lines,
            banks: config.dram_banks,
            half_mask: config.l2_halves - 1,
            straddling_sm: (config.scale < 1.0 && config.sms % 2 == 1)
                .then(|| config.sms as u16 - 1),
            slices_per_half: config.l2_slices / config.l2_halves,
            slice_interleave: config.l2_interleave_lines,
            links: Default::default(),
            round_trip: config.l2_round_trip().into(),
            far_latency: Ticks::at(config.l2_far_latency.into()),
            slice_sector: sector_time(config.l2_slice_bytes),
            link_sector: sector_time(config.l2_link_bytes),
            partial_sector: Ticks::in_cycles(config.l2_partial_write_interval)
                .max(sector_time(config.l2_slice_bytes)),
            atomic_interval: Ticks::in_cycles(config.l2_atomic_interval),
            float_atomic_interval: Ticks::in_cycles(
                config.l2_atomic_interval * config.l2_float_atomic_factor,
            ),
        }
    }

    /// A line's slice within either half, and its number among the lines of that slice.
    #[inline]
    pub(super) fn slice_of(&self, line: u32) -> (u32, u32) {
        // Hashed one run further on than channels are, or a home would have only every other slice.
        let bins = self.slices_per_half;
        let (slice, run) = spread(line / self.slice_interleave + bins, bins);
        (slice, (run - 1) * self.slice_interleave + line % self.slice_interleave)
    }

    /// How long a slice takes over `sectors` of a request.
    #[inline]
    pub(super) fn slice_time(&self, request: &Request, sectors: u8) -> Ticks {
        match request.kind {
            RequestKind::Read => self.slice_sector * count_sectors(sectors),
            RequestKind::Write => {
                let whole = whole_sectors(request.whole_words);
                self.slice_sector * count_sectors(whole)
                    + self.partial_sector * count_sectors(sectors & !whole)
            }
            RequestKind::Atomic => {
                let Updates { rounds, is_float, .. } = request.updates;
                let round =
                    if is_float { self.float_atomic_interval } else { self.atomic_interval };
                round * rounds.into() + self.atomic_interval * request.atomic_payload()
            }
        }
    }

    /// The half of L2 through which a request comes.
    #[inline]
    pub(super) fn half_near(&self, request: &Request) -> u32 {
        let side = if self.straddling_sm == Some(request.sm) { request.line } else { request.sm() };
        side & self.half_mask
    }

    /// The half of L2 that is next to a line's channel.
    #[inline]
    pub(super) fn home_of(&self, line: u32) -> u32 {
        if self.half_mask == 0 { 0 } else { spread(line / self.interleave, self.channels).0 & 1 }
    }

    /// A line's channel, and its row there.
    #[inline]
    pub(super) fn locate(&self, line: u32) -> (usize, RowAddress) {
        let (channel, chunk) = spread(line / self.interleave, self.channels);
        let line_in_channel = chunk * self.interleave + line % self.interleave;
        let (bank, row) = spread(line_in_channel / self.row_lines, self.banks);
        (channel as usize, RowAddress { bank, row })
    }
}
