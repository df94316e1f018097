//! The time of atomics, in L2 and in shared memory, against their formulas.

use super::{Bench, assert_near};

const INTERVAL: f64 = 2.0;

/// The cycles for each warp when many do `atomic` at word `%r1` of a table.
fn cycles_a_warp(word: &str, atomic: &str) -> f64 {
    let bench =
        Bench::on("v100").set("compiler.optimize", false).set("l2.atomic_interval", INTERVAL);
    let body = format!(
        "mov.u32 %r1, %laneid; {word} mad.wide.u32 %rd1, %r1, 4, %data; {}",
        atomic.repeat(8)
    );
    bench.run(&body, 80, 256).get("cycles") / (8.0 * 80.0 * 8.0)
}

const ADD: &str = "red.global.add.u32 [%rd1], 1;";

#[test]
fn atomics_on_one_address_take_turns_in_l2_whether_or_not_they_return() {
    for atomic in [ADD, "atom.global.add.u32 %r2, [%rd1], 1;"] {
        assert_near(cycles_a_warp("mov.u32 %r1, 0;", atomic), 32.0 * INTERVAL, 0.03);
    }
}

#[test]
fn a_float_update_takes_longer_than_an_integer_one() {
    let factor = Bench::on("v100").key("l2.float_atomic_factor");
    let cycles = cycles_a_warp("mov.u32 %r1, 0;", "red.global.add.f32 [%rd1], 0f3F800000;");
    assert_near(cycles, 32.0 * INTERVAL * factor, 0.03);
}

#[test]
fn a_line_takes_a_turn_for_each_update_of_its_busiest_address_and_for_each_sector() {
    for (hot, sectors) in [(1, 4), (16, 3), (25, 2)] {
        let word = format!("setp.lt.u32 %p0, %r1, {hot}; selp.u32 %r1, 0, %r1, %p0;");
        assert_near(cycles_a_warp(&word, ADD), f64::from(hot + sectors) * INTERVAL, 0.03);
    }
}

#[test]
fn a_small_table_keeps_only_the_slices_that_hold_it_busy() {
    for (lines, in_one_slice) in [(2, 2.0), (4, 4.0), (16, 4.0)] {
        let atomics: String = (0..lines)
            .map(|line| format!("red.global.add.u32 [%rd1+{}], 1;", 128 * line))
            .collect();
        assert_near(cycles_a_warp("", &atomics), in_one_slice * 5.0 * INTERVAL, 0.03);
    }
}

/// The cycles for each of a run of `operation` in every warp.
fn cycles_each(bench: &Bench, prelude: &str, operation: &str, threads: u64) -> f64 {
    let cycles = |count| {
        bench.run(&format!("{prelude} {}", operation.repeat(count)), 1, threads).get("cycles")
    };
    (cycles(300) - cycles(100)) / 200.0
}

#[test]
fn a_lone_warp_sends_an_atomic_as_fast_as_its_address_and_data_are_read() {
    let bench = Bench::on("v100").set("compiler.optimize", false).set("dram.latency_ns", 0);
    for (atomic, words) in [("u32 [%data], %t;", 3.0), ("u64 [%data], %mine;", 4.0)] {
        let cycles = cycles_each(&bench, "", &format!("red.global.add.{atomic}"), 1);
        assert_near(cycles, words * bench.key("lsu.register_interval"), 0.01);
    }
}

fn table_with(lanes_at_a_word: u32) -> String {
    format!(
        ".shared .align 4 .b8 table[128]; mov.u32 %r1, %laneid; div.u32 %r1, %r1, {lanes_at_a_word};
         shl.b32 %r1, %r1, 2;"
    )
}

#[test]
fn lanes_at_one_shared_word_take_turns_unless_they_are_counted() {
    let each = |gpu, amount: &str| {
        let bench = Bench::on(gpu);
        let atomic = format!("red.shared.add.u32 [%r1], {amount};");
        cycles_each(&bench, &table_with(8), &atomic, 256) / 8.0 / bench.key("shared.atomic_passes")
    };
    assert_near(each("a100", "%t"), 8.0, 0.01);
    assert_near(each("v100", "1"), 8.0, 0.01);
    assert_near(each("a100", "1"), 1.0, 0.01);
}

#[test]
fn a_shared_float_atomic_loops_once_for_each_lane_at_its_busiest_word() {
    let bench = Bench::as_written();
    let each = |lanes| {
        cycles_each(&bench, &table_with(lanes), "red.shared.add.f32 [%r1], 0f3F800000;", 32)
    };
    assert!(each(1) > 2.0 * bench.key("shared.latency"), "a lap loads, and then swaps");
    assert_near(each(8), 8.0 * each(1), 0.02);
}

#[test]
fn a_block_leaves_its_slot_before_its_reductions_are_done() {
    let bench = Bench::as_written().set("sm.max_blocks", 1).set("l2.halves", 1);
    let each = |access: &str| {
        let cycles = |blocks| bench.run(access, blocks, 1).get("cycles");
        (cycles(20) - cycles(10)) / 10.0
    };
    assert_near(each("red.global.add.u32 [%data], 1;"), each("st.global.u32 [%data], 1;"), 0.01);
}
