//! SHA-256 digests of inputs, and of the simulator itself.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher, mut chunk) = (File::open(path)?, Sha256::new(), [0; 1 << 16]);
        loop {
            match file.read(&mut chunk)? {
                0 => return Ok(Self(hasher.finalize().into())),
                read => hasher.update(&chunk[..read]),
            }
        }
    }

    /// The first 128 bits.
    pub fn short(self) -> u128 {
        u128::from_be_bytes(self.0.as_chunks().0[0])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Names this build of the simulator. Its sources and size do for warpsim itself; plugins have
/// sources that we cannot see, so a program with any is read whole.
pub fn build(has_plugins: bool) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let mark = if has_plugins {
        Digest::of_file(&program).map(|digest| digest.short() as u64)
    } else {
        program.metadata().map(|metadata| metadata.len())
    };
    format!("{}-{:x}", env!("WARPSIM_BUILD"), mark.unwrap_or(0))
}
