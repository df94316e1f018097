//! Contexts, and the calls that wait for the whole device or reset it.

use super::arguments::{Ordinal, Out};
use super::{Calls, Needs};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{PRIMARY, Process};

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    let waits = "cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize";
    calls.add(Context, waits, Process::synchronise);
    calls.add(Device, "cudaDeviceReset cudaThreadExit cuDevicePrimaryCtxReset", Process::reset);
    calls.add(Device, "cuCtxCreate", create);
    calls.add(Device, "cuCtxDestroy cuCtxDetach", Process::release_context);
    calls.add(Context, "cuCtxAttach", attach);
    calls.add(Device, "cuDevicePrimaryCtxRetain", retain_primary);
    calls.add(Device, "cuDevicePrimaryCtxRelease", release_primary);
    calls.add(Device, "cuDevicePrimaryCtxGetState", primary_state);
    calls.add(Device, "cuCtxPushCurrent", push);
    calls.add(Device, "cuCtxPopCurrent", pop);
    calls.add(Device, "cuCtxSetCurrent", set_current);
    calls.add(Device, "cuCtxGetCurrent", get_current);
    calls.add(Device, "cuCtxGetId", id);
    calls.add(Device, "cuCtxGetApiVersion", api_version);
}

fn create(process: &mut Process, out: Out<u64>) -> Answer {
    let context = process.new_handle();
    out.set(process, context)?;
    process.contexts.retain(context);
    push(process, context)
}

fn attach(process: &mut Process, out: Out<u64>) -> Answer {
    let context = process.current_context()?;
    process.contexts.retain(context);
    out.set(process, context)
}

fn retain_primary(process: &mut Process, out: Out<u64>, _: Ordinal) -> Answer {
    out.set(process, PRIMARY)?;
    process.contexts.retain(PRIMARY);
    Ok(())
}

fn release_primary(process: &mut Process, _: Ordinal) -> Answer {
    process.release_context(PRIMARY)
}

fn primary_state(
    process: &mut Process,
    _: Ordinal,
    flags: Out<u32>,
    is_active: Out<u32>,
) -> Answer {
    flags.offer(process, 0)?;
    is_active.offer(process, process.contexts.is_alive(PRIMARY).into())
}

fn push(process: &mut Process, context: u64) -> Answer {
    if !process.contexts.is_known(context) {
        return Err(Error::InvalidContext);
    }
    process.thread().contexts.push(context);
    Ok(())
}

fn pop(process: &mut Process, out: Out<u64>) -> Answer {
    let context = process.thread().contexts.pop().ok_or(Error::InvalidContext)?;
    out.offer(process, context)
}

fn set_current(process: &mut Process, context: u64) -> Answer {
    if context != 0 && !process.contexts.is_known(context) {
        return Err(Error::InvalidContext);
    }
    let stack = &mut process.thread().contexts;
    stack.pop();
    stack.extend((context != 0).then_some(context));
    Ok(())
}

fn get_current(process: &mut Process, out: Out<u64>) -> Answer {
    let context = process.thread().contexts.last().copied();
    out.set(process, context.unwrap_or(0))
}

fn id(process: &mut Process, context: u64, id: Out<u64>) -> Answer {
    let context = if context == 0 { process.current_context()? } else { context };
    id.set(process, context)
}

fn api_version(process: &mut Process, _context: u64, version: Out<u32>) -> Answer {
    /// The interface of contexts has not changed since CUDA 3.2.
    const VERSION: u32 = 3020;
    version.set(process, VERSION)
}
