//! Device `printf`: what a thread puts in the buffer, and how the host formats it.

/// One call's format and arguments, with strings copied.
#[derive(Clone, Debug)]
pub struct Record {}

impl Record {
    /// Reads a `vprintf(format, arguments)` call through `read`, which gives the byte at a generic
    /// address.
    pub fn capture<E>(
        format: u64,
        arguments: u64,
        read: &mut dyn FnMut(u64) -> Result<u8, E>,
    ) -> Result<Self, E> {
        todo!("{format} {arguments} {}", read(0).is_ok())
    }

    /// What the call returns: how many arguments it took.
    pub fn argument_count(&self) -> u32 {
        todo!()
    }

    /// The room it takes in the device's buffer.
    pub fn bytes(&self) -> u64 {
        todo!()
    }

    pub fn format_into(&self, output: &mut Vec<u8>) {
        todo!("{output:?}")
    }
}
