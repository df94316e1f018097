//! Modules that a program loads itself, libraries, which are the same here, and the linker.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::arguments::Out;
use super::{Calls, Needs};
use crate::cuda::error::{Answer, Error};
use crate::cuda::image::{self, Image};
use crate::cuda::process::{Process, Symbol};

/// Of `CUjit_option`.
const MAX_REGISTERS: u32 = 0;
const LOG_SIZES: [u32; 2] = [4, 6];
/// Of `CUjitInputType`, after cubins, PTX and fat binaries: host objects, libraries and NVVM IR.
const FIRST_OTHER_INPUT: u32 = 3;

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Device};
    calls.add(Context, "cuModuleLoadData cuModuleLoadFatBinary", load);
    calls.add(Context, "cuModuleLoadDataEx", load_with_options);
    calls.add(Device, "cuLibraryLoadData cudaLibraryLoadData", load_library);
    calls.add(Device, "cuModuleLoad cuLibraryLoadFromFile cudaLibraryLoadFromFile", load_file);
    calls.add(Device, "cuModuleUnload cuLibraryUnload cudaLibraryUnload", Process::unload_module);
    calls.add(Device, "cuModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel", kernel);
    calls.add(Context, "cuModuleGetGlobal cuLibraryGetGlobal cudaLibraryGetGlobal", variable);
    calls.add(Context, "cuLibraryGetManaged cudaLibraryGetManaged", variable);
    calls.add(Device, "cuLibraryGetModule", module_of_library);
    calls.add(Device, "cuFuncGetModule cuKernelGetLibrary", module_of_kernel);

    calls.add(Device, "cuLinkCreate", create_linker);
    calls.add(Device, "cuLinkAddData", link_data);
    calls.add(Device, "cuLinkAddFile", link_file);
    calls.add(Device, "cuLinkComplete", complete_link);
    calls.add(Device, "cuLinkDestroy", destroy_linker);
}

/// Leaves the compiler's logs empty, as what we have to say goes to the terminal.
fn take_options(process: &Process, count: u32, options: u64, values: u64) -> Answer {
    let options: Vec<u32> = process.host.read_list(options, count as usize)?;
    for (option, value) in options.into_iter().zip((values..).step_by(8)) {
        if LOG_SIZES.contains(&option) {
            process.host.write(value, 0_u64)?;
        } else if option == MAX_REGISTERS {
            process.warn("CU_JIT_MAX_REGISTERS is not modelled; `.maxnreg` in the PTX is");
        }
    }
    Ok(())
}

fn load(process: &mut Process, out: Out<u64>, address: u64) -> Answer {
    let handle = process.load_module(&image::fetch(&process.host, address)?)?;
    out.set(process, handle)
}

fn load_with_options(
    process: &mut Process,
    out: Out<u64>,
    address: u64,
    count: u32,
    [options, values]: [u64; 2],
) -> Answer {
    take_options(process, count, options, values)?;
    load(process, out, address)
}

fn load_library(
    process: &mut Process,
    out: Out<u64>,
    [address, options, values]: [u64; 3],
    count: u32,
) -> Answer {
    load_with_options(process, out, address, count, [options, values])
}

/// A path is from the program's working directory, which need not be ours.
fn read_file(process: &Process, path: u64) -> Answer<Vec<u8>> {
    let path = process.host.read_terminated(path)?;
    let path = Path::new(OsStr::from_bytes(&path));
    fs::read(Path::new(&format!("/proc/{}/cwd", process.call.thread)).join(path)).map_err(|error| {
        process.refuse(Error::FileNotFound, &format!("cannot read `{}`: {error}", path.display()))
    })
}

fn load_file(process: &mut Process, out: Out<u64>, path: u64) -> Answer {
    let handle = process.load_module(&[read_file(process, path)?])?;
    out.set(process, handle)
}

fn kernel(process: &mut Process, out: Out<u64>, module: u64, name: String) -> Answer {
    let handle = process.kernel_handle(Symbol { module, name })?;
    out.set(process, handle)
}

fn variable(
    process: &mut Process,
    address: Out<u64>,
    bytes: Out<u64>,
    module: u64,
    name: String,
) -> Answer {
    let variable = process.variable(&Symbol { module, name })?;
    address.offer(process, variable.address)?;
    bytes.offer(process, variable.bytes)
}

fn module_of_library(process: &mut Process, out: Out<u64>, library: u64) -> Answer {
    out.set(process, library)
}

fn module_of_kernel(process: &mut Process, out: Out<u64>, function: u64) -> Answer {
    let module = process.function(function)?.symbol.module;
    out.set(process, module)
}

fn create_linker(
    process: &mut Process,
    count: u32,
    [options, values]: [u64; 2],
    out: Out<u64>,
) -> Answer {
    take_options(process, count, options, values)?;
    let handle = process.new_handle();
    process.links.insert(handle, Image::default());
    out.set(process, handle)
}

fn link(process: &mut Process, linker: u64, kind: u32, bytes: &[u8]) -> Answer {
    if kind >= FIRST_OTHER_INPUT {
        return Err(process.refuse(Error::NotSupported, "takes only PTX, cubins and fat binaries"));
    }
    let architecture = process.gpu.config().architecture();
    let image = process.links.get_mut(&linker).ok_or(Error::InvalidHandle)?;
    image.add(bytes, architecture).map_err(|_| Error::InvalidImage)
}

fn link_data(process: &mut Process, linker: u64, kind: u32, [address, bytes]: [u64; 2]) -> Answer {
    link(process, linker, kind, &process.host.read_list(address, bytes as usize)?)
}

fn link_file(process: &mut Process, linker: u64, kind: u32, path: u64) -> Answer {
    // Tools add it whether or not a kernel launches others, which is refused where it happens.
    if process.host.read_terminated(path)?.ends_with(b"libcudadevrt.a") {
        return Ok(());
    }
    link(process, linker, kind, &read_file(process, path)?)
}

/// What the program takes for a cubin is PTX, which loads as well.
fn complete_link(process: &mut Process, linker: u64, address: Out<u64>, bytes: Out<u64>) -> Answer {
    let image = process.links.get(&linker).ok_or(Error::InvalidHandle)?;
    let source = image.linked("linked.ptx", process.gpu.config().architecture());
    let source = source.map_err(|refusal| process.report(refusal))?;
    let text = process.text_address(source.text())?;
    address.set(process, text)?;
    bytes.offer(process, source.text().len() as u64 + 1)
}

fn destroy_linker(process: &mut Process, linker: u64) -> Answer {
    process.links.remove(&linker).map(drop).ok_or(Error::InvalidHandle)
}
