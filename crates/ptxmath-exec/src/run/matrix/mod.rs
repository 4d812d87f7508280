//! Tensor-core steps. They gather a whole tile from the threads' fragments, and the core multiplies.

mod chains;
mod descriptor;
mod multiply;
mod product;
mod rows;

pub(super) use chains::Chains;
pub(super) use descriptor::Descriptor;
pub(super) use multiply::Tiles;

use super::frame::Frame;
use super::mask::Active;
use super::memory::{BlockMemory, View};
use super::{Step, Stop, WARP};
use crate::ir::{MatrixOp, Multiply, Op};

/// Products that take about as long as a warp instruction.
const PRODUCTS_IN_A_STEP: usize = 256;

/// Gives the steps that it counts as, beyond one for each warp.
pub(super) fn step(
    matrix: &MatrixOp,
    op: &Op,
    frame: &mut Frame,
    active: &Active,
    (memory, tiles, chains): (&mut BlockMemory, &mut Tiles, &mut Chains),
    view: &mut View,
) -> Step<u64> {
    let (warps, noun) = match matrix {
        MatrixOp::Settle => {
            chains.settle(frame, active);
            return Ok(0);
        }
        MatrixOp::Multiply(multiply) | MatrixOp::Accumulate { multiply, .. }
            if multiply.warps > 1 =>
        {
            (multiply.warps, "warpgroup")
        }
        _ => (1, "warp"),
    };
    let is_whole = |warp: usize| {
        active.mask.0[warp / warps * warps..][..warps].iter().all(|&word| word == u32::MAX)
    };
    if !(active.is_whole_warps && warps == 1)
        && let Some((warp, word)) = active.words().find(|&(warp, _)| !is_whole(warp))
    {
        let text = format!("only part of the {noun} reached this `.aligned` instruction");
        return Err(Stop::bad_operand(warp * WARP + word.trailing_zeros() as usize, text));
    }
    let steps = |multiply: &Multiply| {
        let products: usize = multiply.mma.shape().into_iter().product();
        Ok((products * active.warps.len() / warps / PRODUCTS_IN_A_STEP) as u64)
    };
    match matrix {
        MatrixOp::Multiply(multiply) => {
            tiles.multiply(multiply, op, frame, active, memory)?;
            return steps(multiply);
        }
        &MatrixOp::Accumulate { ref multiply, accumulator } => {
            chains.accumulate((multiply, accumulator), op, frame, active, memory)?;
            return steps(multiply);
        }
        &MatrixOp::Load { ref access, transposed } => {
            rows::load(access, transposed, op, frame, active, memory, view)?
        }
        &MatrixOp::Store { ref access, transposed } => {
            rows::store(access, transposed, op, frame, active, memory, view)?
        }
        MatrixOp::Transpose => rows::transpose(op, frame, active),
        MatrixOp::RequireWarp | MatrixOp::Settle => {}
    }
    Ok(0)
}
