//! Unpacks floats into doubles, exponents and signs, in loops written for the compiler to vectorise.

use super::super::Element;
use super::pack::{GROUP, Group, Half, Range, ZERO};
use crate::soft::Format;

/// Factors within these exponents give sums that are normal in f32, or zero.
const TAME: core::ops::RangeInclusive<i16> = -48..=40;

/// Where a format keeps what.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    fraction_bits: u32,
    sign_bit: u32,
    bias: i16,
    /// An exponent field of all ones, and the least fraction that is not finite with it.
    top: [i16; 2],
}

impl Fields {
    #[inline(always)]
    pub(super) fn of(ty: Element) -> Self {
        let format = ty.format().unwrap_or(Format::F16);
        let bias = format.bias() as i16;
        Self {
            fraction_bits: format.fraction_bits(),
            sign_bit: format.bits() - 1,
            bias,
            top: [2 * bias + 1, if format == Format::E4M3 { 7 } else { 0 }],
        }
    }
}

/// The bits of an input.
pub(super) trait Word: Copy {
    /// The sign as all ones or none, the exponent field and the fraction.
    fn split(self, fields: Fields) -> [i16; 3];
}

impl Word for u16 {
    #[inline(always)]
    fn split(self, Fields { fraction_bits, sign_bit, top, .. }: Fields) -> [i16; 3] {
        let sign = (self.wrapping_shl(15 - sign_bit) as i16) >> 15;
        let fraction = self & !u16::MAX.wrapping_shl(fraction_bits);
        [sign, self.wrapping_shr(fraction_bits) as i16 & top[0], fraction as i16]
    }
}

/// tf32.
impl Word for u32 {
    #[inline(always)]
    fn split(self, _: Fields) -> [i16; 3] {
        [(self as i32 >> 31) as i16, (self >> 23) as i16 & 0xff, (self >> 13) as i16 & 0x3ff]
    }
}

pub(super) struct FloatDecoder {
    pub(super) fields: Fields,
    pub(super) negated: bool,
    /// Every value is multiplied by this, exactly.
    pub(super) factor: f64,
    pub(super) exponent_bias: i16,
    /// Whether a subnormal's exponent is that of its leading one.
    pub(super) renormalises: bool,
}

impl FloatDecoder {
    #[inline(always)]
    pub(super) fn decode<W: Word, const N: usize, H: Half>(
        &self,
        words: &[[W; N]; GROUP],
        group: &mut Group<N, H>,
    ) -> Range {
        let Fields { fraction_bits, bias, top, .. } = self.fields;
        let (one, flip) = (1i16 << fraction_bits, -i16::from(self.negated));
        let to_scale = 1023 - bias - fraction_bits as i16;
        let to_exponent = self.exponent_bias - bias;

        // A value is its significand times a scale, of which these are the top 16 bits. For an
        // infinity that is 1 times infinity, and for a NaN 0 times infinity.
        let (mut significands, mut scales) = ([[0i16; N]; GROUP], [[0u16; N]; GROUP]);
        let (mut negative, mut nonzero) = ([0u16; N], [0u16; N]);
        let (mut lowest, mut highest, mut not_finite) = ([i16::MAX; N], [0i16; N], [0i16; N]);
        for k in 0..GROUP {
            let bit = 1u16 << k;
            for lane in 0..N {
                let [sign, field, fraction] = words[k][lane].split(self.fields);
                let sign = sign ^ flip;
                let is_special = (field == top[0]) & (fraction >= top[1]);
                let (binade, finite) = (field.max(1), fraction | if field == 0 { 0 } else { one });
                significands[k][lane] = if is_special { i16::from(fraction == 0) } else { finite };
                let scale = if is_special { 0x7ff } else { binade.wrapping_add(to_scale) };
                scales[k][lane] = (scale << 4 | sign << 15) as u16;
                let exponent =
                    if finite == 0 { ZERO } else { binade.wrapping_add(to_exponent) as u16 };
                group.exponents[k][lane] = H::new(exponent);
                negative[lane] |= sign as u16 & bit;
                nonzero[lane] |= if finite == 0 { 0 } else { bit };
                lowest[lane] = lowest[lane].min(if finite == 0 { i16::MAX } else { binade });
                highest[lane] = highest[lane].max(binade);
                not_finite[lane] |= -i16::from(is_special);
            }
        }
        let parts = significands.as_flattened().iter().zip(scales.as_flattened());
        for (value, (&significand, &scale)) in group.values.as_flattened_mut().iter_mut().zip(parts)
        {
            *value = (f64::from(significand) * f64::from_bits(u64::from(scale) << 48)).to_bits();
        }
        if self.factor != 1.0 {
            for value in group.values.as_flattened_mut() {
                *value = (f64::from_bits(*value) * self.factor).to_bits();
            }
        }
        if self.renormalises {
            let exponents = group.exponents.as_flattened_mut().iter_mut();
            for (exponent, &significand) in exponents.zip(significands.as_flattened()) {
                let below = |limit| u16::from((significand < limit) & (significand != 0));
                *exponent = H::new(
                    ((*exponent).into() as u16).wrapping_sub(below(8) + below(4) + below(2)),
                );
            }
        }
        let (mut is_extreme, mut is_special) = (false, false);
        for lane in 0..N {
            (group.negative[lane], group.nonzero[lane]) =
                (H::new(negative[lane]), H::new(nonzero[lane]));
            is_extreme |=
                (lowest[lane] < TAME.start() + bias) | (highest[lane] > TAME.end() + bias);
            is_special |= not_finite[lane] != 0;
        }
        let mut range = Range::EXTREME.when(is_extreme);
        range |= Range::NOT_FINITE.when(is_special);
        range
    }
}
