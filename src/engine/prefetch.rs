//! Hints to the host's cache. A large GPU's state is far beyond it, so each window finds its SM
//! cold; asking for all that it will touch at once overlaps misses that would come one by one.

const HOST_LINE_BYTES: usize = 64;
/// Beyond this, a hint would push out more than it brings.
const MOST_BYTES: usize = 8192;

/// Starts loading `value` into the host's cache, without waiting for it.
#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, bytes) =
        (std::ptr::from_ref(value).cast::<i8>(), size_of_val(value).min(MOST_BYTES));
    let is_aligned = align_of_val(value) >= HOST_LINE_BYTES;
    let skew = if is_aligned { 0 } else { start.addr() % HOST_LINE_BYTES };
    for offset in (0..bytes + skew).step_by(HOST_LINE_BYTES) {
        prefetch_line(start.wrapping_sub(skew).wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads a value nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch_line(_address: *const i8) {}
