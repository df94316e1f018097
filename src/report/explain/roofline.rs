//! A kernel's arithmetic against the bytes that it moves.

use serde::Serialize;

use super::products::Products;
use super::profile::KernelProfile;
use crate::arith::{AluKind, Type};
use crate::program::{Class, Inst, Op};
use crate::report::number::rounded;

#[derive(Serialize)]
pub struct Roofline {
    operation: &'static str,
    precision: String,
    #[serde(skip)]
    pub is_of_products: bool,
    peak: f64,
    achieved: f64,
    levels: [Level; 2],
}

#[derive(Serialize)]
struct Level {
    name: &'static str,
    gbps: f64,
    intensity: Option<f64>,
}

/// The additions and multiplications that one lane does.
fn operations(inst: &Inst) -> u64 {
    let Op::Alu(op) = &inst.op else { return 0 };
    let each = match op.kind {
        AluKind::Fma => 2,
        AluKind::Add | AluKind::Sub | AluKind::Mul(_) => 1,
        _ => u64::from(!op.ty.is_float()),
    };
    each * if matches!(op.ty, Type::F16x2 | Type::Bf16x2 | Type::F32x2) { 2 } else { 1 }
}

impl Roofline {
    /// In the tensor cores or the precision that does most, or else for integers.
    pub fn of(kernel: &KernelProfile) -> Option<Self> {
        let (config, counters) = (&kernel.config, &kernel.stats.counters);
        let count = |class: Class| -> u64 {
            let of_class = kernel.instructions().filter(|(inst, _)| inst.class == class);
            of_class.map(|(inst, figures)| operations(inst) * figures.executed_lanes).sum()
        };
        let floats = [
            (count(Class::Fp32), 2 * config.alu_fp32_lanes, "FP32", "FLOP"),
            (count(Class::Fp64), 2 * config.alu_fp64_lanes, "FP64", "FLOP"),
            (count(Class::Half), 4 * config.alu_half_lanes, "FP16", "FLOP"),
        ];
        let integers = (count(Class::Int), config.alu_int_lanes, "Integer", "OP");
        let candidates = floats.into_iter().max().into_iter().chain([integers]);
        let gigahertz = config.clock_mhz / 1000.0;
        let in_products = 2 * counters.tensor_fmas;
        let products =
            Products::of(kernel).filter(|_| floats.iter().all(|&(done, ..)| done < in_products));
        let (done, peak, precision, operation) = match &products {
            Some(products) => {
                let operation = if products.are_of_integers() { "OP" } else { "FLOP" };
                (in_products, products.peak(), products.kind(), operation)
            }
            None => {
                let (done, per_cycle, precision, operation) =
                    candidates.into_iter().find(|(done, ..)| *done > 0)?;
                (done, f64::from(config.sms * per_cycle) * gigahertz, precision.into(), operation)
            }
        };
        let level = |name, gbps, bytes: u64| Level {
            name,
            gbps,
            intensity: (bytes > 0).then(|| done as f64 / bytes as f64),
        };
        let l2_gbps = f64::from(config.l2_slices) * config.l2_slice_bytes * gigahertz;
        Some(Self {
            operation,
            precision,
            is_of_products: products.is_some(),
            peak,
            achieved: done as f64 / kernel.stats.timed.time_ns,
            levels: [
                level("DRAM", config.dram_gbps, kernel.dram_bytes()),
                level("L2", l2_gbps, kernel.l2_bytes()),
            ],
        })
    }

    /// The ceiling, and how far the kernel is from where DRAM's roof meets it.
    pub fn in_words(&self) -> String {
        let Self { operation, precision, peak, achieved, levels: [dram, _], .. } = self;
        let [reached, ceiling] = [achieved, peak].map(|rate| rounded(rate / 1000.0, 3));
        let traffic = dram.intensity.map_or("with no DRAM traffic".into(), |intensity| {
            let [has, needs] = [intensity, peak / dram.gbps].map(|it| rounded(it, 3));
            format!("at {has} {operation} a byte of DRAM, whose roof meets the peak at {needs}")
        });
        format!("{precision} reaches {reached} of {ceiling} T{operation}/s, {traffic}.")
    }
}
