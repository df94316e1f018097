//! Memory as programs use it.

use super::Bench;

#[test]
fn memory_that_is_freed_can_be_had_again_and_a_use_after_free_is_named() {
    Bench::with_main(
        r#"int *data = 0, wrong = 0;
           for (int round = 0; round < 400; round++) {
               data = allocate(64 << 20);
               launch(&add, 1, data, 0);
               wrong += first_of(data) != 1 || CALL(cudaFree, data);
           }
           printf("%d\n", wrong);
           SHOW(CALL(cudaMalloc, &(word){0}, 81UL << 30));
           SHOW(CALL(cudaFree, data));
           launch(&add, 1, data, 0);
           SHOW(CALL(cudaDeviceSynchronize));"#,
    )
    .exec("--functional")
    .prints("0 cudaErrorMemoryAllocation cudaErrorInvalidValue cudaErrorIllegalAddress")
    .says_once("loads 4 bytes at offset 0 of buffer `cudaMalloc #400`, which has been freed");
}

#[test]
fn each_of_tens_of_thousands_of_allocations_keeps_its_own_bytes() {
    Bench::with_main(
        r#"enum { COUNT = 20000 };
           static int *device[COUNT], *managed[COUNT];
           for (int i = 0; i < COUNT; i++) {
               device[i] = allocate(1);
               CALL(cudaMallocManaged, &managed[i], 4);
               *managed[i] = i;
           }
           int wrong = 0;
           for (int i = 0; i < COUNT; i += 999) {
               CALL(cudaMemcpy, device[i], managed[i], 4, 4);
               launch(&add, 1, device[i], 0), launch(&add, 1, managed[i], 0);
               wrong += first_of(device[i]) != i + 1 || *managed[i] != i + 1 || *managed[i + 1] != i + 1;
           }
           printf("%d\n", wrong);"#,
    )
    .exec("--functional")
    .prints("0");
}

#[test]
fn a_kernel_shares_pinned_and_registered_memory_with_the_host_and_no_other() {
    Bench::with_main(
        r#"int *pinned, own[5] = {10, 20, 30, 40, 50};
           CALL(cudaMallocHost, &pinned, 1 << 20);
           pinned[200000] = 6;
           launch(&add, 1, pinned, 200000);
           CALL(cudaHostRegister, own + 1, 12);
           SHOW(CALL(cudaHostRegister, own, 8));
           launch(&add, 2, own + 1, 1);
           CALL(cudaDeviceSynchronize);
           own[3] = 0;
           launch(&add, 1, own + 3, 0);
           CALL(cudaDeviceSynchronize);
           printf("%d %d %d %d %d %d\n", pinned[0], own[0], own[1], own[2], own[3], own[4]);
           launch(&add, 1, malloc(4), 0);
           SHOW(CALL(cudaDeviceSynchronize));"#,
    )
    .exec("")
    .prints("cudaErrorHostMemoryAlreadyRegistered 7 10 31 41 1 50 cudaErrorIllegalAddress")
    .says_once("timed as if it were the card's")
    .says_once("may be a host pointer");
}

#[test]
fn a_copy_beyond_its_buffer_or_the_wrong_way_round_is_refused_whole() {
    Bench::with_main(
        r#"int *data = allocate(2), own[3] = {1, 2, 3};
           SHOW(CALL(cudaMemcpy, data, own, 12, TO_DEVICE));
           SHOW(CALL(cudaMemcpy, own, data, 4, TO_DEVICE));
           SHOW(CALL(cudaMemcpy, data, own, 4, 9));
           printf("%d %d\n", first_of(data), own[0]);"#,
    )
    .exec("")
    .prints("cudaErrorInvalidValue cudaErrorInvalidValue cudaErrorInvalidMemcpyDirection 0 1")
    .says_once("is given 12 bytes at offset 0 of buffer `cudaMalloc #1`, which has 8 bytes");
}

#[test]
fn a_texture_reference_of_cuda_11_reads_what_it_was_last_bound_to() {
    Bench::with_main(
        r#"int texels[4] = {5, 6, 7, 8}, format[5] = {32}, *data = allocate(4), *out = allocate(1);
           CALL(cudaMemcpy, data, texels, 16, TO_DEVICE);
           for (int start = 0; start < 3; start++) {
               CALL(cudaBindTexture, 0, &line, data + start, format, UINT32_MAX);
               launch(&fetch, 1, out, 2);
               printf("%d\n", first_of(out));
           }
           CALL(cudaUnbindTexture, &line);
           launch(&fetch, 1, out, 2);
           SHOW(CALL(cudaDeviceSynchronize));"#,
    )
    .exec("")
    .prints("7 8 0 cudaErrorLaunchFailure")
    .says_once("none is bound there");
}
