//! `MUFU.EX2`: 64 segments over the argument's fraction, 38 fraction bits.

use super::tables::EX2;
use crate::binary32::{FRACTION, INFINITY, MAGNITUDE, NAN, binades, is_nan};
use crate::simd::Lanes;

/// Below the negation of this, the result is subnormal.
const LIMIT: u32 = 126f32.to_bits();
const OVERFLOW: u32 = 128f32.to_bits();

#[inline(always)]
pub(crate) fn is_special<V: Lanes>(x: V) -> V::Mask {
    (x & MAGNITUDE).exceeds(LIMIT)
}

/// `x < -126`, or a NaN with its sign set.
#[inline(always)]
pub(crate) fn underflows<V: Lanes>(x: V) -> V::Mask {
    x.below(0) & is_special(x)
}

#[inline(always)]
pub(crate) fn ex2_ordinary<V: Lanes>(x: V) -> V {
    let truncated = (x + binades(23)).float_to_int();
    // The unit negates in one's complement, unless the argument is whole.
    let fixed = truncated - ((x >> 31).min_unsigned(truncated & FRACTION));
    // 2^(n + f) = 2^f 2^n, and the leading one of 2^f adds a binade.
    (EX2.interpolate(fixed, 17).high >> 7) + (fixed & !FRACTION) + binades(127 - 1)
}

#[inline(always)]
pub(crate) fn ex2<V: Lanes>(x: V) -> V {
    let result = ex2_ordinary(x);
    if !x.any(is_special(x)) {
        return result;
    }
    result
        .replace(x.exceeds(OVERFLOW - 1), INFINITY)
        .replace(underflows(x), 0)
        .replace(is_nan(x), NAN)
}
