//! Calls and returns. Everything is passed in slots of the frame, even what PTX has in registers.

use super::body::Body;
use super::decoder::Decoder;
use super::header::parameter_layout;
use super::operands::{Fit, Held, Operands, Registers};
use super::scope::Binding;
use super::symbols::{Home, Symbol};
use super::types::{Element, Layout};
use super::{Decoded, refuse};
use crate::arith::{AluKind, Compare, Type};
use crate::program::{Access, Call, Callee, Op, Operand, Slot, Space, demangled};
use crate::ptx::{self, Value};

const LIBRARY: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];
/// nvcc turns the first into the second.
const ALIGNED_MALLOCS: [&str; 2] = ["__nv_aligned_device_malloc", "__cuda_syscall_aligned_malloc"];

/// What a callee takes and gives.
struct Prototype {
    parameters: Vec<Layout>,
    results: Vec<Layout>,
}

impl Prototype {
    fn of(function: &ptx::Function) -> Decoded<Self> {
        let layouts = |all: &[_]| all.iter().map(parameter_layout).collect::<Decoded<_>>();
        Ok(Self {
            parameters: layouts(&function.parameters)?,
            results: layouts(&function.results)?,
        })
    }
}

fn layout_of(element: Element) -> Layout {
    Layout { element, bytes: element.bytes().into(), align: element.bytes() }
}

/// How a slot holds a predicate.
const FLAG: Element = Element { ty: Type::U8, lanes: 1 };

fn frame_access(element: Element, slot: Slot) -> Access {
    let plain = Access::plain(element.ty, element.lanes);
    Access { space: Space::Frame, offset: slot.offset.into(), ..plain }
}

pub fn call(d: &mut Decoder) -> Decoded<()> {
    d.take("uni");
    let results = list(d)?;
    let named = d.peek(0).and_then(Value::name).and_then(|name| d.body.lookup(name));
    let (callee, pointer, mut prototype) = match named {
        Some(Binding::Symbol(Symbol::Function(index))) => {
            let (callee, prototype) = d.operand(|body, _| body.direct_callee(index))?;
            (callee, None, Some(prototype))
        }
        _ => (Callee::Indirect, Some(d.source(Type::U64)?), None),
    };
    let arguments = list(d)?;
    if callee == Callee::Indirect {
        d.body.definition.calls_indirectly = true;
        prototype = d.operand(|body, value| body.indirect_prototype(value))?;
    }
    let (parameters, returned) = prototype.map(|p| (p.parameters, p.results)).unzip();
    let top = d.body.scopes.frame.top;
    let arguments = d.body.slots(arguments, parameters, "arguments", Body::pass)?;
    let mut to_load = Vec::new();
    let results = d.body.slots(results, returned, "results", |body, value, layout| {
        if let Some(layout) = layout.filter(|_| value.name() == Some("_")) {
            return body.scopes.frame.lend(layout);
        }
        let Some(held) = body.held_value(value) else {
            return refuse("a call's result is a `.param` or a register", "declare one for it");
        };
        let slot = body.scopes.frame.lend(layout_of(held.element))?;
        to_load.push((held, slot));
        Ok(slot)
    })?;
    d.body.emit(Op::Call(Box::new(Call { callee, arguments, results })), &[], pointer.as_slice());
    // A result may be the call's own guard, which the other loads still need.
    let guard = d.body.guard.map(|guard| guard.pred);
    to_load.sort_by_key(|(held, _)| Some(held.first) == guard);
    for (held, slot) in to_load {
        d.body.load_slot(held, slot);
    }
    d.body.scopes.frame.release(top);
    Ok(())
}

/// Whether a function of the CUDA runtime belongs to dynamic parallelism.
fn launches_kernels(name: &str) -> bool {
    ["cudaLaunchDevice", "cudaGetParameterBuffer", "__cudaCDP2"]
        .iter()
        .any(|own| name.starts_with(own))
}

/// The next operand if it is in parentheses.
fn list<'a>(d: &mut Decoder<'_, '_, 'a>) -> Decoded<&'a [Value<'a>]> {
    match d.peek(0) {
        Some(Value::List(values)) => d.operand(|_, _| Ok(&values[..])),
        _ => Ok(&[]),
    }
}

impl Body<'_, '_> {
    fn direct_callee(&mut self, index: usize) -> Decoded<(Callee, Prototype)> {
        let function = self.symbols.functions[index];
        let prototype = Prototype::of(function)?;
        let name = || demangled(function.name);
        if function.is_kernel {
            return refuse(format!("`{}` is a kernel", name()), "only a `.func` can be called");
        }
        if !function.body.is_empty() {
            self.definition.callees.insert(index);
            return Ok((Callee::Direct(index as u32), prototype));
        }
        let sizes = |layouts: &[Layout]| layouts.iter().map(|l| l.bytes).collect::<Vec<_>>();
        let (parameters, results) = (sizes(&prototype.parameters), sizes(&prototype.results));
        let remedy = match (function.name, &parameters[..], &results[..]) {
            ("vprintf", [8, 8], [] | [4]) => return Ok((Callee::Printf, prototype)),
            ("__assertfail", [8, 8, 4, 8, 8], []) => return Ok((Callee::AssertFail, prototype)),
            ("malloc", [8], [8]) => return Ok((Callee::Malloc, prototype)),
            (name, [8, 8], [8]) if ALIGNED_MALLOCS.contains(&name) => {
                return Ok((Callee::Malloc, prototype));
            }
            ("free", [8], []) => return Ok((Callee::Free, prototype)),
            (name, ..) if LIBRARY.contains(&name) || ALIGNED_MALLOCS.contains(&name) => {
                "declare it with the parameters that nvcc gives it"
            }
            (name, ..) if launches_kernels(name) => {
                let message = format!(
                    "`{name}` is not supported: kernel launches from a kernel are not modelled"
                );
                return refuse(message, "launch the child in a step of its own");
            }
            (name, ..) if name.starts_with("__nv_") => "link libdevice when you make the PTX",
            (name, ..) if name.contains("cuda") => "kernels cannot call the CUDA runtime",
            _ => "define it here, or compile without `-rdc`; files are not linked",
        };
        refuse(format!("`{}` is not supported: this file does not define it", name()), remedy)
    }

    /// From the `.callprototype`, the `.calltargets` or the table that ends an indirect call.
    fn indirect_prototype(&mut self, value: &Value) -> Decoded<Option<Prototype>> {
        match value.name().map(|name| self.find(name)).transpose()? {
            Some(Binding::Prototype(prototype)) => Prototype::of(prototype).map(Some),
            Some(Binding::Targets([first, ..])) => match self.find(first)? {
                Binding::Symbol(Symbol::Function(index)) => {
                    Prototype::of(self.symbols.functions[index]).map(Some)
                }
                _ => refuse(format!("`{first}` is not a function"), "list only functions"),
            },
            Some(Binding::Symbol(Symbol::Variable { .. })) => Ok(None),
            _ => refuse("an indirect call needs a prototype", "name a `.callprototype` here"),
        }
    }

    /// The slot of each of `values`; `other` makes one for whatever is not a `.param`.
    fn slots(
        &mut self,
        values: &[Value],
        expected: Option<Vec<Layout>>,
        what: &str,
        mut other: impl FnMut(&mut Self, &Value, Option<Layout>) -> Decoded<Slot>,
    ) -> Decoded<Vec<Slot>> {
        const REMEDY: &str = "match the function's declaration";
        if let Some(count) = expected.as_ref().map(Vec::len).filter(|&n| n != values.len()) {
            return refuse(format!("expected {count} {what}, found {}", values.len()), REMEDY);
        }
        let slot_of = |(at, value): (usize, &Value)| {
            let layout = expected.as_ref().map(|layouts| layouts[at]);
            let slot = match value.name().and_then(|name| self.lookup(name)) {
                Some(Binding::Symbol(Symbol::Variable { home: Home::Frame(slot), .. })) => slot,
                Some(Binding::Symbol(_)) => {
                    let remedy = "load it, or its address, into a register first";
                    return refuse(format!("{what} are registers or a call's `.param`s"), remedy);
                }
                _ => other(self, value, layout)?,
            };
            match layout.map(|layout| layout.bytes).filter(|&bytes| bytes != u64::from(slot.bytes))
            {
                Some(bytes) => {
                    let place = at + 1;
                    refuse(format!("number {place} of the {what} must have {bytes} bytes"), REMEDY)
                }
                None => Ok(slot),
            }
        };
        values.iter().enumerate().map(slot_of).collect()
    }

    /// Stores a register or a constant in a new slot.
    fn pass(&mut self, value: &Value, expected: Option<Layout>) -> Decoded<Slot> {
        let element = (self.held_value(value).map(|held| held.element))
            .or(expected.map(|layout| layout.element))
            .unwrap_or(Element { ty: Type::B32, lanes: 1 });
        let sources = self.sources(value, element.lanes, element.ty, Fit::Exact)?;
        let slot = self.scopes.frame.lend(layout_of(element))?;
        self.store_slot(element, sources, slot);
        Ok(slot)
    }

    fn store_slot(&mut self, element: Element, mut sources: Operands, slot: Slot) {
        if element.ty == Type::Pred {
            let choices = [Operand::Imm(1), Operand::Imm(0), sources[0]];
            sources[0] = self.computed(Op::alu(AluKind::Selp, Type::U32), Type::U32, &choices);
            return self.store_slot(FLAG, sources, slot);
        }
        sources.insert(0, Operand::Imm(0));
        self.emit(Op::Store(frame_access(element, slot)), &[], &sources);
    }

    pub fn load_slot(&mut self, held: Held, slot: Slot) {
        if held.element.ty == Type::Pred {
            let flag = self.temporary(Type::U32);
            self.load_slot(Held { first: flag, element: FLAG }, slot);
            let test = Op::alu(AluKind::Setp(Compare::Ne, None), Type::U32);
            return self.emit(test, &[held.first], &[Operand::Reg(flag), Operand::Imm(0)]);
        }
        let results: Registers = held.lanes().collect();
        self.emit(Op::Load(frame_access(held.element, slot)), &results, &[Operand::Imm(0)]);
    }

    pub fn leave_function(&mut self) {
        for (held, slot) in self.result_registers.clone() {
            self.store_slot(held.element, held.lanes().map(Operand::Reg).collect(), slot);
        }
        self.emit(if self.definition.is_kernel { Op::Exit } else { Op::Return }, &[], &[]);
    }
}
