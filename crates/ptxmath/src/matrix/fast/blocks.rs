//! The block sum, at one fused multiply-add for each product.
//!
//! A double near `1.5 * 2^52` units has a last place of one unit. So while the host rounds toward
//! zero, adding a term to it adds the term's floor. The rule wants a negative term's ceiling, which
//! is one more than the floor of a number just below it. Every term is therefore made larger by a
//! part in 2^30, too little to carry a positive one to the next unit, and the sum starts with a
//! count of the negative ones. Infinities and NaNs take care of themselves.

use super::super::block::Rule;
use super::pack::{GROUP, Range, UNSTORED};
use super::round::{EXPONENT, Rounder};
use super::{Panels, Row, load_row};
use crate::simd::Wide;

/// A term is below 2^27 units and has at most 24 bits.
pub(super) const NUDGE: f64 = 1.0 + 1.0 / (1 << 30) as f64;

/// What the products of a block contribute, besides their values, to each of `R` rows.
struct Survey<const N: usize, const R: usize> {
    /// The largest exponent, with a double's bias.
    exponents: [[u16; N]; R],
    negatives: [[u16; N]; R],
}

impl<const N: usize> Panels<'_, N> {
    /// With `through_f16`, each two blocks start from zero and are then added to the sums.
    #[inline(always)]
    pub(super) fn blocks<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        rule: Rule,
        through_f16: bool,
        sums: &mut [Row<V>; R],
    ) {
        let accumulator = self.core.mma.accumulator();
        let rounder = Rounder::new(v, accumulator, rule.result_bits);
        let is_tame = rounder.truncates() && !self.range.has(Range::EXTREME);
        let skips = self.core.mma.is_sparse() && self.range.has(Range::NOT_FINITE);
        let (zero, nudge) = (v.splat(0), v.splat_double(NUDGE));
        let to_anchor = v.splat_64(((52 - rule.fraction_bits) as u64) << 52 | 1 << 51);

        let mut outer = [[zero; 4]; R];
        let (mut first, mut is_second) = (0, false);
        while first < self.depth {
            let ks = first..first + rule.length;
            if through_f16 && !is_second {
                outer = core::mem::replace(sums, [[zero; 4]; R]);
            }
            let survey = self.survey::<V, R>(v, lane, ks.clone(), rule);
            let (mut anchors, mut totals) = ([[zero; 4]; R], [[zero; 4]; R]);
            each!(r < R, quarter => {
                let c = sums[r][quarter];
                let mut of_c = c & v.splat_64(EXPONENT);
                if !is_tame {
                    of_c = rounder.raise_subnormal(of_c);
                }
                let of_products = v.widen_16(&survey.exponents[r][quarter * V::DOUBLES..]).shl_64(52);
                // If C is not finite this wraps to some finite number, and any will do.
                anchors[r][quarter] = of_c.max_doubles(of_products).add_64(to_anchor);
                let negatives = v.widen_16(&survey.negatives[r][quarter * V::DOUBLES..]);
                let start = anchors[r][quarter].add_64(negatives).add_64(c.shr_64(63));
                totals[r][quarter] = c.fma_doubles(nudge, start);
            });
            if skips {
                self.multiply_stored(v, lane, ks, &mut totals);
            } else {
                self.multiply(v, lane, ks, &mut totals);
            }
            if is_tame {
                each!(r < R, quarter => {
                    let sum = totals[r][quarter].sub_doubles(anchors[r][quarter]);
                    sums[r][quarter] = rounder.truncate_normal(sum);
                });
            } else {
                each!(r < R, quarter => {
                    let sum = totals[r][quarter].sub_doubles(anchors[r][quarter]);
                    // Adding +0 makes a zero positive.
                    sums[r][quarter] = rounder.round(sum).add_doubles(zero);
                });
            }
            if through_f16 && is_second {
                let rounder = Rounder::nearest(v, accumulator);
                each!(r < R, quarter => {
                    sums[r][quarter] = rounder.round(outer[r][quarter].add_doubles(sums[r][quarter]));
                });
            }
            (first, is_second) = (first + rule.length, !is_second);
        }
    }

    #[inline(always)]
    fn survey<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        ks: core::ops::Range<usize>,
        rule: Rule,
    ) -> Survey<N, R> {
        let in_both_halves = |half: u32| v.splat(half * 0x1_0001);
        let mut exponents = [in_both_halves((rule.floor + 1023) as u32); R];
        for four in ks.start / 4..ks.end / 4 {
            let (a, b) = (&self.a[four / 4], &self.b[four / 4]);
            for k in 0..4 {
                let k = four % 4 * 4 + k;
                let of_b = v.load(&b.exponents[k]);
                for (r, largest) in exponents.iter_mut().enumerate() {
                    *largest = largest.max_16(v.splat(a.exponents[k][lane + r]).add_16(of_b));
                }
            }
        }
        let in_block = in_both_halves(((1 << rule.length.min(GROUP)) - 1) << (ks.start % GROUP));
        let mut negatives = [v.splat(0); R];
        for group in ks.start / GROUP..ks.end.div_ceil(GROUP) {
            let (a, b) = (&self.a[group], &self.b[group]);
            let (signs, counted) = (v.load(&b.negative), v.load(&b.nonzero) & in_block);
            for (r, count) in negatives.iter_mut().enumerate() {
                let negative = (signs ^ a.negative[lane + r]) & counted & a.nonzero[lane + r];
                *count = count.add_16(negative.count_ones_16());
            }
        }
        let mut survey = Survey { exponents: [[0; N]; R], negatives: [[0; N]; R] };
        for r in 0..R {
            exponents[r].store(&mut survey.exponents[r]);
            negatives[r].store(&mut survey.negatives[r]);
        }
        // Widening is cheaper as part of a load than as the shuffles that the compiler would choose.
        core::hint::black_box(&mut survey);
        survey
    }

    /// As `multiply`, where an element that A does not store must not meet an infinity or a NaN.
    #[inline(always)]
    fn multiply_stored<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        ks: core::ops::Range<usize>,
        sums: &mut [Row<V>; R],
    ) {
        for k in ks {
            let (a, b) = (&self.a[k / GROUP], load_row(v, &self.b[k / GROUP].values[k % GROUP]));
            each!(r < R, quarter => {
                let is_stored = a.exponents[k % GROUP][lane + r] as u16 != UNSTORED;
                let b = b[quarter] & u32::from(is_stored).wrapping_neg();
                let a = v.splat_64(a.values[k % GROUP][lane + r]);
                sums[r][quarter] = a.fma_doubles(b, sums[r][quarter]);
            });
        }
    }
}

/// Repeats a statement for each register of up to four rows. Written as loops, long bodies are not
/// unrolled, and their arrays then stay in memory.
macro_rules! each {
    ($r:ident < $rows:expr, $quarter:ident => $body:block) => {
        each!(@rows $r, $rows, $quarter, $body; 0 1 2 3)
    };
    (@rows $r:ident, $rows:expr, $quarter:ident, $body:block; $($number:literal)*) => {$(
        if let Some($r) = Some($number).filter(|&row: &usize| row < $rows) {
            each!(@quarters $quarter, $body; 0 1 2 3);
        }
    )*};
    (@quarters $quarter:ident, $body:block; $($number:literal)*) => {$({
        let $quarter: usize = $number;
        $body
    })*};
}
use each;
