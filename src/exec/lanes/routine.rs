//! Turns an expression for one lane into a loop over a row, compiled for each instruction set.

use std::sync::LazyLock;

use multiversion::{inherit_target, multiversion};

use super::rows::{Constants, Operands};
use crate::exec::registers::Registers;
use crate::program::RegFile;

/// Runs an instruction on one group of a warp, given the group's number and its active lanes.
pub type Run = fn(&Operands, &mut Registers, &Constants, usize, u32);

/// A loop, and the registers that it needs.
#[derive(Clone, Copy)]
pub struct Routine {
    pub compiled_for: fn(Isa) -> Run,
    pub result: RegFile,
    pub sources: &'static [RegFile],
}

/// The host instructions that a routine may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Isa {
    /// Those that every host of this architecture has.
    Baseline,
    /// The widest that this host has.
    Widest,
}

impl Isa {
    /// The widest, unless `WARPSIM_BASELINE_ISA` is 1.
    pub fn of_host() -> Self {
        static FORCED: LazyLock<bool> =
            LazyLock::new(|| std::env::var_os("WARPSIM_BASELINE_ISA").is_some_and(|it| it == "1"));
        if *FORCED { Self::Baseline } else { Self::Widest }
    }
}

/// The body of a routine. `run` must be `#[inline(always)]`, as must all that it calls, to take on
/// the instruction set of its caller.
pub trait Body {
    fn run(
        operands: &Operands,
        registers: &mut Registers,
        constants: &Constants,
        group: usize,
        mask: u32,
    );
}

pub fn compiled_for<B: Body>(isa: Isa) -> Run {
    match isa {
        Isa::Baseline => B::run,
        Isa::Widest => widest::<B>(),
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+fma+bmi2",
    "x86_64+avx2+fma+bmi2"
))]
fn widest<B: Body>() -> Run {
    #[inherit_target]
    fn run<B: Body>(
        operands: &Operands,
        registers: &mut Registers,
        constants: &Constants,
        group: usize,
        mask: u32,
    ) {
        B::run(operands, registers, constants, group, mask);
    }
    run::<B>
}

/// Makes a `Routine` of what looks like a closure from `Source` types to a `Target` type. After
/// `with NAME`, the expression can read the instruction's truth table.
macro_rules! routine {
    ($(with $table:ident)? |$($name:ident: $source:ty),+| -> $target:ty $value:block) => {{
        use $crate::exec::lanes::routine::{Body, Routine, compiled_for};
        use $crate::exec::lanes::rows::{Constants, Operands, Source, Target};
        use $crate::exec::registers::{GROUP, Registers};

        struct Loop;
        impl Body for Loop {
            #[inline(always)]
            fn run(operands: &Operands, registers: &mut Registers, constants: &Constants, group: usize, mask: u32) {
                $(let $table = operands.table;)?
                let [$($name,)+ ..] = operands.sources;
                $(let $name = <$source as Source>::row(registers, constants, $name, group);)+
                // The result may be a source too, so it is written only after the last read.
                let mut result = <$target as Target>::EMPTY;
                for lane in 0..GROUP {
                    $(let $name = <$source as Source>::lane($name, lane);)+
                    <$target as Target>::put(&mut result, lane, $value);
                }
                <$target as Target>::write(&result, operands, registers, group, mask);
            }
        }
        Routine {
            compiled_for: compiled_for::<Loop>,
            result: <$target as Target>::FILE,
            sources: &[$(<$source as Source>::FILE),+],
        }
    }};
}
pub(super) use routine;
