//! A sampled launch against the same one timed whole.

use warpsim::Sample;

use super::*;

/// Counts to `%r1`, and adds that to the thread's word.
const COUNT: &str = "mov.u32 %r2, 0; mov.f32 %f1, 0.0;
    LAP: fma.rn.f32 %f1, %f1, 0.5, 1.0; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %r1; @%p1 bra LAP;
    cvt.rzi.u32.f32 %r4, %f1; and.b32 %r4, %r4, 64;
    ld.global.u32 %r3, [%mine]; add.u32 %r3, %r3, %r2; add.u32 %r3, %r3, %r4; st.global.u32 [%mine], %r3;";

const THREADS: u64 = 128;
/// The blocks that [`bench`] holds at once.
const WAVE: u64 = 64;

impl Bench {
    fn sampled(&self, sample: Sample) -> Self {
        let mut bench = self.clone();
        bench.options.sample = Some(sample);
        bench
    }
}

fn bench(blocks: u64) -> Bench {
    Bench::on("a100").set("sms", 4).set("compiler.optimize", false).words(blocks * THREADS)
}

/// Holds both ways of sampling to the whole run, and gives the share that was timed.
#[track_caller]
fn share_timed(bench: &Bench, body: &str, blocks: u64) -> f64 {
    let whole = bench.run(body, blocks, THREADS);
    let [values, skip] =
        [Sample::Values, Sample::Skip].map(|it| bench.sampled(it).run(body, blocks, THREADS));
    assert!(values.data == whole.data);
    assert_eq!(values.get("thread_instructions"), whole.get("thread_instructions"));
    assert_eq!((whole.get("sampled"), whole.get("sampling_error")), (1.0, 0.0));
    assert_near(values.get("cycles"), whole.get("cycles"), 3.0 * values.get("sampling_error"));
    for run in [&values, &skip] {
        assert_near(run.get("cycles"), whole.get("cycles"), 0.1);
        for metric in
            ["warp_instructions", "global_store_sectors", "ipc_per_sm", "l2_write_sectors"]
        {
            assert_near(run.get(metric), whole.get(metric), 0.1);
        }
        assert_eq!(run.get("threads_launched"), whole.get("threads_launched"));
    }
    skip.get("sampled")
}

#[test]
fn many_waves_of_like_blocks_are_timed_for_a_few() {
    let blocks = 100 * WAVE;
    assert!(share_timed(&bench(blocks), &format!("mov.u32 %r1, 30; {COUNT}"), blocks) < 0.1);
}

#[test]
fn long_blocks_are_not_timed_to_their_end_and_a_short_last_wave_takes_its_own_time() {
    for blocks in [WAVE + 5, WAVE / 2 + 1] {
        let share = share_timed(&bench(blocks), &format!("mov.u32 %r1, 6000; {COUNT}"), blocks);
        assert!(share < 0.3, "{share} of {blocks}");
    }
}

#[test]
fn work_that_grows_with_the_block_is_sampled_along_the_grid() {
    let blocks = 80 * WAVE;
    let body = format!("mov.u32 %r1, %ctaid.x; shr.u32 %r1, %r1, 6; {COUNT}");
    assert!(share_timed(&bench(blocks), &body, blocks) < 0.5);
}

#[test]
fn a_rare_large_block_is_found_wherever_it_is() {
    let blocks = 100 * WAVE;
    let large = "mov.u32 %r1, %ctaid.x; setp.eq.u32 %p2, %r1, 6001; selp.u32 %r1, 20000, 30, %p2;";
    share_timed(&bench(blocks), &format!("{large} {COUNT}"), blocks);
}

#[test]
fn clusters_are_sampled_whole() {
    let blocks = 100 * WAVE;
    let bench = Bench::on("h100")
        .set("sms", 4)
        .set("compiler.optimize", false)
        .words(blocks * THREADS)
        .in_clusters_of(2);
    let body = format!("barrier.cluster.arrive; barrier.cluster.wait; mov.u32 %r1, 40; {COUNT}");
    assert!(share_timed(&bench, &body, blocks) < 0.5);
}

#[test]
fn a_launch_that_is_small_or_whose_blocks_wait_for_each_other_is_timed_whole() {
    let waits = "mov.u32 %r5, %ctaid.x; setp.eq.u32 %p2, %r5, 0; @%p2 bra GO;
        WAIT: ld.volatile.global.u32 %r5, [%data]; setp.eq.u32 %p2, %r5, 0; @%p2 bra WAIT; GO:";
    for (blocks, first) in [(4 * WAVE, ""), (100 * WAVE, waits)] {
        let body = format!("{first} mov.u32 %r1, 30; {COUNT}");
        let whole = bench(blocks).run(&body, blocks, THREADS);
        let run = bench(blocks).sampled(Sample::Skip).run(&body, blocks, THREADS);
        assert!(run.figures() == whole.figures() && run.data == whole.data);
    }
}

#[test]
fn a_launch_that_skips_blocks_leaves_memory_as_it_was() {
    let blocks = 100 * WAVE;
    let bench = bench(blocks).filled(|word| word).sampled(Sample::Skip);
    let run = bench.run(&format!("mov.u32 %r1, 30; {COUNT}"), blocks, THREADS);
    assert!(run.data.into_iter().eq(0..(blocks * THREADS) as u32));
}

#[test]
fn repeats_take_the_figures_of_an_earlier_one_only_while_they_do_the_same_work() {
    let blocks = 8 * WAVE;
    let last_of_eleven = |laps: &str, bench: &Bench| {
        bench.try_repeat(&format!("{laps} {COUNT}"), blocks, THREADS, 11).unwrap()
    };
    let growing = "ld.global.u32 %r1, [%mine]; shr.u32 %r1, %r1, 4; add.u32 %r1, %r1, 30;";
    for (laps, sampled) in [("mov.u32 %r1, 30;", 0.0), (growing, 1.0)] {
        let whole = last_of_eleven(laps, &bench(blocks));
        let run = last_of_eleven(laps, &bench(blocks).sampled(Sample::Values));
        assert!(run.data == whole.data);
        assert_eq!(run.get("sampled"), sampled);
        assert_near(run.get("cycles"), whole.get("cycles"), 0.01);
    }
}

#[test]
fn a_fault_in_a_block_that_is_not_timed_is_still_found_by_running_the_values() {
    let blocks = 100 * WAVE;
    let body = format!("setp.eq.u32 %p2, %i, 700001; @%p2 trap; mov.u32 %r1, 30; {COUNT}");
    let outcome = bench(blocks).sampled(Sample::Values).try_run(&body, blocks, THREADS);
    assert!(outcome.err().unwrap().message.contains("block (5468,0,0) thread (97,0,0)"));
}

#[test]
fn no_block_of_a_sample_runs_on_top_of_its_own_stores() {
    let blocks = WAVE + 9;
    let once = "setp.lt.u32 %p2, %i, 128; @%p2 ret; ld.global.u32 %r5, [%mine];
        setp.ne.u32 %p2, %r5, 0; @%p2 trap; st.global.u32 [%mine], 1;";
    let body = format!("{once} mov.u32 %r1, 6000; {COUNT}");
    assert!(bench(blocks).sampled(Sample::Skip).run(&body, blocks, THREADS).get("sampled") < 0.5);
}

#[test]
fn a_launch_whose_time_is_a_sleep_is_timed_whole() {
    let blocks = 100 * WAVE;
    let body =
        format!("mov.u32 %r1, 30; {COUNT} setp.eq.u32 %p2, %i, 0; @%p2 nanosleep.u32 900000;");
    assert_eq!(share_timed(&bench(blocks), &body, blocks), 1.0);
}

#[test]
fn atomics_that_miss_l2_keep_their_traffic_beside_loads_that_hit() {
    let blocks = 1500 * WAVE;
    let bench = bench(blocks).set("sms", 16).set("l2.kib", 1280);
    let body = "ld.global.u32 %r1, [%data]; ld.global.u32 %r2, [%data + 64]; ld.global.u32 %r3, [%data + 128];
        ld.global.u32 %r4, [%data + 192]; ld.global.u32 %r5, [%data + 256]; red.global.add.u32 [%mine], 1;";
    let run = bench.sampled(Sample::Skip).run(body, blocks, THREADS);
    assert_near(run.get("dram_read_bytes"), (4 * blocks * THREADS) as f64, 0.1);
}

#[test]
fn the_reads_that_complete_partly_written_sectors_are_not_taken_for_misses_of_loads() {
    let blocks = 1500 * WAVE;
    let bench = bench(blocks).set("sms", 16).set("l2.kib", 1280);
    let body = "ld.global.u32 %r1, [%data]; st.global.u8 [%mine], %r1;";
    let run = bench.sampled(Sample::Skip).run(body, blocks, THREADS);
    assert_near(run.get("dram_read_bytes"), (4 * blocks * THREADS) as f64, 0.1);
    assert!(run.get("l2_hit_rate") <= 1.0, "{}", run.get("l2_hit_rate"));
}
