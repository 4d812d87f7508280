//! Asynchronous copies.

use ptxmath::atomic::Operation;

use super::findings::Subject;
use super::history::{Action, Engine, Manner, Stamp};
use super::races::Conflict;
use super::values::{Cause, Taint};
use super::{HazardKind, Location, Sanitizer};
use crate::ir::{Access, CopyOp, Order, Scope, Space};
use crate::memory::Regions;
use crate::run::Probe;

/// An access of any length by one thread, which the machine reports as it makes it.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub(crate) kind: TouchKind,
    pub(crate) thread: usize,
    /// `None` in memory that nothing can write.
    pub(crate) location: Option<Location>,
    pub(crate) len: usize,
    /// The host address of the bytes on their way, which pairs a copy's reads with its writes.
    pub(crate) staged_at: usize,
    /// Whether a write leaves memory as it is.
    pub(crate) is_same: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TouchKind {
    Read,
    Write,
    Reduce,
    /// An operation on an `mbarrier`.
    Signal {
        ends_phase: bool,
    },
}

impl Sanitizer {
    pub(crate) fn touch(&mut self, touch: Touch, regions: &Regions) {
        if let (TouchKind::Write | TouchKind::Reduce, Some(at)) = (touch.kind, touch.location) {
            self.global.preserve(at, touch.len, regions);
        }
        self.touches.push(touch);
    }

    pub(super) fn before_copy(&mut self, probe: &Probe, copy: CopyOp) -> bool {
        match copy {
            CopyOp::Async(size) => self.small_copy(probe, size),
            CopyOp::Exchange(space) => {
                // The decoder keeps no order for it, so it gets the strongest.
                let access = Access {
                    order: Order::AcquireRelease,
                    ..Access::weak(space, ptxmath::Type::B64)
                };
                let swaps = probe.op.operands.len() > 3;
                let operation = if swaps { Operation::CompareAndSwap } else { Operation::Exchange };
                self.sized_atomic(probe, &access, operation, 16);
            }
            _ => self.consume_operands(probe, "address"),
        }
        true
    }

    fn small_copy(&mut self, probe: &Probe, size: usize) {
        let [to, from, read] = probe.op.operands[..] else { return };
        let threads = &probe.active.mask;
        self.require_trusted(probe, read, threads, "address");
        let read = |thread| probe.value(read, thread) as usize;
        let whole = threads.filter(|thread| read(thread) == size);
        let manner = |action| Manner::weak(action, Engine::Copy);
        let stamp =
            self.locate(probe, (Space::Global, from, 0), (&whole, size), manner(Action::Read));
        self.check_reads(stamp, size, true);
        let stamp =
            self.locate(probe, (Space::Shared, to, 0), (threads, size), manner(Action::Store));
        self.trust_writes(size);
        self.check_writes(probe, stamp, size, |thread, at| {
            let address = probe.value(from, thread).wrapping_add(at as u64);
            if at < read(thread) { probe.global_byte(address) } else { 0 }
        });
    }

    pub(super) fn after_copy(&mut self, probe: &Probe, copy: CopyOp) {
        let touches = std::mem::take(&mut self.touches);
        for mut own in touches.chunk_by(|a, b| a.thread == b.thread) {
            match copy {
                // Only the copies that read in part are left.
                CopyOp::Async(_) => self.check_touches(probe, own, Engine::Copy),
                CopyOp::Exchange(_) => {}
                CopyOp::Replace(..) => self.check_touches(probe, own, Engine::Thread),
                _ => {
                    if !matches!(copy, CopyOp::Bulk { .. }) {
                        // The tensor map comes first.
                        self.check_touches(
                            probe,
                            own.split_off(..1).unwrap_or_default(),
                            Engine::Thread,
                        );
                    }
                    self.bulk_copy(probe, own, matches!(copy, CopyOp::Bulk { .. }));
                }
            }
        }
        self.touches = touches;
    }

    /// One thread's. A multicast has writes and a signal for each block.
    fn bulk_copy(&mut self, probe: &Probe, touches: &[Touch], has_source_address: bool) {
        for part in touches.split_inclusive(|touch| matches!(touch.kind, TouchKind::Signal { .. }))
        {
            match part.split_last() {
                Some((
                    &Touch {
                        kind: TouchKind::Signal { ends_phase },
                        location: Some(at),
                        thread,
                        ..
                    },
                    rest,
                )) => {
                    let manner = Manner {
                        scope: Some(Scope::System),
                        ..Manner::weak(Action::Mbarrier, Engine::Thread)
                    };
                    let stamp = self.stamp(probe, manner).by(thread);
                    self.checker(manner, true).0.read(stamp, at, 8, false);
                    let agent = self.agent_of(at);
                    self.history.start_transfer(agent);
                    self.check_touches(probe, rest, Engine::Transfer);
                    let done = self.block.order.depth.clock(agent, 0, self.history.now);
                    self.signal(at, &done, ends_phase);
                }
                _ => self.check_touches(probe, part, Engine::Bulk),
            }
        }
        for touch in touches.iter().filter(|touch| touch.len > 0) {
            let is_source = touch.kind == TouchKind::Read && has_source_address;
            self.check_copy_variable(probe, probe.op.operands[usize::from(is_source)], touch);
        }
        self.carry_taints(probe, touches);
    }

    pub(super) fn check_touches(&mut self, probe: &Probe, touches: &[Touch], engine: Engine) {
        for alike in touches.chunk_by(|a, b| (a.kind, a.is_shared()) == (b.kind, b.is_shared())) {
            let manner = match alike[0].kind {
                TouchKind::Read if engine == Engine::Bulk => {
                    Manner::weak(Action::Read, Engine::BulkSource)
                }
                TouchKind::Read => Manner::weak(Action::Read, engine),
                TouchKind::Write => Manner::weak(Action::Store, engine),
                TouchKind::Reduce => {
                    Manner { scope: Some(Scope::Gpu), ..Manner::weak(Action::Reduce, engine) }
                }
                TouchKind::Signal { .. } => continue,
            };
            let stamp = self.stamp(probe, manner);
            let (mut checker, _) = self.checker(manner, alike[0].is_shared());
            for &Touch { kind, thread, location, len, is_same, .. } in alike {
                match location.filter(|at| at.rank().or(at.region()).is_some()) {
                    Some(at) if kind == TouchKind::Read => {
                        checker.read(stamp.by(thread), at, len, true)
                    }
                    Some(at) => checker.write(stamp.by(thread), at, len, is_same),
                    None => {}
                }
            }
            for (touch, at) in alike.iter().filter_map(|touch| Some((touch, touch.location?))) {
                self.check_lifetime(probe, at, touch.len, stamp.by(touch.thread));
            }
        }
        self.settle_conflicts();
        self.check_handovers();
    }

    /// Gives what a copy writes the taints of what it read.
    fn carry_taints(&mut self, probe: &Probe, touches: &[Touch]) {
        let mut staged: Vec<(usize, Taint)> = Vec::new();
        for touch in touches {
            let Some(at) = touch.location else { continue };
            if touch.kind == TouchKind::Read && !self.is_trusted(touch.thread, at, touch.len) {
                let read = self.stamp(probe, Manner::weak(Action::Read, Engine::BulkSource));
                staged.extend((0..touch.len).filter_map(|offset| {
                    let taint = self.read_taint(probe, read.by(touch.thread), at.add(offset), 1)?;
                    Some((touch.staged_at + offset, taint))
                }));
            } else if let TouchKind::Write | TouchKind::Reduce = touch.kind {
                if let (TouchKind::Write, Some(rank)) = (touch.kind, at.rank()) {
                    self.cluster.shared[rank].trust(at.offset(), touch.len);
                }
                let first = staged.partition_point(|&(host, _)| host < touch.staged_at);
                for &(host, taint) in
                    staged[first..].iter().take_while(|t| t.0 < touch.staged_at + touch.len)
                {
                    self.write_taint(probe, touch.thread, at.add(host - touch.staged_at), 1, taint);
                }
            }
        }
    }

    /// Reports what `printf` read that cannot be trusted.
    pub(super) fn check_printed(&mut self, probe: &Probe, touches: &[Touch]) {
        let read = self.stamp(probe, Manner::weak(Action::Read, Engine::Thread));
        for (touch, at) in touches.iter().filter_map(|touch| Some((touch, touch.location?))) {
            let mut bytes = (0..touch.len).map(|offset| at.add(offset));
            let taint = bytes.find_map(|at| self.read_taint(probe, read.by(touch.thread), at, 1));
            let cause: Option<Cause> = taint.map(|taint| taint.cause);
            cause
                .into_iter()
                .for_each(|cause| self.report_use(probe, touch.thread, cause, "printf"));
        }
    }

    /// What a thread stores to shared memory reaches the asynchronous proxy only through a fence,
    /// which the writer or the reader may make.
    pub(super) fn check_handovers(&mut self) {
        for Conflict { earlier, later, at, .. } in std::mem::take(&mut self.handovers) {
            let is_fenced = |by: Stamp| self.block.proxy_fences[by.thread()] > earlier.time();
            if !is_fenced(earlier)
                && !is_fenced(later)
                && self.history.block(earlier) == self.block.order.block
            {
                let missing = "`fence.proxy.async` after the write";
                self.report(HazardKind::Async, [earlier, later], missing, || Subject::Memory(at));
            }
        }
    }
}

impl Touch {
    fn is_shared(&self) -> bool {
        self.location.is_some_and(|at| at.rank().is_some())
    }
}
