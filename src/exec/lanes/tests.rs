use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::arith::AluKind::*;
use crate::arith::Product::{High, Low, Wide};
use crate::arith::Type::*;
use crate::arith::tests::{ROUNDINGS, awkward};
use crate::arith::{Compare, Flags, Logic, Permute, Refined};
use crate::exec::registers::Layout;
use crate::program::Reg;

const INTEGERS: [Type; 6] = [U16, S16, U32, S32, U64, S64];
const LAYOUT: Layout = Layout { storage: [3; 3], groups: 2 };

/// An instruction, and the types of its results and sources.
type Case = (AluOp, Vec<Type>, Vec<Type>);

fn case(kind: AluKind, ty: Type, result: Type, sources: &[Type]) -> Case {
    (AluOp::new(kind, ty), vec![result], sources.to_vec())
}

fn integer_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in INTEGERS {
        let double = if ty.bits() == 16 { U32 } else { U64 };
        let plain = [Mov, Add, Add3, Sub, Neg, Abs, Div, Rem, Min, Max, And, Or, Xor, Not, Sad];
        let products = [Mul(Low), Mul(High), Mad(Low), Mad(High)];
        cases.extend(plain.iter().chain(&products).map(|&kind| case(kind, ty, ty, &[ty; 3])));
        cases.extend([Mul(Wide), Mad(Wide)].map(|kind| case(kind, ty, double, &[ty, ty, double])));
        cases.extend([Shl, Shr, ShiftAdd].map(|kind| case(kind, ty, ty, &[ty, U32, ty])));
        cases.extend([Popc, Clz].map(|kind| case(kind, ty, U32, &[ty])));
        cases.extend([Brev, Bfe].map(|kind| case(kind, ty, ty, &[ty, U32, U32])));
        cases.push(case(Bfi, ty, ty, &[ty, ty, U32, U32]));
    }
    for ty in [B16, B32, B64, F32, F64, F16x2] {
        cases.push(case(Selp, ty, ty, &[ty, ty, Pred]));
        cases.push(case(Pack(2), ty, ty, &[B32, B32]));
        cases.push((AluOp::new(Unpack(2), ty), vec![B32, B32], vec![ty]));
    }
    let funnels = [true, false].map(|left| FunnelShift { left, clamp: false });
    let words = [Lop3(0x96), Lop3(0xe4), Lop3(0x2b), Prmt(Permute::Generic)];
    cases.extend(words.iter().chain(&funnels).map(|&kind| case(kind, B32, B32, &[B32; 3])));
    cases.extend(
        [Mov, And, Or, Xor, Not, Lop3(0x2b)].map(|kind| case(kind, Pred, Pred, &[Pred; 3])),
    );
    cases.push((AluOp::new(AddCarry, U32), vec![U32, Pred], vec![U32, U32, Pred]));
    cases
}

fn float_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [F32, F64, F16, F16x2, Bf16, Bf16x2] {
        let exact = [Add, Sub, Mul(Low), Fma, Div, Rcp, Sqrt, Rsqrt, Min, Max, Neg, Abs, Copysign];
        cases.extend(exact.map(|kind| case(kind, ty, ty, &[ty; 3])));
    }
    for of in [Refined::Quotient, Refined::Reciprocal, Refined::Root] {
        cases.extend([F32, F64].map(|ty| case(SlowSteps(of), ty, U32, &[ty; 2])));
    }
    cases.extend([Sin, Cos, Lg2, Ex2, Tanh].map(|kind| case(kind, F32, F32, &[F32])));
    cases
}

fn comparison_cases() -> Vec<Case> {
    use Compare::*;
    let compares = [Eq, Ne, Lt, Le, Gt, Ge, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan];
    let mut cases = Vec::new();
    for ty in INTEGERS.into_iter().chain([F32, F64]) {
        for &compare in &compares[..if ty.is_float() { 14 } else { 6 }] {
            cases.push(case(Setp(compare, None), ty, Pred, &[ty, ty]));
            let logics = [Logic::And, Logic::Or, Logic::Xor];
            cases.extend(
                logics.map(|logic| case(Setp(compare, Some(logic)), ty, Pred, &[ty, ty, Pred])),
            );
        }
    }
    cases
}

fn conversion_cases() -> Vec<Case> {
    let types = || INTEGERS.into_iter().chain([U8, S8, F16, Bf16, F32, F64]);
    let pairs = types().flat_map(|from| types().map(move |to| (from, to)));
    let pairs = pairs.chain([(F32, F16x2), (F32, Bf16x2)]);
    pairs.map(|(from, to)| case(Cvt { from }, to, to, &[from, from])).collect()
}

/// `op` with each of the modifiers that might have a routine of their own.
fn variants(op: AluOp) -> Vec<AluOp> {
    let none = Flags::default();
    let flags = [
        none,
        Flags { ftz: true, ..none },
        Flags { sat: true, ..none },
        Flags { approx: true, ..none },
        Flags { approx: true, ftz: true, ..none },
        Flags { integral: true, ..none },
        Flags { integral: true, ftz: true, ..none },
    ];
    let roundings = ROUNDINGS.map(Some).into_iter().chain([None]);
    roundings.flat_map(|rounding| flags.map(|flags| AluOp { rounding, flags, ..op })).collect()
}

/// One of only three registers, so that results often are sources too.
fn place(ty: Type, index: u32) -> Place {
    let file = match ty.bits() {
        1 => RegFile::Pred,
        64 => RegFile::Wide,
        _ => RegFile::Narrow,
    };
    LAYOUT.place(Reg { file, index: index % 3 })
}

fn value(random: &mut Pcg64) -> u64 {
    awkward(random.next_u64(), random.next_u32() as u16)
}

fn input(ty: Type, random: &mut Pcg64) -> Input {
    match (random.next_u32() % 6, place(ty, random.next_u32())) {
        (0, _) => Input::Value(value(random)),
        (1 | 2, Place::Pred(index)) => Input::Not(index),
        (_, place) => Input::Reg(place),
    }
}

fn random_registers(random: &mut Pcg64) -> Registers {
    let mut registers = Registers::default();
    registers.reset(&LAYOUT);
    for place in [Pred, B32, B64].into_iter().flat_map(|ty| [0, 1, 2].map(|index| place(ty, index)))
    {
        (0..64).for_each(|lane| registers.set(place, lane, value(random)));
    }
    registers
}

fn check_against_one_thread_at_a_time(cases: Vec<Case>) {
    let random = &mut Pcg64::seed_from_u64(1);
    let states: Vec<_> = (0..64).map(|_| random_registers(random)).collect();
    let mut constants = Constants::default();
    let mut vectorised = 0;
    for (op, result_types, source_types) in cases {
        for (op, round) in
            variants(op).into_iter().flat_map(|op| (0..12).map(move |round| (op, round)))
        {
            let first = random.next_u32() % 3;
            let results: Vec<_> =
                result_types.iter().zip(first..).map(|(&ty, index)| place(ty, index)).collect();
            let inputs: Vec<_> = source_types.iter().map(|&ty| input(ty, random)).collect();
            let isa = [Isa::Widest, Isa::Baseline][round % 2];
            let bound = LaneOp::for_isa(isa, &op, &results, &inputs, &mut constants);
            if matches!(bound.0, Form::Other(_)) {
                continue;
            }
            vectorised += 1;
            let mask = [u64::MAX, random.next_u64(), random.next_u32().into()][round % 3];
            let before = &states[random.next_u32() as usize % states.len()];
            let mut after = before.clone();
            bound.execute(&mut after, &constants, mask);
            let mut want = before.clone();
            for lane in lanes_of(mask) {
                let source =
                    |place: usize| inputs.get(place).map_or(0, |&input| before.get(input, lane));
                let sources = std::array::from_fn(source);
                for (&place, value) in results.iter().zip(arith::evaluate(&op, sources)) {
                    want.set(place, lane, value);
                    let [got, want] = [&after, &want].map(|it| it.get(Input::Reg(place), lane));
                    assert!(
                        got == want,
                        "{isa:?} {op:?} of {sources:x?} gave {got:x}, not {want:x}"
                    );
                }
            }
            assert!(after.rows == want.rows && after.preds == want.preds, "{op:?} wrote elsewhere");
        }
    }
    assert!(vectorised > 1000);
}

#[test]
fn integer_routines_agree_with_one_thread_at_a_time() {
    check_against_one_thread_at_a_time(integer_cases());
}

#[test]
fn float_routines_agree_with_one_thread_at_a_time() {
    check_against_one_thread_at_a_time(float_cases());
}

#[test]
fn comparison_routines_agree_with_one_thread_at_a_time() {
    check_against_one_thread_at_a_time(comparison_cases());
}

#[test]
fn conversion_routines_agree_with_one_thread_at_a_time() {
    check_against_one_thread_at_a_time(conversion_cases());
}

#[test]
fn an_instruction_with_no_routine_writes_every_result_of_its_active_lanes() {
    let (sum, carry) = (place(U32, 0), place(Pred, 0));
    let inputs = [Input::Value(0xffff_ffff), Input::Value(3), Input::Not(0)];
    let constants = &mut Constants::default();
    let mut registers = Registers::default();
    registers.reset(&LAYOUT);
    let add = LaneOp::new(&AluOp::new(AddCarry, U32), &[sum, carry], &inputs, constants);
    add.execute(&mut registers, constants, 1 << 40 | 1);
    assert_eq!([0, 1, 40].map(|lane| registers.get(Input::Reg(sum), lane)), [3, 0, 3]);
    assert_eq!(registers.preds[0], 1 << 40 | 1);
}

#[test]
fn a_bound_instruction_takes_half_a_cache_line() {
    assert!(size_of::<LaneOp>() <= 32);
}
