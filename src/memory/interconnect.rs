//! The network between the SMs' ports and L2.

use bevy_ecs::prelude::*;

use super::port::Reply;
use super::{Port, Request};
use crate::engine::{Agenda, Clock, Machine};

/// A reply on its way to an SM.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delivery {
    pub sm: u16,
    pub reply: Reply,
}

/// What crosses the network in this step.
#[derive(Resource, Default)]
pub struct Traffic {
    /// SM by SM.
    pub(super) requests: Vec<Request>,
    /// Their indices, in order of departure and then SM.
    pub(super) order: Vec<u32>,
    /// The reply to each request, unless it waits for a DRAM queue; then those that have waited.
    pub(super) deliveries: Vec<Option<Delivery>>,
    /// For each cycle of the window, where its next request goes in `order`.
    starts: Vec<u32>,
}

impl Traffic {
    /// How many requests there are.
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    /// In order of departure, and then SM.
    pub fn in_order(&self) -> impl Iterator<Item = &Request> {
        self.order.iter().map(|&index| &self.requests[index as usize])
    }

    #[cold]
    fn add_jitter(&mut self, machine: &Machine) {
        for Delivery { sm, reply } in self.deliveries.iter_mut().flatten() {
            // Multiplied out over all the bits, so that no two seeds or SMs see related delays.
            let seed =
                machine.policy_context((*sm).into()).seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *reply = reply.jittered(machine.config.jitter, seed);
        }
    }

    fn order_by_departure(&mut self, clock: &Clock) {
        const WORTH_COUNTING: usize = 32;
        self.order.clear();
        self.order.extend(0..self.requests.len() as u32);
        if self.requests.len() < WORTH_COUNTING {
            self.order.sort_by_key(|&index| self.requests[index as usize].cycle);
            return;
        }
        let bucket = |request: &Request| (request.cycle - clock.start) as usize;
        self.starts.clear();
        self.starts.resize((clock.end - clock.start) as usize, 0);
        self.requests.iter().for_each(|request| self.starts[bucket(request)] += 1);
        let mut before = 0;
        for start in &mut self.starts {
            let count = *start;
            *start = before;
            before += count;
        }
        for (index, request) in (0..).zip(&self.requests) {
            let next = &mut self.starts[bucket(request)];
            self.order[*next as usize] = index;
            *next += 1;
        }
    }
}

pub(super) fn route_requests(
    clock: Res<Clock>,
    mut agenda: ResMut<Agenda>,
    mut traffic: ResMut<Traffic>,
    mut ports: Query<&mut Port>,
) {
    let Agenda { sms, awake, wake, .. } = &mut *agenda;
    let traffic = &mut *traffic;
    traffic.requests.clear();
    for sm in awake.iter().map(|&sm| sm as usize) {
        let Ok(port) = ports.get_mut(sms[sm]) else { continue };
        let outbox = &mut port.into_inner().outbox;
        while let Some(request) = outbox.pop_front_if(|request| request.cycle < clock.end) {
            traffic.requests.push(request);
        }
        if let Some(next) = outbox.front() {
            wake[sm] = wake[sm].min(next.cycle);
        }
    }
    traffic.deliveries.resize(traffic.requests.len(), None);
    traffic.order_by_departure(&clock);
}

pub(super) fn deliver_replies(
    mut agenda: ResMut<Agenda>,
    mut traffic: ResMut<Traffic>,
    mut ports: Query<&mut Port>,
    machine: Res<Machine>,
) {
    if machine.config.jitter > 0 {
        traffic.add_jitter(&machine);
    }
    let agenda = &mut *agenda;
    let mut deliveries = traffic.deliveries.drain(..).flatten().peekable();
    while let Some(&Delivery { sm, .. }) = deliveries.peek() {
        let Ok(port) = ports.get_mut(agenda.sms[usize::from(sm)]) else { return };
        let port = port.into_inner();
        while let Some(Delivery { reply, .. }) = deliveries.next_if(|next| next.sm == sm) {
            port.deliver(reply);
            agenda.wake_by(sm.into(), reply.arrival());
        }
    }
}
