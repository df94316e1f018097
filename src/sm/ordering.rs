//! Makes ordered accesses take effect as they leave for L2, so that no SM sees another's future.

use bevy_ecs::prelude::*;

use super::{DeviceMemory, KernelLaunch, LoadStoreUnit};
use crate::engine::Agenda;
use crate::memory::Traffic;

pub(super) fn apply_ordered_accesses(
    traffic: Res<Traffic>,
    agenda: Res<Agenda>,
    launches: Query<&KernelLaunch>,
    mut units: Query<&mut LoadStoreUnit>,
    mut device: ResMut<DeviceMemory>,
) {
    let Some(launch) = launches.iter().find(|launch| launch.has_ordered_accesses) else { return };
    for request in traffic.in_order().filter(|request| request.ends_ordered_access) {
        if let Ok(mut lsu) = units.get_mut(agenda.sms[request.sm() as usize]) {
            lsu.ordered.depart(&launch.code, &mut device.0);
        }
    }
}
