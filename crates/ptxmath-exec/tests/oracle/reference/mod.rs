//! A plain interpreter of PTX, written from the manual, which shares no code with the executor.
//!
//! Blocks run one after another. A thread runs until it exits or has to wait for others. Whatever
//! PTX leaves undefined is an error: reading a register or byte that was never written, leaving a
//! variable's bounds, a misaligned access, a deadlock.
//!
//! A new instruction gets an arm in [`execute`], or in [`collective`] if threads do it together.

mod collective;
mod execute;
mod memory;
mod program;
mod statement;
mod thread;

use ptxmath_exec::{Argument, Launch};

use crate::case::{Case, Input};
use collective::Barriers;
use memory::Memory;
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

    let fresh_shared = memory.shared.clone();
    for block in in_order(step.launch.grid.iter().product(), choices.last_block_first) {
        memory.shared = fresh_shared.clone();
        run_block(&program, step.launch, block, &mut memory, choices)
            .map_err(|error| format!("block {block}: {error}"))?;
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

fn run_block(
    program: &Program,
    launch: Launch,
    block: u32,
    memory: &mut Memory,
    choices: Choices,
) -> Result<()> {
    let count = launch.block.iter().product();
    let mut threads: Vec<_> =
        (0..count).map(|index| Thread::new(program, launch, block, index)).collect();
    let mut barriers = Barriers::default();
    loop {
        for index in in_order(count, choices.last_thread_first) {
            let thread = &mut threads[index as usize];
            while thread.state == State::Running {
                thread.step(memory).map_err(|error| thread.blame(&error))?;
            }
        }
        for warp in threads.chunks_mut(32) {
            collective::finish_warp_instructions(warp)?;
        }
        barriers.advance(&mut threads)?;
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
