//! Multiplies that were put off. Each accumulator of each warp collects its factors along K, and
//! those that share factors are then computed as one product.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice_mut;

use super::descriptor::Descriptor;
use super::multiply::uniform;
use super::product::{Piece, Product};
use crate::ir::{Factor, Multiply, Op, Reg};
use crate::run::frame::Frame;
use crate::run::mask::{Active, MAX_WARPS};
use crate::run::memory::BlockMemory;
use crate::run::{Step, WARP};

/// Instructions in a chain, past which its factors would fall out of the cache. A loop's turn
/// usually has a power of two, so the chains of a tile fill up together.
const MAX_LINKS: usize = 16;
/// Finding equal factors takes time in the square of this.
const MAX_CHAINS: usize = 512;

/// The accumulator's registers hold C until the chain is settled.
#[derive(Default)]
pub(super) struct Chain {
    pub(super) accumulator: usize,
    /// Those that share the instruction.
    pub(super) warps: Range<usize>,
    pub(super) links: usize,
    pub(super) reads_c: bool,
    /// A and B, instruction after instruction, as their registers or shared memory had them.
    pub(super) factors: [Vec<Piece>; 2],
}

#[derive(Default)]
pub(in crate::run) struct Chains {
    pending: Vec<Chain>,
    /// Kept for their allocations.
    spare: Vec<Chain>,
    /// By accumulator and warp, the place in `pending`. It is stale if the chain there is another.
    places: Vec<[u16; MAX_WARPS]>,
    product: Product,
}

impl Chains {
    pub(in crate::run) fn reset(&mut self) {
        self.spare.append(&mut self.pending);
    }

    /// The host memory that it holds.
    pub(in crate::run) fn bytes(&self) -> u64 {
        let factors = self.pending.iter().chain(&self.spare).flat_map(|chain| &chain.factors);
        let pieces: usize = factors.map(Vec::capacity).sum();
        (pieces * size_of::<Piece>() + self.product.bytes()) as u64
    }

    fn find(&self, accumulator: usize, warp: usize) -> Option<usize> {
        let place = self.places.get(accumulator)?[warp].into();
        let chain: &Chain = self.pending.get(place)?;
        (chain.accumulator == accumulator && chain.warps.start == warp).then_some(place)
    }

    fn add(&mut self, chain: Chain) -> usize {
        if self.places.len() <= chain.accumulator {
            self.places.resize(chain.accumulator + 1, [0; MAX_WARPS]);
        }
        self.places[chain.accumulator][chain.warps.start] = self.pending.len() as u16;
        self.pending.push(chain);
        self.pending.len() - 1
    }

    pub(super) fn accumulate(
        &mut self,
        (multiply, accumulator): (&Multiply, usize),
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        memory: &BlockMemory,
    ) -> Step {
        let firsts = || active.words().step_by(multiply.warps).map(|(warp, _)| warp);
        let is_full = |place: usize| self.pending[place].links == MAX_LINKS;
        if self.pending.len() >= MAX_CHAINS
            || firsts().any(|warp| self.find(accumulator, warp).is_some_and(is_full))
        {
            self.settle(frame, active);
        }
        let (c, rest) = op.operands.split_at(op.results.len());
        let (a, rest) = rest.split_at(multiply.a.operands());
        let (b, scale_d) = rest.split_at(multiply.b.operands());
        let is_in_place = c == op.results;
        if !is_in_place {
            std::iter::zip(&op.results, c).for_each(|(&d, &c)| frame.copy(d, c, active));
        }
        for warp in firsts() {
            let place = self.find(accumulator, warp).unwrap_or_else(|| {
                let spare = self.spare.pop().unwrap_or_default();
                self.add(Chain {
                    accumulator,
                    warps: warp..warp + multiply.warps,
                    links: 0,
                    ..spare
                })
            });
            let (chain, lanes) =
                (&mut self.pending[place], warp * WARP..(warp + multiply.warps) * WARP);
            let reads_c = match *scale_d {
                [reg] => uniform::<u8>(frame, reg, lanes, "`scale-d`")? == 1,
                _ => true,
            };
            if chain.links == 0 || !is_in_place || !reads_c {
                (chain.links, chain.reads_c) = (0, reads_c);
                chain.factors.iter_mut().for_each(Vec::clear);
            }
            chain.links += 1;
            for (side, registers) in [a, b].into_iter().enumerate() {
                keep_factor(
                    multiply,
                    side,
                    registers,
                    warp,
                    frame,
                    memory,
                    &mut chain.factors[side],
                )?;
            }
        }
        Ok(())
    }

    /// Computes every chain that one of these threads has a part in.
    pub(super) fn settle(&mut self, frame: &mut Frame, active: &Active) {
        if self.pending.is_empty() {
            return;
        }
        let code = frame.code();
        let multiply = |chain: &Chain| code.accumulator(chain.accumulator).0;
        let mut due = Vec::new();
        for chain in std::mem::take(&mut self.pending) {
            let is_active = |warp: usize| active.mask.0[warp] != 0;
            match chain.warps.clone().any(is_active) {
                true => due.push(chain),
                false => _ = self.add(chain),
            }
        }
        let form = |chain: &Chain| (Arc::as_ptr(multiply(chain)), chain.links);
        due.sort_by_key(form);
        for alike in due.chunk_by(|one, other| form(one) == form(other)) {
            each_grid(alike, |grid, columns| self.product.compute(grid, columns, frame));
        }
        self.spare.append(&mut due);
    }
}

/// Appends one instruction's A, which is side 0, or its B.
fn keep_factor(
    multiply: &Multiply,
    side: usize,
    registers: &[Reg],
    first_warp: usize,
    frame: &Frame,
    memory: &BlockMemory,
    to: &mut Vec<Piece>,
) -> Step {
    let warps = first_warp..first_warp + multiply.warps;
    let &Factor::Shared { transposed } = multiply.factor(side) else {
        for warp in warps {
            for &reg in registers {
                to.extend(frame[reg].values::<[Piece; WARP / 4]>()[warp]);
            }
        }
        return Ok(());
    };
    let lanes = warps.start * WARP..warps.end * WARP;
    let descriptor = Descriptor::new(uniform(frame, registers[0], lanes.clone(), "a descriptor")?);
    let (shape, bytes) = (multiply.mma.shape(), multiply.mma.operands()[side].bytes());
    let (lines, k, start) = (shape[side], shape[2], to.len());
    to.resize(start + lines * k * bytes / size_of::<Piece>(), [0; 4]);
    let row_bytes = if transposed { lines } else { k } * bytes;
    descriptor.read(transposed, row_bytes, cast_slice_mut(&mut to[start..]), lanes.start, memory)
}

/// Sorts the chains into grids, in which those of a row have the same A and those of a column the
/// same B. `visit` is given each, row after row, with its number of columns.
fn each_grid(chains: &[Chain], mut visit: impl FnMut(&[&Chain], usize)) {
    let mut distinct: [Vec<&[Piece]>; 2] = Default::default();
    let mut cells = Vec::with_capacity(chains.len());
    for chain in chains {
        let [row, column] = [0, 1].map(|side| {
            let (known, factor) = (&mut distinct[side], &chain.factors[side][..]);
            let is_same = |other: &&[Piece]| other[0] == factor[0] && *other == factor;
            known.iter().position(is_same).unwrap_or_else(|| {
                known.push(factor);
                known.len() - 1
            })
        });
        cells.push((row, column, chain));
    }
    cells.sort_by_key(|&(row, column, _)| (row, column));
    while !cells.is_empty() {
        let (mut grid, mut columns, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for row in cells.chunk_by(|one, other| one.0 == other.0) {
            let by_column = row.chunk_by(|one, other| one.1 == other.1);
            let own_columns = by_column.clone().map(|same| same[0].1);
            if grid.is_empty() {
                columns.extend(own_columns.clone());
            }
            if own_columns.eq(columns.iter().copied()) {
                for same in by_column {
                    grid.push(same[0].2);
                    rest.extend(&same[1..]);
                }
            } else {
                rest.extend(row);
            }
        }
        visit(&grid, columns.len());
        cells = rest;
    }
}
