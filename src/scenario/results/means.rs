//! Means of a stream of values, and the confidence interval of the arithmetic one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use crate::expr::Value;
use crate::scenario::format::Mean;

/// Gives no value if any value was missing: a mean over fewer workloads would mislead.
#[derive(Clone)]
pub struct Accumulator {
    mean: Mean,
    count: u64,
    first: f64,
    is_constant: bool,
    is_spoilt: bool,
    /// Of the values, their logarithms or their reciprocals; or the extreme so far.
    total: f64,
    /// Welford's sum of squared deviations.
    squares: f64,
}

impl Accumulator {
    pub fn new(mean: Mean) -> Self {
        Self {
            mean,
            count: 0,
            first: 0.0,
            is_constant: true,
            is_spoilt: false,
            total: 0.0,
            squares: 0.0,
        }
    }

    pub fn add(&mut self, value: &Value) {
        let needs_sign = matches!(self.mean, Mean::Geometric | Mean::Harmonic);
        let Some(x) = value.real().filter(|&x| !(x.is_nan() || needs_sign && x < 0.0)) else {
            self.is_spoilt = true;
            return;
        };
        if self.count == 0 {
            self.first = x;
        }
        let before = if self.count == 0 { x } else { self.total / self.count as f64 };
        self.total = match self.mean {
            Mean::Arithmetic => self.total + x,
            Mean::Geometric => self.total + libm::log(x),
            Mean::Harmonic => self.total + 1.0 / x,
            Mean::Min | Mean::Max if self.count == 0 => x,
            Mean::Min => self.total.min(x),
            Mean::Max => self.total.max(x),
        };
        self.count += 1;
        self.is_constant &= x == self.first;
        self.squares += (x - before) * (x - self.total / self.count as f64);
    }

    pub fn value(&self) -> Value {
        let count = self.count as f64;
        Value::Real(match self.mean {
            _ if self.is_spoilt || self.count == 0 => return Value::Missing,
            _ if self.is_constant => self.first,
            Mean::Arithmetic => self.total / count,
            Mean::Geometric => libm::exp(self.total / count),
            Mean::Harmonic => count / self.total,
            Mean::Min | Mean::Max => self.total,
        })
    }

    /// The half-width of the 95% interval of an arithmetic mean, by Student's t.
    pub fn interval(&self) -> Value {
        if self.is_spoilt || self.count < 2 || self.mean != Mean::Arithmetic {
            return Value::Missing;
        }
        let count = self.count as f64;
        let variance = if self.is_constant { 0.0 } else { self.squares.max(0.0) / (count - 1.0) };
        Value::Real(t_95(self.count - 1) * (variance / count).sqrt())
    }
}

/// The `t` within which Student's distribution has 95% of its mass.
fn t_95(freedom: u64) -> f64 {
    thread_local!(static KNOWN: RefCell<BTreeMap<u64, f64>> = RefCell::default());
    let solve = || {
        let (mut low, mut high) = (0.0, FRAC_PI_2);
        for _ in 0..52 {
            let middle = f64::midpoint(low, high);
            *(if central_mass(middle, freedom) < 0.95 { &mut low } else { &mut high }) = middle;
        }
        (freedom as f64).sqrt() * libm::tan(low)
    };
    KNOWN.with_borrow_mut(|known| *known.entry(freedom).or_insert_with(solve))
}

/// P(|T| < t) for `angle` = atan(t / sqrt(freedom)): Abramowitz and Stegun, 26.7.3 and 26.7.4.
fn central_mass(angle: f64, freedom: u64) -> f64 {
    let (sin, cos) = libm::sincos(angle);
    let is_odd = freedom % 2 == 1;
    let mut sum = 0.0;
    let mut term = if is_odd { cos } else { 1.0 };
    for power in (freedom % 2..freedom.saturating_sub(1)).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(mean: Mean, values: &[f64]) -> Accumulator {
        let mut accumulator = Accumulator::new(mean);
        values.iter().for_each(|&value| accumulator.add(&value.into()));
        accumulator
    }

    #[test]
    fn the_t_values_are_those_of_the_tables() {
        let table = [
            (1, 12.706),
            (2, 4.303),
            (3, 3.182),
            (4, 2.776),
            (9, 2.262),
            (30, 2.042),
            (1000, 1.962),
        ];
        for (freedom, t) in table {
            assert!((t_95(freedom) - t).abs() < 5e-4, "{freedom}: {}", t_95(freedom));
        }
    }

    #[test]
    fn each_mean_follows_its_formula() {
        use Mean::*;
        for (mean, want) in
            [(Arithmetic, 7.0), (Geometric, 4.0), (Harmonic, 16.0 / 7.0), (Min, 1.0), (Max, 16.0)]
        {
            assert!((of(mean, &[4.0, 1.0, 16.0]).value().real().unwrap() - want).abs() < 1e-12);
        }
        let interval = of(Arithmetic, &[1.0, 2.0, 3.0, 4.0, 5.0]).interval().real().unwrap();
        assert!((interval - 2.776445 * 0.5f64.sqrt()).abs() < 1e-5);
    }

    #[test]
    fn a_mean_over_a_missing_value_is_missing() {
        let mut accumulator = of(Mean::Arithmetic, &[1.0, 2.0]);
        accumulator.add(&Value::Missing);
        assert_eq!((accumulator.value(), accumulator.interval()), (Value::Missing, Value::Missing));
        assert_eq!(of(Mean::Geometric, &[1.0, -1.0]).value(), Value::Missing);
    }
}
