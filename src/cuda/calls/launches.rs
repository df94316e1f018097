//! The ways to launch a kernel.

use bytemuck::{Pod, Zeroable};

use super::arguments::{Dim3, In, Out};
use super::{Calls, Needs};
use crate::cuda::error::{Answer, Error};
use crate::cuda::process::{Arguments, Process, Stream};
use crate::gpu::Launch;

/// Of `cudaLaunchAttributeID`. The others ask for an order that launches have anyway, or are hints.
const COOPERATIVE: u32 = 2;
const CLUSTER: u32 = 4;
const EVENTS: [u32; 2] = [7, 12];

pub fn add(calls: &mut Calls) {
    use Needs::{Context, Nothing};
    calls.add(Nothing, "__cudaPushCallConfiguration", push_configuration);
    calls.add(Nothing, "__cudaPopCallConfiguration", pop_configuration);
    calls.add(Context, "cudaLaunchKernel __cudaLaunchKernel cudaLaunchCooperativeKernel", launch);
    calls.add(Context, "cuLaunchKernel cuLaunchCooperativeKernel", launch_by_driver);
    calls.add(Context, "cudaLaunchKernelExC cuLaunchKernelEx", launch_configured);
}

fn push_configuration(
    process: &mut Process,
    Dim3(grid): Dim3,
    Dim3(block): Dim3,
    [shared_bytes, stream]: [u64; 2],
) -> Answer {
    let launch = Launch { shared_bytes, ..Launch::new(grid, block) };
    process.thread().configurations.push((launch, stream));
    Ok(())
}

fn pop_configuration(
    process: &mut Process,
    grid: Out<[u32; 3]>,
    block: Out<[u32; 3]>,
    shared_bytes: Out<u64>,
    out_stream: Out<u64>,
) -> Answer {
    let (launch, stream) =
        process.thread().configurations.pop().ok_or(Error::MissingConfiguration)?;
    grid.set(process, launch.grid.map(|size| size as u32))?;
    block.set(process, launch.block.map(|size| size as u32))?;
    shared_bytes.set(process, launch.shared_bytes)?;
    out_stream.set(process, stream)
}

fn shaped(process: &Process, grid: [u64; 3], block: [u64; 3], shared_bytes: u64) -> Launch {
    let cooperative = process.call.name.contains("Cooperative");
    Launch { shared_bytes, cooperative, ..Launch::new(grid, block) }
}

fn launch(
    process: &mut Process,
    function: u64,
    Dim3(grid): Dim3,
    Dim3(block): Dim3,
    [list, shared_bytes]: [u64; 2],
    _: Stream,
) -> Answer {
    process.launch(function, shaped(process, grid, block, shared_bytes), Arguments::Listed(list))
}

fn launch_by_driver(
    process: &mut Process,
    function: u64,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    _: Stream,
    [list, extra]: [u64; 2],
) -> Answer {
    let launch = shaped(process, grid.map(u64::from), block.map(u64::from), shared_bytes.into());
    let arguments = arguments(process, list, if launch.cooperative { 0 } else { extra })?;
    process.launch(function, launch, arguments)
}

/// `extra` is a list of keys and values that ends at a key of 0.
fn arguments(process: &Process, list: u64, extra: u64) -> Answer<Arguments> {
    const BUFFER: u64 = 1;
    const SIZE: u64 = 2;
    if list != 0 || extra == 0 {
        return Ok(Arguments::Listed(list));
    }
    let host = &process.host;
    let mut address = 0;
    let mut bytes = 0;
    for entry in (extra..).step_by(16) {
        match host.read(entry)? {
            0 => break,
            BUFFER => address = host.read(entry + 8)?,
            SIZE => bytes = host.read(host.read(entry + 8)?)?,
            _ => return Err(Error::InvalidValue),
        }
    }
    Ok(Arguments::Packed { address, bytes })
}

/// `cudaLaunchConfig_t` and `CUlaunchConfig`. The driver's has 32 bits of shared memory, and padding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Configuration {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u64,
    stream: u64,
    attributes: u64,
    count: u32,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl Configuration {
    pub fn launch(&self, process: &Process) -> Answer<Launch> {
        let bits = if process.call.runtime.is_some() { u64::MAX } else { u32::MAX.into() };
        let [grid, block] = [self.grid, self.block].map(|extent| extent.map(u64::from));
        let mut launch = shaped(process, grid, block, self.shared_bytes & bits);
        for Attribute { id, value, .. } in
            process.host.read_list(self.attributes, self.count as usize)?
        {
            match id {
                COOPERATIVE => launch.cooperative = value[0] != 0,
                CLUSTER => launch.cluster = Some([0, 1, 2].map(|axis| value[axis].into())),
                _ if EVENTS.contains(&id) => {
                    return Err(
                        process.refuse(Error::NotSupported, "supports no events as attributes")
                    );
                }
                _ => {}
            }
        }
        // Programs give this to cards that have no clusters too.
        launch.cluster = launch.cluster.filter(|&cluster| cluster != [1; 3]);
        Ok(launch)
    }
}

fn launch_configured(
    process: &mut Process,
    In(configuration): In<Configuration>,
    [function, list, extra]: [u64; 3],
) -> Answer {
    process.stream(configuration.stream)?;
    let arguments =
        arguments(process, list, if process.call.runtime.is_some() { 0 } else { extra })?;
    process.launch(function, configuration.launch(process)?, arguments)
}
