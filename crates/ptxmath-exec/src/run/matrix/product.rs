//! A grid of chains as one product of the core's.

use bytemuck::cast_slice;
use ptxmath::matrix::Matrix;
use ptxmath::{Column, ColumnMut};

use super::chains::Chain;
use crate::ir::{Factor, Multiply};
use crate::run::frame::Frame;
use crate::run::{WARP, vectorised};

/// Sixteen bytes that are neighbours both in a factor's registers or shared memory and in its matrix.
pub(super) type Piece = [u32; 4];

/// Room for the matrices.
#[derive(Default)]
pub(super) struct Product {
    factors: [Vec<Piece>; 2],
    c: Vec<u32>,
    d: Vec<u32>,
}

impl Product {
    pub(super) fn bytes(&self) -> usize {
        let pieces: usize = self.factors.iter().map(Vec::capacity).sum();
        pieces * size_of::<Piece>() + (self.c.capacity() + self.d.capacity()) * size_of::<u32>()
    }

    /// The chains have the same instruction and length, and `grid` has rows of `columns`.
    pub(super) fn compute(&mut self, grid: &[&Chain], columns: usize, frame: &mut Frame) {
        let code = frame.code();
        let multiply = &**code.accumulator(grid[0].accumulator).0;
        let [m, n, k] = multiply.mma.shape();
        let (height, width, depth) = (grid.len() / columns * m, columns * n, grid[0].links * k);
        let [a, b] = &mut self.factors;
        let a_strides = lay_out(multiply, 0, grid.iter().copied().step_by(columns), a);
        let b_strides = lay_out(multiply, 1, grid[..columns].iter().copied(), b);

        // Two registers of a warp are a tile of 8 by 8, and each has every other column of it.
        let corners = multiply.d.places.iter().step_by(2 * WARP);
        let corners: Vec<_> =
            corners.map(|&at| [usize::from(at) / n, usize::from(at) % n]).collect();
        let tiles = |cell: usize| {
            let (chain, corners) = (grid[cell], &corners);
            let pairs = code.accumulator(chain.accumulator).1.as_chunks::<2>().0;
            let [top, left] = [cell / columns * m, cell % columns * n];
            chain.warps.clone().zip((top..).step_by(m / multiply.warps)).flat_map(
                move |(warp, top)| {
                    let place = move |(pair, [row, column]): (_, &[usize; 2])| {
                        (warp, pair, top + row, left + column)
                    };
                    pairs.iter().zip(corners).map(place)
                },
            )
        };
        let c = resized(&mut self.c, height * width);
        vectorised(
            #[inline(always)]
            || {
                for (cell, chain) in grid.iter().enumerate() {
                    for (warp, pair, top, left) in tiles(cell) {
                        let [even, odd] = pair.map(|reg| match chain.reads_c {
                            true => &frame[reg].values::<[Piece; 8]>()[warp],
                            false => &[[0; 4]; 8],
                        });
                        for (row, (x, y)) in std::iter::zip(even, odd).enumerate() {
                            let values = [x[0], y[0], x[1], y[1], x[2], y[2], x[3], y[3]];
                            c[(top + row) * width + left..][..8].copy_from_slice(&values);
                        }
                    }
                }
            },
        );

        // In decoding, all the rows but one are padding: zeros, or copies of that one.
        let row_pieces = a.len() / height;
        let repeats = |&row: &usize| {
            a_strides[1] == 1
                && a[(row - 1) * row_pieces..][..row_pieces] == a[row * row_pieces..][..row_pieces]
                && c[(row - 1) * width..][..width] == c[row * width..][..width]
        };
        let rows = height - (1..height).rev().take_while(repeats).count();

        let [of_a, of_b, _] = multiply.mma.operands();
        let d = resized(&mut self.d, rows * width);
        multiply
            .core
            .matmul(
                matrix(cast_slice(a), of_a.bytes(), [rows, depth], a_strides),
                matrix(cast_slice(b), of_b.bytes(), [width, depth], b_strides).transposed(),
                (grid.iter().any(|chain| chain.reads_c))
                    .then(|| matrix(cast_slice(c), 4, [rows, width], [width, 1])),
                ColumnMut::B32(d),
            )
            .expect("the shapes agree");

        vectorised(
            #[inline(always)]
            || {
                for cell in 0..grid.len() {
                    for (warp, pair, top, left) in tiles(cell) {
                        let mut tile = [[0; 8]; 8];
                        for (row, to) in tile.iter_mut().enumerate() {
                            to.copy_from_slice(&d[(top + row).min(rows - 1) * width + left..][..8]);
                        }
                        let neighbours: &[[u32; 2]] = cast_slice(&tile);
                        for (half, &reg) in pair.iter().enumerate() {
                            for (to, both) in frame.warp_mut(reg, warp).iter_mut().zip(neighbours) {
                                *to = both[half];
                            }
                        }
                    }
                }
            },
        );
    }
}

/// Its contents are whatever was left there.
fn resized<T: bytemuck::Zeroable + Copy>(room: &mut Vec<T>, len: usize) -> &mut [T] {
    room.resize(len, T::zeroed());
    room
}

fn matrix(bytes: &[u8], size: usize, shape: [usize; 2], strides: [usize; 2]) -> Matrix<'_> {
    let elements = Column::from_bytes(bytes, size).expect("pieces are aligned");
    Matrix::strided(elements, shape, strides).expect("it has room")
}

/// Joins one factor of these chains into a matrix of lines by K, and gives its strides.
fn lay_out<'c>(
    multiply: &Multiply,
    side: usize,
    chains: impl ExactSizeIterator<Item = &'c Chain> + Clone,
    to: &mut Vec<Piece>,
) -> [usize; 2] {
    let (count, links) = (chains.len(), chains.clone().next().map_or(0, |chain| chain.links));
    let (lines, k) = (multiply.mma.shape()[side], multiply.mma.shape()[2]);
    let in_piece = size_of::<Piece>() / multiply.mma.operands()[side].bytes();
    let pieces = lines * k / in_piece;
    let factor = multiply.factor(side);
    // The pieces of one instruction's row and of the matrix's, and how far the next link and the
    // next chain lie.
    let (short, long, by_link, by_chain, strides) = match factor {
        Factor::Shared { transposed: true } => {
            let short = lines / in_piece;
            (short, count * short, count * pieces, short, [1, count * lines])
        }
        _ => (k / in_piece, links * k / in_piece, k / in_piece, links * pieces, [links * k, 1]),
    };
    let mut offsets = Vec::with_capacity(pieces);
    match factor {
        Factor::Shared { .. } => {
            (0..pieces / short).for_each(|row| offsets.extend(row * long..row * long + short));
        }
        Factor::Registers(fragment) => {
            for top in (0..lines).step_by(lines / multiply.warps) {
                let firsts = fragment.places.iter().step_by(in_piece).map(|&at| usize::from(at));
                offsets.extend(firsts.map(|at| (top + at / k) * long + at % k / in_piece));
            }
        }
    }
    let to = resized(to, count * links * pieces);
    for (index, chain) in chains.enumerate() {
        for (link, from) in chain.factors[side].chunks_exact(pieces).enumerate() {
            let to = &mut to[index * by_chain + link * by_link..];
            std::iter::zip(&offsets, from).for_each(|(&at, &piece)| to[at] = piece);
        }
    }
    strides
}
