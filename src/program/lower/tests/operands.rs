//! What the machine has as part of an operand.

use super::*;

/// How many instructions come of `lines`.
fn cost(lines: &str, target: &Target) -> usize {
    let body = format!(
        "ld.u64 d2, [d1]; ld.u32 r2, [d1+8];\n{lines}\nst.u64 [d1], d3; st.u32 [d1+8], r3;"
    );
    compile(&body, target).0.insts.iter().filter(|inst| inst.origin.ptx_line == 3).count()
}

#[test]
fn signs_halves_and_pairs_cost_nothing_where_an_instruction_reads_them() {
    for (lines, instructions) in [
        ("neg.f32 r4, r2; mul.f32 r3, r4, f0;", 1),
        ("abs.f32 r4, r2; neg.f32 r5, r4; max.f32 r3, r5, r4;", 1),
        ("abs.f64 d4, d2; add.f64 d3, d4, d2;", 1),
        ("neg.f32 r3, r2;", 1),
        ("neg.f32 r4, r2; and.b32 r3, r4, r0;", 2),
        ("mov.b64 {r4, r5}, d2; xor.b32 r3, r4, r5;", 1),
        ("mov.b64 {r4, r3}, d2;", 0),
        ("cvt.u32.u64 r4, d2; add.u32 r3, r4, r2;", 1),
        ("mov.b64 d4, {r0, r2}; add.f64 d3, d4, d2;", 1),
        ("mov.b64 {r4, r5}, d2; mov.b64 d3, {r4, r5};", 0),
    ] {
        assert_eq!(cost(lines, &TARGET), instructions, "{lines}");
    }
}

#[test]
fn a_shared_address_is_scaled_for_free_from_7_5_to_8_9() {
    for (capability, shift, instructions) in
        [(8.6, 2, 1), (8.6, 4, 1), (8.6, 5, 2), (7.0, 2, 2), (9.0, 2, 2)]
    {
        let lines = format!("shl.b32 r4, r2, {shift}; ld.shared.u32 r3, [r4+16];");
        assert_eq!(cost(&lines, &on(capability)), instructions, "{capability} {lines}");
    }
}

#[test]
fn volta_takes_a_compare_and_a_select_for_an_integer_minimum() {
    let body = "min.u32 r2, r0, r1; st.u32 [d1], r2;";
    assert_eq!([7.0, 8.0].map(|capability| count(body, &on(capability), "(ISETP)")), [1, 0]);
}
