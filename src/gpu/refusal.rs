//! Refuses the instructions for which a GPU lacks the hardware.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use crate::config::{GpuConfig, PRESETS};
use crate::diagnostic::Diagnostic;
use crate::program::{Inst, Module, Op};
use crate::sm::missing_hardware;

/// Gives an error for each PTX line.
pub fn refuse_missing<'a>(
    module: &Module,
    insts: impl Iterator<Item = &'a Inst>,
    config: &GpuConfig,
) -> Result<(), Diagnostic> {
    let load = |&(name, _)| Some((name, GpuConfig::load(name, "".as_ref()).ok()?));
    let presets: LazyCell<Vec<_>, _> = LazyCell::new(|| PRESETS.iter().filter_map(load).collect());
    let refusal = |inst: &Inst| {
        let span = || module.source.line_span(inst.origin.ptx_line);
        let name = || {
            let mut words = module.source.text()[span()].split_whitespace();
            words
                .find(|word| !word.starts_with(['@', '{']))
                .unwrap_or_default()
                .trim_end_matches(';')
        };
        let error = if let Some(key) = missing_hardware(inst, config) {
            let able = presets.iter().find(|(_, preset)| missing_hardware(inst, preset).is_none());
            let example = able.map_or_else(String::new, |(name, _)| format!(", such as `{name}`"));
            Diagnostic::new(format!("`{}` cannot run, as `gpu.{key}` is 0", name()))
                .help(format!("set `gpu.{key}` above 0, or choose another GPU{example}"))
        } else if config.warp_size < 32
            && matches!(inst.op, Op::Collective(_) | Op::ActiveMask | Op::Matrix(_))
        {
            Diagnostic::new(format!(
                "`{}` spans 32 lanes, but `gpu.warp_size` is {}",
                name(),
                config.warp_size
            ))
            .help("use a warp size of 32 or 64 for this kernel")
        } else {
            return None;
        };
        Some((inst.origin.ptx_line, error.at(&module.source, span())))
    };
    let by_line: BTreeMap<_, _> = insts.filter_map(refusal).collect();
    Diagnostic::all(by_line.into_values()).map_or(Ok(()), Err)
}
