//! A plain interpreter of PTX, written from the manual, which shares no code with the executor.
//!
//! Clusters run one after another. A thread runs until it exits or has to wait for others. Whatever
//! PTX leaves undefined is an error: reading a register or byte that was never written, leaving a
//! variable's bounds, a misaligned access, a deadlock.
//!
//! A new instruction gets an arm in [`execute`], or in [`collective`] if threads do it together.

mod collective;
mod copy;
mod execute;
mod matrix;
mod memory;
mod program;
mod statement;
mod thread;

use ptxmath_exec::Argument;

use crate::case::{Case, Input};
use collective::Barriers;
use memory::{Byte, Memory};
use program::Program;
use thread::{State, Thread};

type Result<T> = std::result::Result<T, String>;

/// The choices that PTX leaves to a machine. A race-free kernel gives one result for all of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choices {
    pub(crate) last_thread_first: bool,
    pub(crate) last_block_first: bool,
    /// Unused bytes before each variable and buffer, which move every address.
    pub(crate) padding: usize,
}

/// The buffers after a case's one launch.
pub(crate) fn run(case: &Case, choices: Choices) -> Result<Vec<Vec<u8>>> {
    let [step] = &case.steps[..] else { return Err("a case must have one launch".into()) };
    let module: ptxmath_syntax::Module = case.ptx.parse().map_err(|error| format!("{error}"))?;
    let mut memory = Memory::new(choices.padding);
    let buffers: Vec<u64> = case.buffers.iter().map(|bytes| memory.global.upload(bytes)).collect();
    let argument = |input: &Input| match input {
        &Input::Pointer(buffer, offset) => Ok((buffers[buffer] + offset).to_le_bytes().to_vec()),
        Input::Value(Argument::Bytes(bytes)) => Ok(bytes.clone()),
        _ => Err("an argument must be a pointer or bytes".to_owned()),
    };
    let arguments = step.inputs.iter().map(argument).collect::<Result<Vec<_>>>()?;
    let program = Program::load(&module, &step.kernel, step.launch, &arguments, &mut memory)?;

    // The kernels' clusters lie along x. The shared memories of a cluster lie end to end.
    let size = step.launch.cluster.map_or(1, |[x, ..]| x);
    let mut fresh_shared = memory.shared.clone();
    let stride = fresh_shared.bytes.len().next_multiple_of(128);
    fresh_shared.bytes.resize(stride, Byte::Unmapped);
    fresh_shared.bytes = fresh_shared.bytes.repeat(size as usize);
    for cluster in
        in_order(step.launch.grid.iter().product::<u32>() / size, choices.last_block_first)
    {
        (memory.shared, memory.mbarriers) = (fresh_shared.clone(), Default::default());
        let count: u32 = step.launch.block.iter().product();
        let thread = |at| {
            Thread::new(
                &program,
                step.launch,
                cluster * size + at / count,
                at % count,
                stride as u64,
            )
        };
        let threads = (0..size * count).map(thread).collect();
        run_cluster(threads, count as usize, &mut memory, choices)
            .map_err(|error| format!("cluster {cluster}: {error}"))?;
    }
    let download = |(&address, bytes): (&u64, &Vec<u8>)| {
        (address..address + bytes.len() as u64)
            .map(|address| memory.global.load(address, 1).map(|byte| byte as u8))
            .collect()
    };
    buffers.iter().zip(&case.buffers).map(download).collect()
}

fn in_order(count: u32, reversed: bool) -> impl Iterator<Item = u32> {
    (0..count).map(move |index| if reversed { count - 1 - index } else { index })
}

fn run_cluster(
    mut threads: Vec<Thread>,
    block_size: usize,
    memory: &mut Memory,
    choices: Choices,
) -> Result<()> {
    let mut barriers: Vec<_> = threads.chunks(block_size).map(|_| Barriers::default()).collect();
    loop {
        for index in in_order(threads.len() as u32, choices.last_thread_first) {
            let thread = &mut threads[index as usize];
            while thread.state == State::Running {
                thread.step(memory).map_err(|error| thread.blame(&error))?;
            }
            if thread.state == State::Yields {
                thread.state = State::Running;
            }
        }
        for (block, barriers) in threads.chunks_mut(block_size).zip(&mut barriers) {
            block.chunks_mut(32).try_for_each(collective::finish_warp_instructions)?;
            for size in [32, 128] {
                block.chunks_exact_mut(size).try_for_each(|group| matrix::finish(group, memory))?;
            }
            barriers.advance(block)?;
        }
        copy::finish_cluster_barrier(&mut threads);
        if threads.iter().all(|thread| thread.state != State::Running) {
            return match threads.iter().find(|thread| thread.state != State::Exited) {
                Some(stuck) => Err(stuck.blame("deadlock")),
                None => Ok(()),
            };
        }
    }
}

/// The low `bits` of a value.
fn truncate(value: u64, bits: u32) -> u64 {
    value & u64::MAX >> (64 - bits)
}

fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}
