//! Lanes a cycle for each SM, against the stall fields of ptxas 12.9 and NVIDIA's Best Practices Guide.

use super::{Trial, each, kernel};

const CARDS: [&str; 4] = ["a100", "rtx4090", "h100", "rtx5090"];

/// The cycles for 128 warps to run `steps` of `line` in eight chains. `R` is the chain's register,
/// and `S` another's.
fn cycles(gpu: &'static str, line: &str, steps: usize) -> f64 {
    let register = |chain: usize| format!("%r{}", chain % 8);
    let body = each(8, |r| format!("ld.global.b32 %r{r}, [%data+{}];", 4 * r))
        + &each(steps, |at| line.replace('R', &register(at)).replace('S', &register(at + 3)))
        + &each(8, |r| format!("st.global.b32 [%data+{}], %r{r};", 4 * r));
    Trial { gpu, blocks: 8, threads: 512, ..Trial::default() }.run(&kernel("", &body)).get("cycles")
}

/// The difference of two lengths leaves out the loads and stores.
fn lanes_a_cycle(gpu: &'static str, line: &str) -> f64 {
    128.0 * 32.0 * 512.0 / (cycles(gpu, line, 768) - cycles(gpu, line, 256))
}

#[test]
fn each_architecture_runs_an_operation_on_the_pipes_that_ptxas_picks() {
    for (line, rates) in [
        ("cvt.rn.f16x2.f32 R, R, R;", [64.0; 4]),
        ("cvt.rn.bf16x2.f32 R, R, R;", [64.0; 4]),
        ("cvt.rn.f32.s32 R, R;", [16.0, 64.0, 64.0, 64.0]),
        ("cvt.rm.f32.s32 R, R;", [16.0; 4]),
        ("add.s32 R, R, S;", [128.0; 4]),
        ("min.s32 R, R, S;", [64.0, 64.0, 64.0, 128.0]),
        ("abs.f32 R, R; neg.f32 R, R; mul.f32 R, R, S;", [64.0, 128.0, 128.0, 128.0]),
    ] {
        for (gpu, wanted) in CARDS.into_iter().zip(rates) {
            let rate = lanes_a_cycle(gpu, line);
            assert!((0.9 * wanted..1.1 * wanted).contains(&rate), "{gpu} {line} {rate}");
        }
    }
}
