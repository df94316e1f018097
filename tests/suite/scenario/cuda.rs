//! `.cu` files.

use std::fs;

use super::{Desk, finish};

#[test]
fn without_nvcc_the_error_says_how_to_get_it() {
    let desk = Desk::new();
    desk.edit("saxpy.toml", "kernels.ptx", "kernels.cu");
    let mut command = desk.command("run saxpy.toml");
    command.env("PATH", desk.path("")).env_remove("CUDA_HOME").env_remove("CUDA_PATH");
    assert_eq!(finish(&mut command).says("install the CUDA toolkit").code, Some(2));
}

#[test]
#[ignore = "needs nvcc"]
fn each_variant_is_compiled_once_and_again_when_a_header_changes() {
    let desk = Desk::new();
    desk.write("shift.h", "#define OFFSET (SHIFT + 1)\n");
    desk.edit("saxpy.toml", "kernels.ptx", "kernels.cu");
    desk.edit("saxpy.toml", "2 * (i % 7 - 3)", "2 * (i % 7 - 3) + shift + 1");
    desk.append("saxpy.toml", "defines = { SHIFT = 'shift' }\nflags = '-include shift.h'");
    desk.append("saxpy.toml", "[sweep]\nshift = [3, 0.5]\nthreads = [32, 64]");
    let entries = || {
        let entries = fs::read_dir(desk.path("cache/nvcc")).unwrap().flatten();
        entries.map(|entry| entry.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>()
    };
    desk.expect(0, "run saxpy.toml");
    let first = entries();
    desk.expect(0, "run saxpy.toml");
    assert!(first.len() == 2 && entries() == first);

    desk.write("shift.h", "#define OFFSET (SHIFT + 2)\n");
    desk.expect(1, "run saxpy.toml --resume --set shift=3").says("mismatch");
    desk.write("shift.h", "#define OFFSET undeclared\n");
    desk.expect(2, "run saxpy.toml --set shift=3").says("nvcc failed").says("undeclared");
}

#[test]
#[ignore = "needs nvcc"]
fn the_registers_and_spills_are_those_of_ptxas() {
    let desk = Desk::new();
    desk.write(
        "wide.cu",
        "__global__ void wide(volatile float* x) {
             float held[96];
             _Pragma(\"unroll\") for (int k = 0; k < 96; k++) held[k] = x[k];
             _Pragma(\"unroll\") for (int k = 0; k < 96; k++) x[k] = held[95 - k];
         }",
    );
    let results = desk.run_text(
        0,
        "buffers.x = { type = 'f32', len = 96 }
         step = [{ file = 'wide.cu', flags = ['-maxrregcount={most}'], grid = 1, block = 32, args = ['x'] }]
         sweep.most = [32, 64, 255]",
    );
    let issued = results.numbers("warp_instructions");
    assert!(issued[0] > issued[1] + 40.0 && issued[1] > issued[2] + 40.0, "{issued:?}");
}

#[test]
#[ignore = "needs nvcc"]
fn relocatable_code_has_the_registers_of_its_callees() {
    let desk = Desk::new();
    desk.write(
        "calls.cu",
        "__device__ __noinline__ void wide(volatile float* x) {
             float held[96];
             _Pragma(\"unroll\") for (int k = 0; k < 96; k++) held[k] = x[k];
             _Pragma(\"unroll\") for (int k = 0; k < 96; k++) x[k] = held[95 - k];
         }
         __global__ void calls(float* x) { wide(x); }",
    );
    let results = desk.run_text(
        0,
        "buffers.x = { type = 'f32', len = 96 }
         step = [{ file = 'calls.cu', flags = ['-rdc=true'], grid = 1, block = 256, args = ['x'] }]",
    );
    assert!(results.numbers("occupancy")[0] <= 0.25);
}
