//! Finds what a block sum must know before it adds: its exponent, and how many terms are negative.

use super::super::block::Rule;
use super::Panels;
use super::decode::{TAME, both};
use super::pack::GROUP;
use crate::simd::Wide;

/// What the products of a block contribute, besides their values, to each of `R` rows.
pub(super) struct Survey<const N: usize, const R: usize> {
    /// The largest exponent, with a double's bias.
    pub(super) exponents: [[u16; N]; R],
    pub(super) negatives: [[u16; N]; R],
}

impl<const N: usize> Panels<'_, N> {
    /// Of the block from `first`, for `R` rows of A from number `lane`.
    #[inline(always)]
    pub(super) fn survey<V: Wide, const R: usize, const ORDINARY: bool>(
        &self,
        v: V,
        lane: usize,
        first: usize,
        rule: Rule,
    ) -> Survey<N, R> {
        let exponents: [V; R] = if ORDINARY && R > 1 {
            self.largest_by_drops(v, lane, first, rule.length)
        } else {
            self.largest_exponents(v, lane, first, rule)
        };
        let in_block = v.splat(both(((1 << rule.length.min(GROUP)) - 1) << (first % GROUP)));
        let mut negatives = [v.splat(0); R];
        for group in 0..rule.length.div_ceil(GROUP) {
            let group = first / GROUP + group;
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

    #[inline(always)]
    fn largest_exponents<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        first: usize,
        rule: Rule,
    ) -> [V; R] {
        let mut exponents = [v.splat(both(rule.floor + 1023)); R];
        self.for_each_k(
            first,
            rule.length,
            #[inline(always)]
            |a, b, k| {
                let of_b = v.load(&b.exponents[k]);
                for (r, largest) in exponents.iter_mut().enumerate() {
                    *largest = largest.max_16(v.splat(a.exponents[k][lane + r]).add_16(of_b));
                }
            },
        );
        exponents
    }

    /// The same at half the cost. Ordinary terms are all above the floor, so it can be left out.
    #[inline(always)]
    fn largest_by_drops<V: Wide, const R: usize>(
        &self,
        v: V,
        lane: usize,
        first: usize,
        length: usize,
    ) -> [V; R] {
        let mut drops = [v.splat(u32::MAX); R];
        self.for_each_k(
            first,
            length,
            #[inline(always)]
            |a, b, k| {
                if k % 2 == 0 {
                    let of_b = v.load(&b.drops[k / 2]);
                    for (r, least) in drops.iter_mut().enumerate() {
                        let of_a = v.splat(a.drops[k / 2][lane + r]);
                        *least = least.min_8(of_a.add_saturating_8(of_b));
                    }
                }
            },
        );
        for least in &mut drops {
            let above_lowest = (least.min_8(*least >> 8) ^ u32::MAX) & both(255);
            *least = above_lowest + both(1023 + 2 * TAME.end() - 255);
        }
        drops
    }
}
