//! `warpsim gpus`.

use std::path::Path;
use std::process::ExitCode;

use comfy_table::{Table, presets};

use super::{Outcome, terminal};
use crate::config::{Declaration, GpuConfig, Key, PRESETS, Setting};
use crate::diagnostic::Diagnostic;
use crate::gpu::Simulator;

/// List the GPU presets, or print every key of one GPU
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  warpsim gpus\n  warpsim gpus a100 > my_gpu.toml")]
pub struct Args {
    /// A preset or a GPU file, to print as a complete GPU file
    gpu: Option<String>,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    terminal::print(describe(args.gpu.as_deref(), simulator)?)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn describe(gpu: Option<&str>, simulator: &Simulator) -> Result<String, Diagnostic> {
    Ok(match (gpu, simulator.keys()?.declarations()) {
        (Some(name), _) => as_file(&simulator.load_gpu(name, Path::new(""))?),
        (None, []) => list_presets()?,
        (None, declarations) => format!("{}\n\n{}", list_presets()?, list_keys(declarations)),
    })
}

fn list_presets() -> Result<String, Diagnostic> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header([
        "preset",
        "card",
        "SMs",
        "FP32 lanes",
        "MHz",
        "L2 MiB",
        "GB/s",
        "divergence",
        "model",
    ]);
    for (name, _) in PRESETS {
        let gpu = GpuConfig::load(name, Path::new(""))?;
        table.add_row([
            (*name).to_owned(),
            gpu.description,
            gpu.sms.to_string(),
            (gpu.sms * gpu.alu_fp32_lanes).to_string(),
            gpu.clock_mhz.to_string(),
            (f64::from(gpu.l2_kib) / 1024.0).to_string(),
            gpu.dram_gbps.to_string(),
            gpu.divergence,
            gpu.validation.split(':').next().unwrap_or_default().to_owned(),
        ]);
    }
    Ok(table.trim_fmt())
}

fn list_keys(declarations: &[Declaration]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["plugin key", "unit", "values", "default", "meaning"]);
    for Declaration { key, default } in declarations {
        let values = key.domain.to_string();
        let default = default.to_string();
        table.add_row([key.name, key.unit, &values, &default, key.meaning]);
    }
    table.trim_fmt()
}

fn as_file(config: &GpuConfig) -> String {
    let line = |(key, value): (&Key, Setting)| {
        let value = match value {
            Setting::Text(text) => toml::Value::String(text).to_string(),
            // Written out, it would be read as an integer that is too large.
            Setting::Real(real) if real.abs() >= i64::MAX as f64 => format!("{real:e}"),
            other => other.to_string(),
        };
        let comment = format!("{}. {}", key.unit, key.meaning);
        format!("{:40} # {}", format!("{} = {value}", key.name), comment.trim_end())
    };
    config.settings().map(line).collect::<Vec<_>>().join("\n")
}
