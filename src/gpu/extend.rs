//! What a plugin calls on its `App` to add to the model.

use std::borrow::BorrowMut;

use bevy_app::App;
use bevy_ecs::prelude::*;

use super::BlockScheduler;
use crate::config::{Declaration, GpuKey, Setting};
use crate::engine::{PolicyContext, Registry, SharedComponents};
use crate::exec::DivergenceModel;
use crate::memory::{
    DramScheduler, L1Bypass, Prefetcher, Replacement, ReplacementPolicy, add_replacement,
};
use crate::sm::{Compactor, SmStateMakers, WarpScheduler};
use crate::stats::{CustomMetrics, IssueLog};

/// What a plugin can add to the model. Built-in policies go through the same registry.
// The methods with bodies have them so that another implementation of this trait still compiles.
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

    /// The same for a policy that sees each request, and lasts. Each L1 and L2 slice gets an instance.
    fn add_replacement_policy<P: ReplacementPolicy + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn ReplacementPolicy>::add(world_of(self), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    /// Makes `name` a value of `gpu.block_scheduler`.
    fn add_block_scheduler<P: BlockScheduler + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn BlockScheduler>::add(world_of(self), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    /// Makes `name` a value of `gpu.l1.bypass`. Each SM gets an instance.
    fn add_l1_bypass<P: L1Bypass + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn L1Bypass>::add(world_of(self), name, move |context| Box::new(make(context)));
        self
    }

    /// Makes `name` a value of `gpu.prefetcher`. Each SM gets an instance.
    fn add_prefetcher<P: Prefetcher + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn Prefetcher>::add(world_of(self), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    /// Makes `name` a value of `gpu.dram.scheduler`. Each channel gets an instance.
    fn add_dram_scheduler<P: DramScheduler + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn DramScheduler>::add(world_of(self), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    /// Makes `name` a value of `gpu.compaction`. Each SM gets an instance.
    fn add_compactor<P: Compactor + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> P + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        Registry::<dyn Compactor>::add(world_of(self), name, move |context| {
            Box::new(make(context))
        });
        self
    }

    /// Gives each SM a component that its policies share through their `SmState`. Systems query it
    /// like any other.
    fn add_sm_state<C: Component>(
        &mut self,
        make: impl Fn(&PolicyContext<'_>) -> C + Send + Sync + 'static,
    ) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        let world = world_of(self);
        let component = world.register_component::<C>();
        world.resource_mut::<SharedComponents>().0.push(component);
        let makers = &mut world.resource_mut::<SmStateMakers>().0;
        makers.push(Box::new(move |sm, context| _ = sm.insert(make(context))));
        self
    }

    /// Adds a column that a system in `Stage::Observe` fills through [`CustomMetrics`], and turns
    /// on the [`IssueLog`] for it to read.
    fn add_metric(&mut self, name: &str) -> &mut Self;

    /// Makes `key` a GPU key. Plugins that share a key may each add it. If it is unsound or clashes
    /// with another, the simulator refuses to load or run anything, with an error that names it.
    fn add_key<T: Into<Setting>>(&mut self, key: GpuKey<T>) -> &mut Self
    where
        Self: BorrowMut<App>,
    {
        world_of(self).get_resource_or_init::<DeclaredKeys>().0.push(Declaration::of(key));
        self
    }
}

fn world_of(app: &mut (impl BorrowMut<App> + ?Sized)) -> &mut World {
    app.borrow_mut().world_mut()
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
        add_replacement(self.world_mut(), name, make);
        self
    }

    fn add_metric(&mut self, name: &str) -> &mut Self {
        self.world_mut().get_resource_or_init::<CustomMetrics>().declare(name);
        self.world_mut().get_resource_or_init::<IssueLog>().enabled = true;
        self
    }
}
