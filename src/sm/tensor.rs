//! What the tensor cores' instructions cost.

use super::cost::{Cost, Role};
use super::warp::Ready;
use crate::arith::dot::{Element, LINE_BYTES, LINES};
use crate::config::GpuConfig;
use crate::engine::{Cycle, PipeKind, Ticks};
use crate::program::{Form, Inst, MatrixOp, Multiply, Rows, WARPGROUP};
use crate::stats::Stall;

/// The lanes that run an instruction together.
pub const LANES: u32 = 32;
/// The largest product that is one machine instruction has 16 by 8 sums, and is this deep.
const NATIVE_DEPTH_BYTES: usize = 32;
const NATIVE_SUMS: usize = 128;

/// Times are for 32 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorRole {
    /// It holds its pipe for `turn`, and has its results `latency` after that began.
    Multiply {
        turn: Ticks,
        latency: u32,
        fmas: u32,
    },
    /// `wgmma`, with this warp's share of the time that its operands take to read.
    MultiplyLater {
        turn: Ticks,
        reading: Ticks,
        fmas: u32,
    },
    /// `ldmatrix` or `stmatrix`.
    Rows,
    Transpose,
    Commit,
    Wait {
        pending: u32,
    },
    /// It only takes its turn to issue.
    Nothing,
}

/// The multiply-adds that an SM does in a cycle with wide sums, and the key that says so.
pub fn tensor_rate(input: Element, config: &GpuConfig) -> (u32, &'static str) {
    match input {
        Element::Bf16 => (config.tensor_bf16_fmas, "tensor.bf16_fmas"),
        Element::Tf32 => (config.tensor_tf32_fmas, "tensor.tf32_fmas"),
        Element::F64 => (config.tensor_fp64_fmas, "tensor.fp64_fmas"),
        Element::S8 | Element::U8 => (config.tensor_int8_fmas, "tensor.int8_fmas"),
        Element::E4m3 | Element::E5m2 => (config.tensor_fp8_fmas, "tensor.fp8_fmas"),
        _ => (config.tensor_fp16_fmas, "tensor.fp16_fmas"),
    }
}

/// The same for this product's sums and instruction.
fn peak(multiply: &Multiply, config: &GpuConfig) -> (f64, &'static str) {
    let (fmas, key) = tensor_rate(multiply.a, config);
    let has_half_sums = multiply.c == Element::F16 && multiply.d == Element::F16;
    let share = match multiply.is_asynchronous() || multiply.a == Element::F64 {
        true => 1.0,
        false => config.tensor_mma_share,
    };
    let factor = if has_half_sums { config.tensor_fp16_sum_factor } else { 1.0 };
    (f64::from(fmas) * factor * share, key)
}

/// The key that leaves this GPU without the hardware for `op`.
pub fn missing_hardware(op: &MatrixOp, config: &GpuConfig) -> Option<&'static str> {
    let lacking = |amount: u32, key| (amount == 0).then_some(key);
    let warpgroups = lacking(config.wgmma_shared_bytes, "wgmma.shared_bytes");
    match op {
        MatrixOp::Multiply(multiply) => {
            let (fmas, key) = peak(multiply, config);
            warpgroups.filter(|_| multiply.is_asynchronous()).or((fmas == 0.0).then_some(key))
        }
        MatrixOp::Meet
        | MatrixOp::Load(Rows { is_implied: true, .. })
        | MatrixOp::Transpose { is_implied: true } => {
            lacking(config.tensor_fp16_fmas, "tensor.fp16_fmas")
        }
        MatrixOp::Load(_) | MatrixOp::Store(_) | MatrixOp::Transpose { .. } => {
            lacking(config.lsu_matrix_rows, "lsu.matrix_rows")
        }
        MatrixOp::Fence | MatrixOp::Commit | MatrixOp::Wait { .. } => warpgroups,
    }
}

/// Turns the cost of an instruction of its class into its own.
pub fn refine(cost: &mut Cost, inst: &Inst, op: &MatrixOp, config: &GpuConfig) {
    let groups = config.warp_size.div_ceil(LANES);
    let role = match *op {
        MatrixOp::Multiply(multiply) => refine_product(cost, &multiply, config),
        MatrixOp::Load(rows) | MatrixOp::Store(rows) => {
            // A GPU without `ldmatrix` has ordinary loads in its `wmma.load`.
            if config.lsu_matrix_rows != 0 {
                let named = groups * u32::from(rows.registers) * LINES as u32;
                cost.duration = Ticks::at(named.into()) / config.lsu_matrix_rows;
            }
            let words = inst.sources.len() as u32;
            cost.queue_interval = cost.queue_interval.max(words * config.lsu_register_interval);
            TensorRole::Rows
        }
        MatrixOp::Transpose { .. } => TensorRole::Transpose,
        MatrixOp::Commit => TensorRole::Commit,
        MatrixOp::Wait { pending } => TensorRole::Wait { pending },
        MatrixOp::Meet | MatrixOp::Fence => TensorRole::Nothing,
    };
    cost.role = Role::Tensor(role);
    cost.hold = Ready::new(1, Stall::Wait);
}

/// A product takes its pipe only once its lanes have met, which its role sees to.
fn refine_product(cost: &mut Cost, multiply: &Multiply, config: &GpuConfig) -> TensorRole {
    cost.duration = Ticks::ZERO;
    cost.latency = Ready::new(1, Stall::Wait);
    let fmas = multiply.fmas() as u32;
    let cycles_at = |rate: f64| f64::from(fmas * config.schedulers()) / rate;
    if multiply.is_emulated(config.compute_capability) {
        let cycles = cycles_at(config.alu_fp32_lanes.into());
        cost.pipe = PipeKind::Fp32;
        let latency = cycles as u32 + config.lsu_shuffle_latency + config.alu_fp32_latency;
        return TensorRole::Multiply { turn: Ticks::in_cycles(cycles), latency, fmas: 0 };
    }
    let cycles = cycles_at(peak(multiply, config).0);
    let turn = Ticks::in_cycles(cycles);
    if let Form::Warpgroup { .. } = multiply.form {
        // It waits in a queue of its own, and not at the pipe's entrance.
        cost.pipe = PipeKind::Branch;
        let bytes = (multiply.shared_bytes() / WARPGROUP) as Cycle;
        let reading = Ticks::at(bytes) / config.wgmma_shared_bytes;
        return TensorRole::MultiplyLater { turn, reading, fmas };
    }
    // The machine instructions of a larger product are independent, and follow one another.
    let sums = multiply.rows() * multiply.shape.n;
    let last = (NATIVE_SUMS as f64 / sums as f64).min(1.0);
    let steps = multiply.depth_bytes().min(NATIVE_DEPTH_BYTES).div_ceil(LINE_BYTES) as u32;
    let through = config.tensor_latency + steps * config.tensor_step_latency;
    let latency = (cycles * (1.0 - last) + f64::from(through))
        .max(cycles + f64::from(config.tensor_drain_latency));
    TensorRole::Multiply { turn, latency: latency.round() as u32, fmas }
}
