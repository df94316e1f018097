//! GPU keys: each does something, none crashes, and none changes a value.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use warpsim::{Figure, Setting, Simulator};

use super::everything::{attempt, small};
use super::{Bench, MODELS, Run};
use crate::support::POLICIES;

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
        Setting::Text(_) if key == "divergence" => MODELS.map(Into::into).into(),
        Setting::Text(_) => {
            let policies = POLICIES.iter().filter(|(of, _)| *of == key);
            policies.flat_map(|(_, names)| names.iter().map(|&name| name.into())).collect()
        }
        _ if key.ends_with("warp_size") => [0, 7, 8, 16, 64, 1 << 30].map(Into::into).into(),
        usual => {
            let usual: f64 = usual.to_string().parse().unwrap();
            let refusal = config.set(key, 1e18).unwrap_err().one_line();
            let limits = refusal.rsplit(' ').step_by(2).take(2).map(|limit| limit.parse().unwrap());
            [0.0, 1.0, 7.0, 2.0 * usual, 1e18].into_iter().chain(limits).map(Into::into).collect()
        }
    }
}

/// Whether an error blames a key or a limit of the GPU, and not a built-in policy's answer.
fn is_refusal(error: &str) -> bool {
    ["`gpu.", "limit", "do not fit"].iter().any(|words| error.contains(words))
        && !error.contains("the policy")
}

#[test]
fn any_value_of_any_key_gives_a_right_run_or_an_error_and_some_value_moves_a_metric() {
    // These describe the card, bound what tests elsewhere reach, or must change nothing.
    let inert = [
        "description",
        "validation",
        "engine.window",
        "sm.max_block_threads",
        "sm.max_thread_registers",
        "sm.stack_kib",
        "printf.buffer_kib",
        "dram.gib",
        "slack_bytes",
        "host.gbps",
        "host.latency_ns",
        // The kernel's fence has it wait for its stores anyway.
        "dispatch.waits_for_stores",
        "cluster.max_blocks",
        // `tiles` moves it.
        "tma.map_latency",
        // This kernel spills nothing; `ideals` moves it.
        "ideal.spills",
    ];
    // This kernel is too short for these designs to act; `designs` moves each.
    let designs = ["ccws.", "dyncta.", "stride.", "bypass."];
    // It does not use these units, whose own tests move each.
    let units = ["tensor.", "wgmma.", "lsu.matrix_rows", "texture.", "heap."];
    let mut dead = Vec::new();
    for key in keys() {
        let table = key.split('.').next().unwrap_or_default();
        let is_asynchronous = matches!(table, "mbarrier" | "tma" | "cluster");
        let attempt = if is_asynchronous { super::clusters::attempt } else { attempt };
        let base = match key.as_str() {
            _ if is_asynchronous => Bench::on("h100").set("sms", 6).in_clusters_of(4),
            "compactor.latency" => small().set("compaction", "block"),
            "bypass.dead_lines" | "bypass.sample_interval" => small().set("l1.bypass", "adaptive"),
            _ if matches!(table, "ccws" | "fetch_groups") => small().set("scheduler", table),
            _ if matches!(table, "dyncta" | "neighbours") => small().set("block_scheduler", table),
            _ if matches!(table, "next_line" | "stride") => small().set("prefetcher", table),
            "fr_fcfs.cap" => small().set("dram.scheduler", table),
            "scale" => Bench::on("v100").words(1 << 16),
            "two_level.active_warps" => small().set("scheduler", "two_level"),
            "alu.scalar_interval" | "alu.scalar_latency" => small().set("divergence", "exec_mask"),
            "independent.switch_on_stall" | "branch.switch_latency" | "ideal.divergence" => {
                small().set("compiler.optimize", false)
            }
            "icache.prefetch_lines" => small().set("icache.kib", 1),
            "sm.registers" | "sm.register_unit" => small().set("sm.registers", 8192),
            "shared.latency" | "constant.cache_bytes" | "alu.half_lanes" => {
                small().set("ideal.memory", true)
            }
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
                Err(error) => assert!(is_refusal(&error), "{key} = {value}: {error}"),
            }
        }
        let is_excused = inert.contains(&key.as_str())
            || designs.iter().chain(&units).any(|of| key.starts_with(of));
        dead.extend((!moved && !is_excused).then_some(key));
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
    gpus.filter_map(|bench| match attempt(&bench) {
        Ok(run) => Some((bench, run)),
        Err(error) if is_refusal(&error) => None,
        Err(error) => panic!("{error} on {:?}", bench.config),
    })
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
        &small()
            .set("compiler.optimize", false)
            .set("l1.miss_entries", 16)
            .set("lsu.queue", 1)
            .set("icache.kib", 1)
            .set("prefetcher", "next_line"),
    )
    .unwrap();
    let names = Simulator::new().metric_names();
    let is_zero = |name: &&String| {
        matches!(run.stats.metric(name), Figure::NotModelled | Figure::Count(0) | Figure::Real(0.0))
    };
    let of_other_units =
        |name: &&String| ["tensor", "gmma", "mbarrier", "_tma"].iter().any(|it| name.contains(it));
    assert_eq!(
        names.iter().filter(is_zero).filter(|name| !of_other_units(name)).collect::<Vec<_>>(),
        ["copy_ns", "printf_lost", "spill_bytes", "use_scalar", "use_int_mul", "sampling_error"]
    );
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
