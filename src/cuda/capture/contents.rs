//! Bytes that the host has written, in as few steps and files as serve.

use std::ops::Range;

use super::folder::Folder;
use super::text::{self, Keys, quoted};
use crate::diagnostic::Diagnostic;

/// This many bytes are written out in the scenario itself.
const MOST_LISTED: usize = 32;
/// A run of one value gets a step of its own from this length.
const STRETCH_BYTES: usize = 1 << 20;

pub enum Contents {
    Uniform(u8),
    List(String),
    File(String),
}

impl Contents {
    pub fn of(bytes: &[u8], folder: &mut Folder) -> Result<Self, Diagnostic> {
        Ok(match uniform(bytes) {
            Some(byte) => Self::Uniform(byte),
            None if bytes.len() <= MOST_LISTED => Self::List(text::list(bytes)),
            None => Self::File(folder.add_array(bytes)?),
        })
    }

    /// The key that gives a whole buffer these contents.
    pub fn initial(self) -> (&'static str, String) {
        match self {
            Self::Uniform(byte) => ("init", byte.to_string()),
            Self::List(list) => ("init", list),
            Self::File(file) => ("file", file),
        }
    }

    /// The step that puts them in `part` of `buffer`.
    pub fn fill(self, buffer: &str, part: Range<usize>) -> String {
        let mut keys: Keys = vec![("fill", quoted(buffer)), ("offset", part.start.to_string())];
        match self {
            Self::Uniform(byte) => {
                keys.extend([("len", part.len().to_string()), ("value", byte.to_string())])
            }
            Self::List(list) => keys.push(("value", list)),
            Self::File(file) => keys.push(("value_file", file)),
        }
        text::lines(&keys)
    }
}

pub fn uniform(bytes: &[u8]) -> Option<u8> {
    let (&first, rest) = bytes.split_first()?;
    (*rest == bytes[..rest.len()]).then_some(first)
}

/// Joins the ranges that are at most `gap` bytes apart.
pub fn coalesced(mut ranges: Vec<Range<usize>>, gap: usize) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, joined| {
        let is_near = next.start <= joined.end + gap;
        if is_near {
            joined.end = joined.end.max(next.end);
        }
        is_near
    });
    ranges
}

/// Cuts `bytes`, which lie at `offset`, around their long runs of one value.
pub fn stretches(offset: usize, bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let values: Vec<_> = bytes.chunks(STRETCH_BYTES).map(uniform).collect();
    let lengths: Vec<_> =
        values.chunk_by(PartialEq::eq).map(|run| run.len() * STRETCH_BYTES).collect();
    lengths.into_iter().scan(0, move |end, length| {
        let start = std::mem::replace(end, bytes.len().min(*end + length));
        Some((offset + start..offset + *end, &bytes[start..*end]))
    })
}
