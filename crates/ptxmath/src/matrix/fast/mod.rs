//! The SIMD paths: every type of input is unpacked to doubles, and summed with fused multiply-adds.
//!
//! A tile's columns lie in lanes, `N` to a panel. For each stretch of K, all of the tile's rows of
//! A are packed, and then one panel of B at a time, which stays in the first-level cache.

mod blocks;
mod decode;
mod gather;
mod pack;
mod round;
mod sequences;
mod sums;
mod survey;

use super::buffer::Buffer;
use super::generations::Method;
use super::instruction::Modifier;
use super::tiles::Product;
use super::{Element, TensorCore};
use crate::simd::{Wide, WideKernel};
use crate::soft::Rounding;
use pack::{GROUP, Group, Packer, Range, Side};

/// The most of K in a panel of B, which no instruction exceeds but for those of single bits.
const MAX_DEPTH: usize = 128;
const MAX_STRETCH: usize = if cfg!(feature = "std") { 1024 } else { MAX_DEPTH };
const MAX_GROUPS: usize = MAX_DEPTH / GROUP;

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
    let backend = core.backend.with_lanes_16_at_most(product.stride());
    has_path && product.a.shape[1] > 0 && backend.run_wide(rounding, Tile { product, sums })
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
        let [stretch, piece] = stretches(product).map(|length| length.max(step).min(depth));
        let groups = stretch.div_ceil(GROUP);

        let mut range = sums::to_doubles(core, sums, depth);
        let mut a = Buffer::<_, MAX_GROUPS>::unspecified(&Group::EMPTY, groups * rows.div_ceil(N));
        let mut b = Buffer::<_, MAX_GROUPS>::unspecified(&Group::EMPTY, piece.div_ceil(GROUP));
        let needs_drops = rows >= ROWS && blocks::can_be_ordinary(core);
        let of_a = Packer::new(product, Side::A, needs_drops);
        let of_b = Packer::new(product, Side::B, needs_drops);
        for start in (0..depth).step_by(stretch) {
            let end = depth.min(start + stretch);
            for (panel, a) in a.chunks_exact_mut(groups).enumerate() {
                range |= of_a.pack(v, panel * N, start, &mut a[..(end - start).div_ceil(GROUP)]);
            }
            for column in (0..columns).step_by(N) {
                for first in (start..end).step_by(piece) {
                    let depth = piece.min(end - first);
                    let b = &mut b[..depth.div_ceil(GROUP)];
                    range |= of_b.pack(v, column, first, b);
                    for (a, row) in a.chunks_exact(groups).zip((0..rows).step_by(N)) {
                        let panels =
                            Panels::<N> { core, a: &a[(first - start) / GROUP..], b, depth, range };
                        let sums = &mut sums[row * stride + column..];
                        panels.add_to_all::<V, ROWS>(v, N.min(rows - row), sums, stride);
                    }
                }
            }
        }
        sums::from_doubles(core, sums);
    }
}

/// How much of K to pack at once, of A and of B.
fn stretches(product: &Product<'_>) -> [usize; 2] {
    // With few rows the time goes into reading B, which should then be in long runs.
    match (product.shape()[0] <= 8, product.b.strides[1] == 1) {
        (true, true) => [MAX_STRETCH, 64],
        (true, false) => [32; 2],
        (false, _) => [64; 2],
    }
}

impl<const N: usize> Panels<'_, N> {
    /// Adds the products of A's first `count` rows to their sums, `R` rows at a time.
    #[inline(always)]
    fn add_to_all<V: Wide, const R: usize>(
        &self,
        v: V,
        count: usize,
        sums: &mut [u64],
        stride: usize,
    ) {
        let together = count / R * R;
        for lane in (0..together).step_by(R) {
            self.add_to::<V, R>(v, lane, &mut sums[lane * stride..], stride);
        }
        for lane in together..count {
            self.add_to::<V, 1>(v, lane, &mut sums[lane * stride..], stride);
        }
    }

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
            Method::Integers => self.multiply_all(v, lane, &mut rows),
        }
        for (r, row) in rows.iter().enumerate() {
            let sums = &mut sums[r * stride..][..N];
            for (quarter, sum) in row.iter().enumerate() {
                sum.store(&mut sums[quarter * V::DOUBLES..]);
            }
        }
    }

    /// Calls `work` with the groups and the place of each of `length` values of k from `first`, a
    /// multiple of that power of two. A constant length leaves a plain loop.
    #[inline(always)]
    fn for_each_k(
        &self,
        first: usize,
        length: usize,
        mut work: impl FnMut(&Group<N, u32>, &Group<N, u16>, usize),
    ) {
        let in_group = length.min(GROUP);
        for group in 0..length.div_ceil(GROUP) {
            let (a, b) = (&self.a[first / GROUP + group], &self.b[first / GROUP + group]);
            let start = (first % GROUP) & in_group.wrapping_neg();
            for four in 0..in_group / 4 {
                // This shows the compiler that each place is an offset from one pointer.
                let place = (start + 4 * four) & (GROUP - 4);
                for k in 0..4 {
                    work(a, b, place + k);
                }
            }
        }
    }

    /// One fused multiply-add for each k of a run, as [`Self::for_each_k`] takes it.
    #[inline(always)]
    fn multiply<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        first: usize,
        length: usize,
        sums: &mut [Row<V>; R],
    ) {
        let mut rows = *sums;
        self.for_each_k(
            first,
            length,
            #[inline(always)]
            |a, b, k| multiply_one(v, &a.values[k][lane..lane + R], &b.values[k], &mut rows),
        );
        *sums = rows;
    }

    #[inline(always)]
    fn multiply_all<V: Wide, const R: usize>(&self, v: V, lane: usize, sums: &mut [Row<V>; R]) {
        let whole = self.depth / GROUP * GROUP;
        for first in (0..whole).step_by(GROUP) {
            self.multiply(v, lane, first, GROUP, sums);
        }
        for first in (whole..self.depth).step_by(4) {
            self.multiply(v, lane, first, 4, sums);
        }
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
