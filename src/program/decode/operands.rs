//! Registers, constants and vectors as operands.

use smallvec::SmallVec;

use super::body::Body;
use super::scope::Binding;
use super::types::{self, Element};
use super::{Decoded, refuse};
use crate::arith::Type;
use crate::program::{Operand, Reg};
use crate::ptx::Value;

pub type Registers = SmallVec<[Reg; 4]>;
pub type Operands = SmallVec<[Operand; 4]>;

/// Whether a register may be wider than the type, as in `ld`, `st` and `cvt`.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Exact,
    Wider,
}

/// A declared register, which may be a vector.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub first: Reg,
    pub element: Element,
}

impl Held {
    pub fn lanes(self) -> impl Iterator<Item = Reg> {
        let Reg { file, index } = self.first;
        (0..self.element.lanes).map(move |lane| Reg { file, index: index + u32::from(lane) })
    }

    /// Its registers, if they are `count` that suit `ty`.
    fn check(self, name: &str, count: u8, ty: Type, fit: Fit) -> Decoded<Self> {
        let (has, needs) = (self.element.ty.bits(), ty.bits());
        if self.element.lanes == count && (has == needs || has > needs && fit == Fit::Wider) {
            return Ok(self);
        }
        let describe = |ty: Type, lanes| match lanes {
            1 => format!(".{}", ty.ptx_name()),
            _ => format!(".v{lanes}.{}", ty.ptx_name()),
        };
        let (has, needs) = (describe(self.element.ty, self.element.lanes), describe(ty, count));
        refuse(
            format!("`{name}` is a `{has}` register, where `{needs}` is needed"),
            "use a register of that size, or convert with `cvt`",
        )
    }
}

/// The lane that `.x` or `.r` and their kin name.
pub fn lane_named(selector: &str) -> Option<u8> {
    let position = |names: [&str; 4]| names.iter().position(|name| *name == selector);
    position(["x", "y", "z", "w"]).or(position(["r", "g", "b", "a"])).map(|lane| lane as u8)
}

impl<'a> Body<'_, 'a> {
    /// The register with this name, if it is one.
    pub fn held(&mut self, name: &str) -> Option<Held> {
        let Binding::Register { element, key } = self.scopes.find(name)? else { return None };
        let first = self.scopes.register(element, key, &mut self.definition.function);
        Some(Held { first, element })
    }

    /// The register that `value` is the plain name of, if it is one.
    pub fn held_value(&mut self, value: &Value) -> Option<Held> {
        self.held(value.name()?)
    }

    /// How many values a vector has; 1 for anything else.
    pub fn length(&mut self, value: &Value) -> usize {
        match value {
            Value::Vector(lanes) => lanes.len(),
            _ => self.held_value(value).map_or(1, |held| held.element.lanes.into()),
        }
    }

    /// The register, or lane of one, that `value` names, if it does.
    fn registers(&mut self, value: &Value, count: u8, ty: Type, fit: Fit) -> Decoded<Option<Held>> {
        let Value::Name { name, selector, offset: 0 } = *value else { return Ok(None) };
        let Some(mut held) = self.held(name) else { return Ok(None) };
        if let Some(selector) = selector {
            let lane = lane_named(selector).and_then(|lane| held.lanes().nth(lane.into()));
            let Some(first) = lane.filter(|_| held.element.lanes > 1) else {
                let message = format!("`{name}` has no part `.{selector}`");
                return refuse(message, "vectors have `.x`, `.y`, `.z` and `.w`");
            };
            held = Held { first, element: Element { lanes: 1, ..held.element } };
        }
        held.check(name, count, ty, fit).map(Some)
    }

    fn misplaced<T>(&self, value: &Value, wanted: &str) -> Decoded<T> {
        if let Value::Name { name, .. } = value {
            self.find(name)?;
        }
        refuse("this operand has the wrong form", format!("use {wanted}"))
    }

    pub fn result(&mut self, value: &Value, ty: Type, fit: Fit) -> Decoded<Reg> {
        match self.registers(value, 1, ty, fit)? {
            Some(held) => Ok(held.first),
            None if value.name() == Some("_") => Ok(self.temporary(ty)),
            None => self.misplaced(value, "a register that can be written"),
        }
    }

    pub fn source(&mut self, value: &Value, ty: Type, fit: Fit) -> Decoded<Operand> {
        if let Some(held) = self.registers(value, 1, ty, fit)? {
            return Ok(Operand::Reg(held.first));
        }
        match value {
            Value::Number(number) => types::encode(*number, ty).map(Operand::Imm),
            Value::Not(inner) if ty == Type::Pred => {
                self.source(inner, ty, fit).map(Operand::negated)
            }
            // Triton writes a vector of one.
            Value::Vector(values) if values.len() == 1 => self.source(&values[0], ty, fit),
            Value::Name { .. } | Value::Element(..) => {
                let (op, source) = self.moved(value, ty)?;
                Ok(self.operand_of(op, source, ty))
            }
            _ => self.misplaced(value, "a register or a constant"),
        }
    }

    /// The `count` registers of a vector; or one register, with or without braces.
    pub fn results(&mut self, value: &Value, count: u8, ty: Type, fit: Fit) -> Decoded<Registers> {
        self.vector(value, count, ty, fit, |body, lane| body.result(lane, ty, fit), |reg| reg)
    }

    pub fn sources(&mut self, value: &Value, count: u8, ty: Type, fit: Fit) -> Decoded<Operands> {
        self.vector(value, count, ty, fit, |body, lane| body.source(lane, ty, fit), Operand::Reg)
    }

    fn vector<T>(
        &mut self,
        value: &Value,
        count: u8,
        ty: Type,
        fit: Fit,
        read: impl Fn(&mut Self, &Value) -> Decoded<T>,
        wrap: impl Fn(Reg) -> T,
    ) -> Decoded<SmallVec<[T; 4]>> {
        match value {
            Value::Vector(lanes) if lanes.len() == usize::from(count) => {
                lanes.iter().map(|lane| read(self, lane)).collect()
            }
            _ if count == 1 || value.name() == Some("_") => {
                (0..count).map(|_| read(self, value)).collect()
            }
            _ => match self.registers(value, count, ty, fit)? {
                Some(held) => Ok(held.lanes().map(wrap).collect()),
                None => self.misplaced(value, &format!("{count} operands in `{{ }}`")),
            },
        }
    }
}
