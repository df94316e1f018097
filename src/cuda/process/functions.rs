//! A program's kernels, each compiled for the GPU when it is first used.

use std::sync::Arc;

use super::modules::Code;
use super::{Process, Symbol};
use crate::cuda::error::{Answer, Error, Refusal};
use crate::cuda::image::Compiled;
use crate::diagnostic::Diagnostic;
use crate::gpu::Kernel;
use crate::program::{Usage, plain_name};

/// The shared memory that a block may have without asking (CUDA Programming Guide).
pub const DEFAULT_SHARED_BYTES: u64 = 48 << 10;

pub struct Function {
    pub symbol: Symbol,
    ready: Option<Result<Ready, Refusal>>,
    /// What the program has asked for; `None` for what the default leaves.
    pub most_dynamic_shared_bytes: Option<u64>,
    /// The cluster that its launches have unless they say otherwise; 0 along an axis that is not set.
    pub cluster: [u64; 3],
}

#[derive(Clone)]
pub struct Ready {
    pub kernel: Kernel,
    /// What ptxas made of it, where the program says.
    pub usage: Option<Usage>,
}

impl Function {
    pub fn new(symbol: Symbol) -> Self {
        Self { symbol, ready: None, most_dynamic_shared_bytes: None, cluster: [0; 3] }
    }

    pub fn dynamic_shared_limit(&self, kernel: &Kernel) -> u64 {
        let left = DEFAULT_SHARED_BYTES.saturating_sub(kernel.entry().shared_bytes.into());
        self.most_dynamic_shared_bytes.unwrap_or(left)
    }
}

impl Process {
    pub fn function(&mut self, handle: u64) -> Answer<&mut Function> {
        self.modules.functions.get_mut(&handle).ok_or(Error::InvalidFunction)
    }

    /// The kernel, for a call that asks about it.
    pub fn kernel(&mut self, handle: u64) -> Answer<Kernel> {
        let ready = self.prepare(handle)?.map_err(|refusal| self.report(refusal))?;
        Ok(ready.kernel)
    }

    pub(super) fn prepare(&mut self, handle: u64) -> Answer<Result<Ready, Refusal>> {
        let Function { symbol, ready, .. } = self.function(handle)?;
        if let Some(ready) = ready {
            return Ok(ready.clone());
        }
        let Symbol { module, name } = symbol.clone();
        let ready = self.code(module)?.and_then(|code| self.compile(&code, &name));
        Ok(self.function(handle)?.ready.insert(ready).clone())
    }

    fn compile(&self, code: &Arc<Code>, name: &str) -> Result<Ready, Refusal> {
        let compile = || {
            let usage = code.compiled.get(name).map(|&own| usage(code, name, own)).transpose()?;
            let simulator = &self.session.simulator;
            let config = self.gpu.config();
            let kernel = simulator.compile_as_reported(&code.module, name, config, None, usage)?;
            Ok(Ready { kernel, usage })
        };
        compile().map_err(|why: Diagnostic| Refusal {
            error: Error::NotSupported,
            why: why.context(&format!("`{}` cannot run", plain_name(name))),
        })
    }
}

/// A cubin does not say how much its kernel spills, but only what that leaves on the stack.
fn usage(code: &Code, name: &str, compiled: Compiled) -> Result<Usage, Diagnostic> {
    let routine = code.module.decode(code.module.find_entry(name)?)?;
    let frames = routine.functions.iter().map(|function| function.signature.frame_bytes);
    let spilled =
        compiled.stack_bytes.saturating_sub(frames.map(|own| own.next_multiple_of(16)).sum());
    Ok(Usage {
        registers: compiled.registers,
        // Each is stored and loaded at least once.
        spill_traffic: 2 * u64::from(spilled),
        frame_bytes: routine.functions[0].signature.frame_bytes + spilled,
    })
}
