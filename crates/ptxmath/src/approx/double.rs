//! The f64 instructions. `MUFU.RCP64H` and `MUFU.RSQ64H` read and write only the upper word, whose
//! 20 fraction bits go through the f32 unit.

use crate::binary32::{MAGNITUDE, NAN, SIGN};
use crate::sfu::{rcp, roots};
use crate::simd::Lanes;
use crate::soft::Format;

const FRACTION_BITS: u32 = 20;
const BINADE: u32 = 1 << FRACTION_BITS;
const INFINITY: u32 = 0x7ff * BINADE;
const BIAS: u32 = 1023;
/// How many more fraction bits an f32 has.
const PADDING: u32 = 3;

#[inline(always)]
pub(super) fn rcp_upper<V: Lanes>(x: V) -> V {
    let (magnitude, sign) = (x & MAGNITUDE, x & SIGN);
    let significand = rcp::significand(x << PADDING) >> PADDING;
    (significand + (2 * BIAS - 2) * BINADE - (x & !(BINADE - 1)))
        .replace(magnitude.exceeds((2 * BIAS - 1) * BINADE), sign)
        .replace(magnitude.below(BINADE), sign | INFINITY)
        .replace(magnitude.exceeds(INFINITY), NAN)
}

#[inline(always)]
pub(super) fn rsqrt_upper<V: Lanes>(x: V) -> V {
    let unbiased = x - BIAS * BINADE;
    let significand = roots::rsqrt_significand(unbiased << PADDING) >> PADDING;
    let half_exponent = unbiased.shr_signed(FRACTION_BITS + 1) << FRACTION_BITS;
    (significand + (BIAS - 2) * BINADE - half_exponent)
        .replace(x.outside(0, INFINITY), NAN)
        .replace(x.equals(INFINITY), 0)
        .replace((x & INFINITY).equals(0), (x & SIGN) | INFINITY)
}

const F64: Format = Format::F64;
const MINUS_ZERO: u64 = F64.sign_bit();

/// The argument that `rsqrt.approx.f64` refines on: a subnormal times 2^54, and 1 in place of
/// anything that has a special result.
#[inline(always)]
pub(crate) fn rsqrt_argument(x: u64, fma: impl Fn(u64, u64, u64) -> u64) -> u64 {
    // (1 + f) 2^-968 - 2^-968 = f 2^-968, with no subnormal operand to slow the host.
    let offset = 55 * F64.min_normal();
    let scaled = fma(x & (F64.min_normal() - 1) | offset, F64.one(), offset | MINUS_ZERO);
    let positive = if x < F64.min_normal() { scaled } else { x };
    if x.wrapping_sub(1) < F64.max_finite() { positive } else { F64.one() }
}

/// `rsqrt.approx.f64`, from its [`rsqrt_argument`] and the unit's estimate for that.
#[inline(always)]
pub(crate) fn refine_rsqrt(
    [x, argument, estimate]: [u64; 3],
    fma: impl Fn(u64, u64, u64) -> u64,
) -> u64 {
    // With e = 1 - x y^2, the result is y + (1/2 + 3/8 e) (y e).
    let y = estimate << 32;
    let error = fma(argument, fma(y, y, MINUS_ZERO) ^ MINUS_ZERO, F64.one());
    let series = fma(error, 0.375f64.to_bits(), 0.5f64.to_bits());
    let refined = fma(series, fma(y, error, MINUS_ZERO), y);

    let mut result = if x < F64.min_normal() { refined + 27 * F64.min_normal() } else { refined };
    result = if F64.is_negative(x) { F64.default_nan() } else { result };
    result = if x == F64.infinity() { 0 } else { result };
    result = if F64.magnitude(x) == 0 { x | F64.infinity() } else { result };
    if F64.is_nan(x) { x | F64.quiet_bit() } else { result }
}
