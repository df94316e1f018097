//! L2, its halves and the way there, against their formulas.

use super::{Bench, assert_near};

const MEBIBYTE: f64 = (1 << 20) as f64;

/// The cycles in which a mebibyte that is already in L2 goes through `access`, a word to a thread.
fn cycles_over_mebibyte(bench: &Bench, access: &str) -> f64 {
    let bench = bench.clone().set("compiler.optimize", false).words(1 << 18);
    bench.try_repeat(access, 256, 1024, 2).unwrap().get("cycles")
}

#[test]
fn an_sms_port_carries_its_bytes_a_cycle_each_way() {
    let bench =
        Bench::on("v100").set("sms", 1).set("noc.sm_in_bytes", 8).set("noc.sm_out_bytes", 12);
    let load = cycles_over_mebibyte(&bench, "ld.global.u32 %r1, [%mine];");
    assert_near(load, MEBIBYTE / 8.0, 0.03);
    let store =
        cycles_over_mebibyte(&bench.set("noc.sm_out_bytes", 4), "st.global.u32 [%mine], 1;");
    assert_near(store, MEBIBYTE / 4.0, 0.03);
}

#[test]
fn the_slices_share_a_stream_evenly() {
    let bench = Bench::on("v100").set("l2.slices", 8).set("l2.slice_bytes", 4);
    assert_near(cycles_over_mebibyte(&bench, "ld.global.u32 %r1, [%mine];"), MEBIBYTE / 32.0, 0.03);
}

#[test]
fn an_atomic_goes_to_its_home_half_while_a_load_finds_a_copy_in_its_own() {
    let bench = Bench::as_written();
    let each = |access: &str, chunk: u32| {
        let hop = format!("{access} add.u64 %data, %data, %rd1;");
        let start = format!("add.u64 %data, %data, {};", 512 * chunk);
        let cycles = |hops| bench.run(&(start.clone() + &hop.repeat(hops)), 1, 1).get("cycles");
        (cycles(20) - cycles(10)) / 10.0 - bench.key("alu.int_latency")
    };
    let near = bench.key("l1.latency") + 2.0 * bench.key("noc.latency") + bench.key("l2.latency");
    let loads = [0, 1].map(|chunk| each("ld.global.cg.u64 %rd1, [%data];", chunk));
    assert_eq!(loads, [near; 2]);
    let atomics = [0, 1].map(|chunk| each("atom.global.add.u64 %rd1, [%data], 0;", chunk));
    assert_eq!((atomics[0] - atomics[1]).abs(), bench.key("l2.far_latency"));
    assert_near(atomics[0].min(atomics[1]), near, 0.01);
}

#[test]
fn half_of_all_atomics_cross_the_link_a_quarter_each_way() {
    let bench = Bench::on("a100").set("l2.link_bytes", 4);
    let cycles = cycles_over_mebibyte(&bench, "red.global.add.u32 [%mine], 1;");
    assert_near(cycles, MEBIBYTE / 4.0 / 4.0, 0.03);
}

#[test]
fn a_store_to_part_of_a_sector_holds_its_slice_for_longer() {
    let bench = Bench::on("v100")
        .set("dispatch.waits_for_stores", true)
        .set("l2.slices", 2)
        .set("l2.slice_bytes", 32)
        .set("l2.partial_write_interval", 3);
    let sectors = MEBIBYTE / 32.0 / 2.0;
    assert_near(cycles_over_mebibyte(&bench, "st.global.u32 [%mine], 1;"), sectors, 0.04);
    assert_near(cycles_over_mebibyte(&bench, "st.global.u16 [%mine], 1;"), 3.0 * sectors, 0.04);
}

#[test]
fn what_is_written_is_either_in_dram_or_dirty_in_l2() {
    for l2_kib in [192, 6144] {
        let bench = Bench::on("v100").set("l2.kib", l2_kib).words(1 << 18);
        let run = bench.run("st.global.u32 [%mine], %t;", 1024, 256);
        assert!(run.get("l2_dirty_bytes") >= MEBIBYTE.min(f64::from(l2_kib << 10)));
        assert!(run.get("dram_gbps") < bench.key("dram.gbps"));
        assert_eq!(run.get("l2_dirty_bytes") + run.get("dram_write_bytes"), MEBIBYTE);
    }
}

#[test]
fn a_prefetch_brings_its_line_as_far_as_the_level_that_it_names() {
    let bench = Bench::on("v100").set("compiler.optimize", false);
    let load_cycles = |prefetch: &str| {
        let body = format!(
            "{prefetch} [%data+1024]; nanosleep.u32 5000; mov.u32 %r1, %clock;
             ld.global.u32 %r2, [%data+1024]; add.u32 %r1, %r1, %r2; mov.u32 %r3, %clock;
             sub.u32 %r3, %r3, %r1; st.global.u32 [%data], %r3;"
        );
        f64::from(bench.run(&body, 1, 1).data[0])
    };
    assert_eq!(
        load_cycles("prefetch.global.L2") - load_cycles("prefetch.global.L1"),
        2.0 * bench.key("noc.latency") + bench.key("l2.latency")
    );
}

#[test]
fn a_warp_that_waits_for_its_store_retires_a_round_trip_later() {
    let bench = Bench::on("v100");
    let cycles = |waits| {
        let bench = bench.clone().set("dispatch.waits_for_stores", waits);
        bench.run("st.global.u32 [%mine], %t;", 1, 1).get("cycles")
    };
    assert_near(
        cycles(true) - cycles(false),
        2.0 * bench.key("noc.latency") + bench.key("l2.latency"),
        0.05,
    );
}
