//! What the warps of a block share: memory and barriers.

use super::cluster::ClusterBarrier;
use super::geometry::coordinates;
use super::register_pool::RegisterPool;
use super::registers::GROUP;
use super::{Code, Outgoing};

pub(super) const BARRIERS: usize = 16;
/// What else warps wait at goes by the numbers that follow.
pub(super) const CLUSTER_ARRIVE: usize = BARRIERS;
pub(super) const CLUSTER_WAIT: usize = BARRIERS + 1;
/// An arrival here has the registers that it wants in place of a count of threads.
pub(super) const REGISTER_POOL: usize = BARRIERS + 2;
/// Each warpgroup has a barrier of its own, from this one on.
pub(super) const FIRST_WARPGROUP: usize = BARRIERS + 3;

/// A bit for each party that comes to a barrier as one: a warp, or half of a warp of 64.
pub(super) type Parties = u128;

/// What the threads that met at a barrier said, for `bar.red`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tally {
    pub voters: u32,
    pub ayes: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Barrier {
    pub arrived: Parties,
    /// 0 for every thread that has not exited.
    pub expected_threads: u32,
    /// The parties that wait, in order of arrival.
    waiting: Vec<u8>,
    tally: Tally,
}

/// One party's arrival at a barrier.
pub(super) struct Arrival {
    pub barrier: usize,
    pub expected_threads: u32,
    pub party: u32,
    pub waits: bool,
    pub tally: Tally,
}

/// A barrier letting a warp, or half of one, go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release {
    pub warp: u32,
    /// Whether it met its warpgroup to commit products, and not at a barrier of the kernel's own.
    pub is_for_products: bool,
    pub(super) group: usize,
    pub(super) tally: Tally,
}

impl Release {
    pub(super) fn of(party: u32, tally: Tally, code: &Code) -> Self {
        let is_wide = code.layout.groups - 1;
        Self {
            warp: party >> is_wide,
            group: (party & is_wide) as usize,
            tally,
            is_for_products: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockState {
    /// Its number in the grid, x fastest.
    pub number: u64,
    pub(super) index: [u32; 3],
    /// Its number in its cluster, x fastest.
    pub(super) rank: u32,
    pub(super) sm: u32,
    /// Only as long as has been touched, as kernels often reserve far more than they use.
    pub(super) shared: Vec<u8>,
    pub(super) barriers: Vec<Barrier>,
    live: Parties,
    /// For the caller to pass on to the warps.
    pub released: Vec<Release>,
    /// For the caller to deliver.
    pub outbox: Vec<Outgoing>,
    /// Whether a phase of an mbarrier has ended since the caller cleared this.
    pub has_ended_phase: bool,
    cluster_barrier: Option<Box<ClusterBarrier>>,
    register_pool: Option<Box<RegisterPool>>,
}

impl Code {
    pub(super) fn party_size(&self) -> u32 {
        self.config.warp_size.min(GROUP as u32)
    }

    /// Whether a barrier that expects this many threads is for the whole block.
    fn is_whole_block(&self, expected_threads: u32) -> bool {
        expected_threads == 0
            || expected_threads == self.geometry.threads_per_block().next_multiple_of(GROUP as u32)
    }
}

impl BlockState {
    pub fn start(&mut self, code: &Code, number: u64, sm: u32) {
        self.number = number;
        self.index = coordinates(number, code.geometry.grid);
        self.rank = code.geometry.cluster_of(number).1;
        self.sm = sm;
        (self.cluster_barrier, self.register_pool) = (None, None);
        self.shared.clear();
        self.barriers.clear();
        self.live = Parties::MAX
            >> (Parties::BITS - code.geometry.threads_per_block().div_ceil(code.party_size()));
    }

    pub fn is_finished(&self) -> bool {
        self.live == 0
    }

    pub fn shared_memory(&self) -> &[u8] {
        &self.shared
    }

    #[inline]
    pub(super) fn shared_span(
        &mut self,
        code: &Code,
        offset: u64,
        length: u64,
    ) -> Option<&mut [u8]> {
        let end =
            offset.checked_add(length).filter(|&end| end <= code.shared_bytes.into())? as usize;
        if self.shared.len() < end {
            self.shared.resize(end.next_multiple_of(1024), 0);
        }
        Some(&mut self.shared[offset as usize..end])
    }

    pub(super) fn arrive(&mut self, code: &Code, arrival: &Arrival) {
        if (BARRIERS..FIRST_WARPGROUP).contains(&arrival.barrier) {
            return self.arrive_elsewhere(code, arrival);
        }
        if self.barriers.len() <= arrival.barrier {
            self.barriers.resize_with(arrival.barrier + 1, Barrier::default);
        }
        let barrier = &mut self.barriers[arrival.barrier];
        barrier.expected_threads = if code.is_whole_block(arrival.expected_threads) {
            0
        } else {
            arrival.expected_threads
        };
        barrier.arrived |= 1 << arrival.party;
        if arrival.waits {
            barrier.waiting.push(arrival.party as u8);
        }
        barrier.tally.voters += arrival.tally.voters;
        barrier.tally.ayes += arrival.tally.ayes;
        self.release_if_full(code, arrival.barrier);
    }

    fn arrive_elsewhere(&mut self, code: &Code, arrival: &Arrival) {
        let freed = match arrival.barrier {
            CLUSTER_ARRIVE => return self.arrive_at_cluster(code, 1 << arrival.party),
            _ if !arrival.waits => return,
            CLUSTER_WAIT => self.cluster_barrier(code).wait(1 << arrival.party),
            _ => self.trade_registers(code, arrival.party, arrival.expected_threads),
        };
        self.release(code, freed);
    }

    pub(super) fn cluster_barrier(&mut self, code: &Code) -> &mut ClusterBarrier {
        let make = || Box::new(ClusterBarrier::new(code.geometry.blocks_per_cluster()));
        self.cluster_barrier.get_or_insert_with(make)
    }

    fn arrive_at_cluster(&mut self, code: &Code, parties: Parties) {
        let live = self.live;
        if self.cluster_barrier(code).arrive(parties, live) || live == 0 {
            self.tell_cluster(code, live == 0);
        }
    }

    fn trade_registers(&mut self, code: &Code, party: u32, registers: u32) -> Parties {
        let parties = code.geometry.threads_per_block().div_ceil(code.party_size());
        let at_launch = code.kernel.registers.next_multiple_of(code.config.sm_register_unit);
        let live = self.live;
        let make = || {
            let mut pool = Box::new(RegisterPool::new(parties, at_launch));
            (0..parties)
                .filter(|party| live >> party & 1 == 0)
                .for_each(|party| _ = pool.trade(party, 0));
            pool
        };
        self.register_pool.get_or_insert_with(make).trade(party, registers) & live
    }

    /// Lets `parties` go from something other than a numbered barrier.
    pub(super) fn release(&mut self, code: &Code, parties: Parties) {
        let freed = (0..Parties::BITS).filter(|party| parties >> party & 1 != 0);
        self.released.extend(freed.map(|party| Release::of(party, Tally::default(), code)));
    }

    /// What a warp that waits at `number` waits for.
    pub(super) fn describe_barrier(&self, code: &Code, number: usize) -> String {
        match (number, self.barriers.get(number)) {
            (CLUSTER_ARRIVE, _) => "the rest of their warp at the cluster's barrier".into(),
            (CLUSTER_WAIT, _) => (self.cluster_barrier.as_ref())
                .map_or("the cluster's barrier".into(), |barrier| barrier.describe()),
            (REGISTER_POOL, _) => {
                self.register_pool.as_ref().map_or("registers".into(), |pool| pool.describe())
            }
            (_, Some(barrier)) if barrier.arrived != 0 => {
                let wanted = match barrier.expected_threads {
                    0 => "the whole block".to_owned(),
                    threads => threads.to_string(),
                };
                let threads = self.arrived_threads(code, barrier);
                format!("barrier {number}, which has {threads} threads of {wanted}")
            }
            _ => format!("barrier {number}"),
        }
    }

    /// A party that has exited is no longer waited for.
    pub(super) fn exit(&mut self, code: &Code, party: u32) {
        self.live &= !(1 << party);
        (0..self.barriers.len()).for_each(|barrier| self.release_if_full(code, barrier));
        if self.cluster_barrier.is_some() || code.geometry.cluster != [1; 3] {
            self.arrive_at_cluster(code, 0);
        }
        if self.register_pool.is_some() {
            let freed = self.trade_registers(code, party, 0);
            self.release(code, freed);
        }
    }

    /// The threads at a barrier. They count 32 at a time, once all of those that live have come.
    pub(super) fn arrived_threads(&self, code: &Code, barrier: &Barrier) -> u32 {
        let per_group = GROUP as u32 / code.party_size();
        let groups = (0..Parties::BITS)
            .step_by(per_group as usize)
            .take(GROUP)
            .map(|first| ((1 << per_group) - 1) << first);
        let has_come = |group: &Parties| {
            barrier.arrived & group != 0 && self.live & !barrier.arrived & group == 0
        };
        (groups.filter(has_come).count() * GROUP) as u32
    }

    fn release_if_full(&mut self, code: &Code, number: usize) {
        let barrier = &self.barriers[number];
        let is_full = match barrier.expected_threads {
            0 => self.live & !barrier.arrived == 0,
            expected => self.arrived_threads(code, barrier) >= expected,
        };
        if is_full {
            let barrier = &mut self.barriers[number];
            let tally = std::mem::take(&mut barrier.tally);
            let is_for_products = number >= FIRST_WARPGROUP;
            let release =
                |party: u8| Release { is_for_products, ..Release::of(party.into(), tally, code) };
            self.released.extend(barrier.waiting.drain(..).map(release));
            barrier.arrived = 0;
        }
    }
}
