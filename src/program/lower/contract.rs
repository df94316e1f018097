//! Fuses a floating-point multiply into the adds and subtractions that read it.
//!
//! The PTX manual allows this where neither names a rounding. ptxas does it within a block, if
//! nothing else needs the product. It changes values, so it is decided on the PTX as written, and
//! holds whether or not the other passes run.

use super::rename;
use super::values::Values;
use crate::arith::{AluKind, AluOp, Flags, Rounding};
use crate::program::{Change, Function, Inst, Modifier, Op, Operand, Reg};

/// How many moves and negations are followed from a product to its sum.
const MOST_HOPS: u32 = 4;

/// What becomes of the instructions around a fused one.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A negation is an instruction, and the multiply is left for the other passes to remove.
    ToOptimize,
    /// Each instruction still issues, and waits for what it did.
    AsWritten,
}

pub fn multiplies(function: &mut Function, form: Form) {
    let has_pair = |insts: &[Inst]| {
        let mut after_product = insts.iter().skip_while(|inst| product_of(inst).is_none());
        after_product.any(|inst| sum_of(inst).is_some())
    };
    if !function.blocks.iter().any(|block| has_pair(&block.insts)) {
        return;
    }
    // So that a multiply may write to one of its factors.
    rename::split_values(function);
    let mut values = Values::new(function);
    for index in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[index].insts);
        if has_pair(&insts) {
            values.trace(index, &insts);
            let fusions = Search::new(&insts, &values).fusions();
            insts = apply(insts, &fusions, form, function);
        }
        function.blocks[index].insts = insts;
    }
}

fn unrounded(inst: &Inst) -> Option<AluOp> {
    match inst.op {
        Op::Alu(op) if op.ty.is_float() && op.rounding.is_none() => Some(op),
        _ => None,
    }
}

fn product_of(inst: &Inst) -> Option<AluOp> {
    unrounded(inst).filter(|op| matches!(op.kind, AluKind::Mul(_)) && !op.flags.sat)
}

fn sum_of(inst: &Inst) -> Option<AluOp> {
    unrounded(inst).filter(|op| matches!(op.kind, AluKind::Add | AluKind::Sub))
}

/// A sum that takes a product as one of its sources. Instructions are named by their place.
#[derive(Clone, Copy)]
struct Fusion {
    multiply: usize,
    sum: usize,
    source: usize,
    /// Whether the product was negated on its way.
    negated: bool,
}

struct Search<'a> {
    insts: &'a [Inst],
    values: &'a Values,
    /// For each instruction, the value of its first result.
    results: Vec<Option<usize>>,
    /// For each instruction, the first one from it on that changes a register that it reads.
    sources_last_until: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(insts: &'a [Inst], values: &'a Values) -> Self {
        let mut results = vec![None; insts.len()];
        let mut sources_last_until = vec![usize::MAX; insts.len()];
        for (index, value) in values.all.iter().enumerate() {
            if let Some(writer) = value.writer {
                results[writer].get_or_insert(index);
            }
            for &reader in &value.readers {
                let until = value.overwriter.unwrap_or(usize::MAX);
                sources_last_until[reader] = sources_last_until[reader].min(until);
            }
        }
        Self { insts, values, results, sources_last_until }
    }

    /// For each instruction, its fusion. Of two products in a sum, ptxas takes the first.
    fn fusions(&self) -> Vec<Option<Fusion>> {
        let mut groups: Vec<Vec<Fusion>> =
            (0..self.insts.len()).filter_map(|multiply| self.readers_of(multiply)).collect();
        groups.sort_by_key(|group| group.iter().map(|fusion| fusion.source).max());
        let mut fusions = vec![None; self.insts.len()];
        for group in groups {
            if group.iter().all(|fusion| fusions[fusion.sum].is_none()) {
                group.into_iter().for_each(|fusion| fusions[fusion.sum] = Some(fusion));
            }
        }
        fusions
    }

    /// The fusions of an instruction, if it is a multiply that all its readers can take in.
    fn readers_of(&self, multiply: usize) -> Option<Vec<Fusion>> {
        let product = product_of(&self.insts[multiply])?;
        let mut group: Vec<Fusion> = Vec::new();
        let mut pending = vec![(multiply, false, 0)];
        while let Some((writer, negated, hops)) = pending.pop() {
            let value = &self.values.all[self.results[writer]?];
            if value.escapes || hops > MOST_HOPS || self.insts[writer].guard.is_some() {
                return None;
            }
            for &reader in &value.readers {
                match self.use_of(reader, value.reg, &product)? {
                    Use::Passes { negates } => pending.push((reader, negated != negates, hops + 1)),
                    Use::Adds { source } => {
                        group.push(Fusion { multiply, sum: reader, source, negated });
                    }
                }
            }
        }
        group.sort_by_key(|fusion| fusion.sum);
        let is_added_to_itself = group.windows(2).any(|pair| pair[0].sum == pair[1].sum);
        let factors_last = group.last()?.sum <= self.sources_last_until[multiply];
        (factors_last && !is_added_to_itself).then_some(group)
    }

    fn use_of(&self, reader: usize, reg: Reg, product: &AluOp) -> Option<Use> {
        let inst = &self.insts[reader];
        // A guarded write to the product's register may leave the product there.
        if inst.guard.is_some() && inst.results.contains(&reg) {
            return None;
        }
        if inst.as_copy().is_some() {
            return Some(Use::Passes { negates: false });
        }
        let op = unrounded(inst)
            .filter(|op| op.ty == product.ty && op.flags.ftz == product.flags.ftz)?;
        let is_product = |source: &Operand| *source == Operand::Reg(reg);
        match op.kind {
            AluKind::Neg => Some(Use::Passes { negates: true }),
            AluKind::Add | AluKind::Sub if !inst.sources.iter().all(is_product) => {
                Some(Use::Adds { source: inst.sources.iter().position(is_product)? })
            }
            _ => None,
        }
    }
}

enum Use {
    Passes { negates: bool },
    Adds { source: usize },
}

fn apply(
    written: Vec<Inst>,
    fusions: &[Option<Fusion>],
    form: Form,
    function: &mut Function,
) -> Vec<Inst> {
    let mut insts = Vec::with_capacity(written.len());
    let mut is_fused = vec![false; written.len()];
    fusions.iter().flatten().for_each(|fusion| is_fused[fusion.multiply] = true);
    for ((inst, fusion), is_fused) in written.iter().zip(fusions).zip(is_fused) {
        let mut inst = inst.clone();
        if let Some(fusion) = fusion {
            fuse(&mut inst, &written[fusion.multiply], fusion);
            if form == Form::ToOptimize {
                spell_out(&mut inst, function, &mut insts);
            }
        } else if is_fused && form == Form::AsWritten {
            inst.op = Op::Overhead("MUL");
        }
        insts.push(inst);
    }
    insts
}

/// Makes `sum` a multiply-add. The product stays as a fourth source, to be waited for.
fn fuse(sum: &mut Inst, multiply: &Inst, fusion: &Fusion) {
    let Some(op) = sum_of(sum) else { return };
    let (product, addend) = (sum.sources[fusion.source], sum.sources[1 - fusion.source]);
    let sources = [multiply.sources[0], multiply.sources[1], addend, product];
    let rounding = Some(Rounding::NearestEven);
    sum.recompute(AluOp { kind: AluKind::Fma, rounding, ..op }, &sources);
    let is_subtracted = |source: usize| op.kind == AluKind::Sub && source == 1;
    let signs = [
        (0, fusion.negated != is_subtracted(fusion.source)),
        (2, is_subtracted(1 - fusion.source)),
    ];
    let change = Change::Sign(AluOp { kind: AluKind::Neg, flags: Flags::default(), ..op });
    let negated = signs.into_iter().filter(|&(_, is_negated)| is_negated);
    sum.modifiers = negated.map(|(place, _)| Modifier { place, change }).collect();
}

/// The other passes know nothing of modifiers, so each becomes an instruction, added to `insts`.
fn spell_out(fused: &mut Inst, function: &mut Function, insts: &mut Vec<Inst>) {
    fused.sources.pop();
    for Modifier { place, change } in std::mem::take(&mut fused.modifiers) {
        let (op, file) = change.operation();
        let result = function.new_register(file);
        let source =
            std::mem::replace(&mut fused.sources[usize::from(place)], Operand::Reg(result));
        insts.push(Inst::new(Op::Alu(op), &[result], &[source], fused.origin));
    }
}
