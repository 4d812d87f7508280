//! What barriers of all kinds pass from the threads that arrive to those that wait.

use rustc_hash::FxHashMap;

use super::flags::{acquires, releases};
use super::{Agent, Clock, only};
use crate::ir::{Access, MbarrierOp, Order, Scope};
use crate::run::{Mask, Meeting, Probe, WARP, lanes_where, ones};
use crate::sanitize::history::{Engine, Time};
use crate::sanitize::{Location, Sanitizer, TouchKind};

/// Of one block.
#[derive(Default)]
pub(in crate::sanitize) struct Barriers {
    /// The warps that have arrived at each named barrier, and what they knew.
    pub(in crate::sanitize) arrivals: [Clock; 16],
    /// The threads whose latest warp instruction orders memory.
    pub(in crate::sanitize) ordering: Mask,
    /// Those whose latest exchanges values.
    pub(in crate::sanitize) exchanging: Mask,
    /// For each warpgroup, when its four warps last met for a `wgmma`.
    pub(in crate::sanitize) warpgroups_met: [Time; WARP / 4],
    /// For each warp, its latest `ldmatrix` or `stmatrix`.
    pub(in crate::sanitize) warps_met: [Time; WARP],
}

/// Of one cluster.
#[derive(Default)]
pub(in crate::sanitize) struct ClusterBarriers {
    mbarriers: FxHashMap<Location, Phases>,
    own: Phases,
    /// The threads that `barrier.cluster` still waits for, and those that have not exited.
    pending: u32,
    live: u32,
    /// By rank.
    arrived: Vec<Mask>,
}

#[derive(Default)]
struct Phases {
    arrived: Clock,
    completed: Clock,
}

impl ClusterBarriers {
    pub(in crate::sanitize) fn new(blocks: usize, block_threads: usize) -> Self {
        let (live, arrived) = ((blocks * block_threads) as u32, vec![Mask::default(); blocks]);
        Self { pending: live, live, arrived, ..Self::default() }
    }

    /// Counts threads that arrive or exit.
    pub(in crate::sanitize) fn count(&mut self, rank: usize, threads: Mask, exit: bool) {
        self.pending -= (threads - self.arrived[rank]).count();
        self.live -= if exit { threads.count() } else { 0 };
        self.arrived[rank] = self.arrived[rank] | threads;
        if self.pending == 0 {
            (self.pending, self.own.completed) = (self.live, self.own.arrived.clone());
            self.arrived.fill(Mask::default());
        }
    }
}

impl Sanitizer {
    pub(in crate::sanitize) fn meet(&mut self, meeting: Meeting) {
        let (order, barriers, now) =
            (&mut self.block.order, &mut self.block.barriers, self.history.now);
        match meeting {
            Meeting::Warp { warp, members, named } => {
                if barriers.ordering.0[warp] & members != 0 {
                    order.sync_warp(warp, named, now);
                } else if barriers.exchanging.0[warp] & members != 0 {
                    order.exchange_in_warp(warp, named, now);
                }
                self.block.exchanges.complete(warp, members);
            }
            Meeting::Arrival { warp, barrier } => {
                barriers.arrivals[barrier].join(&order.release(&only(warp, u32::MAX), now));
            }
            Meeting::Release { barrier, warps, is_of_all } => {
                let (clock, mut freed) =
                    (std::mem::take(&mut barriers.arrivals[barrier]), Mask::default());
                ones(warps).for_each(|warp| freed.0[warp] = u32::MAX);
                if is_of_all || warps.count_ones() as usize * WARP == self.lanes {
                    order.sync_block(now);
                } else {
                    order.acquire(&freed, &clock);
                }
            }
        }
    }

    /// What threads pass on with an arrival of this order.
    fn arrival(&mut self, threads: &Mask, order: Order, scope: Scope) -> Clock {
        if releases(order) {
            return self.block.order.release(threads, self.history.now);
        }
        let mut clock = Clock::default();
        threads.lanes().for_each(|thread| clock.join(&self.fenced(thread, scope)));
        clock
    }

    pub(in crate::sanitize) fn arrive_in_cluster(&mut self, order: Order, threads: &Mask) {
        let clock = self.arrival(threads, order, Scope::Cluster);
        self.cluster.barriers.own.arrived.join(&clock);
        self.cluster.barriers.count(self.rank, *threads, false);
    }

    pub(in crate::sanitize) fn after_cluster_test(&mut self, probe: &Probe) {
        self.block.order.acquire(&succeeded(probe), &self.cluster.barriers.own.completed);
    }

    /// The scopes of an `mbarrier` are not judged: CUTLASS signals other blocks with `.cta`.
    pub(in crate::sanitize) fn after_mbarrier_test(&mut self, probe: &Probe, access: &Access) {
        let mut left = succeeded(probe);
        while !left.is_empty() {
            let (location, mut alike) = (self.located.of(left.first()), Mask::default());
            for (warp, word) in self.located.words(&left) {
                let locations = self.located.of_warp(warp);
                alike.0[warp] = word & lanes_where(|lane| locations[lane] == location);
            }
            left = left - alike;
            let Some(phases) = self.cluster.barriers.mbarriers.get(&location) else { continue };
            if acquires(access.order) {
                self.block.order.acquire(&alike, &phases.completed);
            } else {
                let completed = phases.completed.clone();
                for thread in alike.lanes() {
                    self.observe(probe, thread, Scope::Block, &completed);
                }
            }
        }
    }

    /// `engine` is the one whose accesses the operation reports to be done.
    pub(in crate::sanitize) fn after_mbarrier_update(
        &mut self,
        access: &Access,
        operation: MbarrierOp,
        engine: Engine,
    ) {
        let ending = TouchKind::Signal { ends_phase: true };
        let touches = std::mem::take(&mut self.touches);
        for alike in touches.chunk_by(|a, b| a.location == b.location && a.kind != ending) {
            let (Some(location), mut threads) = (alike[0].location, Mask::default()) else {
                continue;
            };
            alike.iter().for_each(|touch| threads.insert(touch.thread));
            let mut clock = Clock::default();
            match (operation, engine) {
                (MbarrierOp::Init | MbarrierOp::Invalidate, _) => {
                    self.cluster.barriers.mbarriers.remove(&location);
                    continue;
                }
                (MbarrierOp::Arrive { .. }, Engine::Thread) | (_, Engine::AsyncStore) => {
                    clock = self.arrival(&threads, access.order, Scope::Block);
                    self.add_companions(&threads, &mut clock);
                }
                _ => {}
            }
            if engine != Engine::Thread {
                clock.join(&self.block.order.position(engine, &threads, self.history.now));
            }
            self.signal(location, &clock, alike[alike.len() - 1].kind == ending);
        }
        self.touches = touches;
    }

    /// Kernels count on it: one thread frees a tile that its warp read with `ldmatrix`, or that all
    /// four warps read before a `wgmma`.
    fn add_companions(&self, threads: &Mask, clock: &mut Clock) {
        for (warp, &time) in self.block.barriers.warps_met.iter().enumerate() {
            if threads.0[warp] != 0 && time > self.block.order.floor {
                clock.join(&self.block.order.position(Engine::Thread, &only(warp, u32::MAX), time));
            }
        }
        let met = self.block.barriers.warpgroups_met;
        for (group, &time) in met.iter().enumerate().filter(|&(_, &time)| time > 0) {
            if threads.0[4 * group..][..4] != [0; 4] {
                let members = warpgroup(4 * group);
                clock.join(&self.block.order.position(Engine::Thread, &members, time));
            }
        }
    }

    pub(in crate::sanitize) fn signal(&mut self, at: Location, clock: &Clock, ends_phase: bool) {
        let phases = self.cluster.barriers.mbarriers.entry(at).or_default();
        phases.arrived.join(clock);
        if ends_phase {
            phases.completed = phases.arrived.clone();
        }
    }

    /// What stands in clocks for the transfers that complete on an `mbarrier`.
    pub(in crate::sanitize) fn agent_of(&self, mbarrier: Location) -> Agent {
        let first = self.cluster.index * self.cluster_blocks as u64;
        Agent::of_mbarrier(first + mbarrier.rank().unwrap_or(0) as u64, mbarrier.offset())
    }
}

/// The threads of the four warps that this one is among.
pub(in crate::sanitize) fn warpgroup(warp: usize) -> Mask {
    let mut threads = Mask::default();
    threads.0[warp / 4 * 4..][..4].fill(u32::MAX);
    threads
}

/// The threads whose test has just come out true.
fn succeeded(probe: &Probe) -> Mask {
    let mut threads = Mask::default();
    for (warp, word) in probe.active.words() {
        let is_over = |lane| probe.value(probe.op.results[0], warp * WARP + lane) == 1;
        threads.0[warp] = word & lanes_where(is_over);
    }
    threads
}
