//! A kernel that uses every part of the machine, and a GPU for it to strain.

use warpsim::{FailureKind, Module};

use super::{Bench, Run, kernel_with};

/// A race-free kernel that uses every part of the machine.
const EVERYTHING: &str = r#"
    .shared .align 4 .b8 tile[1024]; .const .align 4 .b8 table[1024]; .local .align 4 .b8 own[32];
    .global .align 1 .b8 text[600] = {104, 105, 10};
    shl.b32 %r1, %t, 6; and.b32 %r1, %r1, 1020; mov.u32 %r10, 0; mov.u32 %r11, %i; mov.u32 %r12, %ctaid.x; mov.u32 %r13, %ntid.x;
    LAP: .pragma "nounroll";
    mad.lo.u32 %r2, %i, 517, %r10; and.b32 %r2, %r2, 8191; mad.wide.u32 %rd1, %r2, 16, %data;
    ld.global.u32 %r3, [%rd1+131072]; ld.global.u32 %r14, [%mine+65536]; add.u32 %r11, %r11, %r3; mad.lo.u32 %r11, %r11, %r13, %r14;
    mad.lo.u32 %r12, %r12, 3, %r10; xor.b32 %r12, %r12, 5; add.u32 %r11, %r11, %r12;
    cvt.u64.u32 %rd2, %r1; mov.u64 %rd3, table; add.u64 %rd2, %rd2, %rd3; ld.const.u32 %r3, [%rd2]; add.u32 %r11, %r11, %r3;
    and.b32 %r4, %r11, 28; cvt.u64.u32 %rd2, %r4; mov.u64 %rd3, own; add.u64 %rd2, %rd2, %rd3; st.local.u32 [%rd2], %r11; ld.local.u32 %r11, [%rd2];
    cvt.rn.f32.u32 %f1, %r11; mul.rn.f32 %f2, %f1, %f1; add.rn.f32 %f3, %f2, %f1; mov.b32 %r5, %f3; fma.rn.bf16x2 %r5, %r5, %r5, %r5; add.f16x2 %r5, %r5, %r11;
    cvt.f64.f32 %rd4, %f3; add.f64 %rd4, %rd4, %rd4; mov.b64 {%r6, %r7}, %rd4; lop3.b32 %r11, %r11, %r5, %r7, 150;
    and.b32 %r8, %t, 1; setp.eq.u32 %p0, %r8, 0; @%p0 bra EVEN;
    ld.global.u32 %r3, [%mine+32768]; add.u32 %r11, %r11, %r3; bra JOIN;
    EVEN: ld.global.u32 %r3, [%mine+49152]; xor.b32 %r11, %r11, %r3;
    JOIN: setp.lt.u32 %p2, %t, 9; @%p2 bra SKIP; mul.lo.u32 %r11, %r11, 7; SKIP:
    setp.lt.u32 %p2, %t, 5; @%p2 bra PAST; ld.global.u32 %r3, [%mine+40000]; LONG_ARM PAST:
    red.shared.or.b32 [%r1], 0; ld.volatile.shared.u32 %r3, [%r1]; add.u32 %r11, %r11, %r3; bar.sync 0;
    add.u32 %r10, %r10, 1; setp.lt.u32 %p1, %r10, 3; @%p1 bra LAP;
    mov.u32 %r10, 0; SHORT: mad.lo.u32 %r11, %r11, 5, 1; add.u32 %r10, %r10, 1; setp.lt.u32 %p1, %r10, %r13; @%p1 bra SHORT;
    red.global.add.f32 [%data+30004], 0f00000000; bar.sync 1;
    membar.cta; membar.gl; membar.sys; nanosleep.u32 20; atom.global.add.u32 %r3, [%data+30000], 1; st.global.u32 [%mine+16384], 0;
    and.b32 %r3, %r3, 0x40000000; add.u32 %r11, %r11, %r3; SHUFFLE
    setp.ne.u32 %p0, %i, 0; @%p0 bra END;
    { .param .b64 format; .param .b64 arguments; .param .b32 count; mov.u64 %rd1, text; st.param.b64 [format], %rd1;
      st.param.b64 [arguments], 0; call (count), vprintf, (format, arguments); }
    END: st.global.u32 [%mine], %r11; st.global.v4.u32 [%data+30016], {0, 0, 0, 0};
    ---
    .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);"#;

fn everything(bench: &Bench) -> String {
    let shuffle =
        "shfl.sync.idx.b32 %r3, %r11, 0, 31, -1; and.b32 %r3, %r3, %r14; add.u32 %r11, %r11, %r3;
        match.any.sync.b32 %r3, %r11, -1; and.b32 %r3, %r3, %r14; add.u32 %r11, %r11, %r3;";
    EVERYTHING
        .replace("LONG_ARM", &"mad.lo.u32 %r11, %r11, %r11, %r3;".repeat(9))
        .replace("SHUFFLE", if bench.key("warp_size") >= 32.0 { shuffle } else { "" })
}

/// A GPU small enough for that kernel to strain.
pub fn small() -> Bench {
    let bench = Bench::on("a100")
        .set("sms", 2)
        .set("sm.max_blocks", 3)
        .set("l1.kib", 32)
        .set("l2.kib", 32)
        .set("l2.slices", 4);
    bench
        .set("dram.channels", 2)
        .set("dram.gbps", 80)
        .set("dram.banks", 4)
        .set("dram.write_batch", 2)
        .set("printf.latency_ns", 500)
        .words(1 << 16)
}

/// The run, or why the GPU refused it. Once it has started, it must end well.
pub fn attempt(bench: &Bench) -> Result<Run, String> {
    let body = everything(bench);
    let module = Module::from_text("test.ptx", &kernel_with(&body)).unwrap();
    bench
        .simulator
        .compile(&module, "test", &bench.config, Some(32))
        .map_err(|error| error.one_line())?;
    bench.try_run(&body, 7, 96).map_err(|failure| {
        assert_eq!(failure.kind, FailureKind::Invalid, "{failure} on {:?}", bench.config);
        failure.message
    })
}
