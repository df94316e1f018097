//! A compiled kernel bound to one launch: its constants are values and its registers are rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::access::little_endian;
use super::geometry::{Geometry, coordinates};
use super::lanes::{Constants, LaneOp};
use super::registers::{GROUP, Input, Layout, Place};
use super::stack_room::StackRoom;
use super::{BufferId, Device, WarpPaths, modifiers};
use crate::arith::{AluKind, AluOp, Type};
use crate::config::GpuConfig;
use crate::program::{
    ClusterOp, Entry, Inst, Lowered, Module, Op, Operand, Pc, Program, Provenance, Reg, Space,
    Special,
};

/// A kernel, lowered and linked for one GPU.
pub struct Compiled {
    pub module: Arc<Module>,
    pub entry: Entry,
    pub program: Program,
    pub lowered: Lowered,
    /// For each thread: as given, or else estimated.
    pub registers: u32,
    /// Whether its blocks may wait for each other, or share the heap, once a launch has asked.
    pub blocks_interact: OnceLock<bool>,
    /// The divergence state that every warp starts from.
    pub paths: Box<dyn WarpPaths>,
    /// Traced when the sanitizer first asks.
    pub provenance: OnceLock<Provenance>,
}

impl Compiled {
    pub(super) fn provenance(&self) -> &Provenance {
        self.provenance.get_or_init(|| {
            let mut entries = self.module.entries.iter();
            let entry = entries.position(|entry| entry.name == self.entry.name);
            self.module.provenance(entry.expect("a kernel is an entry of its module"))
        })
    }

    /// The PTX line of an instruction, and its CUDA line when known.
    pub fn place(&self, pc: Pc) -> String {
        let Some(inst) = self.program.insts.get(pc as usize) else { return "the end".into() };
        let ptx = format!("{}:{}", self.module.source.file_name(), inst.origin.ptx_line);
        match inst.origin.source_place(&self.module.files) {
            Some(source) => format!("{ptx} ({source})"),
            None => ptx,
        }
    }

    pub fn recurses(&self) -> bool {
        self.program.functions.iter().any(|function| function.recursive)
    }

    /// The stack that a thread needs without recursion or `alloca`, at most.
    pub fn frame_bytes(&self) -> u64 {
        let signatures = self.program.functions.iter().map(|function| &function.signature);
        signatures.map(|s| u64::from(s.frame_bytes) + u64::from(s.frame_align)).sum()
    }
}

/// An instruction other than arithmetic, with its operands.
pub(super) struct Operation {
    pub op: Op,
    pub inputs: SmallVec<[Input; 3]>,
    pub results: SmallVec<[Place; 4]>,
    pub rejoin: Option<Pc>,
    /// What must run first, to put modified sources where `inputs` has them.
    pub modifiers: Box<[LaneOp]>,
}

pub(super) enum Action {
    Arithmetic(LaneOp),
    Nothing,
    Other(Box<Operation>),
}

pub(super) struct Bound {
    /// The predicate, and a mask that flips it if it is negated.
    pub guard: Option<(u32, u64)>,
    pub action: Action,
}

/// Its clones share its instructions.
#[derive(Clone)]
pub struct Code {
    pub kernel: Arc<Compiled>,
    pub geometry: Geometry,
    pub config: GpuConfig,
    /// The number of its launch on the device, from 1.
    pub(super) grid_id: u64,
    pub(super) insts: Arc<[Bound]>,
    pub(super) constants: Constants,
    pub(super) layout: Layout,
    /// `%tid` by axis and thread, padded so that any warp can read whole rows.
    pub(super) thread_indices: [Vec<u32>; 3],
    /// Each constant variable's offset and global address, by offset.
    pub(super) const_variables: Vec<(u32, u64)>,
    pub(super) shared_bytes: u32,
    /// Whether it has a `mapa`. Without one, a shared address that seems to name a block has strayed.
    pub(super) maps_addresses: bool,
    pub(super) stack_bytes: u64,
    pub stack_room: Option<Arc<StackRoom>>,
    /// The address of what `grid.sync()` counts in; 0 unless the launch is cooperative.
    pub grid_workspace: u64,
}

impl Code {
    /// `variables` holds the module's variables, and `device` the launch's constant bank.
    pub fn new(
        kernel: &Arc<Compiled>,
        geometry: Geometry,
        config: &GpuConfig,
        variables: &[BufferId],
        device: &Device,
        grid_id: u64,
    ) -> Self {
        let program = &kernel.program;
        let layout =
            Layout { storage: program.storage, groups: config.warp_size.div_ceil(GROUP as u32) };
        let mut binder =
            Binder { program, layout, variables, device, constants: Constants::default() };
        let insts = program.insts.iter().zip(&program.rejoins);
        let insts = insts.map(|(inst, &rejoin)| binder.bind(inst, rejoin)).collect();

        let threads = 0..u64::from(geometry.threads_per_block()) + 2 * GROUP as u64;
        let indices: Vec<_> = threads.map(|thread| coordinates(thread, geometry.block)).collect();
        let placed = kernel.module.variables.iter().zip(variables);
        let mut const_variables: Vec<_> = placed
            .filter_map(|(variable, &buffer)| {
                Some((variable.const_offset?, Device::address(buffer)))
            })
            .collect();
        const_variables.sort_unstable();
        Self {
            kernel: Arc::clone(kernel),
            geometry,
            config: config.clone(),
            grid_id,
            insts,
            constants: binder.constants,
            layout,
            thread_indices: [0, 1, 2].map(|axis| indices.iter().map(|index| index[axis]).collect()),
            const_variables,
            shared_bytes: kernel.entry.shared_bytes + geometry.dynamic_shared_bytes,
            maps_addresses: (program.insts.iter())
                .any(|inst| matches!(&inst.op, Op::Cluster(op) if **op == ClusterOp::MapAddress)),
            stack_bytes: kernel.frame_bytes() + u64::from(config.sm_stack_kib) * 1024,
            stack_room: None,
            grid_workspace: 0,
        }
    }

    /// What to add to a trap that may be `grid.sync()` giving up.
    pub(super) fn hint_at_cooperation(&self) -> &'static str {
        let asks = |inst: &Inst| inst.op == Op::Special(Special::GridWorkspace);
        if self.grid_workspace != 0 || !self.kernel.program.insts.iter().any(asks) {
            return "";
        }
        "; `grid.sync()` does that outside a cooperative launch, so give the step \
         `cooperative = true`"
    }

    pub fn warps_per_block(&self) -> u32 {
        self.geometry.threads_per_block().div_ceil(self.config.warp_size)
    }

    /// Where `reg` lies among a warp's rows; a predicate has none.
    pub fn rows_of(&self, reg: Reg) -> Range<u32> {
        match self.layout.place(reg) {
            Place::Pred(_) => 0..0,
            Place::Narrow(first) => first..first + self.layout.groups,
            Place::Wide(first) => first..first + 2 * self.layout.groups,
        }
    }

    /// The instruction at `pc`, unless it is arithmetic.
    #[inline]
    pub(super) fn operation(&self, pc: Pc) -> Option<&Operation> {
        match &self.insts[pc as usize].action {
            Action::Other(operation) => Some(operation),
            _ => None,
        }
    }
}

struct Binder<'a> {
    program: &'a Program,
    layout: Layout,
    variables: &'a [BufferId],
    device: &'a Device,
    constants: Constants,
}

impl Binder<'_> {
    fn bind(&mut self, inst: &Inst, rejoin: Option<Pc>) -> Bound {
        let mut inputs = inst.sources.iter().map(|&source| self.input(source)).collect();
        let modifiers =
            modifiers::bind(inst, &mut inputs, self.program, self.layout, &mut self.constants);
        let results: SmallVec<_> = inst.results.iter().map(|&reg| self.layout.place(reg)).collect();
        let action = match (&inst.op, self.parameter(inst), &results[..]) {
            (Op::Alu(op), ..) => {
                let inputs = &inputs[..inputs.len().min(4)];
                Action::Arithmetic(
                    LaneOp::new(op, &results, inputs, &mut self.constants).after(modifiers),
                )
            }
            (Op::Overhead(_), ..) => Action::Nothing,
            (_, Some(value), [result]) => {
                let ty = if matches!(result, Place::Wide(_)) { Type::B64 } else { Type::B32 };
                let op = AluOp::new(AluKind::Mov, ty);
                let inputs = [Input::Value(value)];
                Action::Arithmetic(LaneOp::new(&op, &results, &inputs, &mut self.constants))
            }
            (op, ..) => {
                let modifiers = modifiers.into();
                Action::Other(Box::new(Operation {
                    op: op.clone(),
                    inputs,
                    results,
                    rejoin,
                    modifiers,
                }))
            }
        };
        let guard = inst.guard.map(|guard| (guard.pred.index, if guard.negated { !0 } else { 0 }));
        Bound { guard, action }
    }

    /// The value of a load from a fixed place in the constant bank.
    fn parameter(&self, inst: &Inst) -> Option<u64> {
        let (Op::Load(access), &[Operand::Imm(base)]) = (&inst.op, &inst.sources[..]) else {
            return None;
        };
        let offset = u32::try_from(base.wrapping_add_signed(access.offset)).ok()?;
        let is_plain = access.space == Space::Bank && offset.is_multiple_of(access.bytes());
        Some(access.ty.extend(self.bank_value(offset, access.ty.bytes()).filter(|_| is_plain)?))
    }

    fn bank_value(&self, offset: u32, bytes: u32) -> Option<u64> {
        self.device.bank.get(offset as usize..)?.get(..bytes as usize).map(little_endian)
    }

    fn input(&self, operand: Operand) -> Input {
        match operand {
            Operand::Reg(reg) => Input::Reg(self.layout.place(reg)),
            Operand::Not(reg) => Input::Not(reg.index),
            Operand::Imm(value) => Input::Value(value),
            Operand::Bank { offset, bytes } => {
                Input::Value(self.bank_value(offset, bytes.into()).unwrap_or(0))
            }
            Operand::Const { index, offset, bytes } => {
                let variable = self.device.bytes(self.variables[index as usize]);
                Input::Value(little_endian(&variable[offset as usize..][..bytes.into()]))
            }
            Operand::Variable { index, offset } => Input::Value(
                Device::address(self.variables[index as usize]).wrapping_add_signed(offset),
            ),
        }
    }
}
