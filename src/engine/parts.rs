//! The tree of hardware, and what plugins have done to it.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::{AddEvent, RemoveEvent};
use bevy_ecs::prelude::*;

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

/// What plugins have done to the tree.
#[derive(Resource, Default)]
pub struct Rearrangements {
    /// How often a part has entered or left a table, once that is watched.
    pub(super) moves: u64,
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
