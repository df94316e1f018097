//! The one device: what it is, and its limits.

use super::arguments::{Ordinal, Out};
use super::attributes::{self, terminated};
use super::{Calls, Needs, accept};
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Process, limits};

/// `cudaLimit`.
const STACK: u32 = 0;
const HEAP: u32 = 2;
const LAST_LIMIT: u32 = 6;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Device, "cudaGetDeviceCount cuDeviceGetCount", count);
    calls.add(Device, "cudaGetDevice cudaChooseDevice", first);
    calls.add(Device, "cuDeviceGet", get);
    calls.add(Context, "cuCtxGetDevice", first);
    calls.add(Context, "cudaSetDevice cudaInitDevice", |_: &mut Process, _: Ordinal| Ok(()));
    calls.add(Device, "cudaGetDeviceProperties", properties);
    calls.add(Device, "cudaDeviceGetAttribute cuDeviceGetAttribute", attribute);
    calls.add(Device, "cuDeviceGetName", name);
    calls.add(Device, "cuDeviceTotalMem", total_memory);
    calls.add(Device, "cuDeviceComputeCapability", compute_capability);
    calls.add(Device, "cuDeviceGetUuid", uuid);
    calls.add(Device, "cudaDeviceGetPCIBusId cuDeviceGetPCIBusId", bus);
    calls.add(Device, "cudaDeviceCanAccessPeer cuDeviceCanAccessPeer", can_access_peer);

    calls.add(Context, "cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit", set_limit);
    calls.add(Context, "cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit", get_limit);
    calls.add(Device, "cudaSetDeviceFlags cuCtxSetFlags", set_hint("flags"));
    calls.add(Device, "cudaGetDeviceFlags cuCtxGetFlags", get_hint("flags"));
    let caches = "cudaDeviceSetCacheConfig cudaThreadSetCacheConfig cuCtxSetCacheConfig";
    calls.add(Context, caches, set_hint("cache"));
    let caches = "cudaDeviceGetCacheConfig cudaThreadGetCacheConfig cuCtxGetCacheConfig";
    calls.add(Context, caches, get_hint("cache"));
    calls.add(Context, "cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig", set_hint("banks"));
    calls.add(Context, "cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig", get_hint("banks"));
    calls.add(Device, "cuDevicePrimaryCtxSetFlags", accept);
}

fn count(process: &mut Process, count: Out<u32>) -> Answer {
    count.set(process, 1)
}

fn first(process: &mut Process, device: Out<u32>) -> Answer {
    device.set(process, 0)
}

fn get(process: &mut Process, device: Out<u32>, _: Ordinal) -> Answer {
    device.set(process, 0)
}

fn properties(process: &mut Process, address: u64, _: Ordinal) -> Answer {
    let version = match (process.call.runtime, process.call.name.ends_with("_v2")) {
        // CUDA 12 keeps the plain name for the older struct.
        (Some(12), false) => 11,
        (version, _) => version.unwrap_or_default(),
    };
    process.host.write_bytes(address, &attributes::properties(process.gpu.config(), version))
}

fn attribute(process: &mut Process, value: Out<u32>, number: i32, _: Ordinal) -> Answer {
    if number < 1 {
        return Err(Error::InvalidValue);
    }
    value.set(process, attributes::attribute(process.gpu.config(), number as u32))
}

fn write_text(process: &Process, address: u64, room: i32, text: &str) -> Answer {
    let room = usize::try_from(room).map_err(|_| Error::InvalidValue)?;
    process.host.write_bytes(address, &terminated(text, room))
}

fn name(process: &mut Process, address: u64, room: i32, _: Ordinal) -> Answer {
    write_text(process, address, room, &attributes::name(process.gpu.config()))
}

fn bus(process: &mut Process, address: u64, room: i32, _: Ordinal) -> Answer {
    write_text(process, address, room, "0000:00:00.0")
}

fn total_memory(process: &mut Process, bytes: Out<u64>, _: Ordinal) -> Answer {
    bytes.set(process, process.gpu.config().dram_bytes())
}

fn compute_capability(
    process: &mut Process,
    major: Out<u32>,
    minor: Out<u32>,
    _: Ordinal,
) -> Answer {
    let architecture = process.gpu.config().architecture();
    major.set(process, architecture / 10)?;
    minor.set(process, architecture % 10)
}

fn uuid(process: &mut Process, uuid: Out<[u8; 16]>, _: Ordinal) -> Answer {
    uuid.set(process, attributes::UUID)
}

fn can_access_peer(process: &mut Process, can: Out<u32>, _: Ordinal, _: Ordinal) -> Answer {
    can.set(process, 0)
}

/// The GPU key of a limit, and its value in KiB.
fn limit_key(process: &Process, limit: u32) -> Answer<Option<(&'static str, u32)>> {
    let key = limits(process.gpu.config()).get(limit as usize).copied();
    if limit <= LAST_LIMIT { Ok(key) } else { Err(Error::UnsupportedLimit) }
}

fn set_limit(process: &mut Process, limit: u32, bytes: u64) -> Answer {
    let Some((key, kib)) = limit_key(process, limit)? else {
        process.hints.insert(("limit", limit), bytes);
        return Ok(());
    };
    let asked = u32::try_from(bytes.div_ceil(1024).max(1)).unwrap_or(u32::MAX);
    // The model's frames are not a card's, so a stack that is enough there may not be here.
    let value = if limit == STACK { asked.max(kib) } else { asked };
    if limit == HEAP && process.gpu.device().has_heap() && value != kib {
        return Err(process.refuse(Error::InvalidValue, "comes after a kernel has used the heap"));
    }
    let outcome = process.gpu.set_limit(key, value);
    outcome.map_err(|why| {
        process.refuse(Error::InvalidValue, &format!("fails: {}", why.one_line()))
    })?;
    process.record(Event::Limit { key, value });
    process.hints.insert(("limit", limit), u64::from(asked) << 10);
    Ok(())
}

fn get_limit(process: &mut Process, bytes: Out<u64>, limit: u32) -> Answer {
    let default = limit_key(process, limit)?.map_or(0, |(_, kib)| u64::from(kib) << 10);
    bytes.set(process, process.hints.get(&("limit", limit)).copied().unwrap_or(default))
}

fn set_hint(name: &'static str) -> impl Fn(&mut Process, u32) -> Answer + Copy {
    move |process, value| {
        process.hints.insert((name, 0), value.into());
        Ok(())
    }
}

fn get_hint(name: &'static str) -> impl Fn(&mut Process, Out<u32>) -> Answer + Copy {
    move |process, value| {
        value.set(process, process.hints.get(&(name, 0)).map_or(0, |&own| own as u32))
    }
}
