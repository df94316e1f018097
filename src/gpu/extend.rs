//! What a plugin calls on its `App` to add to the model.

use std::borrow::BorrowMut;

use bevy_app::App;
use bevy_ecs::prelude::*;

use crate::config::{Declaration, GpuKey, Setting};
use crate::engine::{PolicyContext, Registry};
use crate::exec::DivergenceModel;
use crate::memory::Replacement;
use crate::sm::WarpScheduler;
use crate::stats::{CustomMetrics, IssueLog};

/// What a plugin can add to the model. Built-in policies go through the same registry.
pub trait Extend {
    /// Makes `name` a value of `gpu.scheduler`. Each scheduler of each SM gets an instance.
    fn add_scheduler<S: WarpScheduler + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> S + Send + Sync + 'static,
    ) -> &mut Self;

    /// Makes `name` a value of `gpu.divergence`.
    fn add_divergence_model<M: DivergenceModel + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> M + Send + Sync + 'static,
    ) -> &mut Self;

    /// Makes `name` a value of `gpu.l1.replacement` and `gpu.l2.replacement`.
    fn add_replacement<R: Replacement + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> R + Send + Sync + 'static,
    ) -> &mut Self;

    /// Adds a column that a system in `Stage::Observe` fills through [`CustomMetrics`], and turns
    /// on the [`IssueLog`] for it to read.
    fn add_metric(&mut self, name: &str) -> &mut Self;

    /// Makes `key` a GPU key. Plugins that share a key may each add it. If it is unsound or clashes
    /// with another, the simulator refuses to load or run anything, with an error that names it.
    fn add_key<T: Into<Setting>>(&mut self, key: GpuKey<T>) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        let world = BorrowMut::<App>::borrow_mut(self).world_mut();
        world.get_resource_or_init::<DeclaredKeys>().0.push(Declaration::of(key));
        self
    }
}

/// What [`Extend::add_key`] was given, not yet checked.
#[derive(Resource, Default)]
pub(super) struct DeclaredKeys(pub Vec<Declaration>);

impl Extend for App {
    fn add_scheduler<S: WarpScheduler + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> S + Send + Sync + 'static,
    ) -> &mut Self {
        Registry::<dyn WarpScheduler>::add(self.world_mut(), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    fn add_divergence_model<M: DivergenceModel + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> M + Send + Sync + 'static,
    ) -> &mut Self {
        Registry::<dyn DivergenceModel>::add(self.world_mut(), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    fn add_replacement<R: Replacement + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> R + Send + Sync + 'static,
    ) -> &mut Self {
        Registry::<dyn Replacement>::add(self.world_mut(), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    fn add_metric(&mut self, name: &str) -> &mut Self {
        self.world_mut().get_resource_or_init::<CustomMetrics>().0.insert(name.into(), (0.0, None));
        self.world_mut().get_resource_or_init::<IssueLog>().enabled = true;
        self
    }
}
