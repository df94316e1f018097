//! What an SM does to others takes effect here, so that no SM sees another's future: ordered accesses
//! as they leave for L2, and the messages of clusters.

use bevy_ecs::prelude::*;

use super::{DeviceMemory, KernelLaunch, LoadStoreUnit, Progress, Sm};
use crate::engine::Agenda;
use crate::memory::Traffic;

pub(super) fn apply_ordered_accesses(
    traffic: Res<Traffic>,
    mut agenda: ResMut<Agenda>,
    mut progress: ResMut<Progress>,
    launches: Query<&KernelLaunch>,
    mut sms: Query<(&mut Sm, &mut LoadStoreUnit)>,
    mut device: ResMut<DeviceMemory>,
) {
    for envelope in progress.envelopes.drain(..) {
        agenda.wake_by(envelope.to.sm, envelope.postmark.arrival);
        if let Ok((mut sm, _)) = sms.get_mut(agenda.sms[envelope.to.sm as usize]) {
            sm.asynchronous().accept(envelope);
        }
    }
    let Some(launch) = launches.iter().find(|launch| launch.has_ordered_accesses) else { return };
    for request in traffic.in_order().filter(|request| request.ends_ordered_access) {
        if let Ok((_, mut lsu)) = sms.get_mut(agenda.sms[request.sm() as usize]) {
            let lanes = lsu.ordered.depart(&launch.code, &mut device.0);
            progress.ordered_lanes += u64::from(lanes.count_ones());
        }
    }
}
