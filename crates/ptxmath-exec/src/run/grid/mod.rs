//! Runs a grid, with the result of running its blocks one by one in index order.
//!
//! In a launch with clusters, each cluster takes the place of a block throughout this folder.

mod in_turn;
mod waves;

use std::sync::atomic::Ordering;

use in_turn::InTurn;

use super::Job;
use super::memory::View;
use super::workers::with_pool;
use crate::Error;
use crate::memory::Regions;
use crate::sanitize::Sanitizer;

/// Warp instructions that take about as long as waking other host threads.
const SMALL_LAUNCH_STEPS: u64 = 1 << 15;

/// The sanitizer sees the blocks in their order, on the caller's host thread.
pub(crate) fn watched_grid(
    job: &Job,
    regions: &mut Regions,
    sanitizer: &mut Sanitizer,
) -> Result<(), Error> {
    InTurn::new(job, 0).run_in(job.clusters(), &mut View::InTurn(regions, Some(sanitizer)))
}

pub(crate) fn grid(job: &Job, regions: &mut Regions) -> Result<(), Error> {
    let (total, threads) = (job.clusters(), job.control.thread_count());
    let mut grid = InTurn::new(job, job.program.block_steps.load(Ordering::Relaxed));
    // The latest launch is only a hint, so each block can show that this one is larger.
    while job.control.chooses_threads()
        && grid.next < total
        && (1..SMALL_LAUNCH_STEPS).contains(&grid.block_steps.saturating_mul(total))
    {
        grid.run(1, regions)?;
    }
    if threads > 1 && total - grid.next > 1 {
        with_pool(threads, |journals| waves::run(&mut grid, journals, regions)).transpose()?;
    }
    grid.run(total - grid.next, regions)?;
    job.program.block_steps.store(grid.block_steps, Ordering::Relaxed);
    Ok(())
}
