//! The files of configs/, built into the binary.

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../configs/", $name, ".toml")))),*]
    };
}

/// The name and text of each card.
#[rustfmt::skip]
pub const PRESETS: &[(&str, &str)] = built_in![
    "v100", "a100", "a100-40gb", "a40", "l40", "h100-pcie", "h100", "h200", "gh200",
    "rtx3090", "rtx4090", "rtx5090", "mi210", "a770", "radeon9700"
];

/// What cards share: an architecture, or a memory technology.
#[rustfmt::skip]
pub const PARTS: &[(&str, &str)] = built_in![
    "parts/common", "parts/volta", "parts/ga100", "parts/ga10x", "parts/ada", "parts/hopper",
    "parts/blackwell", "parts/cdna2", "parts/hbm2", "parts/hbm2e", "parts/hbm3", "parts/gddr6"
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::GpuConfig;

    #[test]
    fn every_preset_is_complete_and_consistent() {
        for (name, _) in PRESETS {
            GpuConfig::load(&name.to_uppercase(), Path::new("")).unwrap().validate().unwrap();
        }
    }

    #[test]
    fn every_value_says_where_it_came_from() {
        let kinds = ["data sheet", "measured", "inferred", "fitted", "guessed", "a choice"];
        let is_prose = |line: &str| {
            ["#", "extends", "description", "validation"].iter().any(|s| line.starts_with(s))
        };
        for (name, text) in PRESETS.iter().chain(PARTS) {
            for line in text.lines().filter(|line| !line.is_empty() && !is_prose(line)) {
                assert!(kinds.iter().any(|kind| line.contains(kind)), "{name}: {line}");
            }
        }
    }
}
