//! Copies and fills of plain memory and of variables.

use bytemuck::Pod;

use super::arguments::{Argument, Direction, In, Order, Ordinal, Out};
use super::{Calls, Needs};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Allocation, End, Extent, Process};

pub fn add(calls: &mut Calls) {
    use Needs::Context;
    calls.add(Context, "cudaMemcpy cudaMemcpyAsync", copy);
    calls.add(Context, "cudaMemcpyPeer cudaMemcpyPeerAsync", copy_peer);
    calls.add(Context, "cuMemcpy cuMemcpyAsync", copy_in(Direction::INFERRED));
    calls.add(Context, "cuMemcpyHtoD cuMemcpyHtoDAsync", copy_in(Direction::TO_DEVICE));
    calls.add(Context, "cuMemcpyDtoH cuMemcpyDtoHAsync", copy_in(Direction::TO_HOST));
    calls.add(Context, "cuMemcpyDtoD cuMemcpyDtoDAsync", copy_in(Direction::ON_DEVICE));
    calls.add(Context, "cudaMemcpy2D cudaMemcpy2DAsync", copy_rows);
    calls.add(Context, "cuMemcpy2D cuMemcpy2DUnaligned cuMemcpy2DAsync", copy_described_rows);
    calls.add(Context, "cuMemcpy3D cuMemcpy3DAsync", copy_described_slices);

    calls.add(Context, "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync", copy_to_symbol);
    calls.add(Context, "cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync", copy_from_symbol);
    calls.add(Context, "cudaGetSymbolAddress", symbol_address);
    calls.add(Context, "cudaGetSymbolSize", symbol_size);

    calls.add(Context, "cudaMemset cudaMemsetAsync cuMemsetD8 cuMemsetD8Async", fill::<u8>);
    calls.add(Context, "cuMemsetD16 cuMemsetD16Async", fill::<u16>);
    calls.add(Context, "cuMemsetD32 cuMemsetD32Async", fill::<u32>);
    let bytes = "cudaMemset2D cudaMemset2DAsync cuMemsetD2D8 cuMemsetD2D8Async";
    calls.add(Context, bytes, fill_rows::<u8>);
    calls.add(Context, "cuMemsetD2D16 cuMemsetD2D16Async", fill_rows::<u16>);
    calls.add(Context, "cuMemsetD2D32 cuMemsetD2D32Async", fill_rows::<u32>);
    calls.add(Context, "cudaMemset3D cudaMemset3DAsync", fill_slices);
}

fn copy(
    process: &mut Process,
    [to, from, bytes]: [u64; 3],
    direction: Direction,
    _: Order,
) -> Answer {
    let (to, from) = (End::flat(to, direction.to_device), End::flat(from, direction.from_device));
    process.copy(to, from, [bytes, 1, 1])
}

fn copy_in(direction: Direction) -> impl Fn(&mut Process, [u64; 3], Order) -> Answer + Copy {
    move |process, what, order| copy(process, what, direction, order)
}

fn copy_peer(
    process: &mut Process,
    to: u64,
    _: Ordinal,
    from: u64,
    _: Ordinal,
    bytes: u64,
    _: Order,
) -> Answer {
    process.copy(End::flat(to, true), End::flat(from, true), [bytes, 1, 1])
}

fn copy_rows(
    process: &mut Process,
    to: [u64; 2],
    from: [u64; 2],
    [bytes, rows]: [u64; 2],
    direction: Direction,
    _: Order,
) -> Answer {
    let (to, from) = (End::rows(to, direction.to_device), End::rows(from, direction.from_device));
    process.copy(to, from, [bytes, rows, 1])
}

/// An end of a copy as the driver describes it: a `CUmemorytype` with padding, and an address of each type.
fn described([memory_type, host, device]: [u64; 3], pitch: u64, slice_rows: u64) -> Answer<End> {
    const HOST: u32 = 1;
    const DEVICE: u32 = 2;
    const UNIFIED: u32 = 4;
    let (address, is_said_on_device) = match memory_type as u32 {
        HOST => (host, false),
        DEVICE => (device, true),
        UNIFIED => (device, false),
        _ => return Err(Error::InvalidValue),
    };
    Ok(End { address, pitch, slice_rows, is_said_on_device })
}

/// A `CUDA_MEMCPY2D` is its source, its target and its extent.
fn copy_described_rows(process: &mut Process, address: u64, _: Order) -> Answer {
    let [from, to] = process.host.read::<[[u64; 7]; 2]>(address)?.map(|side| {
        let [byte, row, memory_type, host, device, _array, pitch] = side;
        described([memory_type, host, device], pitch, 0)?.at([byte, row, 0])
    });
    let [bytes, rows] = process.host.read(address + 2 * 7 * 8)?;
    process.copy(to?, from?, [bytes, rows, 1])
}

/// And so is a `CUDA_MEMCPY3D`.
fn copy_described_slices(process: &mut Process, address: u64, _: Order) -> Answer {
    let [from, to] = process.host.read::<[[u64; 11]; 2]>(address)?.map(|side| {
        let [byte, row, slice, _, memory_type, host, device, _array, _, pitch, slice_rows] = side;
        described([memory_type, host, device], pitch, slice_rows)?.at([byte, row, slice])
    });
    process.copy(to?, from?, process.host.read(address + 2 * 11 * 8)?)
}

fn variable(process: &mut Process, twin: u64) -> Answer<Allocation> {
    let Some(symbol) = process.modules.symbols.get(&twin).cloned() else {
        let why = "is given no `__device__` or `__constant__` variable; pass it, and not its name";
        return Err(process.refuse(Error::InvalidSymbol, why));
    };
    process.variable(&symbol).map_err(|error| match error {
        Error::NotFound => Error::InvalidSymbol,
        other => other,
    })
}

fn copy_to_symbol(
    process: &mut Process,
    [twin, from, bytes, offset]: [u64; 4],
    direction: Direction,
    _: Order,
) -> Answer {
    let to = End::flat(variable(process, twin)?.address, true).at([offset, 0, 0])?;
    process.copy(to, End::flat(from, direction.from_device), [bytes, 1, 1])
}

fn copy_from_symbol(
    process: &mut Process,
    [to, twin, bytes, offset]: [u64; 4],
    direction: Direction,
    _: Order,
) -> Answer {
    let from = End::flat(variable(process, twin)?.address, true).at([offset, 0, 0])?;
    process.copy(End::flat(to, direction.to_device), from, [bytes, 1, 1])
}

fn symbol_address(process: &mut Process, out: Out<u64>, twin: u64) -> Answer {
    let address = variable(process, twin)?.address;
    out.set(process, address)
}

fn symbol_size(process: &mut Process, out: Out<u64>, twin: u64) -> Answer {
    let bytes = variable(process, twin)?.bytes;
    out.set(process, bytes)
}

fn fill<T: Argument + Pod>(
    process: &mut Process,
    to: u64,
    value: T,
    count: u64,
    order: Order,
) -> Answer {
    fill_rows(process, [to, 0], value, [count, 1], order)
}

fn fill_rows<T: Argument + Pod>(
    process: &mut Process,
    to: [u64; 2],
    value: T,
    [count, rows]: [u64; 2],
    _: Order,
) -> Answer {
    let bytes = count.saturating_mul(size_of::<T>() as u64);
    process.fill(End::rows(to, true), bytemuck::bytes_of(&value), [bytes, rows, 1])
}

fn fill_slices(
    process: &mut Process,
    In(to): In<[u64; 4]>,
    value: u8,
    In(extent): In<Extent>,
) -> Answer {
    process.fill(End::slices(to, true), &[value], extent)
}
