//! Maps a function over arrays, as a grid whose threads each take one element.

use std::iter::repeat_n;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::block::{Block, Halt, Progress};
use super::journal::Journal;
use super::memory::{Stack, View};
use super::workers::{Workers, with_pool};
use super::{Job, coordinates};
use crate::link::Program;
use crate::memory::Regions;
use crate::{Control, Error, Launch, Parameter, Place};

/// Elements in a step. The largest block hides the overhead of a step best.
const BATCH: usize = 1024;
/// Elements that a host thread takes at once.
const PIECE: usize = 16 * BATCH;

pub(crate) fn map(
    program: &Program,
    count: usize,
    arguments: &[&[u8]],
    results: &mut [&mut [u8]],
    regions: &mut Regions,
    control: Control,
) -> Result<(), Error> {
    if count == 0 {
        return Ok(());
    }
    let blocks = u32::try_from(count.div_ceil(BATCH)).unwrap_or(u32::MAX);
    let launch = Launch::linear(blocks, count.min(BATCH) as u32);
    let job = Job::new(program, launch, regions.placement, control);
    let threads = control.thread_count();
    if threads > 1
        && count > PIECE
        && with_pool(threads, |_| in_parallel(&job, count, arguments, results, regions))
            == Some(true)
    {
        return Ok(());
    }
    let mut block = Block::new(&job, 0);
    piece(&mut block, 0, count, arguments, results, &mut View::InTurn(regions, None))
        .map_err(|(start, halt)| block.error(halt, |lane| Place::Element(start + lane)))
}

/// Fails if the function faults or writes to global memory, both of which need the elements in order.
fn in_parallel(
    job: &Job,
    count: usize,
    arguments: &[&[u8]],
    results: &mut [&mut [u8]],
    regions: &Regions,
) -> bool {
    let sizes = job.program.entry().signature.results.iter().map(Parameter::bytes);
    let mut pieces: Vec<_> =
        results.iter_mut().zip(sizes).map(|(bytes, size)| bytes.chunks_mut(PIECE * size)).collect();
    let tasks = (0..count)
        .step_by(PIECE)
        .map(|start| (start, pieces.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>()));
    let has_failed = AtomicBool::new(false);
    Workers::new(job).share(tasks, |cluster, (start, mut results)| {
        // A journal with no room fails at the first write.
        let journal = &mut Journal::default();
        journal.open(repeat_n(0, regions.len()), 0);
        let proceeds = &|_| !has_failed.load(Relaxed);
        let view = &mut View::Ahead { regions, journal, proceeds };
        let end = count.min(start + PIECE);
        let is_done =
            piece(cluster.only_block(), start, end, arguments, &mut results, view).is_ok();
        has_failed.fetch_or(!is_done, Relaxed);
        is_done
    })
}

/// `results` start at element `first`, and `arguments` at 0. A halt comes with its batch's start.
fn piece(
    block: &mut Block,
    first: usize,
    end: usize,
    arguments: &[&[u8]],
    results: &mut [&mut [u8]],
    view: &mut View,
) -> Result<(), (usize, Halt)> {
    let signature = &block.job.program.entry().signature;
    for start in (first..end).step_by(BATCH) {
        let count = BATCH.min(end - start);
        for (parameter, &bytes) in signature.parameters.iter().zip(arguments) {
            let size = parameter.bytes();
            let stack = &mut block.memory.stack;
            match bytes.len() == size {
                true => pass(stack, parameter, repeat_n(bytes, count)),
                false => pass_array(stack, parameter, &bytes[start * size..][..count * size]),
            }
        }
        run_alone(block, (start / BATCH) as u64, count, view).map_err(|halt| (start, halt))?;
        for (result, bytes) in signature.results.iter().zip(&mut *results) {
            let size = result.bytes();
            fetch(
                &block.memory.stack,
                result,
                &mut bytes[(start - first) * size..][..count * size],
            );
        }
    }
    Ok(())
}

/// No later batch starts until this one is done, so nothing can wake it.
fn run_alone(block: &mut Block, index: u64, threads: usize, view: &mut View) -> Result<(), Halt> {
    block.memory.cluster.reset(threads);
    block.prepare(coordinates(index, block.job.launch.grid), threads)?;
    loop {
        match block.resume(u64::MAX, view)? {
            Progress::Finished => return Ok(()),
            Progress::Asleep => return Err(block.never_wakes()),
            Progress::Spinning => {}
        }
    }
}

fn pass<'a>(
    stack: &mut Stack,
    parameter: &Parameter,
    values: impl Iterator<Item = &'a [u8]> + Clone,
) {
    for at in (0..parameter.bytes).step_by(4) {
        for (word, value) in stack.row_mut(parameter.offset + at).iter_mut().zip(values.clone()) {
            let part = value[at as usize..].iter().take(4);
            *word = part.rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        }
    }
}

fn pass_array(stack: &mut Stack, parameter: &Parameter, bytes: &[u8]) {
    match parameter.bytes() {
        4 => bytemuck::cast_slice_mut(stack.row_mut(parameter.offset))[..bytes.len()]
            .copy_from_slice(bytes),
        8 => {
            for half in [0, 1] {
                let words = stack.row_mut(parameter.offset + 4 * half).iter_mut();
                words.zip(bytes.as_chunks().0).for_each(|(word, &value)| {
                    *word = (u64::from_le_bytes(value) >> (32 * half)) as u32
                });
            }
        }
        size => pass(stack, parameter, bytes.chunks_exact(size)),
    }
}

fn fetch(stack: &Stack, result: &Parameter, bytes: &mut [u8]) {
    let row = stack.row(result.offset);
    match result.bytes() {
        4 => bytes.copy_from_slice(&bytemuck::cast_slice(row)[..bytes.len()]),
        8 => {
            for (value, (&low, &high)) in
                bytes.as_chunks_mut().0.iter_mut().zip(row.iter().zip(stack.row(result.offset + 4)))
            {
                *value = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
            }
        }
        size => {
            for (lane, value) in bytes.chunks_exact_mut(size).enumerate() {
                stack.read(lane, result.offset as usize, value);
            }
        }
    }
}
