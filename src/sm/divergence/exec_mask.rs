//! AMD's GCN and CDNA. The hardware has one program counter and an EXEC mask, and the compiler
//! does the rest on a scalar unit: it saves EXEC at an `if`, flips it at the `else`, restores it
//! at the end, and skips an arm whose mask is empty. Uniform work runs on that unit too.

use super::address_order::AddressOrder;
use super::branches::{add_at_starts, add_before_branch, splits};
use crate::exec::{DivergenceModel, WarpPaths};
use crate::program::analysis::{lay_out_forward, uniformity};
use crate::program::{Class, Function, Op, Program, Space};

pub struct ExecMask;

impl DivergenceModel for ExecMask {
    fn compile(&self, function: &mut Function, is_kernel: bool) {
        lay_out_forward(function);
        let uniform = uniformity(function, is_kernel);
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            // The scalar unit has no floating point.
            let suits = match &inst.op {
                Op::Alu(op) => {
                    !op.ty.is_float() && matches!(inst.class, Class::Int | Class::IntMul)
                }
                Op::Load(access) => access.space == Space::Bank,
                op => matches!(op, Op::Special(_)),
            };
            if suits && inst.results.iter().all(|&result| uniform.is_uniform(result)) {
                inst.class = Class::Scalar;
            }
        }

        let splits = splits(function, &uniform);
        let mut elses = Vec::new();
        for split in &splits {
            // The branch itself is the skip on an empty mask.
            let names =
                if split.ends_lap { ["s_or", "s_andn2 exec"] } else { ["s_and_saveexec", "s_xor"] };
            names
                .into_iter()
                .for_each(|name| add_before_branch(function, split.block, name, Class::Scalar));
            let is_else = |&&arm: &&usize| {
                !split.ends_lap && arm != split.block + 1 && Some(arm) != split.rejoin
            };
            elses.extend(split.successors.iter().filter(is_else));
        }
        add_at_starts(function, elses.iter().copied(), "s_xor exec", Class::Scalar);
        add_at_starts(function, elses, "s_or_saveexec", Class::Scalar);
        add_at_starts(
            function,
            splits.iter().filter_map(|split| split.rejoin),
            "s_or exec",
            Class::Scalar,
        );
    }

    fn paths(&self, _program: &Program) -> Box<dyn WarpPaths> {
        Box::<AddressOrder>::default()
    }
}
