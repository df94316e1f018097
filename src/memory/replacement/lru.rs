//! Evicts the line that has gone unused for longest.

use super::Replacement;
use crate::engine::warm_host_cache;
use crate::memory::ways::with_usual_counts;

#[derive(Default)]
pub struct Lru {
    ways: usize,
    /// Each line's place in its set, from 0 for the one used last.
    ages: Vec<u8>,
}

impl Replacement for Lru {
    fn resize(&mut self, sets: usize, ways: usize) {
        self.ways = ways;
        self.ages = (0..ways).map(|way| way as u8).collect::<Vec<_>>().repeat(sets);
    }

    fn hit(&mut self, set: usize, way: usize) {
        with_usual_counts(
            self.ways,
            #[inline(always)]
            |ways| {
                let ages = &mut self.ages[set * ways..][..ways];
                let used = ages[way];
                ages.iter_mut().for_each(|age| *age += u8::from(*age < used));
                ages[way] = 0;
            },
        )
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.hit(set, way);
    }

    fn victim(&mut self, set: usize) -> usize {
        with_usual_counts(
            self.ways,
            #[inline(always)]
            |ways| {
                let ages = self.ages[set * ways..][..ways].iter().enumerate();
                let oldest = (ways - 1) as u8;
                // Without an early exit there is no branch to mispredict.
                ages.fold(0u8, |found, (way, &age)| {
                    found | if age == oldest { way as u8 } else { 0 }
                })
                .into()
            },
        )
    }

    fn prefetch(&self, sets: std::ops::Range<usize>) {
        warm_host_cache(&self.ages[sets.start * self.ways..sets.end * self.ways]);
    }
}
