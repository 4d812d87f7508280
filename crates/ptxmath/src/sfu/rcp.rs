//! `MUFU.RCP`: 128 segments over the significand, 39 fraction bits.

use super::tables::RCP;
use crate::binary32::{
    FRACTION, INFINITY, MAGNITUDE, MIN_NORMAL, NAN, SIGN, binades, is_nan, is_tiny, power_of_two,
};
use crate::simd::Lanes;

/// The largest magnitude whose reciprocal is normal.
pub(crate) const LARGEST: u32 = power_of_two(126);

/// `2^24 / 1.f` for the 23-bit fraction `f` in the low bits: from 2^23 to 2^24, both included.
#[inline(always)]
pub(crate) fn significand<V: Lanes>(fraction: V) -> V {
    RCP.interpolate(fraction, 16).high >> 7
}

#[inline(always)]
pub(crate) fn is_special<V: Lanes>(x: V) -> V::Mask {
    (x & MAGNITUDE).outside(MIN_NORMAL, LARGEST)
}

#[inline(always)]
pub(crate) fn rcp_ordinary<V: Lanes>(x: V) -> V {
    // 1 / (m 2^e) = (2 / m) 2^(-e - 1). The significand's leading one adds a binade, and
    // subtracting the sign bit sets it.
    significand(x) + binades(2 * 127 - 2) - (x & !FRACTION)
}

#[inline(always)]
pub(crate) fn rcp<V: Lanes>(x: V) -> V {
    let result = rcp_ordinary(x);
    if !x.any(is_special(x)) {
        return result;
    }
    result
        .replace((x & MAGNITUDE).exceeds(LARGEST), x & SIGN)
        .replace(is_tiny(x), (x & SIGN) | INFINITY)
        .replace(is_nan(x), NAN)
}
