//! Makes a device's SMs, and readies them for each launch.

use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::prelude::*;

use super::warp::{self, Awaiting};
use super::{
    Block, Desks, Divergence, KernelLaunch, LoadStoreUnit, Pipe, Progress, Scheduler, Sm, Stalls,
    Warp, WarpScheduler,
};
use crate::config::GpuConfig;
use crate::engine::{Agenda, Machine, PartOf, Parts, PipeKind, PolicyContext, Registry};
use crate::exec::Control;
use crate::memory::{L1, LINE_BYTES, Mshrs, Port};
use crate::stats::Counters;

/// Sets the seeds of one SM's policies apart from the next one's.
const SEEDS_PER_SM: u32 = 1024;

type SmStateMaker = Box<dyn Fn(&mut EntityWorldMut<'_>, &PolicyContext<'_>) + Send + Sync>;

/// Each gives an SM one of the components that its policies share.
#[derive(Resource, Default)]
pub struct SmStateMakers(pub Vec<SmStateMaker>);

/// How many SMs there are, and slots in each.
#[derive(Resource, Clone, Copy)]
struct Extent {
    sms: u32,
    block_slots: u32,
    warp_slots: u32,
}

impl Extent {
    fn whole(config: &GpuConfig) -> Self {
        let factor = config.ideal_occupancy_factor;
        Self {
            sms: config.sms,
            block_slots: config.sm_max_blocks.min(config.max_warps()) * factor,
            warp_slots: config.warp_slots(),
        }
    }

    /// When blocks go round the SMs in turn.
    fn used_by(launch: &KernelLaunch) -> Self {
        let sms = launch.blocks().min(launch.code.config.sms.into());
        let block_slots = launch.blocks().div_ceil(sms).min(launch.blocks_per_sm().into()) as u32;
        Self { sms: sms as u32, block_slots, warp_slots: block_slots * launch.warps_per_block() }
    }

    fn covers(self, other: Self) -> bool {
        self.sms >= other.sms
            && self.block_slots >= other.block_slots
            && self.warp_slots >= other.warp_slots
    }
}

/// Makes every SM, with all its parts.
pub fn spawn_all(world: &mut World) {
    spawn(world, Extent::whole(&world.resource::<Machine>().config));
}

/// Without [`spawn_all`], makes only what the first launch uses, so that a small run stays quick.
/// If a later one needs more, the whole GPU replaces that: built-in policies keep nothing between
/// launches.
pub fn spawn_for(world: &mut World, launch: &KernelLaunch) {
    let needed = match launch.code.geometry.blocks_per_cluster() {
        1 => Extent::used_by(launch),
        _ => Extent::whole(&launch.code.config),
    };
    match world.get_resource::<Extent>() {
        None => spawn(world, needed),
        Some(spawned) if spawned.covers(needed) => {}
        Some(_) => {
            for sm in std::mem::take(&mut world.resource_mut::<Agenda>().sms) {
                world.entity_mut(sm).despawn_related::<Parts>();
                world.despawn(sm);
            }
            spawn_all(world);
        }
    }
}

fn spawn(world: &mut World, extent: Extent) {
    let Extent { block_slots, warp_slots, .. } = extent;
    world.insert_resource(extent);
    let machine = world.resource::<Machine>().clone();
    let config = &machine.config;
    let context = |sm, instance| machine.policy_context(sm * SEEDS_PER_SM + instance);
    let makers = std::mem::take(&mut world.resource_mut::<SmStateMakers>().0);
    let spawn_sm = |number| {
        let context = &context(number, 0);
        let memory = (
            LoadStoreUnit::new(config),
            L1::new(world, context),
            Mshrs::new(config, 1),
            Port::new(config),
        );
        let compactor = world.resource::<Registry<_>>().make_if_chosen(&config.compaction, context);
        let mut sm = world.spawn((Sm::new(number, compactor), memory, Counters::default()));
        makers.iter().for_each(|make| make(&mut sm, context));
        (number, sm.id())
    };
    let sms: Vec<(u32, Entity)> = (0..extent.sms).map(spawn_sm).collect();
    world.insert_resource(SmStateMakers(makers));

    let policies = world.resource::<Registry<dyn WarpScheduler>>().clone();
    spawn_parts(world, &sms, config.schedulers(), |sm, number| {
        Scheduler::new(
            number,
            policies.make(&config.scheduler, &context(sm, number)),
            config.warp_limit,
        )
    });
    spawn_parts(world, &sms, PipeKind::COUNT as u32, |_, number| {
        let kind = PipeKind::ALL[number as usize];
        Pipe::new(kind, kind.partitions(config))
    });
    spawn_parts(world, &sms, block_slots, |_, slot| Block::new(slot));
    let warps = spawn_parts(world, &sms, warp_slots, |sm, slot| {
        warp::vacant(sm, slot, config.schedulers())
    });
    world.resource_mut::<Machine>().warps =
        warps.chunks(warp_slots as usize).map(Vec::from).collect();
    world.resource_mut::<Agenda>().sms = sms.iter().map(|&(_, sm)| sm).collect();
}

/// Gives each SM `each` parts, made from its number and theirs. One batch makes their table once.
fn spawn_parts<B: Bundle<Effect: NoBundleEffect>>(
    world: &mut World,
    sms: &[(u32, Entity)],
    each: u32,
    make: impl Fn(u32, u32) -> B,
) -> Vec<Entity> {
    let part = |index| {
        let (number, sm) = sms[(index / each) as usize];
        (make(number, index % each), PartOf(sm))
    };
    world.spawn_batch((0..sms.len() as u32 * each).map(part)).collect()
}

pub(super) fn reset_sms(
    launch: Single<&KernelLaunch>,
    mut progress: ResMut<Progress>,
    mut desks: ResMut<Desks>,
    mut sms: Query<(&mut Sm, &mut LoadStoreUnit, &mut L1, &mut Mshrs, &mut Port, &mut Counters)>,
) {
    let config = &launch.code.config;
    *progress = Progress::default();
    desks.start_launch();
    for (mut sm, mut lsu, mut l1, mut mshrs, mut port, mut counters) in &mut sms {
        sm.start_launch(&launch);
        *lsu = LoadStoreUnit::new(config);
        l1.start_launch(launch.l1_bytes, config.l1_ways);
        *mshrs = Mshrs::new(config, (l1.bytes() / u64::from(LINE_BYTES)) as u32);
        *port = Port::new(config);
        *counters = Counters::default();
    }
}

pub(super) fn reset_schedulers_and_pipes(
    launch: Single<&KernelLaunch>,
    mut schedulers: Query<&mut Scheduler>,
    mut pipes: Query<&mut Pipe>,
) {
    schedulers.iter_mut().for_each(|mut scheduler| scheduler.start_launch(&launch));
    pipes.iter_mut().for_each(|mut pipe| pipe.reset());
}

/// Clears away what a launch that failed has left.
pub(super) fn vacate_slots(
    mut blocks: Query<&mut Block>,
    mut warps: Query<(&mut Warp, &mut Divergence, &mut Stalls)>,
) {
    for mut block in blocks.iter_mut().filter(|block| block.launch.is_some()) {
        *block = Block::new(block.slot());
    }
    for (mut warp, mut divergence, mut stalls) in
        warps.iter_mut().filter(|(warp, ..)| warp.is_resident)
    {
        warp.is_resident = false;
        divergence.0 = Control::default();
        stalls.awaiting = Awaiting::Nothing;
    }
}
