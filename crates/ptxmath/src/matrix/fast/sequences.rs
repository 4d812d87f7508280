//! The instructions that are not block sums, beyond a plain chain of multiply-adds.

use super::super::Element::{F16, F32};
use super::pack::GROUP;
use super::round::Rounder;
use super::{Panels, Row, load_row};
use crate::simd::Wide;
use crate::soft::Format;

impl<const N: usize> Panels<'_, N> {
    /// Integers with `.satfinite`.
    #[inline(always)]
    pub(super) fn saturating<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        sums: &mut [Row<V>; R],
    ) {
        let (least, most) = (v.splat_double(i32::MIN.into()), v.splat_double(i32::MAX.into()));
        let k = self.core.mma.k();
        for first in (0..self.depth).step_by(k) {
            self.multiply(v, lane, first, k, sums);
            for sum in sums.as_flattened_mut() {
                *sum = sum.max_doubles(least).min_doubles(most);
            }
        }
    }

    /// f64. The host passes on other NaNs than the GPU, which gives the last of B's or else the
    /// first to arise.
    #[inline(always)]
    pub(super) fn doubles<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        sums: &mut [Row<V>; R],
    ) {
        let before = *sums;
        self.multiply_all(v, lane, sums);
        let (zero, one) = (v.splat(0), v.splat(1));
        let (mut nans, mut new_nans) = (zero, zero);
        for (after, before) in sums.as_flattened().iter().zip(before.as_flattened()) {
            nans = after.if_nan(one, nans);
            new_nans = before.if_nan(new_nans, after.if_nan(one, new_nans));
        }
        if !v.any(nans.equals(one)) {
            return;
        }
        if v.any(new_nans.equals(one)) {
            *sums = before;
            for k in 0..self.depth {
                let b = load_row(v, &self.b[k / GROUP].values[k % GROUP]);
                for (r, row) in sums.iter_mut().enumerate() {
                    let a = self.a[k / GROUP].values[k % GROUP][lane + r];
                    let nan = v.splat_64(Format::F64.nan_from([a]));
                    for (sum, b) in row.iter_mut().zip(b) {
                        let next = v.splat_64(a).fma_doubles(b, *sum);
                        *sum = sum.if_nan(*sum, next.if_nan(nan, next));
                    }
                }
            }
        }
        let mut last_of_b = [zero; 4];
        for b in self.b.iter().flat_map(|group| &group.values).take(self.depth) {
            for (last, b) in last_of_b.iter_mut().zip(load_row(v, b)) {
                *last = b.if_nan(b, *last);
            }
        }
        let quiet = v.splat_64(Format::F64.quiet_bit());
        for (row, before) in sums.iter_mut().zip(before) {
            for ((sum, before), last) in row.iter_mut().zip(before).zip(last_of_b) {
                *sum = last.if_nan(last | quiet, before.if_nan(before | quiet, *sum));
            }
        }
    }

    /// `m8n8k4` on the f32 unit. A product of f16 values is exact in an f32.
    #[inline(always)]
    pub(super) fn singles<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        sums: &mut [Row<V>; R],
    ) {
        let (single, half) = (Rounder::nearest(v, F32), Rounder::nearest(v, F16));
        let mut rows = *sums;
        for (index, sum) in rows.as_flattened_mut().iter_mut().enumerate() {
            let (row, column) = (lane + index / 4, index % 4 * V::DOUBLES);
            for first in (0..self.depth).step_by(4) {
                let (a, b) = (&self.a[first / GROUP], &self.b[first / GROUP]);
                let mut products = [v.splat_double(-0.0); 4];
                for (k, product) in (first % GROUP..).zip(&mut products) {
                    *product = v
                        .splat_64(a.values[k][row])
                        .fma_doubles(v.load(&b.values[k][column..]), *product);
                }
                let [p0, p1, p2, p3] = products;
                let front = single.round(p0.add_doubles(p1));
                *sum = if self.core.mma.d == F32 {
                    let three = single.round(front.add_doubles(v.splat(0)).add_doubles(p2));
                    single.round(sum.add_doubles(single.round(three.add_doubles(p3))))
                } else {
                    let back = single.round(p2.add_doubles(p3));
                    half.round(single.round(single.round(sum.add_doubles(front)).add_doubles(back)))
                };
            }
        }
        *sums = rows;
    }
}
