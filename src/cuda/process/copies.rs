//! Copies and fills, in up to three dimensions. Between launches, the program's own memory holds
//! what it shares with the device.

use super::memory::DEVICE_START;
use super::{Kind, Process};
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error};
use crate::exec::{BufferId, Device};

/// The most that is held on its way from one place to another.
const PIECE_BYTES: u64 = 1 << 20;

/// The bytes of a row, the rows of a slice, and the slices.
pub type Extent = [u64; 3];

/// Where a copy starts or ends.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub address: u64,
    /// The bytes from one row to the next, and the rows from one slice to the next.
    pub pitch: u64,
    pub slice_rows: u64,
    /// Whether the call says that it is memory which the device can reach.
    pub is_said_on_device: bool,
}

#[derive(Clone, Copy)]
struct Place {
    /// And the offset in it; `None` for the program's memory.
    buffer: Option<(BufferId, u64)>,
    end: End,
    is_on_card: bool,
}

impl End {
    /// Of one row.
    pub fn flat(address: u64, is_said_on_device: bool) -> Self {
        Self::rows([address, 0], is_said_on_device)
    }

    pub fn rows([address, pitch]: [u64; 2], is_said_on_device: bool) -> Self {
        Self { address, pitch, slice_rows: 0, is_said_on_device }
    }

    /// Of a `cudaPitchedPtr`.
    pub fn slices([address, pitch, _, slice_rows]: [u64; 4], is_said_on_device: bool) -> Self {
        Self { address, pitch, slice_rows, is_said_on_device }
    }

    /// Moved on by bytes, rows and slices.
    pub fn at(self, position: [u64; 3]) -> Answer<Self> {
        let address = self.offset(position).and_then(|offset| offset.checked_add(self.address));
        Ok(Self { address: address.ok_or(Error::InvalidValue)?, ..self })
    }

    fn offset(self, [byte, row, slice]: [u64; 3]) -> Option<u64> {
        let rows = slice.checked_mul(self.slice_rows)?.checked_add(row)?;
        rows.checked_mul(self.pitch)?.checked_add(byte)
    }
}

/// The position and the length of each piece of `extent`.
fn pieces([bytes, rows, slices]: Extent) -> impl Iterator<Item = ([u64; 3], usize)> {
    let rows = (0..slices).flat_map(move |slice| (0..rows).map(move |row| (row, slice)));
    rows.flat_map(move |(row, slice)| {
        let starts = (0..bytes).step_by(PIECE_BYTES as usize);
        starts.map(move |start| ([start, row, slice], (bytes - start).min(PIECE_BYTES) as usize))
    })
}

impl Process {
    pub fn copy(&mut self, to: End, from: End, extent: Extent) -> Answer {
        if extent.contains(&0) {
            return Ok(());
        }
        let (to, from) = (self.locate(to, extent)?, self.locate(from, extent)?);
        let mut held = vec![0; extent[0].min(PIECE_BYTES) as usize];
        for (position, length) in pieces(extent) {
            self.read_piece(from, position, &mut held[..length])?;
            self.write_piece(to, position, &held[..length])?;
            if let Some(sanitizer) = &mut self.gpu.sanitizer {
                let from = from.end.at(position)?.address;
                sanitizer.fresh.copy(to.end.at(position)?.address, from..from + length as u64);
            }
        }
        let bytes: u64 = extent.iter().product();
        self.clock.ns += match (to.is_on_card, from.is_on_card) {
            (true, true) => self.on_card_ns(2 * bytes),
            (false, false) => 0.0,
            _ => self.gpu.copy(bytes).timed.copy_ns,
        };
        Ok(())
    }

    /// The bytes of a row are a multiple of the pattern's, which are 1, 2 or 4.
    pub fn fill(&mut self, to: End, pattern: &[u8], extent: Extent) -> Answer {
        if extent.contains(&0) {
            return Ok(());
        }
        let to = self.locate(to, extent)?;
        let bytes = pattern.repeat(extent[0].min(PIECE_BYTES) as usize / pattern.len());
        for (position, length) in pieces(extent) {
            self.write_piece(to, position, &bytes[..length])?;
        }
        self.clock.ns += self.on_card_ns(extent.iter().product());
        Ok(())
    }

    /// Writes a variable, in no time.
    pub(super) fn store(&mut self, address: u64, bytes: &[u8]) -> Answer {
        let to = self.locate(End::flat(address, true), [bytes.len() as u64, 1, 1])?;
        self.write_piece(to, [0; 3], bytes)
    }

    /// The time of a kernel that streams so many bytes through DRAM.
    fn on_card_ns(&self, bytes: u64) -> f64 {
        let config = self.gpu.config();
        config.launch_overhead_ns + bytes as f64 / config.dram_sustained_gbps()
    }

    fn locate(&mut self, end: End, [bytes, rows, slices]: Extent) -> Answer<Place> {
        if (rows > 1 || slices > 1) && end.pitch < bytes {
            return Err(self.refuse(Error::InvalidPitch, "has a pitch that is less than its rows"));
        }
        let past_last = end.at([bytes, rows - 1, slices - 1])?.address;
        let allocation = self.memory.find(end.address);
        match allocation {
            Some(own) if past_last <= own.address + own.bytes => {
                let buffer = (own.buffer, end.address - own.address);
                let buffer = (own.kind == Kind::Device).then_some(buffer);
                return Ok(Place { buffer, end, is_on_card: own.kind.is_on_card() });
            }
            Some(own) if !matches!(own.kind, Kind::Registered(_)) => {}
            _ if end.is_said_on_device || end.address >= DEVICE_START || end.address == 0 => {}
            _ => return Ok(Place { buffer: None, end, is_on_card: false }),
        }
        let (length, place) = (past_last - end.address, self.gpu.device().describe(end.address));
        Err(self.refuse(Error::InvalidValue, &format!("is given {length} bytes at {place}")))
    }

    fn read_piece(&self, from: Place, position: [u64; 3], bytes: &mut [u8]) -> Answer {
        let offset = from.end.offset(position).ok_or(Error::InvalidValue)?;
        let Some((buffer, start)) = from.buffer else {
            return self.host.read_into(from.end.address + offset, bytes);
        };
        bytes.copy_from_slice(&self.gpu.bytes(buffer)[(start + offset) as usize..][..bytes.len()]);
        Ok(())
    }

    fn write_piece(&mut self, to: Place, position: [u64; 3], bytes: &[u8]) -> Answer {
        let offset = to.end.offset(position).ok_or(Error::InvalidValue)?;
        let Some((buffer, start)) = to.buffer else {
            return self.host.write_bytes(to.end.address + offset, bytes);
        };
        let offset = (start + offset) as usize;
        let target = &mut self.gpu.bytes_mut(buffer)[offset..][..bytes.len()];
        // Zeros that are only read take none of the host's memory.
        if target != bytes {
            target.copy_from_slice(bytes);
        }
        if let Some(sanitizer) = &mut self.gpu.sanitizer {
            let address = Device::address(buffer) + offset as u64;
            sanitizer.fresh.write(address..address + bytes.len() as u64);
        }
        self.record(Event::Written { buffer, offset, bytes: bytes.len() });
        Ok(())
    }
}
