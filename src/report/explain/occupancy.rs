//! What the summary says of resident warps: how many fit, and how many are needed.

use super::profile::{KernelProfile, ratio};
use super::verdict::Verdict;
use super::words::{counted, listed, percent};
use crate::config::Limiter;
use crate::report::number::rounded;

/// With `wants_more`, it says how to fit another block.
pub fn occupancy(kernel: &KernelProfile, wants_more: bool) -> String {
    let (config, needs, fit) = (&kernel.config, kernel.needs(), kernel.occupancy());
    let blocks = kernel.blocks_per_sm();
    let warps = kernel.allowed_warps();
    let name = |limiter| match limiter {
        Limiter::Warps => "warp slots".into(),
        Limiter::Registers => format!("registers ({} a thread)", needs.registers),
        Limiter::Shared => format!("shared memory ({} bytes a block)", needs.shared_bytes),
        Limiter::Blocks => "block slots".into(),
        Limiter::Barriers => format!("barriers ({} a block)", needs.barriers),
    };
    let room = format!(
        "{} allowed, {} achieved. An SM has room for {}, or {warps} of {} warps, limited by",
        percent(ratio(warps.into(), config.max_warps().into())),
        percent(kernel.achieved_occupancy()),
        counted(blocks.into(), "block"),
        config.max_warps()
    );
    if blocks < fit.blocks_per_sm() {
        return format!("{room} max_blocks_per_sm.");
    }
    let remedy =
        |limiter| needs.remedy(config, limiter, blocks + 1).filter(|_| limiter != Limiter::Warps);
    let remedies: Option<Vec<String>> = fit.limiters().map(remedy).collect();
    let remedy = remedies
        .filter(|_| wants_more)
        .map(|remedies| format!(" For one block more, {}.", listed(remedies)));
    let limiters = listed(fit.limiters().map(name).collect());
    let [remedy, clusters] = [remedy, clusters(kernel)].map(Option::unwrap_or_default);
    format!("{room} {limiters}.{remedy}{clusters}")
}

fn clusters(kernel: &KernelProfile) -> Option<String> {
    let (_, limiters) = kernel.stats.limiter.as_ref()?;
    let (allowed, weight) = kernel.stats.occupancy;
    limiters.ends_with("cluster").then(|| {
        let allowed = percent(allowed / weight);
        format!(" Whole clusters do not fill the GPCs, which leaves {allowed} allowed.")
    })
}

pub fn latency_hiding(kernel: &KernelProfile, verdict: &Verdict) -> String {
    let of_verdict = verdict.findings.first().and_then(|finding| finding.of_warps);
    let of_products =
        verdict.feeds_tensor_cores.then_some(", which is enough to feed its tensor cores.");
    if let Some(remark) = of_verdict.or(of_products) {
        let warps = counted(kernel.resident_warps().round() as u64, "warp");
        return format!("An SM has {warps} on average{remark}");
    }
    let has = rounded(kernel.resident_warps(), 2);
    let needed = counted(kernel.warps_needed().round().max(1.0) as u64, "warp");
    let beyond = match kernel.warps_needed().round() > f64::from(kernel.config.max_warps()) {
        true => format!(" It cannot hold more than {}.", kernel.config.max_warps()),
        false => String::new(),
    };
    format!(
        "An SM needs about {needed} to hide this kernel's latency, and has {has} on average.{beyond}"
    )
}
