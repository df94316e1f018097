//! Random control flow under every divergence model and warp width, against one thread at a time.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::{Bench, MODELS};

/// A step of a program whose state is one word and some fuel.
#[derive(Clone, Debug)]
enum Step {
    Mix(u32),
    Label(usize),
    Goto(usize),
    /// Jumps if this bit of the word is set.
    If(u32, usize),
    /// Jumps if the block's number is odd, which is provably uniform.
    IfOddBlock(usize),
    /// Spends fuel, and jumps if some is left and this bit is set.
    Again(u32, usize),
    Switch([usize; 4]),
    Exit(u32),
    /// Calls a recursive function if this bit is set.
    Call(u32),
    Barrier,
}

const FUEL: u32 = 12;

const FUNCTION: &str = "
.func (.reg .b32 %out) fold(.reg .b32 %word, .reg .b32 %depth) {
    .reg .pred %q; .reg .b32 %rest, %less;
    mov.u32 %out, %word; setp.eq.u32 %q, %depth, 0; @%q ret;
    shr.u32 %rest, %word, 1; sub.u32 %less, %depth, 1; call (%rest), fold, (%rest, %less);
    mad.lo.u32 %out, %rest, 3, %word; ret;
}";

fn fold(word: u32, depth: u32) -> u32 {
    if depth == 0 { word } else { fold(word >> 1, depth - 1).wrapping_mul(3).wrapping_add(word) }
}

struct Generator {
    random: Pcg32,
    steps: Vec<Step>,
    labels: usize,
}

impl Generator {
    fn bit(&mut self) -> u32 {
        self.random.random_range(12..32)
    }

    fn straight(&mut self) {
        let (mix, bit) = (Step::Mix(self.random.random()), self.bit());
        self.steps.push(mix);
        if self.random.random_ratio(1, 8) {
            self.steps.push(Step::Call(bit));
        }
    }

    fn structured(&mut self, depth: u32) {
        self.straight();
        for _ in 0..self.random.random_range(0..=depth) {
            let (a, b, bit) = (self.labels, self.labels + 1, self.bit());
            self.labels += 2;
            let frame = match self.random.random_range(0..4) {
                0 => vec![vec![Step::If(bit, a)], vec![Step::Label(a)]],
                1 => vec![vec![Step::Label(a)], vec![Step::Again(bit, a)]],
                kind => {
                    let test = if kind == 2 { Step::If(bit, a) } else { Step::IfOddBlock(a) };
                    vec![vec![test], vec![Step::Goto(b), Step::Label(a)], vec![Step::Label(b)]]
                }
            };
            for piece in frame {
                self.steps.extend(piece);
                self.structured(depth - 1);
            }
        }
    }

    fn unstructured(&mut self, blocks: usize) {
        for block in 0..blocks {
            self.steps.push(Step::Label(block));
            self.straight();
            let ahead = [0; 4].map(|_| self.random.random_range(block + 1..=blocks));
            let (anywhere, bit) = (self.random.random_range(0..blocks), self.bit());
            self.steps.push(match self.random.random_range(0..10) {
                0..3 => Step::If(bit, ahead[0]),
                3..6 => Step::Again(bit, anywhere),
                6 => Step::Goto(ahead[0]),
                7 => Step::IfOddBlock(ahead[0]),
                8 => Step::Switch(ahead),
                _ => Step::Exit(bit),
            });
        }
        self.steps.push(Step::Label(blocks));
    }
}

fn generate(seed: u64) -> Vec<Step> {
    let mut generator =
        Generator { random: Pcg32::seed_from_u64(seed), steps: Vec::new(), labels: 0 };
    if seed.is_multiple_of(2) {
        generator.unstructured(10);
    } else {
        generator.structured(2);
        generator.steps.push(Step::Barrier);
        generator.structured(2);
    }
    generator.steps
}

fn as_ptx(steps: &[Step]) -> String {
    let mut ptx = format!("mov.u32 %r1, %i; mov.u32 %r2, {FUEL};\n");
    let test = |bit: &u32| format!("and.b32 %r3, %r1, {}; setp.ne.u32 %p0, %r3, 0;", 1u32 << bit);
    for (index, step) in steps.iter().enumerate() {
        let line = match step {
            Step::Mix(by) => format!("mad.lo.u32 %r1, %r1, 2654435761, {by};"),
            Step::Label(label) => format!("L{label}:"),
            Step::Goto(label) => format!("bra L{label};"),
            Step::If(bit, label) => format!("{} @%p0 bra L{label};", test(bit)),
            Step::IfOddBlock(label) => format!(
                "mov.u32 %r3, %ctaid.x; and.b32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra L{label};"
            ),
            Step::Again(bit, label) => format!(
                "{} sub.u32 %r2, %r2, 1; setp.gt.and.s32 %p0, %r2, 0, %p0; @%p0 bra L{label};",
                test(bit)
            ),
            Step::Switch([a, b, c, d]) => format!(
                "shr.u32 %r3, %r1, 30; T{index}: .branchtargets L{a}, L{b}, L{c}, L{d}; brx.idx %r3, T{index};"
            ),
            Step::Exit(bit) => format!("{} st.global.u32 [%mine], %r1; @%p0 exit;", test(bit)),
            Step::Call(bit) => {
                format!("{} shr.u32 %r3, %r1, 30; @%p0 call (%r1), fold, (%r1, %r3);", test(bit))
            }
            Step::Barrier => "bar.sync 0;".into(),
        };
        writeln!(ptx, "{line}").unwrap();
    }
    format!("{ptx} st.global.u32 [%mine], %r1; --- {FUNCTION}")
}

fn one_thread(steps: &[Step], thread: u32, block: u32) -> u32 {
    let (mut word, mut fuel, mut at) = (thread, i64::from(FUEL), 0);
    while let Some(step) = steps.get(at) {
        let is_set = |bit: u32| word >> bit & 1 == 1;
        fuel -= i64::from(matches!(step, Step::Again(..)));
        let mut jump = None;
        match *step {
            Step::Mix(by) => word = word.wrapping_mul(2654435761).wrapping_add(by),
            Step::Goto(label) => jump = Some(label),
            Step::If(bit, label) if is_set(bit) => jump = Some(label),
            Step::IfOddBlock(label) if block % 2 == 1 => jump = Some(label),
            Step::Again(bit, label) if is_set(bit) && fuel > 0 => jump = Some(label),
            Step::Switch(labels) => jump = Some(labels[word as usize >> 30]),
            Step::Exit(bit) if is_set(bit) => break,
            Step::Call(bit) if is_set(bit) => word = fold(word, word >> 30),
            _ => {}
        }
        let place = |label| {
            steps.iter().position(|step| matches!(step, Step::Label(here) if *here == label))
        };
        at = jump.and_then(place).unwrap_or(at + 1);
    }
    word
}

#[test]
fn every_model_and_width_gives_the_values_of_one_thread_at_a_time() {
    const THREADS: u32 = 75;
    for seed in 0..48 {
        let steps = generate(seed);
        let (ptx, wanted) =
            (as_ptx(&steps), (0..2 * THREADS).map(|i| one_thread(&steps, i, i / THREADS)));
        let wanted: Vec<u32> = wanted.collect();
        for (model, (width, turn)) in MODELS
            .into_iter()
            .flat_map(|m| [8, 16, 32, 64].into_iter().zip(seed / 2..).map(move |w| (m, w)))
        {
            let bench = Bench::on("v100")
                .set("divergence", model)
                .set("warp_size", width)
                .words(2 * u64::from(THREADS));
            let bench = bench
                .set("compiler.optimize", turn % 2 == 0)
                .set("independent.switch_on_stall", turn % 3 == 0);
            let run = bench.functional(turn % 5 == 0).try_run(&ptx, 2, THREADS.into());
            let data = run.map(|run| run.data).map_err(|failure| failure.message);
            assert!(
                data.as_ref() == Ok(&wanted),
                "seed {seed}, {model}, width {width}: {data:?}\n{ptx}"
            );
        }
    }
}

const LOCK: &str = "L: atom.global.cas.b32 %r1, [%data], 0, 1; add.u32 %r9, %r9, 1;
    setp.ne.u32 %p0, %r1, 0; @%p0 bra L;
    ld.volatile.global.u32 %r2, [%data+4]; add.u32 %r2, %r2, 1; st.volatile.global.u32 [%data+4], %r2;
    membar.gl; atom.global.exch.b32 %r1, [%data], 0; st.global.u32 [%mine+8], %r9;";

#[test]
fn lanes_take_a_lock_in_turn_under_independent_with_any_scheduler() {
    for scheduler in ["gto", "lrr", "two_level", "greedy_youngest", "random"] {
        let bench = Bench::on("v100")
            .set("scheduler", scheduler)
            .set("warp_limit", 2)
            .set("two_level.active_warps", 1);
        assert_eq!(bench.set("sm.schedulers", 1).run(LOCK, 2, 96).data[1], 192);
    }
    assert_eq!(Bench::on("v100").functional(true).run(LOCK, 3, 96).data[1], 288);
}

#[test]
fn a_lock_in_one_warp_deadlocks_a_stack_and_the_message_names_the_spin_and_the_parked_lane() {
    for functional in [false, true] {
        let failure = Bench::on("v100")
            .set("divergence", "stack")
            .functional(functional)
            .try_run(LOCK, 1, 32)
            .err()
            .unwrap();
        assert_eq!(failure.kind, warpsim::FailureKind::Deadlock);
        let spin = format!("lanes 1-31 spin from test.ptx:{}", super::FIRST_LINE);
        assert!(
            failure.message.contains(&spin) && failure.message.contains("lane 0 parked"),
            "{failure}"
        );
    }
}

/// Odd and even lanes publish a value and read their neighbour's, each in its own arm.
fn exchange(meet_and_read: &str) -> String {
    format!(
        ".shared .align 4 .b8 tile[256]; shl.b32 %r1, %t, 2; xor.b32 %r2, %r1, 4; and.b32 %r3, %t, 1;
         setp.eq.u32 %p0, %r3, 0; @%p0 bra EVEN;
         add.u32 %r4, %t, 100; {meet_and_read} add.u32 %r5, %r5, 1000; bra DONE;
         EVEN: add.u32 %r4, %t, 200; {meet_and_read}
         DONE: activemask.b32 %r6; not.b32 %r6, %r6; add.u32 %r5, %r5, %r6; st.global.u32 [%mine], %r5;"
    )
}

#[test]
fn barriers_and_shuffles_in_both_arms_meet_under_independent_and_the_arms_then_rejoin() {
    let wanted: Vec<u32> = (0..64).map(|t| (t ^ 1) + if t % 2 == 0 { 100 } else { 1200 }).collect();
    let through_shared =
        |meet| format!("st.shared.u32 [%r1], %r4; {meet}; ld.shared.u32 %r5, [%r2];");
    for meeting in [
        through_shared("barrier.sync 0"),
        through_shared("bar.warp.sync -1"),
        "shfl.sync.bfly.b32 %r5, %r4, 1, 31, -1;".into(),
    ] {
        for (width, functional) in [(32, false), (64, false), (32, true)] {
            let bench = Bench::on("a100").set("warp_size", width).functional(functional).words(64);
            assert_eq!(bench.run(&exchange(&meeting), 1, 64).data, wanted, "{meeting}");
        }
    }
    let failure = Bench::on("a100").set("divergence", "stack").try_run(
        &exchange(&through_shared("barrier.sync 0")),
        1,
        64,
    );
    assert!(failure.err().unwrap().message.contains("apart from"));
}

#[test]
fn threads_that_have_left_are_not_waited_for_at_a_barrier() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 bra END; setp.lt.u32 %p1, %t, 10; bar.red.popc.u32 %r1, 0, %p1; st.global.u32 [%mine], %r1; END:";
    for model in MODELS {
        let data = Bench::as_written().set("divergence", model).words(96).run(body, 1, 96).data;
        assert_eq!(data, [[10; 40].as_slice(), &[0; 56]].concat(), "{model}");
    }
}

#[test]
fn a_block_may_wait_for_a_later_one_that_is_resident() {
    let body = "setp.eq.u32 %p0, %i, 640; @%p0 st.volatile.global.u32 [%data], 7;
        L: ld.volatile.global.u32 %r1, [%data]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L; st.global.u32 [%mine], %r1;";
    for functional in [false, true] {
        assert_eq!(
            Bench::on("v100").functional(functional).words(672).run(body, 21, 32).data,
            [7; 672]
        );
    }
}

#[test]
fn a_return_that_does_work_inside_a_branch_does_not_keep_the_rest_from_rejoining() {
    let work = |count| "mad.lo.u32 %r1, %r1, %r1, %t;".repeat(count);
    let body = format!(
        "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra JOIN; {} setp.ne.u32 %p1, %t, 31; @%p1 bra ON;
         {} st.global.u32 [%data+1024], %r1; bra END; ON: {} JOIN: bar.sync 0; {} st.global.u32 [%mine], %r1; END:",
        work(12), work(12), work(12), work(500)
    );
    for model in MODELS {
        let run = Bench::on("a100").set("divergence", model).run(&body, 1, 32);
        assert!(run.get("warp_instructions") < 600.0, "{model}");
    }
}

#[test]
fn guarded_shuffles_and_barriers_meet_as_branches_would_and_other_models_say_that_they_cannot() {
    let start = ".shared .align 4 .b8 tile[256]; shl.b32 %r1, %t, 2; xor.b32 %r2, %r1, 4; and.b32 %r3, %t, 1; setp.eq.u32 %p0, %r3, 0;";
    let both = |step: &str| format!("@%p0 {step} @!%p0 {step}");
    let swap = "@%p0 st.shared.u32 [%r1], %t; @%p0 barrier.sync 0; @!%p0 st.shared.u32 [%r1], %t; @!%p0 barrier.sync 0; ld.shared.u32 %r5, [%r2];";
    for middle in [&both("shfl.sync.bfly.b32 %r5, %t, 1, 31, -1;"), swap] {
        let body = format!("{start} {middle} st.global.u32 [%mine], %r5;");
        assert_eq!(
            Bench::on("a100").words(64).run(&body, 1, 64).data,
            (0..64).map(|t| t ^ 1).collect::<Vec<_>>()
        );
    }
    for model in ["stack", "exec_mask", "goto_join", "predicated"] {
        let failure = Bench::on("a100").set("divergence", model).try_run(
            &exchange("shfl.sync.bfly.b32 %r5, %r4, 1, 31, -1;"),
            1,
            32,
        );
        assert!(failure.err().unwrap().message.contains("apart from"), "{model}");
    }
}

#[test]
fn a_consumer_waits_at_a_named_barrier_for_producers_that_arrive_and_exit_at_every_width() {
    let body = ".shared .align 4 .b8 tile[1024]; shl.b32 %r1, %t, 2; setp.lt.u32 %p0, %t, 32; @%p0 bra CONSUME;
        mul.lo.u32 %r2, %t, 50; nanosleep.u32 %r2; st.shared.u32 [%r1], %t; bar.arrive 1, 96; ret;
        CONSUME: bar.sync 1, 96; ld.shared.u32 %r2, [%r1+256]; st.global.u32 [%mine], %r2;";
    for (width, threads) in [8, 16, 32, 64].into_iter().flat_map(|width| [(width, 96), (width, 72)])
    {
        let data = Bench::on("a100").set("warp_size", width).run(body, 1, threads).data;
        assert_eq!(data[..8], (64..72).collect::<Vec<_>>(), "width {width}");
    }
}

#[test]
fn the_halves_of_a_wide_warp_meet_at_barriers_of_their_own() {
    let body = ".shared .align 4 .b8 tile[512]; shl.b32 %r1, %t, 2; bfe.u32 %r3, %t, 5, 1; mul.lo.u32 %r2, %t, 50;
        nanosleep.u32 %r2; st.shared.u32 [%r1], %t; bar.sync %r3, 64; xor.b32 %r1, %r1, 256; ld.shared.u32 %r2, [%r1];
        st.global.u32 [%mine], %r2;";
    for model in MODELS {
        let data = Bench::on("mi210").set("divergence", model).words(128).run(body, 1, 128).data;
        assert_eq!(data, (0..128).map(|t| t ^ 64).collect::<Vec<_>>(), "{model}");
    }
}

#[test]
fn lanes_that_store_and_return_from_a_divergent_loop_have_done_so_before_the_rest_pass_a_barrier() {
    let body = "mov.u32 %r1, 0; and.b32 %r2, %t, 3; L: setp.eq.u32 %p0, %t, 6; @%p0 bra OUT;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, %r2; @%p1 bra L;
        bar.sync 0; ld.global.u32 %r3, [%data+24]; st.global.u32 [%mine], %r3; bra END;
        OUT: st.global.u32 [%mine], 9; END:";
    for (model, optimize) in MODELS.into_iter().flat_map(|model| [(model, false), (model, true)]) {
        let bench = Bench::on("a100").set("divergence", model).set("compiler.optimize", optimize);
        assert_eq!(bench.words(64).run(body, 1, 64).data, [9; 64], "{model}, {optimize}");
    }
}

#[test]
fn the_halves_of_a_wide_warp_can_hand_a_turn_down_a_chain_of_barriers() {
    let body = "shr.u32 %r1, %t, 5; setp.gt.u32 %p0, %r1, 0; @%p0 bar.sync %r1, 64;
        atom.global.add.u32 %r2, [%data+512], 1; shr.u32 %r2, %r2, 5; st.global.u32 [%mine], %r2;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bar.arrive %r1, 64;";
    let data = Bench::on("a100").set("warp_size", 64).run(body, 1, 128).data;
    assert_eq!(data[..128], (0..128).map(|t| t / 32).collect::<Vec<_>>());
}
