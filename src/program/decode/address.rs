//! Names as addresses: what `mov` makes of a name, and what stands in square brackets.

use super::body::Body;
use super::routine::{LOCAL_MARK, SHARED_MARK};
use super::scope::Binding;
use super::special::{self, Reading};
use super::symbols::{Home, Symbol, function_address};
use super::{Decoded, refuse};
use crate::arith::{AluKind, Product, Type};
use crate::program::address::BANK_PARAMS;
use crate::program::{Op, Operand, Slot, Space};
use crate::ptx::Value;

/// What an access names as its state space.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Space(Space),
    /// `.param`, which is the constant bank or the frame.
    Parameter,
}

pub struct Address {
    pub space: Space,
    pub base: Operand,
    pub offset: i64,
}

fn holds(slot: Slot, offset: i64, bytes: u32) -> bool {
    (0..=i64::from(slot.bytes) - i64::from(bytes)).contains(&offset)
}

impl<'a> Body<'_, 'a> {
    /// The operation, and its sources, that gives a special register, an address or `%r + 4`.
    pub fn moved(&mut self, value: &Value, ty: Type) -> Decoded<(Op, Vec<Operand>)> {
        let copy = |source| Ok((Op::alu(AluKind::Mov, ty), vec![source]));
        let (name, selector) = match *value {
            Value::Name { name, selector, .. } => (name, selector),
            Value::Element(name, _) => (name, None),
            _ => return refuse("this operand has the wrong form", "use a name"),
        };
        if let Value::Name { offset, .. } = *value
            && self.lookup(name).is_none()
            && let Some((reading, bits)) = special::named(name, selector)
        {
            if ty.bits() > bits || (bits == 1) != (ty == Type::Pred) || offset != 0 {
                let message = format!("`{name}` cannot be read as `.{}` here", ty.ptx_name());
                return refuse(message, format!("`mov` it to a register of {bits} bits"));
            }
            return match reading {
                Reading::Register(special) => Ok((Op::Special(special), vec![])),
                Reading::Constant(value) => copy(Operand::Imm(value)),
            };
        }
        match (self.find(name)?, value) {
            (Binding::Register { .. }, &Value::Name { offset, .. }) if is_whole(ty) => {
                let register = Value::Name { name, selector, offset: 0 };
                let register = self.source(&register, ty, super::operands::Fit::Exact)?;
                Ok((Op::alu(AluKind::Add, ty), vec![register, Operand::Imm(offset as u64)]))
            }
            (Binding::Symbol(Symbol::Function(index)), _) if is_whole(ty) && ty.bits() == 64 => {
                self.symbols.address_taken.insert(index);
                copy(Operand::Imm(function_address(index)))
            }
            (Binding::Symbol(Symbol::Variable { .. }), _) if is_whole(ty) => {
                let (home, offset, index) = self.variable(value)?;
                if ty.bits() < if matches!(home, Home::Global(_)) { 64 } else { 16 } {
                    return refuse(format!("the address of `{name}` does not fit"), "use `.u64`");
                }
                let (op, sources) = self.address_of(home, offset, ty);
                let Some(index) = index else { return Ok((op, sources)) };
                let base = self.operand_of(op, sources, ty);
                Ok((Op::alu(AluKind::Add, ty), vec![base, self.resized(index, ty)]))
            }
            _ => refuse(
                format!("`{name}` cannot be a `.{}` operand", ty.ptx_name()),
                "use a register or a constant; an address is a `.u64`",
            ),
        }
    }

    /// The result of `op` as an operand, which for a plain move needs no instruction.
    pub fn operand_of(&mut self, op: Op, sources: Vec<Operand>, ty: Type) -> Operand {
        if op == Op::alu(AluKind::Mov, ty) { sources[0] } else { self.computed(op, ty, &sources) }
    }

    fn resized(&mut self, wide: Operand, ty: Type) -> Operand {
        match ty.bits() {
            64 => wide,
            _ => self.computed(Op::alu(AluKind::Cvt { from: Type::U64 }, Type::U32), ty, &[wide]),
        }
    }

    /// For `a + 4`, `a[1]` or `a[i + 1]`: the variable, a constant offset and a 64-bit one.
    fn variable(&mut self, value: &Value) -> Decoded<(Home, i64, Option<Operand>)> {
        let (name, offset, index) = match value {
            Value::Name { name, selector: None, offset } => (name, *offset, None),
            Value::Element(name, index) => (name, 0, Some(&**index)),
            _ => return not_an_address(),
        };
        let Binding::Symbol(Symbol::Variable { home, element_bytes }) = self.find(name)? else {
            return not_an_address();
        };
        let Some(index) = index else { return Ok((home, offset, None)) };
        let scaled = |index: i64| index.wrapping_mul(element_bytes.into());
        if let Some(index) = index.whole() {
            return Ok((home, scaled(index as i64), None));
        }
        let Some((register, bits, offset)) = self.pointer(index) else { return not_an_address() };
        let multiply = match bits {
            64 => Op::alu(AluKind::Mul(Product::Low), Type::S64),
            _ => Op::alu(AluKind::Mul(Product::Wide), Type::S32),
        };
        let sources = [register, Operand::Imm(element_bytes.into())];
        Ok((home, scaled(offset), Some(self.computed(multiply, Type::S64, &sources))))
    }

    /// For `%r + 4`: the register, its size in bits and the offset.
    fn pointer(&mut self, value: &Value) -> Option<(Operand, u32, i64)> {
        let Value::Name { name, selector: None, offset } = *value else { return None };
        let held = self.held(name).filter(|held| held.element.lanes == 1)?;
        let bits = held.element.ty.bits();
        (bits >= 32).then_some((Operand::Reg(held.first), bits, offset))
    }

    /// A variable's address in its own state space.
    fn address_of(&mut self, home: Home, offset: i64, ty: Type) -> (Op, Vec<Operand>) {
        let at = |start: u32| u64::from(start).wrapping_add(offset as u64);
        let source = match home {
            Home::Global(index) => Operand::Variable { index, offset },
            Home::Shared(index) => {
                self.definition.shared.insert(index);
                Operand::Variable { index: index | SHARED_MARK, offset }
            }
            Home::Local(slot) | Home::Frame(slot) if !self.definition.is_kernel => {
                return (Op::FrameAddress(at(slot.offset)), vec![]);
            }
            Home::Local(slot) => {
                Operand::Variable { index: LOCAL_MARK, offset: at(slot.offset) as i64 }
            }
            Home::Frame(slot) | Home::Bank(slot) => Operand::Imm(at(slot.offset)),
            Home::Const(start) => Operand::Imm(at(start)),
        };
        (Op::alu(AluKind::Mov, ty), vec![source])
    }

    /// The place of an access of `bytes`.
    pub fn address(&mut self, value: &Value, named: Named, bytes: u32) -> Decoded<Address> {
        let inner = match value {
            Value::Address(inner) => &**inner,
            Value::Element(..) => value,
            _ => return not_an_address(),
        };
        let space = match named {
            Named::Space(space) => space,
            Named::Parameter if self.definition.is_kernel => Space::Bank,
            // The address of a device function's parameter is a local one.
            Named::Parameter => Space::Local,
        };
        if let Some((base, _, offset)) = self.pointer(inner) {
            return Ok(Address { space, base, offset });
        }
        if let Some(absolute) = inner.whole().filter(|_| space != Space::Bank) {
            return Ok(Address { space, base: Operand::Imm(absolute), offset: 0 });
        }
        let (home, offset, index) = self.variable(inner)?;
        let (space, also) = match home {
            Home::Global(_) => (Space::Global, None),
            Home::Const(_) => (Space::Const, None),
            Home::Shared(_) => (Space::Shared, None),
            Home::Local(_) => (Space::Local, None),
            Home::Frame(_) => (Space::Local, Some(Named::Parameter)),
            Home::Bank(_) => (Space::Bank, Some(Named::Parameter)),
        };
        if ![Named::Space(space), Named::Space(Space::Generic)].contains(&named)
            && also != Some(named)
        {
            let remedy = "name the state space that it is declared in";
            return refuse("this variable is in another state space", remedy);
        }
        if index.is_none()
            && let Some(address) = self.fixed_slot(home, offset, bytes)?
        {
            return Ok(address);
        }
        let (op, sources) = self.address_of(home, 0, Type::U64);
        let mut base = self.operand_of(op, sources, Type::U64);
        if let Some(index) = index {
            base = self.computed(Op::alu(AluKind::Add, Type::U64), Type::U64, &[base, index]);
        }
        Ok(Address { space, base, offset })
    }

    /// An access to a parameter or to a device function's local, which needs no base.
    fn fixed_slot(&self, home: Home, offset: i64, bytes: u32) -> Decoded<Option<Address>> {
        let (space, slot, room) = match home {
            Home::Bank(slot) => {
                let to_end = BANK_PARAMS + self.parameter_bytes - slot.offset;
                (Space::Bank, slot, Slot { bytes: to_end, ..slot })
            }
            Home::Frame(slot) => (Space::Frame, slot, slot),
            Home::Local(slot) if !self.definition.is_kernel => (Space::Frame, slot, slot),
            _ => return Ok(None),
        };
        let at = offset.wrapping_add(slot.offset.into());
        if holds(room, offset, bytes) && at % i64::from(bytes) == 0 {
            return Ok(Some(Address { space, base: Operand::Imm(0), offset: at }));
        }
        if matches!(home, Home::Local(_)) {
            return Ok(None);
        }
        refuse(
            format!("{bytes} bytes at offset {offset} are outside this parameter, or misaligned"),
            format!("it has {} bytes; check the type and the offset", slot.bytes),
        )
    }
}

fn is_whole(ty: Type) -> bool {
    super::types::INTEGERS.contains(&ty) || super::types::BITS.contains(&ty)
}

fn not_an_address<T>() -> Decoded<T> {
    refuse("this is not an address", "write `[base + offset]`, with a variable or a register")
}
