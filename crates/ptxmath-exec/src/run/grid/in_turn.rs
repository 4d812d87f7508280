//! Runs blocks one at a time, straight on memory. This order defines the result of a launch.
//!
//! A block that waits for a later one is suspended. All the later blocks are then started, as far
//! as the limits allow, and the suspended ones take turns until they finish.

use std::collections::VecDeque;

use crate::limits::{MAX_RESIDENT_BLOCKS, MAX_RESIDENT_BYTES};
use crate::memory::Regions;
use crate::run::Job;
use crate::run::block::{Block, Halt, Progress};
use crate::run::memory::View;
use crate::{Error, FaultKind};

/// How far a grid has come.
pub(super) struct InTurn<'a> {
    pub(super) job: &'a Job<'a>,
    /// The first block that has not started.
    pub(super) next: u64,
    /// The warp instructions that a block is expected to take, or 0.
    pub(super) block_steps: u64,
    spare: Option<Box<Block<'a>>>,
}

struct Suspended<'a> {
    block: Box<Block<'a>>,
    progress: Progress,
    bytes: u64,
    /// `Residents::writes` when it stopped.
    writes: u64,
}

#[derive(Default)]
struct Residents<'a> {
    queue: VecDeque<Suspended<'a>>,
    bytes: u64,
    /// Turns in which a block wrote to global memory or finished.
    writes: u64,
    /// Since the latest of those.
    idle_steps: u64,
}

fn error(block: &Block, halt: Halt) -> Error {
    block.error(halt, |lane| block.place(lane))
}

impl<'a> InTurn<'a> {
    pub(super) fn new(job: &'a Job<'a>, block_steps: u64) -> Self {
        Self { job, next: 0, block_steps, spare: None }
    }

    /// Finishes the next `count` blocks, or the whole grid if one of them is suspended.
    pub(super) fn run(&mut self, count: u64, regions: &mut Regions) -> Result<(), Error> {
        let (first, total) = (self.next, self.job.blocks());
        let (mut end, mut steps) = (total.min(first.saturating_add(count)), 0u64);
        let (mut residents, view) = (Residents::default(), &mut View::InTurn(regions));
        loop {
            let (mut block, is_new) = if self.next < end && residents.has_room() {
                (self.spare.take().unwrap_or_else(|| Box::new(Block::new(self.job))), true)
            } else if let Some(block) = residents.next_turn()? {
                (block, false)
            } else {
                break;
            };
            let (writes, earlier_steps) = (block.memory.global_writes, block.steps);
            let outcome = match is_new {
                true => block.start(self.next, self.job.block_threads(), view),
                false => block.resume(view),
            };
            let progress = outcome.map_err(|halt| error(&block, halt))?;
            self.next += u64::from(is_new);
            if progress == Progress::Finished || block.memory.global_writes != writes {
                (residents.writes, residents.idle_steps) = (residents.writes + 1, 0);
            } else if !is_new {
                residents.idle_steps += block.steps - earlier_steps;
            }
            if progress == Progress::Finished {
                (steps, self.spare) = (steps.saturating_add(block.steps), Some(block));
            } else {
                residents.suspend(block, progress);
                end = total;
            }
        }
        self.block_steps = steps.checked_div(end - first).unwrap_or(self.block_steps);
        Ok(())
    }
}

impl<'a> Residents<'a> {
    fn has_room(&self) -> bool {
        self.queue.len() < MAX_RESIDENT_BLOCKS && self.bytes < MAX_RESIDENT_BYTES
    }

    fn suspend(&mut self, block: Box<Block<'a>>, progress: Progress) {
        let bytes = block.bytes();
        self.bytes += bytes;
        self.queue.push_back(Suspended { block, progress, bytes, writes: self.writes });
    }

    /// The next block that may get further. It is an error if some are left and none can.
    fn next_turn(&mut self) -> Result<Option<Box<Block<'a>>>, Error> {
        let Some(first) = self.queue.front() else { return Ok(None) };
        let budget = first.block.job.control.step_budget;
        let can_run =
            |one: &Suspended| one.progress == Progress::Spinning || one.writes != self.writes;
        // Spinning blocks share one budget, or a spin that cannot end would take one each.
        let turn = self.queue.iter().position(can_run).filter(|_| self.idle_steps <= budget);
        let Some(turn) = turn else {
            let stuck = self.queue.iter().min_by_key(|one| one.block.index()).unwrap_or(first);
            let halt = match stuck.progress {
                Progress::Spinning => stuck.block.stuck(FaultKind::StepBudget(budget)),
                Progress::Asleep | Progress::Finished => stuck.block.never_wakes(),
            };
            return Err(error(&stuck.block, halt));
        };
        self.queue.rotate_left(turn);
        let chosen = self.queue.pop_front().inspect(|one| self.bytes -= one.bytes);
        Ok(chosen.map(|one| one.block))
    }
}
