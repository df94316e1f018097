//! Random kernels, against the definition of a race applied to every pair of accesses.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::run_command;

const THREADS: u32 = 64;
const SHARED_BYTES: u32 = 1024;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The threads below `threads` each take element `(thread * stride + first) % elements`.
    Access {
        writes: bool,
        bytes: u32,
        threads: u32,
        stride: u32,
        first: u32,
    },
    /// The lanes meet in groups of so many.
    WarpBarrier(u32),
    Barrier,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let among = |values: &'static [u32]| prop::sample::select(values);
    let access = (
        any::<bool>(),
        among(&[2, 4, 4, 8]),
        among(&[1, 20, 32, 64]),
        among(&[0, 1, 1, 1, 3]),
        among(&[0, 0, 1, 16, 32]),
    );
    let access = access.prop_map(|(writes, bytes, threads, stride, first)| Step::Access {
        writes,
        bytes,
        threads,
        stride,
        first,
    });
    let barrier = prop_oneof![among(&[8, 32, 32]).prop_map(Step::WarpBarrier), Just(Step::Barrier)];
    prop::collection::vec(prop_oneof![access, barrier], 2..9)
}

/// No two stores have the same value, in any 16 bits.
fn ptx_of(steps: &[Step], space: &str) -> String {
    let line = |(number, step): (u32, &Step)| match *step {
        Step::Barrier => "bar.sync 0;\n".to_owned(),
        Step::WarpBarrier(lanes) => {
            let (mask, start) = (u32::MAX >> (32 - lanes), 32 - lanes);
            format!("and.b32 %a, %t, {start}; shl.b32 %a, {mask}, %a; bar.warp.sync %a;\n")
        }
        Step::Access { writes, bytes, threads, stride, first } => {
            let (bits, value) = (8 * bytes, number * THREADS);
            let access = match writes {
                true => format!(
                    "add.u64 %v, %u, {value}; mul.lo.u64 %v, %v, 0x1000100010001; @%p st.{space}.u{bits} [%w], %v;"
                ),
                false => format!("@%p ld.{space}.u{bits} %v, [%w]; add.u64 %s, %s, %v;"),
            };
            format!(
                "setp.lt.u32 %p, %t, {threads}; mad.lo.u32 %a, %t, {stride}, {first}; \
                 mul.lo.u32 %a, %a, {bytes}; rem.u32 %a, %a, {SHARED_BYTES}; \
                 cvt.u64.u32 %w, %a; add.u64 %w, %w, %base;\n{access}\n"
            )
        }
    };
    let base =
        if space == "shared" { "mov.u64 %base, room;" } else { "ld.param.u64 %base, [out];" };
    let body: String = (1..).zip(steps).map(line).collect();
    format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 out) {{\n\
         .reg .pred %p; .reg .b32 %t, %a; .reg .b64 %u, %v, %s, %w, %base; .shared .align 16 .b8 room[{SHARED_BYTES}];\n\
         mov.u32 %t, %tid.x; cvt.u64.u32 %u, %t; mov.u64 %s, 0; mov.u64 %v, 0;\n\
         shl.b32 %a, %t, 4; st.shared.v2.u64 [%a], {{%s, %s}}; bar.sync 0;\n{base}\n{body}\
         ld.param.u64 %u, [out]; red.global.add.u64 [%u+{SHARED_BYTES}], %s; ret;\n}}\n"
    )
}

fn has_race(steps: &[Step]) -> bool {
    let touched = |at: usize, thread: u32| match steps[at] {
        Step::Access { writes, bytes, threads, stride, first } if thread < threads => {
            let start = (thread * stride + first) * bytes % SHARED_BYTES;
            Some((writes, start..start + bytes))
        }
        _ => None,
    };
    // The groups nest, so a chain of barriers orders no more than its widest does.
    let orders = |step: &Step, a: u32, b: u32| match *step {
        Step::Barrier => true,
        Step::WarpBarrier(lanes) => a / lanes == b / lanes,
        Step::Access { .. } => false,
    };
    let accesses = || (0..steps.len()).flat_map(|at| (0..THREADS).map(move |thread| (at, thread)));
    accesses().any(|(early, a)| {
        accesses().filter(|&(late, b)| early <= late && a != b).any(|(late, b)| {
            touched(early, a).zip(touched(late, b)).is_some_and(|(first, second)| {
                let overlap = first.1.start < second.1.end && second.1.start < first.1.end;
                let is_ordered = steps[early..late].iter().any(|step| orders(step, a, b));
                overlap && (first.0 || second.0) && !is_ordered
            })
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(18), ..ProptestConfig::with_cases(400) })]

    #[test]
    fn a_race_is_reported_just_if_two_accesses_have_one(
        steps in steps(),
        space in prop::sample::select(&["shared", "global"][..]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("k.ptx"), ptx_of(&steps, space)).unwrap();
        let scenario = format!(
            "gpu = 'a100'\nbuffers.out = {{ type = 'u64', len = 129 }}\n\
             [[step]]\nfile = 'k.ptx'\ngrid = 1\nblock = {THREADS}\nargs = ['out']"
        );
        fs::write(folder.path().join("k.toml"), scenario).unwrap();
        let status = i32::from(has_race(&steps) && space == "shared");
        let said = run_command(&folder.path().join("k.toml"), &["--sanitize", "--functional"], status);
        prop_assert_eq!(said.contains("a race"), has_race(&steps), "{}", said);
    }
}
