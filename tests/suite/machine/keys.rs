//! GPU keys: each does something, none crashes, and none changes a value.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use warpsim::{Figure, Module, Setting, Simulator};

use super::{Bench, MODELS, Run, kernel_with};

/// A race-free kernel that uses every part of the machine.
const EVERYTHING: &str = r#"
    .shared .align 4 .b8 tile[1024]; .const .align 4 .b8 table[1024]; .local .align 4 .b8 own[32];
    .global .align 1 .b8 text[600] = {104, 105, 10};
    shl.b32 %r1, %t, 6; and.b32 %r1, %r1, 1020; mov.u32 %r10, 0; mov.u32 %r11, %i; mov.u32 %r12, %ctaid.x; mov.u32 %r13, %ntid.x;
    LAP: .pragma "nounroll";
    mad.lo.u32 %r2, %i, 517, %r10; and.b32 %r2, %r2, 8191; mad.wide.u32 %rd1, %r2, 16, %data;
    ld.global.u32 %r3, [%rd1+131072]; ld.global.u32 %r14, [%mine+65536]; add.u32 %r11, %r11, %r3; mad.lo.u32 %r11, %r11, %r13, %r14;
    mad.lo.u32 %r12, %r12, 3, %r10; xor.b32 %r12, %r12, 5; add.u32 %r11, %r11, %r12;
    cvt.u64.u32 %rd2, %r1; mov.u64 %rd3, table; add.u64 %rd2, %rd2, %rd3; ld.const.u32 %r3, [%rd2]; add.u32 %r11, %r11, %r3;
    and.b32 %r4, %r11, 28; cvt.u64.u32 %rd2, %r4; mov.u64 %rd3, own; add.u64 %rd2, %rd2, %rd3; st.local.u32 [%rd2], %r11; ld.local.u32 %r11, [%rd2];
    cvt.rn.f32.u32 %f1, %r11; mul.rn.f32 %f2, %f1, %f1; add.rn.f32 %f3, %f2, %f1; mov.b32 %r5, %f3; add.f16x2 %r5, %r5, %r11;
    cvt.f64.f32 %rd4, %f3; add.f64 %rd4, %rd4, %rd4; mov.b64 {%r6, %r7}, %rd4; lop3.b32 %r11, %r11, %r5, %r7, 150;
    and.b32 %r8, %t, 1; setp.eq.u32 %p0, %r8, 0; @%p0 bra EVEN;
    ld.global.u32 %r3, [%mine+32768]; add.u32 %r11, %r11, %r3; bra JOIN;
    EVEN: ld.global.u32 %r3, [%mine+49152]; xor.b32 %r11, %r11, %r3;
    JOIN: setp.lt.u32 %p2, %t, 9; @%p2 bra SKIP; mul.lo.u32 %r11, %r11, 7; SKIP:
    setp.lt.u32 %p2, %t, 5; @%p2 bra PAST; ld.global.u32 %r3, [%mine+40000]; LONG_ARM PAST:
    red.shared.or.b32 [%r1], 0; ld.volatile.shared.u32 %r3, [%r1]; add.u32 %r11, %r11, %r3; bar.sync 0;
    add.u32 %r10, %r10, 1; setp.lt.u32 %p1, %r10, 3; @%p1 bra LAP;
    mov.u32 %r10, 0; SHORT: mad.lo.u32 %r11, %r11, 5, 1; add.u32 %r10, %r10, 1; setp.lt.u32 %p1, %r10, %r13; @%p1 bra SHORT;
    membar.cta; membar.gl; membar.sys; nanosleep.u32 20; atom.global.add.u32 %r3, [%data+30000], 1; st.global.u32 [%mine+16384], 0;
    and.b32 %r3, %r3, 0x40000000; add.u32 %r11, %r11, %r3; SHUFFLE
    setp.ne.u32 %p0, %i, 0; @%p0 bra END;
    { .param .b64 format; .param .b64 arguments; .param .b32 count; mov.u64 %rd1, text; st.param.b64 [format], %rd1;
      st.param.b64 [arguments], 0; call (count), vprintf, (format, arguments); }
    END: st.global.u32 [%mine], %r11; st.global.v4.u32 [%data+30016], {0, 0, 0, 0};
    ---
    .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);"#;

fn everything(bench: &Bench) -> String {
    let shuffle =
        "shfl.sync.idx.b32 %r3, %r11, 0, 31, -1; and.b32 %r3, %r3, %r14; add.u32 %r11, %r11, %r3;";
    EVERYTHING
        .replace("LONG_ARM", &"mad.lo.u32 %r11, %r11, %r11, %r3;".repeat(9))
        .replace("SHUFFLE", if bench.key("warp_size") >= 32.0 { shuffle } else { "" })
}

/// A GPU small enough for that kernel to strain.
fn small() -> Bench {
    let bench = Bench::on("a100")
        .set("sms", 2)
        .set("sm.max_blocks", 3)
        .set("l1.kib", 32)
        .set("l2.kib", 32)
        .set("l2.slices", 4);
    bench
        .set("dram.channels", 2)
        .set("dram.gbps", 80)
        .set("dram.banks", 4)
        .set("dram.write_batch", 2)
        .set("printf.latency_ns", 500)
        .words(1 << 16)
}

/// The run, or why it was refused.
fn attempt(bench: &Bench) -> Result<Run, String> {
    let (simulator, body) = (Simulator::new(), everything(bench));
    let module = Module::from_text("test.ptx", &kernel_with(&body)).unwrap();
    simulator
        .compile(&module, "test", &bench.config, Some(32))
        .map_err(|error| error.one_line())?;
    bench.try_run(&body, 7, 96).map_err(|failure| failure.message)
}

fn keys() -> Vec<String> {
    let output =
        assert_cmd::cargo::cargo_bin_cmd!("warpsim").args(["gpus", "a100"]).output().unwrap();
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .filter_map(|line| Some(line.split_once(" =")?.0.to_owned()))
        .collect()
}

/// Values of the key's type, among them its limits and some beyond.
fn values_of(key: &str) -> Vec<Setting> {
    let mut config = small().config;
    match config.get(key).unwrap() {
        Setting::Bool(value) => vec![(!value).into()],
        Setting::Text(_) if key.ends_with("replacement") => vec!["fifo".into(), "random".into()],
        Setting::Text(_) if key == "scheduler" => {
            ["lrr", "two_level", "greedy_youngest", "random"].map(Into::into).into()
        }
        Setting::Text(_) if key == "divergence" => MODELS.map(Into::into).into(),
        Setting::Text(_) => Vec::new(),
        _ if key.ends_with("warp_size") => [0, 7, 8, 16, 64, 1 << 30].map(Into::into).into(),
        _ => {
            let refusal = config.set(key, 1e18).unwrap_err().one_line();
            let limits = refusal.rsplit(' ').step_by(2).take(2).map(|limit| limit.parse().unwrap());
            [0.0, 1.0, 7.0, 1e18].into_iter().chain(limits).map(Into::into).collect()
        }
    }
}

#[test]
fn any_value_of_any_key_gives_a_right_run_or_an_error_and_some_value_moves_a_metric() {
    // These describe the card, bound what tests elsewhere reach, or must change nothing.
    let inert = [
        "description",
        "validation",
        "engine.window",
        "sm.stack_kib",
        "printf.buffer_kib",
        "dram.gib",
        "host.gbps",
        "host.latency_ns",
    ];
    let mut dead = Vec::new();
    for key in keys() {
        let base = match key.as_str() {
            "two_level.active_warps" => small().set("scheduler", "two_level"),
            "alu.scalar_interval" | "alu.scalar_latency" => small().set("divergence", "exec_mask"),
            "independent.switch_on_stall" | "branch.switch_latency" => {
                small().set("compiler.optimize", false)
            }
            "shared.latency" | "constant.cache_bytes" => small().set("ideal.memory", true),
            "sm.register_banks" => small()
                .set("ideal.memory", true)
                .set("alu.int_lanes", 128)
                .set("alu.fp32_lanes", 128),
            _ => small(),
        };
        let usual = attempt(&base).unwrap();
        let mut moved = false;
        for value in values_of(&key) {
            let mut bench = base.clone();
            bench.options.max_cycles = Some(1 << 40);
            if let Err(refusal) = bench.config.set(&key, value.clone()) {
                assert!(refusal.message().contains(&key));
                continue;
            }
            match attempt(&bench) {
                Ok(run) => {
                    assert!(run.data == usual.data, "{key} = {value} changes the values");
                    moved |= run.figures() != usual.figures();
                }
                Err(error) => {
                    assert!(
                        error.contains("`gpu.")
                            || error.contains("limit")
                            || error.contains("do not fit"),
                        "{key} = {value}: {error}"
                    );
                    moved = true;
                }
            }
        }
        dead.extend((!moved && !inert.contains(&key.as_str())).then_some(key));
    }
    assert!(dead.is_empty(), "{dead:?} changed nothing");
}

/// GPUs with a dozen keys changed at random, and their runs.
fn random_gpus() -> impl Iterator<Item = (Bench, Run)> {
    let (mut random, keys) = (Pcg32::seed_from_u64(1), keys());
    let gpus = std::iter::repeat_with(move || {
        let mut bench = small().set("divergence", *MODELS.choose(&mut random).unwrap());
        for key in keys.sample(&mut random, 12).collect::<Vec<_>>() {
            let value = match bench.config.get(key).unwrap() {
                Setting::Integer(n) if !key.ends_with("warp_size") => {
                    random.random_range(1..=2 * n + 1).into()
                }
                Setting::Real(x) => (x * random.random_range(0.3..3.0)).into(),
                other => values_of(key).choose(&mut random).cloned().unwrap_or(other),
            };
            _ = bench.config.set(key, value);
        }
        bench
    });
    gpus.filter_map(|bench| Some((bench.clone(), attempt(&bench).ok()?)))
}

#[test]
fn a_race_free_kernel_gives_the_same_values_on_fifty_random_gpus() {
    let wanted = attempt(&small().functional(true)).unwrap().data;
    for (bench, run) in random_gpus().take(50) {
        assert!(run.data == wanted, "{:?}", bench.config);
    }
}

#[test]
fn lockstep_gives_the_same_figures_as_any_window() {
    for (bench, run) in random_gpus().take(12) {
        for window in [1, 37] {
            assert_eq!(
                attempt(&bench.clone().set("engine.window", window)).unwrap().figures(),
                run.figures()
            );
        }
    }
}

#[test]
fn every_metric_is_counted_and_the_stalls_sum_to_one() {
    let run = attempt(
        &small().set("compiler.optimize", false).set("l1.miss_entries", 16).set("lsu.queue", 1),
    )
    .unwrap();
    let names = Simulator::new().metric_names();
    let is_zero = |name: &&String| {
        matches!(run.stats.metric(name), Figure::NotModelled | Figure::Count(0) | Figure::Real(0.0))
    };
    assert_eq!(names.iter().filter(is_zero).collect::<Vec<_>>(), ["copy_ns", "printf_lost"]);
    let stalls: f64 =
        names.iter().filter(|name| name.starts_with("stall_")).map(|name| run.get(name)).sum();
    super::assert_near(stalls, 1.0, 1e-12);
}

#[test]
fn a_functional_run_counts_the_same_instructions_and_leaves_times_empty() {
    let (timed, functional) =
        (attempt(&small()).unwrap(), attempt(&small().functional(true)).unwrap());
    for name in
        ["warp_instructions", "thread_instructions", "branches", "divergent_branches", "occupancy"]
    {
        assert_eq!(functional.get(name), timed.get(name));
    }
    assert_eq!(functional.stats.metric("cycles"), Figure::NotModelled);
}
