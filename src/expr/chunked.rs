//! Evaluates a formula at many indices at once, in 64-bit lanes. Wherever it cannot prove that
//! the lanes give what exact evaluation would, it gives up (`None`) on that chunk.

use std::ops::Range;

use super::bounds::Bounds;
use super::lanes::{self, All, Pass, SMALL};
use super::ops::{Binary, Relation, Unary};
use super::random::{Draw, Stream};
use super::tree::{Kind, Node};
use super::{Role, Scope, Value};

#[derive(Clone, Copy)]
struct Ramp {
    first: i64,
    step: i64,
}

/// A node's value at each index of the chunk.
pub struct Column {
    pub lanes: Vec<i64>,
    form: Form,
    /// The lanes are not written yet, and would hold this ramp.
    ramp: Option<Ramp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Integers(Bounds),
    Reals,
    /// Reals, of which some stand for small integers, as in `if(c, 0.5, 0)`.
    Mixed(Bounds),
}

impl Column {
    pub fn pure_integers(&self) -> Option<Bounds> {
        match self.form {
            Form::Integers(bounds) => Some(bounds),
            _ => None,
        }
    }

    /// The bounds of those values that are integers.
    fn some_integers(&self) -> Option<Bounds> {
        match self.form {
            Form::Integers(bounds) | Form::Mixed(bounds) => Some(bounds),
            Form::Reals => None,
        }
    }

    fn is_exact_as_reals(&self) -> bool {
        self.some_integers().is_none_or(|bounds| bounds.within(SMALL))
    }

    fn written(mut self) -> Self {
        if let Some(Ramp { first, step }) = self.ramp.take() {
            lanes::run(&mut self.lanes, Pass::Ramp { first, step });
        }
        self
    }

    fn run(mut self, pass: Pass<'_>, form: Form) -> Self {
        self = self.written();
        lanes::run(&mut self.lanes, pass);
        self.form = form;
        self
    }

    fn into_reals(self) -> Self {
        match self.form {
            Form::Integers(bounds) => {
                self.run(Pass::ToReal { small: bounds.within(SMALL) }, Form::Reals)
            }
            _ => Self { form: Form::Reals, ..self },
        }
    }

    fn into_integers(self) -> Option<Self> {
        if self.pure_integers().is_some() {
            return Some(self);
        }
        let whole = lanes::are(All::SmallAndWhole, &self.lanes);
        let column = whole.then(|| self.run(Pass::ToInteger, Form::Reals))?;
        Some(Self { form: Form::Integers(lanes::measure(&column.lanes)), ..column })
    }

    /// Every operation on reals that is an error gives an infinity or a NaN.
    fn if_finite(self) -> Option<Self> {
        lanes::are(All::Finite, &self.lanes).then_some(self)
    }
}

pub struct Chunked<'a> {
    buffers: &'a dyn Scope,
    indices: Range<usize>,
    spare: Vec<Vec<i64>>,
}

impl<'a> Chunked<'a> {
    pub fn new(buffers: &'a dyn Scope) -> Self {
        Self { buffers, indices: 0..0, spare: Vec::new() }
    }

    pub fn evaluate(&mut self, root: &Node, indices: Range<usize>) -> Option<Column> {
        self.indices = indices;
        self.column(root).map(Column::written)
    }

    pub fn recycle(&mut self, column: Column) {
        self.spare.push(column.lanes);
    }

    fn ramp(&mut self, first: i64, step: i64, form: Form) -> Column {
        let mut lanes = self.spare.pop().unwrap_or_default();
        lanes.resize(self.indices.len(), 0);
        Column { lanes, form, ramp: Some(Ramp { first, step }) }
    }

    fn integer(&mut self, value: i64) -> Column {
        self.ramp(value, 0, Form::Integers(Bounds::exactly(value)))
    }

    fn copy(&mut self, column: &Column) -> Column {
        let mut lanes = self.spare.pop().unwrap_or_default();
        lanes.clone_from(&column.lanes);
        Column { lanes, ..*column }
    }

    fn index(&mut self) -> Column {
        let (least, most) = (self.indices.start as i64, self.indices.end as i64 - 1);
        self.ramp(least, 1, Form::Integers(Bounds { least, most }))
    }

    fn column(&mut self, node: &Node) -> Option<Column> {
        match (&node.kind, node.operands.as_slice()) {
            (Kind::Constant(Value::Int(value)), _) => Some(self.integer((*value).try_into().ok()?)),
            (Kind::Constant(Value::Real(x)), _) => {
                Some(self.ramp(x.to_bits() as i64, 0, Form::Reals).written())
            }
            (Kind::Index, _) => Some(self.index()),
            (Kind::Unary(op), [a]) => {
                let a = self.column(a)?;
                self.unary(*op, a)
            }
            (Kind::Binary(op), [a, b]) => {
                let (a, b) = (self.column(a)?, self.column(b)?);
                self.binary(*op, a, b)
            }
            (Kind::Name(buffer, Role::Element), [index]) => self.gather(buffer, index),
            (Kind::Choose, [condition, a, b]) => self.choose(condition, a, b),
            (Kind::Seeded(draw, stream), limits) => self.random(*draw, *stream, limits),
            _ => None,
        }
    }

    fn gather(&mut self, buffer: &str, index: &Node) -> Option<Column> {
        let mut column = self.column(index)?.into_integers()?.written();
        // A buffer's elements are all integers or all reals.
        let mut are_reals = false;
        for lane in &mut column.lanes {
            let element = self.buffers.element(buffer, (*lane).into()).ok()?;
            are_reals = matches!(element, Value::Real(_));
            *lane = match element {
                Value::Real(real) => real.to_bits() as i64,
                whole => whole.integer()?.try_into().ok()?,
            };
        }
        column.form =
            if are_reals { Form::Reals } else { Form::Integers(lanes::measure(&column.lanes)) };
        Some(column)
    }

    fn with_integer(&mut self, op: Binary, a: Column, b: i64) -> Option<Column> {
        let b = self.integer(b);
        self.binary(op, a, b)
    }

    fn unary(&mut self, op: Unary, a: Column) -> Option<Column> {
        match (op, a.form) {
            (Unary::Not, _) => self.with_integer(Binary::Compare(Relation::EQUAL), a, 0),
            (Unary::Invert, _) => self.with_integer(Binary::Xor, a, -1),
            (Unary::Floor | Unary::Ceil, Form::Integers(_)) => Some(a),
            (Unary::Floor | Unary::Ceil, _) => a.run(Pass::Real(op), Form::Reals).into_integers(),
            (Unary::Sin | Unary::Cos | Unary::Tanh, _) => {
                Some(a.into_reals().run(Pass::Real(op), Form::Reals))
            }
            (Unary::Sqrt | Unary::Log2 | Unary::Log | Unary::Exp, _) => {
                a.into_reals().run(Pass::Real(op), Form::Reals).if_finite()
            }
            (Unary::Negate | Unary::Abs, Form::Reals) => Some(a.run(Pass::Real(op), Form::Reals)),
            (Unary::Negate, _) => self.with_integer(Binary::Multiply, a, -1),
            (Unary::Abs, Form::Integers(_)) => {
                let copy = self.copy(&a);
                let negated = self.unary(Unary::Negate, copy)?;
                self.binary(Binary::Max, a, negated)
            }
            (Unary::Abs, Form::Mixed(_)) => None,
        }
    }

    fn binary(&mut self, op: Binary, a: Column, b: Column) -> Option<Column> {
        use Binary::*;
        let integers = a.pure_integers().and(b.pure_integers()).is_some();
        match op {
            And | Or | Xor | ShiftLeft | ShiftRight => {
                self.on_integers(op, a.into_integers()?, b.into_integers()?)
            }
            // Beside a real, a large integer is rounded first.
            CeilDivide if !(integers || a.is_exact_as_reals() && b.is_exact_as_reals()) => None,
            CeilDivide => {
                let negated = self.unary(Unary::Negate, a.into_integers()?)?;
                let quotient = self.on_integers(FloorDivide, negated, b.into_integers()?)?;
                self.unary(Unary::Negate, quotient)
            }
            Divide => self.on_reals(op, a, b),
            _ if integers => self.on_integers(op, a, b),
            _ => self.on_reals(op, a, b),
        }
    }

    fn on_integers(&mut self, op: Binary, a: Column, b: Column) -> Option<Column> {
        let (left, right) = (a.pure_integers()?, b.pure_integers()?);
        let form = Form::Integers(left.after(op, right)?);
        if let Some((ramp, bounds)) = a.ramp.zip(b.ramp).and_then(|(a, b)| on_ramps(op, a, b, left))
        {
            self.recycle(b);
            return Some(Column {
                ramp: Some(ramp),
                form: bounds.map_or(form, Form::Integers),
                ..a
            });
        }
        let remainder = op == Binary::Modulo;
        let divides = remainder || op == Binary::FloorDivide;
        match right.only() {
            Some(2) if op == Binary::Power => {
                self.recycle(b);
                let copy = self.copy(&a);
                self.on_integers(Binary::Multiply, a, copy)
            }
            Some(divisor) if divides && divisor.count_ones() == 1 => {
                self.recycle(b);
                match op {
                    Binary::Modulo => self.with_integer(Binary::And, a, divisor - 1),
                    _ => self.with_integer(Binary::ShiftRight, a, divisor.ilog2().into()),
                }
            }
            Some(divisor) if divides && left.union(right).within(SMALL) => {
                self.recycle(b);
                Some(a.run(Pass::DivideSmall { divisor, remainder }, form))
            }
            _ => {
                let b = b.written();
                let result = a.run(Pass::Integers(op, &b.lanes), form);
                self.recycle(b);
                Some(result)
            }
        }
    }

    fn on_reals(&mut self, op: Binary, a: Column, b: Column) -> Option<Column> {
        use Binary::*;
        let exact = a.is_exact_as_reals() && b.is_exact_as_reals();
        let form = match (op, a.some_integers().zip(b.some_integers())) {
            (Compare(_), _) => exact.then_some(Form::Integers(Bounds::TRUTH))?,
            (Min | Max, _) => either(&a, &b)?,
            (_, None) => Form::Reals,
            (Divide, _) => exact.then_some(Form::Reals)?,
            // A real product may be -0, which an integer one is not.
            (Multiply, Some((a, b))) if a.least < 0 || b.least < 0 => return None,
            (Add | Subtract | Multiply, Some((a, b))) => {
                Form::Mixed(a.after(op, b).filter(|bounds| exact && bounds.within(SMALL))?)
            }
            _ => return None,
        };
        let b = b.into_reals();
        let result = a.into_reals().run(Pass::Reals(op, &b.lanes), form);
        self.recycle(b);
        match op {
            Divide | FloorDivide | Modulo | Power => result.if_finite(),
            _ => Some(result),
        }
    }

    fn choose(&mut self, condition: &Node, a: &Node, b: &Node) -> Option<Column> {
        let mut condition = self.column(condition)?.written();
        if condition.pure_integers().is_none() {
            condition = self.with_integer(Binary::Compare(Relation::UNEQUAL), condition, 0)?;
        }
        if let Some(uniform) = lanes::measure(&condition.lanes).only() {
            self.recycle(condition);
            return self.column(if uniform != 0 { a } else { b });
        }
        let mut a = self.column(a)?;
        let mut b = self.column(b)?.written();
        let form = either(&a, &b)?;
        if !matches!(form, Form::Integers(_)) {
            (a, b) = (a.into_reals(), b.into_reals());
        }
        let result = a.run(Pass::Select { condition: &condition.lanes, otherwise: &b.lanes }, form);
        self.recycle(condition);
        self.recycle(b);
        Some(result)
    }

    fn random(&mut self, draw: Draw, stream: Stream, limits: &[Node]) -> Option<Column> {
        let mut fixed = [0; 2];
        for (fixed, limit) in fixed.iter_mut().zip(limits) {
            let Kind::Constant(value) = &limit.kind else { return None };
            *fixed = i64::try_from(value.integer()?).ok()?;
        }
        let mut column = self.index().written();
        let [least, end] = match draw {
            Draw::Uniform => return Some(column.run(Pass::Uniform(stream), Form::Reals)),
            Draw::Integer => fixed,
            Draw::Permutation => [0, fixed[0]],
        };
        let count = (least < end).then_some(end.abs_diff(least))?;
        for lane in &mut column.lanes {
            *lane = least.wrapping_add_unsigned(match draw {
                Draw::Permutation => stream.permute(*lane as u64, count),
                _ => stream.below(*lane as u64, count.into()),
            });
        }
        Some(Column { form: Form::Integers(Bounds { least, most: end - 1 }), ..column })
    }
}

/// The form of a column that takes each value from `a` or from `b`.
fn either(a: &Column, b: &Column) -> Option<Form> {
    if let (Form::Integers(a), Form::Integers(b)) = (a.form, b.form) {
        return Some(Form::Integers(a.union(b)));
    }
    match a.some_integers().into_iter().chain(b.some_integers()).reduce(Bounds::union) {
        Some(bounds) => bounds.within(SMALL).then_some(Form::Mixed(bounds)),
        None => Some(Form::Reals),
    }
}

/// The result of `op` if it is again a ramp, with its bounds if they are tighter than usual.
fn on_ramps(op: Binary, a: Ramp, b: Ramp, left: Bounds) -> Option<(Ramp, Option<Bounds>)> {
    let ramp = match (op, a, b) {
        (Binary::Add, ..) => {
            Ramp { first: a.first.wrapping_add(b.first), step: a.step.wrapping_add(b.step) }
        }
        (Binary::Subtract, ..) => {
            Ramp { first: a.first.wrapping_sub(b.first), step: a.step.wrapping_sub(b.step) }
        }
        (Binary::Multiply, ramp, Ramp { first: factor, step: 0 })
        | (Binary::Multiply, Ramp { first: factor, step: 0 }, ramp) => {
            Ramp { first: ramp.first.wrapping_mul(factor), step: ramp.step.wrapping_mul(factor) }
        }
        (Binary::Modulo, _, Ramp { first: divisor, step: 0 })
            if left.least.div_euclid(divisor) == left.most.div_euclid(divisor) =>
        {
            let [first, least, most] =
                [a.first, left.least, left.most].map(|x| x.rem_euclid(divisor));
            return Some((Ramp { first, ..a }, Some(Bounds { least, most })));
        }
        _ => return None,
    };
    Some((ramp, None))
}
