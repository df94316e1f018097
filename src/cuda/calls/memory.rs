//! Allocating and freeing.

use super::arguments::{In, Order, Ordinal, Out};
use super::{Calls, Needs, accept};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Extent, Kind, Owner, Process, Stream};
use crate::exec::PHYSICAL_ALIGN;

/// The handle of the device's one pool, from which memory goes back at once.
const POOL: u64 = 8;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Context, "cudaMalloc cuMemAlloc", allocate(Kind::Device));
    calls.add(Context, "cudaMallocManaged cuMemAllocManaged", allocate(Kind::Managed));
    calls.add(Context, "cudaMallocHost cuMemAllocHost", allocate(Kind::Pinned));
    calls.add(Context, "cudaHostAlloc cuMemHostAlloc", allocate_with_flags);
    calls.add(Context, "cudaHostGetFlags cuMemHostGetFlags", flags);
    calls.add(Context, "cudaMallocAsync cuMemAllocAsync", allocate_in_stream);
    calls.add(Context, "cudaMallocFromPoolAsync cuMemAllocFromPoolAsync", allocate_from_pool);
    calls.add(Context, "cudaMallocPitch cuMemAllocPitch", allocate_rows);
    calls.add(Context, "cudaMalloc3D", allocate_slices);
    calls.add(Context, "cudaFree cudaFreeAsync", free);
    // A garbage collector calls these from any thread.
    calls.add(Device, "cuMemFree cuMemFreeAsync", free);
    calls.add(Device, "cudaFreeHost cuMemFreeHost", free_pinned);
    calls.add(Context, "cudaHostRegister cuMemHostRegister", register);
    calls.add(Device, "cudaHostUnregister cuMemHostUnregister", unregister);
    calls.add(Context, "cudaMemGetInfo cuMemGetInfo", info);

    calls.add(Device, "cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool", pool);
    calls.add(Device, "cuDeviceGetDefaultMemPool cuDeviceGetMemPool", pool);
    calls.add(Device, "cudaMemPoolSetAttribute cuMemPoolSetAttribute", accept);
    calls.add(Device, "cudaMemPoolGetAttribute cuMemPoolGetAttribute", pool_attribute);
    calls.add(Device, "cudaMemPoolTrimTo cuMemPoolTrimTo", accept);
    calls.add(Context, "cudaMemPrefetchAsync cudaMemAdvise cudaStreamAttachMemAsync", accept);
    calls.add(Context, "cuMemPrefetchAsync cuMemAdvise cuStreamAttachMemAsync", accept);
}

/// The runtime answers a request for nothing with a null pointer.
fn new_address(process: &mut Process, kind: Kind, bytes: u64) -> Answer<u64> {
    match (bytes, process.call.runtime) {
        (0, Some(_)) => Ok(0),
        (0, None) => Err(Error::InvalidValue),
        _ => Ok(process.allocate(kind, bytes, Owner::Program)?.address),
    }
}

fn allocate(kind: Kind) -> impl Fn(&mut Process, Out<u64>, u64) -> Answer + Copy {
    move |process, out, bytes| {
        out.set(process, 0)?;
        let address = new_address(process, kind, bytes)?;
        out.set(process, address)
    }
}

fn allocate_with_flags(process: &mut Process, out: Out<u64>, bytes: u64, flags: u32) -> Answer {
    let address = new_address(process, Kind::Pinned, bytes)?;
    process.memory.set_flags(address, flags);
    out.set(process, address)
}

fn flags(process: &mut Process, out: Out<u32>, address: u64) -> Answer {
    let allocation = process.memory.find(address).filter(|own| !own.kind.is_on_card());
    out.set(process, allocation.ok_or(Error::InvalidValue)?.flags)
}

fn allocate_in_stream(process: &mut Process, out: Out<u64>, bytes: u64, _: Stream) -> Answer {
    allocate(Kind::Device)(process, out, bytes)
}

fn allocate_from_pool(
    process: &mut Process,
    out: Out<u64>,
    [bytes, _]: [u64; 2],
    _: Stream,
) -> Answer {
    allocate(Kind::Device)(process, out, bytes)
}

/// Gives the address and the pitch.
fn new_pitched(process: &mut Process, [width, rows, slices]: Extent) -> Answer<[u64; 2]> {
    let pitch = width.checked_next_multiple_of(PHYSICAL_ALIGN).ok_or(Error::OutOfMemory)?;
    let bytes = pitch.saturating_mul(rows).saturating_mul(slices);
    Ok([new_address(process, Kind::Device, bytes)?, pitch])
}

fn allocate_rows(
    process: &mut Process,
    out: Out<u64>,
    out_pitch: Out<u64>,
    [width, rows]: [u64; 2],
) -> Answer {
    let [address, pitch] = new_pitched(process, [width, rows, 1])?;
    out.set(process, address)?;
    out_pitch.set(process, pitch)
}

fn allocate_slices(process: &mut Process, out: Out<[u64; 4]>, In(extent): In<Extent>) -> Answer {
    let [address, pitch] = new_pitched(process, extent)?;
    out.set(process, [address, pitch, extent[0], extent[1]])
}

fn free_if(process: &mut Process, address: u64, is_right: fn(Kind) -> bool) -> Answer {
    let found = process.memory.find(address).filter(|own| own.address == address);
    match found.filter(|own| own.owner == Owner::Program && is_right(own.kind)) {
        Some(allocation) => process.free(allocation),
        None if address == 0 => Ok(()),
        None => {
            let place = process.gpu.device().describe(address);
            Err(process.refuse(Error::InvalidValue, &format!("cannot free {place}")))
        }
    }
}

fn free(process: &mut Process, address: u64, _: Order) -> Answer {
    free_if(process, address, Kind::is_on_card)
}

fn free_pinned(process: &mut Process, address: u64, _: Order) -> Answer {
    free_if(process, address, |kind| kind == Kind::Pinned)
}

fn register(process: &mut Process, address: u64, bytes: u64, flags: u32) -> Answer {
    const READ_ONLY: u32 = 8;
    if flags & READ_ONLY != 0 {
        return Err(process.refuse(Error::NotSupported, "supports no memory that is read-only"));
    }
    if address == 0 || bytes == 0 {
        return Err(Error::InvalidValue);
    }
    if process.memory.overlaps(address, bytes) {
        return Err(Error::AlreadyRegistered);
    }
    process.allocate(Kind::Registered(address), bytes, Owner::Program).map(drop)
}

fn unregister(process: &mut Process, address: u64) -> Answer {
    let found = process.memory.find(address).filter(|own| own.kind == Kind::Registered(address));
    process.free(found.ok_or(Error::NotRegistered)?)
}

fn info(process: &mut Process, available: Out<u64>, total: Out<u64>) -> Answer {
    available.offer(process, process.memory.available)?;
    total.offer(process, process.gpu.config().dram_bytes())
}

fn pool(process: &mut Process, out: Out<u64>, _: Ordinal) -> Answer {
    out.set(process, POOL)
}

/// The pool holds nothing, and has no policy.
fn pool_attribute(process: &mut Process, _pool: u64, attribute: u32, out: u64) -> Answer {
    const LAST_FLAG: u32 = 3;
    process.host.write_bytes(out, if attribute <= LAST_FLAG { &[0; 4] } else { &[0; 8] })
}
