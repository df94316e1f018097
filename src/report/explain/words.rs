//! Figures and names as they appear in sentences.

use crate::report::number::{grouped, rounded};
use crate::report::table::printable;

/// The longest that a title or a kernel's name, and a line of source, are shown.
pub const MAX_NAME_CHARS: usize = 200;
const MAX_LINE_CHARS: usize = 160;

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

/// With its indentation halved, single spaces within, and a bounded length.
pub fn tidied(line: &str) -> String {
    let line = shortened(line, 4 * MAX_LINE_CHARS).replace('\t', "    ");
    let indent = " ".repeat((line.len() - line.trim_start().len()) / 2);
    let words: Vec<&str> = line.split_whitespace().collect();
    shortened(&printable(&(indent + &words.join(" "))), MAX_LINE_CHARS)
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
