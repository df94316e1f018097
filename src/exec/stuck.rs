//! Says where the warps of a block that can never end are, and what they wait for.

use super::sync::{lanes_in, name_lanes, verb_ending};
use super::{BlockState, BlockValues, Code, Status, WarpState, WarpValues};
use crate::program::Pc;

/// How many groups of warps, or parked paths, a message lists.
const MOST_LISTED: usize = 4;

/// A warp's way round its loop.
#[derive(Clone, Copy, Debug)]
pub struct Lap {
    /// The backward branch that it last took.
    pub end: Pc,
    /// Whether it looks at what another thread may change.
    pub polls: bool,
    /// A test on the way that failed, and its barrier's offset.
    pub mbarrier: Option<(Pc, u32)>,
}

pub fn describe(block: &mut BlockValues, laps: &[Lap], code: &Code) -> String {
    let mut groups: Vec<(u32, u32, String)> = Vec::new();
    for (warp, &lap) in block.warps.iter_mut().map(WarpValues::state).zip(laps) {
        let number = warp.control.number;
        match (groups.last_mut(), describe_warp(&warp, lap, &block.state, code)) {
            _ if warp.control.status == Status::Exited => {}
            (Some((_, last, same)), text) if *same == text && *last + 1 == number => *last += 1,
            (_, text) => groups.push((number, number, text)),
        }
    }
    let listed = groups.iter().take(MOST_LISTED).map(|(first, last, text)| match last - first {
        0 => format!("warp {first}: {text}"),
        _ => format!("warps {first}-{last}: {text}"),
    });
    let more = if groups.len() > MOST_LISTED { "; ..." } else { "" };
    let [x, y, z] = block.state.index;
    format!("block ({x},{y},{z}), {}{more}", listed.collect::<Vec<_>>().join("; "))
}

fn describe_warp(warp: &WarpState<'_>, lap: Lap, block: &BlockState, code: &Code) -> String {
    let control = &warp.control;
    let place = |pc| code.kernel.place(pc);
    let is_running = control.status == Status::Running;
    let mut clauses = Vec::new();
    if is_running {
        let lanes = name_lanes(control.lanes());
        let s = verb_ending(control.lanes());
        clauses.push(match lap.mbarrier {
            Some((pc, offset)) => {
                format!(
                    "{lanes} wait{s} at {} for {}",
                    place(pc),
                    block.describe_mbarrier(code, offset)
                )
            }
            None => format!("{lanes} spin{s} from {} to {}", place(control.pc()), place(lap.end)),
        });
    }
    clauses.extend((!control.waits.is_empty()).then(|| warp.describe_waits(code, block)));
    let waiting = lanes_in(&control.waits);
    let parked = control.paths.parked().into_iter().filter(|way| way.lanes & !waiting != 0);
    for way in parked.take(MOST_LISTED) {
        clauses.push(format!("{} parked at {}", name_lanes(way.lanes), place(way.pc)));
    }
    if is_running && !control.paths_take_turns && control.lanes() != control.live {
        clauses.push("which only `gpu.divergence = \"independent\"` would let run".into());
    }
    clauses.join(", ")
}
