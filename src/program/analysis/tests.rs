use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::program::samples::{function, result_of_line};
use crate::program::{Function, Op};

/// Blocks that each write their number, and then go anywhere.
fn tangle(seed: u64) -> Function {
    let mut random = Pcg64::seed_from_u64(seed);
    let blocks = random.random_range(1..12);
    let block = |number: u32| {
        let [a, b] = [(); 2].map(|()| random.random_range(0..blocks));
        let end = match random.random_range(0..9) {
            0 => "ret;".into(),
            1 => "trap;".into(),
            2 => format!("bra L{a};"),
            3 => format!("@p0 bra L{a}; bra L{b};"),
            4 => String::new(),
            _ => format!("@p0 bra L{a};"),
        };
        format!("L{number}: mov.u32 r0, {number}; {end}\n")
    };
    function(&((0..blocks).map(block).collect::<String>() + "ret;"))
}

/// The blocks that `from` reaches without passing `avoided`.
fn reached(cfg: &Cfg, from: usize, avoided: Option<usize>) -> Vec<usize> {
    let mut reached = Vec::new();
    let mut pending = vec![from];
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !reached.contains(&block) {
            reached.push(block);
            pending.extend(cfg.successors(block));
        }
    }
    reached
}

#[test]
fn dominators_are_the_blocks_without_which_there_is_no_path() {
    for seed in 0..500 {
        let cfg = Cfg::new(&tangle(seed));
        let (dominators, rejoins) = (Dominators::new(&cfg), cfg.immediate_post_dominators());
        let leaves =
            |from, avoided| reached(&cfg, from, avoided).iter().any(|b| cfg.exits.contains(b));
        for &block in cfg.reverse_post_order() {
            let later: Vec<usize> =
                std::iter::successors(Some(block), |&b| rejoins[b]).take(99).collect();
            for other in 0..cfg.block_count() {
                let cuts_off = !reached(&cfg, 0, Some(other)).contains(&block);
                assert_eq!(dominators.dominates(other, block), cuts_off, "seed {seed}");
                if leaves(block, None) {
                    assert_eq!(later.contains(&other), !leaves(block, Some(other)), "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn paths_meet_despite_traps_guarded_exits_and_endless_loops() {
    for body in [
        "@p0 bra JOIN; @p1 bra BAD; JOIN: mov.u32 r0, 1; ret; BAD: trap;",
        "@p0 bra JOIN; @p1 exit; JOIN: mov.u32 r0, 1; ret;",
        "TOP: @p0 bra JOIN; mov.u32 r1, 1; JOIN: mov.u32 r0, 1; @p1 exit; bra TOP;",
        "@p0 bra JOIN; mov.u32 r1, 1; JOIN: mov.u32 r0, 1; trap;",
    ] {
        let function = function(body);
        let cfg = Cfg::new(&function);
        let fork = function.blocks.iter().position(|block| block.branch().is_some()).unwrap();
        assert_eq!(cfg.immediate_post_dominators()[fork], Some(cfg.successors(fork)[1]), "{body}");
    }
}

/// What a thread writes on its way through `function`, where the guards follow `seed`.
fn trace(function: &Function, seed: u64) -> Vec<crate::program::Operand> {
    let (cfg, mut random) = (Cfg::new(function), Pcg64::seed_from_u64(seed));
    let (mut block, mut written, mut p0) = (0, Vec::new(), false);
    while written.len() < 30 {
        let insts = &function.blocks[block].insts;
        block += 1;
        for inst in insts {
            match inst.op {
                _ if inst.guard.is_some_and(|guard| guard.negated == p0) => {}
                Op::Branch { target, .. } => block = cfg.block_of(target),
                Op::Exit | Op::Trap => return written,
                _ => {
                    written.push(inst.sources[0]);
                    p0 = random.random();
                }
            }
        }
    }
    written
}

#[test]
fn the_forward_layout_keeps_every_path_and_goes_back_only_at_the_end_of_a_loop() {
    for seed in 0..500 {
        let before = tangle(seed);
        let mut after = before.clone();
        lay_out_forward(&mut after);
        for thread in 0..8 {
            assert_eq!(trace(&before, thread), trace(&after, thread), "seed {seed}");
        }
        let cfg = Cfg::new(&after);
        let mut loops: Vec<(usize, usize)> = Vec::new();
        for block in 0..cfg.block_count() {
            for &header in cfg.successors(block).iter().filter(|&&to| to <= block) {
                assert!(reached(&cfg, header, None).contains(&block), "seed {seed}");
                let nests = |&(start, end): &(usize, usize)| start > header || end < header;
                assert!(loops.iter().all(nests), "seed {seed}");
                loops.push((header, block));
            }
        }
    }
}

#[test]
fn structured_code_keeps_its_layout() {
    let before =
        function("@p0 bra ELSE; TOP: @p1 bra TOP; bra END; ELSE: mov.u32 r0, 1; END: ret;");
    let mut after = before.clone();
    lay_out_forward(&mut after);
    assert_eq!(before, after);
}

#[test]
fn a_guarded_write_keeps_the_old_value_live_only_for_threads_that_may_read_it() {
    for (writes_and_reads, live) in [
        ("mov.u32 r0, 1; st.u32 [0], r0;", false),
        ("@p0 mov.u32 r0, 1; st.u32 [0], r0;", true),
        ("@p0 mov.u32 r0, 1; @p0 st.u32 [0], r0;", false),
        ("@p0 mov.u32 r0, 1; @!p0 st.u32 [0], r0;", true),
        ("@p0 mov.u32 r0, 1; not.pred p0, p0; @p0 st.u32 [0], r0;", true),
        ("@p0 mov.u32 r0, 1; @!p0 mov.u32 r0, 2; st.u32 [0], r0;", false),
    ] {
        let function = function(writes_and_reads);
        let r0 = function.blocks[0].insts[0].results[0];
        let liveness = Liveness::new(&function, &Cfg::new(&function));
        assert_eq!(liveness.is_live_in(0, r0), live, "{writes_and_reads}");
    }
}

#[test]
fn a_value_is_uniform_unless_lanes_that_computed_it_differently_can_meet() {
    // `p0` and `r0` differ between lanes; `p1` and `r1` do not. The last line's result is asked for.
    let start =
        "mov.u32 r0, %tid.x; setp.eq.u32 p0, r0, 0; ld.param.u32 r1, [n]; setp.eq.u32 p1, r1, 0;";
    let counts_to =
        |bound| format!("mov.u32 r2, 0; TOP: add.u32 r2, r2, 1; setp.lt.u32 p2, r2, {bound};");
    for (before, line, after, uniform) in [
        ("mov.u32 r2, %ctaid.x;".into(), "add.u32 r9, r1, r2;", "", true),
        (String::new(), "add.u32 r9, r1, r0;", "", false),
        ("ld.param.u64 d0, [data];".into(), "ld.global.nc.u32 r9, [d0];", "", true),
        ("cvt.u64.u32 d0, r0;".into(), "ld.global.nc.u32 r9, [d0];", "", false),
        ("mov.u32 r9, 0;".into(), "@p1 mov.u32 r9, 1;", "", true),
        ("mov.u32 r9, 0;".into(), "@p0 mov.u32 r9, 1;", "", false),
        ("mov.u32 r2, 0; @p1 bra J; mov.u32 r2, 1; J:".into(), "mov.u32 r9, r2;", "", true),
        ("mov.u32 r2, 0; @p0 bra J; mov.u32 r2, 1; J:".into(), "mov.u32 r9, r2;", "", false),
        ("@p0 bra J;".into(), "add.u32 r9, r1, 1;", "J: ret;", true),
        (counts_to("r1") + "@p2 bra TOP;", "mov.u32 r9, r2;", "", true),
        (counts_to("r0"), "mov.u32 r9, r2;", "@p2 bra TOP;", true),
        (counts_to("r0") + "@p2 bra TOP;", "mov.u32 r9, r2;", "", false),
        (
            format!("@p0 bra J; {} @p2 bra TOP;", counts_to("r1")),
            "mov.u32 r9, r2;",
            "J: ret;",
            true,
        ),
        (
            counts_to("r0") + "@!p2 bra B; @p1 bra TOP; bra J; B:",
            "mov.u32 r9, r2;",
            "J: ret;",
            false,
        ),
    ] {
        let function = function(&format!("{start} {before}\n{line}\n{after}"));
        let found = uniformity(&function, true).is_uniform(result_of_line(&function, 2));
        assert_eq!(found, uniform, "{before} {line} {after}");
    }
}
