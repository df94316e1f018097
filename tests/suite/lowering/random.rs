//! Lowering never changes a value: random kernels give what they give when run as written.

use std::fs;
use std::ops::Range;

use super::random_ptx::{self, BYTES_PER_THREAD, INPUT_BYTES, THREADS};

use crate::support::warpsim;

/// Each moves what the passes do: long predicated arms and a large budget, little unrolling, other
/// instruction sets, and so few registers that most values spill.
const DESIGNS: &str = r#"
[sweep]
design = [
  { name = "default", "gpu.divergence" = "independent" },
  { name = "eager", "gpu.divergence" = "stack", "gpu.compiler.predicate_limit" = 40, "gpu.sm.max_threads" = 256 },
  { name = "timid", "gpu.divergence" = "goto_join", "gpu.compiler.predicate_limit" = 0, "gpu.compiler.unroll_limit" = 24 },
  { name = "scalar", "gpu.divergence" = "exec_mask" },
  { name = "flat", "gpu.divergence" = "predicated" },
  { name = "volta", "gpu.compute_capability" = 7.0, "gpu.sm.max_thread_registers" = 16 },
  { name = "blackwell", "gpu.compute_capability" = 12.0 },
  { name = "cramped", "gpu.divergence" = "stack", "gpu.sm.max_thread_registers" = 16, "gpu.compiler.predicate_limit" = 40 },
]
"#;

/// Runs each kernel into a buffer of its own, named for its seed, and does `action` with a file.
fn scenario(seeds: Range<u64>, action: &str) -> String {
    let step = |seed| {
        format!(
            "[buffers.seed{seed}]\ntype = 'u32'\nlen = {}\n{action} = '{seed}.npy'\n\
             [[step]]\nfile = 'random.ptx'\nkernel = 'k{seed}'\ngrid = 1\nblock = {THREADS}\n\
             args = ['seed{seed}', 'input', 0x1234f9f3]\n",
            THREADS * BYTES_PER_THREAD / 4
        )
    };
    let input =
        format!("[buffers.input]\ntype = 'u8'\nlen = {INPUT_BYTES}\ninit = 'randint(0, 255)'");
    format!("gpu = 'a100'\n{input}\n{}", seeds.map(step).collect::<String>())
}

#[test]
fn random_kernels_give_the_same_bytes_as_written_and_lowered() {
    let kernels = std::env::var("RANDOM_KERNELS").map_or(200, |count| count.parse().unwrap());
    for first in (0..kernels).step_by(200) {
        let (seeds, folder) = (first..first + 200, tempfile::tempdir().unwrap());
        let write = |name: &str, text: String| fs::write(folder.path().join(name), text).unwrap();
        let header = ".version 8.0\n.target sm_80\n.address_size 64\n".to_owned();
        write("random.ptx", header + &seeds.clone().map(random_ptx::kernel).collect::<String>());
        write("written.toml", scenario(seeds.clone(), "save"));
        write("lowered.toml", scenario(seeds, "expect_file") + DESIGNS);
        let run = |arguments: &[&str]| {
            warpsim().current_dir(&folder).arg("run").args(arguments).assert().success();
        };
        run(&["written.toml", "--functional", "--set", "gpu.compiler.optimize=false"]);
        run(&["lowered.toml", "--functional"]);
    }
}
