//! Kernels with more live values than registers.

use super::{REGISTERS, Run, Trial, each, kernel};

const VALUES: usize = 48;
const THREADS: usize = 256;
const BLOCKS: usize = 8;

/// Keeps `VALUES` live through a loop of `passes`.
fn mix(passes: u32) -> String {
    let access = |at: usize| format!("[%d0+{}]", 4 * THREADS * BLOCKS * at);
    format!(
        "mov.u32 %r100, %tid.x; mov.u32 %r101, %ctaid.x; mad.lo.u32 %r100, %r101, {THREADS}, %r100;
         mad.wide.u32 %d0, %r100, 4, %data; {} mov.u32 %r102, 0; TOP: .pragma \"nounroll\"; {}
         add.u32 %r102, %r102, 1; setp.lt.u32 %p0, %r102, {passes}; @%p0 bra TOP; {}",
        each(VALUES, |r| format!("ld.global.u32 %r{r}, {};", access(r))),
        each(VALUES, |r| format!("mad.lo.u32 %r{r}, %r{r}, %r{}, 1;", (r + 7) % VALUES)),
        each(VALUES, |r| format!("st.global.u32 {}, %r{r};", access(r))),
    )
}

fn trial() -> Trial {
    let data = (0..(VALUES * THREADS * BLOCKS) as u32).collect();
    Trial { blocks: BLOCKS as u64, threads: THREADS as u64, data, ..Trial::default() }
}

/// The instructions that a warp issues in each pass of the loop.
fn each_pass(run: impl Fn(&str) -> Run) -> f64 {
    let [one, two] = [1, 2].map(|passes| run(&mix(passes)).get("warp_instructions"));
    (two - one) / (THREADS * BLOCKS / 32) as f64
}

#[test]
fn a_launch_bound_that_spills_is_slower_for_all_its_occupancy_and_gives_the_same_values() {
    let [free, tight] = [1, 8].map(|blocks| {
        trial().run(&kernel(&format!(".maxntid 256 .minnctapersm {blocks}"), &mix(32)))
    });
    assert!(free.registers > 48 && tight.registers == 32);
    assert!(tight.get("occupancy") > free.get("occupancy"));
    assert!(tight.get("cycles") > 1.2 * free.get("cycles"));
    assert_eq!(tight.data, free.data);
}

#[test]
fn a_loop_spills_about_as_much_as_with_ptxas() {
    // With 32 registers, ptxas 12.9 has 101 local accesses for the 48 multiply-adds.
    let with = |registers| each_pass(|body| Trial { registers, ..trial() }.run(&kernel("", body)));
    let accesses = [64, 40, 32, 24].map(|registers| with(Some(registers)) - with(None));
    assert_eq!(accesses[0], 0.0);
    assert!(accesses.is_sorted() && (75.0..127.0).contains(&accesses[2]), "{accesses:?}");
}

#[test]
fn ptx_that_issues_as_written_has_no_spills() {
    let as_written = Trial { optimize: false, registers: Some(24), ..trial() };
    assert_eq!(each_pass(|body| as_written.run(&kernel("", body))), VALUES as f64 + 3.0);
}

#[test]
fn a_recursive_function_spills_to_a_frame_of_its_own() {
    let call = |depth: &str| {
        format!(
            "{{ .param .b64 a; .param .b32 b; st.param.b64 [a], %data; st.param.b32 [b], {depth};
             call f, (a, b); }}"
        )
    };
    let again = format!(
        "TOP: setp.eq.u32 %p1, %r103, 0; @%p1 bra ON; sub.u32 %r103, %r103, 1; {} ON:",
        call("%r103")
    );
    let ptx = format!(
        ".func f(.param .b64 data, .param .b32 depth) {{ {REGISTERS} .reg .b64 %data;
         ld.param.u64 %data, [data]; ld.param.u32 %r103, [depth]; {} ret; }} {}",
        mix(2).replace("TOP:", &again),
        kernel("", &call("1"))
    );
    let [free, tight] = [None, Some(32)].map(|registers| Trial { registers, ..trial() }.run(&ptx));
    assert!(tight.get("warp_instructions") > 1.2 * free.get("warp_instructions"));
    assert_eq!(tight.data, free.data);
}
