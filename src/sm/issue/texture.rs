//! The timing of a texture fetch: the texels of all its lanes are one access to L1.

use super::borrows::{Datapath, Ledger, Residents};
use super::l1_access::{Coalesced, time_lines};
use super::lsu_instruction::LsuInstruction;
use crate::engine::Cycle;
use crate::exec::Outcome;

pub fn time_texture(
    fetch: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let config = &fetch.launch.code.config;
    let footprint = &datapath.scratch.touched.footprint;
    let coalescer = &mut datapath.scratch.coalescer;
    coalescer.clear();
    for &address in &footprint.texels {
        // Lanes may read different textures, and a texel is aligned to its own size.
        let bytes = footprint.texel_bytes.min(1 << address.trailing_zeros().min(4));
        coalescer.add(address, bytes, 0);
    }
    if let Some(event) = ledger.log.issued.last_mut() {
        event.sectors = coalescer.sector_count();
    }
    let lines = Coalesced {
        lanes: footprint.lanes,
        bytes: footprint.texel_bytes,
        global_lines: coalescer.lines.len(),
        // The unit filters four texels at a time.
        least_passes: match footprint.is_trilinear {
            true => (2 * config.warp_size).div_ceil(config.texture_lanes),
            false => 1,
        },
        ordered: None,
        is_global_load: false,
        latency: Cycle::from(config.l1_latency + config.texture_latency),
    };
    time_lines(fetch, lines, residents, datapath, ledger)
}
