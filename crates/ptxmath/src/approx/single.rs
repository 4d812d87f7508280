//! The one-operand f32 instructions, as the sequences that ptxas builds around the unit.
//!
//! A `.ftz` form is the bare unit. The plain form scales subnormal arguments and results around it.
//! Those multiplications are by powers of two, so they are done on the bits: exactly, in any
//! floating-point environment, and without the host's slow path for subnormals.

use crate::binary32::{
    INFINITY, MAGNITUDE, MIN_NORMAL, ONE, SIGN, binades, is_tiny, power_of_two, scale_up_tiny,
    shr_nearest,
};
use crate::sfu::{ex2, lg2, rcp, roots};
use crate::simd::Lanes;

#[inline(always)]
fn is_positive_subnormal<V: Lanes>(x: V) -> V::Mask {
    x.exceeds(0) & x.below(MIN_NORMAL)
}

/// Whether `|x|` is finite and its reciprocal subnormal.
#[inline(always)]
pub(super) fn is_huge<V: Lanes>(x: V) -> V::Mask {
    (x & MAGNITUDE).exceeds(rcp::LARGEST) & (x & MAGNITUDE).below(INFINITY)
}

/// `rcp(x s) s`, with `s` 2^24 for a subnormal and 1/4 above 2^126.
#[inline(always)]
pub(super) fn rcp<V: Lanes>(x: V) -> V {
    if !x.any(rcp::is_special(x)) {
        return rcp::rcp_ordinary(x);
    }
    let (tiny, huge) = (is_tiny(x), is_huge(x));
    let unit = rcp::rcp(scale_up_tiny(x, tiny).replace(huge, x - binades(2)));
    let magnitude = unit & MAGNITUDE;
    let enlarged = (magnitude + binades(24)).min_unsigned(INFINITY);
    // A huge argument leaves a result in the lowest two binades. Count it in units of 2^-149.
    let units = magnitude.max_unsigned((magnitude - MIN_NORMAL) << 1);
    let quartered = shr_nearest(units, x.splat(2));
    magnitude.replace(tiny, enlarged).replace(huge, quartered) | (unit & SIGN)
}

/// `rsqrt(x 2^24) 2^12` for a subnormal.
#[inline(always)]
pub(super) fn rsqrt<V: Lanes>(x: V) -> V {
    if !x.any(roots::is_special(x)) {
        return roots::rsqrt_ordinary(x);
    }
    let unit = roots::rsqrt(scale_up_tiny(x, is_tiny(x)));
    unit.replace(is_positive_subnormal(x), unit + binades(12))
}

/// `sqrt(x 2^24) 2^-12` for a subnormal.
#[inline(always)]
pub(super) fn sqrt<V: Lanes>(x: V) -> V {
    if !x.any(roots::is_special(x)) {
        return roots::sqrt_ordinary(x);
    }
    let unit = roots::sqrt(scale_up_tiny(x, is_tiny(x)));
    unit.replace(is_positive_subnormal(x), unit - binades(12))
}

/// sm_50 has no square root in its unit.
#[inline(always)]
pub(super) fn sqrt_sm50_ftz<V: Lanes>(x: V) -> V {
    rcp::rcp(roots::rsqrt(x))
}

#[inline(always)]
pub(super) fn sqrt_sm50<V: Lanes>(x: V) -> V {
    // Scaling by an even power of two passes through both steps unchanged.
    rcp::rcp(rsqrt(x))
}

/// `lg2(x 2^24) - 24` for a subnormal.
#[inline(always)]
pub(super) fn lg2<V: Lanes>(x: V) -> V {
    if !x.any(roots::is_special(x)) {
        return lg2::lg2_ordinary(x);
    }
    let unit = lg2::lg2(scale_up_tiny(x, is_tiny(x)));
    let subnormal = is_positive_subnormal(x);
    if !x.any(subnormal) {
        return unit;
    }
    unit.replace(subnormal, unit.fma(ONE, (-24f32).to_bits()))
}

/// `ex2(x / 2)^2` below -126.
#[inline(always)]
pub(super) fn ex2<V: Lanes>(x: V) -> V {
    if !x.any(ex2::is_special(x)) {
        return ex2::ex2_ordinary(x);
    }
    // Further down the square is zero, as the bare unit's result is.
    let halve = ex2::underflows(x) & (x & MAGNITUDE).below(152f32.to_bits());
    let root = ex2::ex2(x.replace(halve, x - binades(1)));
    if !x.any(halve) {
        return root;
    }
    // Adding 2^23 rounds the square, counted in units of 2^-149, to a whole number.
    let factor = x.splat(ONE).replace(halve, root + binades(75));
    let square = factor.fma(factor - binades(1), power_of_two(23));
    root.replace(halve, square - power_of_two(23))
}
