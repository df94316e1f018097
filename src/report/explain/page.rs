//! report.html: one file that needs no network.

use minijinja::Environment;
use serde_json::{Value as Json, json};

use super::accesses::SECTOR_BYTES;
use super::listing::Listing;
use super::profile::{KernelProfile, ratio};
use super::roofline::Roofline;
use super::summary::Summary;
use super::timeline::Timeline;
use super::words::{counted, percent, size};
use crate::diagnostic::Diagnostic;
use crate::report::number::rounded;
use crate::report::plot::stall_colour;
use crate::stats::{Record, Stall};

/// The most issues in the page's timeline.
pub const PAGE_EVENTS: usize = 40_000;
/// The timeline is shortened until the page's data fit in this.
const MAX_DATA_BYTES: usize = 4_500_000;

const SCRIPTS: [&str; 10] = [
    include_str!("page/common.js"),
    include_str!("page/figures.js"),
    include_str!("page/source.js"),
    include_str!("page/costliest.js"),
    include_str!("page/lanes.js"),
    include_str!("page/gestures.js"),
    include_str!("page/slots.js"),
    include_str!("page/timeline.js"),
    include_str!("page/roofline.js"),
    include_str!("page/main.js"),
];

/// The page for `kernel`, whose launches were recorded as `record` asked.
pub fn page(
    summary: &Summary,
    kernel: &KernelProfile,
    record: &Record,
) -> Result<String, Diagnostic> {
    let listing = Listing::new(&summary.lines);
    let mut events = PAGE_EVENTS;
    let (data, span) = loop {
        let timeline = Timeline::new(kernel, &listing, record, events);
        let data = json!({
            "warp_size": kernel.config.warp_size,
            "compacts": kernel.config.compacts(),
            "stalls": Stall::ALL.map(Stall::name),
            "stall_colours": Stall::ALL.map(|stall| {
                let [red, green, blue] = stall_colour(stall);
                format!("#{red:02x}{green:02x}{blue:02x}")
            }),
            "stall_words": Stall::ALL.map(activity),
            "warp_cycles": kernel.warp_cycles(),
            "cuda": listing.cuda,
            "ptx": listing.ptx,
            "timeline": timeline,
            "roofline": Roofline::of(kernel),
        });
        // Without a `<`, no text can end the script element that holds it.
        let data = data.to_string().replace('<', "\\u003c");
        if data.len() <= MAX_DATA_BYTES || events == 0 {
            break (data, timeline.describe(kernel, record));
        }
        events /= 2;
    };
    let counters = &kernel.stats.counters;
    let shared_memory = format!(
        "Shared memory: {}, {}.",
        counted(counters.shared_requests, "request"),
        counted(counters.shared_bank_conflicts, "bank conflict")
    );
    let context = json!({
        "summary": summary,
        "levels": levels(kernel),
        "shared_memory": shared_memory,
        "listing_note": listing.note,
        "span": span,
        "data": data,
        "style": include_str!("page/page.css"),
        "scripts": SCRIPTS,
        "version": env!("CARGO_PKG_VERSION"),
    });
    // The name's ending turns escaping on.
    let page = Environment::new().render_named_str(
        "page.html",
        include_str!("page/page.html"),
        for_template(context),
    );
    page.map_err(|error| Diagnostic::new(format!("cannot make the page: {error}")))
}

/// What a warp is doing, to follow "it is" or "a tenth of the time".
fn activity(stall: Stall) -> &'static str {
    match stall {
        Stall::Selected => "issuing",
        Stall::NotSelected => "waiting for its turn",
        Stall::Wait => "waiting for an earlier result",
        Stall::ShortScoreboard => "waiting for shared memory or a special unit",
        Stall::LongScoreboard => "waiting for global or local memory",
        Stall::MathPipeThrottle => "waiting for a busy pipe",
        Stall::LgThrottle => "held by the full queue to global memory",
        Stall::MioThrottle => "held by the full queue to shared memory",
        Stall::Barrier => "waiting at a barrier",
        Stall::Membar => "waiting for a fence",
        Stall::BranchResolving => "waiting after a branch",
        Stall::ImcMiss => "waiting for a constant",
        Stall::Sleeping => "asleep",
        Stall::Drain => "finishing its accesses after exit",
        Stall::Misc => "in a call to the runtime",
        Stall::NoInstruction => "fetching instructions",
        Stall::Gmma => "waiting for wgmma",
        Stall::Mbarrier => "waiting at an mbarrier or for bulk copies",
        Stall::TmaThrottle => "starting a bulk copy",
    }
}

/// The traffic and the hit rate at each level of memory.
fn levels(kernel: &KernelProfile) -> [Json; 3] {
    let counters = &kernel.stats.counters;
    let level = |name, read: u64, written: u64, hits: Option<u64>| {
        let hit_rate =
            hits.filter(|_| read > 0).map_or("–".into(), |hits| percent(ratio(hits, read)));
        let gbps = rounded((read + written) as f64 / kernel.stats.timed.time_ns, 3);
        json!({ "name": name, "read": size(read), "written": size(written), "gbps": gbps, "hit_rate": hit_rate })
    };
    let cache = |name, sectors: [u64; 3]| {
        let [read, written, hits] = sectors.map(|sectors| sectors * SECTOR_BYTES);
        level(name, read, written, Some(hits))
    };
    [
        cache(
            "L1",
            [counters.l1_read_sectors, counters.global_store_sectors, counters.l1_hit_sectors],
        ),
        cache("L2", [counters.l2_read_sectors, counters.l2_write_sectors, counters.l2_hit_sectors]),
        level("DRAM", counters.dram_read_bytes, counters.dram_write_bytes, None),
    ]
}

fn for_template(json: Json) -> minijinja::Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(for_template).collect::<Vec<_>>().into(),
        Json::Object(fields) => {
            let fields = fields.into_iter().map(|(name, value)| (name, for_template(value)));
            fields.collect::<std::collections::BTreeMap<_, _>>().into()
        }
    }
}
