//! The findings in words, for the terminal and the page alike.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::accesses::{Accesses, Direction, sectors_in_words};
use super::costliest::{Part, costliest};
use super::lines::{Lines, cuda_line};
use super::occupancy::{latency_hiding, occupancy};
use super::products::{Products, TENSOR_PIPE};
use super::profile::{KernelProfile, Profile, ratio};
use super::roofline::Roofline;
use super::side_by_side::SideBySide;
use super::verdict::{Finding, Verdict};
use super::what_if::{Speedups, WhatIf};
use super::words::{counted, listed, percent, shortened};
use crate::arith::AluKind;
use crate::diagnostic::Diagnostic;
use crate::program::{Op, Origin};
use crate::report::duration;
use crate::stats::Stall;

const MAX_NAME_CHARS: usize = 200;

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

/// A labelled bar.
#[derive(Serialize)]
pub struct Gauge {
    pub name: String,
    pub share: f64,
    pub figure: String,
    pub note: String,
}

impl Gauge {
    fn new(name: &str, share: f64, note: &str) -> Self {
        Self { name: name.into(), share, figure: percent(share), note: note.into() }
    }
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
        let doubts = [sampling(kernel), without_what_ifs].into_iter().flatten().collect();
        let notes =
            [never_diverging(kernel, &lines), launch_cost(kernel), other_kernels(profile, focus)];
        let stall = |&(stall, share): &(Stall, f64)| {
            let meaning = match stall {
                Stall::Misc => format!("It was in {}", kernel.slow_calls()),
                _ => stall.meaning().replace('`', ""),
            };
            Gauge::new(stall.name(), share, &meaning)
        };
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
            notes: notes.into_iter().flatten().collect(),
            units: kernel
                .units()
                .iter()
                .map(|&(unit, share)| Gauge::new(unit.name(), share, ""))
                .collect(),
            what_ifs: simulated.map(|speedups| what_ifs(kernel, speedups)).unwrap_or_default(),
            no_gain: 1.0 / full_bar(simulated),
            stalls: kernel.stalls().iter().map(stall).collect(),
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

/// The speed-up that fills a what-if's bar.
fn full_bar(speedups: Option<&Speedups>) -> f64 {
    let outcomes = speedups.iter().flat_map(|speedups| &speedups.0);
    outcomes.flat_map(|(_, outcome)| outcome).copied().fold(2.0, f64::max)
}

/// Those that gain most come first, and those that were not run last.
fn what_ifs(kernel: &KernelProfile, speedups: &Speedups) -> Vec<Gauge> {
    let most = full_bar(Some(speedups));
    let gauge = |what_if: WhatIf| {
        let (share, figure, note) = match speedups.outcome(what_if) {
            Some(Ok(speedup)) => {
                let has_products =
                    what_if == WhatIf::TwiceTheAlus && Products::of(kernel).is_some();
                (
                    speedup / most,
                    format!("{speedup:.2}×"),
                    if has_products { "tensor cores too" } else { "" },
                )
            }
            Some(Err(why)) => (0.0, "failed".into(), why.as_str()),
            None => (0.0, "–".into(), what_if.why_not_run(kernel)?),
        };
        Some(Gauge { figure, ..Gauge::new(what_if.name(), share, note) })
    };
    let mut gauges: Vec<Gauge> = WhatIf::ALL.into_iter().filter_map(gauge).collect();
    gauges.sort_by(|a, b| b.share.total_cmp(&a.share));
    gauges
}

/// Says which conditions were compiled to something other than a branch.
fn never_diverging(kernel: &KernelProfile, lines: &Lines) -> Option<String> {
    let places = |origins: &mut dyn Iterator<Item = Origin>| {
        let key =
            |origin| cuda_line(origin).map_or((None, origin.ptx_line), |cuda| (Some(cuda), 0));
        let keys: BTreeSet<_> = origins.map(key).collect();
        listed(keys.into_iter().map(|(cuda, ptx)| lines.place(ptx, cuda)).collect())
    };
    let selects = kernel.instructions().filter(|(inst, _)| {
        matches!(&inst.op, Op::Alu(op) if matches!(op.kind, AluKind::Selp | AluKind::Slct { .. }))
    });
    let forms = [
        ("a select", places(&mut selects.map(|(inst, _)| inst.origin))),
        ("predication", places(&mut kernel.kernel.lowered().predicated_branches.iter().copied())),
    ];
    let found = forms.iter().filter(|(_, places)| !places.is_empty());
    let found: Vec<String> = found.map(|(form, places)| format!("{form} at {places}")).collect();
    (!found.is_empty()).then(|| {
        format!(
            "An if or other condition became {}, so it never diverges: every warp pays for both sides.",
            found.join(", and ")
        )
    })
}

fn sampling(KernelProfile { stats, .. }: &KernelProfile) -> Option<String> {
    (stats.timed_share() < 1.0).then(|| {
        format!(
            "Only {} of the instructions were timed, and the cycles may be {} out. A line that the \
             sample did not reach has no figures.",
            percent(stats.timed_share()),
            percent(stats.sampling_error())
        )
    })
}

fn launch_cost(kernel: &KernelProfile) -> Option<String> {
    let timed = &kernel.stats.timed;
    (timed.launch_ns > timed.time_ns).then(|| {
        format!(
            "Launching costs another {}, more than the kernel itself.",
            duration(timed.launch_ns)
        )
    })
}

fn other_kernels(profile: &Profile, focus: usize) -> Option<String> {
    let total = profile.kernels.iter().map(KernelProfile::cycles).sum();
    let others = profile.kernels.iter().enumerate().filter(|&(at, _)| at != focus);
    let share = |kernel: &KernelProfile| {
        format!(
            "{} ({})",
            shortened(&kernel.name(), MAX_NAME_CHARS),
            percent(ratio(kernel.cycles(), total))
        )
    };
    let others: Vec<String> = others.map(|(_, kernel)| share(kernel)).collect();
    (!others.is_empty()).then(|| {
        format!("The rest of the cycles go to {}; choose one with --kernel.", listed(others))
    })
}
