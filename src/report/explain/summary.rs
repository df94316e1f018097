//! The findings in words, for the terminal and the page alike.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::lines::{Lines, cuda_line, warp_cycles};
use super::listing::tidied;
use super::occupancy::{latency_hiding, occupancy};
use super::products::{Products, TENSOR_PIPE};
use super::profile::{KernelProfile, Profile, ratio};
use super::roofline::Roofline;
use super::verdict::{self, Finding};
use super::what_if::{Speedups, WhatIf};
use super::words::{counted, listed, percent, shortened};
use crate::arith::AluKind;
use crate::program::{Op, Origin};
use crate::report::duration;
use crate::stats::Stall;

const COSTLIEST_LINES: usize = 4;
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
    pub(super) occupancy: String,
    pub(super) latency_hiding: String,
    pub(super) notes: Vec<String>,
    pub(super) units: Vec<Gauge>,
    pub(super) what_ifs: Vec<Gauge>,
    /// The share of a what-if's bar that stands for a speed-up of 1.
    pub(super) no_gain: f64,
    pub(super) stalls: Vec<Gauge>,
    /// A line's place is the name and its text the note; the figure has its main stall too.
    pub(super) costliest: Vec<Gauge>,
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
        let unknown = WhatIf::ALL.map(|_| Err(String::new()));
        let speedups = simulated.unwrap_or(&unknown);
        let without_what_ifs = simulated.is_none().then(|| {
            "The what-ifs were not run, so the verdict misses causes that only they show, such as bank conflicts.".to_owned()
        });
        let notes = [
            sampling(kernel),
            without_what_ifs,
            never_diverging(kernel, &lines),
            launch_cost(kernel),
            other_kernels(profile, focus),
        ];
        let stall = |&(stall, share): &(Stall, f64)| {
            let meaning = match stall {
                Stall::Misc => format!("It was in {}", kernel.slow_calls()),
                _ => stall.meaning().replace('`', ""),
            };
            Gauge::new(stall.name(), share, &meaning)
        };
        let findings = verdict::findings(kernel, &lines, speedups);
        let wants_more = !verdict::has_warps_enough_for_products(kernel, speedups);
        Self {
            title: shortened(title, MAX_NAME_CHARS),
            subject: subject(kernel, gpu),
            tensor: tensor(kernel),
            occupancy: occupancy(kernel, wants_more),
            latency_hiding: latency_hiding(kernel, &findings, wants_more),
            findings,
            notes: notes.into_iter().flatten().collect(),
            units: kernel
                .units()
                .iter()
                .map(|&(unit, share)| Gauge::new(unit.name(), share, ""))
                .collect(),
            what_ifs: simulated.map(|speedups| what_ifs(kernel, speedups)).unwrap_or_default(),
            no_gain: 1.0 / full_bar(speedups),
            stalls: kernel.stalls().iter().map(stall).collect(),
            costliest: costliest(kernel, &lines),
            lines,
        }
    }

    /// Says why the figures cannot be trusted, which a page that is passed on must show.
    pub fn warn(&mut self, lead: &str, reason: &str) {
        self.notes.insert(0, format!("{lead}: {}.", shortened(reason, MAX_NAME_CHARS)));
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

/// The speed-up that fills a what-if's bar.
fn full_bar(speedups: &Speedups) -> f64 {
    speedups.iter().flatten().copied().fold(2.0, f64::max)
}

fn what_ifs(kernel: &KernelProfile, speedups: &Speedups) -> Vec<Gauge> {
    let most = full_bar(speedups);
    let gauge = |(what_if, outcome): (WhatIf, &Result<f64, String>)| match outcome {
        Ok(speedup) => {
            let note = match what_if {
                WhatIf::TwiceTheWarps if kernel.fits_at_once() => "the grid has no more blocks",
                WhatIf::TwiceTheAlus if Products::of(kernel).is_some() => "tensor cores included",
                _ => "",
            };
            Gauge {
                figure: format!("{speedup:.2}×"),
                ..Gauge::new(what_if.name(), speedup / most, note)
            }
        }
        Err(why) => Gauge { figure: "failed".into(), ..Gauge::new(what_if.name(), 0.0, why) },
    };
    WhatIf::ALL.into_iter().zip(speedups).map(gauge).collect()
}

fn costliest(kernel: &KernelProfile, lines: &Lines) -> Vec<Gauge> {
    let costliest = lines.by_cost().into_iter().take(COSTLIEST_LINES);
    let gauges = costliest.map(|(place, text, figures)| {
        let main = Stall::ALL.into_iter().max_by_key(|&stall| figures.stalls[stall as usize]);
        let gauge =
            Gauge::new(&place, ratio(warp_cycles(figures), kernel.warp_cycles()), &tidied(text));
        Gauge { figure: format!("{:>4} {}", gauge.figure, main.map_or("", Stall::name)), ..gauge }
    });
    gauges.collect()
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
