//! Text files as people save them: any BOM, line ending or encoding reads alike.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{BIG5, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{Diagnostic, Span};

/// The largest text file that is read.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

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

    pub fn decode(name: String, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        let (text, ..) = encoding_of(bytes).decode(bytes);
        // Text copied out of a C string keeps its terminator.
        let text = text.trim_end_matches('\0');
        if text.contains('\0') {
            return Err(not_text(&name, bytes));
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

/// The encoding of `bytes` if they have no BOM.
fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        // The detector leaves out UTF-16.
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        // It would say the same, but far more slowly.
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            // A Western domain makes it choose Windows-1252 when in doubt. Even so, it takes a
            // column of `µs` for Big5.
            let guess = detector.guess(Some(b"de"), Utf8Detection::Allow);
            if guess == BIG5 { WINDOWS_1252 } else { guess }
        }
    }
}

fn not_text(name: &str, bytes: &[u8]) -> Diagnostic {
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] | [0x50, 0xed, 0x55, 0xba, ..] => Diagnostic::new(format!(
            "`{name}` is compiled code, such as a cubin, a fat binary or a program"
        ))
        .help("give its `.cu` file, or PTX from `nvcc -ptx` or `cuobjdump -ptx`"),
        _ => Diagnostic::new(format!("`{name}` is not a text file: it has NUL bytes"))
            .help("save it as UTF-8 text"),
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
    fn a_file_in_a_windows_code_page_keeps_its_letters() {
        use encoding_rs::{GBK, WINDOWS_1251};
        for (encoding, text) in [
            (WINDOWS_1252, "title = \"Saxpy – “cold” at 5 €\""),
            (WINDOWS_1252, "n;Time (µs)\n1;2,5 µs\n2;3 µs\n3;4 µs\n4;5 µs\n"),
            (WINDOWS_1252, "n,time_ns\n1,1\u{a0}250\n2,2\u{a0}500\n"),
            (WINDOWS_1252, "n;time_ns\n1;1’250\n"),
            (WINDOWS_1252, "file = \"größe.ptx\""),
            (WINDOWS_1252, "title = \"32×32 tiles at 40 °C\""),
            (WINDOWS_1251, "title = \"Задержка памяти\""),
            (GBK, "title = \"内存延迟与线程数量\""),
        ] {
            assert_eq!(Source::decode("a".into(), &encoding.encode(text).0).unwrap().text(), text);
        }
    }

    #[test]
    fn a_binary_file_is_named_as_such_and_a_cubin_is_asked_for_its_ptx() {
        let error = |bytes| Source::decode("k".into(), bytes).unwrap_err().one_line();
        assert!(error(b"PK\x03\x04\0\0\x01").contains("not a text file"));
        assert!(error(b"\x7fELF\0\0\x01").contains("nvcc -ptx"));
    }
}
