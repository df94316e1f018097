//! What nvcc's own code tells the runtime before `main` and after it (`crt/host_runtime.h`).

use super::{Calls, Needs, accept, initialise};
use crate::cuda::error::Answer;
use crate::cuda::process::{Function, Process, Reference, Symbol};
use crate::cuda::wire::Reply;

pub fn add(calls: &mut Calls) {
    calls.add(Needs::Nothing, "__cudaRegisterFatBinary", fat_binary);
    calls.add(Needs::Nothing, "__cudaRegisterFunction", function);
    calls.add(Needs::Nothing, "__cudaRegisterVar", variable);
    calls.add(Needs::Nothing, "__cudaRegisterManagedVar", managed_variable);
    calls.add(Needs::Nothing, "__cudaRegisterTexture", texture);
    calls.add(Needs::Nothing, "__cudaRegisterFatBinaryEnd __cudaRegisterSurface", accept);
    calls.add(Needs::Nothing, "__cudaInitModule", init_module);
    calls.add(Needs::Nothing, "__cudaUnregisterFatBinary", Process::unload_module);
}

/// Whether a forked child inherits what the call did.
pub fn is_registration(name: &str) -> bool {
    name.starts_with("__cudaRegister")
}

fn fat_binary(process: &mut Process, wrapper: u64) -> Answer {
    process.call.reply = Some(Reply::Value(process.register_module(wrapper)?));
    Ok(())
}

fn function(process: &mut Process, module: u64, stub: u64, _: u64, name: String) -> Answer {
    let function = || Function::new(Symbol { module, name });
    process.modules.functions.entry(stub).or_insert_with(function);
    Ok(())
}

fn variable(process: &mut Process, module: u64, twin: u64, _: u64, name: String) -> Answer {
    process.modules.symbols.entry(twin).or_insert(Symbol { module, name });
    Ok(())
}

fn managed_variable(
    process: &mut Process,
    module: u64,
    pointer: u64,
    _: u64,
    name: String,
) -> Answer {
    process.register_managed(Symbol { module, name }, pointer)
}

fn texture(
    process: &mut Process,
    [module, twin]: [u64; 2],
    name: String,
    _name_in_cpp: u64,
    _dimensions: u32,
    read_mode: u32,
) -> Answer {
    let reference =
        Reference { symbol: Symbol { module, name }, reads_fractions: read_mode != 0, bound: None };
    process.textures.references.insert(twin, reference);
    Ok(())
}

/// Comes before the host's first use of a managed variable.
fn init_module(process: &mut Process, module: u64) -> Answer {
    initialise(process)?;
    process.load_variables(module)?;
    process.call.reply = Some(Reply::Value(1));
    Ok(())
}
