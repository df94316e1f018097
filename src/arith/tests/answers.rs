//! Single answers, worked out from the PTX manual.

use super::*;

const ONES: u64 = 0xffff_ffff;
const NAN: u64 = 0x7fff_ffff;

fn f(value: f32) -> u64 {
    value.to_bits().into()
}

fn int(value: i64) -> u64 {
    value as u64
}

/// Checks rows of `kind, type {flags}, sources => result`.
macro_rules! answers {
    ($($kind:expr, $ty:ident $(.$rounding:ident)? $({$($flag:ident),+})?, $sources:expr => $want:expr;)+) => {$(
        let flags = Flags { $($($flag: true,)+)? ..Flags::default() };
        let op = AluOp { flags, $(rounding: Some($rounding),)? ..AluOp::new($kind, $ty) };
        let sources: &[u64] = &$sources;
        assert_eq!(first(op, sources), $want, "{op:?} of {sources:x?}");
    )+};
}

#[test]
fn a_carry_passes_from_the_low_product_to_the_high() {
    assert_eq!(evaluate(&AluOp::new(MadCarry(Low), U32), [ONES, ONES, ONES, 0]), [0, 1, 0, 0]);
    assert_eq!(evaluate(&AluOp::new(MadCarry(High), U32), [ONES, ONES, 0, 1]), [ONES, 0, 0, 0]);
    assert_eq!(evaluate(&AluOp::new(SubCarry, S64), [0, 0, 0, 0]), [u64::MAX, 0, 0, 0]);
}

#[test]
fn integers_wrap_saturate_and_widen_as_told() {
    answers! {
        Add, S32, [0x7fff_ffff, 1] => int(-1 << 31);
        Add, S32 {sat}, [0x7fff_ffff, 1] => 0x7fff_ffff;
        Sub, S32 {sat}, [1 << 31, 1] => int(-1 << 31);
        Mul(High), U64, [u64::MAX, u64::MAX] => u64::MAX - 1;
        Mul(High), S64, [int(-2), 3] => u64::MAX;
        Mad(Wide), S16, [0xffff, 2, 0x10000] => 0xfffe;
        Mad(High), S32 {sat}, [1 << 30, 1 << 30, 0x7000_0000] => 0x7fff_ffff;
        Mul24(Low), S32, [0x1ff_ffff, 3] => int(-3);
        Mad24(High), U32, [0xff_ffff, 0xff_ffff, 1] => 0xffff_fe01;
        Div, S32, [int(-7), 2] => int(-3);
        Rem, S32, [int(-7), 2] => int(-1);
        Div, S32, [1 << 31, ONES] => int(-1 << 31);
        Div, U32, [5, 0] => ONES;
        Sad, S32, [int(-3), 4, 10] => 17;
        Min, S16x2 {relu}, [0xffff_0005, 0x0001_0007] => 5;
        Dp4a { b: U32 }, S32, [0xff02_0304, 0xff01_0101, 6] => int(-240);
        Dp2a { b: S32, high: true }, U32, [0xffff_0002, 0xff03_7777, 0] => int(6 - 65535);
        InRange, U64, [15, 10, 5] => 0;
        InRange, U64, [14, 10, 5] => 1;
        InRange, U64, [9, 10, 5] => 0;
    }
}

#[test]
fn bit_operations_hold_at_their_corners() {
    answers! {
        Bfe, U32, [ONES, 32, 8] => 0;
        Shl, B32, [1, 32] => 0;
        Shr, S16, [0x8000, 99] => u64::MAX;
        Clz, B64, [1] => 63;
        Brev, B32, [0xf_0000_0001] => 1 << 31;
        Cnot, B16, [0x10000] => 1;
        Lop3(0xf0 & 0xcc | !0xaa), B32, [0xff00, 0x0ff0, 0xffff_fffe] => 0xf01;
        Bfind { shift_amount: false }, S32, [int(-1)] => ONES;
        Bfind { shift_amount: true }, U64, [4] => 61;
        Fns, B32, [0xaaaa_aaaa, 3, 1] => 3;
        Fns, B32, [0xaaaa_aaaa, 2, int(-1)] => 1;
        Fns, B32, [0xaaaa_aaaa, 2, 2] => 5;
        Fns, B32, [0xaaaa_aaaa, 2, 0] => ONES;
        Bmsk { clamp: false }, B32, [33, 2] => 6;
        Bmsk { clamp: true }, B32, [28, 40] => 0xf000_0000;
        Bmsk { clamp: true }, B32, [32, 4] => 0;
        Szext { clamp: false }, S32, [0x18, 36] => int(-8);
        Szext { clamp: true }, U32, [ONES, 36] => ONES;
        Szext { clamp: false }, S32, [ONES, 0] => 0;
        FunnelShift { left: true, clamp: true }, B32, [1, 2, 40] => 1;
        FunnelShift { left: false, clamp: false }, B32, [0x10, 2, 36] => 0x2000_0001;
        Pack(4), B64, [0x1_0001, 2, 3, 4] => 0x4_0003_0002_0001;
    }
    assert_eq!(evaluate(&AluOp::new(Unpack(4), B32), [0x0403_0201, 0, 0, 0]), [1, 2, 3, 4]);
}

#[test]
fn byte_permutations_match_the_manuals_table() {
    for (mode, rows) in [
        (Permute::F4e, [0x0302_0100, 0x0403_0201, 0x0504_0302, 0x0605_0403]),
        (Permute::B4e, [0x0506_0700, 0x0607_0001, 0x0700_0102, 0x0001_0203]),
        (Permute::Rc8, [0, 0x0101_0101, 0x0202_0202, 0x0303_0303]),
        (Permute::Ecl, [0x0302_0100, 0x0302_0101, 0x0302_0202, 0x0303_0303]),
        (Permute::Ecr, [0, 0x0101_0100, 0x0202_0100, 0x0302_0100]),
        (Permute::Rc16, [0x0100_0100, 0x0302_0302, 0x0100_0100, 0x0302_0302]),
    ] {
        let of =
            |selector| first(AluOp::new(Prmt(mode), B32), &[0x0302_0100, 0x0706_0504, selector]);
        assert_eq!([0, 1, 2, 3].map(of), rows, "{mode:?}");
    }
    answers! { Prmt(Permute::Generic), B32, [0x7f80, 0x55, 0x4980] => 0x5500_ff80; }
}

#[test]
fn every_float_modifier_changes_the_result() {
    answers! {
        Add, F32.Up, [f(1.0), f(1.0 / (1 << 30) as f32)] => 0x3f80_0001;
        Sub, F32.Down, [f(1.0), f(1.0)] => f(-0.0);
        Add, F32, [1, 1] => 2;
        Add, F32 {ftz}, [1, 1] => 0;
        Mul(Low), F32 {ftz}, [f(-1e-20), f(1e-20)] => f(-0.0);
        Add, F16 {ftz}, [1, 1] => 0;
        Add, F32 {sat}, [f(0.75), f(0.5)] => f(1.0);
        Add, F32 {sat}, [NAN, 0] => 0;
        Fma, F16 {relu}, [0xbc00, 0x3c00, 0] => 0;
        Div, F32 {approx}, [f(2e38), f(1e38)] => 0;
        Div, F32 {full}, [f(2e38), f(1e38)] => f(2.0);
        Min, F32 {nan}, [f(1.0), 0xffc0_0001] => NAN;
        Max, F32 {xorsign, abs}, [f(-3.0), f(2.0)] => f(-3.0);
        Min, F32 {three_sources}, [f(3.0), f(2.0), f(1.0)] => f(1.0);
        Rcp, F64 {approx, ftz}, [3f64.to_bits()] => 0x3fd5_5555 << 32;
    }
}

#[test]
fn nans_and_zeros_are_those_of_a_gpu() {
    answers! {
        Add, F32, [0xffc0_1234, 0] => NAN;
        Sqrt, F32, [f(-1.0)] => NAN;
        Mul(Low), F16, [0x7c00, 0] => 0x7fff;
        Div, F64, [0, 0] => 0xfff8 << 48;
        Add, F64, [0, 0x7ff0 << 48 | 5] => 0x7ff8 << 48 | 5;
        Min, F32, [NAN, f(2.0)] => f(2.0);
        Min, F32, [f(0.0), f(-0.0)] => f(-0.0);
        Max, F32, [f(-0.0), f(0.0)] => f(0.0);
        Copysign, F32, [f(-1.0), f(2.0)] => f(-2.0);
    }
}

#[test]
fn approximate_functions_are_exact_at_known_points() {
    answers! {
        Ex2, F32 {approx}, [f(-3.0)] => f(0.125);
        Ex2, F16x2 {approx}, [0xfc00_3c00] => 0x4000;
        Lg2, F32 {approx}, [f(0.0)] => f(f32::NEG_INFINITY);
        Rsqrt, F32 {approx}, [f(16.0)] => f(0.25);
        Sin, F32 {approx}, [f(std::f32::consts::FRAC_PI_2)] => f(1.0);
        Cos, F32 {approx}, [f(f32::INFINITY)] => NAN;
        Tanh, F32 {approx}, [f(f32::NEG_INFINITY)] => f(-1.0);
    }
}

#[test]
fn conversions_honour_every_modifier() {
    answers! {
        Cvt { from: S32 }, F32.Zero, [16_777_219] => f(16_777_218.0);
        Cvt { from: F32 }, S32.Zero {integral}, [NAN] => 0;
        Cvt { from: F32 }, U64.Zero {integral}, [NAN] => 1 << 63;
        Cvt { from: F64 }, S32.Zero {integral}, [u64::MAX] => int(-1 << 31);
        Cvt { from: F32 }, S32.Up {integral, ftz}, [1] => 0;
        Cvt { from: F32 }, F32.Up {integral}, [f(-0.5)] => f(-0.0);
        Cvt { from: F32 }, F32 {sat}, [f(-2.0)] => 0;
        Cvt { from: S32 }, U8 {sat}, [300] => 255;
        Cvt { from: U32 }, S8, [0x180] => int(-128);
        Cvt { from: F32 }, F16.NearestEven {satfinite}, [f(1e9)] => 0x7bff;
        Cvt { from: F32 }, F16x2.NearestEven {relu}, [f(1.0), f(-1.0)] => 0x3c00_0000;
        Cvt { from: F32 }, Tf32.NearestAway, [0x3f80_1000] => 0x3f80_2000;
        Cvt { from: F32 }, Tf32.NearestEven, [0x3f80_1000] => 0x3f80_0000;
        Cvt { from: F32 }, E4m3x2.NearestEven {satfinite}, [f(1000.0), f(-1.0)] => 0x7eb8;
        CvtPack { bits: 8, signed: true }, U32, [int(-300), 5, 0x1234_abcd] => 0xabcd_8005;
        CvtPack { bits: 16, signed: false }, U32, [70_000, int(-1)] => 0xffff_0000;
    }
}

#[test]
fn comparisons_know_signs_nans_and_pairs() {
    let set = |compare, from| Set { compare, logic: None, from };
    answers! {
        Setp(Compare::Lt, None), U32, [ONES, 1] => 0;
        Setp(Compare::Lt, None), S32, [ONES, 1] => 1;
        Setp(Compare::Ne, None), F32, [NAN, 0] => 0;
        Setp(Compare::Neu, None), F32, [NAN, 0] => 1;
        Setp(Compare::Eq, None), F32 {ftz}, [1, 0] => 1;
        set(Compare::Eq, S64), F32, [1, 1] => f(1.0);
        set(Compare::Eq, F32), U32, [0, f(-0.0)] => ONES;
        set(Compare::Gt, F16x2), F16x2, [0x3c00_0000, 0] => 0x3c00_0000;
        set(Compare::Gt, F16x2), U32, [0x3c00, 0] => 0xffff;
        Slct { selector: F32 }, B32, [1, 2, f(-0.0)] => 1;
        Slct { selector: F32 }, B32, [1, 2, NAN] => 2;
        Slct { selector: S32 }, B32, [1, 2, ONES] => 2;
        Testp(FloatClass::Normal), F32, [0] => 1;
        Testp(FloatClass::Subnormal), F64, [1] => 1;
    }
    let or = AluOp::new(Setp(Compare::Lt, Some(Logic::Or)), S32);
    assert_eq!(evaluate(&or, [2, 1, 1, 0]), [1, 1, 0, 0]);
    assert_eq!(evaluate(&or, [2, 1, 0, 0]), [0, 1, 0, 0]);
}

#[test]
fn atomics_wrap_compare_and_flush_as_the_manual_says() {
    let update = |kind, ty, old, operand| atomic_update(kind, ty, old, operand, 9, true);
    assert_eq!([4, 5, 6].map(|old| update(AtomicKind::Inc, U32, old, 5)), [5, 0, 0]);
    assert_eq!([0, 5, 6].map(|old| update(AtomicKind::Dec, U32, old, 5)), [5, 4, 5]);
    assert_eq!([4, 5].map(|old| update(AtomicKind::Cas, B16, old, 0x1_0005)), [4, 9]);
    assert_eq!([U32, S32].map(|ty| update(AtomicKind::Max, ty, ONES, 1)), [ONES, 1]);
    assert_eq!(
        [true, false].map(|global| atomic_update(AtomicKind::Add, F32, 1, 1, 0, global)),
        [0, 2]
    );
}
