//! The block sum, at one fused multiply-add for each product.
//!
//! A double near `1.5 * 2^52` units has a last place of one unit. So while the host rounds toward
//! zero, adding a term to it adds the term's floor. The rule wants a negative term's ceiling, which
//! is one more than the floor of a number just below it. Every term is therefore made larger by a
//! part in 2^30, too little to carry a positive one to the next unit, and the sum starts with a
//! count of the negative ones. Infinities and NaNs take care of themselves.

use super::super::block::Rule;
use super::super::generations::Method;
use super::super::{Element, TensorCore};
use super::pack::{GROUP, Range, UNSTORED};
use super::round::{EXPONENT, Rounder};
use super::{Panels, Row, load_row};
use crate::simd::Wide;

/// A term is below 2^27 units and has at most 24 bits.
pub(super) const NUDGE: f64 = 1.0 + 1.0 / (1 << 30) as f64;

/// Whether there is a shorter way for operands whose [`Range`] is ordinary.
pub(super) fn can_be_ordinary(core: &TensorCore) -> bool {
    core.mma.accumulator() == Element::F32 && matches!(core.method, Method::Blocks(_))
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
        if !(self.range.is_ordinary() && can_be_ordinary(self.core)) {
            return self.blocks_of::<V, R, false>(v, lane, rule, through_f16, sums);
        }
        // Each of these lengths gets code of its own.
        match rule.length {
            16 => self.blocks_of::<V, R, true>(v, lane, Rule { length: 16, ..rule }, false, sums),
            32 => self.blocks_of::<V, R, true>(v, lane, Rule { length: 32, ..rule }, false, sums),
            _ => self.blocks_of::<V, R, true>(v, lane, rule, false, sums),
        }
    }

    /// With `ORDINARY`, every sum is zero or a normal f32.
    #[inline(always)]
    fn blocks_of<V: Wide, const R: usize, const ORDINARY: bool>(
        &self,
        v: V,
        lane: usize,
        rule: Rule,
        through_f16: bool,
        sums: &mut [Row<V>; R],
    ) {
        let accumulator = self.core.mma.accumulator();
        let rounder = Rounder::new(v, accumulator, rule.result_bits);
        let is_tame = ORDINARY || rounder.truncates() && !self.range.has(Range::EXTREME);
        let skips = !ORDINARY && self.core.mma.is_sparse() && self.range.has(Range::NOT_FINITE);
        let (zero, nudge) = (v.splat(0), v.splat_double(NUDGE));
        let to_anchor = v.splat_64(((52 - rule.fraction_bits) as u64) << 52 | 1 << 51);

        let mut outer = [[zero; 4]; R];
        let (mut first, mut is_second) = (0, false);
        while first < self.depth {
            if through_f16 && !is_second {
                outer = core::mem::replace(sums, [[zero; 4]; R]);
            }
            let survey = self.survey::<V, R, ORDINARY>(v, lane, first, rule);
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
                self.multiply_stored(v, lane, first..first + rule.length, &mut totals);
            } else {
                self.multiply(v, lane, first, rule.length, &mut totals);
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
