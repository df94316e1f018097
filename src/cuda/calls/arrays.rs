//! Arrays, and the copies that may have one at either end.

use bytemuck::{Pod, Zeroable};

use super::arguments::{Direction, In, Order, Out};
use super::{Calls, Needs};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Array, End, Extent, Format, Kind, Owner, Process};

/// Of an array's flags, those for layers, cube maps and sparse or deferred memory.
const UNSUPPORTED_FLAGS: u32 = 0x01 | 0x04 | 0x40 | 0x80;

pub fn add(calls: &mut Calls) {
    use Needs::Context;
    calls.add(Context, "cudaMallocArray", allocate_flat);
    calls.add(Context, "cudaMalloc3DArray", allocate);
    calls.add(Context, "cudaFreeArray", free);
    calls.add(Context, "cudaGetChannelDesc", format);
    calls.add(Context, "cudaArrayGetInfo", info);
    calls.add(Context, "cudaMemcpyToArray cudaMemcpyToArrayAsync", copy_to);
    calls.add(Context, "cudaMemcpyFromArray cudaMemcpyFromArrayAsync", copy_from);
    calls.add(Context, "cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync", copy_rows_to);
    calls.add(Context, "cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync", copy_rows_from);
    calls.add(Context, "cudaMemcpy3D cudaMemcpy3DAsync", copy_slices);
}

fn allocate_flat(
    process: &mut Process,
    out: Out<u64>,
    format: In<Format>,
    [width, height]: [u64; 2],
    flags: u32,
) -> Answer {
    allocate(process, out, format, In([width, height, 0]), flags)
}

fn allocate(
    process: &mut Process,
    out: Out<u64>,
    In(format): In<Format>,
    In(shape): In<[u64; 3]>,
    flags: u32,
) -> Answer {
    if flags & UNSUPPORTED_FLAGS != 0 {
        return Err(
            process.refuse(Error::NotSupported, "supports no layered, cube or sparse arrays")
        );
    }
    if shape[0] == 0 || shape[1] == 0 && shape[2] != 0 {
        return Err(Error::InvalidValue);
    }
    let bytes =
        shape.iter().fold(format.texel_bytes()?, |bytes, &size| bytes.saturating_mul(size.max(1)));
    let allocation = process.allocate(Kind::Device, bytes, Owner::Array)?;
    let handle = process.new_handle();
    process.textures.arrays.insert(handle, Array { allocation, format, shape, flags });
    out.set(process, handle)
}

fn free(process: &mut Process, handle: u64, _: Order) -> Answer {
    match process.textures.arrays.remove(&handle) {
        Some(array) => process.free(array.allocation),
        None if handle == 0 => Ok(()),
        None => Err(Error::InvalidHandle),
    }
}

fn format(process: &mut Process, out: Out<Format>, handle: u64) -> Answer {
    out.set(process, process.array(handle)?.format)
}

fn info(
    process: &mut Process,
    format: Out<Format>,
    shape: Out<Extent>,
    flags: Out<u32>,
    handle: u64,
) -> Answer {
    let array = process.array(handle)?;
    format.offer(process, array.format)?;
    shape.offer(process, array.shape)?;
    flags.offer(process, array.flags)
}

/// Where in an array a copy starts, from its handle, a byte and a row.
fn within(process: &Process, [handle, byte, row]: [u64; 3]) -> Answer<End> {
    process.array(handle)?.end()?.at([byte, row, 0])
}

fn copy_to(
    process: &mut Process,
    to: [u64; 3],
    [from, bytes]: [u64; 2],
    direction: Direction,
    _: Order,
) -> Answer {
    process.copy(within(process, to)?, End::flat(from, direction.from_device), [bytes, 1, 1])
}

fn copy_from(
    process: &mut Process,
    to: u64,
    from: [u64; 3],
    bytes: u64,
    direction: Direction,
    _: Order,
) -> Answer {
    process.copy(End::flat(to, direction.to_device), within(process, from)?, [bytes, 1, 1])
}

fn copy_rows_to(
    process: &mut Process,
    to: [u64; 3],
    from: [u64; 2],
    [bytes, rows]: [u64; 2],
    direction: Direction,
    _: Order,
) -> Answer {
    process.copy(within(process, to)?, End::rows(from, direction.from_device), [bytes, rows, 1])
}

fn copy_rows_from(
    process: &mut Process,
    to: [u64; 2],
    from: [u64; 3],
    [bytes, rows]: [u64; 2],
    direction: Direction,
    _: Order,
) -> Answer {
    process.copy(End::rows(to, direction.to_device), within(process, from)?, [bytes, rows, 1])
}

/// Half of a `cudaMemcpy3DParms`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Side {
    array: u64,
    position: [u64; 3],
    pitched: [u64; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SlicesCopy {
    from: Side,
    to: Side,
    extent: Extent,
    kind: u32,
    padding: u32,
}

impl Side {
    /// And the bytes of an element, which is a texel of an array and a byte otherwise.
    fn end(self, process: &Process, is_said_on_device: bool) -> Answer<(End, u64)> {
        let (end, element) = match (self.array, self.pitched[0]) {
            (0, _) => (End::slices(self.pitched, is_said_on_device), 1),
            (handle, 0) => {
                let array = process.array(handle)?;
                (array.end()?, array.format.texel_bytes()?)
            }
            _ => return Err(Error::InvalidValue),
        };
        let [x, y, z] = self.position;
        Ok((end.at([x.saturating_mul(element), y, z])?, element))
    }
}

fn copy_slices(process: &mut Process, In(copy): In<SlicesCopy>, _: Order) -> Answer {
    let direction = Direction::of(copy.kind)?;
    let (to, to_element) = copy.to.end(process, direction.to_device)?;
    let (from, from_element) = copy.from.end(process, direction.from_device)?;
    let [width, rows, slices] = copy.extent;
    process.copy(to, from, [width.saturating_mul(to_element.max(from_element)), rows, slices])
}
