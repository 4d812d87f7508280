//! Spreads a grid over host threads.
//!
//! In a wave, host threads each run chunks of consecutive blocks against memory that nothing is
//! writing, and keep a journal of each. The journals are then committed in order. One that read what
//! an earlier one wrote is thrown away, with those after it, and their blocks run again. So even a
//! kernel with races, tickets or spin-waits has one result, and a fault is that of the first bad
//! block.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::in_turn::InTurn;
use crate::Error;
use crate::memory::Regions;
use crate::run::block::Progress;
use crate::run::cluster::Cluster;
use crate::run::journal::{Journal, commit};
use crate::run::memory::View;
use crate::run::polling::POLLS_BEFORE_SUSPENSION;
use crate::run::workers::Workers;

/// Warp instructions in a chunk: enough to outweigh a wave's own cost, and few enough that its
/// journal stays in cache.
const CHUNK_STEPS: u64 = 1 << 15;
/// More than one, so that a thread with slow blocks does not hold up the rest.
const CHUNKS_PER_THREAD: u64 = 4;
/// The last chunks of a wave are up to so many times shorter, so that the threads end together.
const TAPER: u64 = 8;
/// The journals of a wave are given up past this, so that memory does not grow with the work.
const MAX_WAVE_BYTES: usize = 1 << 30;
/// Reading steps tracked for each region in the first wave, which cannot know what gets written.
const FIRST_TRACKED_READS: u32 = 64;

/// What the host threads of a wave tell one another.
struct Wave {
    first_failed: AtomicUsize,
    is_first_finished: AtomicBool,
    /// The steps of the longest block that has finished.
    longest: AtomicU64,
    total_steps: AtomicU64,
    finished_blocks: AtomicU64,
}

pub(super) fn run(
    grid: &mut InTurn,
    journals: &mut Vec<Journal>,
    regions: &mut Regions,
) -> Result<(), Error> {
    let (total, workers) = (grid.job.clusters(), Workers::new(grid.job));
    let threads = rayon::current_num_threads() as u64;
    let mut tracked_reads = vec![FIRST_TRACKED_READS; regions.len()];
    let mut longest = 0;
    // Waves' worth of blocks to run in turn after a wave that mostly fails. It grows with each in a
    // row, so that little time is lost on a kernel whose blocks depend on one another.
    let mut penalty = 0u64;
    while total - grid.next > 1 {
        let length = CHUNK_STEPS.checked_div(grid.block_steps).unwrap_or(1).max(1);
        let starts = chunk_starts(grid.next..total, length, threads);
        let (count, start) = (starts.len() - 1, |chunk: usize| starts[chunk]);
        if journals.len() < count {
            journals.resize_with(count, Journal::default);
        }
        let wave = Wave {
            first_failed: count.into(),
            is_first_finished: false.into(),
            longest: longest.into(),
            total_steps: 0.into(),
            finished_blocks: 0.into(),
        };
        workers.share(journals[..count].iter_mut().enumerate(), |block, (chunk, journal)| {
            journal.open(tracked_reads.iter().copied(), MAX_WAVE_BYTES / count);
            wave.run_chunk(block, chunk, start(chunk)..start(chunk + 1), journal, regions)
        });
        let finished = &journals[..wave.first_failed.into_inner()];
        let committed = commit(finished, regions);
        grid.next = start(committed);

        longest = wave.longest.into_inner();
        let mean = wave.total_steps.into_inner().checked_div(wave.finished_blocks.into_inner());
        grid.block_steps = mean.unwrap_or(grid.block_steps);
        for (region, reads) in tracked_reads.iter_mut().enumerate() {
            let is_written = *reads == u32::MAX || finished.iter().any(|one| one.wrote(region));
            *reads = if is_written { u32::MAX } else { 0 };
        }
        let blocks = start(count) - start(0);
        if (grid.next - start(0)) * 2 > blocks {
            penalty = 0;
        } else {
            // The first chunk saw memory as it really was, so it would only fail again.
            let least = if committed == 0 { start(1) - start(0) } else { 0 };
            grid.run(blocks.saturating_mul(penalty).max(least), regions)?;
            penalty = penalty.saturating_mul(4).max(1);
        }
    }
    Ok(())
}

/// Where each chunk of the next wave starts, and where the last one ends.
fn chunk_starts(left: Range<u64>, longest: u64, threads: u64) -> Vec<u64> {
    let length = longest.min((left.end - left.start).div_ceil(threads * CHUNKS_PER_THREAD));
    let end = left.end.min(left.start + length * threads * CHUNKS_PER_THREAD);
    let next = |&start: &u64| {
        let share = ((end - start) / (2 * threads)).clamp(length.div_ceil(TAPER), length);
        (start < end).then(|| end.min(start + share))
    };
    std::iter::successors(Some(left.start), next).collect()
}

impl Wave {
    /// Says whether all its blocks finished.
    fn run_chunk(
        &self,
        block: &mut Cluster,
        chunk: usize,
        blocks: Range<u64>,
        journal: &mut Journal,
        regions: &Regions,
    ) -> bool {
        let proceeds = &|steps| chunk < self.first_failed.load(Relaxed) && !self.strays(steps);
        let mut view = View::Ahead { regions, journal, proceeds };
        let (count, mut total_steps, mut longest) = (blocks.end - blocks.start, 0, 0);
        let is_finished = blocks.into_iter().all(|index| {
            let progress = block.start(index, POLLS_BEFORE_SUSPENSION, &mut view);
            (total_steps, longest) = (total_steps + block.steps(), longest.max(block.steps()));
            matches!(progress, Ok(Progress::Finished))
        });
        if is_finished {
            journal.close();
            self.longest.fetch_max(longest, Relaxed);
            self.is_first_finished.fetch_or(chunk == 0, Relaxed);
            self.total_steps.fetch_add(total_steps, Relaxed);
            self.finished_blocks.fetch_add(count, Relaxed);
        } else {
            self.first_failed.fetch_min(chunk, Relaxed);
        }
        is_finished
    }

    /// Whether a block has run so much longer than the others that a stale read may have sent it
    /// into an endless loop. If it is merely long, it is first in the next wave, and has no limit.
    fn strays(&self, steps: u64) -> bool {
        self.is_first_finished.load(Relaxed)
            && steps > (CHUNK_STEPS + self.longest.load(Relaxed)).saturating_mul(8)
    }
}
