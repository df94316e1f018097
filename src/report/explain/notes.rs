//! What a reader should know beside the verdict.

use std::collections::BTreeSet;

use super::lines::{Lines, cuda_line};
use super::profile::{KernelProfile, Profile, ratio};
use super::words::{MAX_NAME_CHARS, listed, percent, shortened};
use crate::arith::AluKind;
use crate::program::{Op, Origin};
use crate::report::duration;

pub fn of(profile: &Profile, focus: usize, lines: &Lines) -> Vec<String> {
    let kernel = &profile.kernels[focus];
    let notes =
        [never_diverging(kernel, lines), launch_cost(kernel), other_kernels(profile, focus)];
    notes.into_iter().flatten().collect()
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

pub fn sampling(KernelProfile { stats, .. }: &KernelProfile) -> Option<String> {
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
