//! Unrolling, against what ptxas 12.9 makes of the same loops.

use super::*;

/// A loop of `fmas` multiply-adds that feed on `loads` from `space`, inside another if `is_inner`.
#[derive(Clone, Copy, Debug)]
struct Loop {
    fmas: usize,
    loads: usize,
    space: &'static str,
    bound: &'static str,
    is_inner: bool,
}

const PLAIN: Loop = Loop { fmas: 16, loads: 0, space: "shared", bound: "r1", is_inner: false };

impl Loop {
    fn text(self) -> String {
        let Self { fmas, loads, space, bound, is_inner } = self;
        let load = |at: usize| format!("ld.{space}.f32 f{}, [r3+{}];", at + 1, 132 * at);
        let fma = |at: usize| format!("fma.rn.f32 f0, f{}, f0, f0;", (at + 1) % (loads + 1));
        let body: String = (0..loads).map(load).chain((0..fmas).map(fma)).collect();
        let outer = if is_inner { "setp.lt.f32 p2, f0, 1.0; @p2 bra OUTER;" } else { "" };
        format!(
            "OUTER: mov.u32 r2, 0; mov.u32 r3, r0; TOP: {body} add.u32 r3, r3, 16; add.u32 r2, r2, 1; \
             setp.lt.u32 p1, r2, {bound}; @p1 bra TOP; {outer} st.f32 [d1], f0;"
        )
    }

    fn copies(self) -> usize {
        count(&self.text(), &TARGET, "fma") / self.fmas
    }
}

#[test]
fn the_smaller_its_body_the_longer_a_loop_may_be_and_still_go() {
    for (fmas, bound, copies) in
        [(8, "125", 125), (16, "32", 32), (16, "64", 16), (64, "4", 4), (64, "8", 4), (128, "4", 1)]
    {
        assert_eq!(Loop { fmas, bound, ..PLAIN }.copies(), copies, "{fmas} by {bound}");
    }
}

#[test]
fn shared_loads_let_an_inner_loop_grow_to_thousands_of_instructions() {
    let tile = Loop { fmas: 64, loads: 16, bound: "16", is_inner: true, ..PLAIN };
    for (shape, copies) in [
        (tile, 16),
        (Loop { fmas: 128, loads: 24, ..tile }, 16),
        (Loop { fmas: 128, loads: 8, ..tile }, 1),
        (Loop { bound: "64", ..tile }, 1),
        (Loop { is_inner: false, ..tile }, 1),
        (Loop { space: "global", ..tile }, 1),
        (Loop { space: "global", fmas: 32, ..tile }, 4),
    ] {
        assert_eq!(shape.copies(), copies, "{shape:?}");
    }
}

#[test]
fn the_passes_that_do_not_fill_an_unrolled_loop_go_ahead_of_it() {
    assert_eq!(Loop { fmas: 64, bound: "1001", ..PLAIN }.copies(), 5 + 1);
}

#[test]
fn a_loop_of_unknown_length_runs_by_four_if_it_is_small_or_loads() {
    for (fmas, loads, space, copies) in [
        (16, 0, "global", 4 + 2 + 1),
        (20, 0, "global", 1),
        (31, 4, "global", 4 + 2 + 1),
        (40, 4, "global", 1),
        (20, 1, "shared", 4 + 2 + 1),
        (24, 1, "shared", 1),
        (40, 8, "shared", 4 + 2 + 1),
        (66, 8, "shared", 1),
    ] {
        assert_eq!(Loop { fmas, loads, space, ..PLAIN }.copies(), copies, "{fmas} {loads} {space}");
    }
}

#[test]
fn a_pragma_a_meeting_of_lanes_or_the_limit_keeps_a_loop_rolled() {
    let short = Loop { fmas: 1, bound: "24", ..PLAIN }.text();
    let uneven = Loop { fmas: 1, bound: "r0", ..PLAIN }.text();
    for (body, unroll_limit) in [
        (short.replace("TOP:", "TOP: .pragma \"nounroll\";"), 320),
        (uneven.replace("TOP:", "TOP: bar.warp.sync -1;"), 320),
        (short, 0),
    ] {
        assert_eq!(count(&body, &Target { unroll_limit, ..TARGET }, "fma"), 1, "{body}");
    }
}

#[test]
fn the_shared_loads_of_neighbouring_passes_merge() {
    let body = "shl.b32 r3, r0, 3; and.b32 r3, r3, 120; mov.u32 r2, 0; TOP: add.u32 r4, r3, r2; \
                shl.b32 r5, r4, 2; mov.u32 r6, tile; add.u32 r7, r6, r5; ld.shared.f32 f1, [r7+512]; \
                add.f32 f0, f0, f1; add.u32 r2, r2, 1; setp.ne.u32 p1, r2, 8; @p1 bra TOP; \
                st.f32 [d1], f0;";
    assert_eq!(names(body, &TARGET, &["ld"]), ["ld.shared.v4.f32"; 2]);
}

#[test]
fn an_invariant_leaves_its_loop_if_it_takes_three_instructions() {
    for (invariant, left) in [
        ("shr.u32 r4, r0, 3; popc.b32 r5, r4;", 2),
        ("shr.u32 r3, r0, 3; shr.u32 r4, r3, r0; popc.b32 r5, r4;", 0),
        ("shr.u32 r3, r2, 3; shr.u32 r4, r3, r0; popc.b32 r5, r4;", 3),
    ] {
        let body = format!(
            "mov.u32 r2, r1; TOP: {invariant} xor.b32 r2, r2, r5; st.u32 [d1], r2; \
             setp.ne.u32 p1, r2, 0; @p1 bra TOP;"
        );
        let insts = compile(&body, &TARGET).0.insts;
        let top = insts.iter().flat_map(|inst| inst.op.targets()).next().unwrap().0 as usize;
        let is_part = |inst: &&crate::program::Inst| {
            ["shr", "popc"].iter().any(|name| inst.to_string().starts_with(name))
        };
        assert_eq!(insts[top..].iter().filter(is_part).count(), left, "{invariant}");
    }
}

#[test]
fn a_loop_of_nothing_but_steps_does_not_grow_without_bound() {
    let each =
        |form: &str| (4..1000).map(|r| form.replace('#', &r.to_string())).collect::<String>();
    let body = format!(
        "mov.u32 r2, 0; TOP: {} add.u32 r2, r2, 1; setp.lt.u32 p1, r2, 1000; @p1 bra TOP; {}",
        each("add.u32 r#, r#, 3;"),
        each("st.u32 [d1], r#;")
    );
    assert_eq!(count(&body, &TARGET, "bra"), 1);
}

#[test]
fn a_loop_of_barriers_runs_in_stages_only_if_its_lanes_count_alike() {
    let copies = |bound: &str| {
        let body = format!(
            "mov.u32 r1, {bound}; mov.u32 r2, 0; TOP: bar.sync 0; add.u32 r2, r2, 1; \
             setp.lt.u32 p1, r2, r1; @p1 bra TOP;"
        );
        count(&body, &TARGET, "barrier")
    };
    assert_eq!([copies("%ctaid.x"), copies("%tid.x")], [4 + 2 + 1, 1]);
}
