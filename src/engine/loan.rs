//! Lends each owner's parts of a kind as a slice.
//!
//! Parts that were spawned together are neighbours in one table, and are lent where they lie. A
//! plugin's component moves its entity to another table; then the parts are gathered for the loan.

use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::Entities;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use smallvec::SmallVec;

use super::{PartOf, Parts, Rearrangements};

/// A component that is lent in slices. Each of its owners has equally many.
pub trait Part: Component<Mutability = Mutable> {
    /// What stands in its table while it is away.
    fn placeholder() -> Self;
}

#[derive(Clone, Copy)]
struct Position {
    table: usize,
    row: usize,
}

/// Where one owner's parts of a kind lie.
#[derive(Clone)]
struct Layout {
    positions: Box<[Position]>,
    is_as_spawned: bool,
}

struct Memo<T> {
    /// The [`Rearrangements::moves`] for which `layouts` hold.
    moves: u64,
    /// By the owner's number.
    layouts: Vec<Option<Layout>>,
    gathered: Vec<T>,
    /// Where each of those goes back to.
    homes: Vec<Position>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { moves: 0, layouts: Vec::new(), gathered: Vec::new(), homes: Vec::new() }
    }
}

/// A system's way to the parts of one kind. What it changes is not marked as changed.
#[derive(SystemParam)]
pub struct PartQuery<'w, 's, T: Part> {
    query: Query<'w, 's, (Entity, &'static mut T), With<PartOf>>,
    owners: Query<'w, 's, &'static Parts>,
    entities: &'w Entities,
    tree: Res<'w, Rearrangements>,
    memo: Local<'s, Memo<T>>,
}

struct Column<'a, T> {
    entities: &'a [Entity],
    parts: &'a mut [T],
}

impl<T: Part> PartQuery<'_, '_, T> {
    /// The parts of the owners that are `wanted`, by their rising numbers among all `owners`.
    /// `None` once hardware is gone.
    #[inline]
    pub fn lend<'a>(&'a mut self, owners: &[Entity], wanted: &'a [u32]) -> Option<Loan<'a, T>> {
        self.tree.check().ok()?;
        let column = |(entities, parts)| Column {
            entities,
            parts: ContiguousMut::bypass_change_detection_split(parts).0,
        };
        let columns = self.query.contiguous_iter_mut().ok()?.map(column);
        let columns: SmallVec<[_; 2]> =
            columns.filter(|column| !column.entities.is_empty()).collect();
        let each = columns.iter().map(|column| column.parts.len()).sum::<usize>() / owners.len();
        self.memo.homes.clear();
        let mut loan = Loan { columns, each, wanted, memo: &mut self.memo };
        if self.tree.moves != 0 {
            let parts_of = |number: usize| self.owners.get(owners[number]).ok();
            loan.gather_if_moved(self.tree.moves, parts_of, self.entities)?;
        }
        Some(loan)
    }

    /// The parts of the only owner that has any.
    #[inline]
    pub fn lend_of(&mut self, owner: Entity) -> Option<Loan<'_, T>> {
        self.lend(&[owner], &[0])
    }
}

/// Some owners' parts of a kind, borrowed for a step.
pub struct Loan<'a, T> {
    columns: SmallVec<[Column<'a, T>; 2]>,
    /// How many an owner has.
    each: usize,
    wanted: &'a [u32],
    memo: &'a mut Memo<T>,
}

impl<T: Part> Loan<'_, T> {
    /// Those of each owner that was wanted, in order of number.
    #[inline]
    pub fn by_owner(&mut self) -> impl Iterator<Item = &mut [T]> {
        let each = self.each;
        let wanted = self.wanted;
        let is_gathered = !self.memo.homes.is_empty();
        let mut owners = self.all().chunks_mut(each);
        let mut passed = 0;
        wanted.iter().map_while(move |&number| {
            let unwanted = if is_gathered { 0 } else { number - passed };
            passed = number + 1;
            owners.nth(unwanted as usize)
        })
    }

    /// Those of the only owner.
    #[inline]
    pub fn all(&mut self) -> &mut [T] {
        match self.memo.homes.len() {
            0 => self.columns[0].parts,
            gathered => &mut self.memo.gathered[..gathered],
        }
    }

    #[cold]
    fn gather_if_moved<'p>(
        &mut self,
        moves: u64,
        parts_of: impl Fn(usize) -> Option<&'p Parts>,
        entities: &Entities,
    ) -> Option<()> {
        if std::mem::replace(&mut self.memo.moves, moves) != moves {
            self.memo.layouts.clear();
        }
        for number in self.wanted.iter().map(|&number| number as usize) {
            if !matches!(self.memo.layouts.get(number), Some(Some(_))) {
                let layout = self.find(parts_of(number)?, number, entities);
                self.memo.layouts.resize(self.memo.layouts.len().max(number + 1), None);
                self.memo.layouts[number] = Some(layout);
            }
        }
        let Memo { layouts, gathered, homes, .. } = self.memo;
        let wanted = || self.wanted.iter().flat_map(|&number| &layouts[number as usize]);
        if !wanted().all(|layout| layout.is_as_spawned) {
            homes.extend(wanted().flat_map(|layout| &layout.positions));
            gathered.resize_with(gathered.len().max(homes.len()), T::placeholder);
            self.swap_with_homes();
        }
        Some(())
    }

    fn find(&self, parts: &Parts, number: usize, entities: &Entities) -> Layout {
        let position = |entity: Entity| {
            let row = entities.get_spawned(entity).ok()?.table_row.index();
            let holds = |column: &Column<'_, T>| column.entities.get(row) == Some(&entity);
            Some(Position { table: self.columns.iter().position(holds)?, row })
        };
        let positions: Box<[Position]> = parts.iter().filter_map(position).collect();
        let mut rows = positions.iter().zip(number * self.each..);
        let is_as_spawned = rows.all(|(at, row)| at.table == 0 && at.row == row);
        Layout { positions, is_as_spawned }
    }
}

impl<T> Loan<'_, T> {
    #[inline]
    fn swap_with_homes(&mut self) {
        for (part, home) in self.memo.gathered.iter_mut().zip(&self.memo.homes) {
            std::mem::swap(part, &mut self.columns[home.table].parts[home.row]);
        }
    }
}

impl<T> Drop for Loan<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.swap_with_homes();
    }
}
