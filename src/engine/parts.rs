//! The tree of hardware, and the borrowing of an owner's parts as a slice.
//!
//! Parts that were spawned together are neighbours in one table, and are lent where they lie. A
//! plugin's component moves its entity to another table; then the parts are gathered for the loan.

use std::ops::{Deref, DerefMut, Range};

use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::Entities;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::{AddEvent, RemoveEvent};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use smallvec::SmallVec;

use crate::exec::{Failure, FailureKind};

/// The hardware that this entity belongs to: an SM, or the memory system. Like the model's other
/// components it cannot be removed, so a plugin ties its own entities on with `ChildOf`.
#[derive(Component, Debug)]
#[relationship(relationship_target = Parts)]
pub struct PartOf(pub(crate) Entity);

impl PartOf {
    /// The owner's entity.
    pub fn owner(&self) -> Entity {
        self.0
    }
}

/// The entities that are [`PartOf`] this one. Those of a kind are in order of number.
#[derive(Component, Debug)]
#[relationship_target(relationship = PartOf)]
pub struct Parts(Vec<Entity>);

/// A component that is lent in slices.
pub trait Part: Component<Mutability = Mutable> {
    /// What stands in its table while it is away.
    fn placeholder() -> Self;
}

/// What plugins have done to the tree.
#[derive(Resource, Default)]
pub struct Rearrangements {
    /// How often a part has entered or left a table, once that is watched.
    moves: u64,
    /// Set once some hardware is gone, after which nothing can run.
    is_damaged: bool,
}

impl Rearrangements {
    pub fn check(&self) -> Result<(), Failure> {
        if self.is_damaged { Err(tampering()) } else { Ok(()) }
    }
}

/// The failure of a launch on hardware that is not all there.
pub fn tampering() -> Failure {
    let message = "a plugin despawned or disabled one of the model's entities, or removed one of its components; it may add and remove only its own";
    Failure::new(FailureKind::Invalid, message)
}

/// Notices when parts change tables, which a plugin's observer can make them do as they are spawned.
pub fn watch_moves(world: &mut World) {
    protect::<(PartOf, Parts)>(world);
    type IsPart<'w, 's> = Query<'w, 's, (), With<PartOf>>;
    world.add_observer(|event: On<AddEvent>, parts: IsPart, mut tree: ResMut<Rearrangements>| {
        tree.moves += u64::from(parts.contains(event.entity));
    });
    world.add_observer(
        |event: On<RemoveEvent>, parts: IsPart, mut tree: ResMut<Rearrangements>| {
            tree.moves += u64::from(parts.contains(event.entity));
        },
    );
    // Bevy triggers observers only in archetypes that it has flagged, which takes an observer of one
    // of their components. These two do nothing but flag every archetype of parts.
    world.add_observer(|_: On<Add<PartOf>>| {});
    world.add_observer(|_: On<Remove<PartOf>>| {});
    type IsHardware<'w, 's> = Query<'w, 's, (), (Or<(With<PartOf>, With<Parts>)>, Allow<Disabled>)>;
    world.add_observer(
        |event: On<Add<Disabled>>, hardware: IsHardware, mut tree: ResMut<Rearrangements>| {
            tree.is_damaged |= hardware.contains(event.entity);
        },
    );
}

/// Makes it a failure to remove any of `Hardware`, or to despawn an entity that has some.
pub fn protect<Hardware: Bundle>(world: &mut World) {
    world.add_observer(|_: On<Remove<Hardware>>, mut tree: ResMut<Rearrangements>| {
        tree.is_damaged = true
    });
}

#[derive(Clone, Copy)]
struct Position {
    table: usize,
    row: usize,
}

/// Where one owner's parts of a kind lie.
#[derive(Clone)]
enum Layout {
    Together { table: usize, rows: Range<usize> },
    Scattered(Box<[Position]>),
}

struct Memo<T> {
    /// The [`Rearrangements::moves`] for which `layouts` hold.
    moves: u64,
    /// How many there were when they were last counted, and how many of those an owner has.
    counts: (usize, usize),
    /// By the owner's number.
    layouts: Vec<Option<Layout>>,
    gathered: Vec<T>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { moves: 0, counts: (0, 0), layouts: Vec::new(), gathered: Vec::new() }
    }
}

/// A system's way to the parts of one kind. What it changes is not marked as changed.
#[derive(SystemParam)]
pub struct PartQuery<'w, 's, T: Part> {
    query: Query<'w, 's, (Entity, &'static PartOf, &'static mut T)>,
    owners: Query<'w, 's, &'static Parts>,
    entities: &'w Entities,
    tree: Res<'w, Rearrangements>,
    memo: Local<'s, Memo<T>>,
}

impl<T: Part> PartQuery<'_, '_, T> {
    /// `None` once hardware is gone.
    #[inline]
    pub fn tables(&mut self) -> Option<Tables<'_, T>> {
        if self.memo.moves != self.tree.moves {
            self.memo.layouts.clear();
            self.memo.moves = self.tree.moves;
        }
        let column = |(entities, owners, parts)| Column {
            entities,
            owners,
            parts: ContiguousMut::bypass_change_detection_split(parts).0,
        };
        let columns = self.query.contiguous_iter_mut().ok()?.map(column);
        let columns = columns.filter(|column| !column.entities.is_empty()).collect();
        let tables =
            Tables { columns, owners: &self.owners, entities: self.entities, memo: &mut self.memo };
        (!self.tree.is_damaged).then_some(tables)
    }
}

struct Column<'a, T> {
    entities: &'a [Entity],
    owners: &'a [PartOf],
    parts: &'a mut [T],
}

/// All the parts of one kind, borrowed for a step.
pub struct Tables<'a, T> {
    columns: SmallVec<[Column<'a, T>; 2]>,
    owners: &'a Query<'a, 'a, &'static Parts>,
    entities: &'a Entities,
    memo: &'a mut Memo<T>,
}

impl<'a, T: Part> Tables<'a, T> {
    /// The parts of `owner`, which was spawned as `number` of its kind.
    #[inline]
    pub fn of(&mut self, owner: Entity, number: usize) -> Loan<'_, 'a, T> {
        if self.memo.moves == 0 {
            return self.as_spawned(number);
        }
        if !matches!(self.memo.layouts.get(number), Some(Some(_))) {
            self.find(owner, number);
        }
        let Memo { layouts, gathered, .. } = self.memo;
        match &layouts[number] {
            Some(Layout::Together { table, rows }) => {
                Loan { parts: &mut self.columns[*table].parts[rows.clone()], homes: None }
            }
            Some(Layout::Scattered(positions)) => {
                if gathered.len() < positions.len() {
                    gathered.resize_with(positions.len(), T::placeholder);
                }
                let parts = &mut gathered[..positions.len()];
                let mut loan = Loan { parts, homes: Some((&mut self.columns, positions)) };
                loan.swap_with_homes();
                loan
            }
            None => Loan { parts: &mut [], homes: None },
        }
    }

    /// They lie in one table, owner by owner, and each owner has as many as the first.
    #[inline]
    fn as_spawned(&mut self, number: usize) -> Loan<'_, 'a, T> {
        let Column { owners, parts, .. } = &mut self.columns[0];
        if self.memo.counts.0 != parts.len() {
            let of_first = owners.iter().take_while(|owner| owner.0 == owners[0].0).count();
            self.memo.counts = (parts.len(), of_first);
        }
        let (_, each) = self.memo.counts;
        Loan { parts: &mut parts[number * each..][..each], homes: None }
    }

    #[cold]
    fn find(&mut self, owner: Entity, number: usize) {
        let position = |entity: Entity| {
            let row = self.entities.get_spawned(entity).ok()?.table_row.index();
            let holds = |column: &Column<'_, T>| column.entities.get(row) == Some(&entity);
            Some(Position { table: self.columns.iter().position(holds)?, row })
        };
        let parts = self.owners.get(owner).into_iter().flat_map(Parts::iter);
        let positions: Box<[Position]> = parts.filter_map(position).collect();
        let follows = |[a, b]: &[Position; 2]| a.table == b.table && a.row + 1 == b.row;
        let layout = match positions.first() {
            Some(&Position { table, row }) if positions.array_windows().all(follows) => {
                Layout::Together { table, rows: row..row + positions.len() }
            }
            _ => Layout::Scattered(positions),
        };
        let layouts = &mut self.memo.layouts;
        layouts.resize(layouts.len().max(number + 1), None);
        layouts[number] = Some(layout);
    }
}

/// One owner's parts of a kind, in order of number.
pub struct Loan<'t, 'a, T> {
    parts: &'t mut [T],
    /// Where they go back to, if they were gathered.
    homes: Option<(&'t mut [Column<'a, T>], &'t [Position])>,
}

impl<T> Loan<'_, '_, T> {
    #[inline]
    fn swap_with_homes(&mut self) {
        let Some((columns, positions)) = &mut self.homes else { return };
        for (part, home) in self.parts.iter_mut().zip(*positions) {
            std::mem::swap(part, &mut columns[home.table].parts[home.row]);
        }
    }
}

impl<T> Drop for Loan<'_, '_, T> {
    #[inline]
    fn drop(&mut self) {
        self.swap_with_homes();
    }
}

impl<T> Deref for Loan<'_, '_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.parts
    }
}

impl<T> DerefMut for Loan<'_, '_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.parts
    }
}
