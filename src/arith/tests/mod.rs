use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::AluKind::*;
use super::Product::*;
use super::Rounding::*;
use super::Type::*;
use super::float::software_rounding;
use super::*;

mod answers;

pub const ROUNDINGS: [Rounding; 4] = [NearestEven, Zero, Down, Up];

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Makes bits out of noise, favouring those where arithmetic goes wrong in some type: small
/// counts, limits, ties, subnormals, infinities and NaNs.
pub fn awkward(noise: u64, choice: u16) -> u64 {
    const FLOATS: [f64; 14] = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        6e-8,
        65504.0,
        2147483648.0,
        4294967296.0,
        1e-38,
        1e-40,
        3e38,
        f64::INFINITY,
        f64::NAN,
    ];
    let [kind, detail] = choice.to_le_bytes();
    let sign = if detail & 0x80 == 0 { 1.0 } else { -1.0 };
    let nudge = [0, 0, 1, u64::MAX][noise as usize % 4];
    let float = FLOATS[usize::from(detail) % FLOATS.len()] * sign;
    let moderate = (noise >> 40) as f64 / (1u64 << (detail % 40)) as f64 * sign;
    match kind % 10 {
        0 => noise % 70,
        1 => (1u64 << (detail % 64)).wrapping_add(nudge),
        2 => (u64::MAX << (detail % 64)).wrapping_add(nudge),
        3 => float.to_bits().wrapping_add(nudge),
        4 => (noise << 32 | u64::from((float as f32).to_bits())).wrapping_add(nudge),
        5 => moderate.to_bits(),
        6 => (moderate as f32).to_bits().into(),
        7 => noise << (detail % 64),
        8 => noise >> (detail % 64),
        _ => noise,
    }
}

fn source() -> impl Strategy<Value = u64> {
    any::<(u64, u16)>().prop_map(|(noise, choice)| awkward(noise, choice))
}

fn rounded(kind: AluKind, ty: Type, rounding: Rounding) -> AluOp {
    AluOp { rounding: Some(rounding), ..AluOp::new(kind, ty) }
}

fn first(op: AluOp, sources: &[u64]) -> u64 {
    evaluate(&op, std::array::from_fn(|place| sources.get(place).copied().unwrap_or(0)))[0]
}

fn soft<F: Float>(bits: u64) -> F {
    F::from_bits(u128::from(bits) % (1 << F::BITS))
}

#[track_caller]
fn assert_same<F: Float>(op: AluOp, sources: &[u64], want: F) {
    let got = first(op, sources);
    let same = u128::from(got) == want.to_bits() || want.is_nan() && soft::<F>(got).is_nan();
    assert!(same, "{op:?} of {sources:x?} gave {got:x}, not {:x}", want.to_bits());
}

fn check_arithmetic<F: Float>(ty: Type, sources: [u64; 3]) {
    let [a, b, c] = sources.map(soft::<F>);
    for rounding in ROUNDINGS {
        let round = software_rounding(rounding);
        for (kind, want) in [
            (Add, a.add_r(b, round)),
            (Sub, a.sub_r(b, round)),
            (Mul(Low), a.mul_r(b, round)),
            (Fma, a.mul_add_r(b, c, round)),
            (Div, a.div_r(b, round)),
            (Rcp, F::from_u128(1).value.div_r(a, round)),
        ] {
            assert_same(rounded(kind, ty, rounding), &sources, want.value);
        }
    }
}

fn check_conversion<A: FloatConvert<B>, B: Float>(from: Type, to: Type, bits: u64) {
    for rounding in ROUNDINGS {
        let want = soft::<A>(bits).convert_r(software_rounding(rounding), &mut false).value;
        assert_same(rounded(Cvt { from }, to, rounding), &[bits], want);
    }
}

fn check_integer_conversions<F: Float>(float: Type, bits: u64) {
    for (rounding, ty) in
        ROUNDINGS.into_iter().flat_map(|r| [U8, S8, U16, S16, U32, S32, U64, S64].map(|ty| (r, ty)))
    {
        let (round, width) = (software_rounding(rounding), ty.bits() as usize);
        let want = F::from_i128_r(ty.number(bits), round).value;
        assert_same(rounded(Cvt { from: ty }, float, rounding), &[bits], want);
        let value = soft::<F>(bits);
        let want = match ty.is_signed() {
            _ if value.is_nan() => continue,
            true => value.to_i128_r(width, round, &mut false).value as u64,
            false => value.to_u128_r(width, round, &mut false).value as u64,
        };
        assert_eq!(
            first(rounded(Cvt { from: float }, ty, rounding), &[bits]),
            want,
            "{ty:?} {rounding:?}"
        );
    }
}

/// The roots rounded down and up are equal or adjacent, and their exact squares enclose `bits`.
fn check_root<F: FloatConvert<Quad>>(ty: Type, bits: u64) {
    let exact = |bits| -> Quad { soft::<F>(bits).convert(&mut false).value };
    let value = exact(bits);
    if value.is_finite_non_zero() && !value.is_negative() {
        let [nearest, zero, down, up] = ROUNDINGS.map(|r| first(rounded(Sqrt, ty, r), &[bits]));
        let square = |root| (exact(root) * exact(root)).value;
        assert!(zero == down && (down..=up).contains(&nearest));
        assert!(square(down) <= value && value <= square(up));
        assert_eq!(up - down, u64::from(square(down) != value));
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn floats_round_once_as_llvm_soft_floats_do(a in source(), b in source(), c in source()) {
        check_arithmetic::<Half>(F16, [a, b, c]);
        check_arithmetic::<BFloat>(Bf16, [a, b, c]);
        check_arithmetic::<Single>(F32, [a, b, c]);
        check_arithmetic::<Double>(F64, [a, b, c]);
    }

    #[test]
    fn conversions_round_once_as_llvm_soft_floats_do(a in source()) {
        check_conversion::<Double, Single>(F64, F32, a);
        check_conversion::<Double, Half>(F64, F16, a);
        check_conversion::<Double, BFloat>(F64, Bf16, a);
        check_conversion::<Single, Double>(F32, F64, a);
        check_conversion::<Single, Half>(F32, F16, a);
        check_conversion::<Single, BFloat>(F32, Bf16, a);
        check_conversion::<Half, Single>(F16, F32, a);
        check_conversion::<Half, BFloat>(F16, Bf16, a);
        check_conversion::<BFloat, Half>(Bf16, F16, a);
        check_integer_conversions::<Half>(F16, a);
        check_integer_conversions::<BFloat>(Bf16, a);
        check_integer_conversions::<Single>(F32, a);
        check_integer_conversions::<Double>(F64, a);
    }

    #[test]
    fn directed_roots_enclose_the_exact_root(a in source()) {
        check_root::<Single>(F32, a);
        check_root::<Double>(F64, a);
    }

    #[test]
    fn a_pair_is_its_two_halves(a in source(), b in source(), c in source()) {
        for (ty, kind) in [(F16x2, Fma), (Bf16x2, Mul(Low)), (F32x2, Add), (S16x2, Max), (U16x2, Add), (F16x2, Neg)] {
            let half = ty.half().unwrap();
            let of = |shift| half.truncate(first(AluOp::new(kind, half), &[a >> shift, b >> shift, c >> shift]));
            assert_eq!(first(AluOp::new(kind, ty), &[a, b, c]), of(0) | of(half.bits()) << half.bits());
        }
    }

    #[test]
    fn carry_chains_make_wider_arithmetic(a in source(), b in source(), c in source()) {
        let chain = |[low, high]: [AluKind; 2], lows: [u64; 4], highs: &[u64]| {
            let [low, carry, ..] = evaluate(&AluOp::new(low, U32), lows);
            low | first(AluOp::new(high, U32), &[highs, &[carry]].concat()) << 32
        };
        assert_eq!(chain([AddCarry; 2], [a, b, 0, 0], &[a >> 32, b >> 32]), a.wrapping_add(b));
        assert_eq!(chain([SubCarry; 2], [a, b, 1, 0], &[a >> 32, b >> 32]), a.wrapping_sub(b));
        let whole = (U32.truncate(a) * U32.truncate(b)).wrapping_add(c);
        assert_eq!(chain([MadCarry(Low), MadCarry(High)], [a, b, c, 0], &[a, b, c >> 32]), whole);
    }

    #[test]
    fn bit_fields_follow_the_manual_bit_by_bit(a in source(), b in source(), start in 0..300u64, length in 0..300u64) {
        let (at, count) = (start % 256, length % 256);
        for ty in [U32, S32, U64, S64] {
            let top = u64::from(ty.bits()) - 1;
            let gather = |bit: &dyn Fn(u64) -> u64| ty.extend((0..=top).map(|i| (bit(i) & 1) << i).sum());
            let sign = if ty.is_signed() && count > 0 { a >> top.min(at + count - 1) } else { 0 };
            let extracted = gather(&|i| if i < count && at + i <= top { a >> (at + i) } else { sign });
            assert_eq!(first(AluOp::new(Bfe, ty), &[a, start, length]), extracted);
            let inserted = gather(&|i| if (at..at + count).contains(&i) { a >> (i - at) } else { b >> i });
            assert_eq!(first(AluOp::new(Bfi, ty), &[a, b, start, length]), inserted);
        }
    }
}

fn check_8_bit_format<F: FloatConvert<Half>>(ty: Type)
where
    Half: FloatConvert<F>,
{
    let mut narrow = rounded(Cvt { from: F16x2 }, ty, NearestEven);
    narrow.flags.satfinite = true;
    for bits in 0..=0xffff {
        let value = soft::<Half>(bits);
        let nearest = value.convert_r(Round::NearestTiesToEven, &mut false).value;
        let want = if nearest.is_finite() { nearest } else { F::largest().copy_sign(nearest) };
        let want =
            if value.is_nan() { 0x7f } else { want.to_bits() as u64 & 0x7f | bits >> 15 << 7 };
        assert_eq!(first(narrow, &[bits << 16]), want << 8, "{bits:x}");
    }
    for bits in 0..=0xff {
        assert_same(
            AluOp::new(Cvt { from: ty }, F16x2),
            &[bits],
            soft::<F>(bits).convert(&mut false).value,
        );
    }
}

#[test]
fn every_half_converts_to_and_from_the_8_bit_formats() {
    check_8_bit_format::<Float8E4M3FN>(E4m3x2);
    check_8_bit_format::<Float8E5M2>(E5m2x2);
}
