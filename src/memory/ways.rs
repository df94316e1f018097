//! Loops over the ways of a set.

/// Calls `visit` so that, with one of the usual numbers of ways, its loops are a few vector instructions.
#[inline(always)]
pub fn with_usual_counts<T>(ways: usize, mut visit: impl FnMut(usize) -> T) -> T {
    match ways {
        16 => visit(16),
        24 => visit(24),
        _ => visit(ways),
    }
}
