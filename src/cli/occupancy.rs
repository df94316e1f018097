//! `warpsim occupancy`.

use std::path::Path;
use std::process::ExitCode;

use super::{Outcome, terminal};
use crate::config::{BlockNeeds, GpuConfig, Limiter, Occupancy};
use crate::gpu::Simulator;

/// Say how many blocks an SM holds, what limits them, and what to change
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  warpsim occupancy --gpu a100 --threads 256 --registers 40 --shared-bytes 8192"
)]
pub struct Args {
    /// A preset or a GPU file
    #[arg(long)]
    gpu: String,
    /// Threads in a block
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    threads: u32,
    /// Registers for each thread, as `nvcc -Xptxas -v` reports them
    #[arg(long)]
    registers: u32,
    /// Shared memory for each block, static and dynamic
    #[arg(long, default_value_t = 0)]
    shared_bytes: u64,
    /// Barriers for each block, as `nvcc -Xptxas -v` reports them
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=16))]
    barriers: u32,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    let config = simulator.load_gpu(&args.gpu, Path::new(""))?;
    config.validate()?;
    let needs = BlockNeeds {
        threads: args.threads,
        registers: args.registers,
        shared_bytes: args.shared_bytes,
        barriers: args.barriers,
    };
    let occupancy = Occupancy::of(&config, needs);
    if args.json {
        terminal::print(serde_json::json!({
            "blocks_per_sm": occupancy.blocks_per_sm(),
            "warps_per_sm": occupancy.warps_per_sm(),
            "occupancy": occupancy.share(&config),
            "limiters": occupancy.limiters().map(Limiter::name).collect::<Vec<_>>(),
        }))?;
    } else {
        terminal::print(describe(&config, needs, &occupancy).join("\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(config: &GpuConfig, needs: BlockNeeds, occupancy: &Occupancy) -> Vec<String> {
    let blocks = occupancy.blocks_per_sm();
    if blocks == 0 {
        return occupancy
            .limiters()
            .map(|by| format!("No block fits: {}.", needs.why_none_fits(config, by)))
            .collect();
    }
    let limiters: Vec<_> = occupancy.limiters().map(Limiter::name).collect();
    let mut lines = vec![
        format!(
            "Occupancy {:.0}%: an SM holds {blocks} of these blocks, which is {} of its {} warps. Limited by {}.\n",
            100.0 * occupancy.share(config),
            occupancy.warps_per_sm(),
            config.max_warps(),
            limiters.join(" and "),
        ),
        "  resource    blocks it allows".into(),
    ];
    for (limiter, allowed) in Limiter::ALL.into_iter().zip(occupancy.allowed) {
        let allowed = if allowed == u32::MAX { "any number".into() } else { allowed.to_string() };
        lines.push(format!("  {:11} {allowed}", limiter.name()));
    }
    if occupancy.warps_per_sm() == config.max_warps() {
        return lines;
    }
    lines.push(String::new());
    let remedies = occupancy
        .limiters()
        .map(|by| needs.remedy(config, by, blocks + 1).filter(|_| by != Limiter::Warps));
    if let Some(remedies) = remedies.collect::<Option<Vec<_>>>() {
        lines.push(format!("To fit {}, {}.", blocks + 1, remedies.join(" and ")));
    }
    let sizes =
        (1..=config.sm_max_block_threads / config.warp_size).map(|warps| warps * config.warp_size);
    let resized =
        sizes.map(|threads| (threads, Occupancy::of(config, BlockNeeds { threads, ..needs })));
    let best = resized.max_by_key(|(threads, fit)| {
        (fit.warps_per_sm(), std::cmp::Reverse(threads.abs_diff(needs.threads)))
    });
    if let Some((threads, fit)) =
        best.filter(|(_, fit)| fit.warps_per_sm() > occupancy.warps_per_sm())
    {
        let share = 100.0 * fit.share(config);
        lines.push(format!("Blocks of {threads} threads, with the same registers and shared memory, would reach {share:.0}%."));
    }
    lines
}
