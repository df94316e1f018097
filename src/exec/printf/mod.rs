//! Device `printf`: what a thread puts in the buffer, and how the host formats it.

mod conversion;
mod render;
#[cfg(test)]
mod tests;

use self::conversion::{Conversion, Count, Piece, pieces};

/// CUDA takes this many arguments, and prints any further conversions as they are written.
const MOST_ARGUMENTS: usize = 32;

/// A format or a string is cut off after this many bytes.
const LONGEST_STRING: usize = 1 << 16;

/// One call's format and arguments, with strings copied.
#[derive(Clone, Debug)]
pub struct Record {
    format: Vec<u8>,
    arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
enum Argument {
    Bits(u64),
    Text(Vec<u8>),
}

type Read<'a, E> = &'a mut dyn FnMut(u64) -> Result<u8, E>;

impl Record {
    /// Reads a `vprintf(format, arguments)` call through `read`, which gives the byte at a generic
    /// address. With a null format there is none, and the call returns -1.
    pub fn capture<E>(format: u64, arguments: u64, read: Read<E>) -> Result<Option<Self>, E> {
        if format == 0 {
            return Ok(None);
        }
        let format = read_string(format, LONGEST_STRING, read)?;
        let mut list = ArgumentList { start: arguments, offset: 0, taken: Vec::new() };
        for piece in pieces(&format) {
            if let Piece::Conversion(conversion) = piece {
                list.take(&conversion, read)?;
            }
        }
        Ok(Some(Self { format, arguments: list.taken }))
    }

    /// What the call returns: how many arguments it took.
    pub fn argument_count(&self) -> u32 {
        self.arguments.len() as u32
    }

    /// The room it takes in the device's buffer: its strings, and 8 bytes for each number.
    pub fn bytes(&self) -> u64 {
        let of_text = |text: &Vec<u8>| (text.len() as u64 + 1).next_multiple_of(8);
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Bits(_) => 8,
            Argument::Text(text) => of_text(text),
        });
        of_text(&self.format) + arguments.sum::<u64>()
    }

    pub fn format_into(&self, output: &mut Vec<u8>) {
        let mut arguments = self.arguments.iter();
        for piece in pieces(&self.format) {
            match piece {
                Piece::Literal(text) => output.extend(text),
                Piece::Conversion(conversion) => render::render(conversion, &mut arguments, output),
            }
        }
    }
}

/// The arguments in device memory, each aligned to its size.
struct ArgumentList {
    start: u64,
    offset: u64,
    taken: Vec<Argument>,
}

impl ArgumentList {
    fn take<E>(&mut self, conversion: &Conversion, read: Read<E>) -> Result<(), E> {
        let mut resolve = |count| {
            Ok(match count {
                Some(Count::Argument) => {
                    let bits = self.next(4, read)?;
                    self.taken.push(Argument::Bits(bits));
                    usize::try_from(bits as i32).ok()
                }
                Some(Count::Given(count)) => Some(count),
                None => None,
            })
        };
        resolve(conversion.width)?;
        let precision = resolve(conversion.precision)?;
        let bits = self.next(conversion.argument_bytes(), read)?;
        // With a precision, a string need not end.
        let longest = precision.unwrap_or(LONGEST_STRING).min(LONGEST_STRING);
        self.taken.push(match conversion.letter {
            b's' if bits == 0 => {
                Argument::Text(if longest < 6 { Vec::new() } else { "(null)".into() })
            }
            b's' => Argument::Text(read_string(bits, longest, read)?),
            _ => Argument::Bits(bits),
        });
        Ok(())
    }

    fn next<E>(&mut self, bytes: u64, read: Read<E>) -> Result<u64, E> {
        let offset = self.offset.next_multiple_of(bytes);
        self.offset = offset + bytes;
        (0..bytes).try_fold(0, |bits, byte| {
            Ok(bits | u64::from(read(self.start.wrapping_add(offset + byte))?) << (8 * byte))
        })
    }
}

fn read_string<E>(address: u64, longest: usize, read: Read<E>) -> Result<Vec<u8>, E> {
    let bytes = (0..longest as u64).map(|offset| read(address.wrapping_add(offset)));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
}
