//! How routines read rows of lanes as numbers, and write them back under a mask.

use std::collections::BTreeMap;
use std::ops::{BitAnd, BitXor, Range};

use bytemuck::Pod;

use crate::exec::registers::{GROUP, Registers, Row};
use crate::program::RegFile;

/// Marks the index of a row of `Constants`, as against a row of registers.
const CONSTANT: u32 = 1 << 31;

/// Each lane's bit. Testing a mask against these vectorises even without per-lane shifts.
const LANE_BITS: [u32; GROUP] = {
    let mut bits = [0; GROUP];
    let mut lane = 0;
    while lane < GROUP {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// `LANE_BITS`, hidden from the optimiser, which would fold each into a different scalar test.
#[inline(always)]
fn opaque_lane_bits() -> &'static [u32; GROUP] {
    std::hint::black_box(&LANE_BITS)
}

/// The rows and predicates of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub result: u32,
    pub sources: [u32; 4],
    /// A truth table, numbered as `lop3` numbers it.
    pub table: u8,
}

/// The constants of one launch, each repeated along a row so that it reads like a register.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    rows: Vec<Row>,
    known: BTreeMap<(RegFile, u64), u32>,
}

impl Constants {
    pub(super) fn row_of(&mut self, file: RegFile, value: u64) -> u32 {
        *self.known.entry((file, value)).or_insert_with(|| {
            let first = self.rows.len();
            // Like a register, it has rows for both groups of a warp.
            let (row, count) = match file {
                RegFile::Wide => (bytemuck::cast([value; GROUP / 2]), 4),
                _ => (Row([value as u32; GROUP]), 2),
            };
            self.rows.resize(first + count, row);
            first as u32 | CONSTANT
        })
    }
}

/// A type that a routine reads.
pub trait Source {
    const FILE: RegFile;
    type Value;
    type Row<'a>: Copy;
    fn row<'a>(
        registers: &'a Registers,
        constants: &'a Constants,
        index: u32,
        group: usize,
    ) -> Self::Row<'a>;
    fn lane(row: Self::Row<'_>, lane: usize) -> Self::Value;
}

/// A type that a routine writes.
pub trait Target {
    const FILE: RegFile;
    const EMPTY: Self::Row;
    type Value;
    type Row;
    fn put(row: &mut Self::Row, lane: usize, value: Self::Value);
    fn write(
        row: &Self::Row,
        operands: &Operands,
        registers: &mut Registers,
        group: usize,
        mask: u32,
    );
}

/// What one lane of a register holds.
pub trait Word: Pod + BitAnd<Output = Self> + BitXor<Output = Self> {
    const FILE: RegFile;
    const ZERO: Self;
    const ONES: Self;

    /// The rows of one group of the register that starts at `first`.
    #[inline(always)]
    fn rows(first: u32, group: usize) -> Range<usize> {
        let count = size_of::<Self>() / 4;
        // With the group known to be small, one bounds check is enough.
        let start = first as usize + group % 2 * count;
        start..start + count
    }
}

impl Word for u32 {
    const FILE: RegFile = RegFile::Narrow;
    const ZERO: Self = 0;
    const ONES: Self = Self::MAX;
}

impl Word for u64 {
    const FILE: RegFile = RegFile::Wide;
    const ZERO: Self = 0;
    const ONES: Self = Self::MAX;
}

/// A kind of number that is kept in a word.
pub trait Number {
    type Word: Word;
    type Value;
    fn load(word: Self::Word) -> Self::Value;
    fn store(value: Self::Value) -> Self::Word;
}

impl<N: Number> Source for N {
    const FILE: RegFile = N::Word::FILE;
    type Value = N::Value;
    type Row<'a> = &'a [N::Word; GROUP];

    #[inline(always)]
    fn row<'a>(
        registers: &'a Registers,
        constants: &'a Constants,
        index: u32,
        group: usize,
    ) -> Self::Row<'a> {
        let rows = std::hint::select_unpredictable(
            index & CONSTANT == 0,
            &registers.rows,
            &constants.rows,
        );
        let words = bytemuck::cast_slice(&rows[N::Word::rows(index & !CONSTANT, group)]);
        words.try_into().expect("the rows hold one group")
    }

    #[inline(always)]
    fn lane(row: Self::Row<'_>, lane: usize) -> N::Value {
        N::load(row[lane])
    }
}

impl<N: Number> Target for N {
    const FILE: RegFile = N::Word::FILE;
    const EMPTY: Self::Row = [N::Word::ZERO; GROUP];
    type Value = N::Value;
    type Row = [N::Word; GROUP];

    #[inline(always)]
    fn put(row: &mut Self::Row, lane: usize, value: N::Value) {
        row[lane] = N::store(value);
    }

    #[inline(always)]
    fn write(
        row: &Self::Row,
        operands: &Operands,
        registers: &mut Registers,
        group: usize,
        mask: u32,
    ) {
        blend(row, operands.result, registers, group, mask);
    }
}

#[inline(always)]
fn blend<W: Word>(
    new: &[W; GROUP],
    index: u32,
    registers: &mut Registers,
    group: usize,
    mask: u32,
) {
    let old: &mut [W] = bytemuck::cast_slice_mut(&mut registers.rows[W::rows(index, group)]);
    let old: &mut [W; GROUP] = old.try_into().expect("the rows hold one group");
    // With one store at the end, the row stays in the host's registers throughout.
    let mut blended = *new;
    if mask != u32::MAX {
        for lane in 0..GROUP {
            let active = if mask & LANE_BITS[lane] == 0 { W::ZERO } else { W::ONES };
            blended[lane] = choose(active, blended[lane], old[lane]);
        }
    }
    *old = blended;
}

/// The bits of `set` where `selector` has ones, and those of `clear` elsewhere.
#[inline(always)]
fn choose<W: Word>(selector: W, set: W, clear: W) -> W {
    clear ^ (set ^ clear) & selector
}

/// `lop3`, with no branch on the table.
#[inline(always)]
pub fn look_up(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let entry = |row: u8| u32::from(table >> row & 1).wrapping_neg();
    let given_ab = |row: u8| choose(c, entry(row + 1), entry(row));
    choose(a, choose(b, given_ab(6), given_ab(4)), choose(b, given_ab(2), given_ab(0)))
}

macro_rules! integers {
    ($($integer:ty: $word:ty),+) => {$(
        impl Number for $integer {
            type Word = $word;
            type Value = Self;

            #[inline(always)]
            fn load(word: $word) -> Self {
                word as Self
            }

            #[inline(always)]
            fn store(value: Self) -> $word {
                value as $word
            }
        }
    )+};
}
integers!(u8: u32, i8: u32, u16: u32, i16: u32, u32: u32, i32: u32, u64: u64, i64: u64);

/// An `f32`, whose NaNs are stored as the canonical one. With `FTZ`, subnormals become zeros.
pub struct Single<const FTZ: bool>;

impl<const FTZ: bool> Single<FTZ> {
    #[inline(always)]
    pub fn flush(bits: u32) -> u32 {
        if FTZ && bits & 0x7f80_0000 == 0 { bits & 1 << 31 } else { bits }
    }
}

impl<const FTZ: bool> Number for Single<FTZ> {
    type Word = u32;
    type Value = f32;

    #[inline(always)]
    fn load(word: u32) -> f32 {
        f32::from_bits(Self::flush(word))
    }

    #[inline(always)]
    fn store(value: f32) -> u32 {
        // The test is on the bits, since the compiler may treat one NaN as good as another.
        let bits = value.to_bits();
        if bits & 0x7fff_ffff > 0x7f80_0000 { 0x7fff_ffff } else { Self::flush(bits) }
    }
}

impl Number for f64 {
    type Word = u64;
    type Value = Self;

    #[inline(always)]
    fn load(word: u64) -> Self {
        Self::from_bits(word)
    }

    #[inline(always)]
    fn store(value: Self) -> u64 {
        value.to_bits()
    }
}

/// A group's lanes of a predicate.
#[inline(always)]
pub fn predicate(registers: &Registers, index: u32, group: usize) -> u32 {
    (registers.preds[index as usize] >> (group * GROUP)) as u32
}

#[inline(always)]
pub fn set_predicate(registers: &mut Registers, index: u32, group: usize, mask: u32, lanes: u32) {
    let place = |lanes: u32| u64::from(lanes) << (group * GROUP);
    let old = &mut registers.preds[index as usize];
    *old = choose(place(mask), place(lanes), *old);
}

impl Source for bool {
    const FILE: RegFile = RegFile::Pred;
    type Value = Self;
    type Row<'a> = (u32, &'a [u32; GROUP]);

    #[inline(always)]
    fn row<'a>(
        registers: &'a Registers,
        _: &'a Constants,
        index: u32,
        group: usize,
    ) -> Self::Row<'a> {
        (predicate(registers, index, group), opaque_lane_bits())
    }

    #[inline(always)]
    fn lane((lanes, bits): Self::Row<'_>, lane: usize) -> bool {
        lanes & bits[lane] != 0
    }
}

/// The outcome of a comparison. It is the b of the truth table, and the third source is the c.
impl Target for bool {
    const FILE: RegFile = RegFile::Pred;
    const EMPTY: Self::Row = [0; GROUP];
    type Value = Self;
    type Row = [u32; GROUP];

    #[inline(always)]
    fn put(row: &mut Self::Row, lane: usize, value: bool) {
        row[lane] = u32::from(value).wrapping_neg();
    }

    #[inline(always)]
    fn write(
        row: &Self::Row,
        operands: &Operands,
        registers: &mut Registers,
        group: usize,
        mask: u32,
    ) {
        let bits = opaque_lane_bits();
        let mut outcomes = 0;
        for lane in 0..GROUP {
            outcomes |= row[lane] & bits[lane];
        }
        let other = predicate(registers, operands.sources[2], group);
        let lanes = look_up(operands.table, 0, outcomes, other);
        set_predicate(registers, operands.result, group, mask, lanes);
    }
}

/// Two narrow results. The row of the second stands in place of the second source.
pub struct Both;

impl Target for Both {
    const FILE: RegFile = RegFile::Narrow;
    const EMPTY: Self::Row = [[0; GROUP]; 2];
    type Value = (u32, u32);
    type Row = [[u32; GROUP]; 2];

    #[inline(always)]
    fn put(row: &mut Self::Row, lane: usize, value: (u32, u32)) {
        (row[0][lane], row[1][lane]) = value;
    }

    #[inline(always)]
    fn write(
        row: &Self::Row,
        operands: &Operands,
        registers: &mut Registers,
        group: usize,
        mask: u32,
    ) {
        blend(&row[0], operands.result, registers, group, mask);
        blend(&row[1], operands.sources[1], registers, group, mask);
    }
}
