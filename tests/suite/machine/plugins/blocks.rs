//! Block schedulers.

use warpsim::FailureKind;
use warpsim::plugin::*;

use super::assert_fails;
use crate::machine::Bench;
use crate::machine::everything::{attempt, small};

#[derive(Clone)]
struct Scripted(fn(&Vacancy<'_>) -> Placement);

impl BlockScheduler for Scripted {
    fn place(&mut self, vacancy: &mut Vacancy<'_>) -> Placement {
        self.0(vacancy)
    }
}

fn scripted(bench: Bench, place: fn(&Vacancy<'_>) -> Placement) -> Bench {
    bench.with_policy("block_scheduler", Scripted(place), |app, make| {
        app.add_block_scheduler("mine", make)
    })
}

fn in_order(vacancy: &Vacancy<'_>) -> Placement {
    Placement::Start(vacancy.waiting.first())
}

const NOTE_SM: &str = "mov.u32 %r1, %smid; st.global.u32 [%mine], %r1;";

#[test]
fn blocks_run_on_the_sms_that_the_policy_chooses() {
    let odd_ones_on_sm_0 = |vacancy: &Vacancy<'_>| {
        let mut own = (0..12).rev().filter(|block| block % 2 != u64::from(vacancy.sm));
        own.find(|&block| vacancy.waiting.contains(block)).map_or(Placement::Hold, Placement::Start)
    };
    let run = scripted(small(), odd_ones_on_sm_0).run(NOTE_SM, 12, 1);
    assert_eq!(run.data[..12], [1, 0].repeat(6));
    let last_sm =
        |vacancy: &Vacancy<'_>| if vacancy.sm == 107 { in_order(vacancy) } else { Placement::Hold };
    assert_eq!(scripted(Bench::on("a100"), last_sm).run(NOTE_SM, 2, 1).data[..2], [107; 2]);
}

#[test]
fn holding_all_but_one_slot_takes_as_long_as_an_sm_with_one() {
    let one_at_a_time = |vacancy: &Vacancy<'_>| {
        if vacancy.resident_blocks == 0 { in_order(vacancy) } else { Placement::Hold }
    };
    let cycles = |bench: Bench| bench.run("nanosleep.u32 1000;", 10, 32).get("cycles");
    let held = cycles(scripted(small(), one_at_a_time));
    assert_eq!(held, cycles(small().set("sm.max_blocks", 1)));
    assert!(held > 2.0 * cycles(small()));
}

#[test]
fn a_slot_is_offered_again_in_the_cycle_asked_for() {
    let late = |vacancy: &Vacancy<'_>| {
        if vacancy.cycle < 5000 { Placement::RetryAt(5000) } else { in_order(vacancy) }
    };
    let cycles = |bench: Bench| bench.run("", 4, 32).get("cycles");
    assert_eq!(cycles(scripted(small(), late)), 5000.0 + cycles(small()));
}

#[test]
fn holds_and_retries_give_the_same_figures_in_lockstep() {
    let fickle = |vacancy: &Vacancy<'_>| match (vacancy.cycle + u64::from(vacancy.sm)) % 3 {
        0 if vacancy.resident_blocks > 0 => Placement::Hold,
        1 => Placement::RetryAt(vacancy.cycle + 77),
        _ => in_order(vacancy),
    };
    let bench = scripted(small(), fickle);
    let run = attempt(&bench).unwrap();
    assert!(run.data == attempt(&small()).unwrap().data);
    assert_eq!(attempt(&bench.set("engine.window", 1)).unwrap().figures(), run.figures());
}

#[test]
fn a_kernels_deadlock_is_found_while_the_policy_keeps_retrying() {
    let one_at_a_time = |vacancy: &Vacancy<'_>| match vacancy.resident_blocks {
        0 => in_order(vacancy),
        _ => Placement::RetryAt(vacancy.cycle + 100),
    };
    let two_barriers = "shr.u32 %r1, %t, 5; bar.sync %r1, 64;";
    let outcome = scripted(small(), one_at_a_time).try_run(two_barriers, 9, 64);
    assert_fails(outcome, FailureKind::Deadlock, &["barrier"]);
}

#[test]
fn a_bad_answer_is_an_error_that_names_the_block_scheduler() {
    let run = |place| scripted(small(), place).try_run("", 9, 32);
    let named = "the policy `mine` of `gpu.block_scheduler`";
    assert_fails(run(|_| Placement::Start(4)), FailureKind::Invalid, &[named, "block 4 twice"]);
    assert_fails(run(|_| Placement::Start(9)), FailureKind::Invalid, &[named, "0 to 8"]);
    assert_fails(
        run(|vacancy| Placement::RetryAt(vacancy.cycle)),
        FailureKind::Invalid,
        &[named, "to be woken"],
    );
    assert_fails(run(|_| Placement::Hold), FailureKind::Deadlock, &[named, "none of the 9 blocks"]);
    assert_fails(
        run(|vacancy| Placement::RetryAt(vacancy.cycle + 50)),
        FailureKind::Deadlock,
        &[named, "none of the 9 blocks"],
    );
}
