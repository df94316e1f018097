//! What a load, a store or an atomic does to one lane's bytes.

use super::{little_endian, put_little_endian};
use crate::arith::{AtomicKind, atomic_update};
use crate::program::{Access, Op};

/// The values of a vector; for `Cas`, all those compared and then all those swapped in.
pub(super) type Elements = [u64; 8];

/// Gives what it read.
#[inline]
pub(super) fn transfer(
    op: &Op,
    access: &Access,
    bytes: &mut [u8],
    operands: &Elements,
    is_global: bool,
) -> Elements {
    let size = access.ty.bytes() as usize;
    let mut found = [0; 8];
    for (element, value) in bytes.chunks_exact(size).zip(&mut found) {
        *value = little_endian(element);
    }
    let written = match *op {
        Op::Store(_) => *operands,
        Op::Atomic(kind, _) => updated(kind, access, found, operands, is_global),
        _ => return found,
    };
    for (element, value) in bytes.chunks_exact_mut(size).zip(written) {
        put_little_endian(element, value);
    }
    found
}

/// What an atomic leaves in each element.
#[inline]
fn updated(
    kind: AtomicKind,
    access: &Access,
    old: Elements,
    operands: &Elements,
    is_global: bool,
) -> Elements {
    let ty = access.ty;
    let elements = usize::from(access.elements);
    let mut new = old;
    if kind != AtomicKind::Cas {
        for index in 0..elements {
            new[index] = atomic_update(kind, ty, old[index], operands[index], 0, is_global);
        }
    } else if (0..elements).all(|index| ty.extend(old[index]) == ty.extend(operands[index])) {
        new[..elements].copy_from_slice(&operands[elements..2 * elements]);
    }
    new
}
