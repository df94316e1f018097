//! Turns a step's expressions into a launch, with the bytes of each parameter.

use super::format::{Argument, Formula, LaunchStep, optional_count};
use super::point::Point;
use super::views::Views;
use crate::arith::Type;
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::exec::Tiling;
use crate::expr::{self, Role, Scope, Value};
use crate::gpu::Launch;
use crate::program::{Entry, Parameter, plain_name};

const POINTER_BYTES: usize = 8;

/// Refuses arguments that could suit the kernel at no point.
pub fn check(step: &LaunchStep, entry: &Entry, point: &Point<'_>) -> Result<(), Diagnostic> {
    let (wanted, given) = (entry.parameters.len(), step.args.len());
    if wanted != given {
        let types: Vec<String> = entry.parameters.iter().map(describe).collect();
        let name = plain_name(&entry.name);
        let message = format!("`{name}` takes {wanted} arguments, but `args` has {given}");
        let error = step.args_place.error(message);
        return Err(error.help(format!("its parameters are ({})", types.join(", "))));
    }
    for (argument, parameter) in step.args.iter().zip(&entry.parameters) {
        if let Argument::Untyped(formula) = argument {
            check_untyped(formula, parameter, point)?;
        }
        if argument.formulas().iter().all(|formula| formula.is_constant()) {
            Encoder { point, scope: point }.parameter(argument, parameter)?;
        }
    }
    Ok(())
}

fn check_untyped(
    formula: &Formula,
    parameter: &Parameter,
    point: &Point<'_>,
) -> Result<(), Diagnostic> {
    let misplaced = |what: &str| {
        let message = format!("{what} is passed for {}", describe(parameter));
        Err(formula.place.error(message).help("check the order of `args`"))
    };
    if point.workload.tensor_map(formula).is_some() {
        return match parameter.bytes as usize {
            Tiling::MAP_BYTES => Ok(()),
            POINTER_BYTES => Err((formula.place.error("a tensor map is passed for a pointer"))
                .help("give the map `stored_in = \"BUFFER\"`, and pass that buffer")),
            _ => misplaced(&format!("a tensor map of {} bytes", Tiling::MAP_BYTES)),
        };
    }
    let is_address = is_address(formula, point);
    let holds_address =
        parameter.bytes as usize == POINTER_BYTES && !parameter.ty.is_some_and(Type::is_float);
    if let Some(name) = formula.expr.as_name().filter(|_| is_address && !holds_address) {
        let is_texture = point.workload.textures.contains_key(name);
        return misplaced(if is_texture { "a texture's handle of 8 bytes" } else { "an address" });
    }
    if parameter.ty.is_none() && !(is_address && holds_address) {
        let error = formula.place.error(format!("expected {}", describe(parameter)));
        return Err(error.help("list its fields: [{ u32 = \"n\" }, { f32 = 2 }, \"x\"]"));
    }
    Ok(())
}

/// The launch that `step` asks for. `scope` adds buffers and `iter` to the names of `point`.
pub fn launch(
    step: &LaunchStep,
    entry: &Entry,
    point: &Point<'_>,
    scope: &dyn Scope,
) -> Result<Launch, Diagnostic> {
    let dimensions = |formulas: &[Formula]| {
        let mut sizes = [1; 3];
        for (size, formula) in sizes.iter_mut().zip(formulas) {
            *size = formula.count(scope)?;
        }
        Ok::<_, Diagnostic>(sizes)
    };
    let mut launch = Launch::new(dimensions(&step.grid)?, dimensions(&step.block)?);
    launch.cluster = step.cluster.as_deref().map(dimensions).transpose()?;
    launch.cooperative = step.cooperative;
    launch.functional = step.functional;
    launch.shared_bytes = optional_count(&step.shared_bytes, scope)?.unwrap_or(0);
    launch.max_blocks_per_sm = optional_count(&step.max_blocks_per_sm, scope)?.map(saturate);
    for (argument, parameter) in step.args.iter().zip(&entry.parameters) {
        launch.arguments.push(Encoder { point, scope }.parameter(argument, parameter)?);
    }
    Ok(launch)
}

/// A count too large for 32 bits is beyond every limit either way.
pub fn saturate(count: u64) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}

/// A texture's handle is passed as an address is.
fn is_address(formula: &Formula, point: &Point<'_>) -> bool {
    let names = formula.expr.names();
    let workload = point.workload;
    let is_on_device =
        |name| workload.buffer_index(name).is_some() || workload.textures.contains_key(name);
    names.iter().any(|used| used.role == Role::Value && is_on_device(used.name))
}

fn describe(parameter: &Parameter) -> String {
    match parameter.ty {
        Some(ty) => format!(".{ty:?}").to_lowercase(),
        None => format!("a struct of {} bytes", parameter.bytes),
    }
}

struct Field {
    bytes: Vec<u8>,
    alignment: usize,
}

struct Encoder<'a> {
    point: &'a Point<'a>,
    scope: &'a dyn Scope,
}

impl Encoder<'_> {
    fn parameter(&self, argument: &Argument, parameter: &Parameter) -> Result<Vec<u8>, Diagnostic> {
        let wanted = parameter.bytes as usize;
        let mut bytes = match (argument, parameter.ty) {
            (Argument::Untyped(formula), Some(ty)) => self.scalar(formula, ty)?,
            _ => self.field(argument)?.bytes,
        };
        // `alignas` can pad a struct beyond what its fields ask for.
        if parameter.ty.is_none() && bytes.len().next_multiple_of(16) >= wanted {
            bytes.resize(wanted.max(bytes.len()), 0);
        }
        if bytes.len() != wanted {
            let given = bytes.len();
            let wanted = describe(parameter);
            let error = argument.place().error(format!("{given} bytes are passed for {wanted}"));
            return Err(error.help("fields are laid out as in C, each aligned to its size"));
        }
        Ok(bytes)
    }

    fn scalar(&self, formula: &Formula, ty: Type) -> Result<Vec<u8>, Diagnostic> {
        let value = formula.expr.evaluate(self.scope)?;
        // Newer compilers declare floats as plain bits, so how the number is written decides.
        let is_real = matches!(value, Value::Real(_))
            && (value.integer().is_none() || self.point.is_written_real(formula));
        let element = match (ty, ty.bytes()) {
            (Type::F16, _) => Element::F16,
            (Type::Bf16, _) => Element::Bf16,
            (Type::F32, _) => Element::F32,
            (Type::F64, _) => Element::F64,
            (Type::B16, _) if is_real => Element::F16,
            (Type::B32, _) if is_real => Element::F32,
            (Type::B64, _) if is_real => Element::F64,
            (_, 1) => Element::U8,
            (_, 2) => Element::U16,
            (_, 4) => Element::U32,
            _ => Element::U64,
        };
        encode(element, &value).map_err(|error| formula.place.locate(error))
    }

    fn field(&self, argument: &Argument) -> Result<Field, Diagnostic> {
        let Self { point, scope } = *self;
        if let Argument::Untyped(formula) = argument
            && let Some(map) = point.workload.tensor_map(formula)
        {
            let bytes = Views { point, scope }.tensor_map(map)?;
            return Ok(Field { bytes, alignment: Tiling::MAP_ALIGN });
        }
        let mut bytes = Vec::new();
        match argument {
            Argument::Untyped(formula) if !is_address(formula, self.point) => {
                let error = formula.place.error("a field that is no pointer needs its type");
                Err(error.help(format!("for example: {{ u32 = \"{}\" }}", formula.expr.text())))
            }
            Argument::Untyped(pointer) => {
                Ok(Field { bytes: self.scalar(pointer, Type::U64)?, alignment: POINTER_BYTES })
            }
            Argument::Typed(element, values, _) => {
                for formula in values {
                    let value = formula.expr.evaluate(self.scope)?;
                    bytes.extend(encode(*element, &value).map_err(|e| formula.place.locate(e))?);
                }
                Ok(Field { bytes, alignment: element.bytes() })
            }
            Argument::Struct(fields, _) => {
                let mut widest = 1;
                for field in fields {
                    let Field { bytes: value, alignment } = self.field(field)?;
                    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
                    bytes.extend(value);
                    widest = widest.max(alignment);
                }
                bytes.resize(bytes.len().next_multiple_of(widest), 0);
                Ok(Field { bytes, alignment: widest })
            }
        }
    }
}

/// An integer must fit, signed or not: PTX declares a C `int` as unsigned.
fn encode(element: Element, value: &Value) -> Result<Vec<u8>, Diagnostic> {
    expr::number(value)?;
    let bits = 8 * element.bytes();
    let fits = |integer| (-(1 << (bits - 1))..1i128 << bits).contains(&integer);
    if !element.is_float() && !value.integer().is_some_and(fits) {
        return Err(Diagnostic::new(format!("{value} is not an integer that fits {bits} bits")));
    }
    Ok(element.encode(value)?.to_le_bytes()[..element.bytes()].to_vec())
}
