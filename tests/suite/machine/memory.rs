//! The memory system against its formulas.

use super::{Bench, assert_near};

/// Each thread makes `loads` dependent loads, `stride` bytes apart, of zeros.
fn dependent_loads(loads: u32, stride: u64) -> String {
    format!(
        "mov.u32 %r2, 0; L: ld.global.u32 %r1, [%mine]; cvt.u64.u32 %rd1, %r1; add.u64 %mine, %mine, {stride};
         add.u64 %mine, %mine, %rd1; add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, {loads}; @%p0 bra L;
         setp.eq.u64 %p0, %mine, 0; @%p0 trap;"
    )
}

#[test]
fn bandwidth_follows_littles_law_and_then_saturates() {
    let bench = Bench::on("v100")
        .set("sms", 8)
        .set("dram.gbps", 50)
        .set("dram.channels", 2)
        .set("dram.refresh_ns", 0);
    let run = |warps: u64| {
        let threads = 8 * warps * 32;
        bench.clone().words(threads * 64).run(&dependent_loads(64, 4 * threads), 8 * warps, 32)
    };
    let lap = |warps| run(warps).get("time_ns") / 64.0;
    let unloaded =
        bench.clone().words(32 * 64 * 64).run(&dependent_loads(64, 128 * 64), 1, 32).get("time_ns")
            / 64.0;
    for warps in [1, 2, 4] {
        assert_near(run(warps).get("dram_gbps"), (8 * warps * 128) as f64 / unloaded, 0.1);
    }
    assert_near(run(32).get("dram_gbps"), 50.0 * bench.key("dram.efficiency"), 0.04);
    assert!(lap(32) > 1.8 * unloaded, "latency grows under load");
}

#[test]
fn sectors_follow_the_stride() {
    for (stride, sectors) in [(0, 1.0), (1, 4.0), (2, 8.0), (4, 16.0), (8, 32.0), (33, 32.0)] {
        let body = format!(
            "mad.wide.u32 %rd1, %t, {}, %data; ld.global.u32 %r1, [%rd1]; st.global.u32 [%rd1], %r1;",
            4 * stride
        );
        let run = Bench::as_written().run(&body, 1, 32);
        let names = [
            "global_load_requests",
            "global_load_sectors",
            "global_store_requests",
            "global_store_sectors",
        ];
        assert_eq!(
            names.map(|name| run.get(name)),
            [1.0, sectors, 1.0, sectors],
            "stride {stride}"
        );
    }
    assert_eq!(
        Bench::as_written().run("ld.global.u32 %r1, [%mine+4];", 1, 32).get("global_load_sectors"),
        5.0
    );
}

#[test]
fn bank_conflicts_follow_the_stride_and_cost_a_cycle_each() {
    let run = |load: &str, bytes: u32| {
        let load = format!("ld.volatile.shared.{load}, [%r1];").repeat(100);
        Bench::as_written().run(
            &format!(".shared .align 16 .b8 tile[8192]; mul.lo.u32 %r1, %t, {bytes}; {load}"),
            1,
            32,
        )
    };
    for (words, conflicts) in [(0, 0), (1, 0), (2, 1), (3, 0), (4, 3), (12, 3), (32, 31), (33, 0)] {
        assert_eq!(
            run("u32 %r2", 4 * words).get("shared_bank_conflicts"),
            f64::from(100 * conflicts),
            "stride {words}"
        );
    }
    assert_eq!(run("u64 %rd1", 8).get("shared_bank_conflicts"), 0.0);
    assert_eq!(run("u64 %rd1", 16).get("shared_bank_conflicts"), 200.0);
    assert_eq!(run("v4.u32 {%r2, %r3, %r4, %r5}", 16).get("shared_bank_conflicts"), 0.0);
    assert_eq!(run("v4.u32 {%r2, %r3, %r4, %r5}", 128).get("shared_bank_conflicts"), 2800.0);
    assert_near(run("u32 %r2", 128).get("cycles"), 3200.0, 0.06);
}

#[test]
fn a_mebibyte_comes_from_dram_once_and_then_from_l2() {
    let bench = Bench::on("a100").words(1 << 18);
    let read =
        |times| bench.try_repeat("ld.volatile.global.u32 %r1, [%mine];", 1024, 256, times).unwrap();
    assert_eq!((read(1).get("dram_read_bytes"), read(1).get("l2_hit_rate")), (1048576.0, 0.0));
    assert_eq!((read(2).get("dram_read_bytes"), read(2).get("l2_hit_rate")), (0.0, 1.0));
}

#[test]
fn a_load_takes_the_latency_of_the_level_that_holds_it() {
    let bench = Bench::on("v100").set("compiler.optimize", false);
    let chase = |hint: &str, loads| {
        let body =
            format!("ld.global{hint}.u64 %rd1, [%data]; add.u64 %data, %data, %rd1;").repeat(loads);
        bench.run(&body, 1, 1).get("cycles")
    };
    let each = |hint| (chase(hint, 110) - chase(hint, 10)) / 100.0 - bench.key("alu.int_latency");
    assert_eq!(each(""), bench.key("l1.latency"));
    assert_eq!(
        each(".cg"),
        bench.key("l1.latency") + 2.0 * bench.key("noc.latency") + bench.key("l2.latency")
    );
}

#[test]
fn l1_thrashes_when_a_loop_outgrows_it() {
    let hit_rate = |lines| {
        let body = format!(
            "mov.u32 %r3, 0; mov.u64 %rd2, %mine; AGAIN: mov.u64 %mine, %rd2; {} add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 4; @%p1 bra AGAIN;",
            dependent_loads(lines, 128)
        );
        Bench::on("v100")
            .set("l1.kib", 32)
            .set("l1.reserved_kib", 0)
            .words(1 << 15)
            .run(&body, 1, 32)
            .get("l1_hit_rate")
    };
    assert_eq!((hit_rate(256), hit_rate(320)), (0.75, 0.0));
}

#[test]
fn a_whole_sector_is_written_without_a_fetch_and_part_of_one_needs_it() {
    let bench = Bench::on("v100").set("l2.kib", 192).words(1 << 20);
    let whole = bench.run("st.global.u32 [%mine], %t;", 2048, 256);
    assert_eq!(whole.get("dram_read_bytes"), 0.0);
    assert_eq!(whole.get("dram_write_bytes") + whole.get("l2_dirty_bytes"), f64::from(2048 << 10));
    let partial =
        bench.run("mad.wide.u32 %rd1, %i, 8, %data; st.global.u32 [%rd1], %t;", 2048, 256);
    let evicted = f64::from((2 * 2048 - 192) << 10);
    assert_eq!(partial.get("dram_read_bytes"), evicted);
}

#[test]
fn full_miss_entries_push_back_on_the_warps() {
    let body: String =
        (0..16).map(|n| format!("ld.global.u32 %r{}, [%mine+{}];", n + 1, n * 4096)).collect();
    let run = |entries| {
        Bench::as_written().set("l1.miss_entries", entries).words(1 << 15).run(&body, 1, 1024)
    };
    assert!(run(8).get("cycles") > 10.0 * run(512).get("cycles"));
    assert!(run(8).get("stall_lg_throttle") > 0.7);
}

#[test]
fn an_asynchronous_copy_hides_its_latency_until_it_is_awaited() {
    let (copy, wait) = (
        "cp.async.ca.shared.global [%r1], [%mine], 4; cp.async.commit_group;",
        "cp.async.wait_group 0;",
    );
    let cycles = |steps: [&str; 3]| {
        let body =
            format!(".shared .align 4 .b8 tile[128]; shl.b32 %r1, %t, 2; {}", steps.concat());
        Bench::as_written().run(&body, 1, 32).get("cycles")
    };
    let work = "add.f32 %f1, %f1, %f2;".repeat(75);
    assert_near(cycles([copy, wait, &work]) - cycles([copy, &work, wait]), 300.0, 0.05);
}

#[test]
fn each_lane_reaches_its_own_word_whatever_the_pattern_in_each_half_warp() {
    for (warp_size, step, gap) in [32, 64].into_iter().flat_map(|warp_size| {
        [(0, 0), (0, 5), (1, 0), (1, 16), (1, 40), (2, 1)].map(|(step, gap)| (warp_size, step, gap))
    }) {
        let index = |thread: u32| thread % 16 * step + thread / 16 * gap;
        let body = format!(
            "st.global.u32 [%mine], %t; st.global.u32 [%mine+256], 7; bar.sync 0;
            and.b32 %r1, %t, 15; shr.u32 %r2, %t, 4; mul.lo.u32 %r1, %r1, {step};
            mad.lo.u32 %r1, %r2, {gap}, %r1; mad.wide.u32 %rd1, %r1, 4, %data;
            ld.global.u32 %r3, [%rd1]; st.global.u32 [%mine+1024], %r3; st.global.u32 [%rd1+2048], %r1;"
        );
        let data = Bench::on("v100").set("warp_size", warp_size).run(&body, 1, 64).data;
        for thread in 0..64 {
            let word = index(thread) as usize;
            assert_eq!(data[256 + thread as usize], data[word], "step {step}, gap {gap}");
            assert_eq!(data[512 + word], index(thread), "step {step}, gap {gap}");
        }
    }
}
