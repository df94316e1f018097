//! DRAM schedulers.

use warpsim::FailureKind;
use warpsim::plugin::*;

use super::assert_fails;
use crate::machine::everything::{attempt, small};
use crate::machine::{Bench, assert_near};

#[derive(Clone)]
struct Scripted(fn(&DramQueue<'_>) -> usize);

impl DramScheduler for Scripted {
    fn pick(&mut self, queue: &DramQueue<'_>) -> usize {
        self.0(queue)
    }
}

fn scripted(bench: Bench, pick: fn(&DramQueue<'_>) -> usize) -> Bench {
    bench.with_policy("dram.scheduler", Scripted(pick), |app, make| {
        app.add_dram_scheduler("mine", make)
    })
}

fn first_come(_: &DramQueue<'_>) -> usize {
    0
}

fn first_ready(queue: &DramQueue<'_>) -> usize {
    let hit = queue.requests.iter().position(|request| queue.is_row_hit(request));
    hit.or_else(|| queue.requests.iter().position(|request| queue.is_bank_free(request)))
        .unwrap_or(0)
}

const READ: &str = "ld.global.u32 %r1, [%mine]; setp.ne.u32 %p1, %r1, 0; @%p1 trap;";

#[test]
fn a_lone_read_takes_as_long_through_a_queue_as_by_reservation() {
    let cycles = |bench: Bench| bench.run(READ, 1, 32).get("cycles");
    assert_eq!(cycles(scripted(small(), first_come)), cycles(small()));
}

#[test]
fn serving_row_hits_first_comes_near_the_peak_and_beats_the_order_of_arrival() {
    let bench =
        Bench::on("a100").set("sms", 8).set("dram.channels", 2).set("dram.gbps", 80).words(1 << 19);
    let gbps = |pick| {
        let run = scripted(bench.clone(), pick).run(READ, 2048, 256);
        assert_eq!(run.get("dram_read_bytes"), f64::from(1 << 21));
        run.get("dram_read_bytes") / run.get("time_ns")
    };
    let peak = 80.0 * bench.key("dram.efficiency");
    assert!(gbps(first_ready) <= peak);
    assert_near(gbps(first_ready), peak, 0.05);
    assert!(gbps(first_come) < gbps(first_ready));
}

#[test]
fn a_queue_changes_no_value_and_gives_the_same_figures_in_lockstep() {
    let plain = attempt(&small()).unwrap();
    for pick in [first_come, first_ready, |queue: &DramQueue<'_>| queue.requests.len() - 1] {
        for depth in [1, 32] {
            let bench = scripted(small().set("dram.queue", depth), pick);
            let run = attempt(&bench).unwrap();
            assert!(run.data == plain.data);
            assert_eq!(attempt(&bench.set("engine.window", 1)).unwrap().figures(), run.figures());
        }
    }
}

#[test]
fn a_pick_beyond_the_queue_is_an_error_that_names_the_policy() {
    let outcome = scripted(small(), |queue| queue.requests.len()).try_run(READ, 1, 32);
    assert_fails(outcome, FailureKind::Invalid, &["`mine` of `gpu.dram.scheduler`", "request 1"]);
}
