//! Vector conversions between f32 and the 16-bit formats, which sit in a lane's low half.

use crate::binary32::{
    FRACTION, FRACTION_BITS, IMPLICIT_ONE, INFINITY, MAGNITUDE, binades, is_nan, power_of_two,
    shr_nearest,
};
use crate::simd::Lanes;

const HALF_SIGN: u32 = 0x8000;
const HALF_NAN: u32 = 0x7fff;
const F16_INFINITY: u32 = 0x7c00;
const F16_MIN_NORMAL: u32 = 0x0400;
const DROPPED_BITS: u32 = FRACTION_BITS - 10;
const REBIAS: u32 = binades(127 - 15);

/// Exact. A NaN stays some NaN.
#[inline(always)]
pub(crate) fn widen_f16<V: Lanes>(half: V) -> V {
    let magnitude = half & (HALF_SIGN - 1);
    let subnormal = magnitude.int_to_float().max_unsigned(binades(24)) - binades(24);
    let aligned = magnitude << DROPPED_BITS;
    let wide = (aligned + REBIAS)
        .replace(magnitude.below(F16_MIN_NORMAL), subnormal)
        .replace(magnitude.exceeds(F16_INFINITY - 1), aligned | INFINITY);
    wide | ((half & HALF_SIGN) << 16)
}

/// Drops the low bits. Unlike rounding toward zero, it overflows to infinity.
#[inline(always)]
pub(crate) fn truncate_to_f16<V: Lanes>(x: V) -> V {
    let (unrounded, dropped) = align_for_f16(x);
    finish_f16(x, unrounded.shr_each(dropped))
}

#[inline(always)]
pub(crate) fn round_to_f16<V: Lanes>(x: V) -> V {
    let (unrounded, dropped) = align_for_f16(x);
    finish_f16(x, shr_nearest(unrounded, dropped.min_unsigned(31)))
}

#[inline(always)]
pub(crate) fn round_to_bf16<V: Lanes>(x: V) -> V {
    shr_nearest(x, x.splat(16)).replace(is_nan(x), HALF_NAN)
}

/// The f16's magnitude followed by extra bits, and how many those are.
#[inline(always)]
fn align_for_f16<V: Lanes>(x: V) -> (V, V) {
    let magnitude = x & MAGNITUDE;
    let subnormal = magnitude.below(power_of_two(-14));
    let subnormal_shift = x.splat(127 - 14 + DROPPED_BITS) - (magnitude >> FRACTION_BITS);
    (
        (magnitude - REBIAS).replace(subnormal, (x & FRACTION) | IMPLICIT_ONE),
        x.splat(DROPPED_BITS).replace(subnormal, subnormal_shift),
    )
}

#[inline(always)]
fn finish_f16<V: Lanes>(x: V, magnitude: V) -> V {
    (magnitude.min_unsigned(F16_INFINITY) | ((x >> 16) & HALF_SIGN)).replace(is_nan(x), HALF_NAN)
}
