//! Text files as people save them: any BOM, line ending or Unicode encoding reads alike.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Diagnostic, Span};

/// The largest text file that is read.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A named text with `\n` line endings.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        Arc::new(Self { name: name.into(), text, line_starts })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(path, &error))?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            return Err(Diagnostic::new(format!(
                "`{name}` is larger than the limit of {limit} MiB"
            ))
            .help("split the file"));
        }
        Self::decode(name, &bytes)
    }

    /// Reads UTF-8 or UTF-16, and anything else without NUL bytes as Latin-1.
    pub fn decode(name: String, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
            String::from_utf16_lossy(&units)
        };
        let text = match bytes {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes),
            _ => match std::str::from_utf8(bytes) {
                Ok(text) => text.to_owned(),
                Err(_) => bytes.iter().map(|&byte| char::from(byte)).collect(),
            },
        };
        // Text copied out of a C string keeps its terminator.
        let text = text.trim_end_matches('\0');
        if text.contains('\0') {
            return Err(Diagnostic::new(format!("`{name}` is not a text file: it has NUL bytes"))
                .help("save it as UTF-8 text"));
        }
        Ok(Self::new(name, text))
    }

    /// The path as the user gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit(['/', '\\']).next().unwrap_or(&self.name)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from 1, that holds byte `offset`.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The span of line `number` without its indentation; empty if there is no such line.
    pub fn line_span(&self, number: u32) -> Span {
        let Some(&start) = self.line_starts.get((number as usize).wrapping_sub(1)) else {
            return 0..0;
        };
        let line = self.text[start..].lines().next().unwrap_or("");
        let start = start + line.len() - line.trim_start().len();
        start..start + line.trim().len()
    }

    pub(super) fn clamp(&self, span: Span) -> Span {
        let start = self.text.floor_char_boundary(span.start);
        start..self.text.ceil_char_boundary(span.end).max(start)
    }
}

/// The error for a file that cannot be read, with the nearest name in its folder.
pub fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    let diagnostic = Diagnostic::new(format!("cannot read `{}`: {error}", path.display()));
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let given = path.file_name().unwrap_or_default().to_string_lossy();
    match super::closest(&given, &names) {
        Some(name) if name != given => diagnostic.help(format!("did you mean `{name}`?")),
        _ => diagnostic.help("check the path; one inside a file is relative to that file"),
    }
}

/// The error for a file or folder that cannot be written.
pub fn unwritable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write `{}`: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boms_line_endings_and_utf16_read_like_a_clean_file() {
        let saved = "\u{feff}a = 'é'\r\nb = 2\r\n";
        let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let latin1 = b"a = '\xe9'\rb = 2\r";
        for bytes in [saved.as_bytes(), &little, &little[2..], &big, latin1] {
            assert_eq!(Source::decode("a".into(), bytes).unwrap().text(), "a = 'é'\nb = 2\n");
        }
    }

    #[test]
    fn a_binary_file_is_named_as_such() {
        let error = Source::decode("k.cubin".into(), b"\x7fELF\0\0\x01").unwrap_err();
        assert!(error.message().contains("not a text file"));
    }
}
