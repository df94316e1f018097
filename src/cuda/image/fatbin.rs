//! Fat binaries. No header describes them; the layout is what nvcc 11 to 13 write.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use super::{Damaged, Image, MOST_BYTES, cubin, number, terminated_text};
use crate::config::Portability;

pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

const PTX: u64 = 1;
const CUBIN: u64 = 2;
const SHORTEST_ENTRY: u64 = 64;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// Of a target such as `sm_90a`.
const FOR_ONE_ARCHITECTURE: u64 = 0x10_0000;
/// Of a target such as `sm_100f`.
const FOR_ONE_FAMILY: u64 = 0x20_0000;

struct Entry<'a> {
    kind: u64,
    architecture: u32,
    flags: u64,
    payload: &'a [u8],
    packed_bytes: u64,
    expanded_bytes: u64,
}

/// The bytes of the fat binary that starts with `header`.
pub fn length(header: &[u8; 16]) -> Option<u64> {
    let entries = number::<8>(header, 8).ok().filter(|_| header.starts_with(&MAGIC))?;
    entries.checked_add(number::<2>(header, 6).ok()?)
}

pub fn add(image: &mut Image, bytes: &[u8], architecture: u32) -> Result<(), Damaged> {
    let entries = entries(bytes)?;
    let of = |kind| entries.iter().filter(move |entry| entry.kind == kind);
    let newest = |kind| {
        let runnable = of(kind).filter(|entry| entry.runs_on(architecture));
        runnable.max_by_key(|entry| (entry.architecture, entry.flags & FOR_ONE_ARCHITECTURE))
    };
    let machine_code = newest(CUBIN).map(|entry| cubin::read(&entry.expand()?)).transpose()?;
    let cubin = machine_code.unwrap_or_default();
    let later = || of(PTX).min_by_key(|entry| entry.architecture);
    match newest(PTX).or_else(|| later().filter(|_| cubin.units.is_empty())) {
        Some(entry) => {
            image.units.push(terminated_text(&entry.expand()?));
            if !entry.runs_on(architecture) && newest(CUBIN).is_none() {
                image.later_architecture = Some(entry.architecture);
            }
        }
        None => image.units.extend(cubin.units),
    }
    for (name, compiled) in cubin.kernels {
        image.compiled.entry(name).or_insert(compiled);
    }
    Ok(())
}

fn entries(bytes: &[u8]) -> Result<Vec<Entry<'_>>, Damaged> {
    let end = bytes.first_chunk().and_then(length).ok_or(Damaged)?;
    let mut rest = bytes.get(number::<2>(bytes, 6)? as usize..end as usize).ok_or(Damaged)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let header_bytes = number::<4>(rest, 4)?.max(SHORTEST_ENTRY);
        let (header, after) = rest.split_at_checked(header_bytes as usize).ok_or(Damaged)?;
        let (payload, after) =
            after.split_at_checked(number::<8>(header, 8)? as usize).ok_or(Damaged)?;
        entries.push(Entry {
            kind: number::<2>(header, 0)?,
            packed_bytes: number::<4>(header, 16)?,
            architecture: number::<4>(header, 28)? as u32,
            flags: number::<8>(header, 40)?,
            expanded_bytes: number::<8>(header, 56)?,
            payload,
        });
        rest = after;
    }
    Ok(entries)
}

impl Entry<'_> {
    fn runs_on(&self, card: u32) -> bool {
        let portability = if self.flags & FOR_ONE_ARCHITECTURE != 0 {
            Portability::OneArchitecture
        } else if self.kind == PTX && self.flags & FOR_ONE_FAMILY == 0 {
            Portability::AllLater
        } else {
            Portability::OneFamily
        };
        portability.reaches(self.architecture, card)
    }

    fn expand(&self) -> Result<Vec<u8>, Damaged> {
        if self.flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.to_vec());
        }
        let packed = self.payload.get(..self.packed_bytes as usize);
        let packed = packed.filter(|_| self.expanded_bytes <= MOST_BYTES).ok_or(Damaged)?;
        if self.flags & LZ4 != 0 {
            return lz4_flex::block::decompress(packed, self.expanded_bytes as usize)
                .map_err(|_| Damaged);
        }
        let mut expanded = Vec::new();
        let decoder = StreamingDecoder::new(packed).map_err(|_| Damaged)?;
        decoder.take(self.expanded_bytes).read_to_end(&mut expanded).map_err(|_| Damaged)?;
        Ok(expanded)
    }
}
