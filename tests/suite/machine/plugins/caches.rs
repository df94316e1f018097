//! Cache events, the state that an SM's policies share, replacement, bypass and prefetching.

use std::collections::BTreeSet;

use warpsim::FailureKind;
use warpsim::plugin::bevy_ecs::{self, prelude::*};
use warpsim::plugin::*;

use super::{Seen, assert_fails};
use crate::machine::Bench;
use crate::machine::everything::{attempt, small};

/// One warp reads `lines` in turn, `laps` times, each load waiting for the last.
fn walk(lines: u32, laps: u32) -> String {
    format!(
        "mov.u32 %r2, 0; NEXT: rem.u32 %r3, %r2, {lines}; mad.wide.u32 %rd1, %r3, 128, %mine; ld.global.u32 %r1, [%rd1];
        add.u32 %r2, %r2, %r1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, {}; @%p1 bra NEXT;",
        lines * laps
    )
}

/// Its L1 is one set of 16 lines.
fn tiny_l1() -> Bench {
    Bench::as_written()
        .set("l1.kib", 2)
        .set("l1.reserved_kib", 0)
        .set("l1.carve_out", false)
        .set("l1.ways", 16)
        .words(1 << 14)
}

#[derive(Clone)]
struct Listener(Seen<(CacheOutcome, u64, u32, Pc)>);

impl WarpScheduler for Listener {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        warps.oldest_first().find(|&seat| warps.is_ready(seat))
    }

    fn cache_event(&mut self, event: &mut CacheEvent<'_>, seat: Option<usize>) {
        if seat.is_some() {
            self.0.push((event.outcome, event.line, event.request.slot(), event.request.pc()));
        }
    }
}

#[test]
fn a_scheduler_hears_each_hit_miss_and_eviction_with_its_line_warp_and_pc() {
    use CacheOutcome::{Eviction, Hit, Miss};
    let heard = |body: &str, threads| {
        let seen = Seen::new();
        tiny_l1()
            .with_policy("scheduler", Listener(seen.clone()), |app, make| {
                app.add_scheduler("mine", make)
            })
            .run(body, 1, threads);
        seen.take()
    };
    let lines = |events: Vec<(CacheOutcome, u64, u32, Pc)>| -> Vec<_> {
        assert!(events.iter().all(|event| event.3 == events[0].3), "there is one load");
        events.iter().map(|event| (event.0, event.1 - events[0].1)).collect()
    };
    assert_eq!(lines(heard(&walk(2, 2), 32)), [(Miss, 0), (Miss, 1), (Hit, 0), (Hit, 1)]);
    assert_eq!(
        lines(heard(&walk(18, 1), 32))[15..],
        [(Miss, 15), (Eviction, 0), (Miss, 16), (Eviction, 1), (Miss, 17)]
    );
    let two_loads = "ld.global.u32 %r1, [%mine]; ld.global.u32 %r2, [%mine+128];
        add.u32 %r1, %r1, %r2; st.global.u32 [%mine], %r1;";
    let pcs: Vec<_> = heard(two_loads, 32).iter().map(|event| event.3).collect();
    assert!(pcs.len() == 2 && 0 < pcs[0] && pcs[0] < pcs[1], "{pcs:?}");
    let events = heard(&walk(1, 1), 192);
    let first_line = events.iter().map(|event| event.1).min().unwrap();
    let by_slot: BTreeSet<_> = events.iter().map(|event| (event.2, event.1 - first_line)).collect();
    assert_eq!(by_slot, (0..6).map(|warp| (warp, warp.into())).collect());
}

/// Counts the events that it hands on to a policy that declines them.
#[derive(Clone)]
struct Wrapper(Seen<()>);

struct Deaf;

impl WarpScheduler for Deaf {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        warps.oldest_first().find(|&seat| warps.is_ready(seat))
    }
}

impl WarpScheduler for Wrapper {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        Deaf.pick(warps)
    }

    fn cache_event(&mut self, event: &mut CacheEvent<'_>, seat: Option<usize>) {
        seat.inspect(|_| self.0.push(()));
        Deaf.cache_event(event, seat);
    }
}

#[test]
fn a_scheduler_that_wraps_one_that_declines_events_still_hears_them() {
    let seen = Seen::new();
    tiny_l1()
        .with_policy("scheduler", Wrapper(seen.clone()), |app, make| {
            app.add_scheduler("mine", make)
        })
        .run(&walk(3, 2), 1, 32);
    assert_eq!(seen.take().len(), 6);
}

#[derive(Clone)]
struct NotesFills(Seen<Request>);

impl ReplacementPolicy for NotesFills {
    fn emptied(&mut self, _sets: usize, _ways: usize) {}

    fn fill(&mut self, access: &mut CacheAccess<'_>, _way: usize) {
        self.0.push(*access.request);
    }

    fn victim(&mut self, _access: &mut CacheAccess<'_>) -> usize {
        0
    }
}

#[test]
fn a_replacement_policy_sees_the_kind_line_warp_and_pc_of_each_request() {
    use RequestKind::{Read, Write};
    let seen = Seen::new();
    Bench::as_written()
        .words(1 << 14)
        .with_policy("l2.replacement", NotesFills(seen.clone()), |app, make| {
            app.add_replacement_policy("mine", make)
        })
        .run("ld.global.u32 %r1, [%mine]; st.global.u32 [%mine+1024], %r1;", 1, 64);
    let mut fills = seen.take();
    fills.sort_by_key(Request::line);
    let relative = |fill: &Request| {
        (fill.kind(), fill.line() - fills[0].line(), fill.slot(), fill.pc() > fills[0].pc())
    };
    assert_eq!(
        fills.iter().map(relative).collect::<Vec<_>>(),
        [(Read, 0, 0, false), (Read, 1, 1, false), (Write, 8, 0, true), (Write, 9, 1, true)]
    );
}

/// Evicts one way, and counts its fills for the SM's other policies.
#[derive(Clone)]
struct Evicts(usize);

#[derive(Component)]
struct Fills(u64);

impl ReplacementPolicy for Evicts {
    fn emptied(&mut self, _sets: usize, _ways: usize) {}

    fn fill(&mut self, access: &mut CacheAccess<'_>, _way: usize) {
        if let Some(fills) = access.state.get_mut::<Fills>() {
            fills.0 += u64::from(access.request.kind() == RequestKind::Read);
        }
    }

    fn victim(&mut self, _access: &mut CacheAccess<'_>) -> usize {
        self.0
    }
}

fn evicting(bench: Bench, key: &str, way: usize) -> Bench {
    bench.with_policy(key, Evicts(way), |app, make| app.add_replacement_policy("mine", make))
}

#[derive(Clone)]
struct Watcher(Seen<u64>);

impl WarpScheduler for Watcher {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        self.0.push(warps.state().get::<Fills>()?.0);
        warps.oldest_first().find(|&seat| warps.is_ready(seat))
    }
}

#[test]
fn an_sms_cache_scheduler_and_systems_share_its_state() {
    let by_scheduler = Seen::new();
    let by_system = Seen::new();
    let log = by_system.clone();
    let read = move |fills: Single<&Fills, With<Sm>>| log.push(fills.0);
    let bench = evicting(tiny_l1(), "l1.replacement", 0)
        .with_policy("scheduler", Watcher(by_scheduler.clone()), |app, make| {
            app.add_scheduler("mine", make)
        })
        .with(move |app| _ = app.add_sm_state(|_| Fills(0)).add_systems(LaunchEnd, read.clone()));
    bench.try_repeat(&walk(3, 2), 1, 32, 2).unwrap();
    let mut counts = by_scheduler.take();
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(by_system.take(), [3, 6]);
}

#[test]
fn a_victim_beyond_its_set_is_an_error_that_names_the_policy() {
    for key in ["l1.replacement", "l2.replacement"] {
        let outcome = evicting(tiny_l1().set("l2.kib", 10), key, 99).try_run(&walk(400, 1), 1, 32);
        assert_fails(outcome, FailureKind::Invalid, &[&format!("`mine` of `gpu.{key}`"), "way 99"]);
    }
}

#[derive(Clone)]
struct Bypass(fn(u64) -> bool);

impl L1Bypass for Bypass {
    fn bypasses(&mut self, load: &mut CacheAccess<'_>) -> bool {
        self.0(load.request.line())
    }
}

fn bypassing(bench: Bench, lines: fn(u64) -> bool) -> Bench {
    bench.with_policy("l1.bypass", Bypass(lines), |app, make| app.add_l1_bypass("mine", make))
}

#[test]
fn bypassing_half_of_a_loop_that_thrashes_keeps_the_other_half_in_l1() {
    let hit_rate = |bench: Bench| bench.run(&walk(32, 4), 1, 32).get("l1_hit_rate");
    assert_eq!(hit_rate(tiny_l1()), 0.0);
    assert_eq!(hit_rate(bypassing(tiny_l1(), |line| line % 2 == 0)), 0.5 * 0.75);
}

#[derive(Clone)]
struct Ahead(u64);

impl Prefetcher for Ahead {
    fn cache_event(&mut self, event: &mut CacheEvent<'_>, lines: &mut Vec<u64>) {
        if event.outcome != CacheOutcome::Eviction {
            lines.extend((1..=self.0).map(|ahead| event.line + ahead));
        }
    }
}

fn prefetching(bench: Bench, lines: u64) -> Bench {
    bench.with_policy("prefetcher", Ahead(lines), |app, make| app.add_prefetcher("mine", make))
}

#[test]
fn prefetching_hides_latency_and_costs_the_bandwidth_of_what_it_fetches() {
    let plain = tiny_l1().run(&walk(200, 1), 1, 32);
    let ahead = prefetching(tiny_l1(), 3).run(&walk(200, 1), 1, 32);
    assert_eq!(ahead.get("l1_hit_rate"), 199.0 / 200.0);
    assert_eq!(ahead.get("dram_read_bytes"), plain.get("dram_read_bytes") + 3.0 * 128.0);
    assert!(ahead.get("cycles") < 0.5 * plain.get("cycles"));
}

/// Answers each eviction with a prefetch, which evicts another line.
#[derive(Clone)]
struct Insatiable;

impl Prefetcher for Insatiable {
    fn cache_event(&mut self, event: &mut CacheEvent<'_>, lines: &mut Vec<u64>) {
        lines.extend([event.line + 17, u64::MAX]);
    }
}

#[test]
fn policies_that_do_nothing_change_no_figure_and_others_change_no_value_in_any_window() {
    let plain = attempt(&small()).unwrap();
    assert_eq!(
        attempt(&prefetching(bypassing(small(), |_| false), 0)).unwrap().figures(),
        plain.figures()
    );
    let insatiable =
        small().with_policy("prefetcher", Insatiable, |app, make| app.add_prefetcher("mine", make));
    for bench in [prefetching(bypassing(small(), |line| line % 3 == 0), 2), insatiable] {
        let run = attempt(&bench).unwrap();
        assert!(run.data == plain.data);
        assert_ne!(run.figures(), plain.figures());
        assert_eq!(attempt(&bench.set("engine.window", 1)).unwrap().figures(), run.figures());
    }
}
