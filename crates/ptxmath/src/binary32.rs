//! The fields of an f32, and the few things that vector code does to its bits.

use crate::simd::Lanes;
use crate::soft::Rounding;

pub(crate) const SIGN: u32 = 1 << 31;
pub(crate) const MAGNITUDE: u32 = !SIGN;
pub(crate) const FRACTION_BITS: u32 = 23;
pub(crate) const IMPLICIT_ONE: u32 = 1 << FRACTION_BITS;
pub(crate) const FRACTION: u32 = IMPLICIT_ONE - 1;
pub(crate) const MIN_NORMAL: u32 = IMPLICIT_ONE;
pub(crate) const ONE: u32 = power_of_two(0);
pub(crate) const INFINITY: u32 = 0x7f80_0000;
/// The only NaN that the GPU's f32 arithmetic produces.
pub(crate) const NAN: u32 = 0x7fff_ffff;

pub(crate) const fn power_of_two(exponent: i32) -> u32 {
    binades(127 + exponent)
}

/// What to add to a normal float's bits to multiply it by `2^count`.
pub(crate) const fn binades(count: i32) -> u32 {
    (count << FRACTION_BITS) as u32
}

#[inline(always)]
pub(crate) fn is_nan<V: Lanes>(x: V) -> V::Mask {
    (x & MAGNITUDE).exceeds(INFINITY)
}

/// Zero or subnormal.
#[inline(always)]
pub(crate) fn is_tiny<V: Lanes>(x: V) -> V::Mask {
    (x & INFINITY).equals(0)
}

#[inline(always)]
pub(crate) fn canonical<V: Lanes>(x: V) -> V {
    x.replace(is_nan(x), NAN)
}

#[inline(always)]
pub(crate) fn flush<V: Lanes>(x: V) -> V {
    x.replace(is_tiny(x), x & SIGN)
}

/// `x * 2^24` in the lanes of `tiny`, without the slow path that CPUs take for subnormal factors.
#[inline(always)]
pub(crate) fn scale_up_tiny<V: Lanes>(x: V, tiny: V::Mask) -> V {
    // A subnormal is its fraction times 2^-149. Zero stays zero.
    let rescale = binades(149 - 24);
    let scaled = (x & FRACTION).int_to_float().max_unsigned(rescale) - rescale;
    x.replace(tiny, scaled | (x & SIGN))
}

/// `x / 2^count`, to nearest with ties to even, for `count` from 1 to 31.
#[inline(always)]
pub(crate) fn shr_nearest<V: Lanes>(x: V, count: V) -> V {
    let under_half = x.splat(MAGNITUDE).shr_each(x.splat(32) - count);
    (x + under_half + (x.shr_each(count) & 1)).shr_each(count)
}

/// `a * b + c` with `.ftz` on the result. The operands are flushed already.
#[inline(always)]
pub(crate) fn fma_flushing<V: Lanes>(a: V, b: V, c: V, rounding: Rounding) -> V {
    let result = a.fma_rounded(b, c, rounding);
    let on_the_edge = (result & MAGNITUDE).equals(MIN_NORMAL);
    if !a.any(on_the_edge) {
        return flush(result);
    }
    // The host may have reached the smallest normal by rounding as coarsely as subnormals do. Twice
    // the value is rounded at full precision, as the GPU rounds before it flushes.
    let two = power_of_two(1);
    let doubled = a.float_mul(two).fma_rounded(b, c.float_mul(two), rounding);
    flush(result).replace(on_the_edge & (doubled & MAGNITUDE).below(2 * MIN_NORMAL), result & SIGN)
}
