//! The connection to one process of the program. `shim/driver.c` is the other end.
//!
//! Commands that need no answer wait in a buffer until one does, so most calls take one round trip.

use std::ffi::CStr;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard};

use bytemuck::{Pod, Zeroable};

use super::error::{Answer, Error};
use crate::engine::locked;
use crate::exec::HostMemory;

const NAME_BYTES: usize = 64;
/// So many commands fit in a socket's buffer, so both ends never wait to write.
const MOST_UNANSWERED: usize = 256;

#[derive(Clone, Copy)]
enum Operation {
    Return,
    Read,
    Write,
    Measure,
    Allocate,
    Map,
    Unmap,
    Print,
    LookUp,
    Call,
    CallAndReturn,
}

/// Where a process comes from.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ancestry {
    /// The number of the process that it was forked from; 0 for none.
    pub parent: u64,
    /// The calls that its ancestors had made by then.
    pub calls: u64,
}

/// A call of the program's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    name: [u8; NAME_BYTES],
    /// The major version of the runtime; 0 for the driver library.
    pub runtime: u64,
    pub thread: u64,
    /// One of less than 64 bits has noise in the rest.
    pub words: [u64; 14],
}

impl Request {
    pub fn name(&self) -> &str {
        let name = CStr::from_bytes_until_nul(&self.name).ok();
        name.and_then(|name| name.to_str().ok()).unwrap_or_default()
    }
}

/// A function of the program's, and its arguments.
#[derive(Clone, Copy)]
pub struct Callback {
    pub function: u64,
    pub arguments: [u64; 3],
}

/// How a call ends.
#[derive(Clone, Copy)]
pub enum Reply {
    Value(u64),
    /// With success, once the calling thread has made the callback.
    After(Callback),
}

/// The program's process, which does as it is told while one of its threads is in a call.
pub struct Host(Mutex<Streams>);

struct Streams {
    from: BufReader<UnixStream>,
    to: BufWriter<UnixStream>,
}

impl Streams {
    fn command(&mut self, operation: Operation, operands: &[u64]) -> io::Result<()> {
        let mut words = [operation as u64, 0, 0, 0, 0];
        words[1..=operands.len()].copy_from_slice(operands);
        self.to.write_all(bytemuck::bytes_of(&words))
    }

    fn callback(&mut self, operation: Operation, callback: Callback) -> io::Result<()> {
        let Callback { function, arguments: [a, b, c] } = callback;
        self.command(operation, &[function, a, b, c])
    }

    fn receive_into(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.to.flush()?;
        self.from.read_exact(bytes)
    }

    fn receive<T: Pod>(&mut self) -> io::Result<T> {
        let mut value = T::zeroed();
        self.receive_into(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    fn ask(&mut self, operation: Operation, operands: &[u64]) -> io::Result<u64> {
        self.command(operation, operands)?;
        self.receive()
    }
}

impl Host {
    /// Tells a process that has connected its `number`.
    pub fn greet(stream: UnixStream, number: u64) -> io::Result<(Self, Ancestry)> {
        let (from, to) = (BufReader::new(stream.try_clone()?), BufWriter::new(stream));
        let mut streams = Streams { from, to };
        streams.to.write_all(&number.to_ne_bytes())?;
        let ancestry = streams.receive()?;
        Ok((Self(Mutex::new(streams)), ancestry))
    }

    fn streams(&self) -> MutexGuard<'_, Streams> {
        locked(&self.0)
    }

    pub fn next_request(&self) -> io::Result<Request> {
        self.streams().receive()
    }

    pub fn reply(&self, reply: Reply) -> io::Result<()> {
        match reply {
            Reply::Value(value) => self.streams().command(Operation::Return, &[value]),
            Reply::After(callback) => self.streams().callback(Operation::CallAndReturn, callback),
        }
    }

    pub fn read_into(&self, address: u64, bytes: &mut [u8]) -> Answer {
        let mut streams = self.streams();
        streams.command(Operation::Read, &[usable(address, bytes.len())?, bytes.len() as u64])?;
        Ok(streams.receive_into(bytes)?)
    }

    pub fn read<T: Pod>(&self, address: u64) -> Answer<T> {
        let mut value = T::zeroed();
        self.read_into(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn read_list<T: Pod>(&self, address: u64, count: usize) -> Answer<Vec<T>> {
        let mut list = bytemuck::try_zeroed_vec(count).map_err(|()| Error::InvalidValue)?;
        self.read_into(address, bytemuck::cast_slice_mut(&mut list))?;
        Ok(list)
    }

    /// The bytes at each address, in few round trips.
    pub fn read_each(&self, pieces: &[(u64, usize)]) -> Answer<Vec<Vec<u8>>> {
        pieces.iter().try_for_each(|&(address, length)| usable(address, length).map(drop))?;
        let mut streams = self.streams();
        let mut read = Vec::new();
        for batch in pieces.chunks(MOST_UNANSWERED) {
            for &(address, length) in batch {
                streams.command(Operation::Read, &[address, length as u64])?;
            }
            for &(_, length) in batch {
                let mut bytes = vec![0; length];
                streams.receive_into(&mut bytes)?;
                read.push(bytes);
            }
        }
        Ok(read)
    }

    /// The bytes up to the first zero.
    pub fn read_terminated(&self, address: u64) -> Answer<Vec<u8>> {
        let length = self.streams().ask(Operation::Measure, &[usable(address, 1)?])?;
        self.read_list(address, length as usize)
    }

    pub fn read_text(&self, address: u64) -> Answer<String> {
        Ok(String::from_utf8_lossy(&self.read_terminated(address)?).into_owned())
    }

    pub fn write_bytes(&self, address: u64, bytes: &[u8]) -> Answer {
        let mut streams = self.streams();
        streams.command(Operation::Write, &[usable(address, bytes.len())?, bytes.len() as u64])?;
        Ok(streams.to.write_all(bytes)?)
    }

    pub fn write<T: Pod>(&self, address: u64, value: T) -> Answer {
        self.write_bytes(address, bytemuck::bytes_of(&value))
    }

    /// Puts `text` and a zero in the program's heap for good, and says where.
    pub fn keep_text(&self, text: &str) -> Answer<u64> {
        let bytes = [text.as_bytes(), &[0]].concat();
        let address = self.streams().ask(Operation::Allocate, &[bytes.len() as u64])?;
        self.write_bytes(address, &bytes).map_err(|_| Error::OutOfMemory)?;
        Ok(address)
    }

    /// Fresh pages, at `wanted` if that is free.
    pub fn map(&self, wanted: u64, bytes: u64) -> Answer<u64> {
        const MAP_FAILED: u64 = u64::MAX;
        let address = self.streams().ask(Operation::Map, &[wanted, bytes])?;
        if address == MAP_FAILED { Err(Error::OutOfMemory) } else { Ok(address) }
    }

    pub fn unmap(&self, address: u64, bytes: u64) -> Answer {
        Ok(self.streams().command(Operation::Unmap, &[address, bytes])?)
    }

    /// Through the program's own `stdout`, so that it keeps its place among the program's lines.
    pub fn print(&self, text: &[u8]) -> Answer {
        let mut streams = self.streams();
        streams.command(Operation::Print, &[text.len() as u64])?;
        Ok(streams.to.write_all(text)?)
    }

    /// The address of the driver library's export; 0 if it has none of this name.
    pub fn look_up(&self, name: &str) -> Answer<u64> {
        let mut padded = [0; NAME_BYTES];
        let Some(start) = padded[..NAME_BYTES - 1].get_mut(..name.len()) else { return Ok(0) };
        start.copy_from_slice(name.as_bytes());
        let mut streams = self.streams();
        streams.command(Operation::LookUp, &[])?;
        streams.to.write_all(&padded)?;
        Ok(streams.receive()?)
    }

    /// It must make no call of CUDA's.
    pub fn call(&self, callback: Callback) -> Answer<u64> {
        let mut streams = self.streams();
        streams.callback(Operation::Call, callback)?;
        Ok(streams.receive()?)
    }
}

impl HostMemory for Host {
    fn fetch(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        self.read_into(address, bytes).ok()
    }
}

fn usable(address: u64, bytes: usize) -> Answer<u64> {
    if address == 0 && bytes != 0 { Err(Error::InvalidValue) } else { Ok(address) }
}
