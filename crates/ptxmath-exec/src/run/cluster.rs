//! The blocks of one cluster, which start together and take turns. A block of a launch that has
//! no clusters is a cluster of its own.

use super::block::{Block, Halt, Progress};
use super::memory::View;
use super::{Job, coordinates};
use crate::{Error, FaultKind};

/// The polls of any memory in one block's turn.
const POLLS_IN_A_TURN: u64 = 64;

/// It can be started again, as any cluster of the same launch.
pub(super) struct Cluster<'a> {
    /// By rank, each with where it stands and the cluster's count of writes when it stopped.
    blocks: Vec<(Block<'a>, Progress, u64)>,
    /// The block that ran last, which holds the cluster's memory.
    holder: usize,
    index: u64,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        let blocks =
            (0..job.cluster_blocks()).map(|rank| (Block::new(job, rank), Progress::Finished, 0));
        Self { blocks: blocks.collect(), holder: 0, index: 0 }
    }

    pub(super) fn job(&self) -> &'a Job<'a> {
        self.blocks[0].0.job
    }

    pub(super) fn index(&self) -> u64 {
        self.index
    }

    /// For a launch without clusters.
    pub(super) fn only_block(&mut self) -> &mut Block<'a> {
        &mut self.blocks[0].0
    }

    /// Runs cluster number `index`, as `resume` does.
    pub(super) fn start(
        &mut self,
        index: u64,
        polls: u64,
        view: &mut View,
    ) -> Result<Progress, Halt> {
        let job = self.job();
        let (threads, id) = (job.block_threads(), coordinates(index, job.cluster_grid()));
        self.index = index;
        self.blocks[self.holder].0.memory.cluster.reset(threads * job.cluster_blocks());
        for rank in 0..self.blocks.len() {
            self.hand_to(rank);
            let own = coordinates(rank as u64, job.cluster);
            let (block, progress, _) = &mut self.blocks[rank];
            block
                .prepare([0, 1, 2].map(|axis| id[axis] * job.cluster[axis] + own[axis]), threads)?;
            *progress = Progress::Spinning;
        }
        self.resume(polls, view)
    }

    /// Runs until the blocks end or sleep, or have polled global memory so many times.
    pub(super) fn resume(&mut self, mut polls: u64, view: &mut View) -> Result<Progress, Halt> {
        if let [(block, progress, _)] = &mut self.blocks[..] {
            view.start_turn(self.index, 0);
            *progress = block.resume(polls, view)?;
            return Ok(*progress);
        }
        // Global memory may have changed.
        self.blocks.iter_mut().for_each(|(_, _, seen)| *seen = u64::MAX);
        loop {
            let mut has_run = false;
            for rank in 0..self.blocks.len() {
                let writes = self.blocks[self.holder].0.memory.cluster.writes;
                let (_, progress, seen) = self.blocks[rank];
                if progress == Progress::Finished || progress == Progress::Asleep && seen == writes
                {
                    continue;
                }
                self.hand_to(rank);
                let (block, progress, seen) = &mut self.blocks[rank];
                view.start_turn(self.index, rank);
                *progress = block.resume(POLLS_IN_A_TURN, view)?;
                (*seen, has_run) = (block.memory.cluster.writes, true);
                polls = polls.saturating_sub(block.global_polls());
            }
            if self.blocks.iter().all(|&(_, progress, _)| progress == Progress::Finished) {
                return Ok(Progress::Finished);
            } else if !has_run {
                return Ok(Progress::Asleep);
            } else if polls == 0 {
                return Ok(Progress::Spinning);
            }
        }
    }

    fn hand_to(&mut self, rank: usize) {
        if let Ok([(from, ..), (to, ..)]) = self.blocks.get_disjoint_mut([self.holder, rank]) {
            std::mem::swap(&mut from.memory.cluster, &mut to.memory.cluster);
        }
        self.holder = rank;
    }

    pub(super) fn steps(&self) -> u64 {
        self.blocks.iter().map(|(block, ..)| block.steps).sum()
    }

    /// The host memory that it takes while it is suspended.
    pub(super) fn bytes(&self) -> u64 {
        self.blocks.iter().map(|(block, ..)| block.bytes()).sum()
    }

    pub(super) fn global_writes(&self) -> u64 {
        self.blocks[self.holder].0.memory.cluster.global_writes
    }

    /// The error for a halt of this cluster, which ran in its turn.
    pub(super) fn error(&self, halt: Halt) -> Error {
        let block = &self.blocks[self.holder].0;
        block.error(halt, |lane| block.place(lane))
    }

    /// Blames its first block that has not finished. Without a kind, nothing is left to wake that.
    pub(super) fn stuck(&self, kind: Option<FaultKind>) -> Error {
        let waiting = self.blocks.iter().find(|&&(_, progress, _)| progress != Progress::Finished);
        let (block, ..) = waiting.unwrap_or(&self.blocks[0]);
        block.error(kind.map_or_else(|| block.never_wakes(), |kind| block.stuck(kind)), |lane| {
            block.place(lane)
        })
    }
}
