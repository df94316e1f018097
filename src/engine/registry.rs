//! Policies by the names that GPU files use.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::config::GpuConfig;
use crate::diagnostic::Diagnostic;

/// What a policy is made from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PolicyContext<'a> {
    /// The GPU that it is part of.
    pub config: &'a GpuConfig,
    /// Differs between instances, and follows the scenario's seed.
    pub seed: u64,
}

impl<'a> PolicyContext<'a> {
    pub(crate) fn new(config: &'a GpuConfig, seed: u64, instance: usize) -> Self {
        Self { config, seed: seed.rotate_left(32) ^ instance as u64 }
    }
}

type Factory<P> = Arc<dyn Fn(&PolicyContext<'_>) -> Box<P> + Send + Sync>;

/// The implementations of one policy trait.
#[derive(Resource)]
pub struct Registry<P: ?Sized + 'static>(BTreeMap<String, Factory<P>>);

impl<P: ?Sized> Default for Registry<P> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<P: ?Sized> Clone for Registry<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: ?Sized> Registry<P> {
    pub fn add(
        world: &mut World,
        name: &str,
        make: impl Fn(&PolicyContext<'_>) -> Box<P> + Send + Sync + 'static,
    ) {
        world.get_resource_or_init::<Self>().0.insert(name.to_ascii_lowercase(), Arc::new(make));
    }

    /// Refuses `name` as the value of `key` unless it is registered.
    pub fn check(&self, key: &str, name: &str) -> Result<(), Diagnostic> {
        if self.0.contains_key(name) {
            return Ok(());
        }
        Err(Diagnostic::new(format!("`gpu.{key}` cannot be `{name}`")).suggest(name, self.0.keys()))
    }

    /// Makes the policy of a name that has passed [`Self::check`].
    pub fn make(&self, name: &str, context: &PolicyContext<'_>) -> Box<P> {
        self.0[name](context)
    }
}
