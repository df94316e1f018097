//! `warpsim gpus`.

use std::path::Path;
use std::process::ExitCode;

use comfy_table::{Table, presets};

use super::{Outcome, terminal};
use crate::config::{GpuConfig, Key, PRESETS, Setting};
use crate::diagnostic::Diagnostic;

/// List the GPU presets, or print every key of one GPU
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  warpsim gpus\n  warpsim gpus a100 > my_gpu.toml")]
pub struct Args {
    /// A preset or a GPU file, to print as a complete GPU file
    gpu: Option<String>,
}

pub fn run(args: &Args) -> Outcome {
    terminal::print(match &args.gpu {
        Some(name) => as_file(&GpuConfig::load(name, Path::new(""))?),
        None => list()?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn list() -> Result<String, Diagnostic> {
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

fn as_file(config: &GpuConfig) -> String {
    let line = |key: &Key| {
        let value = match config.get(key.name)? {
            Setting::Text(text) => toml::Value::String(text).to_string(),
            other => other.to_string(),
        };
        Some(format!("{:40} # {}. {}", format!("{} = {value}", key.name), key.unit, key.meaning))
    };
    Key::all().iter().filter_map(line).collect::<Vec<_>>().join("\n")
}
