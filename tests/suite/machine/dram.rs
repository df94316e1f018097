//! A DRAM channel against its formulas.

use super::{Bench, assert_near};

const LINE_NS: f64 = 4.0;
const LINES: u64 = 8192;

/// One channel that carries a line in 4 ns, with no overhead but those that a test sets.
fn channel() -> Bench {
    let zeroed =
        ["refresh_ns", "row_miss_ns", "row_cycle_ns", "activate_interval_ns", "turnaround_ns"];
    let bench = Bench::on("v100")
        .set("compiler.optimize", false)
        .set("sms", 4)
        .set("clock_mhz", 1000)
        .set("l2.kib", 32)
        .set("l2.slices", 4)
        .set("dram.channels", 1)
        .set("dram.gbps", 128.0 / LINE_NS)
        .set("dram.efficiency", 1)
        .set("dram.row_lines", 16)
        .set("dram.refresh_interval_ns", 1e9);
    zeroed.iter().fold(bench, |bench, key| bench.set(&format!("dram.{key}"), 0)).words(LINES * 512)
}

/// The time for each line when every warp reads one, `gap` lines after the last warp's.
fn read_ns(bench: &Bench, gap: u32) -> f64 {
    let body = format!(
        "shr.u32 %r1, %i, 5; mad.wide.u32 %rd1, %r1, {}, %mine; ld.global.u32 %r2, [%rd1];",
        128 * (gap - 1)
    );
    bench.run(&body, LINES / 8, 256).get("time_ns") / LINES as f64
}

#[test]
fn a_load_from_another_row_waits_for_its_activation() {
    let bench = channel().set("dram.activate_ns", 160);
    let each = |stride: u32| {
        let hop = format!(
            "ld.global.u64 %rd1, [%data]; add.u64 %rd1, %rd1, {stride}; add.u64 %data, %data, %rd1;"
        );
        bench.run(&hop.repeat(160), 1, 1).get("time_ns") / 160.0
    };
    assert_near(each(16 * 128) - each(128), 160.0 * 15.0 / 16.0, 0.01);
}

#[test]
fn a_row_that_is_opened_for_one_line_costs_the_bus_a_row_miss() {
    let bench = channel().set("dram.row_miss_ns", 2);
    assert_near(read_ns(&bench, 1), LINE_NS, 0.03);
    assert_near(read_ns(&bench, 16), LINE_NS + 2.0, 0.03);
}

#[test]
fn scattered_lines_come_no_faster_than_the_channel_and_its_banks_activate() {
    assert_near(read_ns(&channel().set("dram.activate_interval_ns", 10), 16), 10.0, 0.03);
    let two_banks = channel().set("dram.banks", 2).set("dram.row_cycle_ns", 40);
    assert_near(read_ns(&two_banks, 16), 20.0, 0.03);
}

#[test]
fn a_busy_channel_turns_its_bus_once_for_as_many_writes_as_its_queue_holds() {
    let copy = format!("ld.global.u32 %r1, [%mine]; st.global.u32 [%mine+{}], %r1;", LINES * 128);
    for queue in [16, 64] {
        let bench = channel()
            .set("dram.turnaround_ns", 64)
            .set("dram.write_batch", 16)
            .set("dram.queue", queue);
        let run = bench.try_repeat(&copy, LINES / 8, 256, 2).unwrap();
        let each = 2.0 * LINE_NS + 64.0 / f64::from(queue);
        assert_near(run.get("time_ns") / LINES as f64, each, 0.04);
    }
}

#[test]
fn stores_do_not_queue_behind_a_backlog_of_reads() {
    let copy = format!("ld.global.u32 %r1, [%mine]; st.global.u32 [%mine+{}], %r1;", LINES * 128);
    let run = channel().set("sms", 16).set("l1.write_entries", 16).run(&copy, LINES / 8, 256);
    assert!(run.get("stall_long_scoreboard") > 0.9 && run.get("stall_lg_throttle") < 0.02);
}
