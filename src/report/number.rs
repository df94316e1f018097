//! Numbers rounded for people to read.

/// `value` to `digits` significant figures, but with all of its whole part.
pub fn rounded(value: f64, digits: usize) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>() {
        Ok(exponent @ -4..15) => {
            let decimals = (digits as i32 - 1 - exponent).max(0) as usize;
            without_trailing_zeros(&format!("{value:.decimals$}")).into()
        }
        _ => format!("{}e{exponent}", without_trailing_zeros(mantissa)),
    }
}

/// With commas between thousands.
pub fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

pub fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) =
        units.into_iter().find(|&(scale, _)| nanoseconds >= scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", rounded(nanoseconds / scale, 3))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_keeps_significant_figures_and_whole_parts() {
        let shown = [0.123456, 99.996, 123456.7, 1.5e-7, -0.0, 2e20].map(|x| rounded(x, 4));
        assert_eq!(shown, ["0.1235", "100", "123457", "1.5e-7", "0", "2e20"]);
        assert_eq!(duration(1500.0), "1.5 µs");
    }
}
