//! What a warp scheduler sees and may answer.

use std::collections::BTreeSet;

use warpsim::FailureKind;
use warpsim::plugin::*;

use super::{Seen, assert_fails};
use crate::machine::Bench;
use crate::machine::everything::{attempt, small};

/// Picks with one function, and asks to be woken with another.
#[derive(Clone)]
struct Scripted<P, W>(P, W);

impl<P, W> WarpScheduler for Scripted<P, W>
where
    P: Fn(&Warps<'_>) -> Option<usize> + Send + Sync,
    W: Fn(Cycle) -> Option<Cycle> + Send + Sync,
{
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        self.0(warps)
    }

    fn wake_at(&mut self, warps: &Warps<'_>) -> Option<Cycle> {
        self.1(warps.cycle)
    }
}

fn scripted(
    bench: Bench,
    pick: impl Fn(&Warps<'_>) -> Option<usize> + Clone + Send + Sync + 'static,
    wake_at: fn(Cycle) -> Option<Cycle>,
) -> Bench {
    bench.with_policy("scheduler", Scripted(pick, wake_at), |app, make| {
        app.add_scheduler("mine", make)
    })
}

fn oldest(warps: &Warps<'_>) -> Option<usize> {
    warps.oldest_first().find(|&seat| warps.is_ready(seat))
}

#[test]
fn what_a_scheduler_sees_of_its_pick_is_what_then_issues() {
    use bevy_ecs::prelude::*;
    let picks = Seen::new();
    let issues = Seen::new();
    let log = picks.clone();
    let pick = move |warps: &Warps<'_>| {
        let warp = warps.warp(oldest(warps)?)?;
        assert_eq!(warp.slot % 4, warps.scheduler());
        log.push((
            warps.cycle,
            warps.sm(),
            warp.slot,
            warp.block,
            warp.number,
            warp.pc,
            warp.class,
            warp.lanes,
        ));
        oldest(warps)
    };
    let log = issues.clone();
    let record = move |issued: Res<IssueLog>| {
        issued.events().iter().for_each(|e| {
            log.push((e.cycle, e.sm, e.slot, e.block, e.warp, e.pc, e.class, e.lanes))
        });
    };
    let bench = scripted(small(), pick, |_| None).with(move |app| {
        _ = app.add_metric("unused").add_systems(Step, record.clone().in_set(Stage::Observe))
    });
    let run = attempt(&bench).unwrap();
    let [mut picks, mut issues] = [picks.take(), issues.take()];
    assert_eq!(picks.len() as f64, run.get("warp_instructions"));
    // Only within an SM do the calls have an order.
    [&mut picks, &mut issues].into_iter().for_each(|all| all.sort_by_key(|&(_, sm, ..)| sm));
    assert!(picks == issues);
}

#[test]
fn a_scheduler_sees_what_each_warp_waits_for() {
    let reasons = |bench: Bench| {
        let seen = Seen::new();
        let log = seen.clone();
        let pick = move |warps: &Warps<'_>| {
            for seat in warps.oldest_first() {
                let waits_for = warps.warp(seat)?.waits_for;
                assert_eq!(waits_for.is_none(), warps.is_ready(seat));
                log.push(waits_for.map_or("ready", Stall::name));
            }
            assert!(warps.warp(63).is_none() && warps.warp(usize::MAX).is_none());
            oldest(warps)
        };
        attempt(&scripted(bench, pick, |_| None)).unwrap();
        seen.take().into_iter().collect::<BTreeSet<_>>()
    };
    let unlimited = reasons(small());
    for reason in
        ["wait", "long_scoreboard", "short_scoreboard", "barrier", "membar", "math_pipe_throttle"]
    {
        assert!(unlimited.contains(reason), "{unlimited:?}");
    }
    assert!(!unlimited.contains("not_selected"));
    assert!(reasons(small().set("warp_limit", 1)).contains("not_selected"));
}

#[test]
fn a_scheduler_that_asks_to_be_woken_issues_in_the_cycles_that_it_names() {
    let pick = |warps: &Warps<'_>| oldest(warps).filter(|_| warps.cycle.is_multiple_of(1000));
    let bench = scripted(Bench::as_written(), pick, |now| Some((now + 1).next_multiple_of(1000)));
    let run = bench.run("", 1, 32);
    assert_eq!((run.get("cycles") / 1000.0).ceil(), run.get("warp_instructions"));
}

#[test]
fn a_bad_answer_is_an_error_that_names_the_scheduler() {
    let run = |pick: fn(&Warps<'_>) -> Option<usize>, wake_at| {
        scripted(small(), pick, wake_at).try_run("", 9, 512)
    };
    let named = "the policy `mine` of `gpu.scheduler`";
    assert_fails(
        run(|_| Some(64), |_| None),
        FailureKind::Invalid,
        &[named, "seat 64, which has no warp"],
    );
    let youngest = |warps: &Warps<'_>| warps.oldest_first().next_back();
    assert_fails(run(youngest, |_| None), FailureKind::Invalid, &[named, "is not ready"]);
    assert_fails(run(|_| None, Some), FailureKind::Invalid, &[named, "to be woken"]);
    assert_fails(
        run(|_| None, |_| Some(Cycle::MAX)),
        FailureKind::Invalid,
        &[named, "to be woken"],
    );
    assert_fails(run(|_| None, |_| None), FailureKind::Deadlock, &[named, "issues from none"]);
    assert_fails(
        run(|_| None, |now| Some(now + 50)),
        FailureKind::Deadlock,
        &[named, "issues from none"],
    );
}

/// The warps that an SM's schedulers have seated, which its block scheduler reads.
#[derive(bevy_ecs::component::Component)]
struct Arrivals(u32);

#[derive(Clone)]
struct CountsArrivals(Seen<u32>);

impl WarpScheduler for CountsArrivals {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        oldest(warps)
    }

    fn arrived(&mut self, warp: &mut WarpEvent<'_>) {
        warp.state.get_mut::<Arrivals>().unwrap().0 += 1;
    }
}

impl BlockScheduler for CountsArrivals {
    fn place(&mut self, vacancy: &mut Vacancy<'_>) -> Placement {
        self.0.push(vacancy.state.get::<Arrivals>().unwrap().0);
        Placement::Start(vacancy.waiting.first())
    }
}

#[test]
fn a_block_scheduler_reads_what_the_warp_schedulers_have_shared() {
    let seen = Seen::new();
    let policy = || CountsArrivals(seen.clone());
    small()
        .set("sms", 1)
        .set("sm.max_blocks", 1)
        .with(|app| _ = app.add_sm_state(|_| Arrivals(0)))
        .with_policy("scheduler", policy(), |app, make| app.add_scheduler("mine", make))
        .with_policy("block_scheduler", policy(), |app, make| app.add_block_scheduler("mine", make))
        .run("", 3, 160);
    assert_eq!(seen.take(), [0, 5, 10]);
}

/// Tells what it has counted since it was made, at each exit.
#[derive(Clone)]
struct Doorman {
    launches: u32,
    seated: u64,
    exits: Seen<(u32, u64, u32)>,
}

impl WarpScheduler for Doorman {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        assert_eq!(warps.oldest_first().fold(0, |seats, seat| seats | 1 << seat), self.seated);
        oldest(warps)
    }

    fn launch_started(&mut self, _launch: &KernelLaunch) {
        self.launches += 1;
    }

    fn arrived(&mut self, warp: &mut WarpEvent<'_>) {
        self.seated |= 1 << warp.seat;
    }

    fn exited(&mut self, warp: &mut WarpEvent<'_>) {
        self.seated &= !(1 << warp.seat);
        self.exits.push((self.launches, warp.block, warp.number));
    }
}

#[test]
fn a_scheduler_lasts_across_launches_and_hears_of_each_arrival_and_exit() {
    let exits = Seen::new();
    let doorman = Doorman { launches: 0, seated: 0, exits: exits.clone() };
    let bench =
        small().with_policy("scheduler", doorman, |app, make| app.add_scheduler("mine", make));
    bench.try_repeat("", 10, 96, 2).unwrap();
    let mut exits = exits.take();
    exits.sort_unstable();
    let every_warp: Vec<_> = (0..60).map(|n| (1 + n / 30, u64::from(n % 30 / 3), n % 3)).collect();
    assert_eq!(exits, every_warp);
}
