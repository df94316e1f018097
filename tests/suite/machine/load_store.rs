//! The load/store unit, shared memory and L1's limits, against their formulas.

use warpsim::{Launch, Module};

use super::{Bench, assert_near};

/// The cycles that the unit gives each of many `operation`s, after `prelude` has set `%r1` from
/// the lane's number.
fn cycles_each(bench: &Bench, prelude: &str, operation: &str) -> f64 {
    let cycles = |count| {
        let body = format!(
            ".shared .align 16 .b8 tile[4096]; mov.u32 %r1, %laneid; {prelude} {}",
            operation.repeat(count)
        );
        bench.run(&body, 1, 512).get("cycles")
    };
    (cycles(100) - cycles(50)) / 50.0 / 16.0
}

#[test]
fn a_wide_shared_load_takes_half_the_passes_if_its_lanes_agree_in_pairs() {
    let bench = Bench::as_written();
    let apart = "";
    let with_next = "shr.u32 %r1, %r1, 1;";
    let with_next_but_one =
        "shr.u32 %r2, %r1, 2; and.b32 %r1, %r1, 1; mad.lo.u32 %r1, %r2, 2, %r1;";
    let with_eighth = "and.b32 %r1, %r1, 7;";
    for (element, phases) in
        [(apart, 2.0), (with_next, 1.0), (with_next_but_one, 1.0), (with_eighth, 2.0)]
    {
        for (load, bytes) in [("u64 %rd1", 8), ("v4.u32 {%r2, %r3, %r4, %r5}", 16)] {
            let prelude = format!("{element} mul.lo.u32 %r1, %r1, {bytes};");
            let cycles = cycles_each(&bench, &prelude, &format!("ld.shared.{load}, [%r1];"));
            assert_near(cycles, phases * f64::from(bytes) / 8.0, 0.02);
        }
    }
}

#[test]
fn an_asynchronous_copy_conflicts_in_the_banks_as_a_store_does() {
    for (stride, passes) in [(16, 4.0), (128, 32.0)] {
        let prelude = format!("mul.lo.u32 %r1, %r1, {stride};");
        let copy = "cp.async.ca.shared.global [%r1], [%mine], 4;";
        assert_near(cycles_each(&Bench::as_written(), &prelude, copy), passes, 0.02);
    }
}

#[test]
fn accesses_enter_at_the_rate_of_their_lanes_and_shuffles_at_their_own() {
    let bench = Bench::as_written().set("lsu.lanes", 8).set("lsu.shuffle_lanes", 16);
    assert_near(cycles_each(&bench, "", "ld.shared.u32 %r2, [0];"), 4.0, 0.02);
    assert_near(cycles_each(&bench, "", "shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1;"), 2.0, 0.02);
}

#[test]
fn short_accesses_enter_while_a_long_one_makes_its_passes() {
    let bench = Bench::as_written().set("lsu.lanes", 16);
    let pair = "ld.shared.u32 %r2, [%r1]; ld.shared.u32 %r3, [0];";
    assert_near(cycles_each(&bench, "shl.b32 %r1, %r1, 5;", pair), 8.0 + 1.0, 0.02);
}

#[test]
fn a_global_access_behind_bank_conflicts_is_charged_to_the_shared_queue() {
    let step = "ld.shared.u32 %r2, [%r1]; st.global.u32 [%mine], %t;".repeat(50);
    let body = format!(
        ".shared .align 4 .b8 tile[4096]; mov.u32 %r1, %laneid; shl.b32 %r1, %r1, 7; {step}"
    );
    let run = Bench::as_written().run(&body, 1, 512);
    assert!(run.get("stall_mio_throttle") > 0.8 && run.get("stall_lg_throttle") < 0.02);
}

#[test]
fn a_match_takes_a_turn_for_each_different_key() {
    let bench = Bench::as_written();
    for keys in [4, 16] {
        let prelude = format!("and.b32 %r1, %r1, {};", keys - 1);
        let cycles = cycles_each(&bench, &prelude, "match.any.sync.b32 %r2, %r1, -1;");
        assert_near(cycles, f64::from(keys) * bench.key("match.key_interval"), 0.02);
        let dependent = "match.any.sync.b32 %r1, %r1, -1;";
        let chain = |count| {
            let body = format!("mov.u32 %r1, %t; {prelude} {}", dependent.repeat(count));
            bench.run(&body, 1, 32).get("cycles")
        };
        let latency = f64::from(keys) * bench.key("match.key_latency");
        assert_eq!(chain(2) - chain(1), bench.key("lsu.shuffle_latency") + latency);
    }
}

#[test]
fn lanes_that_read_different_constants_take_turns() {
    let bench = Bench::as_written();
    for addresses in [1, 8, 32] {
        let prelude = format!(
            ".const .align 4 .b8 table[128]; and.b32 %r1, %r1, {}; mov.u64 %rd1, table;
             mad.wide.u32 %rd1, %r1, 4, %rd1;",
            addresses - 1
        );
        let cycles = cycles_each(&bench, &prelude, "ld.const.u32 %r2, [%rd1];");
        assert_near(cycles, f64::from(addresses) * bench.key("constant.passes"), 0.02);
    }
}

#[test]
fn lanes_that_read_different_parameters_take_turns_too() {
    let bench = Bench::as_written();
    let cycles = |loads: usize| {
        let ptx = format!(
            ".version 8.0\n.target sm_80\n.address_size 64
            .entry k(.param .align 4 .b8 table[128]) {{ .reg .b32 %r<2>; .reg .b64 %at;
            mov.u32 %r0, %laneid; mov.u64 %at, table; mad.wide.u32 %at, %r0, 4, %at; {} ret; }}",
            "ld.param.u32 %r1, [%at];".repeat(loads)
        );
        let module = Module::from_text("k.ptx", &ptx).unwrap();
        let kernel = bench.simulator.compile(&module, "k", &bench.config, None).unwrap();
        let launch = Launch::new([1; 3], [32, 1, 1]).argument([0; 128]);
        bench.gpu().launch(&kernel, &launch).unwrap().metric("cycles").number().unwrap()
    };
    assert_near((cycles(40) - cycles(20)) / 20.0, 32.0 * bench.key("constant.passes"), 0.02);
}

/// The L2 round trips that one warp takes over loads of 32 lines each, which are all in L2.
fn round_trips(bench: &Bench, loads: usize) -> f64 {
    let body: String =
        (0..loads).map(|n| format!("ld.global.u32 %r{}, [%rd1+{}];", n + 1, 4096 * n)).collect();
    let body = format!("mad.wide.u32 %rd1, %t, 128, %data; {body}");
    let bench =
        bench.clone().set("compiler.optimize", false).set("l2.latency", 4900).words(1 << 14);
    (bench.try_repeat(&body, 1, 32, 2).unwrap().get("cycles") / 5000.0).round()
}

#[test]
fn the_lines_of_one_load_go_out_only_as_mshrs_come_free() {
    for (mshrs, trips) in [(4, 8.0), (16, 2.0), (32, 1.0)] {
        assert_eq!(round_trips(&Bench::on("v100").set("l1.miss_entries", mshrs), 1), trips);
    }
}

#[test]
fn no_more_lines_are_on_their_way_than_l1_has_room_for() {
    for (kib, trips) in [(1, 32.0), (8, 4.0), (32, 1.0)] {
        let bench = Bench::on("v100").set("l1.kib", kib).set("l1.reserved_kib", 0);
        assert_eq!(round_trips(&bench, 8), trips);
    }
}

#[test]
fn a_cap_on_blocks_leaves_l1_the_size_that_it_was() {
    let bench = Bench::on("v100").set("compiler.optimize", false);
    // 64 KiB of lines, which fit L1 beside the shared memory of one block but not of twelve.
    let lap: String = (0..16).map(|n| format!("ld.global.u32 %r1, [%rd1+{}];", 4096 * n)).collect();
    let kernel = bench.compile(&format!("mad.wide.u32 %rd1, %t, 128, %data; {lap} {lap}"));
    let hit_rate = |shared_bytes, cap| {
        let mut gpu = bench.gpu();
        let data = gpu.allocate("data", 1 << 16).unwrap();
        let mut launch = Launch::new([1; 3], [32, 1, 1]).argument(gpu.address(data).to_le_bytes());
        launch.shared_bytes = shared_bytes;
        launch.max_blocks_per_sm = cap;
        gpu.launch(&kernel, &launch).unwrap().metric("l1_hit_rate").number().unwrap()
    };
    assert_eq!([hit_rate(0, None), hit_rate(8192, None), hit_rate(8192, Some(1))], [0.5, 0.0, 0.0]);
}
