//! `ldmatrix`, `stmatrix` and `movmatrix`, on 8x8 matrices of 16-bit elements.
//!
//! Lane `8m + r` gives the address of row `r` of matrix `m`. Lane `l` holds elements `2 * (l % 4)`
//! and the next of row `l / 4`, so a warp's register is the matrix itself, row after row.

use bytemuck::{cast, cast_slice, cast_slice_mut};

use crate::ir::{Access, Op};
use crate::run::frame::Frame;
use crate::run::mask::Active;
use crate::run::memory::{BlockMemory, View};
use crate::run::{Step, WARP};

type Matrix = [[u16; 8]; 8];

#[inline]
fn turned(matrix: Matrix, transposed: bool) -> Matrix {
    if transposed { std::array::from_fn(|row| matrix.map(|line| line[row])) } else { matrix }
}

/// The lanes that give the addresses of so many matrices.
fn row_holders(active: &Active, matrices: usize) -> Active {
    let mut holders = active.clone();
    holders.mask.0.iter_mut().for_each(|word| *word &= u32::MAX >> (WARP - 8 * matrices));
    holders.is_whole_warps &= matrices == 4;
    holders
}

pub(super) fn load(
    access: &Access,
    transposed: bool,
    op: &Op,
    frame: &mut Frame,
    active: &Active,
    memory: &mut BlockMemory,
    view: &mut View,
) -> Step {
    let rows = memory.load_rows(
        access,
        &frame[op.operands[0]],
        &row_holders(active, op.results.len()),
        view,
    )?;
    let matrices: &[[Matrix; 4]] = cast_slice(rows);
    for (index, &reg) in op.results.iter().enumerate() {
        frame.write(reg, active, |_, to| {
            let to = to.values_mut::<Matrix>();
            active
                .warps
                .clone()
                .for_each(|warp| to[warp] = turned(matrices[warp][index], transposed));
        });
    }
    Ok(())
}

pub(super) fn store(
    access: &Access,
    transposed: bool,
    op: &Op,
    frame: &Frame,
    active: &Active,
    memory: &mut BlockMemory,
    view: &mut View,
) -> Step {
    let fill = |rows: &mut [[u8; 16]]| {
        let matrices: &mut [[Matrix; 4]] = cast_slice_mut(rows);
        for (index, &reg) in op.operands[1..].iter().enumerate() {
            let from = frame[reg].values::<Matrix>();
            active
                .warps
                .clone()
                .for_each(|warp| matrices[warp][index] = turned(from[warp], transposed));
        }
    };
    memory.store_rows(
        access,
        &frame[op.operands[0]],
        &row_holders(active, op.operands.len() - 1),
        fill,
        view,
    )
}

pub(super) fn transpose(op: &Op, frame: &mut Frame, active: &Active) {
    frame.write(op.results[0], active, |columns, to| {
        let from = columns[op.operands[0].index()].values::<[u32; WARP]>();
        active
            .warps
            .clone()
            .for_each(|warp| to.values_mut()[warp] = turned(cast(from[warp]), true));
    });
}
