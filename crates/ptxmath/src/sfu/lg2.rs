//! `MUFU.LG2`: 64 segments over the significand, 38 fraction bits, of which 36 are kept.

use super::roots::with_special_cases;
use super::tables::LG2;
use crate::binary32::{FRACTION, INFINITY, ONE, SIGN};
use crate::simd::Lanes;

#[inline(always)]
pub(crate) fn lg2_ordinary<V: Lanes>(x: V) -> V {
    // lg2(m 2^e) = e + lg2(m), in fixed point: 23 fraction bits in `high`, 13 more in `low`.
    let sum = LG2.interpolate(x, 17);
    let high = ((x - ONE) & !FRACTION) + (sum.high >> 7);
    let low = (sum.high << 6) | (sum.low >> 2);
    // A negative total is negated in one's complement.
    let negative = high.shr_signed(31);
    let magnitude = (high ^ negative).fixed_to_float((low ^ negative) & 0x1fff, 13, 23);
    (magnitude | (high & SIGN)).replace(x.equals(ONE), 0)
}

#[inline(always)]
pub(crate) fn lg2<V: Lanes>(x: V) -> V {
    with_special_cases(x, lg2_ordinary(x), x.splat(SIGN | INFINITY), INFINITY)
}
