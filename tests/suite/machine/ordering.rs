//! Accesses that order threads: they take effect at L2, yet never out of their own thread's order.

use super::{Bench, MODELS, assert_near};

/// Each block waits for its flag, and then sets the next one's. `%r1` is its place in the chain.
const CHAIN: &str = "mad.wide.u32 %rd1, %r1, 128, %data; setp.eq.u32 %p0, %r1, 0; @%p0 bra GO;
    WAIT: ld.volatile.global.u32 %r2, [%rd1]; setp.eq.u32 %p0, %r2, 0; @%p0 bra WAIT;
    GO: st.volatile.global.u32 [%rd1+128], 1;";

#[test]
fn a_chain_of_flags_takes_the_cycles_of_lockstep_in_either_direction() {
    for place in ["mov.u32 %r1, %i;", "sub.u32 %r1, 39, %i;"] {
        let cycles = |window| {
            let bench = Bench::on("v100").set("engine.window", window);
            bench.run(&format!("{place} {CHAIN}"), 40, 1).get("cycles")
        };
        assert_eq!(cycles(1024), cycles(1));
        assert!(cycles(1) > 39.0 * 212.0, "each link takes at least an L2 hit");
    }
}

#[test]
fn tickets_are_drawn_in_the_same_order_in_any_window() {
    let body = "mul.lo.u32 %r1, %i, 77; and.b32 %r1, %r1, 255; nanosleep.u32 %r1;
        atom.global.add.u32 %r2, [%data+8000], 1; st.global.u32 [%mine], %r2;";
    let tickets = |window| Bench::on("a100").set("engine.window", window).run(body, 100, 1).data;
    assert_eq!(tickets(1024), tickets(1));
    assert!(!tickets(1)[..100].is_sorted());
}

#[test]
fn a_thread_sees_its_plain_and_ordered_accesses_in_the_order_that_it_made_them() {
    let body = ".shared .align 4 .b8 tile[256]; shl.b32 %r9, %t, 2;
        red.global.add.u32 [%mine], 5; ld.global.u32 %r1, [%mine];
        ld.volatile.global.u32 %r2, [%mine]; st.global.u32 [%mine], 70;
        st.volatile.global.u32 [%mine+256], 1; st.global.u32 [%mine+256], 2;
        atom.add.u32 %r3, [%mine], 600; cp.async.ca.shared.global [%r9], [%mine], 4;
        cp.async.wait_all; ld.shared.u32 %r4, [%r9];
        st.global.u32 [%mine+512], %r1; st.global.u32 [%mine+768], %r2;
        st.global.u32 [%mine+1024], %r3; st.global.u32 [%mine+1280], %r4;";
    let wanted: Vec<u32> = [670, 2, 5, 5, 70, 670].iter().flat_map(|&value| [value; 64]).collect();
    for (model, mshrs) in MODELS.into_iter().zip([512, 1, 2, 512, 1]) {
        let bench = Bench::as_written().set("divergence", model).set("l1.miss_entries", mshrs);
        assert_eq!(bench.run(body, 1, 64).data[..wanted.len()], wanted, "{model}");
    }
}

#[test]
fn a_block_sees_its_reductions_after_a_barrier() {
    let body = "red.global.add.u32 [%data+8000], %t; bar.sync 0;
        ld.global.u32 %r1, [%data+8000]; st.global.u32 [%mine], %r1;";
    assert_eq!(Bench::on("a100").run(body, 1, 1024).data[..1024], [1023 * 512; 1024]);
}

#[test]
fn a_result_on_its_way_survives_a_recursive_call() {
    let body = "st.global.u32 [%mine], 1; { .param .b64 at; .param .b32 depth; .param .b32 sum;
        st.param.b64 [at], %mine; st.param.b32 [depth], 3; call (sum), descend, (at, depth);
        ld.param.b32 %r1, [sum]; } st.global.u32 [%mine+128], %r1; ---
        .func (.param .b32 sum) descend(.param .b64 at, .param .b32 depth) {
        .reg .pred %p; .reg .b32 %d, %old, %rest; .reg .b64 %a; ld.param.b64 %a, [at];
        ld.param.b32 %d, [depth]; atom.global.add.u32 %old, [%a], 1; mov.u32 %rest, 0;
        setp.eq.u32 %p, %d, 0; @%p bra DONE; sub.u32 %d, %d, 1;
        { .param .b64 a; .param .b32 d; .param .b32 s; st.param.b64 [a], %a; st.param.b32 [d], %d;
        call (s), descend, (a, d); ld.param.b32 %rest, [s]; }
        DONE: mad.lo.u32 %old, %rest, 10, %old; st.param.b32 [sum], %old; ret; }";
    assert_eq!(Bench::as_written().run(body, 1, 1).data[32], 4321);
}

#[test]
fn a_gpu_wide_fence_waits_for_its_stores_and_then_empties_l1() {
    let bench = Bench::on("v100").set("compiler.optimize", false);
    let round_trip = 2.0 * bench.key("noc.latency") + bench.key("l2.latency");
    let each = |step: &str| {
        let cycles = |count| bench.run(&step.repeat(count), 1, 1).get("cycles");
        (cycles(20) - cycles(10)) / 10.0
    };
    let fence = bench.key("fence.gpu_latency");
    assert_near(each("membar.gl;"), fence, 0.01);
    assert_near(each("st.global.u32 [%data], 0; membar.gl;"), round_trip + fence, 0.01);
    let reload = |fence: &str| {
        let load = "ld.global.u32 %r1, [%data];";
        bench.run(&format!("{load} {fence} {load}"), 1, 1).get("l1_hit_rate")
    };
    assert_eq!([reload("membar.cta;"), reload("membar.gl;")], [0.5, 0.0]);
}

#[test]
fn a_release_has_a_fence_before_it_and_an_acquire_empties_l1() {
    let bench = Bench::on("v100");
    let fenced = |access: &str| bench.run(access, 1, 1).get("stall_membar") > 0.0;
    assert!(fenced("st.release.gpu.u32 [%data], 1;") && fenced("red.release.add.u32 [%data], 1;"));
    assert!(!fenced("st.relaxed.gpu.u32 [%data], 1;"));
    let hit_rate = |order: &str| {
        let body = format!(
            "ld.global.u32 %r1, [%data]; ld.{order}.gpu.global.u64 %rd1, [%data+128];
             add.u64 %data, %data, %rd1; ld.global.u32 %r2, [%data]; st.global.v2.u32 [%data], {{%r1, %r2}};"
        );
        bench.run(&body, 1, 1).get("l1_hit_rate")
    };
    assert_eq!([hit_rate("relaxed"), hit_rate("acquire")], [1.0 / 3.0, 0.0]);
}

#[test]
fn nothing_after_an_acquire_overtakes_it_and_a_release_waits_even_as_written() {
    let bench = Bench::as_written();
    let cycles_over = |access: &str| {
        let body = format!(
            "st.global.u32 [%data+128], 1; mov.u32 %r1, %clock; {access} mov.u32 %r2, %clock;
             sub.u32 %r2, %r2, %r1; st.global.u32 [%data], %r2;"
        );
        f64::from(bench.run(&body, 1, 1).data[0])
    };
    let round_trip = 2.0 * bench.key("noc.latency") + bench.key("l2.latency");
    for access in
        ["ld.ORDER.gpu.u32 %r3, [%data+256];", "atom.ORDER.gpu.add.u32 %r3, [%data+256], 1;"]
    {
        assert!(cycles_over(&access.replace("ORDER", "acquire")) > round_trip);
        assert!(cycles_over(&access.replace("ORDER", "relaxed")) < 20.0);
    }
    assert!(cycles_over("st.release.gpu.u32 [%data+256], 1;") > 0.9 * round_trip);
}

#[test]
fn warps_that_poll_leave_an_mshr_for_the_one_that_they_wait_for() {
    let body = "mad.wide.u32 %rd1, %t, 128, %data; setp.lt.u32 %p0, %t, 992; @%p0 bra WAIT;
        nanosleep.u32 2000; mov.u32 %r1, 0;
        SET: sub.u64 %rd1, %rd1, 4096; st.volatile.global.u32 [%rd1], 1; add.u32 %r1, %r1, 1;
        setp.lt.u32 %p0, %r1, 31; @%p0 bra SET; exit;
        WAIT: ld.volatile.global.u32 %r2, [%rd1]; setp.eq.u32 %p0, %r2, 0; @%p0 bra WAIT;";
    for (scheduler, mshrs) in [("greedy_lrr", 512), ("gto", 512), ("greedy_lrr", 16), ("gto", 16)] {
        let mut bench = Bench::on("a100").set("scheduler", scheduler).set("l1.miss_entries", mshrs);
        bench.options.max_cycles = Some(2_000_000);
        assert_eq!(bench.words(1 << 15).run(body, 1, 1024).data.iter().sum::<u32>(), 992);
    }
}
