//! `warpsim check`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::terminal::counted;
use super::{Outcome, REFUSED, options, terminal};
use crate::diagnostic::Diagnostic;
use crate::gpu::{Kernel, Simulator};
use crate::program::{Entry, demangled};
use crate::scenario::{Overrides, Shard, Variant, has_extension};

/// List a file's kernels, with their parameters and resources, and every line that cannot run
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  warpsim check kernels.ptx\n  \
                        warpsim check kernels.cu --gpu h100 --kernel saxpy --lowered\n  \
                        warpsim check matmul.cu --kernel 'matmul<float>' -- -DTILE=16 -Iinclude")]
pub struct Args {
    /// A .ptx file, or a .cu file to compile with nvcc; several are linked. A scenario gets a dry run
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A preset, or the path of a GPU file [default: a100]
    #[arg(long)]
    gpu: Option<String>,
    /// Check only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Show the instructions that the model issues, beside the PTX
    #[arg(long)]
    lowered: bool,
    /// Options for nvcc
    #[arg(last = true, value_name = "NVCC_OPTION")]
    flags: Vec<String>,
}

pub fn run(args: &Args, simulator: &Simulator) -> Outcome {
    if args.files.iter().all(|file| has_extension(file, "toml")) {
        return check_scenarios(args, simulator);
    }
    let gpu = args.gpu.as_deref().unwrap_or("a100");
    let config = simulator.load_gpu(gpu, Path::new(""))?;
    simulator.check(&config)?;
    if args.files.iter().any(|file| has_extension(file, "j2")) {
        return Err(Diagnostic::new("a template is PTX only once a scenario fills it in")
            .help("check it with `warpsim run SCENARIO --dry-run`"));
    }
    let kernel = args.kernel.as_deref();
    let variant = Variant::read(&args.files, &args.flags, config.compute_capability, kernel)?;
    variant.warning.iter().for_each(|warning| terminal::warn(&Diagnostic::new(warning)));
    let module = variant.module()?;
    let entries: Vec<&Entry> = match kernel {
        Some(_) => vec![variant.entry(&module, kernel)?],
        None => module.entries.iter().collect(),
    };
    if entries.is_empty() {
        return Err(Diagnostic::new(format!("`{}` has no kernels", args.files[0].display())).help(
            "a kernel is an `.entry`, or `__global__`; for a template, give --kernel 'NAME<ARGUMENTS>'",
        ));
    }
    // Kernels may share a function, and so its errors.
    let mut shown = HashSet::new();
    let mut runnable = 0;
    for &entry in &entries {
        terminal::print(describe(entry))?;
        let usage = variant.usage.get(&entry.name).copied();
        match simulator.compile_as_reported(&module, &entry.name, &config, None, usage) {
            Ok(kernel) => {
                runnable += 1;
                terminal::print(resources(&kernel, usage.is_some()))?;
                if args.lowered {
                    terminal::print(kernel.program().listing(module.source.text()))?;
                }
            }
            Err(refusal) => {
                let errors = refusal.each();
                terminal::print(row(
                    "cannot run",
                    counted(errors.len(), "unsupported line") + "\n",
                ))?;
                errors
                    .iter()
                    .filter(|error| shown.insert(error.one_line()))
                    .for_each(terminal::error);
            }
        }
    }
    terminal::print(format!(
        "{runnable} of {} can run on {gpu}",
        counted(entries.len(), "kernel")
    ))?;
    Ok(if runnable == entries.len() { ExitCode::SUCCESS } else { ExitCode::from(REFUSED) })
}

fn check_scenarios(args: &Args, simulator: &Simulator) -> Outcome {
    if args.gpu.is_some() || args.kernel.is_some() || args.lowered || !args.flags.is_empty() {
        return Err(Diagnostic::new("a scenario is checked as it is written, with no options")
            .help("to change it, use `warpsim run SCENARIO --dry-run --set KEY=VALUE`"));
    }
    let mut all_ok = true;
    for path in &args.files {
        let scenario = options::load(simulator, path, Overrides::default())?;
        all_ok &= super::run::dry_run(&scenario, path, Shard::WHOLE)?;
    }
    Ok(if all_ok { ExitCode::SUCCESS } else { ExitCode::from(REFUSED) })
}

fn row(label: &str, value: impl std::fmt::Display) -> String {
    format!("  {label:14}{value}")
}

/// What the kernel declares.
fn describe(entry: &Entry) -> String {
    let name = demangled(&entry.name);
    let mut rows = vec![format!("{name}, line {}", entry.line)];
    if name != entry.name {
        rows.push(row("PTX name", &entry.name));
    }
    for (index, parameter) in entry.parameters.iter().enumerate() {
        let bytes = || format!("struct of {}", counted(parameter.bytes as usize, "byte"));
        let kind = parameter.ty.map_or_else(bytes, |ty| ty.ptx_name().into());
        // Compilers name a parameter after its kernel, which says nothing.
        let name = if parameter.name.contains("_param_") { "" } else { &parameter.name };
        rows.push(row(&format!("parameter {index}"), format!("{kind} {name}").trim_end()));
    }
    rows.extend(entry.max_threads.map(|most| row("block", format!("at most {most} threads"))));
    rows.extend(entry.required_block.map(|[x, y, z]| row("block", format!("{x} x {y} x {z}"))));
    rows.extend(entry.required_cluster.map(|[x, y, z]| row("cluster", format!("{x} x {y} x {z}"))));
    rows.push(row("shared", format!("{} bytes a block, static", entry.shared_bytes)));
    rows.join("\n")
}

/// What the kernel takes once it is compiled.
fn resources(kernel: &Kernel, by_ptxas: bool) -> String {
    let program = kernel.program();
    let frame = program.functions[0].signature.frame_bytes;
    let calls = match program.functions.len() - 1 {
        0 => String::new(),
        count => format!(", and the frames of {}", counted(count, "function")),
    };
    let spills = match kernel.lowered().spill_bytes {
        0 => String::new(),
        bytes => format!("; it spills to {bytes} bytes"),
    };
    let basis = if by_ptxas { "from ptxas" } else { "estimated" };
    [
        row("local", format!("{frame} bytes a thread{calls}")),
        row("registers", format!("{} a thread, {basis}{spills}", kernel.registers())),
        row("instructions", format!("{} after lowering\n", program.insts.len())),
    ]
    .join("\n")
}
