//! What the passes make of small kernels. That they keep values is tested by running random ones.

mod loops;
mod operands;
mod ptxas;
mod spills;

use super::*;
use crate::diagnostic::Source;
use crate::program::samples::{TARGET, decode, kernel};
use crate::program::{Class, Op, Program, link};

const THREAD: &str = "ld.param.u64 d0, [data]; ld.param.u32 r1, [n]; mov.u32 r0, %tid.x; \
                      mad.wide.u32 d1, r0, 4, d0; cvt.rn.f32.u32 f0, r0; setp.lt.u32 p0, r0, r1;";

fn on(capability: f64) -> Target {
    Target { architecture: Architecture(capability), ..TARGET }
}

fn compile(body: &str, target: &Target) -> (Program, Lowered) {
    let mut routine = kernel(&format!("{THREAD} {body}"));
    let lowered = lower(&mut routine, target);
    (link(routine), lowered)
}

/// The names of the instructions that start with one of `kinds`, in order.
fn names(body: &str, target: &Target, kinds: &[&str]) -> Vec<String> {
    let insts = compile(body, target).0.insts.into_iter();
    let names = insts
        .map(|inst| inst.to_string().split(' ').find(|w| !w.starts_with('@')).unwrap().to_owned());
    names.filter(|name| kinds.iter().any(|kind| name.starts_with(kind))).collect()
}

fn count(body: &str, target: &Target, kind: &str) -> usize {
    names(body, target, &[kind]).len()
}

#[test]
fn a_streaming_kernel_has_the_instructions_of_its_machine_code() {
    let body = "ld.param.u64 d2, [data]; ld.param.u32 r2, [n]; mov.u32 r3, %ntid.x; \
                mov.u32 r4, %ctaid.x; mad.lo.s32 r5, r4, r3, r0; setp.ge.s32 p1, r5, r2; \
                @p1 bra END; cvta.to.global.u64 d3, d2; mul.wide.s32 d4, r5, 4; add.s64 d5, d3, d4; \
                ld.global.f32 f1, [d5]; add.s64 d6, d5, 64; st.global.f32 [d6], f1; END: ret;";
    let expected = "read.tid.x read.ctaid.x (MOV) (ULDC) mad.lo.s32 setp.ge.s32 exit mov.b32 \
                    mad.wide.s32 ld.global.f32 st.global.f32 exit";
    assert_eq!(names(body, &TARGET, &[""]).join(" "), expected);
}

#[test]
fn without_optimisation_nothing_changes_but_the_estimate_is_the_same() {
    let written = kernel(&format!("{THREAD} div.u32 r2, r0, r1; st.u32 [d1], r2;"));
    let (mut kept, mut optimized) = (written.clone(), written.clone());
    let lowered = lower(&mut kept, &Target { optimize: false, ..TARGET });
    assert_eq!(kept, written);
    assert_eq!(lowered.registers, lower(&mut optimized, &TARGET).registers);
}

#[test]
fn debug_code_keeps_its_instructions_in_order_and_pays_for_divisions() {
    let written = kernel(&format!("{THREAD} div.u32 r2, r0, r1;"));
    let mut routine = Routine { debug: true, ..written.clone() };
    lower(&mut routine, &TARGET);
    let ops =
        |routine: &Routine| routine.functions[0].insts().map(|i| i.op.clone()).collect::<Vec<_>>();
    let (steps, real): (Vec<_>, Vec<_>) =
        ops(&routine).into_iter().partition(|op| matches!(op, Op::Overhead(_)));
    assert_eq!((real, steps.len()), (ops(&written), 1 + 17));
}

#[test]
fn operations_cost_the_machine_instructions_that_ptxas_emits() {
    for (inst, cost) in [
        ("div.u32 r2, r0, r0", 18),
        ("rem.u32 r2, r0, r0", 17),
        ("div.s32 r2, r0, r0", 24),
        ("rem.u32 r2, r0, 10", 13),
        ("div.rn.f32 f1, f0, f0", 12),
        ("div.u64 d2, d1, d1", 72),
        ("add.s64 d2, d1, d1", 2),
        ("mul.lo.s64 d2, d1, d1", 4),
        ("fma.rn.f64 d2, d1, d1, d1", 1),
    ] {
        let body = format!("\n{inst};\nst.u32 [d1], r2; st.f32 [d1+4], f1; st.u64 [d1+8], d2;");
        let insts = compile(&body, &TARGET).0.insts;
        assert_eq!(insts.iter().filter(|inst| inst.origin.ptx_line == 3).count(), cost, "{inst}");
    }
}

#[test]
fn divisions_by_one_number_share_a_reciprocal_outside_their_loop() {
    let body = "TOP: rem.u32 r2, r0, r1; div.u32 r0, r2, r1; setp.ne.u32 p1, r0, 0; @p1 bra TOP;";
    let insts = compile(body, &TARGET).0.insts;
    let top = insts.iter().flat_map(|inst| inst.op.targets()).next().unwrap().0 as usize;
    let slow =
        |insts: &[crate::program::Inst]| insts.iter().filter(|i| i.class == Class::Sfu).count();
    assert_eq!((slow(&insts[..top]), slow(&insts[top..])), (3, 0));
}

#[test]
fn a_fixed_place_inside_a_constant_variable_is_an_operand() {
    for (offset, loads) in [(4, 0), (8, 1)] {
        let text = format!(
            ".const .u32 table[2]; .entry k() {{ .reg .b32 r; .reg .b64 d; mov.u64 d, table; \
             ld.const.u32 r, [d+{offset}]; st.global.u32 [0], r; }}"
        );
        let mut routine = decode(Source::new("k.ptx", &text));
        lower(&mut routine, &TARGET);
        assert_eq!(
            routine.functions[0].insts().filter(|i| matches!(i.op, Op::Load(_))).count(),
            loads
        );
    }
}

#[test]
fn what_is_not_read_goes_unless_another_thread_may_notice() {
    let body = "ld.global.u32 r2, [d1]; ld.volatile.global.u32 r3, [d1]; atom.global.add.u32 r4, [d1], r0;";
    let accesses = compile(body, &TARGET).0.insts.into_iter().filter(|i| i.class == Class::Memory);
    assert_eq!(accesses.map(|inst| inst.results.len()).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn integer_atomics_on_one_address_are_combined() {
    for (atomic, combined) in [
        ("atom.global.add.u32 r2, [d0], 1", true),
        ("red.global.max.s32 [d0], r0", true),
        ("atom.global.add.u32 r2, [d0], r0", true),
        ("red.add.u32 [d0], 1", true),
        ("red.shared.add.u32 [tile], r0", true),
        ("red.global.add.u64 [d0], d1", false),
        ("red.global.inc.u32 [d0], 77", false),
        ("red.global.add.f32 [d0], f0", false),
        ("red.global.add.u32 [d1], 1", false),
    ] {
        let names = names(&format!("{atomic}; st.u32 [d1], r2;"), &TARGET, &["atom"]);
        assert_eq!(names[0].contains("combined"), combined, "{atomic}");
    }
}

#[test]
fn from_8_0_on_a_shared_increment_counts_its_lanes() {
    for (atomic, capability, counts) in [
        ("red.shared.add.u32 [r0], 1", 8.0, true),
        ("atom.shared.add.u32 r3, [r0], 1", 12.0, true),
        ("red.shared.add.u32 [r0], 1", 7.0, false),
        ("red.shared.add.u32 [r0], 2", 8.0, false),
        ("red.shared.add.s32 [r0], 1", 8.0, false),
        ("atom.shared.add.u32 r2, [r0], 1", 8.0, false),
    ] {
        let names = names(&format!("{atomic}; st.u32 [d1], r2;"), &on(capability), &["atom"]);
        assert_eq!(names[0].contains("combined"), counts, "{atomic}");
    }
}

#[test]
fn an_arm_is_predicated_up_to_the_limit_and_never_around_a_barrier() {
    let arm = |first: &str, length: usize| {
        let rest = "fma.rn.f32 f0, f0, f0, f0;".repeat(length - 1);
        format!("\n@p0 bra JOIN;\n{first}; {rest} JOIN: st.f32 [d1], f0;")
    };
    let (plain, load) = ("add.f32 f0, f0, f0", "ld.global.f32 f0, [d1]");
    for (body, limit, converted) in [
        (arm(plain, 7), 7, true),
        (arm(plain, 8), 7, false),
        (arm(load, 20), 7, true),
        (arm(load, 21), 7, false),
        (arm(load, 1), 0, false),
        (arm("div.rn.f32 f0, f0, f0", 1), 7, false),
        (arm("bar.sync 0", 2), 7, false),
        (arm("vote.sync.any.pred p1, p0, -1", 2), 7, false),
    ] {
        let target = Target { predicate_limit: limit, ..TARGET };
        let lines: Vec<u32> =
            compile(&body, &target).1.predicated_branches.iter().map(|o| o.ptx_line).collect();
        assert_eq!(lines, &[3][..usize::from(converted)], "{body}");
        assert_eq!(count(&body, &target, "bra"), usize::from(!converted), "{body}");
    }
}

#[test]
fn shared_loads_merge_as_far_as_their_alignment_is_known() {
    for (stride, expected) in
        [(16, &["ld.shared.v4.f32"][..]), (8, &["ld.shared.v2.f32"; 2]), (4, &["ld.shared.f32"; 4])]
    {
        let sum: String = [8, 0, 12, 4]
            .map(|at| format!("ld.shared.f32 f1, [r3+{at}]; add.f32 f0, f0, f1;"))
            .concat();
        let body =
            format!("mov.u32 r2, tile; mad.lo.u32 r3, r0, {stride}, r2; {sum} st.f32 [d1], f0;");
        assert_eq!(names(&body, &TARGET, &["ld"]), expected);
    }
}

#[test]
fn shared_stores_merge_unless_something_between_them_may_notice() {
    for (between, expected) in [
        ("ld.global.u32 r4, [d1];", &["st.shared.v4.u32"][..]),
        ("ld.shared.u32 r4, [r0];", &["st.shared.v2.u32"; 2]),
        (
            "mov.u32 r4, 7; st.shared.u32 [r3+4], r1;",
            &["st.shared.v2.u32", "st.shared.u32", "st.shared.v2.u32"],
        ),
    ] {
        let body = format!(
            "shl.b32 r3, r0, 4; st.shared.u32 [r3], r0; st.shared.u32 [r3+4], 0; {between} \
             st.shared.u32 [r3+12], r4; st.shared.u32 [r3+8], r0;"
        );
        assert_eq!(names(&body, &TARGET, &["st"]), expected, "{between}");
    }
}

/// How many of 64 loads issue before the first of them is read.
fn loads_in_flight(load: &str, between: &str, registers: Option<u32>) -> usize {
    let step = |at: u32| format!("{load} f1, [d1+{}]; add.f32 f0, f0, f1; {between}", 1024 * at);
    let body = (1..=64).map(step).collect::<String>() + "st.f32 [d1], f0;";
    let target = Target { registers, ..TARGET };
    assert!(compile(&body, &target).1.registers <= registers.unwrap_or(32));
    names(&body, &target, &["ld", "add.f32"])
        .iter()
        .take_while(|name| name.starts_with("ld"))
        .count()
}

#[test]
fn each_register_of_the_budget_puts_one_more_load_in_flight() {
    let in_flight =
        [None, Some(32), Some(40), Some(16)].map(|r| loads_in_flight("ld.global.f32", "", r));
    assert!((20..=27).contains(&in_flight[0]), "{in_flight:?}");
    assert_eq!(in_flight, [0, 0, 8, -16].map(|more| in_flight[0].strict_add_signed(more)));
}

#[test]
fn loads_pass_only_what_cannot_change_or_time_them() {
    for (load, between, passes) in [
        ("ld.global.f32", "st.global.f32 [d0], f0;", false),
        ("ld.global.f32", "st.global.f32 [d1+4], f0;", true),
        ("ld.global.f32", "st.shared.f32 [tile], f0;", true),
        ("ld.f32", "st.shared.f32 [tile], f0;", false),
        ("ld.global.nc.f32", "st.global.f32 [d0], f0;", true),
        ("ld.global.nc.f32", "red.global.add.f32 [d0], f0;", false),
        ("ld.global.nc.f32", "st.volatile.global.f32 [d0], f0;", false),
        ("ld.global.nc.f32", "bar.sync 0;", false),
        ("ld.global.nc.f32", "membar.gl;", false),
        ("ld.global.nc.f32", "@p0 exit;", false),
        ("ld.global.nc.f32", "mov.u32 r2, %clock; st.shared.u32 [tile], r2;", false),
    ] {
        assert_eq!(loads_in_flight(load, between, None) > 1, passes, "{load} {between}");
    }
}

#[test]
fn huge_kernels_of_every_shape_compile() {
    const SIZE: usize = 3_000;
    let repeated = |part: &dyn Fn(usize) -> String| (2..SIZE).map(part).collect::<String>();
    let store = |i: usize| format!("st.global.u32 [d1+{}], r{i};", 4 * i);
    let load = |i: usize| format!("ld.global.nc.u32 r{i}, [d0+{}];", 4 * i);
    for body in [
        repeated(&load) + &repeated(&store),
        repeated(&|i| format!("{} @p0 bra END; bar.sync 0; {}", load(i), store(i)))
            + "END: bar.sync 0;",
        repeated(&|i| format!("{} @p0 bra L{i}; {} L{i}:", load(i), store(i))),
        repeated(&|i| format!("L{i}: {}", store(i)))
            + &repeated(&|i| format!("@p0 bra L{};", SIZE + 1 - i)),
    ] {
        let mut routine = kernel(&format!("{THREAD} {body}"));
        lower(&mut routine, &TARGET);
        crate::program::analysis::lay_out_forward(&mut routine.functions[0]);
        crate::program::analysis::uniformity(&routine.functions[0], true);
        let stores =
            link(routine).insts.into_iter().filter(|inst| inst.to_string().contains("st.global"));
        assert_eq!(stores.count(), SIZE - 2);
    }
}
