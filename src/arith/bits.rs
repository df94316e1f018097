//! Shifts, bit fields and byte shuffles.

use super::{Permute, Type};

/// A mask of the lowest `count` bits.
fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

pub(super) fn pack(ty: Type, parts: u8, sources: [u64; 4]) -> u64 {
    let bits = ty.bits() / u32::from(parts);
    let highest_first = sources[..parts.into()].iter().rev();
    highest_first.fold(0, |whole: u64, part| whole.unbounded_shl(bits) | part & ones(bits))
}

pub(super) fn unpack(ty: Type, parts: u8, whole: u64) -> [u64; 4] {
    let bits = ty.bits() / u32::from(parts);
    [0, 1, 2, 3].map(|part| ty.truncate(whole).unbounded_shr(part * bits) & ones(bits))
}

/// Each bit of the result is the bit of `table` that the bits of a, b and c number.
pub(super) fn look_up(table: u8, a: u64, b: u64, c: u64) -> u64 {
    let matching = |source: u64, wanted: u8| if wanted == 0 { !source } else { source };
    (0..8).filter(|row| table >> row & 1 == 1).fold(0, |all, row| {
        all | matching(a, row & 4) & matching(b, row & 2) & matching(c, row & 1)
    })
}

pub(super) fn shift_left(ty: Type, a: u64, amount: u64) -> u64 {
    ty.extend(a.unbounded_shl(amount as u32))
}

pub(super) fn shift_right(ty: Type, a: u64, amount: u64) -> u64 {
    let a = ty.extend(a);
    let amount = amount as u32;
    if ty.is_signed() { (a as i64).unbounded_shr(amount) as u64 } else { a.unbounded_shr(amount) }
}

/// A count of bits in a word, under `.clamp` or `.wrap`.
fn bounded(clamp: bool, count: u64) -> u32 {
    if clamp { (count as u32).min(32) } else { count as u32 % 32 }
}

pub(super) fn funnel_shift(left: bool, clamp: bool, low: u64, high: u64, amount: u64) -> u64 {
    let both = high << 32 | low & ones(32);
    let amount = bounded(clamp, amount);
    if left { both << amount >> 32 } else { both >> amount & ones(32) }
}

/// The low `length` bits of `value`, extended as `ty` is.
fn low_field(ty: Type, value: u64, length: u32) -> u64 {
    let negative = ty.is_signed() && length > 0 && value >> (length.min(64) - 1) & 1 == 1;
    if negative { value | !ones(length) } else { value & ones(length) }
}

pub(super) fn extract_field(ty: Type, a: u64, start: u64, length: u64) -> u64 {
    low_field(ty, shift_right(ty, a, start & 0xff), length as u32 & 0xff)
}

pub(super) fn insert_field(ty: Type, field: u64, into: u64, start: u64, length: u64) -> u64 {
    let start = start as u32 & 0xff;
    let mask = ones(length as u32 & 0xff).unbounded_shl(start);
    ty.extend(into & !mask | field.unbounded_shl(start) & mask)
}

pub(super) fn field_mask(clamp: bool, start: u64, length: u64) -> u64 {
    ones(bounded(clamp, length)) << bounded(clamp, start) & ones(32)
}

pub(super) fn extend_from(ty: Type, clamp: bool, a: u64, length: u64) -> u64 {
    low_field(ty, a, bounded(clamp, length))
}

/// The place of the `offset`th set bit from `base`, upwards or downwards; all ones if none.
pub(super) fn find_nth_set(mask: u32, base: u32, offset: i32) -> u32 {
    let is_set = |place: &u32| mask >> place & 1 == 1;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u32::MAX)
}

/// The place of the highest bit that is not a sign bit; all ones if none.
pub(super) fn find_highest(ty: Type, a: u64, as_shift_amount: bool) -> u32 {
    let a = ty.extend(a);
    let magnitude = if ty.is_signed() && (a as i64) < 0 { !a } else { a };
    match magnitude.checked_ilog2() {
        Some(place) if as_shift_amount => ty.bits() - 1 - place,
        Some(place) => place,
        None => u32::MAX,
    }
}

pub(super) fn permute(mode: Permute, a: u64, b: u64, selector: u64) -> u64 {
    let bytes = (b << 32 | a & ones(32)).to_le_bytes();
    let (selector, chosen) = (selector as usize, selector as usize & 3);
    let result = [0, 1, 2, 3].map(|place: usize| {
        let source = match mode {
            Permute::Generic => selector >> (4 * place) & 15,
            Permute::F4e => chosen + place,
            Permute::B4e => (chosen + 8 - place) % 8,
            Permute::Rc8 => chosen,
            Permute::Ecl => place.max(chosen),
            Permute::Ecr => place.min(chosen),
            Permute::Rc16 => chosen % 2 * 2 + place % 2,
        };
        let byte = bytes[source % 8];
        if source < 8 { byte } else { (byte as i8 >> 7) as u8 }
    });
    u32::from_le_bytes(result).into()
}
