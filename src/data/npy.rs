//! NumPy's .npy files, of any shape, order and byte order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, NpyHeader, Order};

use super::Element;
use crate::diagnostic::{Diagnostic, unreadable};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit; only record types come near it.
const MAX_HEADER_BYTES: usize = 10_000;
/// A multiple of every element's size.
const PART_BYTES: usize = 1 << 16;

/// A NumPy file whose header has been read, and found to agree with the file's size.
#[derive(Clone, Debug)]
pub struct Npy {
    /// `U8` for booleans.
    pub element: Element,
    /// The product of the shape.
    pub len: u64,
    path: PathBuf,
    data_start: u64,
    big_endian: bool,
    /// The shape, if the first index varies fastest.
    fortran_shape: Option<Vec<u64>>,
}

impl Npy {
    /// Reads only the header.
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let refuse = |why: String, help: &str| {
            Diagnostic::new(format!("`{}` {why}", path.display())).help(help)
        };
        let mut start = Vec::new();
        let file_bytes = File::open(path)
            .and_then(|file| {
                (&file).take(2 * MAX_HEADER_BYTES as u64).read_to_end(&mut start)?;
                Ok(file.metadata()?.len())
            })
            .map_err(|error| unreadable(path, &error))?;
        if start.starts_with(b"PK") {
            return Err(refuse("is an archive".into(), "save one array with `numpy.save`"));
        }
        let (header, data_start) = parse_header(&start).map_err(|why| {
            refuse(format!("is not a .npy file: {why}"), "write it with `numpy.save`")
        })?;
        let (element, big_endian) = element_of(&header.dtype()).ok_or_else(|| {
            let why = format!("holds the unsupported type {}", header.dtype().descr());
            refuse(why, "save booleans, integers or floats of up to 64 bits; see `astype`")
        })?;
        let len = header.len();
        let held = file_bytes.saturating_sub(data_start);
        if held / (element.bytes() as u64) < len {
            let why = format!("is cut short: {len} {element} elements do not fit in {held} bytes");
            return Err(refuse(why, "save or copy it again"));
        }
        let transposed = header.order() == Order::Fortran && header.shape().len() > 1;
        let fortran_shape = transposed.then(|| header.shape().to_vec());
        Ok(Self { element, len, path: path.into(), data_start, big_endian, fortran_shape })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Streams the data into `bytes`, in C order, rounded to `element` if that is another type.
    pub fn read_into(&self, bytes: &mut [u8], element: Element) -> Result<(), Diagnostic> {
        let size = element.bytes();
        let name = self.path.display();
        if (bytes.len() / size) as u64 != self.len {
            let wanted = bytes.len() / size;
            return Err(Diagnostic::new(format!(
                "`{name}` has {} elements, not {wanted}",
                self.len
            ))
            .help("leave `len` out: the file gives it"));
        }
        self.for_each_part(|start, part| {
            let bytes = &mut bytes[start * size..];
            if element == self.element {
                bytes[..part.len()].copy_from_slice(part);
                return Ok(());
            }
            let mut pairs =
                part.chunks_exact(self.element.bytes()).zip(bytes.chunks_exact_mut(size));
            pairs.try_for_each(|(from, to)| element.store(&self.element.load(from), to))
        })
    }

    /// Hands `visit` the data, little-endian and in C order, each part with its first index.
    pub(super) fn for_each_part(
        &self,
        mut visit: impl FnMut(usize, &[u8]) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let failed = |error| unreadable(&self.path, &error);
        let mut file = File::open(&self.path).map_err(failed)?;
        file.seek(SeekFrom::Start(self.data_start)).map_err(failed)?;
        let size = self.element.bytes();
        let total = self.len as usize * size;
        let step = if self.fortran_shape.is_some() { total.max(1) } else { PART_BYTES };
        let mut part = Vec::new();
        for offset in (0..total).step_by(step) {
            part.resize(step.min(total - offset), 0);
            file.read_exact(&mut part).map_err(failed)?;
            if self.big_endian {
                part.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            if let Some(shape) = &self.fortran_shape {
                part = to_c_order(&part, shape, size);
            }
            visit(offset / size, &part)?;
        }
        Ok(())
    }

    /// Writes a one-dimensional array. NumPy has no bf16, which is written as f32.
    pub fn write(mut out: impl Write, bytes: &[u8], element: Element) -> io::Result<()> {
        let len = bytes.len() / element.bytes();
        let saved = if element == Element::Bf16 { Element::F32 } else { element };
        let order = if saved.bytes() == 1 { '|' } else { '<' };
        let descr = format!("{order}{}{}", type_code(saved), saved.bytes());
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({len},), }}");
        // Padded so that the data starts at byte 128.
        let header = format!("{header:117}\n");
        out.write_all(&[MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes()].concat())?;
        if saved == element {
            return out.write_all(bytes).and_then(|()| out.flush());
        }
        for part in bytes.chunks(PART_BYTES) {
            let halves = part.as_chunks::<2>().0.iter();
            out.write_all(&halves.flat_map(|&[low, high]| [0, 0, low, high]).collect::<Vec<u8>>())?;
        }
        out.flush()
    }
}

/// The header at the start of a file, and where the data begins.
fn parse_header(start: &[u8]) -> Result<(NpyHeader, u64), String> {
    let (length, text_start) = match *start.strip_prefix(MAGIC).ok_or("it has no NumPy header")? {
        [1, _, a, b, ..] => (u16::from_le_bytes([a, b]).into(), 10),
        [2 | 3, _, a, b, c, d, ..] => (u32::from_le_bytes([a, b, c, d]) as usize, 12),
        _ => return Err("its version is unknown".into()),
    };
    let text = start[text_start..].get(..length).filter(|_| length <= MAX_HEADER_BYTES);
    let text = String::from_utf8_lossy(text.ok_or("its header is cut short or too long")?);
    // The header's parser is slow on nested brackets and multiplies the shape unchecked.
    if text.matches(['(', '[', '{']).count() > 2 {
        return Err("it holds records, not plain numbers".into());
    }
    let shape = text.split_once('(').and_then(|(_, rest)| rest.split_once(')'));
    let sizes = shape.ok_or("it has no shape")?.0.split(',').map(str::trim);
    let product = sizes
        .filter(|size| !size.is_empty())
        .try_fold(1u64, |product, size| product.checked_mul(size.parse::<u64>().ok()?.max(1)));
    product.ok_or("its shape is impossible")?;
    let header = NpyHeader::from_reader(start).map_err(|_| "its header is damaged")?;
    Ok((header, (text_start + length) as u64))
}

fn type_code(element: Element) -> &'static str {
    match element {
        // What `numpy.save` makes of the bfloat16 of the ml_dtypes package.
        Element::Bf16 => "V",
        _ if element.is_float() => "f",
        _ if element.is_signed_integer() => "i",
        _ => "u",
    }
}

/// The element type, and whether it is big-endian.
fn element_of(dtype: &DType) -> Option<(Element, bool)> {
    let DType::Plain(plain) = dtype else { return None };
    let code = plain.type_char().to_str().replace('b', "u");
    let fits = |e: &Element| type_code(*e) == code && e.bytes() as u64 == plain.size_field();
    Some((Element::ALL.into_iter().find(fits)?, plain.endianness() == Endianness::Big))
}

fn to_c_order(fortran: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let mut c_order = vec![0; fortran.len()];
    for (index, element) in fortran.chunks_exact(size).enumerate() {
        let (to, _) = shape.iter().fold((0, index as u64), |(to, rest), &extent| {
            (to * extent + rest % extent, rest / extent)
        });
        c_order[to as usize * size..][..size].copy_from_slice(element);
    }
    c_order
}

#[cfg(test)]
mod tests {
    use super::super::fill::tests::filled;
    use super::*;

    fn read(descr: &str, order: &str, shape: &str, data: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let header =
            format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let start = [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes()];
        file.write_all(&[&start.concat(), data].concat()).unwrap();
        let npy = Npy::open(file.path())?;
        let mut bytes = vec![0; npy.len as usize];
        npy.read_into(&mut bytes, Element::U8).map(|()| bytes)
    }

    #[test]
    fn any_shape_order_and_byte_order_reads_in_c_order() {
        let columns = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6];
        assert_eq!(read("'>i2'", "True", "(2, 3)", &columns).unwrap(), [1, 2, 3, 4, 5, 6]);
        assert_eq!(read("'|b1'", "False", "(1, 2, 1)", &[1, 0]).unwrap(), [1, 0]);
        assert_eq!(read("'<f4'", "False", "()", &7f32.to_le_bytes()).unwrap(), [7]);
        assert_eq!(read("'<f8'", "True", "(0, 3)", &[]).unwrap(), [0; 0]);
    }

    #[test]
    fn a_file_that_cannot_be_used_is_refused_with_the_cause() {
        let cause = |descr, shape| read(descr, "False", shape, &[0; 16]).unwrap_err().to_string();
        assert!(cause("'<f4'", "(5,)").contains("cut short"));
        assert!(cause("'<c8'", "(1,)").contains("unsupported type '<c8'"));
        assert!(cause("[('a', '<f4')]", "(1,)").contains("records"));
        assert!(cause("'<f4'", "(4294967296, 4294967296)").contains("shape is impossible"));
    }

    #[test]
    fn what_is_written_reads_back() {
        for element in Element::ALL {
            let bytes = filled(element, 20_000, "i / 3 - 50");
            let file = tempfile::NamedTempFile::new().unwrap();
            Npy::write(&file, &bytes, element).unwrap();
            let mut back = vec![0; bytes.len()];
            Npy::open(file.path()).unwrap().read_into(&mut back, element).unwrap();
            assert!(back == bytes, "{element}");
        }
    }
}
