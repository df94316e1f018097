//! Streams, which are labels, and events, which read the simulated clock.

use super::arguments::Out;
use super::{Calls, Needs, accept};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Marker, Process, Stream};
use crate::cuda::wire::{Callback, Reply};

const DISABLE_TIMING: u32 = 2;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Context, "cudaStreamCreate", |process: &mut Process, out| create(process, out, 0, 0));
    calls.add(Context, "cudaStreamCreateWithFlags cuStreamCreate", create_with_flags);
    calls.add(Context, "cudaStreamCreateWithPriority cuStreamCreateWithPriority", create);
    calls.add(Device, "cudaStreamDestroy cuStreamDestroy", destroy);
    calls.add(Context, "cudaStreamSynchronize cudaStreamQuery", wait);
    calls.add(Context, "cuStreamSynchronize cuStreamQuery", wait);
    calls.add(Context, "cudaStreamWaitEvent cuStreamWaitEvent", wait_for_event);
    calls.add(Context, "cudaStreamGetFlags cuStreamGetFlags", flags);
    calls.add(Context, "cudaStreamGetPriority cuStreamGetPriority", priority);
    calls.add(Context, "cuStreamGetCtx", context);
    calls.add(Context, "cudaStreamGetDevice cuStreamGetDevice", zero);
    calls.add(Context, "cudaStreamIsCapturing cuStreamIsCapturing", zero);
    calls.add(Context, "cudaStreamGetCaptureInfo cuStreamGetCaptureInfo", zero);
    calls.add(Context, "cudaStreamGetId cuStreamGetId", id);
    let modes = "cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode";
    calls.add(Device, modes, accept);
    calls.add(Context, "cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange", priorities);
    calls.add(Context, "cudaStreamAddCallback cuStreamAddCallback", add_callback);
    calls.add(Context, "cudaLaunchHostFunc cuLaunchHostFunc", launch_host_function);

    calls.add(Context, "cudaEventCreate", |process: &mut Process, out| {
        create_event(process, out, 0)
    });
    calls.add(Context, "cudaEventCreateWithFlags cuEventCreate", create_event);
    calls.add(Device, "cudaEventDestroy cuEventDestroy", destroy_event);
    calls.add(Context, "cudaEventRecord cudaEventRecordWithFlags", record);
    calls.add(Context, "cuEventRecord cuEventRecordWithFlags", record);
    calls.add(Device, "cudaEventSynchronize cudaEventQuery", wait_until);
    calls.add(Device, "cuEventSynchronize cuEventQuery", wait_until);
    calls.add(Device, "cudaEventElapsedTime cuEventElapsedTime", elapsed_time);
}

fn create(process: &mut Process, out: Out<u64>, flags: u32, priority: i32) -> Answer {
    let handle = process.new_handle();
    process.streams.insert(handle, Stream { flags, priority });
    out.set(process, handle)
}

fn create_with_flags(process: &mut Process, out: Out<u64>, flags: u32) -> Answer {
    create(process, out, flags, 0)
}

fn destroy(process: &mut Process, handle: u64) -> Answer {
    process.streams.remove(&handle).map(drop).ok_or(Error::InvalidHandle)
}

fn wait(process: &mut Process, _: Stream) -> Answer {
    process.synchronise()
}

fn wait_for_event(process: &mut Process, _: Stream, event: u64) -> Answer {
    marker(process, event).map(drop)
}

fn flags(process: &mut Process, stream: Stream, out: Out<u32>) -> Answer {
    out.set(process, stream.flags)
}

fn priority(process: &mut Process, stream: Stream, out: Out<i32>) -> Answer {
    out.set(process, stream.priority)
}

fn context(process: &mut Process, _: Stream, out: Out<u64>) -> Answer {
    let context = process.current_context()?;
    out.set(process, context)
}

fn id(process: &mut Process, handle: u64, out: Out<u64>) -> Answer {
    process.stream(handle)?;
    out.set(process, handle)
}

fn zero(process: &mut Process, _: Stream, out: Out<u32>) -> Answer {
    out.set(process, 0)
}

fn priorities(process: &mut Process, least: Out<i32>, greatest: Out<i32>) -> Answer {
    least.offer(process, 0)?;
    greatest.offer(process, -1)
}

fn add_callback(process: &mut Process, [stream, function, data]: [u64; 3]) -> Answer {
    process.stream(stream)?;
    let status = process.synchronise().err().map_or(0, |error| error as u64);
    call_back(process, Callback { function, arguments: [stream, status, data] })
}

fn launch_host_function(process: &mut Process, _: Stream, [function, data]: [u64; 2]) -> Answer {
    process.synchronise()?;
    call_back(process, Callback { function, arguments: [data, 0, 0] })
}

fn call_back(process: &mut Process, callback: Callback) -> Answer {
    if callback.function == 0 {
        return Err(Error::InvalidValue);
    }
    process.call.reply = Some(Reply::After(callback));
    Ok(())
}

fn marker(process: &mut Process, event: u64) -> Answer<&mut Marker> {
    process.events.get_mut(&event).ok_or(Error::InvalidHandle)
}

fn create_event(process: &mut Process, out: Out<u64>, flags: u32) -> Answer {
    let handle = process.new_handle();
    process.events.insert(handle, Marker { is_timed: flags & DISABLE_TIMING == 0, recorded: None });
    out.set(process, handle)
}

fn destroy_event(process: &mut Process, event: u64) -> Answer {
    process.events.remove(&event).map(drop).ok_or(Error::InvalidHandle)
}

fn record(process: &mut Process, event: u64, _: Stream) -> Answer {
    marker(process, event)?.recorded = Some(process.clock);
    Ok(())
}

fn wait_until(process: &mut Process, event: u64) -> Answer {
    marker(process, event)?;
    process.synchronise()
}

fn elapsed_time(process: &mut Process, milliseconds: Out<f32>, start: u64, end: u64) -> Answer {
    process.synchronise()?;
    let mut reading = |event| {
        let Marker { is_timed, recorded } = *marker(process, event)?;
        recorded.filter(|_| is_timed).ok_or(Error::InvalidHandle)
    };
    let (start, end) = (reading(start)?, reading(end)?);
    if start.untimed != end.untimed {
        process.warn("the time between two events leaves out the kernels that were not timed");
    }
    milliseconds.set(process, ((end.ns - start.ns) / 1e6) as f32)
}
