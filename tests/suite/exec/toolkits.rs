//! Programs that NVIDIA's tools and Python's have built. Each prints what its `.stdout` file holds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{Bench, column, warpsim};
use crate::support::{files_under, fixture};

fn programs(extension: &str) -> Vec<PathBuf> {
    let mut files = files_under(&fixture("programs"));
    files.retain(|file| file.extension().is_some_and(|own| own == extension));
    assert!(!files.is_empty());
    files
}

fn tool(variable: &str) -> OsString {
    env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/run does"))
}

fn expected(program: &Path) -> String {
    fs::read_to_string(program.with_extension("stdout")).unwrap()
}

/// With `./app` built of `program`.
fn built(nvcc: impl AsRef<OsStr>, program: &Path, flags: &str) -> Bench {
    let (bench, mut nvcc) = (Bench::new(), Command::new(nvcc));
    bench.run(nvcc.arg(program).args(["-o", "app"]).args(flags.split(' '))).succeeds();
    bench
}

fn assert_replay_takes_the_same_cycles(bench: &Bench) {
    let mut launches = bench.launches();
    launches.retain(|launch| launch["status"] == "ok");
    if !launches.is_empty() {
        bench.warpsim("run study/app.toml --out replayed");
        let steps = bench.replayed_launches();
        let kernels = column(&launches, "kernel");
        assert_eq!(column(&launches, "cycles"), column(&steps, "cycles"), "{kernels:?}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn every_program_prints_its_answers_and_its_capture_takes_the_same_cycles() {
    for program in programs("cu") {
        let bench = Bench::new();
        fs::copy(&program, bench.path("app.cu")).unwrap();
        let ran = bench.warpsim("exec --capture study app.cu");
        assert_eq!(ran.succeeds().stdout, expected(&program), "{}", ran.stderr);
        assert!(bench.has_left_no_files());
        assert_replay_takes_the_same_cycles(&bench);
    }
}

#[test]
#[ignore = "needs nvcc 11 and 13, in WARPSIM_NVCC11 and WARPSIM_NVCC13"]
fn programs_of_cuda_11_and_13_run_too() {
    for nvcc in ["WARPSIM_NVCC11", "WARPSIM_NVCC13"] {
        for name in ["device_query", "managed_list", "properties", "volumes"] {
            let program = fixture(&format!("programs/{name}.cu"));
            let flags = "-arch=sm_80 -cudart shared --default-stream per-thread";
            let ran = built(tool(nvcc), &program, flags).exec("");
            assert_eq!(ran.succeeds().stdout, expected(&program), "{nvcc}");
        }
    }
}

#[test]
#[ignore = "needs nvcc 11, in WARPSIM_NVCC11"]
fn texture_references_read_memory_and_arrays_and_their_capture_replays() {
    let program = fixture("cuda11/texture_references.cu");
    let bench = built(tool("WARPSIM_NVCC11"), &program, "-arch=sm_60 -cudart shared");
    assert_eq!(bench.exec("--capture study").succeeds().stdout, expected(&program));
    assert_replay_takes_the_same_cycles(&bench);
}

#[test]
#[ignore = "needs nvcc, and in WARPSIM_PYTHON the packages of .ci/python-tools.txt"]
fn numba_triton_pycuda_and_kernel_tuner_print_their_answers() {
    for program in programs("py") {
        let (bench, mut command) = (Bench::new(), warpsim("exec --"));
        command.arg(tool("WARPSIM_PYTHON")).arg("-B").arg(&program);
        let ran = bench.run(command.env("TRITON_HOME", bench.path("triton")));
        assert_eq!(ran.succeeds().stdout, expected(&program), "{}", ran.stderr);
        ran.says_once("wrote launches.csv");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn files_that_are_compiled_apart_share_their_functions_and_keep_their_own_names() {
    let bench = Bench::new();
    let app = r#"#include <cstdio>
        extern __device__ int shared_count;
        __device__ int twice(int);
        static __device__ int own = 1;
        __global__ void show() { printf("app %d %d\n", own, twice(shared_count)); }
        int main() {
            int count = 20;
            cudaMemcpyToSymbol(shared_count, &count, 4);
            show<<<1, 1>>>();
            return cudaDeviceSynchronize();
        }"#;
    let other = r#"#include <cstdio>
        __device__ int shared_count;
        static __device__ int own = 2;
        __device__ int twice(int x) { printf("other\n"); return own * x; }"#;
    fs::write(bench.path("app.cu"), app).unwrap();
    fs::write(bench.path("other.cu"), other).unwrap();
    bench.warpsim("exec --nvcc '-rdc=true other.cu' app.cu").succeeds().prints("other app 1 40");
}

#[test]
#[ignore = "needs nvcc"]
fn the_static_runtime_and_a_lack_of_ptx_are_each_met_with_the_flag_that_mends_them() {
    let program = fixture("programs/symbols.cu");
    let bench = built("nvcc", &program, "-arch=sm_80 -Xlinker -s");
    bench.exec("").ends_with(2).says_once("link it with `-cudart shared`");
    bench.warpsim("exec env ./app").ends_with(1).says_once("link it with `-cudart shared`");

    let flags = "-gencode arch=compute_80,code=sm_80 -cudart shared";
    let ran = built("nvcc", &program, flags).exec("");
    ran.ends_with(1).says_once("add `-gencode arch=compute_80,code=compute_80`");
    assert!(ran.stdout.contains("error 209"));
}

#[test]
#[ignore = "needs nvcc"]
fn a_kernel_has_the_registers_that_ptxas_gave_it_for_this_gpu() {
    let bench = Bench::new();
    let mut nvcc = Command::new("nvcc");
    nvcc.arg(fixture("programs/pitched.cu"));
    let log =
        bench.run(nvcc.args("-arch=sm_80 -cudart shared -o app -Xptxas -v".split(' '))).stderr;
    bench.exec("").succeeds();
    assert!(log.contains(&format!("Used {} registers", bench.launches()[0]["registers"])), "{log}");
}

#[test]
#[ignore = "needs nvcc"]
fn kernels_of_one_name_in_two_files_are_counted_apart() {
    let bench = Bench::new();
    let file = |value| format!("static __global__ void k(int *p) {{ if (p) *p = {value}; }}");
    let main = "void other(); int main() { for (int i = 0; i < 2; i++) k<<<1, 1>>>(0), other(); }";
    fs::write(bench.path("app.cu"), file(1) + main).unwrap();
    fs::write(bench.path("other.cu"), file(2) + "void other() { k<<<1, 1>>>(0); }").unwrap();
    bench.warpsim("exec --time-first 1 --nvcc other.cu app.cu").succeeds();
    assert_eq!(column(&bench.launches(), "module"), ["0", "1", "0", "1"]);
    assert_eq!(column(&bench.launches(), "timed"), ["1", "1", "0", "0"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_reset_frees_the_heap_and_gives_variables_their_first_values() {
    let bench = Bench::new();
    let app = r#"#include <cstdio>
        __device__ int plain = 3;
        __managed__ int managed = 5;
        __global__ void use() { printf("%d %d %d\n", plain++, managed++, malloc(3 << 20) != 0); }
        int main() {
            for (int round = 0; round < 3; round++) {
                cudaDeviceSetLimit(cudaLimitMallocHeapSize, round == 1 ? 1 << 20 : 4 << 20);
                use<<<1, 1>>>(), use<<<1, 1>>>();
                cudaDeviceReset();
            }
        }"#;
    fs::write(bench.path("app.cu"), app).unwrap();
    (bench.warpsim("exec --capture study app.cu").prints("3 5 1 4 6 0 3 5 0 4 6 0 3 5 1 4 6 0"))
        .says_once("the capture ends after 2 launches");
}
