//! Unpacks floats into doubles, exponents and signs.
//!
//! A narrow float's fields are moved to an f32's places as they are, and that is converted. The
//! double is too small by a power of two, [`Fields::scale`], subnormals included.

use super::super::Element;
use super::gather::Words;
use super::pack::{GROUP, Group, Half, Range, ZERO};
use super::round::power_of_two;
use crate::simd::Wide;
use crate::soft::Format;

/// Factors within these exponents give sums that are normal in f32, or zero.
pub(super) const TAME: core::ops::RangeInclusive<i32> = -48..=40;
const SIGNS: u32 = both(0x8000);

/// In each half of a lane.
pub(super) const fn both(half: i32) -> u32 {
    (half as u16 as u32) * 0x1_0001
}

/// Where a format keeps what, in a 16-bit word that has its sign at the top.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    /// The number of bits below the exponent field.
    shift: u32,
    bias: i32,
    /// The least magnitude that is not finite.
    not_finite: i32,
}

impl Fields {
    #[inline(always)]
    pub(super) fn of(ty: Element) -> Self {
        let format = ty.format().unwrap_or(Format::F16);
        let (shift, bias) = (16 + format.fraction_bits() - format.bits(), format.bias());
        let not_finite = if ty == Element::E4m3 { 0x7f00 } else { (2 * bias + 1) << shift };
        Self { shift, bias, not_finite }
    }

    pub(super) fn scale(self) -> f64 {
        power_of_two(127 - self.bias)
    }
}

#[derive(Clone, Copy)]
pub(super) struct FloatDecoder {
    pub(super) fields: Fields,
    /// Every value is multiplied by this, exactly.
    pub(super) factor: Option<f64>,
    pub(super) exponent_bias: i32,
    /// Whether an e4m3 subnormal's exponent is that of its leading one.
    pub(super) renormalises: bool,
}

/// Has the top bit of each 16-bit lane set if that lane of `magnitudes` is at least `limit`.
#[inline(always)]
fn at_least<V: Wide>(magnitudes: V, limit: i32) -> V {
    (magnitudes + both(0x8000 - limit.clamp(0, 0x8000))) & SIGNS
}

#[inline(always)]
fn is_any_set<V: Wide>(flags: V) -> bool {
    flags.any((flags >> 1).exceeds(0))
}

impl FloatDecoder {
    /// `singles` is room to work in.
    #[inline(always)]
    pub(super) fn narrow<V: Wide, const N: usize, H: Half>(
        self,
        v: V,
        words: &Words<u16, N>,
        singles: &mut Words<u32, N>,
        group: &mut Group<N, H>,
    ) -> Range {
        let range = self.exponents(v, words, group);
        let up = 23 - self.fields.shift;
        let kept = 1 << 31 | 0x7fff << up;
        for (words, singles) in words.iter().zip(&mut *singles) {
            for half in [0, N / 2] {
                let moved = v.widen_signed_16(&words[half..]).shl_each(v.splat(up)) & kept;
                moved.store(&mut singles[half..]);
            }
        }
        if range.has(Range::NOT_FINITE) {
            for singles in singles.as_flattened_mut().chunks_exact_mut(N / 2) {
                let x = v.load(singles);
                let largest = ((self.fields.not_finite as u32) << up) - 1;
                x.replace((x & !(1 << 31)).exceeds(largest), x | 0x7f80_0000).store(singles);
            }
        }
        self.store_doubles(v, singles, group);
        range
    }

    /// The bits that tf32 ignores are already cleared.
    #[inline(always)]
    pub(super) fn tf32<V: Wide, const N: usize, H: Half>(
        self,
        v: V,
        words: &Words<u32, N>,
        group: &mut Group<N, H>,
    ) -> Range {
        self.store_doubles(v, words, group);
        // Its upper half has its sign and exponent, and is made not to be zero unless it is.
        let mut upper = [[0; N]; GROUP];
        for (upper, word) in upper.as_flattened_mut().iter_mut().zip(words.as_flattened()) {
            *upper = ((word >> 16) | (((word & 0xe000) + 0xe000) >> 16)) as u16;
        }
        self.exponents(v, &upper, group)
    }

    #[inline(always)]
    fn store_doubles<V: Wide, const N: usize, H>(
        self,
        v: V,
        singles: &Words<u32, N>,
        group: &mut Group<N, H>,
    ) {
        for (singles, values) in singles.iter().zip(&mut group.values) {
            for quarter in 0..4 {
                let first = quarter * V::DOUBLES;
                v.widen_singles(&singles[first..]).store(&mut values[first..]);
            }
        }
        if let Some(factor) = self.factor {
            let (factor, zero) = (v.splat_double(factor), v.splat_double(-0.0));
            for values in group.values.as_flattened_mut().chunks_exact_mut(V::DOUBLES) {
                v.load(values).fma_doubles(factor, zero).store(values);
            }
        }
    }

    /// Fills the group's drops from its exponents.
    #[inline(always)]
    pub(super) fn drops<V: Wide, const N: usize, H: Half>(self, v: V, group: &mut Group<N, H>) {
        // The complement is one less than the negation.
        let top = v.splat(both(self.exponent_bias + TAME.end() + 1));
        for ([even, odd], drops) in group.exponents.as_chunks().0.iter().zip(&mut group.drops) {
            for first in (0..N).step_by(size_of::<V>() / size_of::<H>()) {
                let low =
                    (v.load(&even[first..]) ^ u32::MAX).add_16(top).min_16(v.splat(both(255)));
                let high =
                    (v.load(&odd[first..]) ^ u32::MAX).add_16(top).min_16(v.splat(both(255)));
                (low | high << 8).store(&mut drops[first..]);
            }
        }
    }

    /// Fills the exponents and the signs. No sum here carries from one 16-bit lane to the next.
    #[inline(always)]
    fn exponents<V: Wide, const N: usize, H: Half>(
        self,
        v: V,
        words: &Words<u16, N>,
        group: &mut Group<N, H>,
    ) -> Range {
        let Fields { shift, bias, not_finite } = self.fields;
        let to_exponent = self.exponent_bias - bias + ZERO - if self.renormalises { 3 } else { 0 };
        let (mut negative, mut nonzero, mut highest) = (v.splat(0), v.splat(0), v.splat(0));
        let mut lowest = v.splat(both(0x7fff));
        for (words, exponents) in words.iter().zip(&mut group.exponents) {
            let word = v.load(words);
            let magnitude = word & !SIGNS;
            // As signed numbers these are in the order of the magnitudes, except that zero is last.
            let rank = magnitude + both(0x7fff);
            (lowest, highest) = (lowest.min_16(rank), highest.max_16(magnitude));
            (negative, nonzero) = (negative >> 1 | word & SIGNS, nonzero >> 1 | rank & SIGNS);

            let field = (magnitude.shr_each(v.splat(shift)) & both(0x7fff >> shift))
                .max_16(v.splat(both(1)));
            const { assert!(0x8000 >> 2 == -ZERO) };
            let mut exponent = field + ((rank & SIGNS) >> 2);
            if self.renormalises {
                for leading_one in [0x200, 0x400, 0x800] {
                    exponent = exponent + (at_least(magnitude, leading_one) >> 15);
                }
            }
            H::store(exponent.add_16(v.splat(both(to_exponent))), exponents);
        }
        let is_negated = self.factor.is_some_and(f64::is_sign_negative);
        H::store(negative ^ u32::from(is_negated).wrapping_neg(), &mut group.negative);
        H::store(nonzero, &mut group.nonzero);

        let tiny = at_least(lowest & !SIGNS, ((TAME.start() + bias) << shift) - 1) ^ SIGNS;
        let huge = at_least(highest, (TAME.end() + 1 + bias) << shift);
        let mut range = Range::EXTREME.when(is_any_set(tiny | huge));
        range |= Range::NOT_FINITE.when(is_any_set(at_least(highest, not_finite)));
        range
    }
}
