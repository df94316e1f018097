//! An axis written as `{ from, to, step }` or `{ from, to, times }`. Its values are never stored.

use super::keys::RANGE;
use super::node::Node;
use crate::diagnostic::Diagnostic;
use crate::expr::Value;

#[derive(Clone, Debug)]
pub struct Range {
    from: Value,
    stride: Value,
    multiplies: bool,
    /// Saturates, so that a range too long to run is still refused by its size.
    pub count: usize,
}

impl Range {
    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        node.check_keys(&RANGE)?;
        let number = |node: &Node| {
            let value = node.formula()?.constant()?;
            let real = value.real().filter(|real| real.is_finite());
            Ok((value, real.ok_or_else(|| node.place.error("expected a finite number"))?))
        };
        let (from, first) = number(node.required("from", &RANGE)?)?;
        let (to, last) = number(node.required("to", &RANGE)?)?;
        let (step, times) = (node.optional("step", number)?, node.optional("times", number)?);
        if step.is_some() && times.is_some() {
            return Err(node.place.error("a range takes `step` or `times`, not both"));
        }
        let multiplies = times.is_some();
        let (stride, by) = step.or(times).unwrap_or((Value::Int(1), 1.0));
        let strides =
            if multiplies { libm::log(last / first) / libm::log(by) } else { (last - first) / by };
        if !(strides >= 0.0 && strides.is_finite()) || (multiplies && by <= 0.0) {
            let error = node.place.error(format!("this range never gets from {from} to {to}"));
            return Err(error.help("count down with a negative `step`, or a `times` below 1"));
        }
        // The slack keeps the last value when rounding leaves the quotient just short of it.
        let count = ((strides + 1e-9) as usize).saturating_add(1);
        let mut range = Self { from, stride, multiplies, count };
        if let (Value::Int(end), Some(to)) = (range.value(count - 1), to.integer())
            && count > 1
            && if last > first { end > to } else { end < to }
        {
            range.count -= 1;
        }
        Ok(range)
    }

    pub fn value(&self, index: usize) -> Value {
        self.exact(index).map_or_else(|| self.rounded(index), Value::Int)
    }

    fn exact(&self, index: usize) -> Option<i128> {
        let (&Value::Int(from), &Value::Int(stride)) = (&self.from, &self.stride) else {
            return None;
        };
        if self.multiplies {
            from.checked_mul(stride.checked_pow(index.try_into().ok()?)?)
        } else {
            from.checked_add(stride.checked_mul(index as i128)?)
        }
    }

    /// Rounded to 12 digits, so that steps of 0.1 give 0.3 and 0 as a person would write them.
    fn rounded(&self, index: usize) -> Value {
        let real = |value: &Value| value.real().unwrap_or(f64::NAN);
        let from = real(&self.from);
        let stride = real(&self.stride);
        let index = index as f64;
        let (value, scale) = if self.multiplies {
            let value = from * libm::pow(stride, index);
            (value, value.abs())
        } else {
            (from + stride * index, from.abs().max((stride * index).abs()))
        };
        let decimals = (11.0 - libm::log10(scale).floor()).clamp(0.0, 330.0) as usize;
        let value = format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0;
        match (&self.from, Value::Real(value).integer()) {
            (Value::Int(_), Some(whole)) if self.multiplies => Value::Int(whole),
            _ => Value::Real(value),
        }
    }
}
