//! The history of one SM, warp by warp, in the compact form that the page reads.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::listing::Listing;
use super::profile::KernelProfile;
use super::words::counted;
use crate::report::number::grouped;
use crate::stats::Record;

#[derive(Serialize)]
pub struct Timeline {
    start: u64,
    end: u64,
    masks: Vec<String>,
    warps: Vec<Warp>,
    /// Whether a limit ended it early.
    #[serde(skip)]
    truncated: bool,
}

#[derive(Serialize)]
struct Warp {
    block: u64,
    number: u32,
    slot: u32,
    /// Laid out as `Issue` in types.d.ts says.
    issues: Vec<Vec<i64>>,
    /// From its exit until it left.
    #[serde(skip_serializing_if = "Option::is_none")]
    drain: Option<[u64; 2]>,
}

impl Warp {
    fn new(block: u64, number: u32, slot: u32) -> Self {
        Self { block, number, slot, issues: Vec::new(), drain: None }
    }
}

impl Timeline {
    /// Of the first `most` issues that were recorded.
    pub fn new(kernel: &KernelProfile, listing: &Listing, record: &Record, most: usize) -> Self {
        let excerpt = kernel.longest.recording.history.excerpt(record, most);
        let mut masks = IndexSet::new();
        let mut warps = IndexMap::new();
        for event in excerpt.issues() {
            let line = listing.position(kernel.kernel.program().insts[event.pc as usize].origin);
            let mut issue = vec![event.cycle as i64, line.map_or(-1, |line| line as i64)];
            issue
                .extend([event.lanes, event.executed].map(|mask| masks.insert_full(mask).0 as i64));
            issue.extend(event.waits().flat_map(|(stall, cycles)| [stall as i64, cycles as i64]));
            let new = || Warp::new(event.block, event.warp, event.slot);
            warps.entry((event.block, event.warp)).or_insert_with(new).issues.push(issue);
        }
        for event in excerpt.retirements() {
            let new = || Warp::new(event.block, event.warp, event.slot);
            let warp = warps.entry((event.block, event.warp)).or_insert_with(new);
            warp.drain = Some([event.drain.start, event.drain.end]);
        }
        warps.sort_keys();
        Self {
            start: excerpt.cycles.start,
            end: excerpt.cycles.end,
            masks: masks.iter().map(|mask| format!("{mask:x}")).collect(),
            warps: warps.into_values().collect(),
            truncated: excerpt.is_truncated,
        }
    }

    /// Which span this is, in words.
    pub fn describe(&self, kernel: &KernelProfile, record: &Record) -> String {
        let launch = match kernel.launches {
            1 => "the launch".into(),
            _ => format!("the longest launch (number {})", kernel.longest.number),
        };
        let whole = format!("{launch}, which takes {}", counted(kernel.longest.cycles, "cycle"));
        let span = match self.warps.len() {
            0 => format!("SM {} issues nothing in the chosen span of {whole}.", record.sm),
            _ => format!(
                "SM {} in cycles {} to {} of {whole}.",
                record.sm,
                grouped(self.start),
                grouped(self.end)
            ),
        };
        let limit = if self.truncated { " The page has no room for more." } else { "" };
        format!("{span}{limit} Choose another SM or span with --sm and --cycles.")
    }
}
