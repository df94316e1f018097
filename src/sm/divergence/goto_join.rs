//! Intel's Xe. A `goto` parks lanes at its target, execution goes on in address order, and a
//! `join` wakes them. A branch that is provably uniform is a plain jump, and needs no `join`.

use super::address_order::AddressOrder;
use super::branches::{add_at_starts, splits};
use crate::exec::{DivergenceModel, WarpPaths};
use crate::program::analysis::{lay_out_forward, uniformity};
use crate::program::{Class, Function, Program};

pub struct GotoJoin;

impl DivergenceModel for GotoJoin {
    fn compile(&self, function: &mut Function, is_kernel: bool) {
        lay_out_forward(function);
        let mut joins = Vec::new();
        for split in splits(function, &uniformity(function, is_kernel)) {
            // Of the places that its lanes go, the lowest runs at once; the others wait.
            let first = split.successors.iter().min();
            joins.extend(
                split.successors.iter().filter(|&next| Some(next) != first).chain(&split.rejoin),
            );
        }
        add_at_starts(function, joins, "join", Class::Control);
    }

    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        Box::<AddressOrder>::default()
    }
}
