//! Issue, pipes, branches and barriers against their formulas.

use super::{Bench, assert_near};

fn fmas(count: usize, chains: usize) -> String {
    (0..count).map(|n| format!("fma.rn.f32 %f{0}, %f{0}, %f30, %f31;\n", n % chains)).collect()
}

/// `paths` arms of equal length, chosen by the remainder of `%r1`.
fn arms(paths: usize) -> String {
    let arm = |n| {
        format!("setp.ne.u32 %p0, %r1, {n}; @%p0 bra NOT{n}; {} bra END; NOT{n}:\n", fmas(600, 1))
    };
    format!("and.b32 %r1, %r1, {}; {} END:", paths - 1, (0..paths).map(arm).collect::<String>())
}

#[test]
fn k_paths_in_a_warp_cost_k_times_one_and_warps_that_agree_pay_nothing() {
    for model in ["stack", "independent", "exec_mask", "goto_join"] {
        let bench = Bench::as_written().set("divergence", model);
        let run =
            |selector: &str, paths| bench.run(&format!("{selector}; {}", arms(paths)), 1, 256);
        let uniform = run("mov.u32 %r1, %t", 1).get("cycles");
        for paths in [2, 4, 8] {
            let split = run("mov.u32 %r1, %t", paths);
            assert_near(split.get("cycles") / uniform, paths as f64, 0.05);
            assert_near(split.get("simt_efficiency"), 1.0 / paths as f64, 0.08);
        }
        let by_warp = run("shr.u32 %r1, %t, 5", 2);
        assert_near(by_warp.get("cycles"), uniform, 0.03);
        assert_eq!(by_warp.get("divergent_branches"), 0.0);
    }
}

#[test]
fn predication_issues_both_arms_even_when_all_lanes_agree() {
    let run = |model| {
        Bench::as_written().set("divergence", model).run(
            &format!("mov.u32 %r1, 0; {}", arms(2)),
            1,
            32,
        )
    };
    assert_near(
        run("predicated").get("warp_instructions"),
        2.0 * run("stack").get("warp_instructions"),
        0.02,
    );
}

#[test]
fn dependent_fmas_fill_the_pipe_at_latency_over_interval_warps_and_two_chains_at_half_as_many() {
    for (latency, lanes) in [(4, 64), (8, 64), (8, 128)] {
        let bench =
            Bench::as_written().set("alu.fp32_latency", latency).set("alu.fp32_lanes", lanes);
        let interval = 128 / lanes;
        for (chains, warps) in
            [1, 2].into_iter().flat_map(|chains| [1, 2, 4, 8].map(|warps| (chains, warps)))
        {
            let run = bench.run(&fmas(2000, chains as usize), 1, 128 * warps as u64);
            let pipe_use = f64::from(2000 * warps * interval) / run.get("cycles");
            assert_near(
                pipe_use,
                (f64::from(warps * chains * interval) / f64::from(latency)).min(1.0),
                0.03,
            );
        }
    }
}

#[test]
fn the_lanes_of_an_sm_do_the_same_work_at_every_warp_width() {
    let cycles = |width| {
        Bench::as_written().set("warp_size", width).run(&fmas(1000, 2), 1, 1024).get("cycles")
    };
    for width in [8, 16, 32, 64] {
        assert_near(cycles(width), 1000.0 * 1024.0 / 64.0, 0.03);
    }
}

#[test]
fn four_schedulers_share_an_fp64_pipe_of_two_lanes() {
    let bench = Bench::on("a40").set("compiler.optimize", false).set("scheduler", "lrr");
    let run = bench.run(&"add.f64 %rd1, %rd1, %rd2;".repeat(200), 1, 512);
    assert_near(run.get("cycles"), 200.0 * 512.0 / 2.0, 0.02);
    assert!(run.get("stall_math_pipe_throttle") > 0.5);
}

#[test]
fn a_zero_numerator_puts_thirteen_more_instructions_through_the_fp64_pipe() {
    let cycles = |numerator: u32| {
        let body = format!(
            "or.b32 %r1, %t, 1; cvt.rn.f64.u32 %rd1, %r1; ld.global.u32 %r2, [%mine];
             add.u32 %r2, %r2, {numerator}; cvt.rn.f64.u32 %rd2, %r2; div.rn.f64 %rd3, %rd2, %rd1;
             mov.b64 {{%r3, %r4}}, %rd3; st.global.u32 [%mine], %r4;"
        );
        Bench::on("a40").set("sms", 1).words(1 << 14).run(&body, 64, 256).get("cycles")
    };
    // Two lanes take 16 cycles over a warp.
    assert_near((cycles(0) - cycles(3)) / 512.0, 13.0 * 16.0, 0.05);
}

#[test]
fn three_fresh_sources_take_a_cycle_and_a_half_from_two_banks() {
    let body = "fma.rn.f32 %f0, %f1, %f2, %f3; fma.rn.f32 %f4, %f5, %f6, %f7;".repeat(500);
    let cycles = |banks| {
        Bench::as_written()
            .set("alu.fp32_lanes", 128)
            .set("sm.register_banks", banks)
            .run(&body, 1, 512)
            .get("cycles")
    };
    assert_near(cycles(2) / cycles(4), 1.5, 0.03);
}

#[test]
fn instructions_count_warps_and_lanes_as_written() {
    // Six instructions come before the body, and a `ret` after it.
    let run = Bench::as_written().run(&fmas(3, 1), 1, 48);
    let counts = [
        "warp_instructions",
        "thread_instructions",
        "simt_efficiency",
        "warps_launched",
        "threads_launched",
    ];
    assert_eq!(counts.map(|name| run.get(name)), [20.0, 480.0, 0.75, 2.0, 48.0]);
}

#[test]
fn a_false_guard_leaves_a_lane_active_and_a_guarded_exit_is_a_branch() {
    let run = Bench::as_written().run(
        "setp.lt.u32 %p0, %t, 8; @%p0 add.u32 %r1, %t, 1; @%p0 exit;",
        1,
        32,
    );
    let counts =
        ["thread_instructions", "branches", "divergent_branches"].map(|name| run.get(name));
    assert_eq!(counts, [9.0 * 32.0 + 24.0, 1.0, 1.0]);
}

#[test]
fn every_cycle_of_a_lone_warp_is_charged_to_one_stall() {
    let bench = Bench::as_written();
    let run = bench.run(
        "ld.global.u32 %r1, [%mine]; add.u32 %r1, %r1, 1; bar.sync 0; membar.gl; st.global.u32 [%mine], %r1;",
        1,
        32,
    );
    assert_near(run.get("stall_selected"), run.get("warp_instructions") / run.get("cycles"), 1e-12);
    assert_near(run.get("achieved_occupancy"), 1.0 / 64.0, 1e-12);
    assert_near(
        run.get("stall_membar") * run.get("cycles"),
        bench.key("fence.gpu_latency") - 1.0,
        1e-9,
    );
}

#[test]
fn a_barrier_counts_each_warp_in_a_unit_that_an_sms_blocks_share() {
    let bench = Bench::as_written();
    let each = |blocks, warps: u64| {
        let cycles =
            |count| bench.run(&"bar.sync 0;".repeat(count), blocks, 32 * warps).get("cycles");
        (cycles(210) - cycles(10)) / 200.0
    };
    let counting = bench.key("barrier.warp_interval");
    for warps in [2, 8, 32] {
        assert_eq!(each(1, warps), bench.key("barrier.latency") + counting * warps as f64);
    }
    assert_near(each(4, 16), 64.0 * counting, 0.01);
}

#[test]
fn from_hopper_on_blocks_share_out_an_sms_barriers() {
    for (gpu, blocks) in [("a100", 16.0), ("h100", 8.0), ("rtx5090", 3.0)] {
        let bench = Bench::on(gpu);
        let run = bench.run("bar.sync 0; bar.sync 7;", 1, 128);
        assert_near(run.get("occupancy") * bench.key("sm.max_threads") / 128.0, blocks, 1e-9);
    }
}

#[test]
fn the_first_warps_of_an_sms_blocks_go_to_different_schedulers() {
    let body = format!("setp.ge.u32 %p0, %t, 32; @%p0 exit; {}", fmas(6000, 4));
    for threads in [32, 64, 96, 128, 192, 256] {
        let cycles = |blocks| Bench::as_written().run(&body, blocks, threads).get("cycles");
        assert_near(cycles(4), cycles(1), 0.02);
    }
}

#[test]
fn no_warp_of_a_full_scheduler_finishes_early_and_more_warps_never_do_less() {
    for gpu in ["a100", "h100"] {
        let body = format!(
            "mov.u32 %r1, %clock; mov.u32 %r3, 0; L: {} add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 100;
             @%p0 bra L; mov.u32 %r2, %clock; sub.u32 %r2, %r2, %r1; st.global.u32 [%mine], %r2;",
            fmas(16, 1)
        );
        let run =
            |warps: u64| Bench::on(gpu).set("compiler.optimize", false).run(&body, 1, 32 * warps);
        assert_near(run(32).data[0].into(), run(32).get("cycles"), 0.03);
        let rates = [4, 8, 12, 16].map(|warps| warps as f64 / run(warps).get("cycles"));
        assert!(rates.is_sorted_by(|fewer, more| *more > 0.99 * fewer), "{gpu}: {rates:?}");
    }
}

#[test]
fn a_loop_that_outgrows_the_instruction_cache_misses_on_every_line() {
    let bench = Bench::as_written().set("icache.kib", 8);
    let run = |bench: &Bench, length| {
        let body = format!(
            "mov.u32 %r1, 0; L: {} add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 50; @%p0 bra L;",
            fmas(length, 4)
        );
        bench.run(&body, 1, 32)
    };
    assert_eq!(run(&bench, 496).get("stall_no_instruction"), 0.0);
    let miss = 2.0 * bench.key("noc.latency") + bench.key("l2.latency");
    let each_line = |ahead: u32| {
        run(&bench.clone().set("icache.prefetch_lines", ahead), 1024).get("cycles") / 50.0 / 128.0
    };
    // A line is 8 instructions, 2 cycles apart.
    assert_near(each_line(0), miss + 14.0, 0.02);
    assert_near(each_line(3), (miss + 14.0) / 4.0, 0.04);
}

#[test]
fn an_integer_multiply_leaves_half_of_a_wide_fp32_pipe_free() {
    let body = "mad.lo.u32 %r1, %r1, 3, 1; add.f32 %f1, %f1, %f1;".repeat(500);
    let cycles =
        |gpu| Bench::on(gpu).set("compiler.optimize", false).run(&body, 1, 1024).get("cycles");
    assert_near(cycles("a100"), 8.0 * 500.0 * 4.0, 0.03);
    assert_near(cycles("a40"), 8.0 * 500.0 * 2.0, 0.03);
}

#[test]
fn a_wide_product_holds_the_multiplier_twice_as_long() {
    let cycles =
        |multiply: &str| Bench::as_written().run(&multiply.repeat(500), 1, 1024).get("cycles");
    let wide = cycles("mad.wide.u32 %rd1, %t, 3, %rd1;");
    assert_near(wide / cycles("mad.lo.u32 %r1, %t, 3, %r1;"), 2.0, 0.02);
}

#[test]
fn bf16_has_half_the_lanes_of_f16_on_an_a100() {
    let cycles = |ty: &str| {
        let body = format!("fma.rn.{ty} %r1, %r1, %r1, %r1;").repeat(2000);
        Bench::as_written().run(&body, 1, 1024).get("cycles")
    };
    assert_near(cycles("f16x2"), 2000.0 * 1024.0 / 128.0, 0.03);
    assert_near(cycles("bf16x2"), 2000.0 * 1024.0 / 64.0, 0.03);
}

#[test]
fn a_warp_limit_of_one_runs_a_schedulers_warps_in_turn_yet_passes_barriers() {
    let body = format!("{0} bar.sync 0; {0}", fmas(500, 1));
    let cycles =
        |limit| Bench::as_written().set("warp_limit", limit).run(&body, 1, 256).get("cycles");
    assert_near(cycles(1) / cycles(0), 2.0, 0.04);
}

#[test]
fn paths_that_switch_on_a_stall_overlap_their_loads() {
    let arm = |offset| format!("ld.global.u32 %r1, [%mine+{offset}]; add.u32 %r2, %r1, 1;");
    let body =
        format!("setp.lt.u32 %p0, %t, 16; @%p0 bra A; {} bra B; A: {} B:", arm(0), arm(4096));
    let cycles = |on| {
        Bench::as_written()
            .set("l2.halves", 1)
            .set("dram.latency_ns", 2000)
            .set("independent.switch_on_stall", on)
            .run(&body, 1, 32)
            .get("cycles")
    };
    assert_near(cycles(false) / cycles(true), 2.0, 0.1);
}

#[test]
fn blocks_of_one_place_follow_each_other_by_the_turnaround() {
    let bench = Bench::as_written().set("sm.max_blocks", 1);
    let [one, ten] = [1, 10].map(|blocks| bench.run("", blocks, 32).get("cycles"));
    assert_eq!(ten, 10.0 * one + 9.0 * bench.key("dispatch.turnaround"));
}

#[test]
fn the_clock_and_a_sleep_agree_on_time() {
    let body = "mov.u32 %r1, %clock; nanosleep.u32 10000; mov.u32 %r2, %clock; sub.u32 %r2, %r2, %r1; st.global.u32 [%mine], %r2;";
    assert_near(Bench::on("a100").run(body, 1, 1).data[0].into(), 14100.0, 0.01);
}

#[test]
fn a_copy_takes_its_latency_and_its_bytes_over_the_link() {
    let stats =
        Bench::on("a100").set("host.gbps", 25).set("host.latency_ns", 1000).gpu().copy(25_000);
    assert_eq!(
        ["copy_ns", "total_ns", "time_ns"].map(|name| stats.metric(name).number()),
        [Some(2000.0), Some(2000.0), Some(0.0)]
    );
}

#[test]
fn printf_holds_its_warp_and_a_full_buffer_counts_what_it_loses() {
    let body =
        ".global .align 1 .b8 text[4] = {104, 105, 10}; .param .b64 format; .param .b64 arguments;
        mov.u64 %rd1, text; st.param.b64 [format], %rd1; st.param.b64 [arguments], 0;
        call vprintf, (format, arguments); ---
        .extern .func vprintf(.param .b64 format, .param .b64 arguments);";
    let run = |kib| Bench::on("a100").set("printf.buffer_kib", kib).run(body, 1, 1024);
    assert_near(run(1024).get("time_ns"), Bench::on("a100").key("printf.latency_ns"), 0.02);
    assert_eq!(run(1024).get("printf_lost"), 0.0);
    assert!((768.0..1024.0).contains(&run(1).get("printf_lost")));
}
