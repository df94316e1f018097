//! Warp instructions a second on the kernels in `cases/`, timed and functional: `cargo bench`.
//! Then the FMAs a second of the tensor cores, on the products of `tensor.toml`.
//! Last, the `large` cases, at the sizes of `large.csv`: on one core, on all, and sampled.
//! A word after `--` picks cases by name, and `WARPSIM_BASELINE_ISA=1` turns the vector path off.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use warpsim::{Overrides, Sample, Scenario, Simulator, Status};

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

/// A metric of a case, and its best time from reading the scenario to checking its outputs.
fn measure(case: &Path, overrides: &Overrides, metric: &str) -> Result<(f64, f64), Box<dyn Error>> {
    let (mut amount, mut best) = (0.0, f64::INFINITY);
    for _ in 0..RUNS {
        let start = Instant::now();
        let outcome =
            Scenario::load(&Simulator::new(), case, overrides.clone())?.run_on(1)?.remove(0);
        best = best.min(start.elapsed().as_secs_f64());
        if outcome.status != Status::Ok {
            return Err(outcome.error.into());
        }
        amount = outcome.number(metric).unwrap_or(0.0);
    }
    Ok((amount, best))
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
        let (fmas, timed) = measure(case, &overrides, "tensor_fmas")?;
        let (_, functional) = measure(case, &overrides.functional(), "tensor_fmas")?;
        let [timed, functional] = [timed, functional].map(|seconds| fmas / seconds / 1e6);
        println!("{form:6} {ty:5} {gpu:5} {fmas:11} {timed:10.0} {functional:15.0}");
    }
    Ok(())
}

/// The cycles and instructions of one run, and its time.
fn run_once(case: &Path, overrides: Overrides, cores: usize) -> Result<[f64; 3], Box<dyn Error>> {
    let start = Instant::now();
    let outcome = Scenario::load(&Simulator::new(), case, overrides)?.run_on(cores)?.remove(0);
    let figures = outcome.number("cycles").zip(outcome.number("warp_instructions"));
    let (cycles, instructions) =
        figures.filter(|_| outcome.status == Status::Ok).ok_or(outcome.error)?;
    Ok([cycles, instructions, start.elapsed().as_secs_f64()])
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
        let [cycles, instructions, seconds] = run_once(&case, sized(), 1)?;
        let [.., on_all] = run_once(&case, sized(), cores)?;
        let rate = instructions / seconds / 1e6;
        print!(
            "{:11} {instructions:12} {seconds:8.1} {rate:5.1} {:11.2}x",
            &row[0],
            seconds / on_all
        );
        for sample in [Sample::Skip, Sample::Values] {
            let [estimate, _, sampled] = run_once(&case, sized().sample(sample), 1)?;
            print!(" {:6.1}x {:+6.1}%", seconds / sampled, 100.0 * (estimate / cycles - 1.0));
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/cases");
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!("case           instructions  timed ms  M/s  functional ms   M/s  GPGPU-Sim s");
    for row in csv::Reader::from_path(folder.join("gpgpu_sim.csv"))?.records() {
        let row = row?;
        let (name, peer_seconds) = (&row[0], &row[2]);
        if name.contains(&filter) {
            let case = folder.join(name).with_extension("toml");
            let (instructions, timed) = measure(&case, &Overrides::default(), "warp_instructions")?;
            let (_, functional) =
                measure(&case, &Overrides::default().functional(), "warp_instructions")?;
            let [rate, functional_rate] =
                [timed, functional].map(|seconds| instructions / seconds / 1e6);
            let [timed, functional] = [timed, functional].map(|seconds| 1e3 * seconds);
            println!(
                "{name:14} {instructions:12} {timed:9.1} {rate:4.1} {functional:14.1} {functional_rate:5.1} {peer_seconds:>12}"
            );
        }
    }
    if "tensor".contains(&filter) {
        measure_products(&folder.with_file_name("tensor.toml"))?;
    }
    if "large".contains(&filter) {
        measure_large(&folder)?;
    }
    Ok(())
}
