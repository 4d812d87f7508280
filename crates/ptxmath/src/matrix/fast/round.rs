//! Rounds doubles to the values of f32 or f16, while the host rounds toward zero.

use super::super::Element;
use crate::simd::Wide;

pub(super) const EXPONENT: u64 = 0x7ff << 52;
const SIGN: u64 = 1 << 63;

pub(super) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[derive(Clone, Copy)]
pub(super) struct Rounder<V> {
    to_nearest: bool,
    dropped: u32,
    kept: V,
    min_normal: V,
    /// The least magnitude that becomes infinite.
    overflow: V,
}

impl<V: Wide> Rounder<V> {
    /// As a block sum does: an f32 toward zero, and an f16 to nearest.
    #[inline(always)]
    pub(super) fn new(v: V, ty: Element, fraction_bits: u32) -> Self {
        let (min_normal, overflow) = match ty {
            Element::F16 => (power_of_two(-14), 65520.0),
            _ => (power_of_two(-126), power_of_two(128)),
        };
        Self {
            to_nearest: ty == Element::F16,
            dropped: 52 - fraction_bits,
            kept: v.splat_64(u64::MAX << (52 - fraction_bits)),
            min_normal: v.splat_double(min_normal),
            overflow: v.splat_double(overflow),
        }
    }

    /// As IEEE arithmetic does. It may follow an inexact sum of two such values: the smaller is then
    /// too small to matter.
    #[inline(always)]
    pub(super) fn nearest(v: V, ty: Element) -> Self {
        if ty == Element::F16 {
            return Self::new(v, ty, 10);
        }
        let overflow = v.splat_double(power_of_two(128) - power_of_two(103));
        Self { to_nearest: true, overflow, ..Self::new(v, ty, 23) }
    }

    #[inline(always)]
    pub(super) fn truncates(self) -> bool {
        !self.to_nearest
    }

    /// Takes a power of two or zero. A subnormal has its format's least exponent.
    #[inline(always)]
    pub(super) fn raise_subnormal(self, power: V) -> V {
        let zero = power.splat(0);
        zero.if_below(power, power.max_doubles(self.min_normal), zero)
    }

    /// For results that neither underflow nor overflow.
    #[inline(always)]
    pub(super) fn truncate_normal(self, x: V) -> V {
        x & self.kept
    }

    #[inline(always)]
    pub(super) fn round(self, x: V) -> V {
        let sign = x & x.splat_64(SIGN);
        let magnitude = x ^ sign;
        // The lowest normal binade has the spacing of the subnormals.
        let lift = magnitude.if_below(self.min_normal, self.min_normal, x.splat(0));
        let mut lifted = magnitude.add_doubles(lift);
        if self.to_nearest {
            let is_odd = lifted.shr_64(self.dropped) & x.splat_64(1);
            lifted = lifted.add_64(is_odd).add_64(x.splat_64((1 << (self.dropped - 1)) - 1));
        }
        let rounded = (lifted & self.kept).sub_doubles(lift);
        let infinity_or_nan = magnitude.add_doubles(x.splat_64(EXPONENT));
        magnitude.if_below(self.overflow, rounded, infinity_or_nan) | sign
    }
}
