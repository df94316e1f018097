//! Small kernels for the tests of analysis, lowering and linking.

use std::sync::Arc;

use super::{Architecture, Function, Module, Reg, Routine, Target};
use crate::diagnostic::Source;

/// The limits of an A100.
pub const TARGET: Target = Target {
    optimize: true,
    architecture: Architecture(8.0),
    fp32_load_on_multiplier: Some(1.0),
    max_registers: 255,
    registers: None,
    usage: None,
    free_registers: 32,
    predicate_limit: 7,
    predicate_load_limit: 20,
    unroll_limit: 320,
    has_free_spills: false,
};

pub fn decode(source: Arc<Source>) -> Routine {
    Module::parse(source).unwrap().decode(0).unwrap()
}

/// A kernel `k(data, n)` whose `body` starts on line 2. It has registers `r0`, `d0`, `f0`, `p0` and
/// so on, and `tile` in shared memory.
pub fn kernel(body: &str) -> Routine {
    let text = format!(
        ".entry k(.param .u64 data, .param .u32 n) {{ .reg .b32 r<200000>; .reg .b64 d<99>; \
         .reg .f32 f<99>; .reg .pred p<9>; .shared .align 16 .b8 tile[4096];\n{body}\n}}"
    );
    decode(Source::new("k.ptx", &text))
}

pub fn function(body: &str) -> Function {
    kernel(body).functions.remove(0)
}

/// The register that the last instruction of this line of the body writes, counting from 1.
pub fn result_of_line(function: &Function, line: u32) -> Reg {
    function.insts().filter(|inst| inst.origin.ptx_line == line + 1).last().unwrap().results[0]
}
