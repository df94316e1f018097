//! What atomics and reductions leave in memory.

use super::{AluKind, AluOp, AtomicKind, Type, evaluate};

/// The value that replaces `old`, extended as `evaluate` extends it. For `Cas`, `operand` is the
/// value compared and `swap` the one stored. An `f32` add flushes subnormals in `global` memory.
pub fn atomic_update(
    kind: AtomicKind,
    ty: Type,
    old: u64,
    operand: u64,
    swap: u64,
    global: bool,
) -> u64 {
    let (old, operand) = (ty.extend(old), ty.extend(operand));
    let arithmetic = |kind| {
        let mut op = AluOp::new(kind, ty);
        op.flags.ftz = global && ty == Type::F32;
        evaluate(&op, [old, operand, 0, 0])[0]
    };
    match kind {
        AtomicKind::Add if ty.is_float() => arithmetic(AluKind::Add),
        AtomicKind::Add => ty.extend(old.wrapping_add(operand)),
        AtomicKind::Min => arithmetic(AluKind::Min),
        AtomicKind::Max => arithmetic(AluKind::Max),
        AtomicKind::Inc if old >= operand => 0,
        AtomicKind::Inc => old + 1,
        AtomicKind::Dec if old == 0 || old > operand => operand,
        AtomicKind::Dec => old - 1,
        AtomicKind::And => old & operand,
        AtomicKind::Or => old | operand,
        AtomicKind::Xor => old ^ operand,
        AtomicKind::Exch => operand,
        AtomicKind::Cas if old == operand => ty.extend(swap),
        AtomicKind::Cas => old,
    }
}
