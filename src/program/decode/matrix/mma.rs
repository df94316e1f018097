//! `mma`.

use super::{A_LAYOUTS, B_LAYOUTS, element, factor_types, op, product, results, shape, sources};
use crate::arith::dot::Element::{self, *};
use crate::program::decode::decoder::Decoder;
use crate::program::decode::{Decoded, refuse};
use crate::program::{Form, Major, MatrixOp};

fn shapes(factor: Element) -> &'static [[usize; 3]] {
    match factor {
        F16 => &[[16, 8, 16], [16, 8, 8], [8, 8, 4]],
        Bf16 => &[[16, 8, 16], [16, 8, 8]],
        Tf32 => &[[16, 8, 8], [16, 8, 4]],
        F64 => &[[8, 8, 4], [16, 8, 4], [16, 8, 8], [16, 8, 16]],
        S8 | U8 => &[[16, 8, 32], [16, 8, 16], [8, 8, 16]],
        _ => &[[16, 8, 32], [16, 8, 16]],
    }
}

pub fn multiply(d: &mut Decoder) -> Decoded<()> {
    if d.take("block_scale") {
        return refuse(
            "`mma` with `.block_scale` is not supported: block-scaled products are not modelled",
            "use a plain product, and scale its sums",
        );
    }
    let sum = element(d, &[F16, F32, F64, S32])?;
    let [a, b] = factor_types(d, sum)?;
    d.take_if(a.is_fp8(), "kind::f8f6f4");
    let shape = shape(d, shapes(a).iter().copied())?;
    let form = match (d.require(&A_LAYOUTS)?, d.require(&B_LAYOUTS)?) {
        (a_major, b_major) if a == F16 && shape.k == 4 => {
            Form::QuadPairs { a: a_major, b: b_major }
        }
        (Major::K, Major::K) => Form::Warp,
        _ => return Err(d.lacks(["row.col"].into_iter())),
    };
    let may_widen = form != Form::Warp && sum == F32;
    let c = if may_widen { element(d, &[F16, F32])? } else { element(d, &[sum])? };
    let multiply = product(d, shape, form, [sum, a, b, c])?;
    let results = results(d, sum, multiply.sum_registers(sum))?;
    let [of_a, of_b] = multiply.factor_sources();
    let a = sources(d, a, of_a)?;
    let b = sources(d, b, of_b)?;
    let c = sources(d, c, multiply.sum_registers(c))?;
    d.emit(op(MatrixOp::Multiply(multiply)), &results, &[&a[..], &b, &c].concat())
}
