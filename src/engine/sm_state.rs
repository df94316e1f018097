//! The components of an SM that its policies share.

use std::fmt;

use bevy_ecs::component::{ComponentId, Mutable};
use bevy_ecs::prelude::*;
use bevy_ecs::system::{QueryParamBuilder, SystemParamBuilder};
use bevy_ecs::world::FilteredEntityMut;

/// What the policies of one SM share: the components that plugins have added with `add_sm_state`.
#[derive(Default)]
pub struct SmState<'a>(Option<FilteredEntityMut<'a, 'a>>);

impl SmState<'_> {
    /// This SM's `T`; `None` unless it was added with `add_sm_state`.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.0.as_ref()?.get()
    }

    /// The same, to change.
    pub fn get_mut<T: Component<Mutability = Mutable>>(&mut self) -> Option<&mut T> {
        self.0.as_mut()?.get_mut().map(Mut::into_inner)
    }

    #[inline]
    pub(crate) fn reborrow(&mut self) -> SmState<'_> {
        SmState(self.0.as_mut().map(FilteredEntityMut::reborrow))
    }

    #[inline]
    pub(crate) fn of<'a>(sm: Entity, states: &'a mut SmStates<'_, '_>) -> SmState<'a> {
        SmState::new(states.get_mut(sm).ok())
    }

    #[inline]
    pub(crate) fn new<'a>(sm: Option<FilteredEntityMut<'a, 'a>>) -> SmState<'a> {
        SmState(sm.filter(|sm| sm.access().has_any_write()))
    }
}

impl fmt::Debug for SmState<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SmState").finish_non_exhaustive()
    }
}

/// A system's way to every [`SmState`]. It is built by [`SharedComponents::query`].
pub type SmStates<'w, 's> = Query<'w, 's, FilteredEntityMut<'static, 'static>>;

/// The components that an [`SmState`] reaches.
#[derive(Resource, Default)]
pub struct SharedComponents(pub Vec<ComponentId>);

impl SharedComponents {
    /// For a system that is built once every plugin has been.
    pub fn query(world: &World) -> impl SystemParamBuilder<SmStates<'static, 'static>> + use<> {
        let shared = world.resource::<Self>().0.clone();
        QueryParamBuilder::new(
            move |query: &mut QueryBuilder<'_, FilteredEntityMut<'static, 'static>>| {
                for component in shared {
                    query.optional(|query| _ = query.mut_id(component));
                }
            },
        )
    }
}
