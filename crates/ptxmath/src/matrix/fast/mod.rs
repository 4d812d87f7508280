//! The SIMD paths: every type of input is unpacked to doubles, and summed with fused multiply-adds.
//!
//! A tile's columns lie in lanes, `N` to a panel. For each stretch of K, all of the tile's rows of
//! A are packed, and then one panel of B at a time, which stays in the first-level cache.

mod blocks;
mod decode;
mod pack;
mod round;
mod sequences;
mod sums;

use super::buffer::Buffer;
use super::generations::Method;
use super::instruction::Modifier;
use super::tiles::Product;
use super::{Element, TensorCore};
use crate::simd::{Wide, WideKernel};
use crate::soft::Rounding;
use pack::{Group, Packer, Range, Side};

/// The longest stretch of K, which no instruction exceeds but for those of single bits.
const MAX_DEPTH: usize = 128;
const MAX_GROUPS: usize = MAX_DEPTH / pack::GROUP;

/// A row of a panel's sums, as doubles.
type Row<V> = [V; 4];

/// Chains the instruction along K, from the bits of C in `sums` to those of the accumulator.
/// Returns false, having done nothing, where there is only the plain path.
pub(super) fn chains(product: &Product<'_>, sums: &mut [u64]) -> bool {
    let core = &product.core;
    let has_path = match core.method {
        Method::Blocks(rule) => rule.length.is_power_of_two() && !core.reads_narrow_c(),
        _ => true,
    };
    let rounding = if core.mma.d == Element::F64 { core.mma.rounding() } else { Rounding::Zero };
    has_path && product.a.shape[1] > 0 && core.backend.run_wide(rounding, Tile { product, sums })
}

struct Tile<'a> {
    product: &'a Product<'a>,
    sums: &'a mut [u64],
}

/// One panel of A and one of B, over one stretch of K.
struct Panels<'a, const N: usize> {
    core: &'a TensorCore,
    a: &'a [Group<N, u32>],
    b: &'a [Group<N, u16>],
    /// A multiple of the instruction's K.
    depth: usize,
    /// Of all that has gone into the sums so far.
    range: Range,
}

impl WideKernel for Tile<'_> {
    #[inline(always)]
    fn run<V: Wide, const N: usize, const ROWS: usize>(self, v: V) {
        let Self { product, sums } = self;
        let (core, [rows, columns], stride) = (&product.core, product.shape(), product.stride());
        let step = core.mma.k().min(MAX_DEPTH);
        let depth = product.a.shape[1].next_multiple_of(step);
        let stretch = stretch(product).max(step).min(depth);
        let groups = stretch.div_ceil(pack::GROUP);

        let mut range = sums::to_doubles(core, sums, depth);
        let mut a =
            Buffer::<Group<N, u32>, MAX_GROUPS>::filled(Group::EMPTY, groups * rows.div_ceil(N));
        let mut b = Buffer::<Group<N, u16>, MAX_GROUPS>::filled(Group::EMPTY, groups);
        let [of_a, of_b] = [Side::A, Side::B].map(|side| Packer::new(product, side));
        for first in (0..depth).step_by(stretch) {
            let depth = stretch.min(depth - first);
            let used = depth.div_ceil(pack::GROUP);
            for (panel, a) in a.chunks_exact_mut(groups).enumerate() {
                range |= of_a.pack(panel * N, first, &mut a[..used]);
            }
            for column in (0..columns).step_by(N) {
                range |= of_b.pack(column, first, &mut b[..used]);
                for (a, first_row) in a.chunks_exact(groups).zip((0..rows).step_by(N)) {
                    let panels = Panels { core, a: &a[..used], b: &b[..used], depth, range };
                    let (mut lane, lanes) = (0, N.min(rows - first_row));
                    while lane < lanes {
                        let sums = &mut sums[(first_row + lane) * stride + column..];
                        if lanes - lane >= ROWS {
                            panels.add_to::<V, ROWS>(v, lane, sums, stride);
                            lane += ROWS;
                        } else {
                            panels.add_to::<V, 1>(v, lane, sums, stride);
                            lane += 1;
                        }
                    }
                }
            }
        }
        sums::from_doubles(core, sums);
    }
}

/// How much of K to pack at once.
fn stretch(product: &Product<'_>) -> usize {
    // With few rows the time goes into reading B, which should then be in long runs.
    match (product.shape()[0] <= 8, product.b.strides[1] == 1) {
        (true, true) => MAX_DEPTH,
        (true, false) => 16,
        (false, _) => 64,
    }
}

impl<const N: usize> Panels<'_, N> {
    /// Adds the products of `R` rows of A, from number `lane`, to their sums.
    #[inline(always)]
    fn add_to<V: Wide, const R: usize>(&self, v: V, lane: usize, sums: &mut [u64], stride: usize) {
        assert!(lane <= N - R);
        let mut rows = [[v; 4]; R];
        for (r, row) in rows.iter_mut().enumerate() {
            *row = load_row(v, &sums[r * stride..][..N]);
        }
        match self.core.method {
            Method::Blocks(rule) => self.blocks(v, lane, rule, false, &mut rows),
            Method::ThroughF16(rule) => self.blocks(v, lane, rule, true, &mut rows),
            Method::Singles => self.singles(v, lane, &mut rows),
            Method::Integers if self.core.mma.modifier == Modifier::Satfinite => {
                self.saturating(v, lane, &mut rows);
            }
            Method::Doubles => self.doubles(v, lane, &mut rows),
            Method::Integers => self.multiply(v, lane, 0..self.depth, &mut rows),
        }
        for (r, row) in rows.iter().enumerate() {
            let sums = &mut sums[r * stride..][..N];
            for (quarter, sum) in row.iter().enumerate() {
                sum.store(&mut sums[quarter * V::DOUBLES..]);
            }
        }
    }

    /// One fused multiply-add for each of `ks`, whose ends are multiples of 4.
    #[inline(always)]
    fn multiply<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        ks: core::ops::Range<usize>,
        sums: &mut [Row<V>; R],
    ) {
        let mut rows = *sums;
        for four in ks.start / 4..ks.end / 4 {
            let (a, b) = (&self.a[four / 4], &self.b[four / 4]);
            for k in 0..4 {
                let k = four % 4 * 4 + k;
                multiply_one(v, &a.values[k][lane..lane + R], &b.values[k], &mut rows);
            }
        }
        *sums = rows;
    }
}

#[inline(always)]
fn multiply_one<V: Wide, const R: usize>(v: V, a: &[u64], b: &[u64], sums: &mut [Row<V>; R]) {
    let b = load_row(v, b);
    for r in 0..R {
        let a = v.splat_64(a[r]);
        for quarter in 0..4 {
            sums[r][quarter] = a.fma_doubles(b[quarter], sums[r][quarter]);
        }
    }
}

#[inline(always)]
fn load_row<V: Wide>(v: V, values: &[u64]) -> Row<V> {
    let n = V::DOUBLES;
    [v.load(values), v.load(&values[n..]), v.load(&values[2 * n..]), v.load(&values[3 * n..])]
}
