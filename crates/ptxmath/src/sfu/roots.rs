//! `MUFU.RSQ` and `MUFU.SQRT`: 64 segments for each parity of the exponent, 40 fraction bits.

use super::tables::{RSQRT, SQRT};
use crate::binary32::{FRACTION_BITS, INFINITY, MIN_NORMAL, NAN, ONE, SIGN, binades, is_tiny};
use crate::simd::Lanes;

/// Anything but a positive normal number.
#[inline(always)]
pub(crate) fn is_special<V: Lanes>(x: V) -> V::Mask {
    x.outside(MIN_NORMAL, INFINITY - 1)
}

/// `2^24 / sqrt(m)` for `m` in `[1, 4)`, given as exponent parity and fraction in the low 24 bits.
#[inline(always)]
pub(crate) fn rsqrt_significand<V: Lanes>(reduced: V) -> V {
    let is_one = (reduced & 0xff_ffff).equals(0);
    (RSQRT.interpolate(reduced, 17).high >> 8).replace(is_one, 1 << 24)
}

/// `k` in the exponent's place, for `x = m 4^k` and `unbiased = x - ONE`.
#[inline(always)]
fn half_exponent<V: Lanes>(unbiased: V) -> V {
    unbiased.shr_signed(FRACTION_BITS + 1) << FRACTION_BITS
}

#[inline(always)]
pub(crate) fn rsqrt_ordinary<V: Lanes>(x: V) -> V {
    // The significand stands for twice the value, and its leading one adds a binade.
    rsqrt_significand(x - ONE) + binades(127 - 2) - half_exponent(x - ONE)
}

#[inline(always)]
pub(crate) fn sqrt_ordinary<V: Lanes>(x: V) -> V {
    // The sum's leading one is bit 40, so `high` is just the fraction.
    (SQRT.interpolate(x - ONE, 17).high >> 9) + ONE + half_exponent(x - ONE)
}

#[inline(always)]
pub(crate) fn rsqrt<V: Lanes>(x: V) -> V {
    with_special_cases(x, rsqrt_ordinary(x), (x & SIGN) | INFINITY, 0)
}

#[inline(always)]
pub(crate) fn sqrt<V: Lanes>(x: V) -> V {
    with_special_cases(x, sqrt_ordinary(x), x & SIGN, INFINITY)
}

/// Completes a function that is defined for positive arguments only.
#[inline(always)]
pub(super) fn with_special_cases<V: Lanes>(x: V, ordinary: V, at_zero: V, at_infinity: u32) -> V {
    if !x.any(is_special(x)) {
        return ordinary;
    }
    ordinary
        .replace(is_special(x), NAN)
        .replace(x.equals(INFINITY), at_infinity)
        .replace(is_tiny(x), at_zero)
}
