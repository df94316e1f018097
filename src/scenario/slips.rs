//! What looks like a mistake in a scenario's text, but does not stop a run.

use super::format::{Document, Formula};
use crate::diagnostic::Diagnostic;

pub fn warnings(document: &Document) -> Vec<Diagnostic> {
    let mut warnings = idle_comparisons(document);
    warnings.extend(idle_tolerances(document));
    warnings.extend(dropped_keys(document));
    warnings.extend(idle_address_modes(document));
    warnings
}

/// Warns of each `axis == 'text'` with text that the axis never has, as it makes an assertion
/// hold for no reason.
fn idle_comparisons(document: &Document) -> Vec<Diagnostic> {
    let study = &document.study;
    let filters = document.plots.iter().filter_map(|plot| plot.filter.as_ref());
    let mut warnings = Vec::new();
    for Formula { expr, .. } in study.formulas().chain(&study.filter).chain(filters) {
        for used in expr.names() {
            // An axis of one value may have lost the others to `--set`.
            let mut axes = document.sweep.axes.iter().filter(|axis| axis.len() > 1);
            let Some(axis) = axes.find(|axis| axis.name.text == used.name) else { continue };
            let values = || (0..axis.len()).map(|index| axis.shown(index).to_string());
            if let Some(text) = compared_text(&expr.text()[used.span.end..])
                && values().all(|value| value != text)
            {
                let warning = Diagnostic::new(format!("`{}` is never '{text}'", used.name));
                warnings.push(expr.place(warning.suggest(text, values()), used.span));
            }
        }
    }
    warnings
}

/// The text in `== 'text'` or `!= 'text'`, if `rest` starts so.
fn compared_text(rest: &str) -> Option<&str> {
    let rest = rest.trim_start().strip_prefix(['=', '!'])?.strip_prefix('=')?.trim_start();
    let quote = rest.chars().next().filter(|first| matches!(first, '\'' | '"'))?;
    rest[1..].split(quote).next()
}

/// Warns of each tolerance with nothing to apply to, as the buffer looks checked and is not.
fn idle_tolerances(document: &Document) -> impl Iterator<Item = Diagnostic> {
    let buffers = document.workloads.values().flat_map(|workload| &workload.buffers);
    buffers.filter(|buffer| buffer.expect.is_none()).filter_map(|buffer| {
        let tolerance = buffer.rtol.as_ref().or(buffer.atol.as_ref())?;
        let message = format!("`{}` has a tolerance, but is not checked", buffer.name.text);
        Some(tolerance.place.error(message).help("add `expect` or `expect_file`"))
    })
}

/// Warns of each key that a workload needs and its study does not set, as a study has its own GPU.
fn dropped_keys(document: &Document) -> impl Iterator<Item = Diagnostic> {
    document.workloads.values().flat_map(move |workload| {
        let dropped =
            workload.needed_keys.iter().filter(|key| !document.defines(workload, &key.text));
        dropped.map(|key| {
            let error = key.place.error(format!("the study runs this without its `{}`", key.text));
            error.help("a study ignores a workload's [set]; copy this line into its own")
        })
    })
}

/// Warns of each texture whose address mode does not do what it says.
fn idle_address_modes(document: &Document) -> impl Iterator<Item = Diagnostic> {
    let textures = document.workloads.values().flat_map(|workload| workload.textures.values());
    textures.filter(|own| own.sampler.modes() != own.sampler.address).map(|own| {
        let name = &own.view.name;
        let message = format!("`{}` clamps, as its coordinates are not normalized", name.text);
        name.place.error(message).help("`wrap` and `mirror` need `normalized = true`")
    })
}
