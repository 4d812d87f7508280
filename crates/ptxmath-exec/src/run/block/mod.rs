//! One block: its threads' state, and the loop that runs them until they end or wait.

mod service;
mod shortcuts;
mod step;
mod transfer;
mod watch;

use step::Next;
use transfer::Transfer;

use super::frame::Frame;
use super::frames::Frames;
use super::mask::{Active, Mask};
use super::matrix::{Chains, Tiles};
use super::memory::{BlockMemory, View};
use super::polling::Polling;
use super::scheduler::{Group, Scheduler, Site};
use super::sync::Collectives;
use super::{Job, Step, Stop, WARP};
use crate::optimise::Shortcut;
use crate::{Error, Fault, FaultKind, Place};

/// Warp instructions between two looks at whether the block should stop.
const CHECK_INTERVAL: u64 = 1 << 12;

/// It can be started again, as any block of the same launch with the same rank.
pub(super) struct Block<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) memory: BlockMemory,
    /// Warp instructions since the start.
    pub(super) steps: u64,
    next_check: u64,
    frames: Frames<'a>,
    scheduler: Scheduler,
    collectives: Collectives,
    polling: Polling,
    /// `%tid` by axis, then by lane.
    thread_ids: [Vec<u32>; 3],
    block_id: [u32; 3],
    rank: usize,
    /// The threads that have arrived at `barrier.cluster`, and in which of its phases.
    cluster_arrivals: (Mask, u64),
    clock: u64,
    tiles: Tiles,
    chains: Chains,
}

/// Where a block stands when it gives up its host thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Finished,
    /// It can do nothing until another block writes.
    Asleep,
    /// It can run on, but seems to be waiting for another block.
    Spinning,
}

/// Why a block cannot finish, and where it stood.
pub(super) struct Halt {
    stop: Box<Stop>,
    site: Site,
}

impl<'a> Block<'a> {
    pub(super) fn new(job: &'a Job<'a>, rank: usize) -> Self {
        let (block, lanes) = (job.launch.block, job.block_threads().next_multiple_of(WARP));
        let mut thread_ids: [Vec<u32>; 3] = Default::default();
        for z in 0..block[2] {
            for y in 0..block[1] {
                thread_ids[0].extend(0..block[0]);
                thread_ids[1].extend((0..block[0]).map(|_| y));
                thread_ids[2].extend((0..block[0]).map(|_| z));
            }
        }
        thread_ids.iter_mut().for_each(|ids| ids.resize(lanes, 0));
        Self {
            job,
            memory: BlockMemory::new(job, lanes, rank),
            steps: 0,
            next_check: 0,
            frames: Frames::new(job, lanes, rank),
            scheduler: Scheduler::default(),
            collectives: Collectives::new(lanes / WARP),
            polling: Polling::default(),
            thread_ids,
            block_id: [0; 3],
            rank,
            cluster_arrivals: Default::default(),
            clock: 0,
            tiles: Tiles::default(),
            chains: Chains::default(),
        }
    }

    /// Makes the first `threads` threads ready to run, once the cluster's memory has been reset.
    pub(super) fn prepare(&mut self, block_id: [u32; 3], threads: usize) -> Result<(), Halt> {
        let mut group = Group { path: Vec::new(), mask: Mask::first_lanes(threads) };
        (self.block_id, self.clock, self.cluster_arrivals) = (block_id, 0, Default::default());
        (self.steps, self.next_check, self.polling) = (0, 0, Polling::default());
        self.frames.reset();
        self.chains.reset();
        self.scheduler.reset();
        self.collectives.reset(group.mask);
        self.memory.allocas.reset();
        self.enter(&mut group, 0).map_err(|stop| Halt { stop, site: Site::default() })?;
        if self.frames.has_prologue {
            let prologue = self.job.program.entry().code.prologue;
            group.go_to(prologue);
            // A budget must not depend on which host thread ran what before.
            self.steps += (prologue * threads.div_ceil(WARP)) as u64;
        }
        self.scheduler.add(group);
        Ok(())
    }

    /// Runs until the block ends or sleeps, or has polled global memory so many times.
    pub(super) fn resume(&mut self, polls: u64, view: &mut View) -> Result<Progress, Halt> {
        self.scheduler.wake();
        self.polling.start_turn(polls, self.job.cluster != [1; 3]);
        while let Some(mut group) =
            self.scheduler.next(self.collectives.blocked, self.memory.cluster.writes)
        {
            let mut site = group.site();
            let mut frame = self.frames.place(site).take().expect("made on entry");
            let outcome = ptxmath::with_default_environment(|| {
                self.advance(&mut group, &mut site, &mut frame, view)
            });
            *self.frames.place(site) = Some(frame);
            outcome.map_err(|stop| Halt { stop, site })?;
            self.scheduler.add(group);
            if self.polling.is_spinning() && !self.scheduler.is_empty() {
                return Ok(Progress::Spinning);
            }
        }
        match self.scheduler.first_waiting() {
            None => {
                self.frames.has_prologue = true;
                Ok(Progress::Finished)
            }
            Some(_) if self.scheduler.has_sleepers() => Ok(Progress::Asleep),
            Some((lane, _)) => {
                Err(self.stuck(FaultKind::Deadlock(self.collectives.describe(lane))))
            }
        }
    }

    /// Runs a group until it should be scheduled afresh. `site` follows the op at hand.
    fn advance(
        &mut self,
        group: &mut Group,
        site: &mut Site,
        frame: &mut Frame,
        view: &mut View,
    ) -> Step {
        let routine = &self.job.program.routines[site.routine];
        let whole = Active::new(group.mask, self.scheduler.is_empty());
        self.memory.local_bytes = site.base + routine.signature.frame_bytes;
        self.check(&whole, view)?;
        let is_watched = view.is_watched();
        loop {
            if !is_watched && !matches!(routine.code.shortcuts[site.pc], Shortcut::None) {
                site.pc = self.take_shortcuts(&routine.code.shortcuts, site.pc, frame, &whole);
            }
            let op = &routine.code.ops[site.pc];
            self.steps += whole.warps.len() as u64;
            let guarded;
            let active = match op.guard {
                Some(guard) if !whole.all_pass(frame[guard.predicate].values(), guard.negated) => {
                    guarded = whole.guarded(frame[guard.predicate].values(), guard.negated);
                    &guarded
                }
                _ => &whole,
            };
            let next = match active.warps.is_empty() {
                _ if is_watched => {
                    let callers = &group.path[..group.path.len() - 1];
                    self.watched_step(op, (callers, *site), frame, [&whole, active], view)?
                }
                true => Next::Op,
                false => self.step(op, site.base, frame, active, view)?,
            };
            match next {
                Next::Op => site.pc += 1,
                Next::Transfer(Transfer::Jump(target))
                    if active.is_everyone && !self.polling.is_spinning() =>
                {
                    self.check(active, view)?;
                    site.pc = target;
                }
                Next::Transfer(transfer) => {
                    group.go_to(site.pc);
                    if active.is_whole_group {
                        return self.transfer(group, transfer, op, frame, active);
                    }
                    let mut leaving = group.split(active.mask);
                    self.transfer(&mut leaving, transfer, op, frame, active)?;
                    self.scheduler.add(leaving);
                    break;
                }
                Next::Reschedule => break,
            }
        }
        group.go_to(site.pc + 1);
        Ok(())
    }

    #[inline]
    fn check(&mut self, active: &Active, view: &View) -> Step {
        if self.steps < self.next_check {
            return Ok(());
        }
        let control = &self.job.control;
        if self.steps > control.step_budget {
            let kind = FaultKind::StepBudget(control.step_budget);
            return Err(Stop::fault(active.mask.first(), kind));
        }
        self.next_check = control.step_budget.min(self.steps + CHECK_INTERVAL);
        if control.is_cancelled() { Err(Box::new(Stop::Cancelled)) } else { view.check(self.steps) }
    }

    /// In its latest turn.
    pub(super) fn global_polls(&self) -> u64 {
        self.polling.global_polls
    }

    /// The threads that have arrived at `barrier.cluster` in its present phase.
    fn at_cluster_barrier(&self) -> Mask {
        let (threads, phase) = self.cluster_arrivals;
        if phase == self.memory.cluster.phase { threads } else { Mask::default() }
    }

    /// The host memory that it takes while it is suspended.
    pub(super) fn bytes(&self) -> u64 {
        self.frames.bytes() + self.memory.bytes() + self.chains.bytes()
    }

    /// For a block that is asleep when nothing is left to wake it.
    pub(super) fn never_wakes(&self) -> Halt {
        self.stuck(FaultKind::Deadlock("the wait for memory to change"))
    }

    /// Blames a thread of a block that has not finished.
    pub(super) fn stuck(&self, kind: FaultKind) -> Halt {
        let (lane, site) = self.scheduler.first_waiting().unwrap_or_default();
        Halt { stop: Stop::fault(lane, kind), site }
    }

    pub(super) fn place(&self, lane: usize) -> Place {
        let thread = [0, 1, 2].map(|axis| self.thread_ids[axis][lane]);
        Place::Thread { block: self.block_id, thread }
    }

    /// The error for a halt of this block, which ran in its turn.
    pub(super) fn error(&self, halt: Halt, place: impl FnOnce(usize) -> Place) -> Error {
        let Stop::Fault { lane, kind, address, assertion } = *halt.stop else {
            return Error::Cancelled;
        };
        let program = self.job.program;
        let routine = &program.routines[halt.site.routine];
        let line = routine.code.ops[halt.site.pc].line;
        let [origin, inlined_at] = program.source().origins(routine.index, line);
        Error::Fault(Box::new(Fault {
            entry: program.entry().name.clone(),
            function: routine.name.clone(),
            line,
            place: place(lane),
            kind,
            origin,
            inlined_at,
            address,
            assertion,
        }))
    }
}
