//! What each kind of op does to the threads that stand at it.

use ptxmath::warp;

use super::Block;
use super::transfer::Transfer;
use crate::address::SHARED_START;
use crate::ir::{
    Access, ClusterBarrier, CopyOp, Fence, Kind, LaneMask, MULTIPROCESSORS, MbarrierOp, Op, Scope,
    Special, Trap,
};
use crate::run::frame::Frame;
use crate::run::lanes::Lanes;
use crate::run::mask::Active;
use crate::run::memory::View;
use crate::run::{Step, Stop, WARP, matrix};
use crate::{Assertion, FaultKind, SourceLine};

/// The unit in which a GPU allocates shared memory.
const SHARED_GRANULE: u32 = 128;
/// Large, so that a loop which waits for time to pass soon ends.
const CLOCK_TICK: u64 = 1024;
/// What a bulk copy moves in about the time of a warp instruction.
const BYTES_IN_A_STEP: usize = 128;

/// Where the threads go after a step.
pub(super) enum Next<'a> {
    Op,
    /// To the next op, but they may be blocked, or have freed others that are further back.
    Reschedule,
    Transfer(Transfer<'a>),
}

impl Block<'_> {
    /// `base` is where the frame starts in local memory.
    #[inline(always)]
    pub(super) fn step<'o>(
        &mut self,
        op: &'o Op,
        base: u32,
        frame: &mut Frame,
        active: &Active,
        view: &mut View,
    ) -> Step<Next<'o>> {
        let transfer = |transfer| Ok(Next::Transfer(transfer));
        match &op.kind {
            Kind::Eval(operation) => frame.eval(operation, op, active),
            &Kind::DivisionScale { full, ftz } => frame.division_scale(full, ftz, op, active),
            Kind::Move => frame.copy(op.results[0], op.operands[0], active),
            Kind::Pack => frame.pack(op, active),
            Kind::Unpack => frame.unpack(op, active),
            &Kind::Special(special) => {
                frame.write(op.results[0], active, |_, to| self.special(special, to, active));
            }
            Kind::FrameAddress(offset) => frame.fill(op.results[0], active, (base + offset).into()),
            Kind::LoadFrame(offset, _) => {
                let stack = &self.memory.stack;
                frame.write(op.results[0], active, |_, to| stack.load(base + offset, to, active));
            }
            Kind::StoreFrame(offset, _) => {
                self.memory.stack.store(base + offset, &frame[op.operands[0]], active);
            }
            &Kind::Stack(stack) => self.memory.allocas.apply(stack, op, frame, active)?,
            Kind::Load(access) => {
                self.memory.load(access, op, frame, active, view)?;
                if access.is_strong() {
                    self.poll(access, op, active, view);
                }
            }
            Kind::Store(access) => self.memory.store(access, op, frame, active, view)?,
            &Kind::Atomic(ref access, atomic) => {
                self.memory.atomic(access, atomic, op, frame, active, view)?;
                self.poll(access, op, active, view);
            }
            // A loop of plain loads and a fence can wait too.
            Kind::Fence(Fence::Memory(_, scope)) => self.note_poll(1, *scope >= Scope::Gpu),
            Kind::Fence(_) | Kind::Hint | Kind::Mark(_) => {}
            Kind::Clock => {
                self.clock += CLOCK_TICK;
                frame.fill(op.results[0], active, self.clock);
            }
            Kind::Matrix(matrix) => {
                self.steps += matrix::step(
                    matrix,
                    op,
                    frame,
                    active,
                    (&mut self.memory, &mut self.tiles, &mut self.chains),
                    view,
                )?;
            }
            &Kind::Copy(copy) => {
                self.steps +=
                    (self.memory.copy(copy, op, frame, active, view)? / BYTES_IN_A_STEP) as u64;
                if let CopyOp::Exchange(space) = copy {
                    self.note_poll(active.warps.len() as u64, space.is_wide());
                }
            }
            &Kind::Mbarrier(ref access, operation) => {
                self.memory.mbarrier(access, operation, op, frame, active, view)?;
                if operation == MbarrierOp::Test {
                    self.note_poll(active.warps.len() as u64, false);
                    self.steps += active.lanes().len() as u64;
                }
            }
            &Kind::ClusterBarrier(operation) => {
                self.cluster_barrier(operation, op, frame, active)?
            }
            &Kind::Service(service) => self.service(service, op, frame, active, view)?,
            &Kind::Arrive(collective) => {
                if !self.collectives.arrive(collective, op, frame, active)? {
                    return Ok(Next::Reschedule);
                }
            }
            Kind::Receive => self.collectives.receive(op, frame, active),
            &Kind::Jump(target) => return transfer(Transfer::Jump(target)),
            &Kind::Wait(target) => return transfer(Transfer::Wait(target)),
            Kind::Switch(targets) => return transfer(Transfer::Switch(targets)),
            Kind::Call(call) => return transfer(Transfer::Call(call)),
            Kind::Return => return transfer(Transfer::Return),
            Kind::Exit => return transfer(Transfer::Exit),
            &Kind::Trap(trap) => return Err(self.trap(trap, op, frame, active.mask.first(), view)),
        }
        Ok(Next::Op)
    }

    /// Counts as a step for each thread, so that a spin that cannot end fails in seconds.
    fn poll(&mut self, access: &Access, op: &Op, active: &Active, view: &View) {
        let warps = if op.results.is_empty() { 0 } else { active.warps.len() as u64 };
        self.note_poll(warps, self.memory.is_global(access, active.mask.first(), view));
        self.steps += active.lanes().len() as u64;
    }

    fn note_poll(&mut self, warps: u64, is_global: bool) {
        self.polling.note(warps, self.memory.cluster.note_poll(warps, is_global));
    }

    fn cluster_barrier(
        &mut self,
        operation: ClusterBarrier,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
    ) -> Step {
        let arrived = self.at_cluster_barrier();
        match operation {
            ClusterBarrier::Test => frame.write(op.results[0], active, |_, to| {
                to.fill_with(active.lanes(), |lane| (!arrived.contains(lane)).into());
            }),
            ClusterBarrier::Arrive(_) => {
                if let Some(lane) = (arrived & active.mask).lanes().next() {
                    return Err(Stop::bad_operand(
                        lane,
                        "the thread arrives twice at the cluster's barrier",
                    ));
                }
                self.cluster_arrivals = (arrived | active.mask, self.memory.cluster.phase);
                self.memory.cluster.count(active.mask.count(), 0);
            }
        }
        Ok(())
    }

    fn special(&self, special: Special, to: &mut Lanes, active: &Active) {
        let (launch, lanes) = (self.job.launch, active.lanes());
        let shared_bytes = self.job.program.shared.static_bytes as u32 + launch.shared_bytes;
        let uniform = match special {
            Special::BlockSize(axis) => launch.block[axis],
            Special::Block(axis) => self.block_id[axis],
            Special::GridSize(axis) => launch.grid[axis],
            Special::DynamicSharedBytes => launch.shared_bytes,
            Special::TotalSharedBytes => shared_bytes.next_multiple_of(SHARED_GRANULE),
            Special::AggregateSharedBytes => SHARED_START + shared_bytes,
            Special::Cluster(axis) => self.block_id[axis] / self.job.cluster[axis],
            Special::Clusters(axis) => self.job.cluster_grid()[axis],
            Special::BlockInCluster(axis) => self.block_id[axis] % self.job.cluster[axis],
            Special::ClusterSize(axis) => self.job.cluster[axis],
            Special::Rank => self.rank as u32,
            Special::Ranks => self.job.cluster_blocks() as u32,
            Special::IsExplicitCluster => launch.cluster.is_some().into(),
            Special::Multiprocessor => {
                let ([x, y, z], [across, down, _]) =
                    (self.block_id.map(u64::from), launch.grid.map(u64::from));
                ((x + across * (y + down * z)) % u64::from(MULTIPROCESSORS)) as u32
            }
            Special::Warp => return to.fill_with(lanes, |lane| (lane / WARP) as u64),
            Special::Thread(axis) => {
                let ids = &self.thread_ids[axis][lanes.clone()];
                return to.values_mut()[lanes].copy_from_slice(ids);
            }
            Special::Lane => return to.fill_with(lanes, |lane| (lane % WARP) as u64),
            Special::ActiveMask => {
                return to.fill_with(lanes, |lane| active.mask.0[lane / WARP].into());
            }
            Special::LaneMask(which) => {
                let mask = match which {
                    LaneMask::Less => warp::lanemask_lt,
                    LaneMask::LessOrEqual => warp::lanemask_le,
                    LaneMask::Equal => warp::lanemask_eq,
                    LaneMask::GreaterOrEqual => warp::lanemask_ge,
                    LaneMask::Greater => warp::lanemask_gt,
                };
                return to.fill_with(lanes, |lane| mask((lane % WARP) as u32).into());
            }
        };
        to.fill_with(lanes, |_| uniform.into());
    }

    #[cold]
    fn trap(&self, trap: Trap, op: &Op, frame: &Frame, lane: usize, view: &View) -> Box<Stop> {
        let kind = FaultKind::Trap(match trap {
            Trap::Plain => "trap",
            Trap::Breakpoint => "brkpt",
            Trap::Assertion => "an assertion failed",
        });
        let string = |reg| view.string(frame[reg].get(lane));
        let assertion = op.operands.first_chunk().and_then(|&[text, file, line, function]| {
            let origin = SourceLine { file: string(file)?, line: frame[line].get(lane) as u32 };
            let function = string(function).unwrap_or_default();
            Some(Assertion { text: string(text)?, origin, function })
        });
        Box::new(Stop::Fault { lane, kind, address: None, assertion })
    }
}
