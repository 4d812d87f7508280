//! `mma`, `wmma.mma` and `wgmma`.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ptxmath::matrix::{Element, Matrix};
use ptxmath::{Column, ColumnMut};

use super::descriptor::Descriptor;
use crate::ir::{Factor, Fragment, Multiply, Op, Reg, Width, packing};
use crate::run::frame::Frame;
use crate::run::lanes::with_width;
use crate::run::mask::Active;
use crate::run::memory::BlockMemory;
use crate::run::{Step, Stop, WARP, vectorised};

/// Room for the matrices of the step at hand.
#[derive(Default)]
pub(in crate::run) struct Tiles {
    a: Tile,
    b: Tile,
    c: Tile,
    /// Of all the warps, one after the other.
    d: Tile,
    /// A sparse A with its zeros, and which of its elements were stored.
    dense: Tile,
    stored: Vec<bool>,
}

/// Elements, none of which shares a byte.
#[derive(Default)]
struct Tile(Vec<u64>);

impl Tile {
    fn bytes(&mut self, len: usize) -> &mut [u8] {
        self.0.resize(self.0.len().max(len.div_ceil(8)), 0);
        &mut cast_slice_mut(&mut self.0)[..len]
    }

    /// Number `index` of the matrices of this shape that it holds.
    fn matrix(
        &self,
        element: Element,
        index: usize,
        shape: [usize; 2],
        transposed: bool,
    ) -> Matrix<'_> {
        let len = shape[0] * shape[1] * element.bytes();
        let elements =
            Column::from_bytes(&cast_slice(&self.0)[index * len..][..len], element.bytes());
        let strides = if transposed { [1, shape[0]] } else { [shape[1], 1] };
        Matrix::strided(elements.expect("a tile is aligned"), shape, strides).expect("it has room")
    }

    fn gather(
        &mut self,
        fragment: &Fragment,
        registers: &[Reg],
        frame: &Frame,
        warps: Range<usize>,
    ) {
        let (element, len) = (fragment.element, fragment.places.len() * fragment.element.bytes());
        for (to, warp) in self.bytes(len * warps.len()).chunks_exact_mut(len).zip(warps) {
            for (&reg, places) in
                registers.iter().zip(fragment.places.chunks_exact(WARP * packing(element)))
            {
                if element.bits() < 8 {
                    let (words, bits) =
                        (frame[reg].values::<[u32; WARP]>()[warp], element.bits() as usize);
                    for (at, &place) in (0..).step_by(bits).zip(places) {
                        to[usize::from(place)] =
                            (words[at / 32] >> (at % 32) & ((1 << bits) - 1)) as u8;
                    }
                    continue;
                }
                with_width!(width(element), T => {
                    let (to, from) = (cast_slice_mut::<u8, T>(to), &frame[reg].values::<T>()[warp * places.len()..]);
                    places.iter().zip(from).for_each(|(&place, &value)| to[usize::from(place)] = value);
                });
            }
        }
    }
}

fn width(element: Element) -> Width {
    Width::with_bytes(element.bytes()).expect("an element fits a register")
}

/// The value that all these lanes have.
pub(super) fn uniform<T: Pod + PartialEq>(
    frame: &Frame,
    reg: Reg,
    lanes: Range<usize>,
    noun: &str,
) -> Step<T> {
    let values = &frame[reg].values::<T>()[lanes.clone()];
    if vectorised(
        #[inline(always)]
        || values.iter().fold(true, |all, value| all & (*value == values[0])),
    ) {
        return Ok(values[0]);
    }
    let at = values.iter().position(|value| *value != values[0]).unwrap_or_default();
    Err(Stop::bad_operand(
        lanes.start + at,
        format!("the threads of the warpgroup differ in {noun}"),
    ))
}

impl Tiles {
    pub(super) fn multiply(
        &mut self,
        multiply: &Multiply,
        op: &Op,
        frame: &mut Frame,
        active: &Active,
        memory: &BlockMemory,
    ) -> Step {
        let (d, mut results) = (&multiply.d, std::mem::take(&mut self.d));
        let warp_bytes = d.places.len() * d.element.bytes();
        let bytes = results.bytes(active.warps.end * warp_bytes);
        for (first, _) in active.words().step_by(multiply.warps) {
            let to = &mut bytes[first * warp_bytes..][..multiply.warps * warp_bytes];
            self.product(multiply, &op.operands, frame, first..first + multiply.warps, memory, to)?;
        }
        for (&reg, places) in
            op.results.iter().zip(d.places.chunks_exact(WARP * packing(d.element)))
        {
            frame.write(reg, active, |_, to| {
                with_width!(width(d.element), T => {
                    for warp in active.warps.clone() {
                        let from: &[T] = cast_slice(&bytes[warp * warp_bytes..][..warp_bytes]);
                        let to = &mut to.values_mut::<T>()[warp * places.len()..];
                        to.iter_mut().zip(places).for_each(|(to, &place)| *to = from[usize::from(place)]);
                    }
                });
            });
        }
        self.d = results;
        Ok(())
    }

    /// What one warp or warpgroup computes.
    fn product(
        &mut self,
        multiply: &Multiply,
        operands: &[Reg],
        frame: &Frame,
        warps: Range<usize>,
        memory: &BlockMemory,
        d: &mut [u8],
    ) -> Step {
        let (mma, lanes) = (multiply.mma, warps.start * WARP..warps.end * WARP);
        let ([m, n, k], [of_a, of_b, of_c]) = (mma.shape(), mma.operands());
        let (c, rest) = operands.split_at(multiply.c.registers);
        let (a, rest) = rest.split_at(multiply.a.operands());
        let (b, rest) = rest.split_at(multiply.b.operands());
        let (metadata, reads_c) = rest.split_at(mma.is_sparse().into());
        let fetch = |tile: &mut Tile,
                     factor: &Factor,
                     registers: &[Reg],
                     element: Element,
                     [lines, length]: [usize; 2]| match *factor {
            Factor::Registers(ref fragment) => {
                tile.gather(fragment, registers, frame, warps.clone());
                Step::Ok(false)
            }
            Factor::Shared { transposed } => {
                let descriptor =
                    Descriptor::new(uniform(frame, registers[0], lanes.clone(), "a descriptor")?);
                let (bits, bytes) =
                    (element.bits() as usize, tile.bytes(lines * length * element.bytes()));
                let row_bytes = if transposed { lines } else { length } * bits / 8;
                descriptor.read(
                    transposed,
                    row_bytes,
                    &mut bytes[..lines * length * bits / 8],
                    lanes.start,
                    memory,
                )?;
                for at in (0..bytes.len()).rev().take_while(|_| bits == 1) {
                    bytes[at] = bytes[at / 8] >> (at % 8) & 1;
                }
                Ok(transposed)
            }
        };
        let is_a_transposed = fetch(&mut self.a, &multiply.a, a, of_a, [m, k >> metadata.len()])?;
        let is_b_transposed = fetch(&mut self.b, &multiply.b, b, of_b, [n, k])?;
        let reads_c = reads_c
            .first()
            .map_or(Ok(1u8), |&reg| uniform(frame, reg, lanes.clone(), "`scale-d`"))?
            == 1;
        if reads_c {
            self.c.gather(&multiply.c, c, frame, warps);
        }
        if let [reg] = *metadata {
            self.expand(
                multiply,
                is_a_transposed,
                &frame[reg].values()[lanes.clone()],
                lanes.start,
            )?;
        }
        for (index, d) in d.chunks_exact_mut(d.len() / multiply.products).enumerate() {
            let a = match metadata {
                [] => self.a.matrix(of_a, index, [m, k], is_a_transposed),
                _ => self
                    .dense
                    .matrix(of_a, 0, [m, k], false)
                    .with_stored(&self.stored)
                    .expect("one each"),
            };
            let b = self.b.matrix(of_b, index, [n, k], is_b_transposed).transposed();
            let c = reads_c.then(|| self.c.matrix(of_c, index, [m, n], false));
            let d = ColumnMut::from_bytes(d, mma.result().bytes()).expect("a tile is aligned");
            multiply.core.matmul(a, b, c, d).expect("the shapes are the instruction's");
        }
        Ok(())
    }

    /// Puts the zeros back in a sparse A. A group has four units, and its metadata numbers two.
    fn expand(
        &mut self,
        multiply: &Multiply,
        transposed: bool,
        metadata: &[u32],
        first_lane: usize,
    ) -> Step {
        let (mma, element) = (multiply.mma, multiply.mma.operands()[0]);
        let ([m, _, k], size) = (mma.shape(), element.bytes());
        let (group_len, holders) = (Multiply::sparse_group(mma), Multiply::metadata_holders(mma));
        let (from, to) = (self.a.bytes(m * k / 2 * size), self.dense.bytes(m * k * size));
        to.fill(0);
        self.stored.clear();
        self.stored.resize(m * k, false);
        for (row, group) in (0..m).flat_map(|row| (0..k / group_len).map(move |group| (row, group)))
        {
            let (holder, nibble) = match element.bits() {
                16 | 32 => (group / 4, row / 8 % 2 * 4 + group % 4),
                _ => (group / 8 * 2 + row / 8 % 2, group % 8),
            };
            let lane = row / 16 * WARP + row % 8 * 4 + multiply.selector * holders + holder;
            let bits = metadata[lane] as usize >> (4 * nibble) & 15;
            let units = [bits & 3, bits >> 2];
            if units[0] == units[1] || group_len == 2 && !matches!(bits, 0b0100 | 0b1110) {
                return Err(Stop::bad_operand(
                    first_lane + lane,
                    format!("{bits:#06b} is not valid sparsity metadata"),
                ));
            }
            for stored in 0..group_len / 2 {
                let unit_len = group_len.div_ceil(4);
                let column = group * group_len
                    + units[stored / unit_len] * group_len / 4
                    + stored % unit_len;
                let position = group * group_len / 2 + stored;
                let source = if transposed { position * m + row } else { row * k / 2 + position };
                to[(row * k + column) * size..][..size]
                    .copy_from_slice(&from[source * size..][..size]);
                self.stored[row * k + column] = true;
            }
        }
        Ok(())
    }
}
