//! Checks every name that a scenario uses, before any point is evaluated.

use std::collections::BTreeSet;

use super::circles;
use super::format::{
    Action, Argument, Buffer, Contents, Document, Formula, GPU, PARETO, Report, SEED, Step, Text,
    Workload, hint_at_inner_quotes,
};
use super::point::POINT;
use crate::diagnostic::Diagnostic;
use crate::expr::{Name, NoNames, Role};

/// The name of a loop's count of finished passes.
pub const ITER: &str = "iter";

/// Where an expression stands, which decides what it can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Params, strings, GPU keys and the lengths of buffers.
    Setup,
    /// Also the addresses and elements of buffers; in a loop, `iter`; in `init` and the like, `i`.
    Device { in_loop: bool, per_element: bool },
    /// Also metrics, and the final elements of buffers; in an assertion, `pareto`.
    Results { in_assert: bool },
}

/// Refuses unknown and circular names. Returns the names that something uses.
pub fn check(document: &Document, built_in: &[String]) -> Result<BTreeSet<String>, Diagnostic> {
    let all: Vec<&Workload> = document.workloads.values().collect();
    let mut names = Names { document, built_in, workloads: &all, used: BTreeSet::new() };
    names.check_shared()?;
    for workload in &all {
        names.workloads = std::slice::from_ref(workload);
        names.check_workload(workload)?;
        circles::check(document, workload)?;
    }
    Ok(names.used)
}

struct Names<'a> {
    document: &'a Document,
    built_in: &'a [String],
    /// A name is known if any of these has it.
    workloads: &'a [&'a Workload],
    used: BTreeSet<String>,
}

impl Names<'_> {
    fn check_shared(&mut self) -> Result<(), Diagnostic> {
        let document = self.document;
        let shared = document.shared_definitions().filter_map(|(_, own)| own.formula());
        for formula in shared.chain(&document.study.filter).chain(&document.study.sample) {
            self.formula(formula, Stage::Setup)?;
        }
        let is_own = |used: &Name<'_>, name: &str| {
            used.name == name && matches!(used.role, Role::Value | Role::Baseline)
        };
        for (Text { text: name, .. }, metric) in &document.study.metrics {
            let hides = self.built_in.contains(name) || document.sorts.declared.contains_key(name);
            if !hides && metric.formula.expr.names().iter().any(|used| is_own(used, name)) {
                return Err(metric.formula.place.error(format!("`{name}` is defined by itself")));
            }
        }
        for (_, metric) in &document.study.metrics {
            self.formula(&metric.formula, Stage::Results { in_assert: false })?;
        }
        let mut claims = document.study.asserts.iter();
        claims
            .try_for_each(|claim| self.formula(&claim.formula, Stage::Results { in_assert: true }))
    }

    fn check_workload(&mut self, workload: &Workload) -> Result<(), Diagnostic> {
        for formula in workload.definitions.values().filter_map(|own| own.formula()) {
            self.formula(formula, Stage::Setup)?;
        }
        workload.buffers.iter().try_for_each(|buffer| self.buffer(workload, buffer))?;
        self.views(workload)?;
        workload.steps.iter().try_for_each(|step| self.step(step, false))
    }

    fn views(&mut self, workload: &Workload) -> Result<(), Diagnostic> {
        let mut seen = BTreeSet::new();
        for Text { text: name, place } in workload.views().map(|view| &view.name) {
            let noun = if self.is_texture(name) { "texture" } else { "tensor map" };
            let clashes = [
                (!seen.insert(name), "tensor map"),
                (workload.buffer_index(name).is_some(), "buffer"),
                (self.document.defines(workload, name), "param or string"),
            ];
            let Some((_, other)) = clashes.iter().find(|(clashes, _)| *clashes) else { continue };
            let error = place.error(format!("`{name}` is a {noun} and a {other}"));
            return Err(error.help("rename one of them"));
        }
        let stored = workload.tensor_maps.iter().filter(|(_, map)| map.stored_in.is_some());
        self.used.extend(stored.map(|(name, _)| name.clone()));
        let numbered = workload.textures.iter().filter(|(_, texture)| texture.handle.is_some());
        self.used.extend(numbered.map(|(name, _)| name.clone()));
        let of_maps = workload.tensor_maps.values().flat_map(|map| map.formulas());
        let of_textures = workload.textures.values().flat_map(|texture| texture.formulas());
        of_maps.chain(of_textures).try_for_each(|count| self.count(count, Stage::Setup))
    }

    /// A tensor map is no number, so it has a name only as a whole argument or field.
    fn argument(&mut self, argument: &Argument, stage: Stage) -> Result<(), Diagnostic> {
        match argument {
            Argument::Untyped(formula) => match formula.expr.as_name() {
                Some(name) if self.is_tensor_map(name) => {
                    self.used.insert(name.to_owned());
                    Ok(())
                }
                _ => self.formula(formula, stage),
            },
            Argument::Typed(_, values, _) => values.iter().try_for_each(|v| self.formula(v, stage)),
            Argument::Struct(fields, _) => fields.iter().try_for_each(|f| self.argument(f, stage)),
        }
    }

    fn buffer(&mut self, workload: &Workload, buffer: &Buffer) -> Result<(), Diagnostic> {
        let Text { text: name, place } = &buffer.name;
        if self.document.defines(workload, name) {
            let error = place.error(format!("`{name}` is a buffer and a param or string"));
            return Err(error.help("rename one of them"));
        }
        let mut counts = buffer.len.iter().chain(buffer.mapping.iter().flatten());
        counts.try_for_each(|count| self.count(count, Stage::Setup))?;
        for tolerance in buffer.rtol.iter().chain(&buffer.atol) {
            self.formula(tolerance, Stage::Setup)?;
        }
        buffer.init.iter().chain(&buffer.expect).try_for_each(|own| self.contents(own, false))?;
        check_fill_order(workload, buffer)?;
        buffer.symbol.iter().chain(&buffer.symbol_files).try_for_each(|own| self.text(own, &[]))?;
        buffer.save.iter().try_for_each(|save| self.text(save, &[POINT]))
    }

    fn contents(&mut self, contents: &Contents, in_loop: bool) -> Result<(), Diagnostic> {
        let stage = |per_element| Stage::Device { in_loop, per_element };
        match contents {
            Contents::Formula(formula) => self.formula(formula, stage(true)),
            Contents::List(values) => values.iter().try_for_each(|v| self.formula(v, stage(false))),
            Contents::File(file) => self.text(file, &[]),
        }
    }

    fn step(&mut self, step: &Step, in_loop: bool) -> Result<(), Diagnostic> {
        let device = |in_loop| Stage::Device { in_loop, per_element: false };
        step.repeat.iter().try_for_each(|repeat| self.count(repeat, device(in_loop)))?;
        let in_loop = in_loop || step.repeat.is_some();
        match &step.action {
            Action::Launch(launch) => {
                let mut texts = launch.kernel.iter().chain(&launch.files).chain(&launch.flags);
                texts.try_for_each(|text| self.text(text, &[]))?;
                let reported = launch.ptxas.iter().flat_map(Report::formulas);
                reported
                    .chain(&launch.registers)
                    .try_for_each(|count| self.count(count, Stage::Setup))?;
                for (_, value) in &launch.defines {
                    self.formula(value, Stage::Setup).map_err(hint_at_inner_quotes)?;
                }
                launch.counts().try_for_each(|count| self.count(count, device(in_loop)))?;
                launch.args.iter().try_for_each(|own| self.argument(own, device(in_loop)))
            }
            Action::Fill(fill) => {
                fill.counts().try_for_each(|count| self.count(count, device(in_loop)))?;
                self.contents(&fill.contents, in_loop)
            }
            Action::Loop { body, until } => {
                until.iter().try_for_each(|until| self.formula(until, device(true)))?;
                body.iter().try_for_each(|step| self.step(step, true))
            }
            Action::Copy(_)
            | Action::Allocate(_)
            | Action::Free(_)
            | Action::Swap(..)
            | Action::Flush => Ok(()),
        }
    }

    fn text(&mut self, text: &Text, extra: &[&str]) -> Result<(), Diagnostic> {
        for name in text.placeholders().filter(|name| !extra.contains(name)) {
            self.value(name, Stage::Setup).map_err(|error| text.place.locate(error))?;
        }
        Ok(())
    }

    fn count(&mut self, formula: &Formula, stage: Stage) -> Result<(), Diagnostic> {
        if formula.is_constant() {
            formula.count(&NoNames)?;
        }
        self.formula(formula, stage)
    }

    fn formula(&mut self, formula: &Formula, stage: Stage) -> Result<(), Diagnostic> {
        if formula.is_constant() {
            formula.constant()?;
        }
        if formula.expr.is_random() && !matches!(stage, Stage::Device { per_element: true, .. }) {
            let error = formula.place.error("random numbers belong to a buffer's elements");
            return Err(error.help("use them in `init`, `expect` or the `value` of a `fill`"));
        }
        for used in formula.expr.names() {
            let name = used.name;
            let outcome = match (used.role, stage) {
                (Role::Value, _) | (Role::Baseline, Stage::Results { .. }) => {
                    self.value(name, stage)
                }
                (Role::Baseline, _) => Err(Diagnostic::new("`baseline()` cannot be used here")
                    .help("use it in [metrics] or in an `assert`")),
                (Role::Element, Stage::Setup) => {
                    Err(Diagnostic::new(format!("the elements of `{name}` are not known yet here"))
                        .help("read them in a step, in [metrics] or in an `assert`"))
                }
                (Role::Length | Role::Element, _) if self.is_buffer(name) => Ok(()),
                (Role::Length | Role::Element, _) => {
                    Err(Diagnostic::new(format!("there is no buffer `{name}`"))
                        .suggest(name, self.buffers()))
                }
            };
            outcome.map_err(|error| formula.expr.place(error, used.span))?;
        }
        Ok(())
    }

    fn buffers(&self) -> impl Iterator<Item = &str> {
        let buffers = self.workloads.iter().flat_map(|workload| &workload.buffers);
        buffers.map(|buffer| buffer.name.text.as_str())
    }

    fn is_buffer(&self, name: &str) -> bool {
        self.workloads.iter().any(|workload| workload.buffer_index(name).is_some())
    }

    fn is_tensor_map(&self, name: &str) -> bool {
        self.workloads.iter().any(|workload| workload.tensor_maps.contains_key(name))
    }

    fn is_texture(&self, name: &str) -> bool {
        self.workloads.iter().any(|workload| workload.textures.contains_key(name))
    }

    fn value(&mut self, name: &str, stage: Stage) -> Result<(), Diagnostic> {
        self.used.insert(name.to_owned());
        let sorts = &self.document.sorts;
        if let Some(key) = name.strip_prefix("gpu.") {
            return sorts.gpu_keys.find(key).map(|_| ());
        }
        let is_defined = |name: &str| self.workloads.iter().any(|w| self.document.defines(w, name));
        let is_own = match stage {
            Stage::Setup => false,
            Stage::Device { .. } => self.is_buffer(name) || self.is_texture(name),
            Stage::Results { .. } => self.document.study.metric_index(name).is_some(),
        };
        if is_own || is_defined(name) {
            return Ok(());
        }
        let pareto = self.document.pareto_column();
        let mut known = vec![GPU, SEED];
        match stage {
            Stage::Setup => {}
            Stage::Device { in_loop, per_element } => {
                known.extend(in_loop.then_some(ITER));
                known.extend(per_element.then_some("i"));
            }
            Stage::Results { in_assert } => {
                known.extend(self.built_in.iter().map(String::as_str));
                known.extend(
                    (in_assert && !self.document.study.pareto.is_empty()).then_some(&*pareto),
                );
            }
        }
        if known.contains(&name) {
            return Ok(());
        }
        let metrics = self.document.study.metrics.iter().map(|(own, _)| own.text.as_str());
        known.extend(metrics.filter(|_| matches!(stage, Stage::Results { .. })));
        let views = self.workloads.iter().flat_map(|workload| workload.views());
        let on_device = self.buffers().chain(views.map(|view| view.name.text.as_str()));
        known.extend(on_device.filter(|_| matches!(stage, Stage::Device { .. })));
        let error = Diagnostic::new(format!("unknown name `{name}`"));
        let declared = sorts.declared.keys().map(String::as_str).filter(|n| is_defined(n));
        Err(match name {
            "i" => error.help("the index `i` exists only in `init`, `expect` and `value`"),
            ITER => error.help("`iter` exists only inside a step that has a `repeat`"),
            PARETO => error.help("with `study.pareto`, it is known in an `assert` and in plots"),
            _ if self.is_buffer(name) => {
                error.help(format!("a buffer has no address here; its length is `len({name})`"))
            }
            _ if self.is_tensor_map(name) => error.help(
                "a tensor map is no number; pass it by its name in `args`, or use its `stored_in`",
            ),
            _ if self.is_texture(name) => error.help("a texture has no handle here"),
            _ if self.built_in.iter().any(|own| own == name) => {
                error.help("a metric is known only in [metrics] and in an `assert`")
            }
            _ if sorts.gpu_keys.get(name).is_some() => {
                error.help(format!("did you mean `gpu.{name}`?"))
            }
            _ => error.suggest(name, declared.chain(known)),
        })
    }
}

/// Buffers are filled as they are written, so an `init` would find a later one empty.
fn check_fill_order(workload: &Workload, buffer: &Buffer) -> Result<(), Diagnostic> {
    let Some(Contents::Formula(Formula { expr, .. })) = &buffer.init else { return Ok(()) };
    let own = &buffer.name.text;
    let is_later = |used: &Name<'_>| workload.buffer_index(used.name) >= workload.buffer_index(own);
    let Some(used) = expr.gathered().into_iter().find(is_later) else { return Ok(()) };
    let error = Diagnostic::new(format!("`{}` is not filled yet when `{own}` is", used.name));
    Err(expr.place(error.help("an `init` can read the buffers that stand above it"), used.span))
}
