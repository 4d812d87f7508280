//! `MUFU.TANH`: 51 segments over the eleven binades from 2^-8 to 8, each binade with its own
//! segment count and precision. Below them the result is the argument, and above them 1.

use super::interpolator::LOW_BITS;
use super::tables::{TANH, TANH_BINADES};
use crate::binary32::{FRACTION, FRACTION_BITS, MAGNITUDE, NAN, ONE, SIGN, is_nan, power_of_two};
use crate::simd::Lanes;

const FIRST_EXPONENT: i32 = -8;
const SMALLEST: u32 = power_of_two(FIRST_EXPONENT);
const SATURATED: u32 = power_of_two(FIRST_EXPONENT + TANH_BINADES.len() as i32);

/// Facts about each binade, numbered from 1.
struct Layout {
    /// How many of the argument's fraction bits lie below the offset.
    ignored_bits: [u8; 16],
    first_segment: [u8; 16],
    /// Fraction bits of the sum's high part, which holds all 24 bits of the result.
    point: [u8; 16],
}

const LAYOUT: Layout = {
    let mut layout = Layout { ignored_bits: [0; 16], first_segment: [0; 16], point: [0; 16] };
    let (mut index, mut segments) = (0, 0);
    while index < TANH_BINADES.len() {
        let binade = &TANH_BINADES[index];
        index += 1;
        layout.ignored_bits[index] = FRACTION_BITS as u8 - 17 - binade.segment_bits;
        layout.first_segment[index] = segments;
        layout.point[index] = binade.fraction_bits - LOW_BITS as u8;
        segments += 1 << binade.segment_bits;
    }
    layout
};

#[inline(always)]
pub(crate) fn tanh<V: Lanes>(x: V) -> V {
    let magnitude = x & MAGNITUDE;
    let binade = ((x - power_of_two(FIRST_EXPONENT - 1)) >> FRACTION_BITS) & 15;
    let argument = (x & FRACTION).shr_each(binade.look_up_byte(LAYOUT.ignored_bits))
        + (binade.look_up_byte(LAYOUT.first_segment) << 17);
    let scaled = TANH.interpolate(argument, 17).high.int_to_float_truncated();
    let result = (scaled - (binade.look_up_byte(LAYOUT.point) << FRACTION_BITS))
        .replace(magnitude.below(SMALLEST), magnitude)
        .replace(magnitude.exceeds(SATURATED - 1), ONE);
    (result | (x & SIGN)).replace(is_nan(x), NAN)
}
