//! Why a resident warp did not issue, under Nsight Compute's names.

use crate::engine::Cycle;

/// The cycles between two issues of a warp, in order of time.
pub type Waits = [(Stall, Cycle); 4];

macro_rules! stalls {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// What a resident warp did in one cycle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Stall {
            $(#[doc = $meaning] $variant,)*
        }

        impl Stall {
            pub(crate) const ALL: [Self; Self::COUNT] = [$(Self::$variant),*];
            pub(crate) const COUNT: usize = [$($name),*].len();

            /// Its name in Nsight Compute.
            pub fn name(self) -> &'static str {
                &self.metric_name()["stall_".len()..]
            }

            pub(crate) fn metric_name(self) -> &'static str {
                [$(concat!("stall_", $name)),*][self as usize]
            }

            pub(crate) fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }
        }
    };
}

stalls! {
    Selected "selected" "The warp issued",
    NotSelected "not_selected" "It was ready, but the scheduler chose another",
    Wait "wait" "It waited for a result of fixed latency",
    ShortScoreboard "short_scoreboard" "It waited for shared memory, a shuffle or a special function",
    LongScoreboard "long_scoreboard" "It waited for global or local memory",
    MathPipeThrottle "math_pipe_throttle" "Its arithmetic pipe was busy",
    LgThrottle "lg_throttle" "The queue for global and local accesses was full",
    MioThrottle "mio_throttle" "The queue for shared accesses and shuffles was full",
    Barrier "barrier" "It waited for other warps at a barrier",
    Membar "membar" "It waited for a fence",
    BranchResolving "branch_resolving" "It waited for its next instruction after a branch",
    ImcMiss "imc_miss" "It waited for a miss in the constant cache",
    Sleeping "sleeping" "It was in `nanosleep`",
    Drain "drain" "It had exited, and waited for its accesses to finish",
    Misc "misc" "It was in `printf`, `malloc` or `free`",
    NoInstruction "no_instruction" "It waited for a miss in the instruction cache",
    Gmma "gmma" "It waited for its warpgroup's `wgmma` products",
    Mbarrier "mbarrier" "It waited at an mbarrier, or for a group of bulk copies",
    TmaThrottle "tma_throttle" "It was starting a bulk copy, or the queue for those was full",
}
