//! What removing a cause would gain, and how well that is known.

use crate::report::number::rounded;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Simulated,
    /// From counters, in place of a what-if that was not run.
    Estimated,
    /// It gains no more than this.
    Bound,
}

#[derive(Clone, Copy)]
pub struct Gain {
    pub speedup: f64,
    pub basis: Basis,
    /// As the subject of "makes it twice as fast".
    pub remedy: &'static str,
}

impl Gain {
    pub fn at_most(speedup: f64, remedy: &'static str) -> Self {
        Self { speedup: speedup.max(1.0), basis: Basis::Bound, remedy }
    }

    /// What it ranks by, if a speed-up of `explained` is another cause's doing. The truth lies
    /// between 1 and a bound, which so counts as their geometric mean.
    pub fn rank(self, explained: f64) -> f64 {
        let own = self.speedup / explained;
        if self.basis == Basis::Bound { own.sqrt() } else { own }
    }

    pub fn sentence(self) -> String {
        let Self { speedup, basis, remedy } = self;
        let times = rounded(speedup, if speedup < 1.5 { 3 } else { 2 });
        match basis {
            _ if speedup < 1.02 => format!("{remedy} would gain next to nothing."),
            Basis::Simulated => format!("{remedy} makes it {times} times as fast."),
            Basis::Estimated => {
                format!("{remedy} might make it about {} times as fast.", rounded(speedup, 2))
            }
            Basis::Bound => format!("{remedy} would make it at most {times} times as fast."),
        }
    }
}
