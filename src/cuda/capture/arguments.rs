//! The bytes of a parameter, written so that a reader can follow them and every bit comes back.

use super::buffers::Buffers;
use super::text::{self, quoted};
use crate::arith::Type;
use crate::program::Parameter;

const POINTER_BYTES: usize = 8;

pub fn argument(parameter: &Parameter, bytes: &[u8], buffers: &Buffers) -> String {
    let Some(ty) = parameter.ty.filter(|_| matches!(bytes.len(), 1 | 2 | 4 | 8)) else {
        return fields(bytes, buffers);
    };
    let bits = bits(bytes);
    let width = 8 * bytes.len();
    let readable = match ty {
        Type::F32 => real(shortest(f32::from_bits(bits as u32))),
        Type::F64 => real(f64::from_bits(bits)),
        _ if ty.is_float() => None,
        // PTX declares a C `int` as unsigned.
        _ => pointer(bytes, buffers)
            .or(Some(((bits << (64 - width)) as i64 >> (64 - width)).to_string())),
    };
    readable.unwrap_or_else(|| format!("{{ u{width} = {} }}", text::address(bits)))
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// A double with few digits that rounds to `single`.
fn shortest(single: f32) -> f64 {
    let short = single.to_string().parse().ok();
    short.filter(|&short: &f64| short as f32 == single).unwrap_or(single.into())
}

/// A NaN would lose its payload.
fn real(value: f64) -> Option<String> {
    (!value.is_nan()).then(|| format!("{value:?}"))
}

fn pointer(bytes: &[u8], buffers: &Buffers) -> Option<String> {
    Some(match buffers.locate(u64::from_le_bytes(bytes.try_into().ok()?))? {
        (buffer, 0) => quoted(&buffer.name),
        (buffer, offset) => quoted(&format!("{} + {offset}", buffer.name)),
    })
}

/// A struct as pointers and runs of words, in which C's layout leaves no padding.
fn fields(bytes: &[u8], buffers: &Buffers) -> String {
    let word = if bytes.len().is_multiple_of(4) { 4 } else { 1 };
    let run = |bytes: &[u8]| {
        let words = text::list(bytes.chunks(word).map(bits));
        (!bytes.is_empty()).then(|| format!("{{ u{} = {words} }}", 8 * word))
    };
    let mut fields = Vec::new();
    let mut done = 0;
    let can_have_pointers = bytes.len().is_multiple_of(POINTER_BYTES);
    for start in (0..bytes.len()).step_by(POINTER_BYTES).filter(|_| can_have_pointers) {
        if let Some(pointer) = pointer(&bytes[start..][..POINTER_BYTES], buffers) {
            fields.extend(run(&bytes[done..start]).into_iter().chain([pointer]));
            done = start + POINTER_BYTES;
        }
    }
    text::list(fields.into_iter().chain(run(&bytes[done..])))
}
