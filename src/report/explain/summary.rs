//! The findings in words, for the terminal and the page alike.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::accesses::{Accesses, Direction, sectors_in_words};
use super::costliest::{Part, costliest};
use super::gauges::{self, Gauge};
use super::lines::Lines;
use super::notes;
use super::occupancy::{latency_hiding, occupancy};
use super::products::TENSOR_PIPE;
use super::profile::{KernelProfile, Profile};
use super::roofline::Roofline;
use super::side_by_side::SideBySide;
use super::verdict::{Finding, Verdict};
use super::what_if::Speedups;
use super::words::{MAX_NAME_CHARS, counted, percent, shortened};
use crate::diagnostic::Diagnostic;
use crate::report::duration;

/// `Display` gives a screenful for the terminal.
#[derive(Serialize)]
pub struct Summary {
    pub(super) title: String,
    pub(super) subject: String,
    /// The verdict comes first.
    pub(super) findings: Vec<Finding>,
    /// For a kernel that works in the tensor cores, its place on the roofline.
    pub(super) tensor: Option<String>,
    pub(super) sectors: Option<String>,
    pub(super) occupancy: String,
    pub(super) latency_hiding: String,
    /// Why its figures may mislead.
    pub(super) doubts: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) units: Vec<Gauge>,
    pub(super) what_ifs: Vec<Gauge>,
    /// The share of a what-if's bar that stands for a speed-up of 1.
    pub(super) no_gain: f64,
    pub(super) stalls: Vec<Gauge>,
    /// The lines, with the functions that are inlined in each.
    pub(super) costliest: Vec<Part>,
    /// The line or function that the terminal shows in full.
    #[serde(skip)]
    pub(super) opened: Option<String>,
    pub(super) side_by_side: Option<SideBySide>,
    #[serde(skip)]
    pub(super) lines: Lines,
}

impl Summary {
    /// Of `profile.kernels[focus]` on the GPU called `gpu`. `folder` may hold its CUDA source.
    pub fn new(
        title: &str,
        gpu: &str,
        profile: &Profile,
        focus: usize,
        simulated: Option<&Speedups>,
        folder: &Path,
    ) -> Self {
        let kernel = &profile.kernels[focus];
        let lines = Lines::of(kernel, folder);
        let without_what_ifs = simulated.is_none().then(|| {
            "The what-ifs were not run, so the verdict is from counters alone, and its gains are rough.".to_owned()
        });
        let doubts = [notes::sampling(kernel), without_what_ifs].into_iter().flatten().collect();
        let verdict = Verdict::of(kernel, &lines, simulated);
        Self {
            title: shortened(title, MAX_NAME_CHARS),
            subject: subject(kernel, gpu),
            tensor: tensor(kernel),
            sectors: sectors(&Accesses { kernel, lines: &lines }),
            occupancy: occupancy(kernel, verdict.wants_more_warps()),
            latency_hiding: latency_hiding(kernel, &verdict),
            findings: verdict.findings,
            doubts,
            notes: notes::of(profile, focus, &lines),
            units: gauges::units(kernel),
            what_ifs: simulated
                .map(|speedups| gauges::what_ifs(kernel, speedups))
                .unwrap_or_default(),
            no_gain: 1.0 / gauges::full_bar(simulated),
            stalls: gauges::stalls(kernel),
            costliest: costliest(kernel, &lines),
            opened: None,
            side_by_side: None,
            lines,
        }
    }

    /// Makes the terminal show all that is inlined in the lines or functions called `name`.
    pub fn open(&mut self, name: &str) -> Result<(), Diagnostic> {
        let parts: Vec<&Part> = self.costliest.iter().flat_map(Part::with_descendants).collect();
        if parts.iter().any(|part| part.is_called(name)) {
            self.opened = Some(name.into());
            return Ok(());
        }
        let problem = format!("no line or inlined function that takes time is called `{name}`");
        let openable = parts.iter().filter(|part| !part.inlined.is_empty());
        let names: BTreeSet<&str> = openable.map(|part| part.name.as_str()).collect();
        Err(match names.is_empty() {
            true => Diagnostic::new(problem)
                .help("nothing is inlined from a header, or the PTX lacks -lineinfo"),
            false => Diagnostic::new(problem).suggest(name, names),
        })
    }

    /// Puts a comparison with another point on its page.
    pub fn show_beside(&mut self, comparison: SideBySide) {
        self.side_by_side = Some(comparison);
    }

    /// Says why the figures cannot be trusted, which a page that is passed on must show.
    pub fn warn(&mut self, lead: &str, reason: &str) {
        self.doubts.insert(0, format!("{lead}: {}.", shortened(reason, MAX_NAME_CHARS)));
    }
}

fn subject(kernel: &KernelProfile, gpu: &str) -> String {
    let name = shortened(&kernel.name(), MAX_NAME_CHARS);
    let shape = format!(
        "{} of {}",
        counted(kernel.blocks(), "block"),
        counted(kernel.needs().threads.into(), "thread")
    );
    let time =
        format!("{} ({})", counted(kernel.cycles(), "cycle"), duration(kernel.stats.timed.time_ns));
    match kernel.launches {
        1 => format!("{name} on {gpu}: {shape}, {time}"),
        launches => {
            format!("{name} on {gpu}: {time} in {launches} launches, the longest with {shape}")
        }
    }
}

fn tensor(kernel: &KernelProfile) -> Option<String> {
    let roofline = Roofline::of(kernel).filter(|it| it.is_of_products)?.in_words();
    // Over a GPU that is largely idle, that says little of the kernel's code.
    if kernel.active_share() > 0.8 {
        return Some(roofline);
    }
    let busy = percent(kernel.use_while_active(TENSOR_PIPE));
    Some(format!("{roofline} An SM's pipe is {busy} busy while it has blocks."))
}

/// The sectors of an average global load, and of a store.
fn sectors(accesses: &Accesses) -> Option<String> {
    let in_words = |direction: Direction| {
        let sectors = sectors_in_words(&accesses.requests(direction)?);
        Some(format!("{} takes {sectors}", direction.noun()))
    };
    let parts: Vec<String> = Direction::BOTH.into_iter().filter_map(in_words).collect();
    (!parts.is_empty()).then(|| format!("The average global {}.", parts.join(", and a ")))
}
