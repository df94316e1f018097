//! What all hardware stands on: time, the schedules, the tree of entities, and policies by name.

mod clock;
mod crew;
mod host_cache;
mod loan;
mod parts;
mod pipes;
mod registry;
mod schedules;
mod server;
mod sm_state;
mod ticks;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use clock::{Agenda, Clock, Cycle, LONGEST_LAUNCH, NEVER, advance_clock, check_wake_time};
pub use crew::{Cores, Crew, STACK_BYTES, Threads, locked};
pub use host_cache::warm_host_cache;
pub use loan::{Part, PartQuery};
pub use parts::{PartOf, Parts, Rearrangements, protect, tampering, watch_moves};
pub use pipes::{Latency, PipeKind, Rate};
pub use registry::{PolicyContext, Registry};
pub use schedules::{LaunchEnd, LaunchStart, Reset, Stage, Step, order_systems, run_startup};
pub use server::Server;
pub use sm_state::{SharedComponents, SmState, SmStates};
pub use ticks::Ticks;

use crate::config::GpuConfig;
use crate::exec::Failure;

/// The GPU being simulated. It is there from `Startup` on.
#[derive(Resource, Clone, Debug)]
pub struct Machine {
    pub(crate) config: GpuConfig,
    /// Of its random policies.
    pub(crate) seed: u64,
    /// By SM, then slot.
    pub(crate) warps: Vec<Vec<Entity>>,
}

impl Machine {
    /// Its keys, those of plugins included.
    pub fn config(&self) -> &GpuConfig {
        &self.config
    }

    /// The entity of a warp slot, which events and requests name by these two numbers.
    pub fn warp(&self, sm: u32, slot: u32) -> Option<Entity> {
        self.warps.get(sm as usize)?.get(slot as usize).copied()
    }

    pub(crate) fn policy_context(&self, instance: u32) -> PolicyContext<'_> {
        PolicyContext::new(&self.config, self.seed, instance as usize)
    }
}

/// Why the running launch ends with this step.
#[derive(Resource, Default)]
pub struct Halt(pub Option<Failure>);

impl Halt {
    /// The first failure is kept, as later ones may follow from it.
    pub fn with(&mut self, failure: Failure) {
        self.0.get_or_insert(failure);
    }
}

pub struct EnginePlugin;

impl Plugin for EnginePlugin {
    fn build(&self, app: &mut App) {
        schedules::add_schedules(app);
        app.init_resource::<Clock>()
            .init_resource::<Agenda>()
            .init_resource::<Halt>()
            .init_resource::<Crew>()
            .init_resource::<Rearrangements>()
            .init_resource::<SharedComponents>()
            .add_systems(Step, advance_clock.in_set(Stage::Advance));
    }
}
