//! `MUFU.SIN` and `MUFU.COS` with their range reductions: 64 segments over a quarter turn, 37
//! fraction bits.

use super::interpolator::LOW_BITS;
use super::tables::SIN;
use crate::binary32::{
    FRACTION, FRACTION_BITS, IMPLICIT_ONE, INFINITY, MAGNITUDE, NAN, SIGN, power_of_two,
};
use crate::simd::Lanes;

/// Angles are fractions of a turn with 25 bits: a half, a quarter, and 23 within the quadrant.
const QUARTER_TURN: u32 = 1 << 23;
/// 1 / 2 pi as an f32.
const TURNS_PER_RADIAN: u32 = 0x3e22_f983;

/// How an architecture turns radians into the unit's angle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    /// From sm_70: an f32 multiply that rounds toward zero.
    Multiply,
    /// Up to sm_62: the `RRO` instruction, which keeps 32 bits of the same product.
    Integer,
}

#[inline(always)]
fn significand<V: Lanes>(x: V) -> V {
    (x & FRACTION) | IMPLICIT_ONE
}

#[inline(always)]
fn angle<V: Lanes>(magnitude: V, reduction: Reduction) -> V {
    match reduction {
        Reduction::Multiply => {
            // Anything this small is angle 0, and subnormal factors are slow.
            let radians = magnitude.max_unsigned(power_of_two(-64));
            let turns = radians.float_mul_truncated(TURNS_PER_RADIAN);
            significand(turns).shift_each((turns >> FRACTION_BITS) - (127 + 23 - 25))
        }
        Reduction::Integer => {
            // The top 32 of the product's 48 bits, from pieces that fit a lane.
            let (m, factor) = (significand(magnitude), TURNS_PER_RADIAN & FRACTION | IMPLICIT_ONE);
            let carry = ((m & 0xff) * (factor >> 8) + ((m * (factor & 0xff)) >> 8)) >> 8;
            ((m >> 8) * (factor >> 8) + carry).shift_each((magnitude >> FRACTION_BITS) - (127 + 8))
        }
    }
}

/// The sine of `angle`, with `sign` applied, or NaN where `x` is not finite.
#[inline(always)]
fn sine<V: Lanes>(x: V, angle: V, sign: V) -> V {
    // Odd quadrants are mirrored in one's complement, and the second half turn is negative.
    let sum = SIN.interpolate(angle ^ (angle << 8).shr_signed(31), 17);
    let magnitude = sum.high.fixed_to_float(sum.low, LOW_BITS as i32, 37 - LOW_BITS as i32);
    (magnitude | (((angle << 7) ^ sign) & SIGN)).replace((x & MAGNITUDE).exceeds(INFINITY - 1), NAN)
}

#[inline(always)]
pub(crate) fn sin<V: Lanes>(x: V, reduction: Reduction) -> V {
    sine(x, angle(x & MAGNITUDE, reduction), x)
}

#[inline(always)]
pub(crate) fn cos<V: Lanes>(x: V, reduction: Reduction) -> V {
    sine(x, angle(x & MAGNITUDE, reduction) + QUARTER_TURN, x.splat(0))
}
