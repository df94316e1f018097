//! Which GPUs load which code: the rules of the CUDA Programming Guide, under "Binary Compatibility".

/// How far beyond its own architecture some code runs.
#[derive(Clone, Copy)]
pub enum Portability {
    /// Of a target such as `sm_90a`.
    OneArchitecture,
    /// Of machine code, and of a target such as `compute_100f`.
    OneFamily,
    /// Of any other PTX.
    AllLater,
}

impl Portability {
    /// Both architectures are numbered as in `sm_86`.
    pub fn reaches(self, built_for: u32, card: u32) -> bool {
        match self {
            Self::OneArchitecture => built_for == card,
            Self::OneFamily => built_for <= card && built_for / 10 == card / 10,
            Self::AllLater => built_for <= card,
        }
    }
}
