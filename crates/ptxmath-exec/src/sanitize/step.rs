//! What each kind of op means to the sanitizer.

use super::history::Engine;
use super::order::Barriers;
use super::{Sanitizer, accesses::Shape};
use crate::FaultKind;
use crate::ir::{
    ClusterBarrier, Collective, Effect, Fence, Kind, Mark, MatrixOp, MbarrierOp, Queue, Scope,
    Stack,
};
use crate::run::{Meeting, Probe};

/// Steps that touch memory between two looks at the limits. Each may add a few megabytes.
const LIMIT_INTERVAL: u64 = 8;

impl Sanitizer {
    /// Sees a step that is about to be taken, and says whether it wants to see the outcome too.
    /// `meetings` are those since the block's last step.
    #[inline]
    pub(crate) fn before(
        &mut self,
        probe: &Probe,
        meetings: &mut Vec<Meeting>,
    ) -> Result<bool, FaultKind> {
        if !meetings.is_empty() {
            meetings.drain(..).for_each(|meeting| self.meet(meeting));
        }
        if !self.block.detours.is_empty() {
            self.follow_detours(probe);
        }
        let op = probe.op;
        if let Kind::Eval(_) | Kind::DivisionScale { .. } | Kind::Move | Kind::Pack | Kind::Unpack =
            op.kind
        {
            self.compute(probe);
            return Ok(false);
        }
        self.history.now += 1;
        if self.history.now.is_multiple_of(LIMIT_INTERVAL) {
            self.check_limits()?;
        }
        let wants_outcome = match op.effect() {
            Effect::Mark if probe.active.warps.is_empty() => false,
            Effect::Mark => self.act(probe),
            Effect::None => {
                let wants_outcome = !probe.active.warps.is_empty() && self.act(probe);
                self.taint_by_guard(probe);
                wants_outcome
            }
            _ => {
                self.check_guard(probe);
                !probe.active.warps.is_empty() && self.act(probe)
            }
        };
        Ok(wants_outcome)
    }

    fn act(&mut self, probe: &Probe) -> bool {
        let (op, threads) = (probe.op, &probe.active.mask);
        match &op.kind {
            Kind::Eval(_) | Kind::DivisionScale { .. } | Kind::Move | Kind::Pack | Kind::Unpack => {
            }
            Kind::Special(_) | Kind::Clock => self.trust_results(probe),
            &Kind::FrameAddress(offset) => self.frame_address(probe, offset),
            &Kind::LoadFrame(offset, ty) => self.load_frame(probe, offset, ty.bytes()),
            &Kind::StoreFrame(offset, ty) => self.store_frame(probe, offset, ty.bytes()),
            Kind::Stack(stack) => {
                self.consume_operands(probe, "address");
                return matches!(stack, Stack::Alloca { .. });
            }
            Kind::Load(access) => self.load(probe, access, Shape::vector(access, &op.results)),
            Kind::Store(access) => {
                self.store(probe, access, Shape::vector(access, &op.operands[1..]))
            }
            &Kind::Atomic(ref access, atomic) => self.atomic(probe, access, atomic.operation()),
            &Kind::Fence(fence) => self.any_fence(probe, fence),
            Kind::Mark(mark) => self.mark(probe, mark),
            Kind::Matrix(MatrixOp::Multiply(multiply) | MatrixOp::Accumulate { multiply, .. }) => {
                self.multiply(probe, multiply)
            }
            &Kind::Matrix(MatrixOp::Load { ref access, transposed }) => {
                self.load(probe, access, Shape::rows(&op.results, transposed));
                self.note_matrix_access(probe);
            }
            &Kind::Matrix(MatrixOp::Store { ref access, transposed }) => {
                self.store(probe, access, Shape::rows(&op.operands[1..], transposed));
                self.note_matrix_access(probe);
            }
            Kind::Matrix(MatrixOp::Transpose) => self.transpose(probe),
            &Kind::Copy(copy) => return self.before_copy(probe, copy),
            &Kind::Mbarrier(ref access, operation) => {
                self.before_mbarrier(probe, access, operation);
                return true;
            }
            &Kind::ClusterBarrier(ClusterBarrier::Arrive(order)) => {
                // A thread that arrives twice faults.
                self.arrive_in_cluster(order, threads);
            }
            Kind::ClusterBarrier(ClusterBarrier::Test) => {
                self.trust_results(probe);
                return true;
            }
            &Kind::Service(service) => return self.before_service(probe, service),
            &Kind::Arrive(collective) => {
                self.arrive(probe, collective);
                return true;
            }
            Kind::Receive => self.receive(probe),
            Kind::Switch(_) | Kind::Call(_) => self.consume_operands(probe, "branch"),
            Kind::Return if !probe.callers.is_empty() => self.leave(probe),
            Kind::Return | Kind::Exit => self.exit(probe),
            Kind::Matrix(MatrixOp::RequireWarp | MatrixOp::Settle) | Kind::Hint => {}
            Kind::Jump(_) | Kind::Wait(_) | Kind::Trap(_) => {}
        }
        false
    }

    /// `went_on` says that the threads go straight to the next op.
    pub(crate) fn after(&mut self, probe: &Probe, went_on: bool) {
        match probe.op.kind {
            Kind::Stack(_) => self.after_alloca(probe),
            Kind::Copy(copy) => self.after_copy(probe, copy),
            Kind::Mbarrier(ref access, MbarrierOp::Test) => self.after_mbarrier_test(probe, access),
            Kind::Mbarrier(ref access, operation) => {
                let engine = match self.block.mark.take() {
                    Some(Mark::AfterCopies) => Engine::Copy,
                    Some(Mark::AsyncStore) => Engine::AsyncStore,
                    _ => Engine::Thread,
                };
                self.after_mbarrier_update(access, operation, engine);
            }
            Kind::ClusterBarrier(_) => self.after_cluster_test(probe),
            Kind::Service(_) => self.after_print(probe),
            Kind::Arrive(collective) => {
                let is_aligned = matches!(self.block.mark.take(), Some(Mark::Aligned));
                match collective {
                    _ if !went_on => self.start_wait(probe, collective, is_aligned),
                    Collective::Barrier { .. } => self.block.order.sync_block(self.history.now),
                    _ => {
                        let named = probe.value(probe.op.operands[0], 0) as u32;
                        for (warp, members) in probe.active.words() {
                            self.meet(Meeting::Warp { warp, members, named });
                        }
                    }
                }
            }
            _ => {}
        }
        self.touches.clear();
    }

    fn arrive(&mut self, probe: &Probe, collective: Collective) {
        let orders = matches!(self.block.mark, Some(Mark::OrdersMemory));
        let exchanges = !matches!(collective, Collective::WarpSync | Collective::Warpgroup);
        let Barriers { ordering, exchanging, .. } = &mut self.block.barriers;
        for (threads, is_among) in [(ordering, orders), (exchanging, exchanges)] {
            *threads =
                if is_among { *threads | probe.active.mask } else { *threads - probe.active.mask };
        }
        self.offer(probe, collective);
        self.end_waits(probe);
    }

    fn note_matrix_access(&mut self, probe: &Probe) {
        probe
            .active
            .words()
            .for_each(|(warp, _)| self.block.barriers.warps_met[warp] = self.history.now);
    }

    /// For an instruction that a warp carries out as one.
    fn sync_warps(&mut self, probe: &Probe) {
        for (warp, members) in probe.active.words() {
            self.block.order.sync_warp(warp, members, self.history.now);
        }
    }

    fn any_fence(&mut self, probe: &Probe, fence: Fence) {
        let threads = &probe.active.mask;
        match fence {
            Fence::Memory(order, scope) => self.fence(order, scope, threads),
            Fence::Restricted(order) => self.fence(order, Scope::Cluster, threads),
            Fence::AsyncProxy(crate::ir::Space::Global) | Fence::AliasProxy => {}
            Fence::AsyncProxy(_) => {
                threads
                    .lanes()
                    .for_each(|thread| self.block.proxy_fences[thread] = self.history.now);
            }
            // It ends the copy of a tensor map that a warp makes together.
            Fence::TensorMapProxy => self.sync_warps(probe),
        }
    }

    fn mark(&mut self, probe: &Probe, mark: &Mark) {
        let threads = probe.active.mask;
        match *mark {
            Mark::Enter => self.enter(probe),
            Mark::OrdersMemory | Mark::Aligned | Mark::AfterCopies | Mark::AsyncStore => {
                self.block.mark = Some(mark.clone());
            }
            Mark::Commit(queue) => {
                self.block.groups[queue as usize].commit(threads, self.history.now);
                if queue == Queue::Multiplies {
                    self.block.in_flight.committed = self.history.now;
                }
            }
            Mark::Wait(queue, pending) => {
                for (threads, time) in self.block.groups[queue as usize].wait(threads, pending) {
                    match queue {
                        Queue::Copies => self.block.order.complete(Engine::Copy, &threads, time),
                        Queue::BulkReads => {
                            self.block.order.complete(Engine::BulkSource, &threads, time)
                        }
                        Queue::Bulk => self.block.order.complete(Engine::Bulk, &threads, time),
                        Queue::Multiplies => self.complete_multiplies(&threads, time),
                    }
                }
            }
            Mark::Registers(ref used) => self.use_registers(probe, used),
        }
    }
}
