//! Draws distinct points of a product of axes, as a Latin hypercube (McKay, Beckman and Conover,
//! 1979): each value of an axis, or each equal stretch of a long one, comes as often as any other.
//!
//! Shards of one build merge under a later one by their points' numbers, so what a seed draws
//! must not change.

use std::collections::HashSet;
use std::num::Wrapping;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The index along each axis.
pub type Indices = Vec<usize>;

/// A refused point is replaced by the best of this many.
const CHOICES: usize = 16;

pub struct Product<'a> {
    /// How many values each axis has.
    pub lengths: &'a [usize],
    /// The most points that are tried in place of refused ones.
    pub most_tries: usize,
}

impl Product<'_> {
    /// How many points it has; `usize::MAX` for any more.
    pub fn size(&self) -> usize {
        self.lengths.iter().fold(1, |size, &length| size.saturating_mul(length))
    }

    /// Point `number`, with the first axis changing slowest.
    pub fn point(&self, mut number: usize) -> Indices {
        let mut point = vec![0; self.lengths.len()];
        for (index, length) in point.iter_mut().zip(self.lengths).rev() {
            *index = number % length;
            number /= length;
        }
        point
    }

    /// `count` allowed points, or as many as can be found.
    pub fn draw(
        &self,
        count: usize,
        seed: u64,
        is_allowed: impl Fn(&[usize]) -> bool,
    ) -> Vec<Indices> {
        let mut random = Pcg64::seed_from_u64(seed);
        let count = count.min(self.size());
        let mut points = self.hypercube(count, &mut random);
        points.retain(|point| is_allowed(point));
        let missing = count - points.len();
        if missing > 0 {
            let mut taken: HashSet<Indices> = points.iter().cloned().collect();
            let is_spare = |point: &Indices| is_allowed(point) && taken.insert(point.clone());
            let spares = self.tries(&mut random).filter(is_spare).take(CHOICES * missing);
            self.top_up(&mut points, count, &spares.collect::<Vec<_>>());
        }
        points
    }

    fn hypercube(&self, count: usize, random: &mut Pcg64) -> Vec<Indices> {
        let strata: Vec<usize> = self.lengths.iter().map(|&length| length.min(count)).collect();
        let mut points = diagonals(&strata, count);
        shuffle_each_axis(&mut points, random);
        for (axis, (&length, &strata)) in self.lengths.iter().zip(&strata).enumerate() {
            let start = |stratum: usize| stratum as u64 * length as u64 / strata as u64;
            let within = |stratum| random.random_range(start(stratum)..start(stratum + 1)) as usize;
            let mut values: Vec<usize> = (0..strata).map(within).collect();
            values.shuffle(random);
            points.iter_mut().for_each(|point| point[axis] = values[point[axis]]);
        }
        points
    }

    /// Every point in random order if they are few enough, so that none is overlooked.
    fn tries<'a>(&'a self, random: &'a mut Pcg64) -> Box<dyn Iterator<Item = Indices> + 'a> {
        if self.size() <= self.most_tries {
            let mut numbers: Vec<usize> = (0..self.size()).collect();
            numbers.shuffle(random);
            return Box::new(numbers.into_iter().map(|number| self.point(number)));
        }
        let any = |_| self.lengths.iter().map(|&length| random.random_range(0..length)).collect();
        Box::new((0..self.most_tries).map(any))
    }

    /// Adds those `spares` whose values the points have least of, until there are `count`.
    fn top_up(&self, points: &mut Vec<Indices>, count: usize, spares: &[Indices]) {
        let strata = |axis: usize| self.lengths[axis].min(count);
        let stratum = |axis: usize, index: usize| {
            (index as u64 * strata(axis) as u64 / self.lengths[axis] as u64) as usize
        };
        let note = |uses: &mut [Vec<usize>], point: &Indices| {
            point.iter().enumerate().for_each(|(axis, &at)| uses[axis][stratum(axis, at)] += 1);
        };
        let mut uses: Vec<_> = (0..self.lengths.len()).map(|axis| vec![0; strata(axis)]).collect();
        points.iter().for_each(|point| note(&mut uses, point));
        let missing = count - points.len();
        for choices in spares.chunks((spares.len() / missing).max(1)).take(missing) {
            let crowding = |point: &&Indices| -> usize {
                let of_axis =
                    |(axis, &at): (usize, _)| uses[axis][stratum(axis, at)] * strata(axis);
                point.iter().enumerate().map(of_axis).sum()
            };
            let rarest = choices.iter().min_by_key(crowding).expect("no chunk is empty");
            note(&mut uses, rarest);
            points.push(rarest.clone());
        }
    }
}

/// `count` distinct points that take each axis's values in turn. Where an axis would come round
/// in step with those before it, it moves on by one.
fn diagonals(lengths: &[usize], count: usize) -> Vec<Indices> {
    let mut points = vec![Indices::new(); count];
    let mut earlier: usize = 1;
    for &length in lengths {
        let period = earlier.saturating_mul(length);
        let mut multiples = (1..length).map(|times| earlier.saturating_mul(times));
        let in_step = multiples.find(|multiple| multiple % length == 0).unwrap_or(period);
        for (number, point) in points.iter_mut().enumerate() {
            let turn = number % period;
            point.push((turn + turn / in_step) % length);
        }
        earlier = period;
    }
    points
}

/// Fisher and Yates's shuffle, less the swaps that would make two points alike.
fn shuffle_each_axis(points: &mut [Indices], random: &mut Pcg64) {
    // A point's mark is its indices weighed at random, so a swap changes it by one term.
    let mut fixed = Pcg64::seed_from_u64(0);
    let axes = points.first().map_or(0, Vec::len);
    let weights: Vec<Wrapping<u128>> = (0..axes).map(|_| Wrapping(fixed.random())).collect();
    let term = |point: &Indices, axis: usize| weights[axis] * Wrapping(point[axis] as u128);
    let mark = |point: &Indices| (0..axes).map(|axis| term(point, axis)).sum();
    let mut marks: Vec<Wrapping<u128>> = points.iter().map(mark).collect();
    let mut taken: HashSet<Wrapping<u128>> = marks.iter().copied().collect();
    for axis in 0..axes {
        for last in (1..points.len()).rev() {
            let other = random.random_range(0..=last);
            let change = term(&points[other], axis) - term(&points[last], axis);
            let swapped = [
                (last, points[other][axis], marks[last] + change),
                (other, points[last][axis], marks[other] - change),
            ];
            if swapped.iter().any(|(.., mark)| taken.contains(mark)) {
                continue;
            }
            for (at, index, mark) in swapped {
                taken.remove(&marks[at]);
                taken.insert(mark);
                marks[at] = mark;
                points[at][axis] = index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn draw(lengths: &[usize], count: usize, seed: u64) -> Vec<Indices> {
        Product { lengths, most_tries: 10_000 }.draw(count, seed, |_| true)
    }

    /// How many of the points have each value of `axis`.
    fn uses(points: &[Indices], axis: usize, length: usize) -> Vec<usize> {
        (0..length).map(|value| points.iter().filter(|p| p[axis] == value).count()).collect()
    }

    #[test]
    fn what_a_seed_draws_never_changes() {
        let product = Product { lengths: &[3, 1000, 2], most_tries: 100 };
        assert_eq!(
            product.draw(4, 1, |_| true),
            [[1, 561, 0], [0, 907, 0], [2, 347, 1], [0, 24, 1]]
        );
        assert_eq!(
            product.draw(4, 1, |point| point[0] > 0),
            [[1, 561, 0], [2, 347, 1], [1, 827, 1], [2, 449, 0]]
        );
        assert_ne!(product.draw(4, 1, |_| true), product.draw(4, 2, |_| true));
    }

    #[test]
    fn each_stretch_of_a_long_axis_has_one_point_however_large_the_product() {
        let points = draw(&[1_000_000; 8], 200, 1);
        for axis in 0..8 {
            let stretches: HashSet<usize> = points.iter().map(|point| point[axis] / 5000).collect();
            assert_eq!(stretches, (0..200).collect());
        }
    }

    #[test]
    fn axes_of_one_length_do_not_move_together() {
        let points = draw(&[4; 12], 800, 1);
        for (a, b) in (0..12).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let pairs: Vec<Indices> = points.iter().map(|p| vec![4 * p[a] + p[b]]).collect();
            // 50 are expected, with a deviation of 5.3.
            assert!(uses(&pairs, 0, 16).iter().all(|count| (28..=72).contains(count)), "{a} {b}");
        }
    }

    #[test]
    fn what_is_allowed_stays_nearly_even() {
        let product = Product { lengths: &[5; 10], most_tries: 100_000 };
        let points = product.draw(200, 1, |point| point[0] > 0 && point[1] != point[2]);
        assert_eq!(points.len(), 200);
        assert!(uses(&points, 0, 5)[1..].iter().all(|count| count.abs_diff(50) <= 4));
        for axis in 1..10 {
            assert!(uses(&points, axis, 5).iter().all(|count| count.abs_diff(40) <= 4), "{axis}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn points_are_distinct_and_each_value_comes_as_often_as_any_other(
            lengths in prop::collection::vec(1..9usize, 0..5),
            count in 1..150usize,
            seed: u64,
        ) {
            let points = draw(&lengths, count, seed);
            prop_assert_eq!(points.len(), count.min(lengths.iter().product()));
            prop_assert_eq!(points.iter().collect::<HashSet<_>>().len(), points.len());
            for (axis, &length) in lengths.iter().enumerate() {
                let uses = uses(&points, axis, length);
                prop_assert_eq!(uses.iter().sum::<usize>(), points.len());
                prop_assert!(uses.iter().max().unwrap() - uses.iter().min().unwrap() <= 1);
            }
        }

        #[test]
        fn a_filter_costs_no_point_while_it_allows_enough(
            lengths in prop::collection::vec(1..9usize, 1..5),
            count in 1..150usize,
            one_in in 2..9usize,
        ) {
            let is_allowed = |point: &[usize]| point.iter().sum::<usize>() % one_in == 0;
            let product = Product { lengths: &lengths, most_tries: 10_000 };
            let allowed = (0..product.size()).filter(|&n| is_allowed(&product.point(n))).count();
            let points: HashSet<Indices> = product.draw(count, 1, is_allowed).into_iter().collect();
            prop_assert_eq!(points.len(), count.min(allowed));
            prop_assert!(points.iter().all(|point| is_allowed(point)));
        }
    }
}
