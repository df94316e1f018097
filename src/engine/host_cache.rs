//! Hints to the host's cache. A large GPU's state is far beyond it, so each window finds its SM
//! cold; asking for all that it will touch at once overlaps misses that would come one by one.

const HOST_LINE_BYTES: usize = 64;
/// Beyond this, a hint would push out more than it brings.
const MOST_BYTES: usize = 8192;

/// Starts loading `value` into the host's cache, without waiting for it.
#[inline(always)]
pub fn warm_host_cache<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<i8>();
    let bytes = size_of_val(value).min(MOST_BYTES);
    if bytes <= 2 * HOST_LINE_BYTES {
        // For these, a loop would cost more to set up than to run.
        warm_line(start);
        if bytes > HOST_LINE_BYTES {
            warm_line(start.wrapping_add(HOST_LINE_BYTES));
        }
    } else {
        (0..bytes.div_ceil(HOST_LINE_BYTES))
            .for_each(|line| warm_line(start.wrapping_add(line * HOST_LINE_BYTES)));
    }
    // It may reach into one more line. Asking costs less than a branch on whether it does.
    if align_of_val(value) < bytes.min(HOST_LINE_BYTES) {
        warm_line(start.wrapping_add(bytes - 1));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn warm_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads a value nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn warm_line(_address: *const i8) {}
