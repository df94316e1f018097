//! What a program hears of its mistakes, and what its user does.

use super::{Bench, column};

#[test]
fn a_fault_and_the_output_before_it_reach_the_program_when_it_waits_and_last_until_a_reset() {
    let bench = Bench::with_main(
        "int *data = allocate(4);
         launch(&say, 1, 0, 0);
         SHOW(launch(&add, 1, (char *)data + 2, 0));
         SHOW(launch(&add, 1, data, 0));
         SHOW(CALL(cudaDeviceSynchronize));
         CALL(cudaGetLastError);
         SHOW(CALL(cudaMalloc, &data, 4));
         CALL(cudaDeviceReset);
         SHOW(CALL(cudaMalloc, &data, 4));",
    );
    let misaligned = "cudaErrorMisalignedAddress";
    (bench.exec("").succeeds())
        .prints(&format!("cudaSuccess cudaSuccess device {misaligned} {misaligned} cudaSuccess"))
        .says_once("app.0.ptx:19: block (0,0,0) thread (0,0,0) loads 4 bytes at offset 2");
    assert_eq!(column(&bench.launches(), "status"), ["ok", "fault"]);
    let saved = std::fs::read_to_string(bench.path("results/app/app.0.ptx")).unwrap();
    assert!(saved.lines().nth(18).unwrap().contains("ld.u32"));
}

#[test]
fn a_call_that_is_not_supported_says_so_once_and_its_error_is_its_own_threads() {
    Bench::with_source(
        "void *ask(void *unused) { SHOW(CALL(cudaGetLastError)); return 0; }
         int main(void) {
             CALL(cudaGraphCreate);
             SHOW(CALL(cudaGraphCreate));
             pthread_t other;
             pthread_create(&other, 0, ask, 0);
             pthread_join(other, 0);
             ask(0), ask(0);
         }",
    )
    .exec("")
    .prints("cudaErrorNotSupported cudaSuccess cudaErrorNotSupported cudaSuccess")
    .says_once("`cudaGraphCreate` is not supported");
}

#[test]
fn a_load_just_outside_a_buffer_is_a_fault_unless_it_is_allowed_and_a_store_always_is() {
    let bench = Bench::with_main(
        r#"int *data = allocate(4);
           CALL(cudaMemset, data, 1, 16);
           launch(&add, 4, data, -2);
           printf("%d\n", first_of(data));
           launch(&add, 5, data, 0);
           SHOW(CALL(cudaDeviceSynchronize));"#,
    );
    bench.exec("").prints("-1 cudaErrorIllegalAddress").says_once("`--allow-stray-loads`");
    (bench.exec("--allow-stray-loads").prints("1 cudaErrorIllegalAddress")).says_once(
        "offset -8 of buffer `cudaMalloc #1`, which has 16 bytes: out of bounds; it gets zeros",
    );
}

#[test]
fn a_kernel_that_passes_max_cycles_times_out() {
    Bench::with_main("launch(&spin, 1, allocate(1), 0); SHOW(CALL(cudaDeviceSynchronize));")
        .exec("--set max_cycles=10000")
        .prints("cudaErrorLaunchTimeout");
}

#[test]
fn a_command_line_that_cannot_run_is_refused_with_a_remedy() {
    let bench = Bench::with_main("");
    for (arguments, remedy) in [
        ("app", "write it as `./app`"),
        ("./app.c", "give a script to its interpreter"),
        ("./absent", "give the path of a program"),
        ("--set gpu.smss=4 ./app", "did you mean"),
        ("--set gpu.scheduler=gtoo ./app", "did you mean `gto`"),
        ("--set seed ./app", "KEY=VALUE"),
        ("--time-launches 5-2 ./app", "FIRST-LAST"),
        ("--nvcc=-O3 ./app", "is for a .cu file"),
    ] {
        bench.warpsim(&format!("exec {arguments}")).ends_with(2).says_once(remedy);
    }
    assert!(bench.has_left_no_files());
}

#[test]
fn a_program_that_needs_a_closed_library_is_refused_unless_forced() {
    let bench = Bench::new();
    std::fs::write(bench.path("library.c"), "int cublasCreate_v2(void) { return 7; }").unwrap();
    let main = "int cublasCreate_v2(void); int main(void) { return cublasCreate_v2(); }";
    std::fs::write(bench.path("app.c"), main).unwrap();
    for arguments in
        ["-shared -fPIC library.c -o libcublas.so", "app.c -o app -L. -lcublas -Wl,-rpath,."]
    {
        bench.run(std::process::Command::new("cc").args(arguments.split(' '))).succeeds();
    }
    bench.exec("").ends_with(2).says_once("uses cuBLAS, a closed library");
    bench.exec("--force").ends_with(7);
}
