//! Which of a program's launches are timed. The rest run for their values.

use std::ops::RangeInclusive;

use crate::program::is_called;

/// A launch is timed if it meets every condition that is given.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub kernels: Vec<String>,
    pub launches: Vec<RangeInclusive<u64>>,
    /// How many of each kernel's.
    pub first: Option<u64>,
}

/// A launch's place among a program's, counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub of_all: u64,
    pub of_kernel: u64,
}

impl Selection {
    pub(super) fn times(&self, kernel: &str, turn: Turn) -> bool {
        let Self { kernels, launches, first } = self;
        (kernels.is_empty() || kernels.iter().any(|given| is_called(kernel, given)))
            && (launches.is_empty() || launches.iter().any(|own| own.contains(&turn.of_all)))
            && first.is_none_or(|first| turn.of_kernel < first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_is_timed_only_if_it_meets_every_condition() {
        let selection =
            Selection { kernels: vec!["fill".into()], launches: vec![2..=5], first: Some(2) };
        let times = |kernel, of_all, of_kernel| selection.times(kernel, Turn { of_all, of_kernel });
        let fill = "_Z4fillIfEvPT_";
        assert!(times(fill, 5, 1));
        assert!(!times(fill, 6, 1) && !times(fill, 5, 2) && !times("other", 5, 1));
    }
}
