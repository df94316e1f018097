//! Why a launch did not finish.

use std::fmt;

use crate::config::GpuConfig;

/// The `status` of a point that did not run to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The launch or the buffer does not fit the GPU, or a plugin did what the model forbids.
    Invalid,
    /// The kernel did something illegal.
    Fault,
    /// The kernel can never end.
    Deadlock,
    /// The kernel ran past its limit.
    Timeout,
}

/// The causes that CUDA has an error of their own for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Address,
    /// A global load from just outside a buffer, which `gpu.slack_bytes` could forgive.
    StrayLoad,
    Alignment,
    /// The instruction is not allowed in the address's space.
    Space,
    Assertion,
    /// A block needs more registers or barriers than an SM has.
    Resources,
    /// A cooperative grid is more than the GPU holds.
    Cooperation,
    Cluster,
}

/// A launch that failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// One line, which names files without their folders.
    pub message: String,
    pub(crate) cause: Option<Cause>,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), cause: None }
    }

    #[must_use]
    pub(crate) fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    /// The policy that `key` chooses gave an answer that cannot be followed. `what` follows its name.
    #[cold]
    pub(crate) fn bad_answer(config: &GpuConfig, key: &str, what: &str) -> Box<Self> {
        Box::new(Self::new(FailureKind::Invalid, format!("{} {what}", config.name_policy(key))))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
