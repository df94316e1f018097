//! Kernels that go wrong say where and why.

use warpsim::{FailureKind, Launch, Module, Simulator};

use super::{Bench, FIRST_LINE, kernel_with};

#[track_caller]
fn assert_fails(bench: &Bench, body: &str, threads: u64, kind: FailureKind, wanted: &[&str]) {
    for functional in [false, true] {
        let failure =
            bench.clone().functional(functional).try_run(body, 2, threads).err().expect(body);
        assert!(
            failure.kind == kind && wanted.iter().all(|part| failure.message.contains(part)),
            "{failure:?}"
        );
    }
}

#[test]
fn a_stray_access_in_any_space_names_its_line_block_thread_and_offset() {
    let (bench, line) = (Bench::on("a100").words(128), format!("test.ptx:{FIRST_LINE}: block ("));
    for (body, wanted) in [
        (
            "st.global.u32 [%mine+4], %t;",
            "block (1,0,0) thread (63,0,0) stores 4 bytes at offset 512 of buffer `data`, which has 512",
        ),
        ("st.global.u8 [%data+512], %t;", "offset 512 of buffer `data`"),
        (
            "ld.volatile.global.u32 %r1, [%mine+-4];",
            "thread (0,0,0) loads 4 bytes at offset -4 of buffer `data`",
        ),
        ("mov.u64 %rd1, 0; st.u32 [%rd1+8], %t;", "offset 8 from a null pointer"),
        (
            "st.global.u32 [%mine+2], %t;",
            "offset 2 of buffer `data`, which has 512 bytes: misaligned",
        ),
        ("st.global.v2.u32 [%mine], {%t, %t};", "thread (1,0,0) stores 8 bytes at offset 4"),
        ("red.global.add.u32 [%data+512], 1;", "atomically updates 4 bytes at offset 512"),
        (
            ".shared .align 4 .b8 tile[252]; shl.b32 %r1, %t, 2; st.shared.u32 [%r1], %t;",
            "thread (63,0,0) stores 4 bytes at offset 252 of shared memory",
        ),
        (
            ".local .align 4 .b8 own[16]; mov.u64 %rd1, own; mad.wide.u32 %rd1, %t, 4, %rd1; st.local.u32 [%rd1], %t;",
            "of local memory",
        ),
        (
            ".const .align 4 .b8 table[8]; mov.u64 %rd1, table; mad.wide.u32 %rd1, %t, 4, %rd1; ld.const.u32 %r1, [%rd1]; st.global.u32 [%mine], %r1;",
            "offset 8 of buffer `table`",
        ),
        ("trap;", "executed `trap`"),
        (
            "T: .branchtargets A, A; brx.idx %t, T; A: st.global.u32 [%mine], %t;",
            "thread (2,0,0) branches to entry 2 of a table of 2",
        ),
    ] {
        assert_fails(&bench, body, 64, FailureKind::Fault, &[&line, wanted]);
    }
}

#[test]
fn endless_recursion_overflows_the_stack() {
    assert_fails(
        &Bench::on("a100"),
        "call again; ---\n.func again() {\n call again; ret; }",
        32,
        FailureKind::Fault,
        &["stack overflow", "gpu.sm.stack_kib"],
    );
}

#[test]
fn a_deadlock_says_which_warps_wait_where_and_for_what() {
    let body = "setp.lt.u32 %p0, %t, 32; @%p0 bra A; bar.sync 1; ret;\nA: bar.sync 2;";
    let (second, first) = (
        format!("warp 0: lanes 0-31 wait at test.ptx:{} for barrier 2", FIRST_LINE + 1),
        "warps 1-3: lanes 0-31 wait",
    );
    assert_fails(
        &Bench::on("a100"),
        body,
        128,
        FailureKind::Deadlock,
        &[&second, first, "96 threads of the whole block"],
    );
    let body = "setp.lt.u32 %p0, %t, 4; @%p0 bra A; bar.sync 0; ret; A: bar.warp.sync -1;";
    assert_fails(
        &Bench::on("a100"),
        body,
        32,
        FailureKind::Deadlock,
        &["lanes 0-3 wait at", "for lanes 4-31"],
    );
}

#[test]
fn a_spin_that_can_never_end_is_a_deadlock_even_if_it_counts_sleeps_or_meets() {
    for extra in ["", "add.u32 %r2, %r2, 1;", "nanosleep.u32 5000;", "bar.sync 0;"] {
        let body = format!(
            "L: ld.volatile.global.u32 %r1, [%data]; {extra} setp.eq.u32 %p0, %r1, 0; @%p0 bra L; st.global.u32 [%mine], %r2;"
        );
        assert_fails(
            &Bench::on("a100"),
            &body,
            256,
            FailureKind::Deadlock,
            &["can never end", "spin"],
        );
    }
}

#[test]
fn a_long_loop_that_does_end_is_not_taken_for_a_spin() {
    let body = "L: ld.volatile.global.u32 %r1, [%data]; add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 600000; @%p0 bra L; st.global.u32 [%data+4], %r2;";
    assert_eq!(Bench::on("a100").functional(true).run(body, 1, 1).data[1], 600_000);
}

#[test]
fn a_runaway_kernel_stops_at_max_cycles_and_says_how_to_raise_it() {
    let mut bench = Bench::on("a100");
    bench.options.max_cycles = Some(20_000);
    assert_fails(
        &bench,
        "L: red.global.add.u32 [%mine], 1; bra L;",
        32,
        FailureKind::Timeout,
        &["20000 cycles", "raise `max_cycles`"],
    );
}

#[test]
fn an_impossible_launch_is_invalid_and_names_the_limit() {
    let (bench, module) =
        (Bench::on("a100"), Module::from_text("test.ptx", &kernel_with("")).unwrap());
    for (grid, block, registers, shared_bytes, wanted) in [
        ([1, 1, 1], [2048, 1, 1], 32, 0, "limit of 1024"),
        ([1, 1, 1], [1024, 1, 1], 65, 0, "65536 registers of an SM; use at most 64"),
        ([1, 1, 1], [32, 1, 1], 256, 0, "limit of 255"),
        ([1, 1, 1], [1, 1, 65], 32, 0, "from 1 to 64"),
        ([1, 65536, 1], [1, 1, 1], 32, 0, "from 1 to 65535"),
        ([0, 1, 1], [1, 1, 1], 32, 0, "grid's x is 0"),
        ([1, 1, 1], [u64::MAX; 3], 32, 0, "limit of 1024"),
        ([1, 1, 1], [32, 1, 1], 32, u64::MAX, "164 KiB"),
    ] {
        let kernel =
            Simulator::new().compile(&module, "test", &bench.config, Some(registers)).unwrap();
        let mut launch = Launch::new(grid, block).argument([0; 8]);
        launch.shared_bytes = shared_bytes;
        let failure = bench.gpu().launch(&kernel, &launch).unwrap_err();
        assert!(
            failure.kind == FailureKind::Invalid && failure.message.contains(wanted),
            "{failure}"
        );
    }
    assert!(bench.gpu().allocate("huge", 81 << 30).unwrap_err().message.contains("80 GiB"));
}

#[test]
fn hardware_that_the_gpu_lacks_is_refused_before_the_launch_by_key_and_line() {
    for (key, value, body, name) in [
        ("alu.fp64_lanes", 0, "add.f64 %rd1, %rd1, %rd1;", "add.f64"),
        ("alu.sfu_lanes", 0, "@%p0 sin.approx.f32 %f1, %f1;", "sin.approx.f32"),
        ("alu.half_lanes", 0, "add.f16x2 %r1, %r1, %r1;", "add.f16x2"),
        ("warp_size", 16, "vote.sync.ballot.b32 %r1, %p0, -1;", "vote.sync.ballot.b32"),
    ] {
        let module = Module::from_text("test.ptx", &kernel_with(body)).unwrap();
        let error = Simulator::new()
            .compile(&module, "test", &Bench::on("a100").set(key, value).config, None)
            .err()
            .unwrap()
            .one_line();
        assert!(
            error.starts_with(&format!("test.ptx:{FIRST_LINE}: `{name}`")) && error.contains(key),
            "{error}"
        );
    }
}
