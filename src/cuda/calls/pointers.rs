//! What a pointer points at. Host and device have the same address for all that they share.

use super::arguments::Out;
use super::{Calls, Needs, accept};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Allocation, Kind, PRIMARY, Process};

/// Of `cudaMemoryType` and `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const MANAGED: u32 = 3;
const NO_DEVICE: i32 = -2;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Device, "cudaPointerGetAttributes", runtime_attributes);
    calls.add(Device, "cuPointerGetAttribute", attribute);
    calls.add(Device, "cuPointerGetAttributes", attributes);
    calls.add(Device, "cuPointerSetAttribute", accept);
    calls.add(Context, "cuMemGetAddressRange", address_range);
    calls.add(Context, "cudaHostGetDevicePointer cuMemHostGetDevicePointer", device_pointer);
}

fn runtime_attributes(process: &mut Process, out: Out<[u64; 3]>, address: u64) -> Answer {
    let (kind, device, on_device, on_host) = match process.memory.find(address).map(|own| own.kind)
    {
        None => (0, NO_DEVICE, 0, address),
        Some(Kind::Device) => (DEVICE, 0, address, 0),
        Some(Kind::Managed) => (MANAGED, 0, address, address),
        Some(Kind::Pinned | Kind::Registered(_)) => (HOST, 0, address, address),
    };
    out.set(process, [bytemuck::cast([kind, device as u32]), on_device, on_host])
}

/// The bytes of a `CUpointer_attribute`, which are zeros for an address in no allocation.
fn value(allocation: Option<Allocation>, attribute: u32, address: u64) -> Answer<Vec<u8>> {
    let of = |bytes, read: &dyn Fn(Allocation) -> u64| {
        Ok(allocation.map_or(0, read).to_le_bytes()[..bytes].to_vec())
    };
    match attribute {
        1 => of(8, &|_| PRIMARY),
        2 => of(4, &|own| if own.kind.is_on_card() { DEVICE } else { HOST }.into()),
        3 => of(8, &|_| address),
        4 => of(8, &|own| if own.kind == Kind::Device { 0 } else { address }),
        7 => of(8, &|own| own.number),
        8 => of(4, &|own| (own.kind == Kind::Managed).into()),
        9 => of(4, &|_| 0),
        11 | 19 => of(8, &|own| own.address),
        12 | 18 => of(8, &|own| own.bytes),
        13 => of(4, &|_| 1),
        17 => of(8, &|_| 0),
        _ => Err(Error::NotSupported),
    }
}

fn write_value(process: &Process, out: u64, attribute: u32, address: u64) -> Answer {
    let value = value(process.memory.find(address), attribute, address);
    let why = || format!("does not support attribute {attribute}");
    process.host.write_bytes(out, &value.map_err(|error| process.refuse(error, &why()))?)
}

fn attribute(process: &mut Process, out: u64, attribute: u32, address: u64) -> Answer {
    process.memory.find(address).ok_or(Error::InvalidValue)?;
    write_value(process, out, attribute, address)
}

fn attributes(process: &mut Process, count: u32, [attributes, outs, address]: [u64; 3]) -> Answer {
    let attributes: Vec<u32> = process.host.read_list(attributes, count as usize)?;
    let outs: Vec<u64> = process.host.read_list(outs, count as usize)?;
    (outs.into_iter().zip(attributes))
        .try_for_each(|(out, attribute)| write_value(process, out, attribute, address))
}

fn address_range(process: &mut Process, start: Out<u64>, bytes: Out<u64>, address: u64) -> Answer {
    let allocation = process.memory.find(address).ok_or(Error::NotFound)?;
    start.offer(process, allocation.address)?;
    bytes.offer(process, allocation.bytes)
}

fn device_pointer(process: &mut Process, out: Out<u64>, address: u64) -> Answer {
    let shared = process.memory.find(address).filter(|own| own.kind != Kind::Device);
    shared.ok_or(Error::InvalidValue)?;
    out.set(process, address)
}
