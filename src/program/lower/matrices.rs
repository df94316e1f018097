//! What ptxas does to the instructions of the tensor cores.

use super::Architecture;
use super::build::alu;
use super::dependence::is_boundary;
use crate::arith::dot::Element;
use crate::arith::{AluKind, AluOp, Rounding, Type};
use crate::program::{
    Class, Form, Function, Inst, MatrixOp, Multiply, Op, Operand, Reg, RegFile, Shape,
};

/// A `wgmma` that starts its sums afresh does not keep their registers live until then.
pub fn forget_unused_sums(inst: &mut Inst) {
    if let Some(multiply) = inst.as_product().filter(Multiply::is_asynchronous)
        && inst.sources.last() == Some(&Operand::Imm(0))
    {
        inst.sources[multiply.factor_sources().iter().sum()..].fill(Operand::Imm(0));
    }
}

/// Lanes that have met stay together to the end of their block, unless they leave the function.
pub fn meet_once(function: &mut Function) {
    for block in &mut function.blocks {
        let mut have_met = false;
        block.insts.retain(|inst| {
            let meets = inst.as_matrix() == Some(&MatrixOp::Meet);
            let is_needed = !(meets && have_met);
            have_met |= meets && inst.guard.is_none();
            have_met &= !matches!(inst.op, Op::Call(_) | Op::Return | Op::Exit);
            is_needed
        });
    }
}

/// Moves each commit of copies past the products that follow, which can then go ahead of the copies.
pub fn delay_commits(function: &mut Function) {
    for insts in function.blocks.iter_mut().map(|block| &mut block.insts) {
        for at in (0..insts.len()).rev() {
            if insts[at].op != Op::AsyncCommit || insts[at].guard.is_some() {
                continue;
            }
            let can_pass =
                |inst: &&Inst| !is_boundary(inst) && !matches!(inst.op, Op::CopyAsync { .. });
            let passed = &insts[at + 1..][..insts[at + 1..].iter().take_while(can_pass).count()];
            if passed.iter().any(|inst| inst.class == Class::Tensor) {
                let end = at + passed.len();
                insts[at..=end].rotate_left(1);
            }
        }
    }
}

/// Replaces the products that `architecture` lacks. This changes their values, so it always runs.
pub fn select_products(function: &mut Function, architecture: Architecture) {
    let lacking =
        |inst: &Inst| inst.as_product().filter(|it| it.a.is_fp8() && it.form == Form::Warp);
    if !architecture.widens_fp8_products() || !function.insts().any(|inst| lacking(inst).is_some())
    {
        return;
    }
    for block in 0..function.blocks.len() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            match lacking(&inst) {
                Some(multiply) => widen(&inst, multiply, function, &mut insts),
                None => insts.push(inst),
            }
        }
        function.blocks[block].insts = insts;
    }
}

/// The lower two elements of each register make one f16 product, which starts from zero, and the
/// upper two another. C is then added in the ordinary way.
fn widen(inst: &Inst, multiply: Multiply, function: &mut Function, insts: &mut Vec<Inst>) {
    let mut fresh = || function.new_register(RegFile::Narrow);
    let [of_a, of_b] = multiply.factor_sources();
    let (factors, c) = inst.sources.split_at(of_a + of_b);
    let mut halves = [Vec::new(), Vec::new()];
    for (place, &source) in factors.iter().enumerate() {
        let element = if place < of_a { multiply.a } else { multiply.b };
        let from = if element == Element::E4m3 { Type::E4m3x2 } else { Type::E5m2x2 };
        let upper = fresh();
        insts.push(alu(AluKind::Shr, Type::U32, upper, &[source, Operand::Imm(16)], inst.origin));
        for (half, pair) in halves.iter_mut().zip([source, Operand::Reg(upper)]) {
            let wide = fresh();
            insts.push(alu(AluKind::Cvt { from }, Type::F16x2, wide, &[pair], inst.origin));
            half.push(Operand::Reg(wide));
        }
    }
    let shape = Shape { k: multiply.shape.k / 2, ..multiply.shape };
    let widened = Multiply { shape, a: Element::F16, b: Element::F16, ..multiply };
    let guarded = |op, results: &[Reg], sources: &[Operand]| Inst {
        guard: inst.guard,
        ..Inst::new(op, results, sources, inst.origin)
    };
    let mut sums = vec![Operand::Imm(0); c.len()];
    for half in halves {
        let results: Vec<Reg> = c.iter().map(|_| fresh()).collect();
        let op = Op::Matrix(Box::new(MatrixOp::Multiply(widened)));
        insts.push(guarded(op, &results, &[half, sums].concat()));
        sums = results.into_iter().map(Operand::Reg).collect();
    }
    let ty = if multiply.d == Element::F16 { Type::F16x2 } else { Type::F32 };
    let add = AluOp { rounding: Some(Rounding::NearestEven), ..AluOp::new(AluKind::Add, ty) };
    // A result may be a later element of C.
    let totals: Vec<Reg> = c.iter().map(|_| fresh()).collect();
    for ((&total, &c), sum) in totals.iter().zip(c).zip(sums) {
        insts.push(Inst::new(Op::Alu(add), &[total], &[c, sum], inst.origin));
    }
    for (&result, total) in inst.results.iter().zip(totals) {
        let copy = Op::alu(AluKind::Mov, Type::B32);
        insts.push(guarded(copy, &[result], &[Operand::Reg(total)]));
    }
}
