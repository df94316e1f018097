//! The words on axes and in legends.

use super::PlotSpec;
use crate::report::column_name;

/// The last word of a column's name, the unit that it stands for, and what that unit measures.
const UNITS: [(&str, &str, &str); 14] = [
    ("ns", "ns", "time"),
    ("us", "µs", "time"),
    ("ms", "ms", "time"),
    ("cycles", "cycles", "time"),
    ("mhz", "MHz", "clock"),
    ("bytes", "bytes", "size"),
    ("kb", "kB", "size"),
    ("kib", "KiB", "size"),
    ("mb", "MB", "size"),
    ("mib", "MiB", "size"),
    ("gbps", "GB/s", "bandwidth"),
    ("gflops", "GFLOP/s", "throughput"),
    ("tflops", "TFLOP/s", "throughput"),
    ("percent", "%", "share"),
];

const ACRONYMS: [&str; 12] =
    ["L1", "L2", "DRAM", "IPC", "SM", "SMs", "SIMT", "ALU", "FMA", "FMAs", "GPU", "ILP"];

/// The label that the spec gives `key`.
pub fn given<'a>(spec: &'a PlotSpec, key: &str) -> Option<&'a str> {
    let found = spec.labels.iter().find(|(name, _)| column_name(name) == column_name(key));
    found.map(|(_, label)| label.as_str())
}

pub fn column(spec: &PlotSpec, name: &str) -> String {
    given(spec, name).map_or_else(|| label_of(name), String::from)
}

/// The words and the unit in the name of a column.
pub fn label_of(name: &str) -> String {
    let name = column_name(name);
    let spelt = |word| ACRONYMS.into_iter().find(|a| a.eq_ignore_ascii_case(word)).unwrap_or(word);
    let words: Vec<&str> =
        name.strip_prefix("gpu_").unwrap_or(&name).split('_').map(spelt).collect();
    let Some((last, rest)) = words.split_last() else { return name };
    match UNITS.iter().find(|(suffix, ..)| suffix == last) {
        _ if matches!(rest.last(), Some(&"per")) => words.join(" "),
        Some((_, unit, quantity)) if rest.is_empty() => format!("{quantity} ({unit})"),
        Some((_, unit, _)) => format!("{} ({unit})", rest.join(" ")),
        None => words.join(" "),
    }
}

/// The title of an axis that shows `columns`, and each column's name in the legend.
pub fn values(spec: &PlotSpec, columns: &[&str]) -> (String, Vec<String>) {
    const STALL: &str = "stall_";
    let stalls = columns.len() > 1 && columns.iter().all(|name| name.starts_with(STALL));
    let name = |name: &&str| match given(spec, name) {
        None if stalls => label_of(&name[STALL.len()..]),
        _ => column(spec, name),
    };
    let names: Vec<String> = columns.iter().map(name).collect();
    let unit =
        |name: &str| name.rfind(" (").map(|at| name[at + 2..].trim_end_matches(')').to_owned());
    let shared_unit =
        unit(&names[0]).filter(|first| names.iter().all(|n| unit(n).as_ref() == Some(first)));
    let title = match (given(spec, "y"), shared_unit) {
        (Some(label), _) => label.into(),
        _ if stalls => "share of warp-cycles".into(),
        (_, Some(unit)) if names.len() > 1 => unit,
        _ => names.join(", "),
    };
    (title, names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_columns_name_gives_its_words_and_unit() {
        let labels =
            ["time_ns", "gbps", "gpu.clock_mhz", "ipc_per_sm", "flops_per_ns"].map(label_of);
        assert_eq!(
            labels,
            ["time (ns)", "bandwidth (GB/s)", "clock (MHz)", "IPC per SM", "flops per ns"]
        );
    }
}
