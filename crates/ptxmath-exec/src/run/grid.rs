//! Spreads a grid over host threads, with the result of running its blocks one by one.
//!
//! Host threads each run a chunk of consecutive blocks against memory that nothing is writing, and
//! keep a journal. The journals are then committed in order. One that read what an earlier one wrote
//! is thrown away, with those after it, and their blocks run again in turn. So even a kernel with
//! races, tickets or spin-waits has one result, and a fault is always that of the first bad block.

use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use super::Job;
use super::block::Machine;
use super::globals::{Globals, View};
use super::journal::{Journal, Ranges};
use crate::{Error, Place};

/// Warp instructions in a chunk: enough to outweigh starting a thread, and few enough that its
/// journal stays small.
pub(super) const CHUNK_STEPS: u64 = 1 << 16;
/// More than one, so that a thread with slow blocks does not hold up the rest.
const CHUNKS_PER_THREAD: usize = 4;

struct Chunk {
    blocks: Range<u64>,
    journal: Journal,
    /// The warp instructions that it took, if it finished.
    steps: Option<u64>,
}

pub(crate) fn grid(job: &Job, globals: &mut Globals) -> Result<(), Error> {
    let total: u64 = job.launch.grid.into_iter().map(u64::from).product();
    let threads = job.control.thread_count();
    let mut machines = vec![Machine::new(job)];
    let mut chunks: Vec<Chunk> = Vec::new();
    // The first block shows how long blocks are.
    let mut next = if threads == 1 { total } else { 1 };
    let mut block_steps = in_turn(&mut machines[0], 0..next, globals)?;
    // Doubles with each wave in a row that fails, so that little time is lost on such a kernel.
    let mut penalty = 1u64;
    while next < total {
        let length = (CHUNK_STEPS / block_steps.max(1)).max(1);
        let count =
            (total - next).div_ceil(length).min((threads * CHUNKS_PER_THREAD) as u64) as usize;
        let wave_end = total.min(next + length * count as u64);
        if count > 1 {
            chunks.resize_with(count, || Chunk {
                blocks: 0..0,
                journal: Journal::default(),
                steps: None,
            });
            for (chunk, start) in chunks.iter_mut().zip((next..).step_by(length as usize)) {
                (chunk.blocks, chunk.steps) = (start..wave_end.min(start + length), None);
            }
            machines.resize_with(threads.min(count), || Machine::new(job));
            share(&mut machines, chunks.iter_mut(), |machine, chunk| {
                ahead(machine, chunk, globals)
            });
            let mut missed = Ranges::default();
            for chunk in &chunks {
                let Some(steps) =
                    chunk.steps.filter(|_| chunk.journal.commit(globals, &mut missed))
                else {
                    break;
                };
                (block_steps, next) = (block_steps.midpoint(steps / length), chunk.blocks.end);
            }
        }
        if next == wave_end {
            penalty = 1;
        } else {
            let end = total.min(next.saturating_add((wave_end - next).saturating_mul(penalty)));
            block_steps = in_turn(&mut machines[0], next..end, globals)?;
            (next, penalty) = (end, penalty.saturating_mul(4));
        }
    }
    Ok(())
}

/// Gives the mean warp instructions of a block.
fn in_turn(machine: &mut Machine, blocks: Range<u64>, globals: &mut Globals) -> Result<u64, Error> {
    let (threads, count) =
        (machine.job.launch.block.iter().product::<u32>() as usize, blocks.end - blocks.start);
    let mut steps = 0u64;
    for index in blocks {
        machine.run(index, threads, &mut View::InTurn(globals)).map_err(|halt| {
            let thread = |lane: usize| [0, 1, 2].map(|axis| machine.thread_ids[axis][lane]);
            machine
                .error(halt, |lane| Place::Thread { block: machine.block_id, thread: thread(lane) })
        })?;
        steps = steps.saturating_add(machine.steps);
    }
    Ok(steps / count)
}

/// Says whether the chunk finished.
fn ahead(machine: &mut Machine, chunk: &mut Chunk, globals: &Globals) -> bool {
    let threads = machine.job.launch.block.iter().product::<u32>() as usize;
    chunk.journal.clear();
    let mut view = View::Ahead(globals, &mut chunk.journal);
    chunk.steps = chunk.blocks.clone().try_fold(0u64, |steps, index| {
        machine.run(index, threads, &mut view).ok().map(|()| steps.saturating_add(machine.steps))
    });
    chunk.steps.is_some()
}

/// Gives the tasks, in order, to a host thread for each machine, until `work` says that one failed.
/// Says whether all were done.
pub(super) fn share<'a, T>(
    machines: &mut [Machine<'a>],
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Machine<'a>, T) -> bool + Sync,
) -> bool {
    let tasks = Mutex::new(Some(tasks));
    let worker = |machine: &mut Machine<'a>| {
        let next = || tasks.lock().ok()?.as_mut()?.next();
        if !std::iter::from_fn(next).all(|task| work(machine, task)) {
            drop(tasks.lock().map(|mut tasks| tasks.take()));
        }
    };
    let (own, others) = machines.split_first_mut().expect("there is a machine");
    thread::scope(|scope| {
        for machine in others {
            // If the system has no thread to spare, the others take its share.
            drop(thread::Builder::new().spawn_scoped(scope, || worker(machine)));
        }
        worker(own);
    });
    tasks.into_inner().is_ok_and(|tasks| tasks.is_some())
}
