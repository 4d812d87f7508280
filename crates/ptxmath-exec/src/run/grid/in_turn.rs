//! Runs blocks one at a time, straight on memory. This order defines the result of a launch.
//!
//! A block that waits for a later one is suspended. All the later blocks are then started, as far
//! as the limits allow, and the suspended ones take turns until they finish.

use std::collections::VecDeque;

use crate::limits::{MAX_RESIDENT_BLOCKS, MAX_RESIDENT_BYTES};
use crate::memory::Regions;
use crate::run::Job;
use crate::run::block::Progress;
use crate::run::cluster::Cluster;
use crate::run::memory::View;
use crate::run::polling::POLLS_BEFORE_SUSPENSION;
use crate::{Error, FaultKind};

/// The polls of global memory in one turn, once blocks are known to wait for one another.
const POLLS_IN_A_TURN: u64 = 64;

/// How far a grid has come.
pub(super) struct InTurn<'a> {
    pub(super) job: &'a Job<'a>,
    /// The first block that has not started.
    pub(super) next: u64,
    /// The warp instructions that a block is expected to take, or 0.
    pub(super) block_steps: u64,
    spare: Option<Box<Cluster<'a>>>,
}

struct Suspended<'a> {
    block: Box<Cluster<'a>>,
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
    idle_turns: u64,
}

impl<'a> InTurn<'a> {
    pub(super) fn new(job: &'a Job<'a>, block_steps: u64) -> Self {
        Self { job, next: 0, block_steps, spare: None }
    }

    /// Finishes the next `count` blocks, or the whole grid if one of them is suspended.
    pub(super) fn run(&mut self, count: u64, regions: &mut Regions) -> Result<(), Error> {
        self.run_in(count, &mut View::InTurn(regions, None))
    }

    pub(super) fn run_in(&mut self, count: u64, view: &mut View) -> Result<(), Error> {
        let (first, total) = (self.next, self.job.clusters());
        let (mut end, mut steps) = (total.min(first.saturating_add(count)), 0u64);
        let mut residents = Residents::default();
        loop {
            let (mut block, is_new) = if self.next < end && residents.has_room() {
                (self.spare.take().unwrap_or_else(|| Box::new(Cluster::new(self.job))), true)
            } else if let Some(block) = residents.next_turn(self.next < end)? {
                (block, false)
            } else {
                break;
            };
            let writes = block.global_writes();
            let outcome = match is_new {
                true => block.start(self.next, residents.polls(self.next), view),
                false => block.resume(residents.polls(block.index()), view),
            };
            let progress = outcome.map_err(|halt| block.error(halt))?;
            self.next += u64::from(is_new);
            if progress == Progress::Finished || block.global_writes() != writes {
                (residents.writes, residents.idle_turns) = (residents.writes + 1, 0);
            } else {
                residents.idle_turns += 1;
            }
            if progress == Progress::Finished {
                (steps, self.spare) = (steps.saturating_add(block.steps()), Some(block));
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

    fn suspend(&mut self, block: Box<Cluster<'a>>, progress: Progress) {
        let bytes = block.bytes();
        self.bytes += bytes;
        self.queue.push_back(Suspended { block, progress, bytes, writes: self.writes });
    }

    /// How long a turn the block with this index gets. While nothing is written, the first gets as
    /// much as all the others, so that a spin that cannot end uses up two budgets, not one each.
    fn polls(&self, index: u64) -> u64 {
        let others = self.queue.len() as u64;
        if others == 0 {
            POLLS_BEFORE_SUSPENSION
        } else if self.idle_turns > others && self.spinning().all(|other| other > index) {
            POLLS_IN_A_TURN * others
        } else {
            POLLS_IN_A_TURN
        }
    }

    fn spinning(&self) -> impl Iterator<Item = u64> {
        let spinning = self.queue.iter().filter(|one| one.progress == Progress::Spinning);
        spinning.map(|one| one.block.index())
    }

    /// The next block that may get further. It is an error if some are left and none can.
    fn next_turn(&mut self, is_full: bool) -> Result<Option<Box<Cluster<'a>>>, Error> {
        let can_run =
            |one: &Suspended| one.progress == Progress::Spinning || one.writes != self.writes;
        let Some(turn) = self.queue.iter().position(can_run) else {
            let stuck = self.queue.iter().map(|one| &one.block).min_by_key(|block| block.index());
            let kind = is_full.then_some(FaultKind::TooManyWaitingBlocks);
            return stuck.map_or(Ok(None), |block| Err(block.stuck(kind)));
        };
        self.queue.rotate_left(turn);
        let chosen = self.queue.pop_front().inspect(|one| self.bytes -= one.bytes);
        Ok(chosen.map(|one| one.block))
    }
}
