//! The slow paths of divisions and roots. The counts are of the code that ptxas 12.9 calls.

use super::{Run, Trial, kernel};

/// Lane 0 has `odd` for its first source, and the others have 3. The second source is 2.
fn run(operation: &str, odd: f64) -> Run {
    let is_double = operation.contains("f64");
    let bits =
        |value: f64| if is_double { value.to_bits() } else { (value as f32).to_bits().into() };
    let values = [2.0, odd].into_iter().chain([3.0; 31]).map(bits);
    let data = values.flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect();
    let (ty, a, b) = if is_double { ("f64", "%d1", "%d2") } else { ("f32", "%r1", "%r2") };
    let body = format!(
        "mov.u32 %r0, %tid.x; mad.wide.u32 %d0, %r0, 8, %data; ld.global.{ty} {a}, [%d0+8];
         ld.global.{ty} {b}, [%data]; {}; st.global.{ty} [%d0+8], {a};",
        operation.replace('A', a).replace('B', b)
    );
    Trial { data, ..Trial::default() }.run(&kernel("", &body))
}

#[test]
fn one_odd_source_costs_its_warp_the_instructions_of_the_slow_path() {
    for (operation, odd, steps) in [
        ("div.rn.f32 A, A, B", 0.0, 32.0),
        ("div.rn.f32 A, A, B", f64::INFINITY, 32.0),
        ("div.rn.f32 A, B, A", 0.0, 32.0),
        ("div.rn.f32 A, A, B", 1e-40, 66.0),
        ("div.rn.f32 A, B, A", 1e38, 66.0),
        ("div.rn.f32 A, A, B", -1e20, 0.0),
        ("div.approx.f32 A, A, B", 0.0, 0.0),
        ("div.rn.f64 A, A, B", 0.0, 56.0),
        ("div.rn.f64 A, A, B", 1e-310, 70.0),
        ("div.rn.f64 A, A, B", 1e-40, 0.0),
        ("sqrt.rn.f32 A, A", 0.0, 9.0),
        ("rcp.rn.f64 A, A", 0.0, 16.0),
    ] {
        let (usual, slow) = (run(operation, 3.0), run(operation, odd));
        let more = |metric: &str| slow.get(metric) - usual.get(metric);
        assert_eq!(more("warp_instructions"), steps, "{operation} of {odd}");
        assert!((4.0 * steps..=12.0 * steps).contains(&more("cycles")), "{operation} of {odd}");
    }
}

#[test]
fn a_slow_path_is_no_branch_in_the_figures() {
    for odd in [3.0, 0.0] {
        let run = run("div.rn.f32 A, A, B", odd);
        assert_eq!([run.get("divergent_branches"), run.get("simt_efficiency")], [0.0, 1.0]);
        assert_eq!(f32::from_bits(run.data[2]), odd as f32 / 2.0);
    }
}

#[test]
fn a_lane_that_does_not_divide_takes_no_slow_path() {
    let operation = "setp.ne.f32 %p0, A, 0.0; @%p0 div.rn.f32 A, A, B";
    assert_eq!(
        run(operation, 0.0).get("warp_instructions"),
        run(operation, 3.0).get("warp_instructions")
    );
}
