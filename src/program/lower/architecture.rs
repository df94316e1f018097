//! What differs between NVIDIA's instruction sets, as read from the output of ptxas 12.9.

/// A compute capability, such as 8.6.
#[derive(Clone, Copy, Debug)]
pub struct Architecture(pub f64);

impl Architecture {
    pub(super) fn has_uniform_registers(self) -> bool {
        self.0 >= 7.5
    }
}
