//! The verdict and its advice name the cause, on kernels that look alike but for it.

use super::{assert_says, explain_file, own_kernel};

/// The line of `k.ptx` on which a body starts.
const FIRST_LINE: usize = 9;

fn explained(body: &str, step: &str, keys: &[&str]) -> String {
    let (_folder, path) = own_kernel("", body, step);
    let options: Vec<String> = keys.iter().map(|key| format!("--set=gpu.{key}")).collect();
    explain_file(&path, &options.iter().map(String::as_str).collect::<Vec<_>>()).text
}

/// Leaves in `%a` the address in the global `x` that is `stride` bytes on for each thread.
fn strided(stride: u32) -> String {
    format!(
        ".global .align 128 .b8 x[1048576]; .reg .b64 %a; mov.u64 %a, x; mov.u32 %r0, %tid.x; \
         mad.wide.u32 %a, %r0, {stride}, %a;\n"
    )
}

#[test]
fn a_pipe_that_is_busy_in_bursts_is_no_latency_and_wants_no_more_threads() {
    let [double, integer] = ["fma.rn.f64 %d, %e, %e, %e;", "mul.lo.u32 %r1, %r0, %r0;"];
    let (first, second) = (double.repeat(50), integer.repeat(100));
    let body = format!(".reg .f64 %d, %e; {first} bar.sync 0; {second}");
    let text = explained(&body, "grid = 1\nblock = 512", &[]);
    assert_says(&text, &["pipe. Warps spend", "a busy pipe (math_pipe_throttle)"]);
    assert!(!text.contains("more threads"), "{text}");
}

#[test]
fn a_full_queue_of_scattered_stores_is_no_latency() {
    let body = strided(1024) + &"st.global.u32 [%a], %r0;".repeat(40);
    let text = explained(&body, "grid = 4\nblock = 1024", &["sms=4"]);
    assert_says(&text, &["bound by uncoalesced stores", "32 sectors where 4 would do", "Coalesce"]);
}

#[test]
fn conflicts_are_traced_to_their_line_and_those_of_atomics_want_no_padding() {
    let column =
        ".shared .b32 s[1024]; mov.u32 %r0, %laneid; shl.b32 %r1, %r0, 7; shl.b32 %r2, %r0, 2;";
    let place = format!("at k.ptx:{} have the most", FIRST_LINE + 2);
    for (access, advice) in
        [("st.shared.u32 [%r1], 1;", "Pad"), ("red.shared.add.u32 [s], %r0;", "shuffles")]
    {
        let body = format!("{column}\nst.shared.u32 [%r2], 0;\n{}", access.repeat(20));
        assert_says(&explained(&body, "grid = 1\nblock = 512", &[]), &[&place, advice]);
    }
}

#[test]
fn traffic_from_a_local_array_is_named() {
    let stores: String = (0..256).map(|at| format!("st.local.u32 [own+{}], 1;", 4 * at)).collect();
    let text = explained(&format!(".local .b32 own[256]; {stores}"), "grid = 2\nblock = 1024", &[]);
    assert_says(&text, &[&format!("local memory: 2 MiB, most at k.ptx:{FIRST_LINE}.")]);
}

#[test]
fn atomics_on_one_address_are_the_cause_but_one_after_a_chain_of_loads_is_not() {
    let step = "grid = 16\nblock = 256";
    for atomic in ["red.global.add.f32 [%a], %f0;", "atom.global.add.f32 %f1, [%a], %f0;"] {
        let text = explained(&(strided(0) + atomic), step, &["sms=16"]);
        assert_says(&text, &["bound by global atomics. They make 4,096 updates"]);
    }
    let chain = "ld.global.cg.u32 %r1, [%a]; mad.wide.u32 %a, %r1, 4, %a;".repeat(20);
    let text = explained(
        &format!("{}{chain} red.global.add.f32 [%a], %f0;", strided(4)),
        step,
        &["sms=16"],
    );
    assert_says(&text, &["bound by memory latency"]);
}
