//! The host's threads change nothing, whatever the kernel does.

use std::sync::{Arc, Mutex};

use warpsim::plugin::bevy_ecs::prelude::*;
use warpsim::plugin::{Extend, IssueEvent, IssueLog, Stage, Step};

use super::*;

/// Every thread reads and writes words that other SMs are writing, and that its own has just written.
const RACE: &str = "mov.u32 %r1, %i; mov.u32 %r2, 0;
    LAP: mad.lo.u32 %r3, %r1, 2654435761, %r2; shr.u32 %r3, %r3, 20; mad.wide.u32 %rd1, %r3, 4, %data;
    st.global.u32 [%rd1], %r1; ld.global.u32 %r4, [%rd1]; add.u32 %r1, %r1, %r4;
    EXTRA
    add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 6; @%p1 bra LAP;";

/// Each needs the device to itself, or has others wait for its stores.
const EXTRAS: [&str; 4] = [
    "",
    "atom.global.add.u32 %r5, [%rd1], 1; red.global.xor.b32 [%rd1], %r5; ld.global.u32 %r1, [%rd1];",
    "st.volatile.global.u32 [%rd1], %t; fence.sc.gpu; ld.relaxed.cta.global.u32 %r1, [%data];",
    "st.global.u8 [%rd1 + 1], %t; ld.global.v2.u32 {%r5, %r6}, [%data]; xor.b32 %r1, %r1, %r6;",
];

impl Bench {
    fn on_threads(mut self, threads: usize) -> Self {
        self.options.set_threads(threads);
        self
    }
}

fn bench() -> Bench {
    Bench::on("a100").set("sms", 12).set("compiler.optimize", false)
}

#[test]
fn a_racy_kernel_gives_the_same_bytes_and_figures_on_any_number_of_threads() {
    for (extra, is_ideal) in EXTRAS.iter().flat_map(|extra| [(extra, false), (extra, true)]) {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let bench = bench().set("ideal.memory", is_ideal).on_threads(threads);
            let run = bench.run(&RACE.replace("EXTRA", extra), 96, 128);
            (run.figures(), run.data)
        });
        assert!(one == two && one == five, "{extra}");
    }
}

#[test]
fn an_sm_reads_its_own_stores_at_once_in_any_width() {
    let body = "st.global.u32 [%mine], 0x01020304; st.global.u8 [%mine + 2], %t;
        bar.sync 0; xor.b64 %rd1, %mine, 4; ld.global.u16 %r1, [%rd1 + 2]; bar.sync 0;
        st.global.u32 [%mine], %r1;";
    for bench in bench().on_threads(3).every_way() {
        let data = bench.run(body, 64, 64).data;
        assert!((0..).zip(data).all(|(i, word)| word == 0x100 | (i % 64) ^ 1));
    }
}

#[test]
fn an_atomic_that_a_plain_load_overtakes_loses_no_update() {
    let body = "red.global.add.u32 [%data], 1; ld.global.u32 %r1, [%data];
        setp.eq.u32 %p1, %r1, 0; @%p1 trap;";
    assert_eq!(bench().on_threads(3).run(body, 300, 128).data[0], 300 * 128);
}

#[test]
fn the_same_fault_is_reported_on_any_number_of_threads() {
    let body = RACE.replace("EXTRA", "setp.eq.u32 %p2, %r2, 3; @%p2 trap;");
    let [one, four] =
        [1, 4].map(|threads| bench().on_threads(threads).try_run(&body, 96, 128).err());
    assert_eq!(one.unwrap().message, four.unwrap().message);
}

#[test]
fn a_plugin_sees_the_same_events_in_the_same_order_on_any_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let events = Arc::new(Mutex::new(Vec::<IssueEvent>::new()));
        let seen = Arc::clone(&events);
        let bench = bench().on_threads(threads).with(move |app| {
            let seen = Arc::clone(&seen);
            let note = move |log: Res<IssueLog>| seen.lock().unwrap().extend(log.events());
            app.add_metric("unused").add_systems(Step, note.in_set(Stage::Observe));
        });
        let run = bench.run(&RACE.replace("EXTRA", EXTRAS[1]), 48, 128);
        let events = std::mem::take(&mut *events.lock().unwrap());
        let of_requests = events.iter().filter(|event| event.sectors > 0).count();
        assert_eq!(of_requests, 48 * 4 * 6 * 5, "an access that paused keeps its event");
        (events, run.data)
    });
    assert!(one == three);
}
