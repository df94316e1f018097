//! The accesses that `wmma.load` and `wmma.store` become.
//!
//! A fragment is made of pieces of eight lines. Each quad of lanes holds a line, and each lane of it
//! a run of neighbouring elements.

use super::{op, register_type};
use crate::arith::dot::{Element, LINES};
use crate::arith::{AluKind, Product, Type};
use crate::program::decode::body::Body;
use crate::program::{
    Access, Major, MatrixOp, Op, Operand, Pointer, Reg, RegFile, RowOrder, Rows, Shape, Space,
    Special, matrix,
};

const QUAD: usize = 4;

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub enum Matrix { A, B, Sums }

/// For sums, N stands in for K.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub matrix: Matrix,
    pub shape: Shape,
    pub element: Element,
    pub major: Major,
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub at: Pointer,
    pub base: Operand,
    /// In elements.
    pub stride: Operand,
}

/// A place in memory from a lane's own: whole strides, and elements.
type Step = [usize; 2];

impl Fragment {
    /// Its lines, and their length.
    fn extent(self) -> [usize; 2] {
        let Shape { m, n, k } = self.shape;
        match self.matrix {
            Matrix::A => [m, k],
            Matrix::B => [n, k],
            Matrix::Sums => [m, n],
        }
    }

    pub fn dense_stride(self) -> usize {
        self.extent()[usize::from(self.major == Major::K)]
    }

    pub fn registers(self) -> usize {
        let [lines, length] = self.extent();
        matrix::registers(self.element, lines, length)
    }

    /// The elements in a lane's run.
    fn run(self) -> usize {
        if self.matrix == Matrix::Sums { 2 } else { self.element.per_register() }
    }

    /// Where piece `number` starts.
    fn piece(self, number: usize) -> Step {
        let [lines, length] = self.extent();
        let (down, along) = (lines / LINES, length / (QUAD * self.run()));
        let (line, place) = match self.matrix {
            Matrix::B => (number / along, number % along),
            _ => (number % down, number / down),
        };
        let [line, place] = [line * LINES, place * QUAD * self.run()];
        if self.major == Major::K { [line, place] } else { [place, line] }
    }

    /// Whether pieces are read as they lie, and then turned by `movmatrix`.
    fn is_turned(self) -> bool {
        self.major == Major::Lines && self.element.bytes() == 2
    }

    /// The accesses of a lane, in the order of its registers, and what each moves.
    fn accesses(self, body: &mut Body, memory: Memory) -> Vec<(Access, Operand)> {
        let run = self.run();
        let bytes = self.element.bytes();
        let takes_runs = self.major == Major::K || self.is_turned();
        let pieces = self.registers() * self.element.per_register() / run;
        let starts = (0..pieces).map(|number| self.piece(number));
        let steps: Vec<Step> = match takes_runs {
            true => starts.collect(),
            false => {
                starts.flat_map(|[far, near]| (0..run).map(move |at| [far + at, near])).collect()
            }
        };
        let mut cursor = Cursor::new(body, memory, bytes);
        let line = cursor.lane_bits(2, 3, 1);
        let place = cursor.lane_bits(0, 2, run);
        let (own, moved) = match takes_runs {
            true => (
                [line, place],
                Access::plain(
                    register_type(self.element),
                    (run / self.element.per_register()) as u8,
                ),
            ),
            false if bytes == 1 => ([place, line], Access::plain(Type::U8, 1)),
            false => ([place, line], Access::plain(register_type(self.element), 1)),
        };
        let place = |(Pointer { space, offset }, base)| (Access { space, offset, ..moved }, base);
        cursor.addresses(own, &steps).into_iter().map(place).collect()
    }

    pub fn load(self, body: &mut Body, memory: Memory, results: &[Reg]) {
        body.emit(op(MatrixOp::Meet), &[], &[]);
        let has_tiles = self.matrix != Matrix::Sums && self.element != Element::F64;
        if memory.at.space == Space::Shared
            && has_tiles
            && (self.major == Major::K || self.is_turned())
        {
            return self.load_tiles(body, memory, results);
        }
        let accesses = self.accesses(body, memory);
        if accesses[0].0.ty == Type::U8 {
            for (&result, bytes) in results.iter().zip(accesses.chunks(4)) {
                let load =
                    |&(access, base): &_| body.computed(Op::Load(access), Type::B32, &[base]);
                let bytes: Vec<Operand> = bytes.iter().map(load).collect();
                body.emit(Op::alu(AluKind::Pack(4), Type::B32), &[result], &bytes);
            }
            return;
        }
        for (results, &(access, base)) in
            results.chunks(results.len() / accesses.len()).zip(&accesses)
        {
            body.emit(Op::Load(access), results, &[base]);
        }
        for &result in results.iter().filter(|_| self.is_turned()) {
            body.emit(transpose(), &[result], &[Operand::Reg(result)]);
        }
    }

    /// With `ldmatrix`, in which lane `8 p + r` names row `r` of piece `p`.
    fn load_tiles(self, body: &mut Body, memory: Memory, results: &[Reg]) {
        let together = results.len().min(4);
        let mut cursor = Cursor::new(body, memory, self.element.bytes());
        let mut own = [cursor.lane_bits(0, 3, 1), Operand::Imm(0)];
        for bit in 0..together.ilog2() {
            let step = self.piece(1 << bit);
            let axis = usize::from(step[0] == 0);
            let further = cursor.lane_bits(3 + bit, 1, step[axis]);
            own[axis] = cursor.compute(AluKind::Add, Type::U32, &[own[axis], further]);
        }
        let steps: Vec<Step> =
            (0..results.len()).step_by(together).map(|it| self.piece(it)).collect();
        let order = if self.is_turned() { RowOrder::TransposedHalves } else { RowOrder::Plain };
        for (results, (at, base)) in results.chunks(together).zip(cursor.addresses(own, &steps)) {
            let rows = Rows { at, registers: together as u8, order, is_implied: true };
            body.emit(op(MatrixOp::Load(rows)), results, &[base]);
        }
    }

    pub fn store(self, body: &mut Body, memory: Memory, values: &[Operand]) {
        body.emit(op(MatrixOp::Meet), &[], &[]);
        let accesses = self.accesses(body, memory);
        let mut values = values.to_vec();
        for value in values.iter_mut().filter(|_| self.is_turned()) {
            *value = body.computed(transpose(), Type::B32, &[*value]);
        }
        for (values, &(access, base)) in values.chunks(values.len() / accesses.len()).zip(&accesses)
        {
            body.emit(Op::Store(access), &[], &[&[base], values].concat());
        }
    }
}

fn transpose() -> Op {
    op(MatrixOp::Transpose { is_implied: true })
}

/// Emits the arithmetic of a lane's addresses. Lowering folds it, and shares it between accesses.
struct Cursor<'b, 's, 'a> {
    body: &'b mut Body<'s, 'a>,
    memory: Memory,
    element_bytes: usize,
    lane: Operand,
}

impl<'b, 's, 'a> Cursor<'b, 's, 'a> {
    fn new(body: &'b mut Body<'s, 'a>, memory: Memory, element_bytes: usize) -> Self {
        let mut cursor = Self { body, memory, element_bytes, lane: Operand::Imm(0) };
        cursor.lane = cursor.unguarded(Op::Special(Special::LaneId), Type::U32, &[]);
        cursor
    }

    /// Under a guard, a result would be live from the start of the function.
    fn unguarded(&mut self, op: Op, result: Type, sources: &[Operand]) -> Operand {
        let guard = self.body.guard.take();
        let result = self.body.computed(op, result, sources);
        self.body.guard = guard;
        result
    }

    fn compute(&mut self, kind: AluKind, ty: Type, sources: &[Operand]) -> Operand {
        self.unguarded(Op::alu(kind, ty), ty, sources)
    }

    /// `count` bits of the lane's number from `first` on, times `scale`.
    fn lane_bits(&mut self, first: u32, count: u32, scale: usize) -> Operand {
        let steps = [
            (AluKind::Shr, Type::U32, first, 0),
            (AluKind::And, Type::B32, (1 << count) - 1, u32::MAX),
            (AluKind::Shl, Type::B32, scale.ilog2(), 0),
        ];
        let needed = steps.into_iter().filter(|&(.., amount, idle)| amount != idle);
        needed.fold(self.lane, |value, (kind, ty, amount, _)| {
            self.compute(kind, ty, &[value, Operand::Imm(amount.into())])
        })
    }

    /// `base + count * bytes`.
    fn advance(&mut self, base: Operand, count: Operand, bytes: usize) -> Operand {
        let is_wide = match base.reg() {
            Some(reg) => reg.file == RegFile::Wide,
            None => self.memory.at.space != Space::Shared,
        };
        let (product, ty) =
            if is_wide { (Product::Wide, Type::U64) } else { (Product::Low, Type::U32) };
        let sources = [count, Operand::Imm(bytes as u64), base];
        self.unguarded(Op::alu(AluKind::Mad(product), Type::U32), ty, &sources)
    }

    /// The address of each of `steps` from `own`.
    fn addresses(&mut self, [far, near]: [Operand; 2], steps: &[Step]) -> Vec<(Pointer, Operand)> {
        let Memory { at, base, stride } = self.memory;
        let bytes = self.element_bytes;
        let index = self.compute(AluKind::Mad(Product::Low), Type::U32, &[far, stride, near]);
        let own = self.advance(base, index, bytes);
        let address = |&[far, near]: &Step| {
            let (base, elements) = match stride {
                Operand::Imm(stride) => (own, far * stride as usize + near),
                _ if far == 0 => (own, near),
                _ => (self.advance(own, stride, far * bytes), near),
            };
            (Pointer { offset: at.offset.wrapping_add((elements * bytes) as i64), ..at }, base)
        };
        steps.iter().map(address).collect()
    }
}
