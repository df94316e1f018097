//! Entities of one kind, such as an SM's warps. They are spawned together and never change their
//! components, so they are neighbours in one table, and are borrowed as a slice without looking
//! each one up.

use std::marker::PhantomData;
use std::ops::Range;

use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;

pub struct Siblings<T> {
    rows: Range<usize>,
    kind: PhantomData<T>,
}

impl<T: Component<Mutability = Mutable>> Siblings<T> {
    pub fn spawn(world: &mut World, parts: impl Iterator<Item = T>) -> Self {
        let entities: Vec<Entity> = world.spawn_batch(parts).collect();
        let row = |&entity: &Entity| world.entity(entity).location().table_row.index();
        let first = entities.first().map_or(0, row);
        let rows = first..first + entities.len();
        debug_assert!(entities.iter().map(row).eq(rows.clone()));
        Self { rows, kind: PhantomData }
    }

    pub fn of<'a>(&self, query: &'a Query<'_, '_, &T>) -> &'a [T] {
        let column = query.contiguous_iter().ok().and_then(|mut tables| tables.next());
        &column.unwrap_or_default()[self.rows.clone()]
    }

    /// `column` comes from [`column()`].
    #[inline]
    pub fn of_mut<'a>(&self, column: &'a mut [T]) -> &'a mut [T] {
        &mut column[self.rows.clone()]
    }
}

/// All the entities of one kind, in the order that they were spawned. Nothing watches them for
/// changes, so none is marked.
pub fn column<'a, T: Component<Mutability = Mutable>>(
    query: &'a mut Query<'_, '_, &mut T>,
) -> &'a mut [T] {
    let table = query.contiguous_iter_mut().ok().and_then(|mut tables| tables.next());
    table.map(|column| ContiguousMut::split(column).0).unwrap_or_default()
}

/// Despawns all the entities of one kind, which is the only way that keeps rows true.
pub fn despawn_all<T: Component>(world: &mut World) {
    let old: Vec<Entity> = world.query_filtered::<Entity, With<T>>().iter(world).collect();
    old.into_iter().rev().for_each(|entity| _ = world.despawn(entity));
}
