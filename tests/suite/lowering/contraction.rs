//! Which multiplies fuse with their adds. Each answer is that of ptxas 12.9.

use super::{Run, Trial, kernel};

/// The square of `%r0` is `%r1` when rounded to f32, and one more when not.
const SOURCES: [f32; 2] = [4097.0, 16_785_408.0];

fn run(body: &str, optimize: bool) -> Run {
    let body =
        format!("ld.global.v2.f32 {{%r0, %r1}}, [%data]; {body} st.global.f32 [%data], %r9;");
    Trial { optimize, data: SOURCES.map(f32::to_bits).into(), ..Trial::default() }
        .run(&kernel("", &body))
}

#[test]
fn a_product_is_not_rounded_where_ptxas_fuses_it_whether_or_not_the_ptx_is_optimised() {
    let square = "mul.f32 %r2, %r0, %r0;";
    for (body, value) in [
        (format!("{square} sub.f32 %r9, %r2, %r1;"), 1.0),
        (format!("{square} sub.f32 %r9, %r1, %r2;"), -1.0),
        (format!("{square} neg.f32 %r3, %r2; add.f32 %r9, %r3, %r1;"), -1.0),
        (format!("{square} mov.f32 %r3, %r2; bar.sync 0; sub.sat.f32 %r9, %r3, %r1;"), 1.0),
        (
            format!(
                "{square} sub.f32 %r3, %r2, %r1; sub.f32 %r4, %r1, %r2; sub.f32 %r9, %r3, %r4;"
            ),
            2.0,
        ),
        ("mul.f32 %r0, %r0, %r0; sub.f32 %r9, %r0, %r1;".into(), 1.0),
        // Of two products, the first is fused and the second rounded.
        (format!("{square} mul.f32 %r3, %r0, %r0; sub.f32 %r9, %r2, %r3;"), 1.0),
        (format!("{square} sub.f32 %r9, %r2, %r1; st.global.f32 [%data+4], %r2;"), 0.0),
        (format!("{square} sub.rn.f32 %r9, %r2, %r1;"), 0.0),
        (format!("{square} sub.ftz.f32 %r9, %r2, %r1;"), 0.0),
        ("mul.rn.f32 %r2, %r0, %r0; sub.f32 %r9, %r2, %r1;".into(), 0.0),
        (format!("{square} L: sub.f32 %r9, %r2, %r1; setp.gt.f32 %p0, %r9, 5.0; @%p0 bra L;"), 0.0),
    ] {
        for optimize in [true, false] {
            assert_eq!(f32::from_bits(run(&body, optimize).data[0]), value, "{optimize} {body}");
        }
    }
}

#[test]
fn a_fused_pair_is_one_instruction_but_two_as_written() {
    let issued = |rounding: &str, optimize| {
        let body = format!("mul{rounding}.f32 %r2, %r0, %r0; sub.f32 %r9, %r2, %r1;");
        run(&body, optimize).get("warp_instructions")
    };
    assert_eq!(issued("", true), issued(".rn", true) - 1.0);
    assert_eq!([issued("", false), issued(".rn", false)], [6.0; 2]);
}
