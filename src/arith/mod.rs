//! PTX's types and arithmetic, one thread at a time, with the same bits on every host.

mod op;
mod types;

pub use op::*;
pub use types::Type;

/// The results of `op` on one thread's sources. Bits of a source above its type are ignored. A
/// result is extended to 64 bits, with its sign if its type is signed; a predicate is 0 or 1.
pub fn evaluate(op: &AluOp, sources: [u64; 4]) -> [u64; 4] {
    todo!("{op:?} {sources:?}")
}
