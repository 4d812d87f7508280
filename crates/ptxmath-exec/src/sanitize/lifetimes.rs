//! Memory that comes and goes during a launch: the heap, and another block's shared memory.

use std::collections::BTreeMap;

use super::findings::Subject;
use super::history::{Action, Engine, Manner, Stamp};
use super::{HazardKind, Location, Sanitizer};
use crate::address::HEAP_WINDOW;
use crate::ir::Service;
use crate::run::{Mask, Probe};

const BEFORE_EXIT: &str = "`barrier.cluster` (`cluster.sync`) before the owner exits";

/// The allocations that this launch has freed, by start, with their ends.
#[derive(Default)]
pub(super) struct Freed(BTreeMap<usize, (usize, Stamp)>);

/// Of other blocks to one block's shared memory.
#[derive(Default)]
pub(super) struct Visits {
    /// The latest of each thread of the cluster, if it has made one.
    latest: Vec<(Stamp, Location)>,
    /// Of the block's last thread.
    exit: Option<Stamp>,
}

impl Sanitizer {
    /// For the located accesses.
    pub(super) fn check_lifetimes(&mut self, probe: &Probe, size: usize, stamp: Stamp) {
        let mut threads = Mask::default();
        // A remote arrival is harmless to the thread that makes it, and CUTLASS leaves some behind.
        if self.cluster_blocks > 1 && self.history.manner(stamp).action != Action::Mbarrier {
            threads = self.located.shared;
        }
        if probe.regions.heap().has_allocated() {
            threads = threads | self.located.global;
        }
        if !threads.is_empty() {
            for thread in threads.lanes() {
                self.check_lifetime(probe, self.located.of(thread), size, stamp.by(thread));
            }
        }
    }

    pub(super) fn check_lifetime(&mut self, probe: &Probe, at: Location, len: usize, stamp: Stamp) {
        let subject = || Subject::Memory(at);
        if let Some(rank) = at.rank().filter(|&rank| rank != self.rank) {
            let visits = &mut self.cluster.visits[rank];
            match visits.exit {
                Some(exit) => self.report(HazardKind::Freed, [exit, stamp], BEFORE_EXIT, subject),
                None => {
                    visits.latest.resize(self.cluster_blocks * self.lanes, Default::default());
                    visits.latest[self.rank * self.lanes + stamp.thread()] = (stamp, at);
                }
            }
        } else if at.region() == Some(probe.regions.heap_index()) {
            let live = probe.regions.heap().holding(at.offset());
            if live.is_some_and(|live| at.offset() + len <= live.end) {
                return;
            }
            let freed = self.freed.0.range(..=at.offset()).next_back();
            let (kind, first, missing) = match freed.filter(|(_, (end, _))| at.offset() < *end) {
                Some((_, &(_, free))) => {
                    (HazardKind::Freed, free, "a `free` that comes after the last use")
                }
                None => (
                    HazardKind::OutOfVariable,
                    Stamp::default(),
                    "an allocation that holds the bytes and has not been freed",
                ),
            };
            self.report(kind, [first, stamp], missing, subject);
        }
    }

    pub(super) fn before_service(&mut self, probe: &Probe, service: Service) -> bool {
        let (operand, heap) = (probe.op.operands[0], probe.regions.heap_index());
        self.consume_operands(probe, "address");
        if let Service::Free = service {
            let manner = Manner::weak(Action::Free, Engine::Thread);
            let stamp = self.stamp(probe, manner);
            for thread in probe.active.mask.lanes() {
                let offset = probe.value(operand, thread).wrapping_sub(HEAP_WINDOW) as usize;
                if let Some(bytes) = probe.regions.heap().holding(offset) {
                    let (at, stamp) = (Location::global(heap, bytes.start), stamp.by(thread));
                    self.checker(manner, false).0.write(stamp, at, bytes.len(), false);
                    // A later use is reported as that, and not as a race too.
                    self.global.forget(at, bytes.len());
                    self.freed.0.insert(bytes.start, (bytes.end, stamp));
                }
            }
            self.settle_conflicts();
        }
        matches!(service, Service::Print)
    }

    pub(super) fn after_print(&mut self, probe: &Probe) {
        let touches = std::mem::take(&mut self.touches);
        self.check_touches(probe, &touches, Engine::Thread);
        self.check_printed(probe, &touches);
    }

    pub(super) fn exit(&mut self, probe: &Probe) {
        let threads = probe.active.mask;
        self.check_bypassed_waits(probe);
        self.cluster.barriers.count(self.rank, threads, true);
        self.block.order.live = self.block.order.live - threads;
        if !self.block.order.live.is_empty() {
            return;
        }
        self.cluster.running_blocks -= 1;
        if self.cluster_blocks == 1 {
            return;
        }
        let exit = self.note(probe, "exit").by(threads.first());
        let visits = Visits { exit: Some(exit), ..Visits::default() };
        let known = self.block.order.learnt(&Mask::first_lanes(self.lanes));
        let latest = std::mem::replace(&mut self.cluster.visits[self.rank], visits).latest;
        for (stamp, at) in latest.into_iter().filter(|visit| !visit.0.is_none()) {
            if !self.block.order.covers(&known, (self.history.agent(stamp), stamp), &self.history) {
                self.report(HazardKind::Freed, [stamp, exit], BEFORE_EXIT, || Subject::Memory(at));
            }
        }
    }
}
