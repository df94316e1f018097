//! Spreads addresses over sets, slices, channels and banks.

/// Splits `index` into one of `bins` and its rank there. Every run of `bins` indices fills each bin
/// once, turned by a hash of the run, so a range spreads perfectly and no stride camps on a bin.
#[inline]
pub fn spread(index: u32, bins: u32) -> (u32, u32) {
    let (rank, position) = (index / bins, index % bins);
    let bin = position + scale(scramble(rank), bins);
    (if bin >= bins { bin - bins } else { bin }, rank)
}

/// The bin of [`spread`], but where the bins allow it, four neighbours stay in four neighbouring
/// bins, and pairs in pairs. Lines that are written together are then evicted together.
#[inline]
pub fn spread_in_fours(index: u32, bins: u32) -> u32 {
    if !bins.is_multiple_of(4) {
        return spread(index, bins).0;
    }
    let (group, rank) = spread(index / 4, bins / 4);
    4 * group + (index ^ scramble(rank) >> 8) % 4
}

#[inline]
pub fn scramble(value: u32) -> u32 {
    let mixed = value.wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

#[inline]
fn scale(fraction: u32, bins: u32) -> u32 {
    ((u64::from(fraction) * u64::from(bins)) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fullest(stride: u32, bins: u32) -> u32 {
        let mut counts = vec![0; 2 * bins as usize];
        for index in (0..200 * bins).map(|n| n * stride) {
            counts[spread(index, bins).0 as usize] += 1;
            counts[(bins + spread_in_fours(index, bins)) as usize] += 1;
        }
        counts.into_iter().max().unwrap()
    }

    #[test]
    fn a_range_fills_the_bins_evenly_and_a_stride_nearly_so() {
        for bins in [1, 24, 40, 64] {
            assert_eq!(fullest(1, bins), 200);
            for stride in [2, 32, 40, 64, 4096] {
                assert!(fullest(stride, bins) < 270, "stride {stride} over {bins}");
            }
        }
    }
}
