//! Figures and names as they appear in sentences.

use crate::report::number::{grouped, rounded};

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".into() } else { format!("{:.0}%", 100.0 * share) }
}

/// A count and its noun: "1 block", "2,000 blocks".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    format!("{} {unit}", rounded(bytes as f64 / (1u64 << (10 * power)) as f64, 3))
}

/// "a, b and c", with a count for those beyond the first few.
pub fn listed(mut items: Vec<String>) -> String {
    const MOST: usize = 4;
    if items.len() > MOST {
        let more = items.split_off(MOST - 1).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// At most `most` characters, the last an ellipsis if any are left out.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!(
            [counted(1, "block"), counted(1_002_003, "block")],
            ["1 block", "1,002,003 blocks"]
        );
        assert_eq!([size(0), size(1536)], ["0 B", "1.5 KiB"]);
        assert_eq!(listed((1..7).map(|n| n.to_string()).collect()), "1, 2, 3 and 3 more");
    }
}
