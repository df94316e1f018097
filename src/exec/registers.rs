//! A warp's registers, as rows of 32 lanes. A warp of 64 has two groups of rows; a narrower one
//! leaves lanes unused.

use bytemuck::{Pod, Zeroable};

use crate::program::{Reg, RegFile};

/// A bit for each lane of a warp; lane 0 is the lowest.
pub type LaneMask = u64;

/// The lanes in a row.
pub const GROUP: usize = 32;

#[inline]
pub fn lanes_of_group(group: usize) -> LaneMask {
    LaneMask::from(u32::MAX) << (group * GROUP)
}

/// The lanes of `mask`, lowest first.
#[inline]
pub fn lanes_of(mut mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A narrow register, or half of a wide one.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [u32; GROUP]);

/// Where each register of a program lies in a warp's rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// How many registers, by `RegFile`.
    pub storage: [u32; 3],
    /// 1, or 2 for a warp of 64.
    pub groups: u32,
}

impl Layout {
    pub fn place(&self, reg: Reg) -> Place {
        let narrow_rows = self.storage[RegFile::Narrow as usize] * self.groups;
        match reg.file {
            RegFile::Pred => Place::Pred(reg.index),
            RegFile::Narrow => Place::Narrow(reg.index * self.groups),
            RegFile::Wide => Place::Wide(narrow_rows + 2 * reg.index * self.groups),
        }
    }

    fn rows(&self) -> usize {
        let [_, narrow, wide] = self.storage;
        ((narrow + 2 * wide) * self.groups) as usize
    }
}

/// A register's storage: a predicate's index, or its first row. Its groups follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Pred(u32),
    Narrow(u32),
    Wide(u32),
}

/// An operand once the launch's constants are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Reg(Place),
    /// The negation of the predicate with this index.
    Not(u32),
    Value(u64),
}

#[derive(Clone, Debug, Default)]
pub struct Registers {
    pub rows: Vec<Row>,
    pub preds: Vec<LaneMask>,
    pub layout: Layout,
}

impl Registers {
    /// Makes room for `layout`, with every register zero.
    pub fn reset(&mut self, layout: &Layout) {
        self.layout = *layout;
        self.rows.clear();
        self.rows.resize(layout.rows(), Row::zeroed());
        self.preds.clear();
        self.preds.resize(layout.storage[RegFile::Pred as usize] as usize, 0);
    }

    #[inline(always)]
    pub fn narrow(&self, row: u32, group: usize) -> &[u32; GROUP] {
        &self.rows[row as usize + group].0
    }

    #[inline(always)]
    pub fn narrow_mut(&mut self, row: u32, group: usize) -> &mut [u32; GROUP] {
        &mut self.rows[row as usize + group].0
    }

    #[inline(always)]
    pub fn wide(&self, row: u32, group: usize) -> &[u64; GROUP] {
        let first = row as usize + 2 * group;
        bytemuck::from_bytes(bytemuck::cast_slice(&self.rows[first..first + 2]))
    }

    #[inline(always)]
    pub fn wide_mut(&mut self, row: u32, group: usize) -> &mut [u64; GROUP] {
        let first = row as usize + 2 * group;
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut self.rows[first..first + 2]))
    }

    /// One lane's value, extended with zeros.
    #[inline(always)]
    pub fn get(&self, input: Input, lane: usize) -> u64 {
        match input {
            Input::Value(value) => value,
            Input::Not(index) => !self.preds[index as usize] >> lane & 1,
            Input::Reg(Place::Pred(index)) => self.preds[index as usize] >> lane & 1,
            Input::Reg(Place::Narrow(row)) => self.narrow(row, lane / GROUP)[lane % GROUP].into(),
            Input::Reg(Place::Wide(row)) => self.wide(row, lane / GROUP)[lane % GROUP],
        }
    }

    /// The same of a register of the program; `None` if no row has such a lane.
    pub fn read(&self, reg: Reg, lane: usize) -> Option<u64> {
        let lanes = self.layout.groups as usize * GROUP;
        (lane < lanes).then(|| self.get(Input::Reg(self.layout.place(reg)), lane))
    }

    /// Sets one lane to as many low bits of `value` as the register holds.
    #[inline(always)]
    pub fn set(&mut self, place: Place, lane: usize, value: u64) {
        match place {
            Place::Pred(index) => {
                let pred = &mut self.preds[index as usize];
                *pred = *pred & !(1 << lane) | (value & 1) << lane;
            }
            Place::Narrow(row) => self.narrow_mut(row, lane / GROUP)[lane % GROUP] = value as u32,
            Place::Wide(row) => self.wide_mut(row, lane / GROUP)[lane % GROUP] = value,
        }
    }
}
