//! The libraries themselves: their versions, their errors and their entry points.

use std::sync::atomic::Ordering;

use super::arguments::Out;
use super::{Calls, Needs, accept, initialise};
use crate::cuda::binary::private_interfaces;
use crate::cuda::error::{Answer, Description, Error};
use crate::cuda::process::Process;
use crate::cuda::wire::Reply;

/// A driver runs the programs of every runtime up to its own major version.
const DRIVER_VERSION: u32 = 13_000;

pub fn add(calls: &mut Calls) {
    calls.add(Needs::Nothing, "cuInit", initialise);
    calls.add(Needs::Nothing, "cudaDriverGetVersion cuDriverGetVersion", driver_version);
    calls.add(Needs::Nothing, "cudaRuntimeGetVersion", runtime_version);
    calls.add(Needs::Nothing, "cudaGetLastError", get_last_error);
    calls.add(Needs::Nothing, "cudaPeekAtLastError", peek_at_last_error);
    calls.add(Needs::Nothing, "cudaGetErrorName cudaGetErrorString", runtime_error_text);
    calls.add(Needs::Nothing, "cuGetErrorName cuGetErrorString", driver_error_text);
    calls.add(Needs::Nothing, "cuGetProcAddress", procedure_address);
    calls.add(Needs::Nothing, "cudaGetDriverEntryPoint", entry_point);
    calls.add(Needs::Nothing, "cudaGetDriverEntryPointByVersion", procedure_address);
    calls.add(Needs::Nothing, "cuGetExportTable", export_table);
    calls.add(Needs::Device, "cudaProfilerStart cudaProfilerStop", accept);
    calls.add(Needs::Device, "cuProfilerStart cuProfilerStop", accept);
}

fn driver_version(process: &mut Process, version: Out<u32>) -> Answer {
    version.set(process, DRIVER_VERSION)
}

fn runtime_version(process: &mut Process, version: Out<u32>) -> Answer {
    match process.call.runtime {
        Some(11) => version.set(process, 11_080),
        Some(12) => version.set(process, 12_090),
        _ => version.set(process, DRIVER_VERSION),
    }
}

fn peek_at_last_error(process: &mut Process) -> Answer {
    let error = process.thread().last_error.or(process.sticky);
    process.call.reply = Some(Reply::Value(error.map_or(0, |error| error as u64)));
    Ok(())
}

fn get_last_error(process: &mut Process) -> Answer {
    peek_at_last_error(process)?;
    process.thread().last_error = None;
    Ok(())
}

fn error_text(process: &Process, code: u32) -> Option<&'static str> {
    let description = Description::of(code)?;
    Some(match process.call.name.as_str() {
        "cudaGetErrorName" => description.runtime,
        "cuGetErrorName" => description.driver,
        _ => description.text,
    })
}

fn runtime_error_text(process: &mut Process, code: u32) -> Answer {
    let text = error_text(process, code).unwrap_or("unrecognized error code");
    process.call.reply = Some(Reply::Value(process.text_address(text)?));
    Ok(())
}

fn driver_error_text(process: &mut Process, code: u32, out: Out<u64>) -> Answer {
    let address = error_text(process, code).map(|text| process.text_address(text)).transpose()?;
    out.set(process, address.unwrap_or(0))?;
    address.map(drop).ok_or(Error::InvalidValue)
}

fn procedure_address(
    process: &mut Process,
    name: String,
    address: Out<u64>,
    version: u32,
    _flags: u64,
    status: Out<u32>,
) -> Answer {
    // Of the calls that are answered, only this one's versions differ in what we read.
    let is_later = name == "cuGetProcAddress" && version >= 12_000;
    let found = process.host.look_up(if is_later { "cuGetProcAddress_v2" } else { &name })?;
    address.set(process, found)?;
    let has_status = process.call.name != "cuGetProcAddress" && process.call.runtime != Some(11);
    match has_status {
        true => status.offer(process, (found == 0).into()),
        false if found == 0 => Err(Error::NotFound),
        false => Ok(()),
    }
}

fn entry_point(
    process: &mut Process,
    name: String,
    address: Out<u64>,
    flags: u64,
    status: Out<u32>,
) -> Answer {
    let version = 1000 * process.call.runtime.unwrap_or(0) as u32;
    procedure_address(process, name, address, version, flags, status)
}

/// NVIDIA's private tables are not imitated. Its compilers ask for them too, and go on without.
fn export_table(process: &mut Process, table: Out<u64>) -> Answer {
    // Only the static runtime asks straight after looking up its entry points.
    if process.call.previous.starts_with("cuGetProcAddress") {
        process.session.messages.warn(private_interfaces());
    }
    process.session.may_lack_tables.store(true, Ordering::Relaxed);
    table.set(process, 0)?;
    Err(Error::NotSupported)
}
