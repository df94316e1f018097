//! Warp instructions a second on the kernels in `cases/`, timed and functional: `cargo bench`.
//! A word after `--` picks cases by name, and `WARPSIM_BASELINE_ISA=1` turns the vector path off.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use warpsim::{Overrides, Scenario, Simulator, Status};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 7;

/// The instructions of a case, and its best time from reading the scenario to checking its outputs.
fn measure(case: &Path, overrides: &Overrides) -> Result<(f64, f64), Box<dyn Error>> {
    let (mut instructions, mut best) = (0.0, f64::INFINITY);
    for _ in 0..RUNS {
        let start = Instant::now();
        let outcome = Scenario::load(&Simulator::new(), case, overrides.clone())?.run()?.remove(0);
        best = best.min(start.elapsed().as_secs_f64());
        if outcome.status != Status::Ok {
            return Err(outcome.error.into());
        }
        instructions = outcome.number("warp_instructions").unwrap_or(0.0);
    }
    Ok((instructions, best))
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
            let (instructions, timed) = measure(&case, &Overrides::default())?;
            let (_, functional) = measure(&case, &Overrides::default().functional())?;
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
