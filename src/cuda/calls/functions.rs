//! What a program can ask of a kernel, and set: its attributes and its occupancy.

use super::arguments::{In, Out};
use super::launches::Configuration;
use super::{Calls, Needs};
use crate::config::Occupancy;
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::Process;
use crate::cuda::wire::Callback;
use crate::gpu::most_resident;
use crate::program::address::BANK_PARAMS;

/// `CUfunction_attribute`, whose numbers from 8 on are `cudaFuncAttribute`'s too.
const MAX_THREADS: u32 = 0;
const SHARED_BYTES: u32 = 1;
const CONSTANT_BYTES: u32 = 2;
const LOCAL_BYTES: u32 = 3;
const REGISTERS: u32 = 4;
const PTX_TARGET: u32 = 5;
const BINARY_TARGET: u32 = 6;
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const CARVE_OUT: u32 = 9;
const CLUSTER_WIDTH: u32 = 11;
const CLUSTER_DEPTH: u32 = 13;
const LAST_ATTRIBUTE: u32 = 15;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Needs::Nothing, "__cudaGetKernel", same_handle);
    calls.add(Device, "cudaGetKernel cudaGetFuncBySymbol cuKernelGetFunction", same_handle);
    calls.add(Context, "cudaFuncGetAttributes", get_attributes);
    calls.add(Device, "cuFuncGetAttribute cuKernelGetAttribute", get_attribute);
    calls.add(Context, "cudaFuncSetAttribute cuFuncSetAttribute", set_attribute);
    calls.add(Device, "cuKernelSetAttribute", set_kernel_attribute);
    calls.add(Device, "cudaFuncGetName cuFuncGetName cuKernelGetName", name);
    calls.add(Device, "cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo", parameter);
    calls.add(Device, "cudaFuncSetCacheConfig cuFuncSetCacheConfig cuKernelSetCacheConfig", hint);
    calls.add(Device, "cudaFuncSetSharedMemConfig cuFuncSetSharedMemConfig", hint);
    // PyCUDA calls it before each `cuLaunchKernel`, which has a shape of its own.
    calls.add(Device, "cuFuncSetBlockShape", hint);

    let active = "cudaOccupancyMaxActiveBlocksPerMultiprocessor \
        cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags \
        cuOccupancyMaxActiveBlocksPerMultiprocessor \
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags";
    calls.add(Context, active, active_blocks);
    let best = "cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags";
    calls.add(Context, best, best_block);
    calls.add(Context, "cudaOccupancyMaxActiveClusters cuOccupancyMaxActiveClusters", clusters);
}

fn same_handle(process: &mut Process, out: Out<u64>, function: u64) -> Answer {
    process.function(function)?;
    out.set(process, function)
}

fn hint(process: &mut Process, function: u64) -> Answer {
    process.function(function).map(drop)
}

fn name(process: &mut Process, out: Out<u64>, function: u64) -> Answer {
    let name = process.function(function)?.symbol.name.clone();
    let address = process.text_address(&name)?;
    out.set(process, address)
}

fn parameter(
    process: &mut Process,
    [function, index]: [u64; 2],
    offset: Out<u64>,
    bytes: Out<u64>,
) -> Answer {
    let kernel = process.kernel(function)?;
    let parameter = kernel.entry().parameters.get(index as usize).ok_or(Error::InvalidValue)?;
    offset.offer(process, (parameter.offset - BANK_PARAMS).into())?;
    bytes.offer(process, parameter.bytes.into())
}

fn blocks_per_sm(
    process: &mut Process,
    function: u64,
    threads: u32,
    dynamic_bytes: u64,
) -> Answer<u32> {
    let kernel = process.kernel(function)?;
    let is_allowed = dynamic_bytes <= process.function(function)?.dynamic_shared_limit(&kernel)
        && kernel.entry().max_threads.is_none_or(|most| threads <= most);
    let config = process.gpu.config();
    let occupancy = Occupancy::of(config, kernel.needs(config, threads, dynamic_bytes));
    Ok(if is_allowed { occupancy.blocks_per_sm() } else { 0 })
}

/// The sizes of blocks in whole warps, the largest first.
fn block_sizes(process: &Process) -> impl Iterator<Item = u32> + use<> {
    let config = process.gpu.config();
    let warp_size = config.warp_size;
    (1..=config.sm_max_block_threads / warp_size).rev().map(move |warps| warps * warp_size)
}

fn attribute(process: &mut Process, handle: u64, attribute: u32) -> Answer<i64> {
    let kernel = process.kernel(handle)?;
    let entry = kernel.entry();
    let config = process.gpu.config();
    let constants = kernel.module().variables.iter().filter(|own| own.const_offset.is_some());
    Ok(match attribute {
        MAX_THREADS => {
            let fits = |&threads: &u32| {
                Occupancy::of(config, kernel.needs(config, threads, 0)).blocks_per_sm() > 0
            };
            let required = entry.required_block.map(|block| block.iter().product());
            let most = block_sizes(process).find(fits).unwrap_or(0);
            entry.max_threads.or(required).map_or(most, |bound| bound.min(most)).into()
        }
        SHARED_BYTES => entry.shared_bytes.into(),
        CONSTANT_BYTES => constants.map(|variable| variable.bytes as i64).sum(),
        LOCAL_BYTES => kernel.program().functions[0].signature.frame_bytes.into(),
        REGISTERS => kernel.registers().into(),
        PTX_TARGET => {
            ptx_target(kernel.module().source.text()).unwrap_or(config.architecture()).into()
        }
        BINARY_TARGET => config.architecture().into(),
        MAX_DYNAMIC_SHARED_BYTES => process.function(handle)?.dynamic_shared_limit(&kernel) as i64,
        CARVE_OUT => -1,
        CLUSTER_WIDTH..=CLUSTER_DEPTH => {
            let axis = (attribute - CLUSTER_WIDTH) as usize;
            let set = process.function(handle)?.cluster[axis] as i64;
            entry.required_cluster.map_or(set, |cluster| cluster[axis].into())
        }
        _ if attribute <= LAST_ATTRIBUTE => 0,
        _ => return Err(Error::InvalidValue),
    })
}

/// The 80 of `.target sm_80`, by which CUB chooses its tunings.
fn ptx_target(ptx: &str) -> Option<u32> {
    let target = ptx.lines().find_map(|line| line.trim_start().strip_prefix(".target"))?;
    target.split_once("sm_")?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

fn get_attribute(process: &mut Process, out: Out<i32>, number: u32, function: u64) -> Answer {
    let value = attribute(process, function, number)?;
    out.set(process, value as i32)
}

/// A `cudaFuncAttributes` is three sizes and then the other attributes, in order.
fn get_attributes(process: &mut Process, out: u64, function: u64) -> Answer {
    let mut bytes = Vec::new();
    for number in [SHARED_BYTES, CONSTANT_BYTES, LOCAL_BYTES] {
        bytes.extend(attribute(process, function, number)?.to_le_bytes());
    }
    for number in [MAX_THREADS].into_iter().chain(REGISTERS..=CLUSTER_DEPTH) {
        bytes.extend((attribute(process, function, number)? as i32).to_le_bytes());
    }
    bytes.resize(if process.call.runtime == Some(11) { 56 } else { 144 }, 0);
    process.host.write_bytes(out, &bytes)
}

fn set_attribute(process: &mut Process, function: u64, attribute: u32, value: i32) -> Answer {
    let count = || u64::try_from(value).map_err(|_| Error::InvalidValue);
    match attribute {
        MAX_DYNAMIC_SHARED_BYTES => {
            let own = u64::from(process.kernel(function)?.entry().shared_bytes);
            let room = process.gpu.config().max_block_shared_bytes().saturating_sub(own);
            if count()? > room {
                let why = format!("asks for {value} bytes of shared memory, where {room} are left");
                return Err(process.refuse(Error::InvalidValue, &why));
            }
            process.function(function)?.most_dynamic_shared_bytes = Some(count()?);
        }
        CLUSTER_WIDTH..=CLUSTER_DEPTH => {
            process.function(function)?.cluster[(attribute - CLUSTER_WIDTH) as usize] = count()?;
        }
        CARVE_OUT..=LAST_ATTRIBUTE => hint(process, function)?,
        _ => return Err(Error::InvalidValue),
    }
    Ok(())
}

fn set_kernel_attribute(process: &mut Process, attribute: u32, value: i32, kernel: u64) -> Answer {
    set_attribute(process, kernel, attribute, value)
}

fn active_blocks(
    process: &mut Process,
    out: Out<u32>,
    function: u64,
    threads: i32,
    dynamic_bytes: u64,
) -> Answer {
    if threads < 1 {
        return Err(Error::InvalidValue);
    }
    let blocks = blocks_per_sm(process, function, threads as u32, dynamic_bytes)?;
    out.set(process, blocks)
}

/// The largest block of those that fill an SM best, and how many of them fill the GPU.
fn best_block(
    process: &mut Process,
    out_grid: Out<u32>,
    out_threads: Out<u32>,
    [function, bytes_of_threads, fixed_bytes]: [u64; 3],
    limit: u32,
) -> Answer {
    let (mut best_blocks, mut best_threads) = (0, 0);
    for threads in block_sizes(process).map(|size| if limit == 0 { size } else { size.min(limit) })
    {
        let dynamic_bytes = match bytes_of_threads {
            0 => fixed_bytes,
            function => {
                process.host.call(Callback { function, arguments: [threads.into(), 0, 0] })?
            }
        };
        let blocks = blocks_per_sm(process, function, threads, dynamic_bytes)?;
        if blocks * threads > best_blocks * best_threads {
            (best_blocks, best_threads) = (blocks, threads);
        }
    }
    out_grid.set(process, best_blocks * process.gpu.config().sms)?;
    out_threads.set(process, best_threads)
}

fn clusters(
    process: &mut Process,
    out: Out<u32>,
    function: u64,
    In(configuration): In<Configuration>,
) -> Answer {
    let launch = configuration.launch(process)?;
    let product = |extent: [u64; 3]| u32::try_from(extent.into_iter().fold(1, u64::saturating_mul));
    let required = process.kernel(function)?.entry().required_cluster.map(|own| own.map(u64::from));
    let (Ok(threads), Ok(size @ 1..)) =
        (product(launch.block), product(launch.cluster.or(required).unwrap_or([1; 3])))
    else {
        return Err(Error::InvalidValue);
    };
    let blocks = blocks_per_sm(process, function, threads, launch.shared_bytes)?;
    out.set(process, most_resident(process.gpu.config(), blocks, size) / size)
}
