//! The syntax tree, and its evaluation one value at a time.

use super::ops::{self, Binary, Unary};
use super::random::{Draw, Stream};
use super::{Expr, Role, Scope, Value};
use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Node>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Constant(Value),
    /// An element has its index as the operand.
    Name(String, Role),
    Unary(Unary),
    Binary(Binary),
    /// `if`, to which `&&` and `||` also reduce.
    Choose,
    /// The number tells the calls of one function apart, so that they are independent.
    Random(Draw, u64),
    /// Once bound: `i`.
    Index,
    /// Once bound: a random function and its numbers.
    Seeded(Draw, Stream),
    /// Once bound: a part that has no value, which matters only if it is chosen.
    Failed(Diagnostic),
}

impl Node {
    /// Calls `visit` on this node and then on all below it, from left to right.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.walk(visit));
    }

    pub fn any(&self, test: impl Fn(&Kind) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= test(&node.kind));
        found
    }
}

pub struct Evaluator<'a> {
    pub expr: &'a Expr,
    pub scope: &'a dyn Scope,
    pub index: u64,
}

impl Evaluator<'_> {
    pub fn value(&self, node: &Node) -> Result<Value, Diagnostic> {
        let operand = |at: usize| self.value(&node.operands[at]);
        let outcome = match &node.kind {
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Index => Ok(self.index.into()),
            Kind::Failed(error) => Err(error.clone()),
            Kind::Name(name, Role::Value) => self.scope.value(name),
            Kind::Name(name, Role::Baseline) => self.scope.baseline(name),
            Kind::Name(name, Role::Length) => self.scope.length(name).map(Value::from),
            Kind::Name(name, Role::Element) => {
                ops::integer(&operand(0)?).and_then(|index| self.scope.element(name, index))
            }
            Kind::Unary(op) => op.apply(&operand(0)?),
            Kind::Binary(op) => op.apply(&operand(0)?, &operand(1)?),
            Kind::Choose => match operand(0)? {
                Value::Missing => Ok(Value::Missing),
                condition => match ops::number(&condition) {
                    Ok(number) => return operand(if number != 0.0 { 1 } else { 2 }),
                    Err(error) => Err(error),
                },
            },
            Kind::Random(..) => {
                Err(Diagnostic::new("random numbers belong to a buffer's elements")
                    .help("use them in `init`, `expect` or the `value` of a `fill`"))
            }
            Kind::Seeded(draw, stream) => {
                let mut limits = [0; 2];
                for (limit, operand) in limits.iter_mut().zip(&node.operands) {
                    let value = self.value(operand)?;
                    *limit = ops::integer(&value)
                        .map_err(|error| self.expr.place(error, operand.span.clone()))?;
                }
                stream.draw(*draw, self.index, limits)
            }
        };
        outcome.map_err(|error| self.expr.place(error, node.span.clone()))
    }
}
