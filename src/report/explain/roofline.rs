//! A kernel's arithmetic against the bytes that it moves.

use serde::Serialize;

use super::profile::KernelProfile;
use crate::arith::{AluKind, Type};
use crate::program::{Class, Inst, Op};

#[derive(Serialize)]
pub struct Roofline {
    operation: &'static str,
    precision: &'static str,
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
    /// In the precision that is used most, or for integers if the kernel has no floating point.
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
        let (done, per_cycle, precision, operation) =
            candidates.into_iter().find(|(done, ..)| *done > 0)?;
        let gigahertz = config.clock_mhz / 1000.0;
        let level = |name, gbps, bytes: u64| Level {
            name,
            gbps,
            intensity: (bytes > 0).then(|| done as f64 / bytes as f64),
        };
        let l2_gbps = f64::from(config.l2_slices) * config.l2_slice_bytes * gigahertz;
        Some(Self {
            operation,
            precision,
            peak: f64::from(config.sms * per_cycle) * gigahertz,
            achieved: done as f64 / kernel.stats.timed.time_ns,
            levels: [
                level(
                    "DRAM",
                    config.dram_gbps,
                    counters.dram_read_bytes + counters.dram_write_bytes,
                ),
                level("L2", l2_gbps, 32 * (counters.l2_read_sectors + counters.l2_write_sectors)),
            ],
        })
    }
}
