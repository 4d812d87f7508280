//! Tensor-core instructions, an element at a time, with the layouts of the manual's figures.

use ptxmath::matrix::Mma;
use ptxmath::{Column, DEFAULT_ARCH};

use super::Result;
use super::memory::Memory;
use super::thread::{State, Thread};

/// Runs the instruction at which a whole warp or warpgroup waits, if there is one.
pub(super) fn finish(threads: &mut [Thread], memory: &mut Memory) -> Result<()> {
    let (count, line) = (threads.len(), threads[0].statement().source.span.line);
    let is_there = |thread: &Thread| {
        thread.state == State::WaitsForAll(count) && thread.statement().source.span.line == line
    };
    if threads.iter().all(is_there) {
        let outcome = match threads[0].statement().mnemonic {
            "mma" | "wgmma" => multiply(threads, memory),
            _ => move_matrices(threads, memory),
        };
        outcome.map_err(|error| threads[0].blame(&error))?;
        threads.iter_mut().for_each(|thread| thread.state = State::Running);
    }
    Ok(())
}

/// By thread, the registers of one operand.
fn fragments(threads: &[Thread], operand: usize) -> Result<Vec<Vec<u64>>> {
    let registers = threads[0].statement().operands[operand].elements();
    threads
        .iter()
        .map(|thread| registers.iter().map(|register| thread.read(register)).collect())
        .collect()
}

fn multiply(threads: &mut [Thread], memory: &mut Memory) -> Result<()> {
    let statement = threads[0].statement();
    let mma: Mma = statement.source.opcode.parse().map_err(|error| format!("{error}"))?;
    let (core, size) = (mma.on(DEFAULT_ARCH).unwrap(), mma.operands()[0].bytes());
    let (is_warpgroup, row_bytes) = (threads.len() > 32, mma.shape()[2] * size);
    let (a, b) = (fragments(threads, 1)?, fragments(threads, 2)?);
    let c = fragments(threads, if is_warpgroup { 0 } else { 3 })?;
    let adds = !is_warpgroup || threads[0].read(&statement.operands[3])? == 1;
    let byte = |word: u64, at: usize| (word >> (8 * (at % 4))) as u8;
    for (index, thread) in threads.iter_mut().enumerate() {
        for (register, to) in statement.operands[0].elements().iter().enumerate() {
            let (quad, column) = (index & !3, index % 4 * 2 + register % 2);
            let (mut row_of_a, mut column_of_b) = ([0u32; 8], [0u32; 8]);
            for at in 0..row_bytes {
                let word = a[quad + at % 16 / 4][register / 2 + at / 16 * 2];
                bytemuck::cast_slice_mut(&mut row_of_a)[at] = byte(word, at);
                bytemuck::cast_slice_mut(&mut column_of_b)[at] = if is_warpgroup {
                    let [start, leading] = [0, 16].map(|shift| 16 * (b[0][0] >> shift & 0x3fff));
                    let address = start + at as u64 / 16 * leading + (16 * column + at % 16) as u64;
                    memory.shared.load(thread.in_cluster(address), 1)? as u8
                } else {
                    byte(b[4 * column + at % 16 / 4][at / 16], at)
                };
            }
            let [x, y] = [&row_of_a, &column_of_b].map(|words| {
                Column::from_bytes(&bytemuck::cast_slice(words)[..row_bytes], size).unwrap()
            });
            thread.write(to, core.dot(x, y, if adds { c[index][register] } else { 0 }).unwrap())?;
        }
    }
    Ok(())
}

fn move_matrices(warp: &mut [Thread], memory: &mut Memory) -> Result<()> {
    let statement = warp[0].statement();
    let stores = statement.mnemonic == "stmatrix";
    let (registers, other) =
        (&statement.operands[usize::from(stores)], fragments(warp, usize::from(!stores))?);
    for (matrix, register) in registers.elements().iter().enumerate() {
        for (lane, thread) in warp.iter_mut().enumerate() {
            let mut loaded = 0;
            for half in 0..2 {
                let place = [lane / 4, lane % 4 * 2 + half];
                let [row, column] =
                    if statement.has("trans") { [place[1], place[0]] } else { place };
                let address = || thread.in_cluster(other[8 * matrix + row][0]) + 2 * column as u64;
                let element = match statement.mnemonic {
                    "movmatrix" => other[4 * row + column / 2][0] >> (16 * (column % 2)) & 0xffff,
                    "ldmatrix" => memory.shared.load(address(), 2)?,
                    _ => memory
                        .shared
                        .store(address(), 2, thread.read(register)? >> (16 * half))
                        .map(|()| 0)?,
                };
                loaded |= element << (16 * half);
            }
            if !stores {
                thread.write(register, loaded)?;
            }
        }
    }
    Ok(())
}
