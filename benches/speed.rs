//! Warp instructions a second on the kernels in `cases/`, timed and functional: `cargo bench`.
//! Then the FMAs a second of the tensor cores, on the products of `tensor.toml`.
//! Last, the `large` cases, at the sizes of `large.csv`: on one core, on all, and sampled.
//! A word after `--` picks cases by name, and `WARPSIM_BASELINE_ISA=1` turns the vector path off.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use warpsim::{Outcome, Overrides, Sample, Scenario, Simulator, Status};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 7;

/// The instruction and the type of the factors.
#[rustfmt::skip]
const PRODUCTS: [(&str, &str); 12] = [
    ("mma", "f16"), ("mma", "bf16"), ("mma", "tf32"), ("mma", "e4m3"), ("mma", "s8"), ("mma", "f64"),
    ("quads", "f16"),
    ("wgmma", "f16"), ("wgmma", "bf16"), ("wgmma", "tf32"), ("wgmma", "e4m3"), ("wgmma", "s8"),
];

/// The first point of a case, and the seconds from reading its scenario to checking its outputs.
fn run(case: &Path, overrides: Overrides, cores: usize) -> Result<(Outcome, f64), Box<dyn Error>> {
    let start = Instant::now();
    let outcome = Scenario::load(&Simulator::new(), case, overrides)?.run_on(cores)?.remove(0);
    let seconds = start.elapsed().as_secs_f64();
    if outcome.status != Status::Ok {
        return Err(outcome.error.into());
    }
    Ok((outcome, seconds))
}

fn figure(outcome: &Outcome, metric: &str) -> Result<f64, String> {
    outcome.number(metric).ok_or_else(|| format!("the case has no `{metric}`"))
}

/// The quickest of several runs on one core.
fn best_run(case: &Path, overrides: &Overrides) -> Result<(Outcome, f64), Box<dyn Error>> {
    let (outcome, mut best) = run(case, overrides.clone(), 1)?;
    for _ in 1..RUNS {
        let (_, seconds) = run(case, overrides.clone(), 1)?;
        best = best.min(seconds);
    }
    Ok((outcome, best))
}

fn measure_cases(folder: &Path, filter: &str) -> Result<(), Box<dyn Error>> {
    println!("case           instructions  timed ms  M/s  functional ms   M/s  GPGPU-Sim s");
    for row in csv::Reader::from_path(folder.join("gpgpu_sim.csv"))?.records() {
        let row = row?;
        let (name, peer_seconds) = (&row[0], &row[2]);
        if name.contains(filter) {
            let case = folder.join(name).with_extension("toml");
            let (outcome, timed) = best_run(&case, &Overrides::default())?;
            let instructions = figure(&outcome, "warp_instructions")?;
            let (_, functional) = best_run(&case, &Overrides::default().functional())?;
            let [rate, functional_rate] =
                [timed, functional].map(|seconds| instructions / seconds / 1e6);
            let [timed, functional] = [timed, functional].map(|seconds| 1e3 * seconds);
            println!(
                "{name:14} {instructions:12} {timed:9.1} {rate:4.1} {functional:14.1} {functional_rate:5.1} {peer_seconds:>12}"
            );
        }
    }
    Ok(())
}

fn measure_products(case: &Path) -> Result<(), Box<dyn Error>> {
    println!("\nproduct      gpu          FMAs  timed M/s  functional M/s");
    for (form, ty) in PRODUCTS {
        let gpu = match (form, ty) {
            ("wgmma", _) => "h100",
            ("quads", _) => "v100",
            (_, "e4m3") => "l40",
            _ => "a100",
        };
        let overrides = Overrides::default().set("form", form).set("ty", ty).set("gpu", gpu);
        let (outcome, timed) = best_run(case, &overrides)?;
        let fmas = figure(&outcome, "tensor_fmas")?;
        let (_, functional) = best_run(case, &overrides.functional())?;
        let [timed, functional] = [timed, functional].map(|seconds| fmas / seconds / 1e6);
        println!("{form:6} {ty:5} {gpu:5} {fmas:11} {timed:10.0} {functional:15.0}");
    }
    Ok(())
}

fn measure_large(folder: &Path) -> Result<(), Box<dyn Error>> {
    let cores = std::thread::available_parallelism()?.get();
    println!(
        "\nlarge case  instructions  seconds   M/s  on {cores:2} cores    skip   error  values   error"
    );
    for row in csv::Reader::from_path(folder.join("large.csv"))?.records() {
        let row = row?;
        let case = folder.join(&row[0]).with_extension("toml");
        let (key, value) = row[1].split_once('=').ok_or("a size is KEY=VALUE")?;
        let sized = || Overrides::default().set(key, value);
        let (whole, seconds) = run(&case, sized(), 1)?;
        let instructions = figure(&whole, "warp_instructions")?;
        let (_, on_all) = run(&case, sized(), cores)?;
        let rate = instructions / seconds / 1e6;
        print!(
            "{:11} {instructions:12} {seconds:8.1} {rate:5.1} {:11.2}x",
            &row[0],
            seconds / on_all
        );
        for sample in [Sample::Skip, Sample::Values] {
            let (estimate, sampled) = run(&case, sized().sample(sample), 1)?;
            let error = figure(&estimate, "cycles")? / figure(&whole, "cycles")? - 1.0;
            print!(" {:6.1}x {:+6.1}%", seconds / sampled, 100.0 * error);
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/cases");
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    measure_cases(&folder, &filter)?;
    if "tensor".contains(&filter) {
        measure_products(&folder.with_file_name("tensor.toml"))?;
    }
    if "large".contains(&filter) {
        measure_large(&folder)?;
    }
    Ok(())
}
