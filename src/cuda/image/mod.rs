//! From what a program hands to CUDA, be it PTX, a cubin or a fat binary, to PTX.

mod cubin;
mod fatbin;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use self::cubin::Compiled;
use super::error::{Answer, Error, Refusal};
use super::wire::Host;
use crate::diagnostic::{Diagnostic, Source};
use crate::ptx;

/// Of the struct through which nvcc's programs name their fat binary (`fatbinary_section.h`).
const WRAPPER_MAGIC: [u8; 4] = 0x4662_43B1_u32.to_le_bytes();
/// Its version with `-rdc`: the PTX is in a list of further fat binaries.
const LINKED_WRAPPER: u32 = 2;
const MOST_BYTES: u64 = 1 << 30;

/// Device code that is to be linked as one module.
#[derive(Debug, Default)]
pub struct Image {
    /// The PTX of each file.
    units: Vec<String>,
    /// What ptxas made of each kernel, if this GPU would run its machine code.
    pub compiled: HashMap<String, Compiled>,
    /// Of PTX that was taken although it is for a later GPU.
    pub later_architecture: Option<u32>,
}

/// Why an image cannot be read.
#[derive(Debug, PartialEq, Eq)]
pub struct Damaged;

impl Image {
    /// Adds the code in `bytes` that a GPU of this architecture, such as 86, would take.
    pub fn add(&mut self, bytes: &[u8], architecture: u32) -> Result<(), Damaged> {
        if bytes.starts_with(&fatbin::MAGIC) {
            fatbin::add(self, bytes, architecture)
        } else if bytes.starts_with(&cubin::MAGIC) {
            let cubin = cubin::read(bytes)?;
            self.units.extend(cubin.units);
            self.compiled.extend(cubin.kernels);
            Ok(())
        } else {
            self.units.push(terminated_text(bytes));
            Ok(())
        }
    }

    /// The same for what [`fetch`] gives.
    pub fn of(pieces: &[Vec<u8>], architecture: u32) -> Result<Self, Damaged> {
        let [mut whole, mut files] = [Self::default(), Self::default()];
        let (linked, parts) = pieces.split_first().ok_or(Damaged)?;
        whole.add(linked, architecture)?;
        parts.iter().try_for_each(|part| files.add(part, architecture))?;
        // Only the linker's registers count those of callees, and only the files have source lines.
        Ok(if files.units.is_empty() { whole } else { Self { compiled: whole.compiled, ..files } })
    }

    /// Of its PTX.
    pub fn digest(&self) -> [u8; 32] {
        self.units.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into()
    }

    /// The PTX of all its files as one, which messages call `name`.
    pub fn linked(&self, name: &str, architecture: u32) -> Result<Arc<Source>, Refusal> {
        let units = self.units.iter().map(String::as_str);
        let has_barrier = units.clone().any(|unit| unit.contains("cudaCGSynchronize"));
        let units = units.chain(has_barrier.then_some(include_str!("grid_sync.ptx")));
        let sources: Vec<_> = units.map(|unit| Source::new(name, unit)).collect();
        match &sources[..] {
            [] => Err(Refusal {
                error: Error::NoImage,
                why: Diagnostic::new("a module has only machine code, and warpsim runs PTX").help(format!(
                    "add `-gencode arch=compute_{architecture},code=compute_{architecture}` to its \
                     build, or `-lineinfo` if it is a cubin"
                )),
            }),
            [only] => Ok(Arc::clone(only)),
            _ => match ptx::link(&sources) {
                Ok(text) => Ok(Source::new(name, &text)),
                Err(why) => Err(Refusal { error: Error::InvalidPtx, why }),
            },
        }
    }
}

/// The bytes of the image at `address`, which comes with no length, and of the files linked into it.
pub fn fetch(host: &Host, address: u64) -> Answer<Vec<Vec<u8>>> {
    // No magic number has a zero in it.
    let start = host.read_terminated(address)?;
    let sized = |address, bytes: Option<u64>| {
        let bytes = bytes.filter(|&bytes| bytes <= MOST_BYTES).ok_or(Error::InvalidImage)?;
        host.read_list(address, bytes as usize)
    };
    let fat_binary = |address| sized(address, fatbin::length(&host.read(address)?));
    if start.starts_with(&WRAPPER_MAGIC) {
        let [header, data, list]: [u64; 3] = host.read(address)?;
        let mut pieces = vec![fat_binary(data)?];
        if (header >> 32) as u32 == LINKED_WRAPPER {
            for entry in (list..).step_by(8) {
                match host.read(entry)? {
                    0 => break,
                    address => pieces.push(fat_binary(address)?),
                }
            }
        }
        Ok(pieces)
    } else if start.starts_with(&fatbin::MAGIC) {
        Ok(vec![fat_binary(address)?])
    } else if start.starts_with(&cubin::MAGIC) {
        Ok(vec![sized(address, cubin::length(&host.read(address)?))?])
    } else {
        Ok(vec![start])
    }
}

fn terminated_text(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

/// The little-endian number in the `N` bytes at `offset`.
fn number<const N: usize>(bytes: &[u8], offset: usize) -> Result<u64, Damaged> {
    let field = bytes.get(offset..).and_then(<[u8]>::first_chunk::<N>).ok_or(Damaged)?;
    Ok(field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
